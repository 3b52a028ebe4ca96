"""Keeping an equaliser on a signal, and knowing when it has gone."""

import math

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.slicer import nearest_points
from dmf.receive.acquisition import JOLT, LEAST_ERROR, Acquisition, Lock
from dmf.receive.blocks import BAD_BLOCKS
from dmf.receive.decisions import BLOCK
from dmf.receive.fitting import fit, past_symbols
from dmf.receive.held import Held
from dmf.receive.output import Output
from dmf.receive.steady import Steady, lookaround
from dmf.receive.tape import Waiting
from dmf.receive.tracker import NO_TRACE, Trace

_FIT_BLOCKS = 64
_FEWEST_FIT_BLOCKS = 8
_WORTH_TWO_THREADS = 512
_QUIET_BLOCKS = 1 << 16  # between refits while the error holds steady
_WORSE = 1.15  # smoothed error over the usual that calls for a refit


class Follower:
    """Emits one value for each symbol period, whatever happens: the slicer's input, or zero with no lock."""

    def __init__(self, work: Acquisition, lock: Lock, output: Output, refits: bool) -> None:
        self._link, self._tape, self._space = work.link, work.tape, work.space
        self._output, self._refits = output, refits
        self._held = Held(work.link, output)
        self._start(work, lock)

    @property
    def position(self) -> float:
        return float(self._state["position"])

    @property
    def earliest_needed(self) -> float:
        return self.position - (_FIT_BLOCKS + 2) * BLOCK * self._state["period"]

    @property
    def finished(self) -> bool:
        return self._tape.ended and self._symbols_left() <= 0

    def advance(self, target: float, calm_since: float) -> Waiting[None]:
        """Decode up to the sample `target`, or until a jolt later than `calm_since`."""
        while self.position < target and self.jolted_at <= calm_since and not self.finished:
            blocks = math.ceil((target - self.position) / self._state["period"] / BLOCK)
            blocks = (
                BAD_BLOCKS
                if self._lost
                else min(blocks, self._until_refit, max(self._calm_blocks, _FIT_BLOCKS))
            )
            yield from self._tape.wait_for(self._tracker.span(blocks)[1] + lookaround(self._link))
            left = self._symbols_left()
            if left <= 0:
                return
            blocks = min(blocks, -(-left // BLOCK))
            if self._lost:
                self._try_resuming(blocks, left)
            else:
                self._track(blocks, left)

    def relock(self, work: Acquisition, lock: Lock) -> None:
        """Change to a lock on a preamble that the output has just passed, or at least score from there."""
        passed = round(
            (self.position + min(self._symbols_left(), 0) * lock.period - lock.position) / lock.period
        )
        self._held.flush(max(passed, 0))
        self._output.scoreboard.restart()
        if lock.is_open or self._lost or not self._is_open:
            self._held.discard()
            self._start(work, lock)

    def flush(self) -> None:
        self._held.flush()

    def _start(self, work: Acquisition, lock: Lock) -> None:
        self._tracker = work.tracker(lock, frozen=not lock.is_open and not lock.can_steer)
        self._state, self._forced = self._tracker.state, work.preamble
        self._delay = lock.position - work.near
        self._is_open, self._lost = lock.is_open, False
        self.jolted_at = -math.inf if lock.is_open else math.inf
        self._recent, self._calm_blocks, self._period, self._timed_blocks = NO_TRACE, 0, lock.period, 0
        self._tracker.history[:] = self._decisions_before(work, lock)
        self._expect(lock.error, _QUIET_BLOCKS if lock.blocks >= _FIT_BLOCKS else _FIT_BLOCKS)
        if not lock.is_open:
            self._output.note(
                "The eye is too closed for decision feedback, so a linear filter was used."
                if self._refits
                else "The predicted taps did not open the eye."
            )

    def _decisions_before(self, work: Acquisition, lock: Lock) -> ComplexArray:
        """What the first symbols need fed back: the end of whatever came before, unless that was silence."""
        early = work.tracker(lock, frozen=True)
        early.skip(-BLOCK, lock.period)
        early.run(self._tape, 1)
        misses = []
        for history in (early.history, 0 * early.history):
            trial = work.tracker(lock)
            trial.history[:] = history
            soft = trial.run(self._tape, 1, work.preamble).symbols
            misses.append(np.linalg.norm(soft[:FEEDBACK_TAPS] - work.preamble[:FEEDBACK_TAPS]))
        return early.history * (misses[0] < misses[1])

    def _expect(self, error: float, until_refit: int) -> None:
        self._usual, self._since_refit, self._until_refit = max(error, LEAST_ERROR), 0, until_refit
        self._state["smoothed_error"] = self._usual
        if self._is_open:
            self._tracker.expect(self._usual)
            self._state["stop_error"] = _WORSE * self._usual
        self._output.taps, self._output.feedback_taps = (
            self._tracker.equaliser.taps,
            self._tracker.equaliser.feedback,
        )

    def _symbols_left(self) -> int:
        """Windows that fit in the samples so far. They may overhang a signal that has already died away."""
        tape, step = self._tape, self._link.samples_per_symbol
        has_died = (
            tape.ended and tape.level(tape.length - 2 * step, tape.length)[1] * self._state["gain"] < 0.3
        )
        overhang = has_died * max(0, self._delay / step)
        return tape.windows_from(self.position, self._state["period"], self._link.tap_count, overhang)

    def _track(self, blocks: int, left: int) -> None:
        if blocks >= _WORTH_TWO_THREADS and self._is_open and not len(self._forced):
            trace = self._tracker.run_in_halves(self._tape, blocks, self._period, self._held.emit_ripe)
        else:
            trace = self._tracker.run(self._tape, blocks, self._forced)
        self._calm_blocks = self._calm_blocks + blocks if len(trace) == blocks else self._calm_blocks // 2
        self._forced = self._forced[len(trace.symbols) :]
        self._hold(trace.symbols[:left])
        trace = trace[: left // BLOCK]
        self._recent = (
            trace[-_FIT_BLOCKS:] if len(trace) >= _FIT_BLOCKS else (self._recent + trace)[-_FIT_BLOCKS:]
        )
        self._since_refit += len(trace)
        self._until_refit = max(1, self._until_refit - len(trace))
        if self._state["bad_blocks"] >= BAD_BLOCKS:
            self._lose()
        elif self.finished and self._is_open:
            self._held.drop_dead_end(self._usual)
        elif self._is_open and len(trace):
            if trace.log["error"].max() > JOLT * self._usual or self._output.scoreboard.is_adrift:
                self.jolted_at = self.position
            worse = self._state["smoothed_error"] > self._state["stop_error"]
            if worse or self._until_refit == 1:
                self._refit(worse)
        if self._is_open and len(trace) > 1 and not self._lost:
            self._time(trace)

    def _time(self, trace: Trace) -> None:
        """Average the symbol period over much longer than the timing loop does."""
        positions, blocks = trace.log["position"], len(trace) - 1
        self._timed_blocks = min(self._timed_blocks, _QUIET_BLOCKS) + blocks
        measured = (positions[-1] - positions[0]) / blocks / BLOCK
        self._period += (measured - self._period) * blocks / self._timed_blocks
        self._output.clock_ppm = 1e6 * (self._link.samples_per_symbol / self._period - 1)

    def _refit(self, worse: bool) -> None:
        """Fit to the latest decisions. A worsening gets a short fit at once, and longer ones follow it."""
        blocks = max(_FEWEST_FIT_BLOCKS, self._since_refit // 4 if worse else self._since_refit)
        recent = self._recent[-min(blocks, _FIT_BLOCKS // 4 if worse else _FIT_BLOCKS) :]
        follow_up = 2 * len(recent) if len(recent) < _FIT_BLOCKS else _QUIET_BLOCKS
        error = float(recent.log["error"].mean())
        if self._refits and len(recent) >= _FEWEST_FIT_BLOCKS:
            error = min(error, self._fit_to(recent))
        self._expect(error, follow_up)

    def _fit_to(self, recent: Trace) -> float:
        link, state, tracker = self._link, self._state, self._tracker
        state["mean"] = self._tape.level(int(recent.log["position"][0]), int(self.position))[0]
        steady = Steady(link, self._tape, state["mean"], recent.log, state["period"], state["turn"])
        wanted = nearest_points(link, recent.symbols)
        rows = slice(FEEDBACK_TAPS, None)
        inputs = steady.inputs(self._space.basis)
        found = fit(self._space, inputs[rows], past_symbols(wanted)[rows], wanted[rows], tracker.equaliser)
        tracker.load(found.equaliser)
        return found.error / (1 - min(found.error, 0.5))

    def _lose(self) -> None:
        self._held.zero_the_loss(self._usual if self._is_open else None)
        self._lost, self.jolted_at, self._recent = True, math.inf, NO_TRACE
        self._forced = self._forced[:0]
        self._state["period"] = self._period

    def _try_resuming(self, blocks: int, left: int) -> None:
        """A blocked beam may come back where it left off, at another level, with no preamble to follow."""
        state, tracker = self._state, self._tracker
        before = state.copy()
        state["bad_error"], state["bad_blocks"], state["gain_slope"] = -1, -math.inf, 0
        state["burst_error"] = math.inf
        power = np.median(tracker.run(self._tape, blocks).log["power"])
        if self._is_open and blocks == BAD_BLOCKS and power > 1e-6:
            for name in ("position", "phase"):
                state[name] = before[name]
            state["gain"] *= math.sqrt((tracker.equaliser.forward_power + self._usual) / power)
            state["age"], state["bad_error"], state["stop_error"] = 3, math.inf, math.inf
            state["burst_error"] = before["burst_error"]
            trace = tracker.run(self._tape, blocks)
            if trace.log["error"][blocks // 2 :].max() < min(before["bad_error"], 2 * self._usual):
                state["period"], state["gain_slope"], state["age"] = before["period"], 0, 8
                self._lost, self.jolted_at = False, self.position
                self._expect(self._usual, _FIT_BLOCKS)
                self._hold(
                    np.where(np.repeat(trace.log["error"], BLOCK) < 2 * self._usual, trace.symbols, 0)[:left]
                )
                return
        for name in before.dtype.names:
            state[name] = before[name]
        tracker.skip(blocks * BLOCK, state["period"])
        self._hold(np.zeros(min(blocks * BLOCK, left), np.complex64))

    def _hold(self, symbols: ComplexArray) -> None:
        """A long run is emitted only during the next one, so that scoring it overlaps with decoding."""
        self._held.add(symbols)
        if len(symbols) < _WORTH_TWO_THREADS * BLOCK:
            self._held.emit_ripe()
