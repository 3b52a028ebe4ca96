"""Ending a burst of wrong decisions, which strong feedback taps can keep alive for thousands of symbols."""

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray

_SURVIVORS = 8
_LABEL_BITS = 10
_STATE_MASK = (1 << 4 * _LABEL_BITS) - 1  # paths that agree on four decisions have merged


@numba.njit(cache=True, nogil=True, fastmath=True)
def likeliest_symbols(
    forward: ComplexArray, feedback: ComplexArray, points: ComplexArray, before: ComplexArray
) -> ComplexArray:
    """The decisions with the least total error, by a beam search. `before` precedes them, oldest first."""
    lags = len(feedback)
    paths = np.empty((2, _SURVIVORS, lags + len(forward)), np.complex64)
    costs, states = np.full((2, _SURVIVORS), 1e30), np.full((2, _SURVIVORS), -1)
    parents, labels = np.zeros(_SURVIVORS, np.int64), np.zeros(_SURVIVORS, np.int64)
    for lag in range(lags):
        paths[0, 0, lag] = before[lag]
    costs[0, 0] = 0
    for k in range(len(forward)):
        old, new = k % 2, 1 - k % 2
        costs[new], states[new], worst = 1e30, -1, 0
        for parent in range(_SURVIVORS):
            if costs[old, parent] == 1e30:
                continue
            value = forward[k]
            for lag in range(lags):
                value -= feedback[lag] * paths[old, parent, lags + k - 1 - lag]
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
    return paths[last, costs[last].argmin(), lags:]
