"""The canceller: a network that predicts each symbol's distortion from the decisions around it.

Its weights have shape (CANCELLER_ROWS, units, 2). Row n, for each lag n, weighs the I and Q levels of the
decision n symbols before the newest. `OUTPUT_ROW` takes each unit to I and Q. `BIAS_ROW` holds each unit's
bias, and then a value that is not used.

The corrected symbol comes LOOK_AHEAD_SYMBOLS late. The squelch waits that long anyway.
"""

from typing import Any

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.slicer import decide, error_of
from dmf.golden.core.state import CANCELLER, CANCELLER_BANK
from dmf.golden.formats import Format, round_shift, saturate

WEIGHT = Format(d.CANCELLER_WEIGHT_W, 0)
_ENTRY = Format(d.TABLE_W, 0)
_RANKS = 8  # of 64-QAM's levels. The lower orders use some of them.
_NEVER = -1


def network_input(levels: IntArray) -> IntArray:
    """A table has a row for each of 64-QAM's odd levels, so an even level counts as the next one up."""
    return levels | 1


def padded(weights: IntArray) -> IntArray:
    """With as many units as the registers have."""
    return np.pad(weights, ((0, 0), (0, d.MOST_UNITS - weights.shape[1]), (0, 0)))


def tables(weights: IntArray) -> IntArray:
    """Shape (lags, Q's rank, I's rank, units): what one decision adds to each unit."""
    levels = 2 * np.arange(_RANKS) - (_RANKS - 1)
    i, q = weights[: d.CANCELLER_LAGS, None, None].astype(int).transpose(4, 0, 1, 2, 3)
    return _ENTRY.saturate(round_shift(i * levels[:, None] + q * levels[:, None, None], d.TABLE_SHIFT))


def activations(weights: IntArray, levels: IntArray) -> IntArray:
    """Shape (windows, units), for windows of decisions of shape (windows, lags, 2), the newest first."""
    ranks, table = (levels >> 1) + _RANKS // 2, tables(weights)
    total = sum(table[lag, ranks[:, lag, 1], ranks[:, lag, 0]] for lag in range(d.CANCELLER_LAGS))
    return np.maximum(total + weights[d.BIAS_ROW, :, 0], 0)


class CancellerBlock:
    """The block just out of reset, when it changes nothing."""

    def __init__(self, size: d.Dimensions, qam_code: int) -> None:
        self.records = np.zeros(1, CANCELLER), np.zeros(2, CANCELLER_BANK)
        self._state, self._units = self.records[0][0], size.canceller_units
        self._state["qam_code"], self._state["due"] = qam_code, _NEVER
        self.weights: IntArray | None = None

    def __getitem__(self, name: str) -> int:
        return int(self._state[name])

    def load(self, weights: IntArray, symbol: int | None = None) -> None:
        """Use these weights from that symbol since reset. By default, from the next one."""
        self.weights = weights = padded(weights)
        bank = self.records[1][1 - self["bank"]]
        bank["tables"], bank["biases"] = tables(weights), weights[d.BIAS_ROW, :, 0]
        bank["outputs"] = weights[d.OUTPUT_ROW].T * (np.arange(d.MOST_UNITS) < self._units)
        self._state["due"] = self["symbols"] if symbol is None else symbol
        assert self["due"] >= self["symbols"], "that symbol has passed"

    def push(self, sliced: Any) -> None:
        """Fill in the `output_` fields of an array of `state.SLICED`."""
        cancel(self.records, sliced)


@numba.njit(cache=True, nogil=True)
def cancel(records: Any, sliced: Any) -> None:
    state, banks = records[0][0], records[1]
    window, waiting, corrections = state.window, state.waiting, state.corrections
    for n in range(len(sliced)):
        symbol, slot = sliced[n], state.symbols % d.LOOK_AHEAD_SYMBOLS
        window[state.symbols % d.CANCELLER_LAGS, 0] = decide(symbol.i, state.qam_code)[0]
        window[state.symbols % d.CANCELLER_LAGS, 1] = decide(symbol.q, state.qam_code)[0]
        renewed = state.symbols == state.due
        if renewed:
            state.bank, state.loaded = 1 - state.bank, True
        corrections[slot, 2] = renewed
        if state.loaded:
            corrections[slot, 0], corrections[slot, 1] = _predict(state, banks[state.bank])

        i, q, in_frame = waiting[slot, 0], waiting[slot, 1], waiting[slot, 2]
        waiting[slot, 0], waiting[slot, 1], waiting[slot, 2] = symbol.i, symbol.q, symbol.in_frame
        own = (slot + d.CANCELLER_LEAD) % d.LOOK_AHEAD_SYMBOLS
        cancelled_i = saturate(i - corrections[own, 0], d.SOFT_W)
        cancelled_q = saturate(q - corrections[own, 1], d.SOFT_W)
        before, after = _error_power(i, q, state), _error_power(cancelled_i, cancelled_q, state)
        _judge(state, before, after, in_frame, corrections[own, 2])
        if state.active:
            i, q = cancelled_i, cancelled_q
        symbol.output_i, symbol.output_q = i, q
        symbol.output_label = (
            decide(i, state.qam_code)[1] << state.qam_code + 1 | decide(q, state.qam_code)[1]
        )

        state.running_power += after if state.active else before
        state.symbols += 1
        if state.symbols % d.UPDATE_SYMBOLS == d.LOOK_AHEAD_SYMBOLS:
            state.block_power, state.block_active, state.running_power = state.running_power, state.active, 0


@numba.njit(cache=True, nogil=True, inline="always")
def _predict(state: Any, bank: Any) -> tuple[int, int]:
    sums, window, table = state.sums, state.window, bank.tables
    for unit in range(d.MOST_UNITS):
        sums[unit] = bank.biases[unit]
    for lag in range(d.CANCELLER_LAGS):
        place = (state.symbols - lag) % d.CANCELLER_LAGS
        rank_i, rank_q = (window[place, 0] >> 1) + _RANKS // 2, (window[place, 1] >> 1) + _RANKS // 2
        for unit in range(d.MOST_UNITS):
            sums[unit] += table[lag, rank_q, rank_i, unit]
    i = q = 0
    for unit in range(d.MOST_UNITS):
        i += max(sums[unit], 0) * bank.outputs[0, unit]
        q += max(sums[unit], 0) * bank.outputs[1, unit]
    return (
        saturate(round_shift(i, d.CORRECTION_SHIFT), d.SOFT_W),
        saturate(round_shift(q, d.CORRECTION_SHIFT), d.SOFT_W),
    )


@numba.njit(cache=True, nogil=True, inline="always")
def _error_power(i: int, q: int, state: Any) -> int:
    return error_of(i, decide(i, state.qam_code)[0]) ** 2 + error_of(q, decide(q, state.qam_code)[0]) ** 2


@numba.njit(cache=True, nogil=True, inline="always")
def _judge(state: Any, before: int, after: int, in_frame: bool, renewed: bool) -> None:
    """New weights start level with no weights, and act only once they have shown that they help."""
    if renewed:
        state.error_after, state.trial = state.error_before, 0
    if in_frame:
        state.error_before += before - (state.error_before >> d.JUDGING_SHIFT)
        state.error_after += after - (state.error_after >> d.JUDGING_SHIFT)
        state.trial = min(state.trial + 1, d.TRIAL_SYMBOLS)
    state.active = state.trial == d.TRIAL_SYMBOLS and state.error_after < state.error_before
    state.judged += in_frame
    state.corrected += in_frame and state.active
