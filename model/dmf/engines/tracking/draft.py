"""Rows that have been decoded but not yet put on the timeline, since a preamble may still prove them wrong."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.lock import Lock
from dmf.engines.tracking.tracker import Trace
from dmf.receive.timeline import Timeline

FOR_GOOD = sys.maxsize  # the stop of a span that has none
Span = tuple[int, int]  # a first row, and the row after the last


@dataclass(frozen=True)
class Segment:
    """Rows `first` to `stop` of one run of a tracker, whose trace begins at row `origin`."""

    lock: Lock
    lock_row: int  # of the lock's own preamble
    trace: Trace
    origin: int
    first: int
    stop: int
    mean: float
    period: float
    usual_error: float
    usual_power: float
    quiet_power: float

    @property
    def symbols(self) -> ComplexArray:
        return self.trace.symbols[self.first - self.origin : self.stop - self.origin]

    def cut(self, first: int, stop: int) -> "Segment":
        return replace(self, first=max(first, self.first), stop=min(stop, self.stop))

    def position(self, row: int) -> float:
        """Of that row's window, in samples. The row may lie outside the segment."""
        block = min(max((row - self.origin) // BLOCK, 0), len(self.trace) - 1)
        return float(self.trace.log["position"][block]) + (row - self.origin - block * BLOCK) * self.period


# Gives a segment's final symbols, told the rows at which preambles start.
Render = Callable[[Segment, list[int]], ComplexArray]


class Draft:
    """Segments in order, and spans of rows that are to be zero. A later segment replaces what it overlaps."""

    def __init__(self, timeline: Timeline, render: Render | None) -> None:
        self._timeline, self._render = timeline, render
        self.segments: list[Segment] = []
        self._blanks: list[Span] = []
        self._preambles: list[int] = [0]

    @property
    def stop(self) -> int:
        return self.segments[-1].stop if self.segments else self._timeline.rows

    def add(self, segment: Segment) -> None:
        self.cut(segment.first)
        self.segments.append(segment)

    def cut(self, first: int) -> None:
        """Forget everything from that row on."""
        if first < self.stop:
            self.segments = [old.cut(0, first) for old in self.segments if old.first < first]
        self._blanks = [(start, min(stop, first)) for start, stop in self._blanks if start < first]

    def blank(self, first: int, stop: int = FOR_GOOD) -> None:
        if first < stop:
            self._blanks.append((first, stop))

    def mark_preamble(self, row: int, is_unbroken: bool) -> None:
        self._timeline.mark_preamble(row, is_unbroken)
        self._preambles.append(row)

    def segment_at(self, row: int) -> Segment:
        """The one that holds the row, or else the last before it, or else the first."""
        return next((each for each in reversed(self.segments) if each.first <= row), self.segments[0])

    def take(self, rows: IntArray) -> ComplexArray:
        """The symbols on rows of any shape, blank or not, and 0 where there are none."""
        found, lowest, highest = np.zeros(rows.shape, np.complex64), rows.min(), rows.max()
        for segment in self.segments:
            if segment.first <= highest and lowest < segment.stop:
                inside = (rows >= segment.first) & (rows < segment.stop)
                found[inside] = segment.trace.symbols[rows[inside] - segment.origin]
        return found

    def commit(self, stop: int) -> None:
        """Put every row before `stop` on the timeline."""
        timeline = self._timeline
        if stop <= timeline.rows:
            return
        for part in self._parts(stop):
            timeline.put(part.first, self._render(part, self._preambles) if self._render else part.symbols)
        timeline.skip_to(stop)
        self.segments = [segment for segment in self.segments if segment.stop > stop]
        self._blanks = [span for span in self._blanks if span[1] > stop]
        self._preambles = [row for row in self._preambles if row >= stop]

    def _parts(self, stop: int) -> Iterator[Segment]:
        """What is left of the segments before `stop`, between the blanks."""
        blanks: list[Span] = []
        for first, last in sorted(self._blanks):
            if blanks and first <= blanks[-1][1]:
                first, last = blanks[-1][0], max(blanks.pop()[1], last)
            blanks.append((first, last))
        row = self._timeline.rows
        for blank_first, blank_stop in [*(self._timeline.tidied(*span) for span in blanks), (stop, stop)]:
            end = min(blank_first, stop)
            for segment in self.segments:
                if max(segment.first, row) < min(segment.stop, end):
                    yield segment.cut(row, end)
            row = max(row, end, blank_stop)
