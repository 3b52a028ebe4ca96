"""The datapath, a block at a time: gain, FIR, slicer, canceller, and a plan for the next block but one."""

from typing import Any

import numba
import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.canceller import CancellerBlock, cancel
from dmf.golden.core.slicer import slice_block
from dmf.golden.core.squelch import weakest_symbol
from dmf.golden.core.state import (
    ANCHOR,
    BLOCK,
    KEEP,
    LOCKED,
    MOVE,
    SEARCHING,
    SLICED,
    SLICER,
    TRACKER,
    TRAINING,
)
from dmf.golden.core.taps import interpolate, refine
from dmf.golden.fir import filter_symbol
from dmf.golden.formats import FEEDBACK, FEEDBACK_TAPS, LANES, round_shift, saturate

_FEEDBACK_W = FEEDBACK.width + d.FEEDBACK_EXTRA


class Tracker:
    def __init__(self, size: d.Dimensions, qam_code: int, preamble: IntArray, refines: bool) -> None:
        self._size = size
        self._stride = LANES * size.symbol_words
        count = size.span_symbols * self._stride
        self.canceller = CancellerBlock(size, qam_code)
        self._records = np.zeros(1, TRACKER), np.zeros(1, SLICER), np.zeros(2, BLOCK), self.canceller.records
        self._state, self._slicer, self._blocks = self._records[0][0], self._records[1][0], self._records[2]
        self._master, self._offered = (
            np.zeros((2, count), np.int32),
            np.zeros((count + FEEDBACK_TAPS, 2), int),
        )
        self._banks = np.zeros((2, 2, count), np.int32)
        self._blocks["base"] = LANES, LANES + d.UPDATE_SYMBOLS * self._stride
        self._blocks["position"] = -1
        self._state["refines"] = refines
        self._slicer["qam_code"], self._slicer["preamble"] = qam_code, preamble
        self._samples = np.zeros(LANES * size.delay_words, np.int16)  # scaled in place as their time comes
        self._origin = 0

    def __getitem__(self, name: str) -> int:
        return int(self._state[name])

    @property
    def confirmed(self) -> bool:
        """Whether the last preamble that was due came."""
        return bool(self._slicer["confirmed"])

    @property
    def taps(self) -> IntArray:
        return np.concatenate([self._master.T >> d.TAP_EXTRA, self._state["feedback"] >> d.FEEDBACK_EXTRA])

    @property
    def plan_clock(self) -> int:
        return _plan_clock(self._size, self._blocks[self["bank"]])

    @property
    def next_start(self) -> int:
        """The converter's sample at which the next block starts, unless it jumps."""
        return int(self._blocks[self["bank"]]["base"]) - LANES * self._size.delay_words

    @property
    def planned_start(self) -> int:
        """The converter's sample at which the next plan's block starts, unless it jumps."""
        block = self._blocks[1 - self["bank"]]
        end = block["base"] + block["jump"] + d.UPDATE_SYMBOLS * self._stride
        return int(end) - LANES * self._size.delay_words

    def feed(self, centred: IntArray) -> None:
        spent = int(self._blocks["base"].min()) - self._origin - self._stride
        self._samples = np.concatenate([self._samples[max(spent, 0) :], centred])
        self._origin += max(spent, 0)

    def offer(self, taps: IntArray, **request: int) -> None:
        """Have the next plan take `taps`. `request` sets `action` and the `new_` fields of `TRACKER`."""
        self._offered[:] = taps
        for name, value in request.items():
            self._state[name] = value

    def move_frame(self, position: int) -> None:
        """Have the next plan give its block this place in the frame, and change nothing else."""
        self._state["action"], self._state["new_position"] = MOVE, position

    def run(self, before_clock: int, most_plans: int) -> tuple[Any, int]:
        """The symbols of the blocks whose plans fall before that clock, and the number of those plans."""
        room = (before_clock - self.plan_clock) // ((d.UPDATE_SYMBOLS - 2) * self._size.symbol_words) + 2
        most_plans = max(min(most_plans, room), 0)
        out = np.empty(most_plans * d.UPDATE_SYMBOLS, SLICED)
        taps = self._master, self._banks, self._offered
        plans = _run(self._size, self._records, taps, self._samples, self._origin, before_clock, out)
        return out[: plans * d.UPDATE_SYMBOLS], plans


@numba.njit(cache=True, nogil=True)
def _plan_clock(size: d.Dimensions, block: Any) -> int:
    return (block.base + block.jump) // LANES + d.KICK_SYMBOL * size.symbol_words + size.plan_offset


@numba.njit(cache=True, nogil=True)
def _run(
    size: d.Dimensions, records: Any, taps: Any, samples: IntArray, origin: int, before_clock: int, out: Any
) -> int:
    state, slicer, blocks = records[0][0], records[1][0], records[2]
    master, banks, offered = taps
    stride, filtered = LANES * size.symbol_words, np.zeros((d.UPDATE_SYMBOLS, 2), np.int64)
    plans = 0
    while plans * d.UPDATE_SYMBOLS < len(out) and _plan_clock(size, blocks[state.bank]) < before_clock:
        block, other, bank = blocks[state.bank], blocks[1 - state.bank], banks[state.bank]
        until = LANES * (_plan_clock(size, block) + d.GAIN_SWITCH)
        _scale(samples[state.scaled_until - origin : until - origin], state.gain)
        state.scaled_until = until

        filtered[:] = 0
        if block.state != SEARCHING:
            for k in range(d.UPDATE_SYMBOLS):
                start = block.base + k * stride + min(max(block.jump, -k - 1), k + 1)
                filtered[k, 0], filtered[k, 1] = filter_symbol(samples, start - origin, bank[0], bank[1])
        sliced = out[plans * d.UPDATE_SYMBOLS : (plans + 1) * d.UPDATE_SYMBOLS]
        slice_block(size, slicer, block, filtered, sliced)
        cancel(records[3], sliced)
        if state.adapts:
            refine(master, samples[block.base + block.jump - origin :], slicer.signs, state.step, stride)
            _refine_feedback(state, slicer)

        block.base = other.base + other.jump + d.UPDATE_SYMBOLS * stride
        _plan(size, state, slicer, records[3][0][0], block, master, offered)
        interpolate(master, state.fraction >> d.TIMING_FRACTION - d.BLEND_W, bank)
        state.bank ^= 1
        plans += 1
    return plans


@numba.njit(cache=True, nogil=True)
def _scale(samples: IntArray, gain: int) -> None:
    for n in range(len(samples)):
        samples[n] = saturate(round_shift(samples[n] * gain, d.GAIN_FRACTION), d.CENTRED_W)


@numba.njit(cache=True, nogil=True)
def _refine_feedback(state: Any, slicer: Any) -> None:
    for lag in range(FEEDBACK_TAPS):
        for axis in range(2):
            moved = state.feedback[lag, axis] + (slicer.gradient[lag, axis] << state.step)
            state.feedback[lag, axis] = moved << 64 - _FEEDBACK_W >> 64 - _FEEDBACK_W


@numba.njit(cache=True, nogil=True)
def _plan(
    size: d.Dimensions,
    state: Any,
    slicer: Any,
    canceller: Any,
    block: Any,
    master: IntArray,
    offered: IntArray,
) -> None:
    strong = slicer.strength >= d.UPDATE_SYMBOLS * weakest_symbol(slicer.qam_code)
    counts = state.state != SEARCHING and not state.settling
    turn = -slicer.phase if state.flipped else slicer.phase
    phase = saturate(turn << 2 >> 2 - size.timing_shift, d.PHASE_W) if counts and strong else 0
    state.rate = saturate(state.rate - (phase << d.INTEGRAL_SHIFT), d.RATE_W)
    moved = state.fraction + state.rate - (phase << d.PROPORTIONAL_SHIFT)
    block.jump, state.fraction = divmod(moved, 1 << d.TIMING_FRACTION)
    block.position = -1
    state.settling = max(state.settling - 1, 0)
    block_error = slicer.power if strong else d.WEAK_POWER
    if counts:
        # The canceller's last whole block is the one before the slicer's.
        output_error = canceller.block_power if strong and canceller.block_active else block_error
        _judge(state, slicer, block_error, output_error)
    state.recent_error = max(state.error_power, block_error << d.BLOCK_ERROR_SHIFT)
    if state.action == MOVE:
        block.position, block.guides = state.new_position, False
    elif state.action != KEEP:
        _adopt(state, block, master, offered)
    state.action = KEEP

    state.adapts = state.refines and state.state != SEARCHING and strong and state.judged
    half_length = 0
    while state.error_power >> 2 * half_length + 1:
        half_length += 1
    gear = (state.age >= d.YOUNG_AGE) + (state.age >= d.MATURE_AGE) + (state.age == d.OLD_AGE)
    state.step = max(half_length - d.STEP_OFFSET - gear, 0)
    block.state = state.state
    for lag in range(FEEDBACK_TAPS):
        for axis in range(2):
            block.feedback[lag, axis] = state.feedback[lag, axis] >> d.FEEDBACK_EXTRA


@numba.njit(cache=True, nogil=True)
def _judge(state: Any, slicer: Any, block_error: int, output_error: int) -> None:
    """Lock is won and lost on the output's error. Without a signal, feedback alone could keep that small."""
    state.power += block_error
    state.output_power += output_error
    state.blocks += 1
    if state.blocks < d.WINDOW_BLOCKS:
        return
    state.error_power, state.power, state.blocks, state.judged = state.power, 0, 0, True
    state.output_error, state.output_power = state.output_power, 0
    relative = state.output_error >> 2 * (2 - slicer.qam_code)
    age = min(state.age + 1, d.OLD_AGE)
    if state.state == LOCKED:
        if relative >= d.UNLOCK_POWER:
            state.state, age = TRAINING, d.OLD_AGE - d.HOLD_WINDOWS
            state.losses += 1
    elif relative < d.LOCK_POWER:
        state.state = LOCKED
    elif state.age == d.OLD_AGE or state.error_power >= d.SILENT_POWER:
        state.state = SEARCHING
    state.age = age


@numba.njit(cache=True, nogil=True)
def _adopt(state: Any, block: Any, master: IntArray, offered: IntArray) -> None:
    count = master.shape[1]
    for axis in range(2):
        for n in range(count):
            master[axis, n] = offered[n, axis] << d.TAP_EXTRA
        for lag in range(FEEDBACK_TAPS):
            state.feedback[lag, axis] = offered[count + lag, axis] << d.FEEDBACK_EXTRA
    state.gain, state.flipped = state.new_gain, state.new_flipped
    state.age = d.MATURE_AGE if state.new_locks else 0
    state.settling, state.power, state.blocks, state.judged = d.SETTLE_BLOCKS, 0, 0, False
    state.output_power = 0
    if state.action == ANCHOR:
        block.jump, state.fraction = divmod(state.new_fraction, 1 << d.TIMING_FRACTION)
        block.position, block.guides = state.new_position, True
        # A solution brings its own clock offset. One that was tracked without lock may have run anywhere.
        if state.refines or state.state == TRAINING:
            state.rate = state.new_rate
        state.state = LOCKED if state.new_locks else max(state.state, TRAINING)
    block.jump += state.new_jump
