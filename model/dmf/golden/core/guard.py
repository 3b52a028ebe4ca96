"""The guard: the best timing and gain of one set of taps on a stored preamble, and the error that is left.

Values wrap: only taps that could never win overflow, so the guard does not pay for saturation.
"""

from typing import NamedTuple

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.coarse import coarse_filter, coarse_samples, coarse_taps
from dmf.golden.formats import FEEDBACK, FEEDBACK_TAPS, TAP

_GAIN_FRACTION = TAP.width - 1 - d.GUARD_GAIN_LOG
_QUOTIENT_FRACTION = d.QUOTIENT_W - d.GUARD_GAIN_LOG


class Verdict(NamedTuple):
    error: int  # summed squares at the slicer
    timing: int  # samples after the detector's estimate
    taps: IntArray  # with the gain applied, shape (taps + 6, 2)


def score(stored: IntArray, gain: int, preamble: IntArray, candidate: IntArray, stride: int) -> Verdict:
    """`stored` holds the centred samples from the preamble's start. `candidate` is taps, then feedback."""
    taps, feedback = np.split(candidate.astype(np.int64), [-FEEDBACK_TAPS])
    samples, coarse = coarse_samples(stored, gain), coarse_taps(taps)
    wanted = _wanted(preamble, feedback)

    def trial(timing: int) -> tuple[int, IntArray]:
        first = (d.PREAMBLE_SYMBOLS - d.SCORED_SYMBOLS) * stride + timing
        scored = samples[first:][: (d.SCORED_SYMBOLS - 1) * stride + len(taps)]
        return _fit(wanted, TAP.wrap(coarse_filter(scored, coarse, stride)))

    low, timing, high = d.SEARCH_LOW, d.SEARCH_FIRST, d.SEARCH_HIGH
    explained, factor = trial(timing)
    for _ in range(d.SEARCH_STEPS - 1):
        other = low + high - timing
        if (result := trial(other))[0] > explained:
            (explained, factor), timing, other = result, other, timing
        low, high = (other, high) if other < timing else (low, other)
    scaled = TAP.wrap(_product(taps, factor) >> _GAIN_FRACTION)
    power = int(np.sum(wanted**2))
    error = power - explained if explained > power >> d.CHANCE_SHIFT else d.PLAUSIBLE_ERROR
    return Verdict(error, timing, np.concatenate([scaled, feedback]))


def _wanted(preamble: IntArray, feedback: IntArray) -> IntArray:
    """What the FIR should give for each scored symbol: its level, plus what the feedback will take away."""
    weights = [np.array([1 << FEEDBACK.fraction, 0]), *feedback]
    first = d.PREAMBLE_SYMBOLS - d.SCORED_SYMBOLS
    terms = [_product(preamble[first - lag :][: d.SCORED_SYMBOLS], w) for lag, w in enumerate(weights)]
    return TAP.wrap(np.sum(terms, axis=0) >> FEEDBACK.fraction - d.LEVEL_SHIFT)


def _fit(wanted: IntArray, outputs: IntArray) -> tuple[int, IntArray]:
    """The power that the least-squares gain explains, and that gain. A part that is out of range is zero."""
    divisor = int(np.sum(outputs**2)) << d.GUARD_GAIN_LOG
    cross = _product(wanted, outputs * np.array([1, -1], np.int64)).sum(axis=0)
    sizes = np.abs(cross).tolist()
    quotients = [(size << d.QUOTIENT_W) // divisor if size < divisor else 0 for size in sizes]
    explained = sum(q * size >> _QUOTIENT_FRACTION for q, size in zip(quotients, sizes, strict=True))
    return explained, np.sign(cross) * (np.array(quotients) >> _QUOTIENT_FRACTION - _GAIN_FRACTION)


def _product(a: IntArray, b: IntArray) -> IntArray:
    """Complex multiplication, with the real and imaginary parts on the last axis."""
    (a_i, a_q), (b_i, b_q) = a.T, b.T
    return np.stack([a_i * b_i - a_q * b_q, a_i * b_q + a_q * b_i], axis=-1)
