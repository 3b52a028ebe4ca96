"""The master taps: sign-error LMS, and interpolation to a fraction of a sample. Shapes are (2, taps)."""

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.formats import TAP

_SPARE_BITS = 32 - TAP.width - d.TAP_EXTRA


@numba.njit(cache=True, nogil=True)
def refine(master: IntArray, samples: IntArray, signs: IntArray, step: int, stride: int) -> None:
    """One block's update. `samples` starts with the block's first window, and `signs` are of its errors.

    Each symbol period of samples meets every part of the window that it falls in, so each part sees the
    errors of different symbols. A tap that outgrows its format wraps, and lock is lost.
    """
    count = master.shape[1]
    gradient = np.zeros((2, count), np.int32)
    for k in range(d.FIRST_CHUNK + d.CHUNKS):
        low = max(d.FIRST_CHUNK - k, 0) * stride
        high = min((d.FIRST_CHUNK + d.CHUNKS - k) * stride, count)
        window, for_i, for_q = samples[k * stride + low :], gradient[0, low:], gradient[1, low:]
        sign_i, sign_q = np.int32(signs[k, 0]), np.int32(signs[k, 1])
        for n in range(high - low):
            for_i[n] += sign_i * window[n]
            for_q[n] += sign_q * window[n]
    for axis in range(2):
        for n in range(count):
            master[axis, n] = (
                np.int32(master[axis, n] - (gradient[axis, n] << step) << _SPARE_BITS) >> _SPARE_BITS
            )


@numba.njit(cache=True, nogil=True)
def interpolate(master: IntArray, blend: int, bank: IntArray) -> None:
    """Fill `bank` with the taps for a window that starts `blend` 64ths of a sample later."""
    for axis in range(2):
        first = master[axis, 0] >> d.TAP_EXTRA
        bank[axis, 0] = first + _part_of(-first, blend)
        earlier, later, out = master[axis], master[axis, 1:], bank[axis, 1:]
        for n in range(len(later)):
            tap = later[n] >> d.TAP_EXTRA
            out[n] = tap + _part_of((earlier[n] >> d.TAP_EXTRA) - tap, blend)


@numba.njit(inline="always")
def _part_of(slope: int, blend: int) -> int:
    """The slope loses its lowest bit, so that it is no wider than a tap and fits a multiplier."""
    return (slope >> 1) * blend >> d.BLEND_W - 1
