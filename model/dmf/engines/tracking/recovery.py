"""Getting a lock back with no preamble: going on from where it was lost, and back from where it is found."""

import math
from collections.abc import Iterator

import numpy as np

from dmf.dsp.changes import last_change
from dmf.dsp.feedback import BLOCK
from dmf.dsp.loops import YOUNGEST_AGE
from dmf.engines.tracking.edges import blocks_with_signal, failure_odds
from dmf.engines.tracking.fitting import TapSpace
from dmf.engines.tracking.follower import Follower, fit_to_trace
from dmf.engines.tracking.kernel import LOSS_BLOCKS, Steering
from dmf.engines.tracking.limits import worst_error
from dmf.engines.tracking.lock import OPEN_ERROR
from dmf.engines.tracking.segment import Segment
from dmf.engines.tracking.tracker import Tracker
from dmf.link.qam import constellation
from dmf.link.slicer import closed_eye_error

_TRIAL_BLOCKS = 3  # of which the first lets the loops and the feedback settle
_PROBE_BLOCKS = 2 * _TRIAL_BLOCKS  # the best trial must hold for as long again
LONGEST_STEP = 32 * BLOCK  # rows between probes
_QUIET_STEP, _QUIET_PROBES = 16, 16  # in silence: blocks in a step, and steps between probes
_REFIT_BLOCKS = 24  # that a blind refit takes, besides a probe's
_FEWEST_REFITS, _MOST_REFITS = 8, 24
_STALLED = 0.995  # a round of it must bring the error below this share
_CLOSED_AGE = 40.0  # blocks: the loops of a closed eye start again at this
_RESUMED_ERROR = 0.5  # in closed eyes: well below where lock is lost, so that it does not come and go
_AS_BEFORE = 1.3  # over the usual error: a trial this good needs no rival
_NOISY_AS_BEFORE = 1.1  # the same in an eye so noisy that no lock at all would give little more
_PULL_IN = 0.6  # of the turn that takes the outermost point to its neighbour: the step of the timing search
_BACKWARD_AGE = 6.0  # blocks: the loops must follow a fade, and their jitter does not reach the output
_BACKWARD_INTEGRAL = 0.1  # the share of each timing correction that goes to the period
_LEAD_BLOCKS = 2  # before the earliest good block: one to settle, and one that may be good in part


class Outage:
    """The time after a lock was lost. Its clock coasts, and now and then its taps are tried again."""

    def __init__(self, lost: Follower, lost_row: int) -> None:
        self._lost, self._lost_row = lost, lost_row
        self._heard, self._stop = lost_row, lost.row
        self._failures = self._silent_steps = 0
        self.is_at_end = False

    @property
    def samples_needed(self) -> int:
        return _coasted(self._lost, self._stop).span(LONGEST_STEP // BLOCK)[1]

    def next_stop(self) -> int:
        """Step on, and give the row reached. Steps grow while probes fail; a backfill makes up for it."""
        blocks = _QUIET_STEP if self._silent_steps else _PROBE_BLOCKS * (1 + self._failures // 2)
        self._stop, end = self._stop + min(blocks * BLOCK, LONGEST_STEP), self._lost.rows_captured()
        self.is_at_end, self._stop = self._stop >= end, min(self._stop, end)
        return self._stop

    def listen(self) -> int | None:
        """The row at which the last signal in this step ends, if there was any."""
        first, self._heard = max(self._heard - _TRIAL_BLOCKS * BLOCK, self._lost_row), self._stop
        row = last_signal(self._lost, first, self._stop)
        has_signal = row == self._stop
        self._silent_steps, self._failures = (
            (0, self._failures + 1) if has_signal else (self._silent_steps + 1, 0)
        )
        return row

    def probe(self) -> Follower | None:
        """The same taps, if they work again up to the row reached, at any gain and a timing near by."""
        lost, row = self._lost, self._stop - _PROBE_BLOCKS * BLOCK
        if row <= self._lost_row or (self._silent_steps % _QUIET_PROBES > 1 and not self.is_at_end):
            return None
        start = _coasted(lost, row)
        start.centre(*start.span(_PROBE_BLOCKS))
        powers = start.held().run(_PROBE_BLOCKS).log["power"]
        if not powers.min():
            return None
        gain, found = start["gain"] * math.sqrt(lost.levels.power / powers[:_TRIAL_BLOCKS].mean()), None
        if lost.lock.is_verifiable:
            found = _best_trial(start, gain, lost.usual_error)
            may_refit = self._failures.bit_count() == 1 and row - _REFIT_BLOCKS * BLOCK > self._lost_row
            if not found and lost.lock.space and (may_refit or (self.is_at_end and self._failures)):
                found = _refitted(
                    start, gain, lost.lock.space, min(_REFIT_BLOCKS, (row - self._lost_row) // BLOCK)
                )
        elif powers.min() >= start.limits.quiet_power:
            found = start
            found.restart(_CLOSED_AGE, gain=None if lost.lock.steering == Steering.NONE else gain)
            found.run(_PROBE_BLOCKS)
        return Follower(found, self._stop, lost.lock_row, lost.levels) if found else None


def last_signal(follower: Follower, first: int, stop: int) -> int | None:
    """The row at which the last signal in those rows ends, by the power at the pair's output."""
    if (blocks := (stop - first) // BLOCK) < 1:
        return None
    listener = _coasted(follower, stop - blocks * BLOCK).held()
    listener.centre(*listener.span(blocks))
    heard = blocks_with_signal(listener.run(blocks).log["power"], follower.tracker.limits.quiet_power)
    return stop - (blocks - heard) * BLOCK if heard else None


def _coasted(lost: Follower, row: int) -> Tracker:
    """The lost tracker at that row, if its clock has kept its rate. It never stops a run early."""
    tracker = lost.tracker.fork(most_strikes=math.inf, stop_error=math.inf)
    tracker.set_period(lost.period)
    tracker.skip(row - lost.row)
    return tracker


def _refitted(start: Tracker, gain: float, space: TapSpace, blocks: int) -> Tracker | None:
    """After a small change of channel most decisions are still right, and fitting to them opens the eye."""
    tracker, errors = start.fork(), [math.inf]
    tracker.restart(_BACKWARD_AGE, gain=gain)
    tracker.skip(-blocks * BLOCK)
    for _ in range(_MOST_REFITS):
        trace = tracker.held().run(blocks + _PROBE_BLOCKS)
        found = fit_to_trace(tracker, space, trace, np.ones(len(trace), bool))
        if not found or (found.error > _STALLED * errors[-1] and len(errors) > _FEWEST_REFITS):
            break
        tracker.load(found.equaliser)
        errors.append(found.error)
    tracker.skip(blocks * BLOCK)
    return (
        _best_trial(tracker, gain, errors[-1])
        if errors[-1] < _RESUMED_ERROR * closed_eye_error(start.lock.site.link)
        else None
    )


def _best_trial(start: Tracker, gain: float, usual_error: float) -> Tracker | None:
    """A blind phase search. Of timings a quarter turn apart it takes the nearest. A preamble checks it."""
    site = start.lock.site
    closed, carrier = closed_eye_error(site.link), abs(site.convention.carrier(site.link))

    def trial(later: float, gain: float, believed_error: float) -> tuple[float, Tracker]:
        tracker = start.fork(bad_error=math.inf, quiet_power=0.0, believed_error=believed_error)
        tracker.restart(YOUNGEST_AGE, later, gain)
        error = float(tracker.run(_TRIAL_BLOCKS).log["error"][1:].mean())
        return error * (1 + abs(later) * carrier / math.pi), tracker

    trials = [trial(0, each, start.limits.believed_error) for each in (start["gain"], gain)]
    if min(cost for cost, _ in trials) > _AS_BEFORE * usual_error:
        turn = _PULL_IN * math.sqrt(6 * closed) / np.abs(constellation(site.link)).max()
        reach = min(math.pi / carrier, site.link.samples_per_symbol / 2)
        count = math.ceil(reach * carrier / min(turn, math.pi / 8))
        trials += [trial(later, gain, 0.0) for later in np.linspace(-reach, reach, 2 * count + 1)]
    best = min(trials, key=lambda each: each[0])[1].fork(believed_error=start.limits.believed_error)
    errors = best.run(_PROBE_BLOCKS - _TRIAL_BLOCKS).log["error"]
    worst = max(OPEN_ERROR * closed, _NOISY_AS_BEFORE * usual_error)
    if errors.mean() > max(_RESUMED_ERROR * closed, min(_AS_BEFORE * usual_error, worst)):
        return None
    best.restart(_BACKWARD_AGE)
    best.set_period(start["period"])
    best.expect(float(errors.mean()))
    return best


def backfill(follower: Follower, floor: int) -> Iterator[Segment]:
    """Decode the rows just before a follower's, as far back as its taps work, but not before `floor`.

    Feedback needs the past, so it first steps back a block at a time, and then runs forwards from there.
    Each segment replaces the end of the one before.
    """
    footholds = _footholds(follower, floor)
    failed_row = None
    while footholds:
        row, tracker = footholds.pop()
        if failed_row is not None and row < failed_row:
            continue
        lead = _LEAD_BLOCKS if failed_row is None else 1
        origin = row - lead * BLOCK
        tracker.skip(origin - row)
        trace = tracker.run((follower.row - origin) // BLOCK)
        segment, first = follower.segment(trace, origin, origin + len(trace.symbols)), origin + BLOCK
        if failed_row is None and follower.lock.is_open:
            start = trace.symbols[BLOCK : (lead + 1) * BLOCK]
            first += len(start) - last_change(failure_odds(segment, start[::-1]))[0]
        if (first := max(first, floor)) < segment.stop:
            yield segment.cut(first, segment.stop)
        if segment.stop == follower.row:
            return
        failed_row = segment.stop - BLOCK * int(tracker["bad_blocks"])


def _footholds(follower: Follower, floor: int) -> list[tuple[int, Tracker]]:
    """The blocks before a follower's on which its taps work, latest first, each with a tracker."""
    is_steered = follower.lock.is_verifiable
    bad_error = worst_error(follower.lock, follower.usual_error) if is_steered else math.inf
    anchor = follower.tracker.fork(most_strikes=float(LOSS_BLOCKS), stop_error=math.inf, bad_error=bad_error)
    row, found, misses = follower.row, [], 0
    while row > floor and misses < LOSS_BLOCKS:
        trial = anchor.fork()
        trial.skip(-2 * BLOCK)
        if is_steered:
            trial.restart(_BACKWARD_AGE)
        is_good = not trial.run(2).log["is_bad"][1]
        row, misses = row - BLOCK, 0 if is_good else misses + 1
        if is_good and is_steered:
            correction = trial["position"] - anchor["position"]
            anchor.restart(_BACKWARD_AGE, correction, trial["gain"])
            anchor.set_period(anchor["period"] - _BACKWARD_INTEGRAL * correction / BLOCK)
        anchor.skip(-BLOCK)
        if is_good:
            found.append((row, anchor.fork()))
    return found
