"""A software receiver over a whole stream: lock, track, check each preamble, lose lock and get it back.

Rows stay in the draft until the next preamble shows that they are in place. If it shows that they are not,
or lock was lost, the engine locks there afresh and decodes backwards to where things went wrong.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from dmf.dsp.changes import last_change
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking import edges
from dmf.engines.tracking.draft import Draft, Render, Segment, Span
from dmf.engines.tracking.finder import CLOCK_DOUBT, LEAST_SLACK, Finder
from dmf.engines.tracking.follower import FIT_BLOCKS, Follower
from dmf.engines.tracking.kernel import Steering
from dmf.engines.tracking.limits import preamble_error
from dmf.engines.tracking.lock import Acquirer, Lock
from dmf.engines.tracking.recovery import PROBE_BLOCKS, backfill, coasted, resume
from dmf.engines.tracking.retiming import lookaround
from dmf.link.errors import NoFrameError
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job
from dmf.receive.preambles import Preambles
from dmf.receive.search import AS_GOOD, leading
from dmf.receive.sync import Match

_HELD_FRAMES = 2.25  # so that rows can wait for the second preamble after them
_FEWEST_HELD_ROWS = 1 << 13  # more than the longest step between probes
_MOST_HELD_SAMPLES = 1 << 25
_CLOCK_DRIFT = 20e-6  # by how much a measured clock may have changed while there was no lock
_SCANNED_ROWS = 1 << 14  # at once, for a preamble
_PROBE_STEPS = (4, 64)  # blocks between probes: the fewest, and the most once many have failed
_QUIET_STEP, _QUIET_PROBES = 16, 16  # in silence: blocks in a step, and steps between probes
_RAREST_RETRY = 256  # frames between tries to open a closed eye
_CLEARER = 0.75  # of a closed eye's error, at which it is worth another try, or another filter
_DEAD_END_ODDS = 7.0  # log-odds on which a capture's last few symbols are taken to follow the signal's end


class _Anchor(NamedTuple):
    """A row whose place in the samples is trusted. That is where the CMF's window would start."""

    row: int
    sample: float


def run(job: Job, acquirer: Acquirer, render: Render | None = None) -> Waiting[None]:
    """An `Engine`, given how to lock at a preamble. `render` replaces the tracker's symbols by others."""
    with ThreadPoolExecutor(1) as helper:
        yield from _Supervisor(job, acquirer, render, helper).run()


class _Supervisor:
    def __init__(
        self, job: Job, acquirer: Acquirer, render: Render | None, helper: ThreadPoolExecutor
    ) -> None:
        self._job, self._timeline, self._helper, self._has_render = job, job.timeline, helper, bool(render)
        self._step, self._margin = job.link.samples_per_symbol, lookaround(job.link)
        self._draft = Draft(job.timeline, render)
        self._finder = Finder(job, acquirer, self._held_rows * self._step)
        self._glitches: list[Span] = []  # since the last preamble
        self._lost_row: int | None = None
        self._offer: tuple[Lock, int] | None = None
        self._scanned = self._settled = self._settled_in_doubt = self._frames_in_lock = 0

    def run(self) -> Waiting[None]:
        lock, origin = yield from self._finder.first_lock()
        self._significance = lock.site.significance
        self._follower, self._anchor = Follower.at_preamble(lock, 0), _Anchor(0, origin)
        self._job.status.start_sample = origin + lock.position - lock.site.near
        if origin < lock.site.near:
            periods = (lock.site.near - origin) / lock.period
            row = self._timeline.place(periods, LEAST_SLACK + CLOCK_DOUBT * periods)
            self._lost_row = max(row - self._held_rows, 0)
            self._timeline.mark_signal(row)
            self._relock(lock, row)
        else:
            self._adopt(self._follower)
        while (yield from self._track() if self._lost_row is None else self._recover(self._lost_row)):
            pass
        self._end()

    @property
    def _held_rows(self) -> int:
        rows = min(int(_HELD_FRAMES * self._timeline.frame_symbols), _MOST_HELD_SAMPLES // self._step)
        return max(rows, _FEWEST_HELD_ROWS)

    def _sample_at(self, row: float) -> float:
        return self._anchor.sample + (row - self._anchor.row) * self._follower.period

    # In lock

    def _track(self) -> Waiting[bool]:
        """Decode one run. False at the end of the capture."""
        follower = self._follower
        yield from self._job.buffer.wait_for(follower.tracker.span(follower.next_blocks)[1] + self._margin)
        segment = follower.advance(self._helper, self._commit)
        if segment:
            self._add(segment)
        if segment and follower.is_lost:
            self._lose(segment)
        elif not segment and self._draft.segments:
            self._drop_dead_end(self._draft.segments[-1])
        self._report()
        yield from self._check_preambles(is_last_chance=not segment)
        self._settle(self._draft.stop)
        return bool(segment) or self._follower is not follower

    def _add(self, segment: Segment) -> None:
        self._draft.add(segment)
        for first, stop in edges.glitches(segment):
            for silence in edges.silences(segment, (first, stop)):
                self._draft.blank(*silence)
            if self._glitches and first <= self._glitches[-1][1]:
                first = self._glitches.pop()[0]
            self._glitches.append((first, stop))

    def _onset(self, row: int) -> int:
        """The very row at which a glitch begins, given the first row of its first block."""
        rows = np.arange(max(row - BLOCK, self._settled), min(row + BLOCK, self._draft.stop))
        segment = self._draft.segment_at(row)
        if not (len(rows) and segment.lock.is_open):
            return row + BLOCK
        return int(rows[0]) + edges.rows_before_failure(segment, self._draft.take(rows))

    def _lose(self, segment: Segment) -> None:
        follower = self._follower
        bad_blocks = int(follower.tracker["bad_blocks"])
        self._lost_row = max(self._onset(follower.row - bad_blocks * BLOCK), self._settled)
        self._draft.blank(self._lost_row)
        self._listen(self._lost_row, min(follower.row, segment.stop))

    def _drop_dead_end(self, segment: Segment) -> None:
        if segment.lock.is_open:
            tail = segment.symbols[-BLOCK:]
            kept, odds = last_change(edges.failure_odds(segment, tail))
            if odds > _DEAD_END_ODDS:
                self._draft.blank(segment.stop - len(tail) + kept)

    # Preambles

    def _check_preambles(self, is_last_chance: bool) -> Waiting[None]:
        """Mark those in the draft. One that is not where it was due, or may be anywhere, is searched for."""
        timeline = self._timeline
        while True:
            follower = self._follower
            if timeline.knows_frame_length and (yield from self._confirm_due()):
                return
            is_overdue = (
                timeline.last_preamble + timeline.frame_symbols + self._preambles.length <= self._draft.stop
            )
            if timeline.knows_frame_length and not is_overdue and not (is_last_chance and self._glitches):
                return
            if follower.lock.is_verifiable and not self._glitches:
                found = yield from self._scan_symbols()
            else:
                found = yield from self._scan_samples(self._draft.stop - self._preambles.length)
            if not found or self._follower is not follower:
                return

    def _confirm_due(self) -> Waiting[bool]:
        """Mark the preambles that came on time, one after another. True if one of them gave a better lock."""
        timeline, length = self._timeline, self._preambles.length
        due = np.arange(
            timeline.last_preamble + timeline.frame_symbols,
            self._draft.stop - length + 1,
            timeline.frame_symbols,
        )
        if not len(due) or due[0] < self._settled:
            return False
        are_there = self._preambles.are_at_start(self._draft.take(due[:, None] + np.arange(length)))
        rows = due[: np.append(are_there, False).argmin()].tolist()
        if self._follower.lock.steering == Steering.MOMENTS:
            for row in rows:
                if (yield from self._confirm(row)):
                    return True
        elif rows:
            for row in rows[:-1]:
                self._draft.mark_preamble(row, False)
            self._mark(rows[-1])
        return False

    def _confirm(self, row: int) -> Waiting[bool]:
        """Mark a preamble that the output shows. In a closed eye, now and then try for a better lock there."""
        follower, lock = self._follower, self._follower.lock
        self._frames_in_lock = frames = self._frames_in_lock + 1
        if lock.steering == Steering.MOMENTS and self._lost_row is None:
            is_due = not frames & frames - 1 or not frames % _RAREST_RETRY
            if is_due or follower.tracker["usual_error"] < _CLEARER * follower.usual_error:
                rival = yield from self._lock_to([self._match_at(row)])
                heard = self._draft.take(row + np.arange(len(lock.site.preamble)))
                error = float(np.mean(np.abs(heard - lock.site.preamble) ** 2))
                if rival and (rival.is_open or preamble_error(rival) < _CLEARER**3 * error):
                    self._relock(rival, row)
                    return True
                follower.usual_error = min(follower.usual_error, follower.tracker["usual_error"])
        self._mark(row)
        return False

    def _mark(self, row: int) -> None:
        last = self._timeline.last_preamble
        is_unbroken = last >= self._settled_in_doubt and not any(first < row for first, _ in self._glitches)
        self._draft.mark_preamble(row, is_unbroken)
        self._pass(row, self._match_at(row).start)

    def _pass(self, row: int, sample: float) -> None:
        """A preamble has shown that this row is in place."""
        self._anchor, self._scanned = _Anchor(row, sample), row + self._job.known.train
        self._glitches = [span for span in self._glitches if span[1] > row]
        self._finder.go_on_from(sample + self._job.known.train * self._step)

    def _match_at(self, row: int) -> Match:
        segment = self._draft.segment_at(row)
        lock = segment.lock
        start = segment.position(row) - lock.position + lock.site.near
        return Match(round(start), self._significance, lock.site.convention)

    def _scan_symbols(self) -> Waiting[bool]:
        """In a steady open eye the decisions show every preamble, and far sooner than the samples do."""
        draft, preambles = self._draft, self._preambles
        while (first := max(self._scanned, self._settled)) + preambles.length <= draft.stop:
            symbols = draft.take(np.arange(first, min(first + _SCANNED_ROWS, draft.stop)))
            self._scanned = first + len(symbols) - preambles.length + 1
            for place in preambles.find(symbols, self._follower.usual_error).tolist():
                row = first + place
                if preambles.is_copy(draft.take(preambles.context_rows(row))):
                    continue
                if preambles.are_at_start(symbols[None, place : place + preambles.length])[0]:
                    self._mark(row)
                    return True
                if (yield from self._examine([self._match_at(row)])):
                    return True
        return False

    def _scan_samples(self, stop: int) -> Waiting[bool]:
        while found := (yield from self._finder.matches_before(self._sample_at(stop))):
            if (yield from self._examine(found)):
                return True
        return False

    def _examine(self, found: list[Match]) -> Waiting[bool]:
        """Mark the first match that is a preamble, with a new lock unless the output already shows it."""
        timeline, length = self._timeline, self._preambles.length
        for match in leading(found):
            row = self._row_of(match)
            if row < max(timeline.last_preamble + self._job.known.train, self._settled):
                continue
            is_on_time = not (row - timeline.last_preamble) % timeline.frame_symbols
            is_likely = is_on_time or match.significance > AS_GOOD * self._significance
            is_decoded = self._lost_row is None or row + length <= self._lost_row
            if (
                is_decoded
                and self._preambles.are_at_start(self._draft.take(row + np.arange(length)[None]))[0]
            ):
                if is_likely:
                    yield from self._confirm(row)
                    return True
                continue
            lock = yield from self._lock_to([match])
            if lock and not lock.is_open and is_on_time and self._may_reopen:
                self._offer = lock, row
            elif lock and (lock.is_open or is_likely):
                self._relock(lock, row)
                return True
        return False

    @property
    def _may_reopen(self) -> bool:
        """A preamble in a fade gives a poor filter, and the old one may work again before the next."""
        return self._lost_row is not None and self._follower.lock.is_verifiable and not self._offer

    def _row_of(self, match: Match) -> int:
        timeline, follower = self._timeline, self._follower
        periods = (match.start - self._anchor.sample) / follower.period
        end = timeline.last_preamble + timeline.frame_symbols
        if follower.lock.steering == Steering.NONE:
            slack = LEAST_SLACK + CLOCK_DOUBT * periods
        elif not follower.lock.is_open or any(abs(first - end) > BLOCK for first, _ in self._glitches):
            slack = LEAST_SLACK + _CLOCK_DRIFT * periods
        else:
            slack = 0  # the frame was whole, so any lateness is idle time
        return timeline.place(self._anchor.row + periods, slack)

    def _lock_to(self, found: list[Match]) -> Waiting[Lock | None]:
        try:
            return (yield from self._finder.lock_to(found))
        except NoFrameError:
            return None

    def _relock(self, lock: Lock, row: int) -> None:
        """Go on with a new lock at that preamble, and decode back from it to where the old one failed."""
        old, floor = self._follower.lock, None
        if self._lost_row is not None and self._lost_row <= row:
            floor = self._lost_row
            self._listen(max(floor, row - _PROBE_STEPS[1] * BLOCK), row)
        elif old.is_verifiable:
            floor = self._withdraw(row)
        elif lock.is_verifiable:
            floor = self._timeline.last_preamble
        self._draft.mark_preamble(row, False)
        follower = Follower.at_preamble(lock, row)
        if floor is not None and (segment := backfill(follower, max(floor, self._settled))):
            self._draft.add(segment)
            for glitch in edges.glitches(segment):
                for silence in edges.silences(segment, glitch):
                    self._draft.blank(*silence)
        self._adopt(follower)

    def _withdraw(self, row: int) -> int:
        """The old lock had slipped by that preamble. Zero the rows since it may have, and give the first
        that a new lock can be trusted back to."""
        glitches = [span for span in self._glitches if span[0] < row] or [self._worst_block(row)]
        floor = self._onset(glitches[-1][0])
        is_at_preamble = glitches[-1][1] > row - BLOCK
        self._draft.blank(floor if is_at_preamble else self._onset(glitches[0][0]))
        return floor

    def _worst_block(self, stop: int) -> Span:
        first = max(self._timeline.last_preamble, self._settled)
        errors = edges.failure_odds(
            self._draft.segment_at(first), self._draft.take(np.arange(first, stop + 1))
        )
        row = first + int(np.convolve(errors, np.ones(BLOCK // 8), "same").argmax())
        return row - BLOCK // 2, row + BLOCK // 2

    def _adopt(self, follower: Follower) -> None:
        """Go on from a new lock's preamble."""
        lock = follower.lock
        self._draft.cut(follower.row)
        self._follower, self._lost_row, self._offer, self._frames_in_lock = follower, None, None, 0
        self._preambles = Preambles(lock.site.preamble, self._finder.search.copies)
        self._glitches = []
        self._pass(follower.row, lock.site.near)
        self._job.status.note(*lock.site.convention.notes(), *lock.notes)

    # Out of lock

    def _recover(self, lost_row: int) -> Waiting[bool]:
        """Coast on the clock until a preamble comes or the old taps work again. False at the capture's end."""
        lost, row, failures, silent_steps = self._follower, self._follower.row, 0, 0
        while True:
            yield from self._job.buffer.wait_for(
                coasted(lost, row).span(_PROBE_STEPS[1] + PROBE_BLOCKS)[1] + self._margin
            )
            last_probe = lost.rows_captured() - PROBE_BLOCKS * BLOCK
            is_last, probe = row >= last_probe, min(row, last_probe)
            if (yield from self._scan_samples(probe + PROBE_BLOCKS * BLOCK)) and self._follower is not lost:
                return True
            has_signal = self._listen(
                max(probe - _PROBE_STEPS[1] * BLOCK, lost_row), probe + PROBE_BLOCKS * BLOCK
            )
            silent_steps, failures = (0, failures + 1) if has_signal else (silent_steps + 1, 0)
            if probe > lost_row and (has_signal or is_last or silent_steps % _QUIET_PROBES == 1):
                if follower := resume(lost, probe):
                    self._resume(follower, lost_row)
                    return True
            if self._offer and (is_last or row > self._offer[1] + self._held_rows // 4 + _QUIET_STEP * BLOCK):
                self._relock(*self._offer)
                return True
            if is_last:
                return False
            self._settle(row)
            self._commit()
            row += BLOCK * (
                min(_PROBE_STEPS[0] * (1 + failures // 2), _PROBE_STEPS[1]) if has_signal else _QUIET_STEP
            )

    def _listen(self, first: int, stop: int) -> bool:
        """Tell the timeline of any signal in those rows, and say whether it lasts to their end."""
        blocks, tracker = (stop - first) // BLOCK, self._follower.tracker
        if blocks < 1:
            return False
        listener = coasted(self._follower, stop - blocks * BLOCK).held()
        listener.centre(*listener.span(blocks))
        heard = edges.blocks_with_signal(listener.run(blocks).log["power"], tracker.limits.quiet_power)
        if heard:
            self._timeline.mark_signal(stop - (blocks - heard) * BLOCK)
        return heard == blocks

    def _resume(self, follower: Follower, lost_row: int) -> None:
        if segment := backfill(follower, max(lost_row, self._settled)):
            self._add(segment)
        self._glitches = [span for span in self._glitches if span[0] <= lost_row + BLOCK] or [
            (lost_row, lost_row)
        ]
        self._follower, self._lost_row, self._offer = follower, None, None

    # Output

    def _settle(self, stop: int) -> None:
        """Rows up to the last preamble can no longer change, nor can those that have waited too long."""
        overdue = stop - self._held_rows
        if overdue > self._anchor.row and self._lost_row is None:
            self._anchor = _Anchor(overdue, self._match_at(overdue).start)
        if any(first < overdue for first, _ in self._glitches):
            self._settled_in_doubt = overdue
            if self._lost_row is None:
                self._glitches = [span for span in self._glitches if span[1] > overdue]
        self._settled = max(self._settled, self._timeline.last_preamble, overdue)
        self._finder.skip_to(self._sample_at(self._settled))
        if self._has_render:
            self._commit()
        self._job.buffer.release(self._sample_at(self._settled - (FIT_BLOCKS + 8) * BLOCK) - self._margin)

    def _commit(self) -> None:
        self._draft.commit(self._settled)

    def _report(self) -> None:
        status, follower = self._job.status, self._follower
        equaliser = follower.tracker.equaliser
        status.taps, status.feedback_taps, status.image_feedback_taps = (
            equaliser.taps,
            equaliser.feedback,
            equaliser.image,
        )
        if follower.lock.steering != Steering.NONE:
            status.clock_ppm = 1e6 * (self._step / follower.period - 1)

    def _end(self) -> None:
        rows = max(self._follower.rows_captured(), self._draft.stop)
        self._draft.commit(rows)
        self._timeline.finish(rows)
