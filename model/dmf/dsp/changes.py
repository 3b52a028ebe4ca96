"""Finding where a sequence changes from one state to another, given each value's log-odds of the second."""

import numba
import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray


def exponential_odds(values: FloatArray, usual_mean: float, other_mean: float) -> FloatArray:
    """For powers that are exponentially distributed in both states, as those of Gaussian noise are."""
    return values * (1 / usual_mean - 1 / other_mean) + np.log(usual_mean / other_mean)


def last_change(odds: FloatArray) -> tuple[int, float]:
    """The likeliest count of values before the second state begins for good, and its log-odds."""
    from_end = np.cumsum(np.append(0, odds[::-1]))
    return len(odds) - int(from_end.argmax()), float(from_end.max())


@numba.njit(cache=True)
def stretches(odds: FloatArray, least_odds: float) -> IntArray:
    """The starts and stops, shape (count, 2), of the second state, by Page's cumulative sum.

    A stretch gathers `least_odds` or more, and ends where the evidence falls back by as much.
    """
    found, count = np.empty((len(odds) // 2 + 1, 2), np.int64), 0
    start, stop, total, peak = 0, 0, 0.0, 0.0
    for k in range(len(odds) + 1):
        total += odds[k] if k < len(odds) else -np.inf
        if total > peak:
            peak, stop = total, k + 1
        elif total <= max(peak - least_odds, 0):
            if peak >= least_odds:
                found[count, 0], found[count, 1], count = start, stop, count + 1
            start, total, peak = k + 1, 0.0, 0.0
    return found[:count]
