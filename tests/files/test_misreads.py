"""Files that look like something else, and would give a wrong result with no error if taken for it."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmf
from dmf.link.timebase import TimeAxis
from tests.files.layouts import rows

SINE = np.sin(2 * np.pi * 0.05 * np.arange(400))
CODES = np.rint(2048 + 1200 * SINE).astype(int)


def read(tmp_path, content, name="capture.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return dmf.read_capture(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16", "ascii"])
@pytest.mark.parametrize("body", [b"Binary:\n" + SINE.tobytes(), b"Values:\n0\t0\n\t0.5\n"])
def test_a_spice_file_is_refused_by_name(tmp_path, encoding, body):
    head = "Title: led driver\nDate: Friday\nPlotname: Transient Analysis\nNo. Points: 400\n"
    with pytest.raises(dmf.DmfError, match="SPICE raw file"):
        read(tmp_path, head.encode(encoding) + body, "led.raw")


@pytest.mark.parametrize(
    ("start", "cause"), [(b"\x93NUMPY\1\0", r"\.npy"), (b"PK\3\4", "archive"), (b"TDSm", "TDMS")]
)
def test_another_format_is_not_bare_samples_whatever_its_name(tmp_path, start, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        read(tmp_path, start + SINE.tobytes(), "capture.bin")


def test_text_is_not_bare_samples_whatever_its_name(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, rows("{}", CODES), "capture.raw").read(), CODES)


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("header", [b"", bytes(2048), bytes(2047)])
@pytest.mark.parametrize("samples", [SINE.astype("<f4"), (CODES // 16).astype("u1")])
def test_every_failure_on_samples_with_no_signature_names_the_assumption(tmp_path, samples, header, repeats):
    with pytest.raises(dmf.DmfError, match=r"(?s)int16.*--dtype"):
        dmf.Receiver().receive(read(tmp_path, header + samples.tobytes() * repeats, "capture.bin"))


@pytest.mark.parametrize("steps_ns", [(0.5, 1), (1, 2), (1, 1.02)])
@pytest.mark.parametrize(("run", "count"), [(500, 2000), (20, 400), (500, 200_000)])
def test_times_whose_step_changes_are_refused(tmp_path, steps_ns, run, count):
    times = 1e-9 * np.cumsum(np.resize(np.repeat(steps_ns, run), count))
    text = "time\tV(out)\n" + rows("{:.9e}\t{:.5f}", times, np.sin(2 * np.pi * 20e6 * times))
    if steps_ns == (1, 1.02) and (run < 100 or count > 100_000):  # too little to tell from rounding
        assert read(tmp_path, text).rate_hz == pytest.approx(1e9 / 1.01, rel=1e-3)
        return
    with pytest.raises(dmf.DmfError, match="uneven times"):
        read(tmp_path, text)
    np.save(tmp_path / "c.npy", np.c_[times, np.resize(SINE, count)])
    with pytest.raises(dmf.DmfError, match="uneven times"):
        dmf.read_capture(tmp_path / "c.npy")


@settings(deadline=None, derandomize=True, database=None, max_examples=150)
@given(
    st.floats(1e6, 1e11),
    st.integers(200, 5000),
    st.floats(-1, 1),
    st.sampled_from(["{:.4e}", "{:.6e}", "{!r}", "{:.12f}"]),
    st.integers(1, 7),
)
def test_even_times_give_their_rate_however_they_are_rounded_and_cut(rate_hz, count, start, form, pieces):
    times = [float(form.format(time)) for time in ((np.arange(count) + start * count) / rate_hz).tolist()]
    axis = TimeAxis(None, str)
    for piece in np.array_split(times, pieces):
        axis.add(piece)
    assert axis.rate_hz(None) == pytest.approx(rate_hz, rel=1e-3)


@pytest.mark.parametrize("count", [400, 14_000, 300_000])
@pytest.mark.parametrize("start", [0, -0.5, 3])
@pytest.mark.parametrize("is_summed", [False, True])
def test_times_that_drift_in_float32_do_not_override_a_stated_rate(tmp_path, count, start, is_summed):
    step, first = np.float32(4e-10), np.float32(start * count * 4e-10)
    summed = np.cumsum(np.r_[first, np.full(count - 1, step)], dtype=np.float32)
    times = summed if is_summed else float(first) + np.arange(count) * float(step)
    capture = read(
        tmp_path, "Sample rate,2.5e9\nTime,CH1\n" + rows("{:.9e},{:.3f}", times, np.resize(SINE, count))
    )
    assert (capture.rate_hz, capture.notes) == (2.5e9, [])


def test_exact_times_still_correct_a_rounded_rate(tmp_path):
    text = "Sample rate,1.23e9\nTime,CH1\n" + rows(
        "{!r},{:.3f}", np.arange(50_000) / 1.234e9, np.resize(SINE, 50_000)
    )
    assert read(tmp_path, text).rate_hz == 1.234e9


def test_thinned_times_far_from_zero_are_no_float32_sum(tmp_path):
    text = "Sample rate,5e9\nTime,CH1\n" + rows("{!r},{:.3f}", 2 + np.arange(400) / 1e9, SINE)
    assert read(tmp_path, text).rate_hz == 1e9


def ila(radix, cells, window=400):
    head = "Sample in Buffer,Sample in Window,TRIGGER,adc[11:0],ready\n"
    head += f"Radix - UNSIGNED,UNSIGNED,UNSIGNED,{radix},HEX\n" * bool(radix)
    return head + "".join(f"{n},{n % window},{int(n == 0)},{cell},1\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("radix", "form"), [("HEX", "03x"), ("BINARY", "012b"), ("OCTAL", "o"), ("UNSIGNED", "d")]
)
@pytest.mark.parametrize("codes", [CODES, CODES - 2048], ids=["offset binary", "two's complement"])
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_logic_analysers_probe_is_read_in_its_radix(tmp_path, radix, form, codes, delimiter):
    capture = read(
        tmp_path, ila(radix, [format(code % 4096, form) for code in codes]).replace(",", delimiter)
    )
    assert (capture.channels, capture.rate_hz, len(capture.notes)) == (1, None, codes.min() < 0)
    np.testing.assert_array_equal(capture.read(), codes)


@pytest.mark.parametrize("radix", ["SIGNED", None])
def test_a_signed_probe_keeps_its_sign(tmp_path, radix):
    np.testing.assert_array_equal(read(tmp_path, ila(radix, CODES - 2048)).read(), CODES - 2048)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ila("HEX", ["800", "1.00E+05"]), "line 4, has no 12-bit HEX number"),
        (ila(None, [f"{code:03x}" for code in CODES]), "Radix row"),
        (ila(None, [f"{code:012b}" for code in CODES]), "Radix row"),
        (ila("UNSIGNED", CODES, window=100), "segmented"),
        ("n,adc,gain\n" + rows("{},0x{:03X},{:.3f}", range(400), CODES, SINE), "hexadecimal"),
        ("n,adc\n" + rows("{},{:012b}", range(400), CODES), "binary"),
        ("Frequency (MHz),S21 (dB)\n" + rows("{},{:.3f}", range(400), SINE), "against frequency"),
    ],
    ids=range(7),
)
def test_columns_that_are_not_plain_samples_are_refused(tmp_path, text, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["Spacing", "XInc", "dx", "wf_increment", "x_spacing"])
def test_an_interval_in_an_hdf5_file_gives_the_rate(tmp_path, name):
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file["Data"], file[name], file["StartTime"] = SINE, [float(np.float32(1e-9))], [-2e-7]
    assert dmf.read_capture(tmp_path / "c.h5").rate_hz == 1e9


def test_segments_in_an_hdf5_file_are_not_channels(tmp_path):
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file["Channel 1/Seg1Data"], file["Channel 1/Seg2Data"] = SINE, -SINE
        file["Channel 1"].attrs["NumSegments"] = 2
    with pytest.raises(dmf.DmfError, match="segmented"):
        dmf.read_capture(tmp_path / "c.h5")
    np.testing.assert_array_equal(dmf.read_capture(tmp_path / "c.h5:Channel 1.Seg2Data").read(), -SINE)


@pytest.mark.parametrize("locking", [None, False])
@pytest.mark.parametrize("mode", ["r", "r+", "w"])
def test_an_hdf5_file_that_this_program_has_open_is_read(tmp_path, mode, locking):
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file["Data"] = SINE
    with h5py.File(tmp_path / "c.h5", mode, locking=locking) as file:
        if mode == "w":
            file["Data"] = SINE
        np.testing.assert_array_equal(dmf.read_capture(tmp_path / "c.h5").read(), SINE)


@pytest.mark.parametrize("name", ["c.h5", "c.mat"])
def test_an_hdf5_file_that_another_program_is_writing_is_not_called_damaged(tmp_path, name):
    command = [sys.executable, "-c", "import dmf, sys; dmf.read_capture(sys.argv[1])", tmp_path / name]
    with h5py.File(tmp_path / name, "w") as file:
        file["Data"] = SINE
        file.flush()
        assert "is held open" in subprocess.run(command, capture_output=True, text=True, check=False).stderr


@pytest.mark.parametrize("start", ["# Created by Octave 9.2.0\n# name: x\n", "# name: x\n", "Octave-1-L\0"])
def test_octaves_own_format_is_named_with_the_way_to_save_it(tmp_path, start):
    with pytest.raises(dmf.DmfError, match=r"Octave's own format.*save -v7"):
        read(tmp_path, start + "# type: matrix\n" + rows(" {}", SINE), "c.mat")


@pytest.mark.parametrize("title", ["", "volts\n"])
@pytest.mark.parametrize(
    "cell", ["about 3", "About 3", "ca. 3", "~3", ">0.5", "3?", "3 V", "(3)", "TBD", "N/A"]
)
def test_a_spoilt_first_value_is_no_title(tmp_path, title, cell):
    with pytest.raises(dmf.DmfError, match=f"line {1 + bool(title)},"):
        read(tmp_path, f"{title}{cell}\n" + rows("{:.5f}", SINE))


@pytest.mark.parametrize("title", ["channel 1", "Run 12\n\nCH1", "volts\n(V)", "Friday\ntrace 2", "16-QAM"])
def test_a_title_with_a_number_is_no_spoilt_value(tmp_path, title):
    assert read(tmp_path, f"{title}\n" + rows("{:.5f}", SINE)).length == 400


@pytest.mark.parametrize(
    "start",
    [
        "label\nabout 3",
        "label\nmaybe 3",
        "label\n3 or 4",
        'label\n""',
        "n,label\n0,",
        "n,label\n0",
        "I,Q\n1,",
        "I,Q\n1",
        "I,Q\nx1,y 3",
    ],
)
def test_no_first_symbol_is_dropped(tmp_path, start):
    form = "{1}" if start.startswith("label") else "{0},{1}"
    (tmp_path / "known.csv").write_text(f"{start}\n" + rows(form, range(1, 65), np.arange(64) * 3 % 4))
    with pytest.raises(dmf.DmfError, match="line 2,"):
        dmf.read_symbols(tmp_path / "known.csv", mapping="gray")


def test_an_empty_line_in_one_column_of_symbols_may_be_a_lost_one(tmp_path):
    path, lines = tmp_path / "known.csv", ["label", *map(str, np.arange(64) * 3 % 4)]
    path.write_text("\n\n".join(lines) + "\n\n")
    assert len(dmf.read_symbols(path, mapping="gray")) == 64
    path.write_text("\n".join([*lines[:9], "", *lines[10:]]))
    with pytest.raises(dmf.DmfError, match="line 10, is empty"):
        dmf.read_symbols(path, mapping="gray")
