"""Normalised correlation, and how unlikely a high one is by chance."""

import math

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.transforms import fast_size

_LEAST_ENERGY = 1e-7  # of the loudest stretch: below it, a running sum holds only rounding


def likeness(rows: ComplexArray, patterns: ComplexArray) -> FloatArray:
    """The squared correlation coefficient of each pattern at each place in each row.

    `rows` is (R, n) and `patterns` (P, m). The result is (P, R, n - m + 1), from 0 to 1.
    """
    count, length = rows.shape[1], patterns.shape[1]
    places, size = count - length + 1, fast_size(count)
    running = np.cumsum(np.pad(np.abs(rows) ** 2, ((0, 0), (1, 0))), axis=1, dtype=float)
    energy = running[:, length:] - running[:, :places]
    energy += _LEAST_ENERGY * energy.max() + 1e-30
    templates = np.fft.fft((patterns / np.linalg.norm(patterns, axis=1)[:, None]).astype(rows.dtype), size)
    return np.abs(np.fft.ifft(np.fft.fft(rows, size) * templates.conj()[:, None])[..., :places]) ** 2 / energy


def significance(coefficient: float, length: int) -> float:
    """-ln of the chance that `length` unrelated symbols have that `likeness`, at one place."""
    return -length * math.log1p(-min(coefficient, 0.999999))


def likeness_for(least_significance: float, length: int) -> float:
    """The inverse of `significance`."""
    return -math.expm1(-least_significance / length)


@numba.njit(cache=True, nogil=True, fastmath=True)
def sliding_likeness(values: ComplexArray, pattern: ComplexArray) -> FloatArray:
    """`likeness` for one long row and one short pattern, both complex64, without transforms."""
    found = np.empty(max(len(values) - len(pattern) + 1, 0), np.float32)
    i, q = values.real.copy(), values.imag.copy()
    for_i, for_q = pattern.real.copy(), pattern.imag.copy()
    own = (for_i * for_i + for_q * for_q).sum()
    for place in range(len(found)):
        along = across = energy = np.float32(0)
        some_i, some_q = i[place:], q[place:]
        for k in range(len(pattern)):
            along += some_i[k] * for_i[k] + some_q[k] * for_q[k]
            across += some_q[k] * for_i[k] - some_i[k] * for_q[k]
            energy += some_i[k] * some_i[k] + some_q[k] * some_q[k]
        found[place] = (along * along + across * across) / (energy * own + np.float32(1e-20))
    return found
