import numpy as np
import pytest
from scipy import signal

import dmf
from dmf.files.recordings import write_sigmf
from dmf.files.table import values as values_module
from tests.bench import DAQ3_HZ, paper_capture
from tests.files import layouts
from tests.files.layouts import LAYOUTS, rows, times

VOLTS = np.random.default_rng(0).normal(0, 0.2, 400).round(5)
RATES = (1e9, 2e9, 2.5e9, 5e9)


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "scope.csv"
    path.write_bytes(text.encode(encoding))
    return dmf.read_capture(path)


def plain(volts=VOLTS, rate=2.5e9):
    return "Time (s),CH1 (V)\n" + rows("{:.6e},{:.5f}", times(volts, rate), volts)


@pytest.fixture(autouse=True)
def small_files_go_the_fast_way(monkeypatch):
    monkeypatch.setattr(values_module, "_WORTH_PANDAS_BYTES", 100_000)
    monkeypatch.setattr(values_module, "_BLOCK_BYTES", 200_000)


@pytest.mark.parametrize("count", [400, 30_000])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.__name__)
def test_each_layout_gives_its_rate_length_and_samples(tmp_path, layout, count):
    channel, channels, states_rate = LAYOUTS[layout]
    volts = np.random.default_rng(count).normal(0, 0.2, count)
    capture = read(tmp_path, layout(volts, 2.5e9))
    assert (capture.length, capture.channels, len(capture.notes)) == (
        count,
        channels,
        "empty_rows" in layout.__name__,
    )
    assert capture.rate_hz == (2.5e9 if states_rate else None)
    samples = capture.read(channel)
    np.testing.assert_allclose(samples / samples.std() * volts.std(), volts, atol=1e-3)


@pytest.fixture(scope="module")
def frame():
    samples, sent = paper_capture(0, count=1500)
    return 0.2 * samples / samples.std(), sent, dmf.Receiver().receive(samples, sent).evm_percent


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("layout", [*list(LAYOUTS)[:4], layouts.few_digits, "sigmf"])
def test_a_frame_in_each_layout_decodes_as_the_clean_one_does(tmp_path, frame, layout, rate):
    samples, sent, clean_evm = frame
    volts = signal.resample_poly(samples, round(37 * rate / DAQ3_HZ), 37)
    if layout == "sigmf":
        codes = np.rint(20_000 * np.c_[layouts.quiet(volts), volts]).astype(np.int16)
        capture = dmf.read_capture(write_sigmf(tmp_path / "scope", [codes], rate))
    else:
        capture = read(tmp_path, layout(volts, rate))
    result = dmf.Receiver().receive(capture, sent, rate_hz=None if capture.rate_hz else rate)
    assert result.evm_percent == pytest.approx(clean_evm, rel=0.02)
    assert result.bit_errors == 0


@pytest.mark.parametrize("layout", [layouts.few_digits, layouts.interval_by_channel])
def test_rounded_times_and_a_rounded_interval_still_give_the_rate(tmp_path, layout):
    capture = read(tmp_path, layout(np.resize(VOLTS, 60_000), DAQ3_HZ))
    assert capture.rate_hz == pytest.approx(DAQ3_HZ, rel=1e-6)


def test_times_win_over_the_acquisition_rate_of_a_thinned_export(tmp_path):
    capture = read(tmp_path, "Sample Rate,5e9\n" + plain(rate=1e9))
    assert capture.rate_hz == 1e9
    assert "5e+09" in capture.notes[0]


def test_times_with_no_unit_take_the_one_that_the_header_implies(tmp_path):
    text = "Sample rate: 2.5 GS/s\nTime,CH1\n" + rows("{:.1f},{}", 1e9 * times(VOLTS, 2.5e9), VOLTS)
    assert read(tmp_path, text).rate_hz == 2.5e9


MESSY = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(",")) for line in text.split("\n")
    ),
    "tabs": lambda text: text.replace(",", "\t"),
    "padding": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "title rows": lambda text: "Run 12 of 2024\n\nExported,2024-03-01\nOperator,7b\n" + text,
    "a setting in other units": lambda text: "Delay (ns),12\n" + text.replace("Time (s)", "Time"),
    "a title with a time in it": lambda text: "Taken at 5 us,again\n" + text.replace("Time (s)", "Time"),
    "empty rows": lambda text: text.replace("\n", "\n\n").replace("\n\n", "\n,\n", 9) + ",\n,\n",
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "doubled carriage returns": lambda text: text.replace("\n", "\r\r\n"),
    "a separator line": lambda text: "sep=|\n" + text.replace(",", "|"),
    "a byte order mark": lambda text: "\ufeff" + text.split("\n", 1)[1],
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "a footer": lambda text: text + "End of data\n",
    "time last": lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.split("\n")),
    "a column of remarks": lambda text: text.replace("\n", ",ok\n"),
    "row numbers": lambda text: "".join(f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())),
}


@pytest.mark.parametrize("count", [400, 30_000])
@pytest.mark.parametrize("change", MESSY)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, change, count):
    volts = np.resize(VOLTS, count)
    capture = read(tmp_path, MESSY[change](plain(volts)))
    assert (capture.rate_hz, capture.channels) == (2.5e9, 1)
    np.testing.assert_allclose(capture.read(), volts, atol=1e-7)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_microseconds_are_read_in_any_encoding(tmp_path, encoding):
    text = "Time (\N{MICRO SIGN}s)\tV\n" + rows("{:.4f}\t{}", 1e6 * times(VOLTS, 2e9), VOLTS)
    assert read(tmp_path, text, encoding).rate_hz == 2e9


def test_two_columns_of_codes_are_not_one_of_decimal_commas(tmp_path):
    codes = np.rint(128 + 100 * VOLTS.reshape(2, -1)).astype(int)
    np.testing.assert_array_equal(read(tmp_path, rows("{},{}", *codes)).read(2), codes[1])


@pytest.mark.parametrize("count", [400, 30_000])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [("abc", "'abc' where a number"), ("NaN", "NaN"), ("9.9e37", "out-of-range"), ("#DIV/0!", "'#DIV/0!'")],
)
@pytest.mark.parametrize("where", [0, 0.9])
def test_a_bad_value_is_named_with_its_line(tmp_path, count, cell, cause, where):
    lines = plain(np.resize(VOLTS, count)).replace("\n", "\n\n", 1).split("\n")
    number = 3 + int(where * count)
    lines[number - 1] = f"{lines[number - 1].split(',')[0]},{cell}"
    with pytest.raises(dmf.DmfError, match=f"line {number},.*{cause}"):
        read(tmp_path, "\n".join(lines))


def without_line(number):
    lines = plain().splitlines(keepends=True)
    return "".join(lines[: number - 1] + lines[number:])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n \n", "holds no numbers"),
        ("Time,CH1\n", "holds no numbers"),
        ("It was a dark and stormy night.\n", "holds no numbers"),
        (plain().rpartition(",")[0], "line 401, has 1 of 2 values"),
        (plain().rpartition("e")[0] + "e", "line 401, has '7.960000e'"),
        (without_line(200), "line 200, comes 2.0 sample intervals after"),
        (plain() + plain().split("\n", 1)[1], "line 402, goes back in time"),
        (plain().replace(f",{VOLTS[99]:.5f}", ","), "line 101, has an empty"),
        (rows("{:.3f}{:+.3f}j", VOLTS, VOLTS), "complex"),
        (rows("{:e},{} V", times(VOLTS, 1e9), VOLTS), "none of samples"),
        (rows('"{:,}"', np.rint(5000 * VOLTS).astype(int)), "thousands"),
        ("1,5\n3,5\n2,5\n", "one number or two"),
        ("\0\1\2\0\0\7" * 100, "binary"),
    ],
    ids=lambda value: value[:24] if len(value) < 50 else "",
)
def test_a_table_that_cannot_be_trusted_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("count", [400, 80_000])
@pytest.mark.parametrize(("number", "line"), [(1, "about 0.5"), (1, '""'), (300, '""')])
def test_a_spoilt_value_in_a_bare_column_is_no_title_or_blank_row(tmp_path, count, number, line):
    lines = rows("{:.5f}", np.resize(VOLTS, count)).split("\n")
    lines[number - 1] = line
    with pytest.raises(dmf.DmfError, match=f"line {number},"):
        read(tmp_path, "\n".join(lines))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_are_counted_across_blocks_with_any_ending(tmp_path, monkeypatch, ending, encoding):
    monkeypatch.setattr(values_module, "_BLOCK_BYTES", 10_007)
    text = plain(np.resize(VOLTS, 30_000)).replace("\n", ending)
    assert read(tmp_path, text.rstrip(), encoding).length == 30_000
    with pytest.raises(dmf.DmfError, match="line 30002, has 'x'"):
        read(tmp_path, f"{text}1,x{ending}", encoding)


def test_a_quoted_blank_row_may_part_a_title_from_a_bare_column(tmp_path):
    np.testing.assert_allclose(read(tmp_path, 'Friday\n""\n' + rows("{}", VOLTS)).read(), VOLTS, atol=1e-7)


def test_rows_with_no_samples_are_dropped_at_the_ends_only_and_with_a_note(tmp_path, monkeypatch):
    monkeypatch.setattr(values_module, "_BLOCK_BYTES", 1009)
    cells = [*[""] * 1500, *np.resize(VOLTS, 8000), *[""] * 500]
    capture = read(tmp_path, "time,ch1\n" + rows("{:.6e},{}", times(cells, 1e9), cells))
    np.testing.assert_allclose(capture.read(), cells[1500:-500], atol=1e-7)
    assert "2,000 row(s)" in capture.notes[0]
    with pytest.raises(dmf.DmfError, match="line 9502, has an empty"):
        read(tmp_path, "time,ch1\n" + rows("{:.6e},{}", times([*cells, 1], 1e9), [*cells, 1]))
