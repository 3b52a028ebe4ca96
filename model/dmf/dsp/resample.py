"""Band-limited interpolation, for clock offsets, fractional timing and captures at other rates."""

import math
from functools import lru_cache

import numba
import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray
from dmf.dsp.simd import LANES, load, multiply_add, spread, total

PHASES = 128
_REJECTION_DB = 70
_NARROWEST_TRANSITION = 0.04  # of the slower rate; a band that reaches Nyquist loses its very edge


@lru_cache(maxsize=16)
def interpolator(band: float, step: float = 1.0) -> FloatArray:
    """Kaiser-windowed sincs, shape (PHASES + 1, width), that keep frequencies up to `band` cycles a sample.

    Row r, laid on `width` samples, gives the value at index width / 2 - 1 + r / PHASES.
    `step` is the spacing of the outputs: above 1, the rows also reject what would alias into the band.
    """
    slower = min(1, 1 / step)
    transition = max(slower - 2 * band, _NARROWEST_TRANSITION * slower)
    reach = 4 * math.ceil((_REJECTION_DB - 8) / (2.285 * 2 * math.pi * transition) / 8)
    offsets = np.arange(1 - reach, reach + 1) - np.linspace(0, 1, PHASES + 1)[:, None]
    window = np.i0(0.1102 * (_REJECTION_DB - 8.7) * np.sqrt(1 - (offsets / reach) ** 2))
    table = np.sinc(slower * offsets) * window
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def interpolate(samples: FloatArray, positions: FloatArray, table: FloatArray) -> FloatArray:
    """float32 `samples` at each position plus width / 2 - 1. Positions run from 0 to len(samples) - width."""
    out, width = np.empty(len(positions), np.float32), table.shape[1]
    for n in range(len(positions)):
        first = min(max(int(positions[n]), 0), len(samples) - width)
        phase = np.float32((positions[n] - np.floor(positions[n])) * PHASES)
        row = min(int(phase), PHASES - 1)
        blend, before, after = phase - np.float32(row), spread(0), spread(0)
        for k in range(0, width, LANES):
            window = load(samples, first + k)
            before = multiply_add(window, load(table, row * width + k), before)
            after = multiply_add(window, load(table, (row + 1) * width + k), after)
        out[n] = total(multiply_add(before, spread(1 - blend), multiply_add(after, spread(blend), spread(0))))
    return out


class Resampler:
    """Output n is the input at position n * `step`, however the input is cut into chunks.

    `band` is the highest frequency to keep, in cycles per input sample. The input's first and last
    samples are taken to continue outwards, so a DC offset makes no step at either end.
    """

    def __init__(self, step: float, band: float) -> None:
        self._table = interpolator(band, step)
        self._reach = self._table.shape[1] // 2
        self._step = step
        self._held: FloatArray = np.empty(0, np.float32)
        self._dropped = 0
        self._made = 0

    def push(self, samples: RealArray) -> FloatArray:
        if not len(self._held):
            self._held = np.repeat(samples[:1], self._reach - 1)
        held = np.concatenate([self._held, samples], dtype=np.float32)
        last_position = self._dropped + len(held) - 2 * self._reach
        made = max(self._made, math.floor(last_position / self._step) + 1)
        positions = np.arange(self._made, made, dtype=float)
        positions *= self._step
        positions -= self._dropped
        out = interpolate(held, positions, self._table)
        spent = max(0, min(int(made * self._step) - self._dropped, len(held) - 1))
        self._held, self._dropped, self._made = held[spent:], self._dropped + spent, made
        return out

    def finish(self) -> FloatArray:
        return self.push(np.repeat(self._held[-1:], self._reach))


def resample(samples: RealArray, step: float, band: float) -> FloatArray:
    resampler = Resampler(step, band)
    return np.concatenate([resampler.push(samples), resampler.finish()])
