import numpy as np
import pytest

from dmf import DmfError, LinkConfig, NoFrameError, Simulator, band_limit, frame_symbols, modulate
from dmf.dsp.resample import resample
from dmf.files.samples import Capture
from dmf.learn.sounding import sound_channel
from dmf.receive.sync import Convention

LINK = LinkConfig(qam=16, frame_symbols=4000)
SENT = frame_symbols(LINK)
CHANNEL = np.convolve(band_limit(LINK, 0.62), np.r_[1, np.zeros(40), -0.5])  # closes the eye


def captured(symbols=SENT, ppm=0, start=5000.3, count=8000):
    return Simulator(LINK, CHANNEL, 25, ppm).send(modulate(LINK, symbols), 24 * count, start)


def likeness(response):
    """In the band, up to one gain and a delay."""
    cycles = np.fft.rfftfreq(1 << 16, 1 / LINK.working_rate_hz)
    found, true = (np.fft.rfft(h, 1 << 16)[(cycles > 24e6) & (cycles < 76e6)] for h in (response, CHANNEL))
    return (
        np.abs(np.fft.fft(found * true.conj(), 1 << 18)).max() / np.linalg.norm(found) / np.linalg.norm(true)
    )


@pytest.mark.parametrize(
    "capture",
    [
        Capture(captured()),
        Capture(-3e-3 * captured(ppm=100) + 1),
        Capture(captured(ppm=-100)),
        Capture(captured(count=2000)),
        Capture(captured(Convention(flipped=True).as_sent(LINK, SENT))),
        Capture(resample(captured(), LINK.sample_rate_hz / 1e9, 0.07), rate_hz=1e9),
        Capture(np.stack([np.random.default_rng(0).normal(size=24 * 8000), captured()], axis=1)),
    ],
    ids=["plain", "inverted and fast", "slow", "no loop start", "flipped", "other rate", "second channel"],
)
def test_the_channel_is_recovered(capture):
    assert likeness(sound_channel(LINK, capture)) > 0.999


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(50_000),
        captured(SENT[::-1]),
        captured(count=900),
        captured(np.r_[SENT[:300], -SENT[:299:-1]]),
    ],
)
def test_a_capture_without_enough_of_the_symbols_is_refused(samples):
    with pytest.raises(NoFrameError, match="does not hold 1,000 known symbols"):
        sound_channel(LINK, Capture(samples))


def test_a_preamble_is_too_little():
    with pytest.raises(DmfError, match=r"64 symbols are known.*whole frame"):
        sound_channel(LINK, Capture(captured()), SENT[:64])


def test_a_files_own_rate_wins_as_it_does_in_receiving():
    capture = Capture(resample(captured(), LINK.sample_rate_hz / 1e9, 0.07), rate_hz=1e9)
    assert likeness(sound_channel(LINK, capture, rate_hz=2.5e9)) > 0.999
