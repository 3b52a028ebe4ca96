"""An equaliser in motion: its taps, its loops and its latest decisions."""

import copy
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dmf.dsp.arrays import ComplexArray, RealArray
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.config import LinkConfig
from dmf.link.filters import tap_bank
from dmf.link.qam import constellation, square_side
from dmf.receive.blocks import LOG, MAX_CLOCK_OFFSET, STATE, TAIL, run_blocks
from dmf.receive.decisions import BLOCK
from dmf.receive.equaliser import Equaliser, closed_eye_error
from dmf.receive.sync import Convention
from dmf.receive.tape import Tape

SETTLED_AGE = 20  # blocks; the loops' jitter then adds about 0.2% to the error power
FROZEN_AGE = 1e12
_SETTLING_BLOCKS = 12
_JOINT_BLOCKS = 64
_NONE = np.zeros(0, np.complex64)


@dataclass(frozen=True)
class Trace:
    """Whole blocks of slicer input, and a row of `blocks.LOG` for each."""

    symbols: ComplexArray
    log: np.ndarray

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, blocks: slice) -> "Trace":
        first, stop, _ = blocks.indices(len(self))
        return Trace(self.symbols[first * BLOCK : stop * BLOCK], self.log[first:stop])

    def __add__(self, later: "Trace") -> "Trace":
        return Trace(np.concatenate([self.symbols, later.symbols]), np.concatenate([self.log, later.log]))


def _empty_trace(blocks: int) -> Trace:
    return Trace(np.empty(blocks * BLOCK, np.complex64), np.empty(blocks, LOG))


NO_TRACE = _empty_trace(0)


class Tracker:
    """`state` is a record of `blocks.STATE`. It starts with fast loops and with no block counted as bad."""

    def __init__(
        self, link: LinkConfig, convention: Convention, equaliser: Equaliser, position: float, period: float
    ) -> None:
        self.link, self.convention = link, convention
        self._points, self._side = constellation(link).astype(np.complex64), square_side(link)
        self._states = np.zeros(1, STATE)
        self.state = state = self._states[0]
        self.history = np.zeros(FEEDBACK_TAPS, np.complex64)
        self._tails = np.zeros((2, TAIL), np.complex64)
        state["position"], state["period"], state["gain"] = position, period, 1
        state["carrier"], state["turn"] = convention.carrier(link), convention.turn(link)
        state["age"], state["oldest"] = 3, SETTLED_AGE
        state["stop_error"] = state["bad_error"] = state["burst_error"] = math.inf
        self.load(equaliser)

    @cached_property
    def _helper(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1)

    def load(self, equaliser: Equaliser) -> None:
        self.equaliser = equaliser
        self._bank, self._lead = tap_bank(self.link, equaliser.taps)
        self._feedback = equaliser.feedback.astype(np.complex64)
        self.state["bad_power"] = equaliser.forward_power / 5

    def expect(self, error: float) -> None:
        """Set the limits for an open eye whose usual mean squared error is this."""
        closed, state = closed_eye_error(self.link), self.state
        state["bad_error"] = max(0.7 * closed, 1.6 * min(error, 0.7 * closed))
        state["burst_error"], state["mended_error"] = max(1.35 * error, error + 0.05 * closed), 0.65 * closed

    def freeze(self) -> None:
        self.state["age"] = self.state["oldest"] = FROZEN_AGE
        self.state["gain_slope"] = 0

    def skip(self, count: int, period: float) -> None:
        """Move on by `count` symbols, or back, without looking at them."""
        self.state["position"] += count * period
        self.state["phase"] += count * self.state["turn"]

    def span(self, blocks: int) -> tuple[int, int]:
        """The samples that a run of that many blocks may read."""
        position, margin = self.state["position"], self._bank.shape[2]
        length = blocks * BLOCK * self.link.samples_per_symbol * (1 + MAX_CLOCK_OFFSET)
        return int(position) - margin, int(position + length) + 2 * margin

    def run(self, tape: Tape, blocks: int, forced: ComplexArray = _NONE) -> Trace:
        """Decode up to that many blocks, stopping early where the state's limits say so."""
        trace = _empty_trace(blocks)
        return trace[: self._fill(tape, trace, forced)]

    def run_in_halves(self, tape: Tape, blocks: int, period: float, meanwhile: Callable[[], None]) -> Trace:
        """As `run`, with the second half on a thread of its own, at the timing that `period` predicts.

        That half starts a little early to settle, and is thrown away unless it then agrees with the first.
        It is the longer, since this thread first calls `meanwhile`.
        """
        trace, half = _empty_trace(blocks), blocks * 7 // 16
        ahead = copy.copy(self)
        ahead._states, ahead.history, ahead._tails = (
            self._states.copy(),
            self.history.copy(),
            self._tails.copy(),
        )
        ahead.state = ahead._states[0]
        ahead.skip((half - _SETTLING_BLOCKS) * BLOCK, period)

        def second_half() -> int:
            usual = ahead.state.copy()
            ahead.state["stop_error"] = ahead.state["burst_error"] = math.inf  # its first feedback is wrong
            settled = len(ahead.run(tape, _SETTLING_BLOCKS)) == _SETTLING_BLOCKS
            for name in ("stop_error", "burst_error", "smoothed_error"):
                ahead.state[name] = usual[name]
            return ahead._fill(tape, trace[half:], _NONE) if settled else 0

        later = self._helper.submit(second_half)
        meanwhile()
        done, more = self._fill(tape, trace[:half], _NONE), later.result()
        state, joint = self.state, trace.log[half]
        if done == half and more and not state["bad_blocks"]:
            turn = (joint["position"] - state["position"]) * state["carrier"]
            gap = abs(complex(joint["gain"] / state["gain"] - 1, turn))
            if gap**2 < state["smoothed_error"] / 20 and state["smoothed_error"] <= state["stop_error"]:
                self._states[:], self.history, self._tails = ahead._states, ahead.history, ahead._tails
                done += more
        return trace[:done]

    def _fill(self, tape: Tape, trace: Trace, forced: ComplexArray) -> int:
        """Works through the tape's chunks where they lie. Only the few blocks across a joint are copied."""
        done, end = 0, self.span(len(trace))[1]
        while True:
            start, across_joint = self.span(_JOINT_BLOCKS)
            stop = min(end, max(tape.chunk_end(start), across_joint))
            samples = tape.stored(start, stop, self.state["mean"])
            count, ran_out = self._decode(samples, start, trace[done:], forced[done * BLOCK :])
            done += count
            if not (ran_out and count):
                return done

    def _decode(
        self, samples: RealArray, origin: int, trace: Trace, forced: ComplexArray
    ) -> tuple[int, bool]:
        return run_blocks(
            _frozen_if(samples, np.int16),
            _frozen_if(samples, np.float32),
            origin,
            self.link.samples_per_symbol,
            self._bank,
            self._lead,
            self._feedback,
            self._points,
            self._side,
            forced.astype(np.complex64),
            self.history,
            self._tails,
            self._states,
            trace.symbols,
            trace.log,
        )


def _frozen_if(samples: RealArray, kind: type) -> RealArray:
    """Empty unless they are of that type. Read-only, so that one compiled form serves every capture."""
    view = samples.view() if samples.dtype == kind else np.zeros(0, kind)
    view.flags.writeable = False
    return view
