"""Band-limited interpolation, for clock offsets, fractional timing and captures at other rates."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache

import numba
import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import FloatArray, IntArray, RealArray, read_only
from dmf.dsp.simd import LANES, load, multiply_add, spread, store, totals

_REJECTION_DB = 70
_NARROWEST_TRANSITION = 0.04  # of the slower rate; a band that reaches Nyquist loses its very edge
_PHASES_PER_CYCLE = 10_000  # of the highest frequency: rounding to the nearest leaves an error 75 dB down
_FRACTION_BITS = 32  # of a position. Whole numbers add up exactly, however a stream is cut
_ONE = 1 << _FRACTION_BITS
_WORTH_TWO_THREADS = 1 << 17  # outputs: they take far longer than waking a thread does


@lru_cache(maxsize=16)
def interpolator(band: float, step: float = 1.0, phases: int | None = None) -> FloatArray:
    """Kaiser-windowed sincs, shape (phases + 1, width), that keep frequencies up to `band` cycles a sample.

    Row r, laid on `width` samples, gives the value at index width / 2 - 1 + r / phases.
    `step` is the spacing of the outputs: above 1, the rows also reject what would alias into the band.
    """
    slower = min(1, 1 / step)
    transition = max(slower - 2 * band, _NARROWEST_TRANSITION * slower)
    reach = 4 * math.ceil((_REJECTION_DB - 8) / (2.285 * 2 * math.pi * transition) / 8)  # Kaiser's formula
    phases = phases or math.ceil(_PHASES_PER_CYCLE * band)
    offsets = np.arange(1 - reach, reach + 1) - np.linspace(0, 1, phases + 1)[:, None]
    window = np.i0(0.1102 * (_REJECTION_DB - 8.7) * np.sqrt(1 - (offsets / reach) ** 2))
    table = np.sinc(slower * offsets) * window
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def interpolate(
    samples: FloatArray, starts: ArrayLike, steps: ArrayLike, count: int, table: FloatArray
) -> FloatArray:
    """Runs of evenly spaced values, shape (len(starts), count), from float32 `samples`.

    Value n of run r is at index starts[r] + n * steps[r] + width / 2 - 1, where `table` is an `interpolator`.
    """
    starts, steps = (np.rint(x * _ONE).astype(np.int64) for x in np.broadcast_arrays(starts, steps))
    out = np.empty((len(starts), count), np.float32)
    _interpolate_runs(read_only(samples), starts, steps, table, out)
    return out


@numba.njit(cache=True, nogil=True)
def _interpolate_runs(
    samples: FloatArray, starts: IntArray, steps: IntArray, table: FloatArray, out: FloatArray
) -> None:
    count, spare = out.shape[1], np.empty(LANES, np.float32)
    for run in range(len(starts)):
        step = steps[run]
        for n in range(0, count, LANES):
            at = starts[run] + n * step
            sums = totals(
                (
                    _products(samples, at, table),
                    _products(samples, at + step, table),
                    _products(samples, at + 2 * step, table),
                    _products(samples, at + 3 * step, table),
                    _products(samples, at + 4 * step, table),
                    _products(samples, at + 5 * step, table),
                    _products(samples, at + 6 * step, table),
                    _products(samples, at + 7 * step, table),
                )
            )
            if n + LANES <= count:
                store(out, run * count + n, sums)
            else:
                store(spare, 0, sums)
                for k in range(count - n):
                    out[run, n + k] = spare[k]


@numba.njit(inline="always")
def _products(samples: FloatArray, position: int, table: FloatArray) -> object:
    """A vector whose lanes add up to the value at a position. One outside the samples is moved inside."""
    width = table.shape[1]
    first = min(max(position >> _FRACTION_BITS, 0), len(samples) - width)
    row = width * (((position & _ONE - 1) * (len(table) - 1) + _ONE // 2) >> _FRACTION_BITS)
    sums = multiply_add(load(samples, first), load(table, row), spread(0))
    at = LANES
    while at < width:
        sums = multiply_add(load(samples, first + at), load(table, row + at), sums)
        at += LANES
    return sums


class Resampler:
    """Output n is the input at position n * `step`, however the input is cut into chunks.

    `band` is the highest frequency to keep, in cycles per input sample. The input's first and last
    samples are taken to continue outwards, so a DC offset makes no step at either end.
    """

    def __init__(self, step: float, band: float) -> None:
        self._table = interpolator(band, step)
        self._width = self._table.shape[1]
        self._step = round(step * _ONE)
        self._held: FloatArray = np.empty(0, np.float32)
        self._position = 0  # of the next output, from the start of what is held

    @cached_property
    def _helper(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1)

    def push(self, samples: RealArray) -> FloatArray:
        """The outputs that these samples complete. Only those across the joint need a copy of the input."""
        samples = np.ascontiguousarray(samples, np.float32)
        if not len(self._held):
            self._held = np.repeat(samples[:1], self._width // 2 - 1)
        held = len(self._held)
        joint = np.concatenate([self._held, samples[: self._width]])
        out = np.empty(self._count_before(held + len(samples) - self._width + 1), np.float32)
        across = min(self._count_before(held), len(out))
        half = (across + len(out)) // 2 if len(out) >= _WORTH_TWO_THREADS else len(out)
        later = (
            self._helper.submit(self._fill, samples, held, out, half, len(out)) if half < len(out) else None
        )
        self._fill(joint, 0, out, 0, across)
        self._fill(samples, held, out, across, half)
        if later:
            later.result()
        self._held = np.concatenate([self._held, samples[-self._width :]])[-self._width :]
        self._position += len(out) * self._step - (held + len(samples) - len(self._held)) * _ONE
        return out

    def finish(self) -> FloatArray:
        return self.push(np.repeat(self._held[-1:], self._width // 2))

    def _count_before(self, index: int) -> int:
        return max(0, -((self._position - index * _ONE) // self._step))

    def _fill(self, samples: FloatArray, origin: int, out: FloatArray, first: int, stop: int) -> None:
        start = np.array([self._position + first * self._step - origin * _ONE])
        _interpolate_runs(
            read_only(samples), start, np.array([self._step]), self._table, out[None, first:stop]
        )


def resample(samples: RealArray, step: float, band: float) -> FloatArray:
    resampler = Resampler(step, band)
    return np.concatenate([resampler.push(samples), resampler.finish()])
