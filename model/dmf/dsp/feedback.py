"""Decision feedback over one block of a forward filter's outputs.

Feedback is widely linear. `feedback` has shape (2, lags): row 0 multiplies the real parts of past decisions,
newest first, and row 1 their imaginary parts. `decided` holds the past decisions, oldest first, and then
room for the block's own.
"""

import math

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, padded
from dmf.dsp.fir import filter_complex
from dmf.dsp.simd import LANES, add, first_pair, load, multiply_add, spread, store
from dmf.dsp.slicer import Slicer, label_of

BLOCK = 64  # symbols that share one set of interpolated taps and one update of the loops
FAST_MATH = {"reassoc", "contract", "nsz", "nnan", "arcp"}
SQUARE_LAGS = 2 + LANES // 2  # what `decide_square` is laid out for: two scalar taps and one vector


def fed_back(feedback: ComplexArray, decided: ComplexArray) -> ComplexArray:
    """What is subtracted from each of a row of symbols that were so decided, with none before them."""
    for_i, for_q = padded(feedback[:, ::-1], 0, 1)
    return filter_complex(decided, np.array([for_i - 1j * for_q, for_i + 1j * for_q]) / 2, feedback.shape[1])


@numba.njit(cache=True, fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
def decide_square(
    forward: ComplexArray, feedback: ComplexArray, side: int, soft: ComplexArray, decided: ComplexArray
) -> None:
    """Works in units of the grid, from its corner, so that a decision is one rounding and one clamp.

    Only the two newest decisions are on the critical path. What the other four owe to the coming symbols
    waits in one vector, which leaves enough registers.
    """
    top, zero = np.float32(side - 1), np.float32(0)
    spacing, centre = np.float32(math.sqrt(6 / (side * side - 1))), np.float32((side - 1) / 2)
    inverse, corner = np.float32(1) / spacing, complex(centre, centre)
    offset = np.complex64(corner + centre * feedback.sum())
    past, fresh = decided[-BLOCK - SQUARE_LAGS : -BLOCK], decided[-BLOCK:]
    soft_axes, fresh_axes = soft.view(np.float32), fresh.view(np.float32)
    for k in range(LANES // 2):
        soft[k], soft[k + LANES // 2] = -feedback[0, k + 2], -feedback[1, k + 2]
    for_i, for_q = load(soft_axes, 0), load(soft_axes, LANES)
    owed = spread(0)
    for k in range(SQUARE_LAGS - 2):
        level = _affine(past[k], inverse, corner)
        owed = multiply_add(
            spread(level.real), for_i, multiply_add(spread(level.imag), for_q, first_pair(owed)[2])
        )
    newest, older = _affine(past[-1], inverse, corner), _affine(past[-2], inverse, corner)
    first_i, first_q, second_i, second_q = feedback[0, 0], feedback[1, 0], feedback[0, 1], feedback[1, 1]
    for k in range(len(soft)):
        soft[k] = _affine(forward[k], inverse, offset)
    for k in range(BLOCK):
        i, q, owed = first_pair(owed)
        value = less(less(soft[k] + complex(i, q), second_i, second_q, older), first_i, first_q, newest)
        owed = add(
            owed, multiply_add(spread(older.real), for_i, multiply_add(spread(older.imag), for_q, spread(0)))
        )
        older = newest
        newest = complex(min(max(np.rint(value.real), zero), top), min(max(np.rint(value.imag), zero), top))
        soft[k], fresh[k] = value, newest
    for at in range(0, 2 * BLOCK, LANES):
        store(soft_axes, at, multiply_add(load(soft_axes, at), spread(spacing), spread(-centre * spacing)))
        store(fresh_axes, at, multiply_add(load(fresh_axes, at), spread(spacing), spread(-centre * spacing)))


@numba.njit(inline="always")
def _affine(value: complex, scale: np.float32, offset: complex | np.complex64) -> complex:
    return complex(value.real * scale + offset.real, value.imag * scale + offset.imag)


@numba.njit(inline="always")
def less(value: complex, for_i: complex, for_q: complex, decision: complex) -> complex:
    """The value less one decision's feedback, in an order that makes four fused multiply-adds."""
    return complex(
        value.real - for_i.real * decision.real - for_q.real * decision.imag,
        value.imag - for_i.imag * decision.real - for_q.imag * decision.imag,
    )


@numba.njit(cache=True, fastmath={"contract", "nsz"})
def decide_any(
    forward: ComplexArray,
    feedback: ComplexArray,
    slicer: Slicer,
    told: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    """For any constellation and any number of lags. The first decisions are replaced by `told`."""
    points, _, cells, cells_per_unit = slicer[:4]
    lags, first = feedback.shape[1], len(decided) - BLOCK
    for_i, for_q, newest = feedback[0], feedback[1], decided[first - 1]
    for k in range(BLOCK):
        value = forward[k]
        for age in range(lags - 1):  # the oldest first, so that little waits for the newest
            lag = np.uint64(lags - 1 - age)
            value = less(value, for_i[lag], for_q[lag], decided[np.uint64(first + k - lags + age)])
        value = less(value, for_i[0], for_q[0], newest)
        if k < len(told):
            newest = told[k]
        else:
            newest = np.complex64(points[np.uint64(label_of(points, cells, cells_per_unit, value))])
        soft[k], decided[np.uint64(first + k)] = value, newest


@numba.njit(cache=True, fastmath=FAST_MATH)
def peak_error(soft: ComplexArray, decided: ComplexArray) -> float:
    """The largest squared error on either axis. Squares order as their bits do, which vectorises."""
    heard, fresh, top = soft.view(np.float32), decided[-BLOCK:].view(np.float32), np.int32(0)
    for k in range(len(heard)):
        top = max(top, np.float32((heard[k] - fresh[k]) * (heard[k] - fresh[k])).view(np.int32))
    return float(np.int32(top).view(np.float32))


@numba.njit(cache=True, fastmath=FAST_MATH, error_model="numpy")
def block_errors(
    forward: ComplexArray, soft: ComplexArray, decided: ComplexArray, powers: FloatArray
) -> tuple[float, float, complex, float]:
    """A block's mean squared error and forward power, and the complex share by which its gain is too high.

    Last comes the variance of each part of that share. `powers` gets each symbol's forward power.
    """
    error = power = ideal = along = across = np.float32(0)
    fresh = decided[-BLOCK:]
    for k in range(len(forward)):
        value, miss = forward[k], soft[k] - fresh[k]
        clean = value - miss
        powers[k] = square = value.real * value.real + value.imag * value.imag
        error += miss.real * miss.real + miss.imag * miss.imag
        power += square
        ideal += clean.real * clean.real + clean.imag * clean.imag
        along += miss.real * clean.real + miss.imag * clean.imag
        across += miss.imag * clean.real - miss.real * clean.imag
    ideal += np.float32(1e-6)
    share = complex(along / ideal, across / ideal)
    return float(error) / BLOCK, float(power) / BLOCK, share, float(error / ideal) / (2 * BLOCK)
