import numpy as np
import pytest
from scipy import signal
from typer.testing import CliRunner

import dmf
from dmf.files.channels import read_channel
from dmf_cli.main import app
from tests.files.layouts import rows

LINK = dmf.LinkConfig()
BAND_HZ = np.linspace(*LINK.band_edges_hz, 50)


def butterworth(frequencies_hz, cutoff_hz):
    return signal.freqs(*signal.butter(3, 1, analog=True), frequencies_hz / cutoff_hz)[1]


def touchstone(path, cutoff_hz, top_hz, delay_s=0.0):
    """An amplifier: S21 is not S12."""
    frequencies_hz = np.linspace(top_hz / 400, top_hz, 400)
    s21 = butterworth(frequencies_hz, cutoff_hz) * np.exp(-2j * np.pi * frequencies_hz * delay_s)
    table = rows(
        "{} -30 0 {} {} -60 0 -30 0", frequencies_hz / 1e6, 20 * np.log10(abs(s21)), np.angle(s21, True)
    )
    path.write_text("! made for a test\n# MHZ S DB R 50\n" + table)
    return path


def assert_responds_as(taps, expected):
    """In the band, and but for a delay."""
    ratio = signal.freqz(taps, worN=BAND_HZ, fs=LINK.working_rate_hz)[1] / expected
    np.testing.assert_allclose(abs(ratio), 1, atol=0.01)
    phase = np.unwrap(np.angle(ratio))
    np.testing.assert_allclose(phase, np.polynomial.Polynomial.fit(BAND_HZ, phase, 1)(BAND_HZ), atol=0.01)


@pytest.mark.parametrize("top_hz", [150e6, 3e9])
def test_a_touchstone_file_gives_its_s21(tmp_path, top_hz):
    taps = read_channel(touchstone(tmp_path / "f.S2P", 60e6, top_hz, delay_s=20e-9), LINK)
    assert_responds_as(taps, butterworth(BAND_HZ, 60e6))
    assert len(taps) < 2000


def test_a_cutoff_moves_the_half_power_point(tmp_path):
    taps = read_channel(touchstone(tmp_path / "f.s2p", 25e9, 50e9), LINK, 72e6)
    assert_responds_as(taps, butterworth(BAND_HZ, 72e6))


@pytest.mark.parametrize(
    "text", ["# an echo\n1\n0\n0.4\n", "1,0,0.4", "tap;gain\r\n0;1,0\r\n1;0\r\n2;0,4\r\n"]
)
def test_taps_with_no_rate_are_kept_as_they_are(tmp_path, text):
    (tmp_path / "taps.txt").write_text(text)
    assert read_channel(tmp_path / "taps.txt", LINK).tolist() == [1, 0, 0.4]


def test_taps_at_another_rate_keep_their_response(tmp_path):
    taps = signal.firwin(301, 70e6, fs=5e9)
    (tmp_path / "taps.csv").write_text("time,h\n" + rows("{:e},{}", np.arange(301) / 5e9, taps))
    assert_responds_as(read_channel(tmp_path / "taps.csv", LINK), signal.freqz(taps, worN=BAND_HZ, fs=5e9)[1])


def test_a_channel_that_cannot_be_used_is_refused(tmp_path):
    (tmp_path / "bad.s2p").write_text("# MHZ S DB R 50\n10 1 2 3 4 5 6 7 8\n20 1 2 x\n")
    (tmp_path / "one.s1p").write_text("# MHZ S DB R 50\n10 1 2\n200 1 2\n")
    (tmp_path / "flat.txt").write_text("1\n")
    (tmp_path / "gain.csv").write_text("Frequency (MHz),dB\n" + rows("{},{}", range(9), [-0.5] * 9))
    touchstone(tmp_path / "narrow.s2p", 10e6, 40e6)
    causes = {"bad.s2p": "damaged", "one.s1p": "two-port", "gain.csv": "covers", "narrow.s2p": "covers"}
    for name, cause in causes.items():
        with pytest.raises(dmf.DmfError, match=cause):
            read_channel(tmp_path / name, LINK)
    with pytest.raises(dmf.DmfError, match="never falls 3 dB"):
        read_channel(tmp_path / "flat.txt", LINK, 50e6)


MHZ = np.arange(1.0, 401)
LED = 1 / (1 + 1j * MHZ / 50) / (1 + 1j * MHZ / 90)
DB, DEGREES = 20 * np.log10(abs(LED)), np.angle(LED, True)
ECHOED = LED * (0.3 + np.exp(-2j * np.pi * MHZ / 150))  # the later path is the stronger: not minimum phase
ECHOED_DB = 20 * np.log10(abs(ECHOED))


def in_band(gains):
    return np.interp(BAND_HZ, 1e6 * MHZ, gains)


def read_table(tmp_path, text):
    (tmp_path / "response.csv").write_text(text, encoding="utf-8")
    notes = []
    return read_channel(tmp_path / "response.csv", LINK, say=notes.append), *notes


@pytest.mark.parametrize(
    "text",
    [
        "Frequency (MHz),S21 (dB)\n" + rows("{},{}", MHZ, DB),
        "freq[GHz];Gain\n" + rows("{};{}", MHZ[::-1] / 1e3, DB[::-1]).replace(".", ","),
        "f,Loss\nkHz,dB\n" + rows("{},{}", 1e3 * MHZ, -DB),
        "Frequency (Hz),Magnitude\n" + rows("{},{}", 1e6 * MHZ, abs(LED)),
        "#,Frequency (Hz),Amplitude (Vpp),Gain (dB)\n" + rows("{},{},0.2,{}", range(400), 1e6 * MHZ, DB),
        '"# Trace 1"\nFrequency, Formatted Data, Formatted Data\n' + rows("{:+E}, {:+E}, 0", 1e6 * MHZ, DB),
        "x-Unit;Hz;\ny-Unit;dB;\nValues;400;\n" + rows("{};{};", 1e6 * MHZ, DB),
        "Freq (MHz),Level (dBm)\n" + rows("{},{}", MHZ, DB - 40),
        rows("{} {}", 1e6 * MHZ, DB),
    ],
    ids=range(9),
)
def test_a_table_with_no_phase_is_minimum_phase(tmp_path, text):
    taps, note = read_table(tmp_path, text)
    assert_responds_as(taps, in_band(LED))
    assert "minimum phase" in note


@pytest.mark.parametrize(
    ("titles", "columns"),
    [
        ("Gain (dB),Phase (\N{DEGREE SIGN})", [ECHOED_DB, np.angle(ECHOED, True)]),
        ("Phase (rad),Magnitude", [np.angle(ECHOED), abs(ECHOED)]),
        ("S11(DB),S11(DEG),S21(DB),S21(DEG)", [DB, DEGREES, ECHOED_DB, np.angle(ECHOED, True)]),
        ("im:Trc1_S21,re:Trc1_S21", [ECHOED.imag, ECHOED.real]),
        ("H", [ECHOED]),
    ],
)
def test_a_table_with_a_phase_keeps_it(tmp_path, titles, columns):
    table = rows(",".join(["{}"] * (1 + len(columns))), 1e6 * MHZ, *columns)
    taps, note = read_table(tmp_path, f"!CSV A.01.01\nBEGIN CH1_DATA\nFreq(Hz),{titles}\n{table}END\n")
    assert_responds_as(taps, in_band(ECHOED))
    assert "minimum" not in note


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S21 (dB)\n" + rows("{}", DB), "decibels, but has no frequencies"),
        (rows("{}", DB), "decibels, but has no frequencies"),
        (rows("{}", DB[::-1]), "decibels, but has no frequencies"),
        (rows("{},{}", MHZ, DB), "no frequencies with a unit"),
        (rows("{},{}", MHZ / 1e3, DB), "Title the columns"),
        ("Frequency,dB\n" + rows("{},{}", MHZ, DB), "unit of its frequencies"),
        ("Freq (MHz),S11 (dB)\n" + rows("{},{}", MHZ, DB), "which one column"),
        ("Freq (MHz),A (dB),B (dB)\n" + rows("{0},{1},{1}", MHZ, DB), "which one column"),
        (rows("{},{},{}", 1e6 * MHZ, DB, DEGREES), "which one column"),
        ("Freq (MHz),dB\n" + 2 * rows("{},{}", MHZ, DB), "one sweep"),
        ("Freq (MHz),dB\n" + rows("{},{}", MHZ[::100], DB[::100]), "too coarse"),
        ("Freq (Hz);dB\n" + rows("{:,.0f};{}", 1e6 * MHZ, DB), "thousands"),
        ("Freq (MHz),dB\n" + rows("{},{}", MHZ[70:], DB[70:]), "covers"),
    ],
    ids=range(13),
)
def test_a_table_that_leaves_the_response_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        read_table(tmp_path, text)


@pytest.mark.parametrize(
    ("title", "taps"),
    [
        ("taps", np.ones(40)),
        ("# 3 dB at 50 MHz", -(0.8 ** np.arange(40))),
        ("", 900 * np.sinc(np.arange(-40, 40) / 3)),
    ],
)
def test_taps_are_not_taken_for_decibels(tmp_path, title, taps):
    np.testing.assert_array_equal(read_table(tmp_path, f"{title}\n" + rows("{}", taps)), [taps])


def test_a_coarse_touchstone_file_is_called_coarse(tmp_path):
    (tmp_path / "coarse.s2p").write_text(
        "# MHZ S RI R 50\n" + rows("{} 0 0 1 0 0 0 0 0", range(0, 2000, 100))
    )
    with pytest.raises(dmf.DmfError, match=r"too coarse: it has a step of 1e\+08 Hz"):
        read_channel(tmp_path / "coarse.s2p", LINK)


def test_the_command_says_which_phase_it_used(tmp_path):
    (tmp_path / "led.csv").write_text("Frequency (MHz),dB\n" + rows("{},{}", MHZ, DB))
    words = ["simulate", str(tmp_path / "c.npy"), "--channel-file", str(tmp_path / "led.csv")]
    assert "minimum phase" in CliRunner().invoke(app, words).output
    assert dmf.Receiver().receive(dmf.read_capture(tmp_path / "c.npy")).bit_errors == 0
