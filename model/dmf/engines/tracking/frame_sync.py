"""Checking each preamble against the decoded rows, and asking for a new lock where they disagree."""

from typing import NamedTuple

import numpy as np

from dmf.engines.tracking import edges
from dmf.engines.tracking.draft import Draft
from dmf.engines.tracking.finder import CLOCK_DOUBT, LEAST_SLACK, Finder
from dmf.engines.tracking.follower import Follower
from dmf.engines.tracking.kernel import Steering
from dmf.engines.tracking.limits import preamble_error
from dmf.engines.tracking.lock import Lock
from dmf.link.errors import NoFrameError
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job
from dmf.receive.preambles import Preambles
from dmf.receive.search import AS_GOOD, leading
from dmf.receive.sync import Match
from dmf.receive.timeline import EDGE_ROWS

_CLOCK_DRIFT = 20e-6  # by how much a measured clock may have changed while there was no lock
_SCANNED_ROWS = 1 << 14  # at once, for a preamble
_RAREST_RETRY = 256  # frames between tries to open a closed eye
_CLEARER = 0.75  # of a closed eye's error against decisions, at which it is worth another try at once
_BETTER = 0.4  # of the error on a preamble, for a filter that was fitted to it to replace one that was not


class NewLock(NamedTuple):
    lock: Lock
    row: int  # of its preamble


class FrameSync:
    """Knows where rows lie in the samples, from the last row that was shown to be in place."""

    def __init__(self, job: Job, draft: Draft, finder: Finder, first: Follower) -> None:
        self._job, self._timeline, self._draft, self._finder = job, job.timeline, draft, finder
        self._significance = first.lock.site.significance
        self._anchor_row, self._anchor_sample, self._scanned = first.row, first.lock.site.near, 0
        self._fraction = 0.0  # of a period, by which frames lag their rows since an idle time of any length
        self.start_at(first)

    def start_at(self, follower: Follower) -> None:
        """A new lock goes on from its preamble."""
        self.follower, self._frames, self._tried_error = follower, 0, follower.usual_error
        fraction = self._periods_at(follower.lock.site.near) - follower.row
        self._fraction = fraction if abs(fraction) <= 1 / 2 else 0.0
        self._preambles = Preambles(follower.lock.site.preamble, self._finder.search.copies)
        self._pass(follower.row, follower.lock.site.near)

    def sample_at(self, row: int) -> float:
        """Where the CMF's window for that row would start."""
        return self._anchor_sample + (row - self._anchor_row) * self.follower.period

    def is_on_time(self, row: int) -> bool:
        return not (row - self._timeline.last_preamble) % self._timeline.frame_symbols

    def give_up_before(self, row: int) -> None:
        """Rows before that one have waited too long for a preamble."""
        if row > self._anchor_row and self._draft.lost_row is None:
            self._anchor_row, self._anchor_sample = row, self._match_at(row).start
        self._finder.skip_to(self.sample_at(row))

    def check(self, stop: int, is_last_chance: bool) -> Waiting[NewLock | None]:
        """Mark the preambles before that row. One that is overdue, or may be anywhere, is searched for."""
        timeline, is_lost = self._timeline, self._draft.lost_row is not None
        last_start = stop if is_lost else stop - self._preambles.length
        while True:
            if timeline.knows_frame_length:
                if better := (yield from self._confirm_due(last_start)):
                    return better
                is_overdue = timeline.last_preamble + timeline.frame_symbols <= last_start
                if not is_overdue and not (is_last_chance and self._draft.glitches):
                    return None
                if not is_overdue and timeline.loops:  # only a glitch can have brought the next one forward
                    self._finder.skip_to(
                        self.sample_at(self._draft.glitches[0].first - self._preambles.length)
                    )
            last = timeline.last_preamble
            is_steady = self.follower.lock.is_verifiable and not self._draft.glitches
            found = yield from self._scan_symbols(stop) if is_steady else self.scan_samples(last_start)
            if found or timeline.last_preamble == last:
                return found

    def scan_samples(self, stop: int) -> Waiting[NewLock | None]:
        """Search up to that row, or until a preamble is found. One that the output shows is only marked."""
        last = self._timeline.last_preamble
        while self._timeline.last_preamble == last:
            if not (matches := (yield from self._finder.matches_before(self.sample_at(stop)))):
                break
            if found := (yield from self._examine(matches)):
                return found
        return None

    def _scan_symbols(self, stop: int) -> Waiting[NewLock | None]:
        """In a steady open eye the decisions show every preamble, and far sooner than the samples do."""
        draft, preambles, last = self._draft, self._preambles, self._timeline.last_preamble
        while (first := max(self._scanned, draft.settled)) + preambles.length <= stop:
            symbols = draft.take(np.arange(first, min(first + _SCANNED_ROWS, stop)))
            self._scanned = first + len(symbols) - preambles.length + 1
            for row in (first + preambles.find(symbols, self.follower.usual_error)).tolist():
                if not preambles.is_copy(draft.take(preambles.context_rows(row))):
                    found = yield from self._examine([self._match_at(row)], row)
                    if found or self._timeline.last_preamble != last:
                        return found
        return None

    def _confirm_due(self, last_start: int) -> Waiting[NewLock | None]:
        """Mark the preambles that came on time, one after another."""
        timeline = self._timeline
        due = np.arange(
            timeline.last_preamble + timeline.frame_symbols, last_start + 1, timeline.frame_symbols
        )
        if not len(due) or due[0] < self._draft.settled:
            return None
        rows = due[: np.append(self._are_shown(due), False).argmin()].tolist()
        if rows and self.follower.lock.steering != Steering.MOMENTS:
            self._mark(rows)
            return None
        for row in rows:
            if better := (yield from self._confirm(row)):
                return better
        return None

    def _confirm(self, row: int) -> Waiting[NewLock | None]:
        """Mark a preamble that the output shows. In a closed eye, now and then try for a better lock."""
        lock, error = self.follower.lock, self.follower.tracker["usual_error"]
        self._frames = frames = self._frames + 1
        is_due = frames.bit_count() == 1 or not frames % _RAREST_RETRY or error < _CLEARER * self._tried_error
        if lock.steering == Steering.MOMENTS and is_due:
            self._tried_error = min(self._tried_error, error)
            rival = yield from self._lock_to(self._match_at(row))
            misses = self._draft.take(row + np.arange(len(lock.site.preamble))) - lock.site.preamble
            if rival and (rival.is_open or preamble_error(rival) < _BETTER * np.mean(np.abs(misses) ** 2)):
                return NewLock(rival, row)
        self._mark([row])
        return None

    def _examine(self, matches: list[Match], decoded_row: int | None = None) -> Waiting[NewLock | None]:
        """Take the first match that is a preamble. It needs a new lock unless the output shows it."""
        draft, timeline = self._draft, self._timeline
        for match in leading(matches):
            row = self._place(self._periods_at(match.start) if decoded_row is None else decoded_row)
            if row < max(timeline.last_preamble + self._job.known.train, draft.settled):
                continue
            is_likely = self.is_on_time(row) or match.significance > AS_GOOD * self._significance
            if self._are_shown(np.array([row]))[0]:
                if is_likely:
                    return (yield from self._confirm(row))
            elif (lock := (yield from self._lock_to(match))) and (lock.is_open or is_likely):
                return NewLock(lock, row)
        return None

    def _periods_at(self, sample: int) -> float:
        return self._anchor_row + self._fraction + (sample - self._anchor_sample) / self.follower.period

    def _place(self, periods: float) -> int:
        """The row of a preamble. One that is nearly on time is taken to be, if the lock may have slipped."""
        timeline, draft, lock = self._timeline, self._draft, self.follower.lock
        offset = abs(self.follower.period / lock.site.link.samples_per_symbol - 1)
        doubt = _CLOCK_DRIFT if lock.is_verifiable else CLOCK_DOUBT + offset
        row = timeline.place(periods, LEAST_SLACK + doubt * (periods - self._anchor_row))
        if row == round(periods) or not lock.is_verifiable:
            return row
        end = timeline.last_preamble + timeline.frame_symbols
        if periods > row and draft.settled <= end < draft.stop:
            around = draft.take(np.arange(end - EDGE_ROWS, end + 1))
            if edges.ends_with_silence(draft.segment_at(end - 1), around):
                return round(periods)  # the frame was whole, so its lateness is idle time
        return row if timeline.loops or draft.glitches else round(periods)

    def _are_shown(self, rows: np.ndarray) -> np.ndarray:
        return self._preambles.are_at_start(
            self._draft.take_in_lock(rows[:, None] + np.arange(self._preambles.length))
        )

    def _mark(self, rows: list[int]) -> None:
        self._draft.mark_preambles(rows)
        self._pass(rows[-1], self._match_at(rows[-1]).start)

    def _pass(self, row: int, sample: int) -> None:
        self._anchor_row, self._anchor_sample = row, sample
        self._scanned = row + self._job.known.train
        self._finder.go_on_from(self.sample_at(self._scanned))

    def _match_at(self, row: int) -> Match:
        segment = self._draft.segment_at(row)
        return Match(round(segment.first_sample(row)), self._significance, segment.convention)

    def _lock_to(self, match: Match) -> Waiting[Lock | None]:
        try:
            return (yield from self._finder.lock_to([match]))
        except NoFrameError:
            return None
