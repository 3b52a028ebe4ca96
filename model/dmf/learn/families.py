"""Random channels, as impulse responses at a link's working rate with a gain near one where they pass.

`TRAINED` holds the families that the dmf network learns from. `HELD_OUT` holds those that it never
sees, which are for judging it. Frequencies scale with the link's band, so any link has the same families.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.channels import PAPER_CUTOFFS, low_pass
from dmf.link.config import LinkConfig

Family = Callable[[LinkConfig, np.random.Generator], FloatArray]
Response = Callable[[ComplexArray], NDArray[Any]]  # of j times the frequency in hertz

_LENGTH_SYMBOLS = 32
_LEAD_SYMBOLS = 4  # room for the ringing that sampling an analogue response puts before it


def paper_band_limit(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """One of the paper's eight."""
    return _band_limit(link, rng.choice(PAPER_CUTOFFS))


def any_band_limit(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """The paper's filter at any cutoff, up to one that leaves the signal whole."""
    return _band_limit(link, rng.uniform(0.47, 1.15))


def analogue_low_pass(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """Butterworth, Bessel or Chebyshev, of order 1 to 9."""
    return _sampled(link, _low_pass(link, rng))


def peaking(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """An underdamped pair of poles, as a laser's resonance gives, and perhaps an amplifier's pole."""
    resonance_hz, quality = _across_band(link, rng.uniform(0.3, 1.3)), rng.uniform(0.8, 3)
    pole_hz = _across_band(link, _log_uniform(rng, 0.3, 8))
    return _sampled(
        link, lambda s: 1 / (1 + s / resonance_hz / quality + (s / resonance_hz) ** 2) / (1 + s / pole_hz)
    )


def echo(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """A low-pass with one reflection, up to half as strong and three symbols late."""
    return np.convolve(_some_low_pass(link, rng), _echoes(link, rng, 1, 0.5, 3))


def ac_coupled(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """A low-pass behind a coupling capacitor."""
    corner_hz = link.symbol_rate_hz * _log_uniform(rng, 0.02, 0.3)
    return np.convolve(_some_low_pass(link, rng), _sampled(link, lambda s: s / (s + corner_hz)))


def elliptic(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """Elliptic or inverse Chebyshev: a low-pass with zeros in its stop band."""
    order, rejection_db = rng.integers(3, 8), rng.uniform(25, 60)
    if rng.random() < 0.7:
        prototype, corner = signal.ellipap(order, rng.uniform(0.1, 1.5), rejection_db), rng.uniform(0.6, 1.2)
    else:
        prototype, corner = signal.cheb2ap(order, rejection_db), rng.uniform(1, 1.8)
    return _sampled(link, _rational(prototype, _across_band(link, corner)))


def notch(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """A dip of 6 to 26 dB somewhere in the band, as a stub or a resonant bias tee gives."""
    centre_hz, width_hz = (
        _across_band(link, rng.uniform(0.15, 0.9)),
        link.symbol_rate_hz * rng.uniform(0.1, 0.5),
    )
    depth = _log_uniform(rng, 0.05, 0.5)
    return _sampled(
        link, lambda s: (s**2 + depth * width_hz * s + centre_hz**2) / (s**2 + width_hz * s + centre_hz**2)
    )


def all_pass(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """A low-pass with a bump in its group delay, which leaves no mark on the spectrum."""
    centre_hz, width_hz = _across_band(link, rng.uniform(0.1, 1)), link.symbol_rate_hz * rng.uniform(0.4, 1.5)
    bump = _sampled(
        link, lambda s: (s**2 - width_hz * s + centre_hz**2) / (s**2 + width_hz * s + centre_hz**2)
    )
    return np.convolve(_some_low_pass(link, rng), bump)


def cable(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """Skin effect: a loss that grows with the root of frequency, to 6 to 30 dB at the band's top."""
    nepers = rng.uniform(6, 30) * np.log(10) / 20
    return _sampled(link, lambda s: np.exp(-nepers * np.sqrt(2 * s / link.band_edges_hz[1])))


def multipath(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    """A low-pass with two to four reflections, up to five symbols late."""
    return np.convolve(_some_low_pass(link, rng), _echoes(link, rng, int(rng.integers(2, 5)), 0.3, 5))


TRAINED: dict[Family, float] = {  # with each one's share of the training blocks
    paper_band_limit: 0.36,
    any_band_limit: 0.08,
    analogue_low_pass: 0.32,
    peaking: 0.06,
    echo: 0.12,
    ac_coupled: 0.06,
}
HELD_OUT: tuple[Family, ...] = (elliptic, notch, all_pass, cable, multipath)


def trained_family(rng: np.random.Generator) -> Family:
    return list(TRAINED)[rng.choice(len(TRAINED), p=list(TRAINED.values()))]


def trained_channel(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    return trained_family(rng)(link, rng)


def held_out_channel(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    return HELD_OUT[rng.integers(len(HELD_OUT))](link, rng)


def _band_limit(link: LinkConfig, cutoff: float) -> FloatArray:
    return low_pass(cutoff * link.bandwidth_hz, link.working_rate_hz)


def _log_uniform(rng: np.random.Generator, lowest: float, highest: float) -> float:
    return lowest * (highest / lowest) ** rng.random()


def _across_band(link: LinkConfig, place: float) -> float:
    """The frequency at `place`, which is 0 at the band's lower edge and 1 at its upper."""
    low, high = link.band_edges_hz
    return low + place * (high - low)


def _rational(prototype: tuple[ComplexArray, ComplexArray, float], corner_hz: float) -> Response:
    zeros, poles, _ = prototype
    return lambda s: (
        (s[:, None] / corner_hz - zeros).prod(axis=1) / (s[:, None] / corner_hz - poles).prod(axis=1)
    )


def _low_pass(link: LinkConfig, rng: np.random.Generator) -> Response:
    order = int(_log_uniform(rng, 1, 10))
    shape = rng.random()
    if shape < 0.4 or order == 1:
        prototype = signal.buttap(order)
    elif shape < 0.6:
        prototype = signal.besselap(order, norm="mag")
    else:
        prototype = signal.cheb1ap(order, _log_uniform(rng, 0.05, 2))
    # A gentle slope is usable with its corner below the band; a steep one must pass half of the band.
    lowest = 0.55 - 0.7 / order if order > 1 else -0.1
    corner_hz = max(_across_band(link, rng.uniform(lowest, 1.2)), 0.1 * link.symbol_rate_hz)
    return _rational(prototype, corner_hz)


def _some_low_pass(link: LinkConfig, rng: np.random.Generator) -> FloatArray:
    return _band_limit(link, rng.uniform(0.6, 1.1)) if rng.random() < 0.4 else analogue_low_pass(link, rng)


def _echoes(
    link: LinkConfig, rng: np.random.Generator, count: int, strongest: float, latest_symbols: int
) -> FloatArray:
    taps = np.zeros(latest_symbols * link.samples_per_symbol + 1)
    taps[0] = 1
    taps[rng.integers(1, len(taps), count)] = rng.uniform(-strongest, strongest, count)
    return taps


def _sampled(link: LinkConfig, response: Response) -> FloatArray:
    size = _LENGTH_SYMBOLS * link.samples_per_symbol
    spectrum = response(1j * np.fft.rfftfreq(size, 1 / link.working_rate_hz))
    return np.roll(
        np.fft.irfft(spectrum / np.abs(spectrum).max(), size), _LEAD_SYMBOLS * link.samples_per_symbol
    )
