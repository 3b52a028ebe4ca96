"""The likely reason why a capture yields no frame, from its spectrum."""

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig

_SEGMENT_SYMBOLS = 32  # in each transform
_FLOOR_QUANTILE = 0.25  # of the bins up to twice the band's top, of which the band fills under half
_RIPPLE, _RIPPLE_SIGMAS = 1.3, 12  # how far above that floor noise alone may reach
_LEAST_SIGNAL = 0.01  # of the power
_TONE_BINS, _TONE_SHARE = 2, 0.7  # a tone has that share of the signal within that many bins of its peak
_OCCUPIED = (0.02, 0.98)  # shares of the signal's power below its lower and its upper edge
_BAND_SLACK = 0.05  # of the band's width


def likely_cause(link: LinkConfig, samples: FloatArray) -> str:
    """A sentence of advice, from the spectrum of zero-mean samples at the working rate."""
    if not samples.any():
        return (
            "It is silent: every sample is the same. Check the transmitter, the cable and the channel number."
        )
    size = min(_SEGMENT_SYMBOLS * link.samples_per_symbol, len(samples))
    segments = samples[: len(samples) // size * size].reshape(-1, size) * np.blackman(size)
    density = np.mean(np.abs(np.fft.rfft(segments)) ** 2, axis=0)
    frequency_mhz = np.fft.rfftfreq(size, 1e6 / link.working_rate_hz)
    low, high = (edge / 1e6 for edge in link.band_edges_hz)
    floor = np.quantile(density[frequency_mhz <= 2 * high], _FLOOR_QUANTILE)
    excess = np.where(
        density > (_RIPPLE + _RIPPLE_SIGMAS / np.sqrt(len(segments))) * floor, density - floor, 0
    )
    band = f"{low:.3g}-{high:.3g} MHz"
    if excess.sum() < _LEAST_SIGNAL * density.sum():
        return f"It looks like noise alone at {band}. Check the transmitter and the optical path."
    peak = int(excess.argmax())
    if excess[max(0, peak - _TONE_BINS) : peak + _TONE_BINS + 1].sum() > _TONE_SHARE * excess.sum():
        return (
            f"It holds a tone near {frequency_mhz[peak]:.3g} MHz, not a modulated signal. "
            "Check that the transmitter is playing the waveform."
        )
    first, last = frequency_mhz[np.searchsorted(np.cumsum(excess) / excess.sum(), _OCCUPIED)]
    margin = _BAND_SLACK * (high - low)
    if first < low - margin or last > high + margin:
        return (
            f"Its power lies at {first:.3g}-{last:.3g} MHz, but the link's band is {band}. "
            "Check the sample rate (--rate) and the link (--link)."
        )
    return (
        f"It holds a signal at {band}, so the preamble is probably not the one that was sent: "
        "check --known, --qam and the link's rates."
    )
