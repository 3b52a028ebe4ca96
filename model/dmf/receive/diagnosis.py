"""The likely reason why a capture yields no frame, or a frame no data."""

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.errors import NoFrameError
from dmf.link.qam import constellation
from dmf.receive.known import constellation_name, other_orders
from dmf.receive.sync import CERTAIN


def likely_cause(link: LinkConfig, samples: FloatArray) -> str:
    """A sentence of advice, from the spectrum of zero-mean samples at the working rate."""
    if not samples.any():
        return (
            "It is silent: every sample is the same. Check the transmitter, the cable and the channel number."
        )
    size = min(32 * link.samples_per_symbol, len(samples))
    segments = samples[: len(samples) // size * size].reshape(-1, size) * np.blackman(size)
    density = np.mean(np.abs(np.fft.rfft(segments)) ** 2, axis=0)
    frequency_mhz = np.fft.rfftfreq(size, 1e6 / link.working_rate_hz)
    low, high = (edge / 1e6 for edge in link.band_edges_hz)
    floor = np.quantile(density[frequency_mhz <= 2 * high], 0.25)
    excess = np.where(density > (1.3 + 12 / np.sqrt(len(segments))) * floor, density - floor, 0)
    band = f"{low:.3g}-{high:.3g} MHz"
    if excess.sum() < 0.01 * density.sum():
        return f"It looks like noise alone at {band}. Check the transmitter and the optical path."
    peak = int(excess.argmax())
    if excess[max(0, peak - 2) : peak + 3].sum() > 0.7 * excess.sum():
        return (
            f"It holds a tone near {frequency_mhz[peak]:.3g} MHz, not a modulated signal. "
            "Check that the transmitter is playing the waveform."
        )
    first, last = frequency_mhz[np.searchsorted(np.cumsum(excess) / excess.sum(), [0.02, 0.98])]
    margin = 0.05 * (high - low)
    if first < low - margin or last > high + margin:
        return (
            f"Its power lies at {first:.3g}-{last:.3g} MHz, but the link's band is {band}. "
            "Check the sample rate (--rate) and the link (--link)."
        )
    return (
        f"It holds a signal at {band}, so the preamble is probably not the one that was sent: "
        "check --known, --qam and the link's rates."
    )


def check_payload(link: LinkConfig, symbols: ComplexArray, preamble: ComplexArray) -> None:
    """Refuse a frame whose first payload symbols are far likelier to be another order, or noise."""
    noise = 1.5 * np.mean(np.abs(symbols[: len(preamble)] - preamble)[len(preamble) // 2 :] ** 2) + 1e-3
    payload = symbols[len(preamble) :][:256]

    def log_likelihood(points: ComplexArray, variance: float) -> float:
        exponents = -(np.abs(payload[:, None] - points) ** 2) / variance
        return float((np.logaddexp.reduce(exponents, axis=1) - np.log(len(points) * variance)).sum())

    # An adaptive equaliser may have shifted, scaled and turned another order to fit the points it was given.
    middle = payload.mean()
    turn = np.exp(1j * np.angle(-np.sum((payload - middle) ** 4)) / 4)
    size = np.sqrt(max(payload.var() - noise / 1.5, 0))
    others = [middle + size * turn * constellation(other) for other in other_orders(link)]
    best = max(log_likelihood(np.zeros(1, complex), 1 + noise), *(log_likelihood(p, noise) for p in others))
    if best > log_likelihood(constellation(link), noise) + CERTAIN:
        raise NoFrameError(
            f"holds the preamble, but what follows it does not look like {constellation_name(link)}. "
            "Check --qam. If that is right, the eye is too closed or the clock has slipped."
        )
