"""Searching the samples for preambles, and having an engine lock to them."""

import math
from typing import NamedTuple

from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.limits import preamble_error
from dmf.engines.tracking.lock import Acquirer, Lock, Site
from dmf.engines.tracking.retiming import lookaround
from dmf.receive.buffer import Waiting
from dmf.receive.copies import CONTEXT_SYMBOLS
from dmf.receive.engine import Job
from dmf.receive.payload import UnreadablePayloadError
from dmf.receive.search import AS_GOOD, Search, leading
from dmf.receive.sync import Match

CLOCK_DOUBT = 300e-6  # by how much two clocks may differ, where that has not been measured
LEAST_SLACK = 2.0  # symbols, by which a change of channel may move a preamble's match
_LEVEL_BLOCKS = 4  # over which a site's DC and RMS are taken
_MOST_UNREADABLE = 4  # frames, before a capture is refused
_FAST_CLOCK = 1.01  # more than any clock offset, so that an engine's samples are there


class FirstLock(NamedTuple):
    lock: Lock
    origin: int  # the sample of row 0. It is an earlier preamble's if that one's payload was unreadable


class Finder:
    def __init__(self, job: Job, acquirer: Acquirer, held_rows: int) -> None:
        """`held_rows` is how far back the buffer may be asked to reach."""
        self._job, self._acquirer, self._held_rows = job, acquirer, held_rows
        self.search = Search(job.link, job.buffer, job.known, acquirer.pattern_symbols)
        self._step, self._margin = job.link.samples_per_symbol, lookaround(job.link)
        self._waiting: list[Match] = []

    def first_lock(self) -> Waiting[FirstLock]:
        """A payload may hold a rough copy of the preamble, so a closed eye waits a frame for a better."""
        job, search, step = self._job, self.search, self._step
        frame_samples = max(job.link.frame_symbols, len(job.known.symbols)) * step
        best: Lock | None = None
        unreadable: list[tuple[int, UnreadablePayloadError]] = []
        while not search.exhausted and len(unreadable) < _MOST_UNREADABLE:
            if best and (best.is_open or search.place > best.site.near + frame_samples):
                break
            needed = best.site.near if best else search.place
            if unreadable:
                needed = max(unreadable[0][0], needed - self._held_rows * step)
            job.buffer.release(needed - (CONTEXT_SYMBOLS + 4 * BLOCK) * step - self._margin)
            found = yield from search.next_stretch(self._acquirer.least_significance)
            found = [match for match in found if not (best and self._is_next_frame(best, match))]
            try:
                rival = yield from self.lock_to(found)
            except UnreadablePayloadError as error:
                unreadable.append((leading(found)[0].start, error))
                continue
            if rival and (not best or AS_GOOD * _clarity(rival) > _clarity(best)):
                best = rival
        if not best:
            raise unreadable[-1][1] if unreadable else search.failure()
        search.tried = [best.site.convention]
        return FirstLock(best, min([best.site.near, *(start for start, _ in unreadable)]))

    def go_on_from(self, sample: float) -> None:
        """Search from there, forwards or back."""
        self.search.place, self._waiting = int(sample), []

    def skip_to(self, sample: float) -> None:
        self.search.place = max(self.search.place, int(sample))
        self._waiting = [match for match in self._waiting if match.start >= sample]

    def matches_before(self, sample: float) -> Waiting[list[Match]]:
        """The next few matches that start before that sample. Empty once there are no more."""
        while not self._waiting and self.search.place < sample and not self.search.exhausted:
            self._waiting = yield from self.search.next_stretch(self._acquirer.least_significance)
        if not any(match.start < sample for match in self._waiting):
            return []
        due = [match for match in self._waiting if match.start < sample + self._job.link.tap_count]
        self._waiting = self._waiting[len(due) :]
        return due

    def lock_to(self, found: list[Match]) -> Waiting[Lock | None]:
        """The first of the matches that is a frame, under whichever convention opens its eye."""
        job, closed = self._job, None
        ahead = _FAST_CLOCK * (self._acquirer.lookahead_symbols + job.known.train) * self._step + self._margin
        for match in leading(found):
            if closed and abs(match.start - closed.site.near) > job.link.tap_count:
                continue
            yield from job.buffer.wait_for(match.start + ahead)
            mean, rms = job.buffer.level(match.start, match.start + _LEVEL_BLOCKS * BLOCK * self._step)
            place = match.convention, job.known.preamble, match.start, match.significance
            lock = self._acquirer.acquire(Site(job.link, job.buffer, *place, mean, rms)) if rms else None
            if lock and lock.is_open:
                return lock
            closed = closed or lock
        return closed

    def _is_next_frame(self, lock: Lock, match: Match) -> bool:
        periods = (match.start - lock.site.near) / self._step
        return abs(periods - self._job.timeline.frame_symbols) < LEAST_SLACK + CLOCK_DOUBT * periods


def _clarity(lock: Lock) -> float:
    """As a match's significance, for each symbol, but after the equaliser."""
    return math.log1p(1 / (preamble_error(lock) + 1e-9))
