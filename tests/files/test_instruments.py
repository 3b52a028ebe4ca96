import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import signal

import dmf
from dmf.files import instruments
from tests.bench import DAQ3_HZ, paper_capture
from tests.files import makers
from tests.files.makers import ANY_CHANNELS, ONE_CHANNEL

CODES = np.random.default_rng(0).integers(-120, 120, (2, 1000)).astype(np.int8)
CODES[:, -1] = ord("\n")  # a sample, and no line's end
EVERY = [*ONE_CHANNEL, *ANY_CHANNELS]


@pytest.mark.parametrize(
    ("write", "channels"), [*((write, 1) for write in EVERY), *((write, 2) for write in ANY_CHANNELS)]
)
def test_each_makers_file_gives_its_volts_and_its_rate(tmp_path, write, channels):
    capture = dmf.read_capture(write(tmp_path, CODES[:channels], 2.5e9))
    assert (capture.channels, capture.length, capture.rate_hz) == (channels, 1000, 2.5e9)
    for number, codes in enumerate(CODES[:channels], 1):
        samples = np.concatenate(list(capture.chunks(number, 333)))
        np.testing.assert_allclose(samples, makers.volts(codes), atol=1e-6)


def test_a_frame_in_a_makers_file_is_found_on_its_channel(tmp_path):
    samples, sent = paper_capture(0, count=1500)
    samples = signal.resample_poly(samples, round(37 * 2.5e9 / DAQ3_HZ), 37)
    codes = np.rint([np.resize(CODES[0], len(samples)), 127 * samples / abs(samples).max()]).astype(np.int8)
    result = dmf.Receiver().receive(dmf.read_capture(makers.keysight(tmp_path, codes, 2.5e9)), sent)
    assert (result.bit_errors, result.lost_symbols) == (0, 0)
    assert "1 is CH2, 2 is CH4" in result.notes[0]


def test_a_file_is_known_by_its_start_whatever_its_name(tmp_path):
    path = makers.lecroy(tmp_path, CODES, 1e9).rename(tmp_path / "C1Trace.000")
    assert dmf.read_capture(path).rate_hz == 1e9


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (partial(makers.keysight, segments=True), "segmented"),
        (partial(makers.keysight, start=b"RG01", size=128, kind=2), "peak-detect"),
        (partial(makers.tektronix, frames=3), "segmented"),
        (partial(makers.lecroy, segments=4), "segmented"),
        (partial(makers.rohde_schwarz, acquisitions=2), "segmented"),
        (partial(makers.keysight, x_unit=6), "FFT"),
        (partial(makers.isf, form="ENV"), "peak-detect"),
        (partial(makers.tektronix, notes=b"tekmeta!....IQ_span"), "I/Q"),
    ],
)
def test_what_is_not_one_run_of_samples_is_refused_by_name(tmp_path, write, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        dmf.read_capture(write(tmp_path, CODES, 1e9))


@pytest.mark.parametrize("write", EVERY)
@pytest.mark.parametrize("share", [0.15, 0.5, 0.98])
def test_a_makers_file_that_is_cut_short_is_refused(tmp_path, write, share):
    path = write(tmp_path, CODES, 1e9)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(dmf.DmfError, match="cut short"):
        dmf.read_capture(path)


def test_samples_that_outrun_their_header_are_refused(tmp_path):
    path = makers.rigol_5000(tmp_path, CODES, 1e9)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(dmf.DmfError, match="longer than its header says"):
        dmf.read_capture(path)


@pytest.mark.parametrize(("gone", "kept"), [("scope.bin", "scope.Wfm.bin"), ("scope.Wfm.bin", "scope.bin")])
def test_half_of_a_pair_names_the_other_half(tmp_path, gone, kept):
    makers.rohde_schwarz(tmp_path, CODES, 1e9)
    (tmp_path / gone).unlink()
    with pytest.raises(dmf.DmfError, match=gone):
        dmf.read_capture(tmp_path / kept)


@pytest.mark.parametrize("write", [write for write in EVERY if write not in (makers.rigol_wfm, makers.wav)])
def test_the_samples_stay_on_disk(tmp_path, write):
    path = write(tmp_path, np.resize(CODES, (1, 2_000_000)), 1e9)
    tracemalloc.start()
    length = sum(map(len, dmf.read_capture(path).chunks(size=10_000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < length / 2 == 1_000_000


def test_a_file_that_is_read_whole_is_refused_past_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(instruments, "MAX_RIGOL_WFM_BYTES", 2000)
    with pytest.raises(dmf.DmfError, match="the limit for this kind of file is 2,000"):
        dmf.read_capture(makers.rigol_wfm(tmp_path, CODES, 1e9))


@pytest.mark.parametrize("name", ["c.npy", "c.bin", "c.csv"])
def test_other_files_load_no_heavy_library(tmp_path, name):
    {".npy": np.save, ".bin": lambda path, x: x.tofile(path), ".csv": np.savetxt}[name[1:]](
        tmp_path / name, CODES[0]
    )
    code = "import dmf, sys; dmf.read_capture(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / name], capture_output=True, text=True, check=True
    )
    assert not {"RigolWFM", "pandas", "numba", "scipy"} & set(done.stdout.split())
