"""FIR filters: a complex pair at one output for each stride, and a real convolution."""

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray
from dmf.dsp.simd import LANES, load, multiply_add, prefetch, spread, store, totals

_CACHE_LINE = 64  # bytes
_AHEAD = 1024  # samples: far enough for memory to answer in time
_TOGETHER = 4  # symbols that share each load of the taps


def convolve_centred(samples: RealArray, taps: FloatArray) -> FloatArray:
    """The samples less their mean, through symmetric taps, as float32 of the same shape and with no delay."""
    taps = taps.astype(np.float32)
    padded = np.empty(len(samples) + len(taps) + 8 * LANES, np.float32)
    first, last = len(taps) // 2, len(taps) // 2 + len(samples)
    padded[:first] = padded[last:] = 0
    mean = samples.mean(dtype=np.result_type(samples, np.float32))
    np.subtract(samples, mean, out=padded[first:last], casting="same_kind")
    _convolve_in_place(padded, taps, len(samples))
    return padded[: len(samples)]


def filter_pair(samples: RealArray, taps: ComplexArray, stride: int) -> ComplexArray:
    """`samples[k * stride :][: len(taps)] @ taps` for every window that fits, as complex64."""
    samples = np.ascontiguousarray(samples, np.float32)
    branches = np.zeros((2, -(-len(taps) // LANES) * LANES), np.float32)
    branches[:, : len(taps)] = taps.real, taps.imag
    out = np.empty(max(0, (len(samples) - len(taps)) // stride + 1), np.complex64)
    fast = max(0, (len(samples) - branches.shape[1]) // stride + 1) // _TOGETHER * _TOGETHER
    filter_symbols(samples, branches, stride, out[:fast].view(np.float32), samples[_AHEAD:])
    if fast < len(out):  # the kernel reads whole vectors for whole groups, so the last few get padding
        rest = -(-(len(out) - fast) // _TOGETHER) * _TOGETHER
        tail = np.zeros(rest * stride + branches.shape[1], np.float32)
        left = samples[fast * stride :][: len(tail)]
        tail[: len(left)] = left
        extra = np.empty(rest, np.complex64)
        filter_symbols(tail, branches, stride, extra.view(np.float32), tail)
        out[fast:] = extra[: len(out) - fast]
    return out


def filter_complex(values: ComplexArray, both: ComplexArray, before: int) -> ComplexArray:
    """`window @ both[0] + window.conj() @ both[1]`, for a window from `before` values ahead of each."""
    (taps, image), padded = both, np.zeros(len(values) + both.shape[1] - 1, np.complex64)
    padded[before : before + len(values)] = values
    return filter_pair(
        padded.view(np.float32), np.column_stack([taps + image, 1j * (taps - image)]).ravel(), 2
    )


@numba.njit(cache=True, nogil=True)
def filter_symbols(
    samples: FloatArray, branches: FloatArray, stride: int, out: FloatArray, coming: RealArray
) -> None:
    """Fill `out` with interleaved I and Q, four symbols at a time. `branches` is (2, a multiple of 8).

    Meanwhile as much of `coming` as this takes of `samples` is brought from memory into the cache.
    """
    width = branches.shape[1]
    for group in range(len(out) // LANES):
        i0 = q0 = i1 = q1 = i2 = q2 = i3 = q3 = spread(0)
        at = group * _TOGETHER * stride
        for line in range(at, at + _TOGETHER * stride, _CACHE_LINE // coming.itemsize):
            prefetch(coming, line)
        for tap in range(0, width, LANES):
            i, q = load(branches, tap), load(branches, width + tap)
            window = load(samples, at + tap)
            i0, q0 = multiply_add(window, i, i0), multiply_add(window, q, q0)
            window = load(samples, at + tap + stride)
            i1, q1 = multiply_add(window, i, i1), multiply_add(window, q, q1)
            window = load(samples, at + tap + 2 * stride)
            i2, q2 = multiply_add(window, i, i2), multiply_add(window, q, q2)
            window = load(samples, at + tap + 3 * stride)
            i3, q3 = multiply_add(window, i, i3), multiply_add(window, q, q3)
        store(out, group * LANES, totals((i0, q0, i1, q1, i2, q2, i3, q3)))


@numba.njit(cache=True, nogil=True)
def _convolve_in_place(padded: FloatArray, taps: FloatArray, count: int) -> None:
    """Taps that are LANES apart meet the same vectors of samples one place on, so each needs one new load."""
    for at in range(0, count, 7 * LANES):
        a = b = c = d = e = f = g = spread(0)
        for phase in range(LANES):
            n = at + phase
            p, q, r = load(padded, n), load(padded, n + 8), load(padded, n + 16)
            s, t, u = load(padded, n + 24), load(padded, n + 32), load(padded, n + 40)
            for k in range(phase, len(taps), LANES):
                tap, v = spread(taps[k]), load(padded, at + k + 48)
                a, b, c = multiply_add(p, tap, a), multiply_add(q, tap, b), multiply_add(r, tap, c)
                d, e, f = multiply_add(s, tap, d), multiply_add(t, tap, e), multiply_add(u, tap, f)
                g = multiply_add(v, tap, g)
                p, q, r, s, t, u = q, r, s, t, u, v
        for place, total in enumerate((a, b, c, d, e, f, g)):
            store(padded, at + place * LANES, total)
