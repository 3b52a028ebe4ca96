"""The CAP pulse pair and the modulator (equations 2 to 6)."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig


def root_raised_cosine(time_symbols: FloatArray, roll_off: float) -> FloatArray:
    """Equation 4, written as a sum of sincs so that it has no singular points."""
    t = time_symbols
    edges = sum(np.cos(np.pi * (t + turn)) * np.sinc(roll_off * t + turn) for turn in (-0.25, 0.25))
    return (1 - roll_off) * np.sinc((1 - roll_off) * t) + roll_off * edges


@lru_cache(maxsize=64)
def pulse(link: LinkConfig) -> ComplexArray:
    """p[n] + j pb[n] at the working rate, centred on the window, with a total energy of 2."""
    time_symbols = (np.arange(link.tap_count) - (link.tap_count - 1) / 2) / link.samples_per_symbol
    shape = root_raised_cosine(time_symbols, link.roll_off)
    carrier = np.exp(2j * np.pi * link.carrier_hz / link.symbol_rate_hz * time_symbols)
    pair = np.sqrt(2) * shape / np.linalg.norm(shape) * carrier
    pair.flags.writeable = False
    return pair


def matched_taps(link: LinkConfig) -> ComplexArray:
    """The CMF. All taps are held this way: a symbol is `window @ taps`, its oldest sample first."""
    return pulse(link).conj()


def modulate(link: LinkConfig, symbols: ComplexArray) -> FloatArray:
    """One seamless loop of a single-band link at its working rate, of unit mean power (equations 5, 6).

    Symbol k's pulse starts at sample k * samples_per_symbol; the last pulses wrap round to the start.
    """
    span = link.span_symbols
    wrapped = np.take(symbols, np.arange(1 - span, len(symbols)), mode="wrap").astype(np.complex64)
    recent = np.ascontiguousarray(sliding_window_view(wrapped, span)).view(np.float32)
    phases = np.sqrt(link.samples_per_symbol) * pulse(link).reshape(span, -1)[::-1]
    weights = np.stack([phases.real, -phases.imag], axis=1).reshape(2 * span, -1)
    return (recent @ weights.astype(np.float32)).ravel()
