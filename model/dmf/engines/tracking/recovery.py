"""Getting a lock back with no preamble: going on from where it was lost, and back from where it is found."""

import math
from dataclasses import replace

import numpy as np

from dmf.dsp.feedback import BLOCK
from dmf.dsp.loops import YOUNGEST_AGE
from dmf.engines.tracking.draft import Segment
from dmf.engines.tracking.edges import rows_before_failure
from dmf.engines.tracking.follower import Follower
from dmf.engines.tracking.kernel import LOSS_BLOCKS, SETTLED_AGE, Steering
from dmf.engines.tracking.tracker import Tracker
from dmf.link.qam import constellation
from dmf.link.slicer import closed_eye_error

_TRIAL_BLOCKS = 3  # of which the first lets the loops and the feedback settle
PROBE_BLOCKS = 2 * _TRIAL_BLOCKS  # the best trial must hold for as long again
_RESUMED_ERROR = 0.5  # in closed eyes: well below where lock is lost, so that it does not come and go
_AS_BEFORE = 1.3  # over the usual error: a trial this good needs no rival
_PULL_IN = 0.6  # of the turn that takes the outermost point to its neighbour: the step of the timing search
_BACKWARD_AGE = 6.0  # blocks: the loops must follow a fade, and their jitter does not reach the output
_BACKWARD_INTEGRAL = 0.1  # the share of each timing correction that goes to the period
_LEAD_BLOCKS = 2  # before the earliest good block: one to settle, and one that may be good in part


def resume(lost: Follower, row: int) -> Follower | None:
    """The same taps, if they work again for PROBE_BLOCKS from that row, at any gain and a timing near by."""
    lock, start = lost.lock, coasted(lost, row)
    start.centre(*start.span(PROBE_BLOCKS))
    powers = start.held().run(PROBE_BLOCKS).log["power"]
    if not powers.min():
        return None
    gain = start["gain"] * math.sqrt(lost.levels.power / powers[:_TRIAL_BLOCKS].mean())
    if lock.is_verifiable:
        found = _best_trial(start, gain, lost.usual_error)
    elif powers.min() >= start.limits.quiet_power:
        start.restart(2 * SETTLED_AGE, gain=None if lock.steering == Steering.NONE else gain)
        start.run(PROBE_BLOCKS)
        found = start
    else:
        found = None
    return Follower(found, row + PROBE_BLOCKS * BLOCK, lost.lock_row, lost.levels) if found else None


def coasted(lost: Follower, row: int) -> Tracker:
    """The lost tracker at that row, if its clock has kept its rate. It never stops a run early."""
    tracker = lost.tracker.fork(most_strikes=math.inf, stop_error=math.inf)
    tracker.set_period(lost.period)
    tracker.skip(row - lost.row)
    return tracker


def _best_trial(start: Tracker, gain: float, usual_error: float) -> Tracker | None:
    """A blind phase search. Of timings a quarter turn apart it prefers the nearest, and a preamble must check it."""
    site = start.lock.site
    closed, carrier = closed_eye_error(site.link), abs(site.convention.carrier(site.link))

    def trial(later: float, gain: float, burst_error: float) -> tuple[float, Tracker]:
        tracker = start.fork(bad_error=math.inf, quiet_power=0.0, burst_error=burst_error)
        tracker.restart(YOUNGEST_AGE, later, gain)
        error = float(tracker.run(_TRIAL_BLOCKS).log["error"][1:].mean())
        return error * (1 + abs(later) * carrier / math.pi), tracker

    trials = [trial(0, each, start.limits.burst_error) for each in (start["gain"], gain)]
    if min(cost for cost, _ in trials) > _AS_BEFORE * usual_error:
        turn = _PULL_IN * math.sqrt(6 * closed) / np.abs(constellation(site.link)).max()
        reach = min(math.pi / carrier, site.link.samples_per_symbol / 2)
        count = math.ceil(reach * carrier / min(turn, math.pi / 8))
        trials += [trial(later, gain, math.inf) for later in np.linspace(-reach, reach, 2 * count + 1)]
    best = min(trials, key=lambda each: each[0])[1].fork(burst_error=start.limits.burst_error)
    errors = best.run(PROBE_BLOCKS - _TRIAL_BLOCKS).log["error"]
    if errors.mean() > max(_RESUMED_ERROR * closed, min(_AS_BEFORE * usual_error, start.limits.mended_error)):
        return None
    best.restart(_BACKWARD_AGE)
    best.set_period(start["period"])
    best.expect(float(errors.mean()))
    return best


def backfill(follower: Follower, floor: int) -> Segment | None:
    """Decode the rows just before a follower's, as far back as its taps work, but not before `floor`.

    Feedback needs the past, so it steps back a block at a time to find where to start, then runs forwards.
    """
    anchor = follower.tracker.fork(most_strikes=math.inf, stop_error=math.inf)
    row, earliest, misses = follower.row, None, 0
    is_steered = follower.lock.is_verifiable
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
            earliest = row, anchor.fork()
    if earliest is None:
        return None
    origin, tracker = earliest[0] - _LEAD_BLOCKS * BLOCK, earliest[1]
    tracker.skip(-_LEAD_BLOCKS * BLOCK)
    segment = follower.segment(tracker.run((follower.row - origin) // BLOCK), origin, follower.row)
    first = origin + BLOCK
    if follower.lock.is_open and (
        segment.trace.log["is_bad"][1] or segment.trace.log["error"][1] > 2 * follower.usual_error
    ):
        lead = segment.trace.symbols[BLOCK : (_LEAD_BLOCKS + 1) * BLOCK]
        first += len(lead) - rows_before_failure(segment, lead[::-1])
    return replace(segment, first=max(first, floor))
