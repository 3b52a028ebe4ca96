"""The terms of the model of distortion. Each is a function of the rebuilt waves, and gets its own filter.

Distortion before the channel is a function of the wave that was sent, and after it of the one received.
Their products and slopes stand for what lies between, and for memory. A filter can take a slope itself,
so products such as a wave times its own slope are left out.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, reduce

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.fir import filter_pair
from dmf.link.config import LinkConfig

SENT, SENT_SLOPE, RECEIVED, RECEIVED_SLOPE = range(4)
KNOTS = np.linspace(-3, 3, 25)  # of a curve, in RMS values. It goes straight on beyond them
_SPARE_SYMBOLS = 2  # of a filter, on each side of the pulse's span
_BAND_MARGIN = 0.08  # symbol rates, beside the band, that a filter also covers
_CACHED_SAMPLES = 1 << 16  # of windows, copied at once for a product


@dataclass(frozen=True)
class Product:
    factors: tuple[int, ...]

    @property
    def waves(self) -> set[int]:
        return set(self.factors)

    def __call__(self, waves: FloatArray) -> FloatArray:
        return reduce(np.multiply, (waves[factor] for factor in self.factors))


@dataclass(frozen=True, eq=False)
class Curve:
    """Any function of one wave, such as clipping, by its values at KNOTS."""

    wave: int
    values: FloatArray

    @property
    def waves(self) -> set[int]:
        return {self.wave}

    def __call__(self, waves: FloatArray) -> FloatArray:
        return _looked_up(waves[self.wave], self.values.astype(np.float32), KNOTS[0], KNOTS[1] - KNOTS[0])


Term = Product | Curve
PLAIN = tuple(Product((wave,) * power) for wave in (SENT, RECEIVED) for power in (2, 3))
MIXED = tuple(
    Product(factors)
    for factors in [
        (SENT, RECEIVED),
        (SENT, RECEIVED_SLOPE),
        (SENT_SLOPE, SENT_SLOPE),
        (SENT_SLOPE, RECEIVED_SLOPE),
        (RECEIVED_SLOPE, RECEIVED_SLOPE),
        (SENT, SENT, RECEIVED),
        (SENT, RECEIVED, RECEIVED),
        (SENT, SENT_SLOPE, SENT_SLOPE),
        (RECEIVED, RECEIVED_SLOPE, RECEIVED_SLOPE),
        (RECEIVED, RECEIVED, RECEIVED_SLOPE, RECEIVED_SLOPE),
    ]
)


class Filters:
    """The filters that a term can have on its way to one band's symbols: any that keeps to that band."""

    def __init__(self, link: LinkConfig, step: int) -> None:
        self._step, self.basis = step, _band_basis(link, step)  # (samples, size)

    def columns(self, values: FloatArray, out: ComplexArray) -> None:
        """Fill `out`, (symbols, size), with a term's values through each filter of the basis."""
        rows = sliding_window_view(self._padded(values), len(self.basis))[:: self._step]
        size, real_basis = 1 + _CACHED_SAMPLES // len(self.basis), self.basis.view(np.float32)
        for at in range(0, len(out), size):
            piece = np.ascontiguousarray(rows[at : min(at + size, len(out))])
            out[at : at + size] = (piece @ real_basis).view(np.complex64)

    def output(self, values: FloatArray, weights: ComplexArray) -> ComplexArray:
        """What `columns` times `weights` would give."""
        return filter_pair(self._padded(values), self.basis @ weights, self._step)

    def _padded(self, values: FloatArray) -> FloatArray:
        before = _SPARE_SYMBOLS * self._step
        padded = np.zeros(len(values) + len(self.basis) - self._step, np.float32)
        padded[before : before + len(values)] = values
        return padded


@lru_cache(maxsize=128)
def _band_basis(link: LinkConfig, step: int) -> ComplexArray:
    symbols, half = link.span_symbols + 2 * _SPARE_SYMBOLS, (1 + link.roll_off) / 2 + _BAND_MARGIN
    size = math.ceil(2 * half * symbols) - 1
    cycles = link.carrier_hz / link.symbol_rate_hz + np.linspace(-half, half, 3 * size)
    tones = np.exp(-2j * np.pi * np.outer(np.arange(symbols * step) / step, cycles))
    powers, mixes = np.linalg.eigh(tones.conj().T @ tones)
    return np.ascontiguousarray(tones @ mixes[:, -size:] / np.sqrt(powers[-size:]), np.complex64)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _looked_up(wave: FloatArray, values: FloatArray, first: float, spacing: float) -> FloatArray:
    out, scale, last = np.empty_like(wave), np.float32(1 / spacing), np.float32(len(values) - 2)
    for n in range(len(wave)):
        place = (wave[n] - np.float32(first)) * scale
        knot = np.uint32(min(max(place, np.float32(0)), last))
        out[n] = values[knot] + (place - np.float32(knot)) * (values[knot + np.uint32(1)] - values[knot])
    return out
