"""Channels as impulse responses at a link's working rate."""

import numpy as np

from dmf.link.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

PAPER_CUTOFFS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9)
BAND_LIMIT_TAPS = 101


def low_pass(cutoff_hz: float, rate_hz: float, tap_count: int = BAND_LIMIT_TAPS) -> FloatArray:
    """What `scipy.signal.firwin` gives, without the half second that importing it takes."""
    width = min(2 * cutoff_hz / rate_hz, 1)
    taps = np.sinc(width * (np.arange(tap_count) - (tap_count - 1) / 2)) * np.hamming(tap_count)
    return taps / taps.sum()


def band_limit(link: LinkConfig, cutoff: float) -> FloatArray:
    """The paper's 101-tap band limit, with `cutoff` as a fraction of the link's bandwidth (equation 7)."""
    highest = link.working_rate_hz / 2 / link.bandwidth_hz
    if not 0 < cutoff <= highest:
        raise DmfError(
            f"the cutoff is {cutoff:g}; it is a fraction of the {link.bandwidth_hz / 1e6:g} MHz bandwidth, "
            f"above 0 and at most {highest:.3g}. The paper uses 0.5 to 0.9."
        )
    return low_pass(cutoff * link.bandwidth_hz, link.working_rate_hz)


def filter_loop(waveform: FloatArray, taps: FloatArray, delay_samples: float = 0.0) -> FloatArray:
    """One period of a looped waveform after a filter and a further delay, which need not be whole."""
    from scipy import fft

    size = len(waveform)
    wrapped = np.bincount(np.arange(len(taps)) % size, taps, size).astype(np.float32)
    spectrum = fft.rfft(waveform.astype(np.float32, copy=False)) * fft.rfft(wrapped)
    whole, fraction = divmod(delay_samples, 1)
    if fraction:
        angle = np.arange(len(spectrum), dtype=np.float32) * np.float32(-2 * np.pi * fraction / size)
        spectrum *= np.cos(angle) + 1j * np.sin(angle)
    return np.roll(fft.irfft(spectrum, size), int(whole))
