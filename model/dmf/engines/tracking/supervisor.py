"""A software receiver over a whole stream: lock, track, check each preamble, lose lock and get it back.

Rows stay in the draft until the next preamble shows that they are in place. If it shows that they are not,
or lock was lost, the engine locks there afresh and decodes backwards to where things went wrong.
"""

from concurrent.futures import ThreadPoolExecutor

from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.draft import Draft, Render
from dmf.engines.tracking.equaliser import resized
from dmf.engines.tracking.finder import CLOCK_DOUBT, LEAST_SLACK, Finder
from dmf.engines.tracking.follower import LONG_FIT_BLOCKS, Follower
from dmf.engines.tracking.frame_sync import FrameSync, NewLock
from dmf.engines.tracking.kernel import Steering
from dmf.engines.tracking.lock import Acquirer
from dmf.engines.tracking.recovery import LONGEST_STEP, Outage, backfill, last_signal
from dmf.engines.tracking.retiming import lookaround
from dmf.receive.buffer import Waiting
from dmf.receive.engine import Job

_HELD_FRAMES = 2.25  # so that rows can wait for the second preamble after them
_FEWEST_HELD_ROWS = 4 * LONGEST_STEP
_MOST_HELD_SAMPLES = 1 << 25
_KEPT_ROWS = (
    LONG_FIT_BLOCKS + 8
) * BLOCK  # of samples before the settled rows: a refit's, and room to settle in


def run(job: Job, acquirer: Acquirer, render: Render) -> Waiting[None]:
    """An `Engine`, given how to lock at a preamble. `render` may replace the tracker's symbols."""
    finder, draft = Finder(job, acquirer, _held_rows(job)), Draft(job.timeline, render)
    lock, origin = yield from finder.first_lock()
    job.status.start_sample = origin + lock.position - lock.site.near
    periods = (lock.site.near - origin) / lock.period
    first = Follower.at_preamble(lock, job.timeline.place(periods, LEAST_SLACK + CLOCK_DOUBT * periods))
    with ThreadPoolExecutor(1) as helper:
        yield from _Supervisor(job, draft, FrameSync(job, draft, finder, first), helper).run()


def _held_rows(job: Job) -> int:
    rows = min(
        int(_HELD_FRAMES * job.timeline.frame_symbols), _MOST_HELD_SAMPLES // job.link.samples_per_symbol
    )
    return max(rows, _FEWEST_HELD_ROWS)


class _Supervisor:
    def __init__(self, job: Job, draft: Draft, sync: FrameSync, helper: ThreadPoolExecutor) -> None:
        self._job, self._draft, self._sync, self._helper = job, draft, sync, helper
        self._margin = lookaround(job.link)

    def run(self) -> Waiting[None]:
        draft, first = self._draft, self._sync.follower
        if first.row:  # the payload after an earlier preamble was unreadable
            self._job.timeline.mark_signal(first.row)
            self._change_to(first, max(first.row - _held_rows(self._job), 0))
        while (yield from self._track() if draft.lost_row is None else self._recover(draft.lost_row)):
            pass
        draft.settle(max(self._sync.follower.rows_captured(), draft.stop))
        draft.commit()
        self._job.timeline.finish(draft.settled)

    def _track(self) -> Waiting[bool]:
        """Decode one run. False at the end of the capture."""
        follower, draft = self._sync.follower, self._draft
        yield from self._job.buffer.wait_for(follower.tracker.span(follower.next_blocks)[1] + self._margin)
        if segment := follower.advance(self._helper, draft.commit):
            draft.add(segment)
            sound_rows = min(follower.row - BLOCK * int(follower.tracker["bad_blocks"]), draft.stop)
        else:
            draft.drop_dead_end()
            sound_rows = draft.stop
        if segment and follower.is_lost:
            sound_rows = draft.lose(sound_rows)
            self._listen(sound_rows, draft.stop)
        self._report(follower)
        if found := (yield from self._sync.check(sound_rows, is_last_chance=not segment)):
            self._relock(found)
        self._settle(draft.stop)
        return bool(segment or found)

    def _recover(self, lost_row: int) -> Waiting[bool]:
        """Coast on the clock until a preamble comes or the old taps work again. False at the end."""
        sync, lost = self._sync, self._sync.follower
        outage, offer = Outage(lost, lost_row), None
        while True:
            yield from self._job.buffer.wait_for(outage.samples_needed + self._margin)
            stop = outage.next_stop()
            while found := (yield from sync.scan_samples(stop)):
                # A preamble in a fade gives a poor filter, and the old one may work again before the next.
                if (
                    offer
                    or found.lock.is_open
                    or not (lost.lock.is_verifiable and sync.is_on_time(found.row))
                ):
                    self._relock(found if found.lock.is_open else offer or found)
                    return True
                offer = found
            if signal_row := outage.listen():
                self._job.timeline.mark_signal(signal_row)
            if follower := outage.probe():
                self._fill_before(follower, lost_row)
                sync.follower = follower
                return True
            if offer and (outage.is_at_end or stop - offer.row > _held_rows(self._job) // 2):
                self._relock(offer)
                return True
            if outage.is_at_end:
                return False
            self._settle(stop)
            self._draft.commit()

    def _relock(self, found: NewLock) -> None:
        """Go on with a new lock at that preamble, and decode back from it to where the old one failed."""
        (lock, row), draft, floor = found, self._draft, found.row
        if draft.lost_row is not None and draft.lost_row < row + len(lock.site.preamble):
            floor = draft.lost_row
            self._listen(max(floor, row - LONGEST_STEP), row)
        elif self._sync.follower.lock.is_verifiable:
            floor = draft.withdraw(row)
        elif lock.is_verifiable:
            floor = self._job.timeline.last_preamble
        self._change_to(Follower.at_preamble(lock, row), floor)

    def _change_to(self, follower: Follower, floor: int) -> None:
        self._fill_before(follower, floor)
        self._draft.mark_preambles([follower.row], is_new_lock=True)
        self._sync.start_at(follower)

    def _fill_before(self, follower: Follower, floor: int) -> None:
        for segment in backfill(follower, max(floor, self._draft.settled)):
            self._draft.add(segment)
        self._draft.cut(follower.row)

    def _listen(self, first: int, stop: int) -> None:
        if signal_row := last_signal(self._sync.follower, first, stop):
            self._job.timeline.mark_signal(signal_row)

    def _settle(self, stop: int) -> None:
        """Rows that have waited too long for a preamble stand as they are."""
        draft, overdue = self._draft, stop - _held_rows(self._job)
        if overdue > draft.settled:
            self._sync.give_up_before(overdue)
            draft.settle(overdue)
        # Settled rows go to the timeline during the next run, and their samples are kept until then.
        self._job.buffer.release(self._sync.sample_at(self._job.timeline.rows - _KEPT_ROWS) - self._margin)

    def _report(self, follower: Follower) -> None:
        status, lock, equaliser = self._job.status, follower.lock, follower.tracker.equaliser
        status.taps, status.feedback_taps, status.image_feedback_taps = (
            resized(equaliser.taps, lock.site.link.tap_count),
            equaliser.feedback,
            equaliser.image,
        )
        status.note(*lock.site.convention.notes(), *lock.notes)
        if lock.steering != Steering.NONE:
            status.clock_ppm = float(1e6 * (lock.site.link.samples_per_symbol / follower.period - 1))
