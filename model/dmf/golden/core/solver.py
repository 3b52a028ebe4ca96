"""The solver: least-squares taps from a stored preamble, and then from its own decisions on what follows.

The taps are a weighted sum of a starting candidate and of one short band-pass filter at each half symbol of
the window. So each symbol gives one equation, whose terms are those filters' outputs and the six symbols
before it. Each round adds equations to a Gram matrix, factors it as L D L^H and substitutes back.

Complex values have their real and imaginary parts on the last axis. Nothing here wraps: a value that
outgrows its format ends the solve with no solution.
"""

from typing import NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.coarse import coarse_filter, coarse_samples, coarse_taps
from dmf.golden.core.slicer import across, decide, error_of
from dmf.golden.formats import FEEDBACK, FEEDBACK_TAPS, TAP, round_shift, saturate

_ONE = 1 << d.WEIGHT_FRACTION


class Solution(NamedTuple):
    error: int  # summed squares over the equations, on the scale of the core's `error_power`
    taps: IntArray  # and then feedback, shape (taps + 6, 2)
    turn: int  # the summed phase error of the last round's decisions, which a clock offset causes

    def rate(self, size: d.Dimensions, flipped: bool) -> int:
        """That offset, as the timing loop holds it."""
        lateness = (self.turn if flipped else -self.turn) >> d.TURN_SHIFT
        return saturate(lateness * size.drift_gain, d.RATE_W)


def solve(
    stored: IntArray, gain: int, preamble: IntArray, qam_code: int, start: IntArray, band: IntArray
) -> Solution | None:
    """None if no taps fit the preamble, or if a value overflows.

    `stored` holds the centred samples from the preamble's start. `start` and `band` are `TAP` codes: the
    starting candidate with no feedback, and `dimensions.band_taps`.
    """
    samples, start, band = coarse_samples(stored, gain), coarse_taps(start), coarse_taps(band)
    half_symbol = len(band) // d.BAND_PARTS
    band_count = (len(start) - len(band)) // half_symbol + 1
    started = coarse_filter(samples, start, 2 * half_symbol)
    banded = coarse_filter(samples, band, half_symbol)
    if not (TAP.holds(started) and TAP.holds(banded)):
        return None
    started, banded = started >> d.REGRESSOR_SHIFT, banded >> d.REGRESSOR_SHIFT
    error, turn, weights = _rounds(started, banded, band_count, preamble.astype(np.int64), qam_code)
    if error < 0:
        return None

    basis = np.zeros((len(start) + FEEDBACK_TAPS, len(weights), 2), np.int64)
    basis[: len(start), 0] = start << d.COARSE_SHIFT - d.REGRESSOR_SHIFT
    for place in range(band_count):
        basis[place * half_symbol :][: len(band), 1 + place] = band << d.COARSE_SHIFT - d.REGRESSOR_SHIFT
    for lag in range(FEEDBACK_TAPS):
        basis[len(start) + lag, -1 - lag, 0] = -1 << FEEDBACK.fraction
    taps = _expand(weights, basis)
    return Solution(error, taps, turn) if TAP.holds(taps) else None


@numba.njit(cache=True, nogil=True)
def _rounds(
    started: IntArray, banded: IntArray, band_count: int, preamble: IntArray, qam_code: int
) -> tuple[int, int, IntArray]:
    """The error, or -1 for no solution; the turn; and the weights, negated, as the hardware holds them."""
    unknowns = 1 + band_count + FEEDBACK_TAPS
    gram = np.zeros((unknowns + 1, unknowns + 1, 2), np.int64)
    terms, weights = np.zeros((unknowns + 1, 2), np.int64), np.zeros((unknowns + 1, 2), np.int64)
    for n in range(unknowns):
        gram[n, n, 0] = d.RIDGE
    weights[unknowns, 0] = _ONE
    error, turn, round_end = 0, 0, d.PREAMBLE_SYMBOLS
    for symbol in range(d.SOLVED_SYMBOLS):
        for axis in range(2):
            terms[0, axis] = started[symbol, axis]
            for place in range(band_count):
                terms[1 + place, axis] = banded[2 * symbol + place, axis]
            for n in range(1 + band_count, unknowns):
                terms[n, axis] = terms[n + 1, axis]
        i, q = _negated_sum(weights[:unknowns], terms)
        level_i, level_q = decide(i, qam_code)[0], decide(q, qam_code)[0]
        if symbol < d.PREAMBLE_SYMBOLS:
            level_i, level_q = preamble[symbol, 0], preamble[symbol, 1]
        terms[unknowns, 0], terms[unknowns, 1] = level_i << d.LEVEL_SHIFT, level_q << d.LEVEL_SHIFT
        if symbol >= d.SOLVED_SYMBOLS // 2:
            turn += across(error_of(i, level_i), error_of(q, level_q), i, q)
        if symbol >= FEEDBACK_TAPS:
            _add_equation(gram, terms)
        if symbol + 1 == round_end:
            error = _solve_gram(gram, weights)
            if error < 0 or (round_end == d.PREAMBLE_SYMBOLS and error >= d.FITTED_ERROR):
                return -1, turn, weights
            round_end *= 2
    return error, turn, weights[:unknowns]


@numba.njit(cache=True, nogil=True)
def _add_equation(gram: IntArray, terms: IntArray) -> None:
    for row in range(len(terms)):
        for column in range(row + 1):
            gram[row, column, 0] += terms[row, 0] * terms[column, 0] + terms[row, 1] * terms[column, 1]
            gram[row, column, 1] += terms[row, 1] * terms[column, 0] - terms[row, 0] * terms[column, 1]


@numba.njit(cache=True, nogil=True)
def _solve_gram(gram: IntArray, weights: IntArray) -> int:
    """Fill `weights`, and give the error, which is the last pivot. -1 is an overflow."""
    last = len(gram) - 1
    reduced, lower = np.zeros_like(gram), np.zeros_like(gram)  # L D, and L
    conjugate = np.zeros((last, 2), np.int64)
    for column in range(last + 1):
        for n in range(column):
            conjugate[n, 0], conjugate[n, 1] = lower[column, n, 0], -lower[column, n, 1]
        for row in range(column, last + 1):
            taken = _negated_sum(reduced[row, :column], conjugate)
            for axis in range(2):
                value = (gram[row, column, axis] >> d.GRAM_SHIFT) + taken[axis]
                if not _fits(value, d.ENTRY_W):
                    return -1
                reduced[row, column, axis] = value
                if row > column:
                    pivot = reduced[column, column, 0]
                    if not -pivot <= value >> d.WEIGHT_W - 1 - d.WEIGHT_FRACTION < pivot:
                        return -1
                    lower[row, column, axis] = 2 * ((value << d.WEIGHT_FRACTION - 1) // pivot) + 1
    for column in range(last - 1, -1, -1):
        i, q = _negated_sum(weights[column + 1 :], lower[column + 1 :, column])
        if not (_fits(i, d.WEIGHT_W) and _fits(q, d.WEIGHT_W)):
            return -1
        weights[column, 0], weights[column, 1] = i, q
    return min(max(reduced[last, last, 0], 0), (1 << d.POWER_W - d.GRAM_SHIFT) - 1) << d.GRAM_SHIFT


@numba.njit(cache=True, nogil=True)
def _expand(weights: IntArray, basis: IntArray) -> IntArray:
    taps = np.zeros((len(basis), 2), np.int64)
    for n in range(len(basis)):
        taps[n, 0], taps[n, 1] = _negated_sum(weights, basis[n])
    return taps


@numba.njit(cache=True, nogil=True)
def _negated_sum(a: IntArray, b: IntArray) -> tuple[int, int]:
    """Minus the sum of the complex products, less a weight's fraction bits: the solver's one operation."""
    i = q = 0
    for n in range(len(a)):
        i -= a[n, 0] * b[n, 0] - a[n, 1] * b[n, 1]
        q -= a[n, 0] * b[n, 1] + a[n, 1] * b[n, 0]
    return round_shift(i, d.WEIGHT_FRACTION), round_shift(q, d.WEIGHT_FRACTION)


@numba.njit(cache=True, nogil=True)
def _fits(value: int, width: int) -> bool:
    return -1 <= value >> width - 1 <= 0
