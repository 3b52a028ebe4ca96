"""Following one lock from row to row: its clock, and fitting its taps again when the channel changes."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.fitting import Fit, TapSpace, are_varied, fit
from dmf.engines.tracking.kernel import USUAL_POWERS, Steering
from dmf.engines.tracking.limits import Levels, measure_levels, tracking_limits
from dmf.engines.tracking.lock import GLITCH, LEAST_ERROR, Lock
from dmf.engines.tracking.retiming import Retimed, symbol_weights
from dmf.engines.tracking.segment import Segment
from dmf.engines.tracking.soft_fitting import fit_softly
from dmf.engines.tracking.tracker import NOTHING_TOLD, Trace, Tracker
from dmf.link.slicer import link_slicer

FIT_BLOCKS = 64  # a refit on these leaves an error power 1% above the best
LONG_FIT_BLOCKS = 8 * FIT_BLOCKS  # for a marginal eye, where that 1% would be 7% of the BER
_FEWEST_FIT_BLOCKS = 8
_STEADY_BLOCKS = 1 << 17  # between refits while the error holds steady, and over which the clock is averaged
_SOFT_FITS: tuple[int, ...] = (3 * FIT_BLOCKS, LONG_FIT_BLOCKS)  # blocks after a lock
_STEADY_SHARE = 0.9  # of them, that must have the usual power
_BETTER = 0.75  # of the usual error: whatever the taps were fitted against has gone, such as a tone
_LONGEST_RUN = 4096  # blocks
_WORTH_TWO_THREADS = 512  # blocks
_DIED_AWAY = 0.3  # of the usual RMS, in a capture's last two symbols
_EDGE_SYMBOLS = 6  # the first of a preamble, which show whether anything came before it


class Follower:
    """`row` is the next to be decoded. `period` is the clock's, averaged for much longer than in its loop."""

    def __init__(self, tracker: Tracker, row: int, lock_row: int, levels: Levels) -> None:
        self.lock_row, told = lock_row, tracker.lock.site.preamble if row == lock_row else NOTHING_TOLD
        self.tracker, self.lock, self.row, self.levels, self._told = tracker, tracker.lock, row, levels, told
        self.period, self._timed_blocks = tracker["period"], self.lock.blocks
        self._recent, self._calm_blocks = Trace.empty(), 0
        self._soft_fits = _SOFT_FITS
        self._fit_blocks = LONG_FIT_BLOCKS if self.lock.is_marginal else FIT_BLOCKS
        fitted_blocks = self.lock.blocks if len(told) else FIT_BLOCKS // 2
        self._expect(tracker["usual_error"], self._until_better(fitted_blocks))

    @classmethod
    def at_preamble(cls, lock: Lock, row: int) -> "Follower":
        levels = measure_levels(lock)
        tracker = Tracker(lock, levels.power)
        _prime(tracker)
        return cls(tracker, row, row, levels)

    @property
    def is_lost(self) -> bool:
        return self.tracker["strikes"] >= self.tracker.limits.most_strikes

    @property
    def next_blocks(self) -> int:
        """Runs grow while nothing happens: each has a fixed cost, but an upset wastes the rest of one."""
        return min(self._until_refit, max(self._calm_blocks, FIT_BLOCKS), _LONGEST_RUN)

    def rows_captured(self) -> int:
        """The rows whose windows fit in the samples so far. They may overhang a signal that has died away."""
        site, step, tracker = self.lock.site, self.lock.site.link.samples_per_symbol, self.tracker
        buffer, overhang = site.buffer, 0.0
        if buffer.ended and buffer.level(buffer.length - 2 * step, buffer.length)[1] < _DIED_AWAY * site.rms:
            overhang = max(0, (self.lock.position - site.near) / step)
        return self.row + buffer.windows_from(tracker["position"], self.period, site.link.tap_count, overhang)

    def segment(self, trace: Trace, origin: int, stop: int) -> Segment:
        tracker = self.tracker
        levels = (
            self.usual_error,
            tracker["usual_power"],
            tracker.limits.quiet_power,
            tracker.equaliser,
        )
        return Segment(
            self.lock, self.lock_row, trace, origin, origin, stop, tracker["mean"], self.period, *levels
        )

    def advance(self, helper: Executor, meanwhile: Callable[[], None]) -> Segment | None:
        """Decode the next run, or as much of it as was captured. It calls `meanwhile` once."""
        left = self.rows_captured() - self.row
        blocks = min(self.next_blocks, -(-left // BLOCK))
        if blocks >= _WORTH_TWO_THREADS and self.lock.is_verifiable and not len(self._told):
            trace = self.tracker.run_in_halves(blocks, self.period, helper, meanwhile)
        else:
            meanwhile()
            if blocks <= 0:
                return None
            trace = self.tracker.run(blocks, self._told)
        segment = self.segment(trace, self.row, self.row + min(len(trace.symbols), left))
        self.row += len(trace.symbols)
        self._told = self._told[len(trace.symbols) :]
        self._calm_blocks = self._calm_blocks + blocks if len(trace) == blocks else self._calm_blocks // 2
        self._learn(trace[: left // BLOCK])
        return segment

    def _until_better(self, fitted_blocks: int) -> int:
        """Blocks to the next refit, after a fit to that many."""
        if fitted_blocks >= self._fit_blocks:
            return _STEADY_BLOCKS
        return 2 * fitted_blocks if fitted_blocks < FIT_BLOCKS else self._fit_blocks

    def _expect(self, error: float, until_refit: int) -> None:
        self.usual_error, self._since_refit = max(error, LEAST_ERROR), 0
        self._until_refit = until_refit if self.lock.is_verifiable else _STEADY_BLOCKS
        self.tracker.expect(error)
        self.tracker.limits = tracking_limits(self.lock, error, self.levels)

    def _learn(self, trace: Trace) -> None:
        if self.is_lost or not len(trace):
            return
        if self.lock.steering != Steering.NONE and len(trace) > 1:
            positions, blocks = trace.log["position"], len(trace) - 1
            self._timed_blocks = min(self._timed_blocks, _STEADY_BLOCKS) + blocks
            measured = (positions[-1] - positions[0]) / blocks / BLOCK
            self.period += (measured - self.period) * blocks / self._timed_blocks
        if not self.lock.is_verifiable:
            self.tracker.centre(trace.log["position"][-FIT_BLOCKS:][0], self.tracker["position"])
            self._learn_softly(trace)
            return
        self._recent = (trace if len(trace) >= self._fit_blocks else self._recent + trace)[
            -self._fit_blocks :
        ]
        self._since_refit += len(trace)
        self._until_refit -= len(trace)
        is_worse = self.tracker["usual_error"] > self.tracker.limits.stop_error
        is_better = (
            self.tracker["usual_error"] < _BETTER * self.usual_error and self._since_refit >= FIT_BLOCKS
        )
        if is_worse or is_better or self._until_refit <= 0:
            self._refit(is_worse)

    def _learn_softly(self, trace: Trace) -> None:
        """A closed eye's filter came from one preamble, so it is fitted again as soon as there is enough."""
        if not self.lock.space or not self._soft_fits:
            return
        self._recent = (self._recent + trace[-LONG_FIT_BLOCKS:])[-LONG_FIT_BLOCKS:]
        if len(self._recent) < self._soft_fits[0]:
            return
        tracker, log, self._soft_fits = self.tracker, self._recent.log, self._soft_fits[1:]
        shares = log["power"] / self.levels.power
        is_usual = (shares > USUAL_POWERS[0]) & (shares < USUAL_POWERS[1]) & (log["is_bad"] == 0)
        if is_usual.mean() < _STEADY_SHARE or not are_varied(self._recent.decided).all():
            return
        inputs = _inputs(tracker, self.lock.space, self._recent)[np.repeat(is_usual, BLOCK)]
        slicer = link_slicer(self.lock.site.link)
        if found := fit_softly(self.lock.space, inputs, tracker.equaliser, slicer, self.levels.noise):
            tracker.steer_towards(found[1])
            tracker.load(found[0])
            self.levels = replace(self.levels, power=tracker["usual_power"])

    def _refit(self, is_worse: bool) -> None:
        """Fit to the latest decisions. A worsening gets a short fit at once, and longer ones follow it."""
        blocks = min(self._since_refit, FIT_BLOCKS) // 4 if is_worse else self._since_refit
        recent = self._recent[-max(blocks, _FEWEST_FIT_BLOCKS) :]
        errors = recent.log["error"]
        is_sound = (recent.log["is_bad"] == 0) & (errors < GLITCH * np.median(errors))
        error = float(errors[is_sound].mean()) if is_sound.any() else self.usual_error
        self.tracker.centre(recent.log["position"][0], self.tracker["position"])
        if self.lock.space and (found := fit_to_trace(self.tracker, self.lock.space, recent, is_sound)):
            self.tracker.load(found.equaliser)
            error = min(error, found.unbiased_error)
        self._expect(error, self._until_better(len(recent)))


def fit_to_trace(tracker: Tracker, space: TapSpace, trace: Trace, is_sound: np.ndarray) -> Fit | None:
    """The tracker's equaliser fitted to its decisions in the sound blocks, if enough of those are varied."""
    is_used = is_sound & are_varied(trace.decided)
    if is_used.sum() < _FEWEST_FIT_BLOCKS - 1:
        return None
    return fit(
        space, _inputs(tracker, space, trace), trace.decided, tracker.equaliser, np.repeat(is_used, BLOCK)
    )


def _inputs(tracker: Tracker, space: TapSpace, trace: Trace) -> ComplexArray:
    site, log = tracker.lock.site, trace.log
    retimed = Retimed(site.link, site.buffer, tracker["mean"], log["position"], tracker["period"])
    return retimed.inputs(
        space.basis, symbol_weights(log["gain"], log["phase"], site.convention.turn(site.link))
    )


def _prime(tracker: Tracker) -> None:
    """Give the first symbols their feedback: the end of whatever came before, unless that was silence."""
    preamble, early = tracker.lock.site.preamble, tracker.held()
    early.skip(-BLOCK)
    early.run(1)
    primed = tracker.held()
    primed.take_decisions(early)
    with_past, without = (
        np.linalg.norm(trial.run(1, preamble).symbols[:_EDGE_SYMBOLS] - preamble[:_EDGE_SYMBOLS])
        for trial in (primed, tracker.held())
    )
    if with_past < without:
        tracker.take_decisions(early)
