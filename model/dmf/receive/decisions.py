"""Decision feedback over one block of the filter pair's outputs."""

import math

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.simd import LANES, add, first_pair, load, multiply_add, spread, store
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.slicer import nearest_label
from dmf.receive.bursts import likeliest_symbols

BLOCK = 64  # symbols that share one set of interpolated taps and one update of the loops
FAST_MATH = {"reassoc", "contract", "nsz", "nnan", "arcp"}
assert FEEDBACK_TAPS == 2 + LANES // 2, "decide_square is laid out for two scalar taps and one vector"


@numba.njit(cache=True, fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
def decide_square(
    forward: ComplexArray,
    feedback: ComplexArray,
    side: int,
    history: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    """Works in units of the grid, from its corner, so that a decision is one rounding and one clamp.

    Only the two newest decisions are on the critical path. What the other four owe to the coming symbols
    waits in one vector, which leaves enough registers.
    """
    top, zero = np.float32(side - 1), np.float32(0)
    spacing, centre = np.float32(math.sqrt(6 / (side * side - 1))), np.float32((side - 1) / 2)
    inverse, offset = np.float32(1) / spacing, np.complex64(complex(centre, centre) * (1 + feedback.sum()))
    soft_axes, decided_axes = soft.view(np.float32), decided.view(np.float32)
    for k in range(LANES // 2):
        soft[k], soft[k + LANES // 2] = -feedback[k + 2], -1j * feedback[k + 2]
    for_i, for_q = load(soft_axes, 0), load(soft_axes, LANES)
    owed = spread(0)
    for lag in range(FEEDBACK_TAPS - 1, 1, -1):
        level = _affine(history[lag], inverse, complex(centre, centre))
        owed = multiply_add(
            spread(level.real), for_i, multiply_add(spread(level.imag), for_q, first_pair(owed)[2])
        )
    newest = _affine(history[0], inverse, complex(centre, centre))
    older = _affine(history[1], inverse, complex(centre, centre))
    first_tap, second_tap = feedback[0], feedback[1]
    for k in range(len(soft)):
        soft[k] = _affine(forward[k], inverse, offset)
    for k in range(BLOCK):
        i, q, owed = first_pair(owed)
        value = _less(_less(soft[k] + complex(i, q), second_tap, older), first_tap, newest)
        owed = add(
            owed, multiply_add(spread(older.real), for_i, multiply_add(spread(older.imag), for_q, spread(0)))
        )
        older = newest
        newest = complex(min(max(np.rint(value.real), zero), top), min(max(np.rint(value.imag), zero), top))
        soft[k], decided[k] = value, newest
    for at in range(0, 2 * BLOCK, LANES):
        store(soft_axes, at, multiply_add(load(soft_axes, at), spread(spacing), spread(-centre * spacing)))
        store(
            decided_axes, at, multiply_add(load(decided_axes, at), spread(spacing), spread(-centre * spacing))
        )
    for k in range(FEEDBACK_TAPS):
        history[k] = decided[BLOCK - 1 - k]


@numba.njit(inline="always")
def _affine(value: complex, scale: np.float32, offset: complex | np.complex64) -> complex:
    return complex(value.real * scale + offset.real, value.imag * scale + offset.imag)


@numba.njit(inline="always")
def _less(value: complex, tap: complex, decision: complex) -> complex:
    """value - tap * decision, in an order that makes four fused multiply-adds."""
    return complex(
        value.real - tap.real * decision.real + tap.imag * decision.imag,
        value.imag - tap.imag * decision.real - tap.real * decision.imag,
    )


@numba.njit(cache=True, fastmath=FAST_MATH)
def decide_any(
    forward: ComplexArray,
    feedback: ComplexArray,
    points: ComplexArray,
    told: ComplexArray,
    history: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    for k in range(BLOCK):
        value = forward[k]
        for lag in range(FEEDBACK_TAPS):
            value -= feedback[lag] * history[lag]
        for lag in range(FEEDBACK_TAPS - 1, 0, -1):
            history[lag] = history[lag - 1]
        soft[k] = value
        decided[k] = history[0] = told[k] if k < len(told) else points[nearest_label(points, value)]


@numba.njit(cache=True, fastmath=FAST_MATH, error_model="numpy")
def measure(forward: ComplexArray, soft: ComplexArray, decided: ComplexArray) -> tuple[float, float, complex]:
    """A block's mean squared error, its forward power, and the complex share by which that is too large."""
    error = power = ideal = along = across = np.float32(0)
    for k in range(len(forward)):
        value, miss = forward[k], soft[k] - decided[k]
        clean = value - miss
        error += miss.real * miss.real + miss.imag * miss.imag
        power += value.real * value.real + value.imag * value.imag
        ideal += clean.real * clean.real + clean.imag * clean.imag
        along += miss.real * clean.real + miss.imag * clean.imag
        across += miss.imag * clean.real - miss.real * clean.imag
    ideal += np.float32(1e-6)
    return float(error) / BLOCK, float(power) / BLOCK, complex(along / ideal, across / ideal)


@numba.njit(cache=True)
def mend(
    forward: ComplexArray,
    feedback: ComplexArray,
    points: ComplexArray,
    tails: ComplexArray,
    limit: float,
    history: ComplexArray,
    soft: ComplexArray,
    decided: ComplexArray,
) -> None:
    """Feed back the likeliest decisions instead, if that brings the block's error below `limit`."""
    longer = np.concatenate((tails[0, FEEDBACK_TAPS:], forward))
    likeliest = likeliest_symbols(longer, feedback, points, tails[1, :FEEDBACK_TAPS])
    new_history, new_soft = likeliest[:-BLOCK][::-1][:FEEDBACK_TAPS].copy(), soft.copy()
    new_decided = decided.copy()
    decide_any(forward, feedback, points, likeliest[-BLOCK:], new_history, new_soft, new_decided)
    if measure(forward, new_soft, new_decided)[0] < limit:
        for k in range(BLOCK):
            soft[k], decided[k] = new_soft[k], new_decided[k]
        for lag in range(FEEDBACK_TAPS):
            history[lag] = new_history[lag]
