"""Putting the core's symbols on the timeline, with the preambles that they show."""

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.slicer import closed_eye_error
from dmf.receive.copies import CONTEXT_SYMBOLS, Copies
from dmf.receive.engine import Job
from dmf.receive.preambles import Preambles
from dmf.receive.search import PATTERN_SYMBOLS

_SLACK = 3.0  # symbols, by which the core's window may move when it locks again
_CLOCK_DOUBT = 100e-6  # out of lock, the core counts periods by its own clock
_LOCKED_ERROR = 0.5  # in closed eyes: about the most that the core stays in lock with


class Marker:
    """Takes consecutive rows from row 0 on. It holds the latest back, as a preamble may span two pieces."""

    def __init__(self, job: Job) -> None:
        known, self._timeline = job.known, job.timeline
        self._preambles = Preambles(known.preamble, Copies(known, min(known.train, PATTERN_SYMBOLS)))
        self._train, self._error = known.train, _LOCKED_ERROR * closed_eye_error(job.link)
        self._held: ComplexArray = np.zeros(0, np.complex64)
        self._first = 0  # the row of the first that is held
        self._last_zero = self._last_in_lock = 0

    def add(self, symbols: ComplexArray) -> None:
        self._held = np.concatenate([self._held, symbols], dtype=np.complex64)
        self._release(self._first + len(self._held) - self._preambles.length - CONTEXT_SYMBOLS)

    def start_frame(self) -> None:
        """The core has found a preamble anew, at the next symbol."""
        timeline, stop = self._timeline, self._first + len(self._held)
        self._release(stop - int(_SLACK) - 1)
        was_whole = self._last_in_lock + CONTEXT_SYMBOLS > timeline.last_preamble + timeline.frame_symbols
        slack = _SLACK + _CLOCK_DOUBT * (stop - self._last_in_lock)
        row = max(timeline.place(stop, _SLACK if was_whole else slack), timeline.rows)
        if row >= timeline.last_preamble + self._train:
            timeline.mark_preamble(row)
        self._held = np.pad(self._held, (0, max(row - stop, 0)))[: row - self._first]

    def finish(self, signal_rows: int) -> None:
        """`signal_rows` is how far there was a signal, in lock or not."""
        stop = self._first + len(self._held)
        self._release(stop)
        self._timeline.mark_signal(signal_rows)
        self._timeline.finish(stop)

    def _release(self, stop: int) -> None:
        timeline, preambles, held = self._timeline, self._preambles, self._held
        if stop <= timeline.rows:
            return
        zeros = self._first + np.flatnonzero(held == 0)
        for place in preambles.find(held, self._error).tolist():
            row = self._first + place
            context = np.pad(held, CONTEXT_SYMBOLS)[preambles.context_rows(place + CONTEXT_SYMBOLS)]
            is_new = max(timeline.rows, timeline.last_preamble + self._train) <= row < stop
            if is_new and not preambles.is_copy(context):
                last_zero = zeros[zeros < row].max(initial=self._last_zero)
                timeline.mark_preamble(row, last_zero < timeline.last_preamble + self._train)
        symbols = held[timeline.rows - self._first : stop - self._first]
        self._last_zero = zeros[zeros < stop].max(initial=self._last_zero)
        self._last_in_lock = (timeline.rows + np.flatnonzero(symbols)).max(initial=self._last_in_lock)
        timeline.put(timeline.rows, symbols)
        kept = max(stop - CONTEXT_SYMBOLS, self._first)
        self._held, self._first = held[kept - self._first :], kept
