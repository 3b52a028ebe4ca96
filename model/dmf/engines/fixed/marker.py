"""Putting the core's symbols on the timeline, with the preambles that they show."""

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.correlation import likeness_for, sliding_likeness
from dmf.engines.tracking.finder import CLOCK_DOUBT, LEAST_SLACK
from dmf.golden.core import dimensions as d
from dmf.link.slicer import closed_eye_error
from dmf.receive.copies import CONTEXT_SYMBOLS, Copies
from dmf.receive.engine import Job
from dmf.receive.preambles import Preambles
from dmf.receive.search import PATTERN_SYMBOLS
from dmf.receive.sync import CERTAIN
from dmf.receive.timeline import EDGE_ROWS

_HELD_SYMBOLS = max(CONTEXT_SYMBOLS, d.SOLVED_SYMBOLS)  # the core may move its frame that far back
_LAST_PULSES = 2 * EDGE_ROWS  # fewer zeros than this at the end are the signal dying away
_LOCKED_ERROR = 0.5  # in closed eyes: about the most that the core stays in lock with


class Marker:
    """Takes consecutive rows from row 0 on. It holds the latest back, as a preamble may span two pieces."""

    def __init__(self, job: Job) -> None:
        known, self._timeline = job.known, job.timeline
        self._preambles = Preambles(known.preamble, Copies(known, min(known.train, PATTERN_SYMBOLS)))
        self._train, self._error = known.train, _LOCKED_ERROR * closed_eye_error(job.link)
        self._known = known
        self._held: ComplexArray = np.zeros(0, np.complex64)
        self._first = 0  # the row of the first that is held
        self._last_zero = 0
        self._expected: list[int] = []
        # Where in a frame the core may take something for the preamble: at its start, and at each copy.
        self._places = np.zeros(1, int)
        if known.has_payload:
            self._places = np.union1d(self._places, self._preambles.find(known.symbols, self._error))

    def add(self, symbols: ComplexArray) -> None:
        self._held = np.concatenate([self._held, symbols], dtype=np.complex64)
        self._release(self._preambles.length + _HELD_SYMBOLS)

    def begin_near(self, row: int) -> None:
        """The first symbols will come before row 0, at about this row. The preamble will show exactly."""
        self._first = row

    def move(self, rows_ahead: int, is_new_lock: bool) -> None:
        """The core has moved its frame, to start that far from the next row.

        Out of lock it counts periods by its own clock, and a new channel may have another delay. So where the
        frame is nearly on time, the rows that are too many are left out here, or zeros make up those too few.
        """
        timeline, end = self._timeline, self._first + len(self._held)
        row, frame = end + rows_ahead, timeline.frame_symbols
        if row < self._train:
            return
        periods = row - timeline.last_preamble
        lateness = (periods - self._places + frame // 2) % frame - frame // 2
        nearest = int(np.abs(lateness).argmin())
        slip = int(lateness[nearest])
        is_broken = self._zero_before(end) >= timeline.last_preamble + self._train
        is_due = abs(slip) <= LEAST_SLACK + is_broken * CLOCK_DOUBT * periods
        if is_due and slip and (is_broken or timeline.knows_frame_length):
            before, after = np.split(self._held, [min(row, end) - self._first])
            self._held = np.concatenate([np.pad(before, (0, max(-slip, 0)))[: len(before) - slip], after])
            row -= slip
        if is_new_lock and not (is_due and nearest):
            self._expected.append(row)  # its preamble may not have been in lock

    def mark_signal(self, rows_ahead: int) -> None:
        """There is a signal that far from the next row, though no lock."""
        self._timeline.mark_signal(self._first + len(self._held) + rows_ahead)

    def finish(self, has_signal: bool) -> None:
        """`has_signal` says whether one lasts until the capture's end, in lock or not."""
        self._release(0)
        if has_signal and not self._held[-_LAST_PULSES:].any():
            self.mark_signal(0)
        self._timeline.finish(self._timeline.rows)

    def _is_copy(self, row: int) -> bool:
        rows = self._preambles.context_rows(row - self._first + CONTEXT_SYMBOLS)
        return self._preambles.is_copy(np.pad(self._held, CONTEXT_SYMBOLS)[rows])

    def _zero_before(self, row: int) -> int:
        zeros = np.flatnonzero(self._held[: row - self._first] == 0)
        return self._first + int(zeros[-1]) if len(zeros) else self._last_zero

    def _seen(self) -> list[int]:
        return [self._first + place for place in self._preambles.find(self._held, self._error).tolist()]

    def _settle_first_row(self) -> None:
        slack = LEAST_SLACK + CLOCK_DOUBT * len(self._held)
        slip = min((row for row in self._seen() if abs(row) <= slack), key=abs, default=0)
        self._held, self._first = self._held[slip - self._first :], 0

    def _expect_damaged_preamble(self, stop: int) -> None:
        """Until a loop has shown itself, the timeline assumes no frame whose preamble is in lock but unseen.

        One begins there all the same if the known payload follows, or if lock fails straight after.
        """
        timeline, sent = self._timeline, self._known.symbols[:_HELD_SYMBOLS].astype(np.complex64)
        due = timeline.last_preamble + timeline.frame_symbols
        if timeline.loops or not self._known.has_payload or not timeline.rows <= due < stop:
            return
        rows = self._held[due - self._first :][: len(sent)]
        if any(abs(row - due) < _HELD_SYMBOLS for row in [*self._seen(), *self._expected]):
            return
        if len(rows) == len(sent) and rows[: self._train].all():
            is_like = sliding_likeness(rows, sent)[0] > likeness_for(CERTAIN, len(sent))
            self._expected += [due] * bool(is_like or not rows.all())

    def _release(self, kept_rows: int) -> None:
        """Put all but that many of the latest rows on the timeline."""
        timeline = self._timeline
        if self._first + len(self._held) - kept_rows <= timeline.rows:
            return
        if self._first < 0:
            self._settle_first_row()
        held, stop = self._held, max(self._first + len(self._held) - kept_rows, timeline.rows)
        self._expect_damaged_preamble(stop)
        seen = {row for row in self._seen() if all(abs(row - due) >= self._train for due in self._expected)}
        for row in sorted(seen | set(self._expected)):
            is_new = max(timeline.rows, timeline.last_preamble + self._train) <= row < stop
            if is_new and (row in self._expected or not self._is_copy(row)):
                timeline.mark_preamble(row, self._zero_before(row) < timeline.last_preamble + self._train)
        self._expected = [row for row in self._expected if row >= stop]
        symbols = held[timeline.rows - self._first : stop - self._first]
        self._last_zero = self._zero_before(stop)
        timeline.put(timeline.rows, symbols)
        kept = max(stop - CONTEXT_SYMBOLS, self._first)
        self._held, self._first = held[kept - self._first :], kept
