import numpy as np
import pytest
from scipy import signal

import dmf
from dmf.files.channels import read_channel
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
    causes = {"bad.s2p": "damaged", "one.s1p": "two-port", "gain.csv": "Touchstone", "narrow.s2p": "covers"}
    for name, cause in causes.items():
        with pytest.raises(dmf.DmfError, match=cause):
            read_channel(tmp_path / name, LINK)
    with pytest.raises(dmf.DmfError, match="never falls 3 dB"):
        read_channel(tmp_path / "flat.txt", LINK, 50e6)
