"""Channels as impulse responses at a link's working rate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import FloatArray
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

    size, waveform = len(waveform), waveform.astype(np.float32, copy=False)
    whole, fraction = divmod(delay_samples, 1)
    piece = 4 << (len(taps) + 256).bit_length()
    if not fraction and size > 4 * piece:  # overlap-save is twice as quick as one long transform
        hop = piece - len(taps) + 1
        pieces = sliding_window_view(np.pad(waveform, (len(taps) - 1, -size % hop), "wrap"), piece)[::hop]
        filtered = fft.irfft(fft.rfft(pieces) * fft.rfft(taps.astype(np.float32), piece))
        return np.roll(filtered[:, -hop:].ravel()[:size], int(whole))
    wrapped = np.bincount(np.arange(len(taps)) % size, taps, size).astype(np.float32)
    angle = np.arange(size // 2 + 1, dtype=np.float32) * np.float32(-2 * np.pi * fraction / size)
    spectrum = fft.rfft(waveform) * fft.rfft(wrapped) * (np.cos(angle) + 1j * np.sin(angle))
    return np.roll(fft.irfft(spectrum, size), int(whole))
