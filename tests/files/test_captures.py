import json
import tarfile
import tracemalloc

import h5py
import numpy as np
import pytest
import sigmf
from scipy.io import savemat

import dmf
from dmf.files.captures import Capture
from dmf.files.npy import npy_writer
from dmf.files.recordings import write_sigmf

CODES = np.random.default_rng(0).integers(-8000, 8000, (1000, 2)).astype(np.int16)
FIRST, SECOND = CODES.T
TIMES = np.arange(1000) / 2.5e9 - 1e-7


def assert_holds(capture, rate_hz, *channels):
    assert (capture.rate_hz, capture.channels, capture.length) == (rate_hz, len(channels), len(channels[0]))
    for number, expected in enumerate(channels, 1):
        np.testing.assert_array_equal(np.concatenate(list(capture.chunks(number, 333))), expected)


def save_mat_73(path, **variables):
    """MATLAB stores arrays transposed, in HDF5 behind a 512-byte header."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            is_text = isinstance(value, str)
            stored = np.frombuffer(value.encode("utf-16-le"), "u2") if is_text else value
            file[name] = np.atleast_2d(stored).T
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")


@pytest.mark.parametrize(
    "array", [CODES, CODES.T, np.asfortranarray(CODES), CODES.T.copy(), CODES.astype(">f8"), CODES[None]]
)
def test_an_array_in_any_order_has_time_on_its_longest_axis(tmp_path, array):
    np.save(tmp_path / "c.npy", array)
    assert_holds(dmf.read_capture(tmp_path / "c.npy"), None, FIRST, SECOND)
    assert_holds(Capture(array, 1e9), 1e9, FIRST, SECOND)


def test_a_column_of_times_in_an_array_gives_the_rate(tmp_path):
    np.save(tmp_path / "c.npy", np.c_[TIMES, FIRST])
    assert_holds(dmf.read_capture(tmp_path / "c.npy"), 2.5e9, FIRST)


@pytest.mark.parametrize("save", [lambda path, **named: savemat(path, named), save_mat_73])
@pytest.mark.parametrize(
    "timing", [{"Ts": 2e-8, "Fs": 2.5e9, "bit_period": 1e-8}, {"Tinterval": 4e-10}, {"t": TIMES}]
)
def test_matlab_files_give_their_longest_arrays_and_their_rate(tmp_path, save, timing):
    path = tmp_path / "c.mat"
    save(path, A=FIRST, B=SECOND, short=FIRST[:64], remark="x" * 2000, **timing)
    assert_holds(dmf.read_capture(path), 2.5e9, FIRST, SECOND)
    assert_holds(dmf.read_capture(path, variable="B"), 2.5e9, SECOND)
    with pytest.raises(dmf.DmfError, match=r"no array named 'C'\. It has: A, B"):
        dmf.read_capture(path, variable="C")


def test_a_structure_and_an_archive_of_arrays_are_searched(tmp_path):
    savemat(tmp_path / "c.mat", {"Channel_1": {"Data": FIRST, "XInc": 4e-10, "YInc": 1e-3}})
    np.savez(tmp_path / "c.npz", rx=FIRST, sample_rate=2.5e9)
    for name in ("c.mat", "c.npz"):
        assert_holds(dmf.read_capture(tmp_path / name), 2.5e9, FIRST)


def test_bare_samples_take_their_type_and_channels_from_the_caller(tmp_path):
    CODES.astype(">i2").tofile(tmp_path / "c.dat")
    assert_holds(dmf.read_capture(tmp_path / "c.dat", ">i2", 2), None, FIRST, SECOND)
    FIRST.astype("<i2").tofile(tmp_path / "c.bin")
    assert_holds(capture := dmf.read_capture(tmp_path / "c.bin"), None, FIRST)
    assert "int16" in capture.notes[0]
    with pytest.raises(dmf.DmfError, match="not a type of sample"):
        dmf.read_capture(tmp_path / "c.bin", "volts")


def test_our_sigmf_is_valid_and_keeps_the_link_and_what_was_sent(tmp_path):
    link = dmf.LinkConfig(qam=16, frame_symbols=500)
    sent = dmf.frame_symbols(link)
    path = write_sigmf(tmp_path / "run.1", np.array_split(CODES, 3), 2e9, link, sent)
    theirs = sigmf.fromfile(str(path))  # this verifies the checksum
    theirs.validate()
    assert theirs.sample_count == len(CODES)
    with tarfile.open(tmp_path / "run.sigmf", "w") as archive:
        for part in tmp_path.glob("run.1.*"):
            archive.add(part, f"run/{part.name}")
    for name in ("run.1.sigmf-meta", "run.1.sigmf-data", "run.sigmf"):
        assert_holds(capture := dmf.read_capture(tmp_path / name), 2e9, FIRST, SECOND)
        assert capture.link == link
        np.testing.assert_array_equal(capture.known, sent)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"core:datatype": "cf32_le"}, "complex"),
        ({"core:datatype": "pcm"}, "does not define"),
        ({"core:num_channels": "two"}, "not a SigMF"),
        ({"core:sample_rate": 0}, "sample rate"),
        ({"core:extensions": [{"name": "dmf", "version": "2.0.0"}]}, "Update dmf"),
    ],
)
def test_sigmf_that_we_cannot_use_is_refused(tmp_path, change, cause):
    path = write_sigmf(tmp_path / "c", [CODES], 1e9)
    path.write_text(json.dumps({"global": json.loads(path.read_text())["global"] | change}))
    with pytest.raises(dmf.DmfError, match=cause):
        dmf.read_capture(path)


WRITERS = {
    "c.npy": np.save,
    "c.npz": np.savez,
    "c.mat": lambda path, samples: savemat(path, {"x": samples}),
    "v73.mat": lambda path, samples: save_mat_73(path, x=samples),
    "c.sigmf-data": lambda path, samples: write_sigmf(path, [samples], 1e9),
    "c.bin": lambda path, samples: samples.tofile(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_missing_empty_or_truncated_file_gets_one_error(tmp_path, name):
    path = tmp_path / name
    with pytest.raises(dmf.DmfError, match="does not exist"):
        dmf.read_capture(path)
    WRITERS[name](path, FIRST)
    whole = path.read_bytes()
    for size, cause in ((len(whole) - 501 | 1, "cut short"), (7, "cut short"), (0, "is empty")):
        path.write_bytes(whole[:size])
        with pytest.raises(dmf.DmfError, match=cause):
            dmf.read_capture(path).read()


@pytest.mark.parametrize("name", list(WRITERS)[:4])
@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (FIRST + 1j * SECOND, "complex"),
        (np.r_[FIRST[:700], np.nan, FIRST[:5]], "nan at sample 700"),
        (np.zeros(0), "no samples|no array"),
        (np.ones((100, 100)), "shape"),
    ],
)
def test_what_is_not_real_finite_samples_gets_one_error(tmp_path, name, samples, cause):
    WRITERS[name](tmp_path / name, samples)
    with pytest.raises(dmf.DmfError, match=cause):
        dmf.read_capture(tmp_path / name).read()


@pytest.mark.parametrize("values", [np.array(["a", "b"]), np.array([{}, {}])])
def test_text_and_pickles_are_not_loaded(tmp_path, values):
    np.save(tmp_path / "c.npy", values)
    with pytest.raises(dmf.DmfError, match="plain array of numbers"):
        dmf.read_capture(tmp_path / "c.npy")


def test_a_long_capture_is_written_and_read_in_bounded_memory(tmp_path):
    chunk = np.resize(FIRST, 1 << 20)
    tracemalloc.start()
    with npy_writer(tmp_path / "c.npy", np.int16) as append:
        for _ in range(32):
            append(chunk)
    total = sum(int(piece.sum()) for piece in dmf.read_capture(tmp_path / "c.npy").chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 32 * int(chunk.sum()) == np.load(tmp_path / "c.npy").sum()
    assert peak < 4 * chunk.nbytes


def test_a_failed_write_leaves_the_old_file(tmp_path):
    np.save(tmp_path / "c.npy", FIRST)

    def write():
        with npy_writer(tmp_path / "c.npy") as append:
            append(SECOND)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), FIRST)
    assert len(list(tmp_path.iterdir())) == 1
