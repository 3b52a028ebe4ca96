"""The adaptation controller: which taps the guard or the solver works on, and which of them go into use.

It acts only at the tracker's plans, so nothing here depends on how long a kernel or a job takes.
"""

import sys
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core import guard, solver
from dmf.golden.core.detector import Detection
from dmf.golden.core.settings import Mode, Settings, Source
from dmf.golden.core.state import ADOPT, ANCHOR, LOCKED
from dmf.golden.core.tracker import Tracker
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

Candidate = Callable[[], IntArray]
_ALLOWED = {
    Mode.ADAPTIVE: {Source.PREDICTED, Source.MATCHED},
    Mode.BLIND: {Source.CURRENT, Source.PREDICTED, Source.MATCHED},
    Mode.MATCHED: {Source.MATCHED},
    Mode.MANUAL: {Source.OVERRIDE},
}


def matched_codes(link: LinkConfig) -> IntArray:
    """The CMF as a candidate, with no feedback: shape (taps + 6, 2)."""
    taps = np.pad(matched_taps(link), (0, FEEDBACK_TAPS))
    return TAP.quantise(np.stack([taps.real, taps.imag], axis=1))


def oriented(taps: IntArray, flipped: bool) -> IntArray:
    """For a transmitter whose Q is flipped, the conjugate. Inverting the bits of Q cannot overflow."""
    return taps ^ np.array([0, -int(flipped)])


class Controller:
    """In adaptive mode a job is a solve. In the others it is the guard's verdict on one candidate."""

    def __init__(self, link: LinkConfig, size: d.Dimensions, settings: Settings, tracker: Tracker) -> None:
        self._size, self._settings, self._tracker = size, settings, tracker
        self._stride, self._band = link.samples_per_symbol, d.band_taps(link)
        self._solves = settings.mode == Mode.ADAPTIVE
        matched = matched_codes(link)
        override = np.zeros_like(matched) if settings.override is None else settings.override
        self._candidates: dict[Source, Candidate] = {
            Source.MATCHED: matched.copy,
            Source.OVERRIDE: override.copy,
        }
        self._pending: set[Source] = set()
        self._source = Source.CURRENT
        self._verdict = guard.Verdict(0, 0, matched)
        self._solution: Callable[[], solver.Solution | None] = lambda: None
        self._found = Detection(0, 0, 0, 0, False)
        self._stored: IntArray = np.zeros(0, np.int16)
        self._gain = self._bar = self._best = self._timing = self._fresh = self._plans_left = 0
        self._acquiring = self._anchored = self._first_job = self._moved = False
        self.tap_source = Source.CURRENT
        self.first_frame_sample: int | None = None
        self.solutions = self.solver_error = 0  # that have gone into use, and the last one's error

    @property
    def idle_plans(self) -> int:
        """How many plans may pass before a job needs attention."""
        if not self._plans_left:
            return sys.maxsize
        return max(self._plans_left - (d.OFFER_BLOCKS if self._solves else 1), 0)

    def skip(self, plans: int) -> None:
        self._plans_left = max(self._plans_left - plans, 0)

    def before_plan(
        self, found: tuple[Detection, IntArray] | None, rescore: bool, prediction: Candidate | None
    ) -> None:
        """Take what has happened since the last plan. `found` comes with its stored samples."""
        is_due, rival = not self.idle_plans, self._found.match + (self._found.match >> d.RIVAL_SHIFT)
        self.skip(1)
        if found and (not self._acquiring or found[0].match > rival):
            self._acquire(*found)
        elif is_due and self._solves:
            self._offer_solution()
        elif is_due:
            self._conclude()
        if rescore and self._fresh:
            self._pending.add(Source.CURRENT)
        if prediction is not None:
            self._candidates[Source.PREDICTED] = prediction
            if self._fresh:
                self._pending |= {Source.PREDICTED, Source.MATCHED}
                self._fresh -= 1

    def after_plan(self) -> None:
        """Start a job on the next candidate, if none is under way."""
        if self._plans_left:
            return
        self._pending &= _ALLOWED[self._settings.mode] & self._candidates.keys()
        if not self._pending:
            return
        self._source = min(self._pending)
        self._pending.remove(self._source)
        candidate = self._candidates[self._source]
        if self._solves:
            # A core that tracks well takes no solution, so each is worked out only when it is asked for.
            self._solution = cache(partial(self._solve, candidate))
            self._pending.clear()
            self._plans_left = self._size.solve_blocks + d.OFFER_BLOCKS - 1
        else:
            flipped = self._found.flipped and self._source in (Source.PREDICTED, Source.MATCHED)
            taps, preamble = oriented(candidate(), flipped), self._settings.preamble
            self._verdict = guard.score(self._stored, self._gain, preamble, taps, self._stride)
            # The first verdict waits, as a solution must, until its preamble is about to leave the delay.
            self._plans_left = self._size.solve_blocks if self._first_job else self._size.job_blocks
        self._first_job = False

    def _acquire(self, detection: Detection, stored: IntArray) -> None:
        locked = self._tracker["state"] == LOCKED
        self._found, self._stored = detection, stored
        if self._solves or not locked:
            self._gain = min(self._size.gain_numerator // max(detection.level, 1), (1 << d.GAIN_W) - 1)
        self._bar = self._best = d.CERTAIN_ERROR if locked else d.PLAUSIBLE_ERROR
        self._pending, self._plans_left = set(Source), 0
        self._acquiring, self._anchored, self._first_job, self._moved = True, False, True, False
        self._fresh = 0 if self._solves else d.FRESH_PREDICTIONS

    def _solve(self, candidate: Candidate) -> solver.Solution | None:
        start, band = (oriented(taps, self._found.flipped) for taps in (candidate(), self._band))
        preamble, qam_code = self._settings.preamble, self._settings.qam_code
        return solver.solve(self._stored, self._gain, preamble, qam_code, start[:-FEEDBACK_TAPS], band)

    def _offer_solution(self) -> None:
        """A core in lock takes only a solution that locks, and only if its frame or its channel has moved.

        Where the frame alone has moved, it first keeps its taps, and so loses no symbol. If the preamble then
        fails to show, as when the polarity has changed, it takes the solution at its last chance.
        """
        self._acquiring = bool(self._plans_left)
        spare_bits = 2 * (2 - self._settings.qam_code)
        locked = self._tracker["state"] == LOCKED
        in_place = self._tracker.confirmed or (self._moved and self._plans_left > 0)
        bar = self._tracker["recent_error"] >> d.TROUBLE_SHIFT
        troubled = bar > self.solver_error or bar >> spare_bits > d.CLEAR_POWER
        if (locked and in_place and not troubled) or (solution := self._solution()) is None:
            return
        locks = solution.error >> spare_bits < d.SOLVED_POWER
        if locked and locks and not troubled and self._plans_left == d.OFFER_BLOCKS - 1:
            self._tracker.move_frame(self._anchor(0)[1])
            self._moved = True
        elif not locked or (locks and (not in_place or bar > solution.error)):
            self._adopt(solution.taps, 0, locks, solution.rate(self._size, self._found.flipped))
            self._acquiring, self._plans_left = False, 0
            self.solutions, self.solver_error = self.solutions + 1, solution.error

    def _conclude(self) -> None:
        source, verdict = self._source, self._verdict
        self._acquiring &= source < Source.MATCHED  # until every candidate has had its turn
        to_beat = self._bar if source == Source.CURRENT else self._best
        margin = verdict.error >> d.MARGIN_SHIFT if source == Source.CURRENT else 0
        self._best = verdict.error - margin if verdict.error < to_beat else to_beat
        if verdict.error < to_beat and not (source == Source.CURRENT and self._anchored):
            self._adopt(verdict.taps, verdict.timing, False, 0)

    def _anchor(self, timing: int) -> tuple[int, int]:
        """The least jump that puts the next plan's block on that timing, and its place in the frame."""
        late = self._tracker.planned_start - self._found.first_sample - timing
        jump = (self._stride // 2 - late) % self._stride - self._stride // 2
        return jump, (late + jump) // self._stride % self._size.frame_symbols

    def _adopt(self, taps: IntArray, timing: int, locks: bool, rate: int) -> None:
        """A solution's timing is that of the middle of its symbols. `rate` carries it to the next block."""
        jump, position = (timing - self._timing, 0) if self._anchored else self._anchor(timing)
        if self.first_frame_sample is None:
            self.first_frame_sample = self._found.first_sample + timing
        self._tracker.offer(
            taps,
            action=ADOPT if self._anchored else ANCHOR,
            new_gain=self._gain,
            new_locks=locks,
            new_flipped=self._found.flipped,
            new_rate=rate,
            new_fraction=rate * (d.OFFER_BLOCKS - 1 - self._plans_left - d.CENTRE_BLOCKS),
            new_jump=jump,
            new_position=position,
        )
        self._timing, self._anchored, self.tap_source = timing, True, self._source
        self._candidates[Source.CURRENT] = lambda: self._tracker.taps
