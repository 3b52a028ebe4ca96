"""Ending a burst of wrong decisions, which strong feedback taps can keep alive for thousands of symbols."""

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.feedback import less

_SURVIVORS = 8
_LABEL_BITS = 10
_STATE_MASK = (1 << 4 * _LABEL_BITS) - 1  # paths that agree on four decisions have merged
_UNUSED = 1e30  # the cost of a place that holds no path


@numba.njit(cache=True, nogil=True, fastmath=True)
def likeliest_symbols(
    forward: ComplexArray, feedback: ComplexArray, points: ComplexArray, before: ComplexArray
) -> ComplexArray:
    """`before`, and then the decisions on `forward` that have the least total error, by the M-algorithm.

    `feedback` is as in `dsp.feedback`, and `before` holds one past decision for each lag, oldest first.
    """
    lags = len(before)
    paths = np.zeros((2, _SURVIVORS, lags + len(forward)), np.complex64)
    costs, states = np.full((2, _SURVIVORS), _UNUSED), np.full((2, _SURVIVORS), -1)
    parents, labels = np.zeros(_SURVIVORS, np.int64), np.zeros(_SURVIVORS, np.int64)
    for lag in range(lags):
        paths[0, 0, lag] = before[lag]
    costs[0, 0] = 0
    for k in range(len(forward)):
        old, new = k % 2, 1 - k % 2
        costs[new], states[new], worst = _UNUSED, -1, 0
        for parent in range(_SURVIVORS):
            if costs[old, parent] == _UNUSED:
                continue
            value = forward[k]
            for lag in range(lags):
                value = less(
                    value, feedback[0, lag], feedback[1, lag], paths[old, parent, lags + k - 1 - lag]
                )
            for label, point in enumerate(points):
                cost = costs[old, parent] + (value.real - point.real) ** 2 + (value.imag - point.imag) ** 2
                if cost >= costs[new, worst]:
                    continue
                state, place = (states[old, parent] << _LABEL_BITS | label) & _STATE_MASK, worst
                for rival in range(_SURVIVORS):
                    place = rival if states[new, rival] == state else place
                if cost < costs[new, place]:
                    costs[new, place], states[new, place] = cost, state
                    parents[place], labels[place] = parent, label
                    worst = costs[new].argmax()
        for place in range(_SURVIVORS):
            for earlier in range(lags + k):
                paths[new, place, earlier] = paths[old, parents[place], earlier]
            paths[new, place, lags + k] = points[labels[place]]
    last = len(forward) % 2
    return paths[last, costs[last].argmin()]
