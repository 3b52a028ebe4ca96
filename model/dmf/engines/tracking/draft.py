"""Rows that are decoded but not yet on the timeline, since a preamble may still prove them wrong."""

import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.dsp.changes import last_change
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking import edges
from dmf.engines.tracking.segment import Segment, Span
from dmf.receive.timeline import Equalised, Timeline

# Gives what a segment puts on the timeline, told the rows at which preambles start.
Render = Callable[[Segment, list[int]], tuple[ComplexArray, Equalised | None]]
_FOR_GOOD = sys.maxsize  # the stop of a span that has none
_DEAD_END_ODDS = 7.0  # log-odds on which a capture's last few symbols are taken to follow the signal's end
_SETTLING_ROWS = 4 * BLOCK  # after a glitch, by when the timing loop has followed any jump
_JUMP = 0.35  # radians of carrier: less is drift
_SLIP_ROWS = 4  # about how many a slip spoils, as the pulses on its two sides overlap


class Glitch(NamedTuple):
    first: int
    stop: int
    is_explained: bool  # by the power, so it need not be a slip


class Draft:
    """Segments in order, the glitches in them, and the spans of rows that are to be zero.

    Rows before `settled` can no longer change. `lost_row` is where lock was lost, while it is.
    """

    def __init__(self, timeline: Timeline, render: Render) -> None:
        self._timeline, self._render = timeline, render
        self._segments: list[Segment] = []
        self._blanks: list[Span] = []
        self._preambles: list[int] = [0]
        self._last_settled_glitch = -1
        self.glitches: list[Glitch] = []  # whole blocks, since the last preamble
        self.settled = 0
        self.lost_row: int | None = None

    @property
    def stop(self) -> int:
        return self._segments[-1].stop if self._segments else self._timeline.rows

    def add(self, segment: Segment) -> None:
        """It replaces whatever there was from its first row on. Any silence in it is zeroed."""
        self.cut(segment.first)
        self._segments.append(segment)
        for first, stop in edges.glitches(segment):
            silences = edges.silences(segment, (first, stop))
            self._blanks += silences
            self._note_glitch(first, stop, bool(silences) or edges.is_power_unusual(segment, (first, stop)))

    def cut(self, row: int) -> None:
        """Forget the rows from that one on, for a lock that goes on from there."""
        if row < self.stop:
            self._segments = [old.cut(0, row) for old in self._segments if old.first < row]
        self._blanks = [(first, min(stop, row)) for first, stop in self._blanks if first < row]
        self.glitches = [
            each._replace(stop=min(each.stop, row)) for each in self.glitches if each.first < row
        ]
        if self.lost_row is not None:
            self._note_glitch(min(self.lost_row, row), row, False)
            self.lost_row = None

    def lose(self, row: int) -> int:
        """Lock was lost in the block that starts there. Gives the very row."""
        self.lost_row = self._onset(row)
        self._blank(self.lost_row)
        return self.lost_row

    def withdraw(self, row: int) -> int:
        """The lock had slipped by the preamble on that row, so zero the rows since it may have.

        Gives the row back to which a lock on that preamble can be trusted.
        """
        glitches = [each for each in self.glitches if each.first < row]
        suspects = [
            each for each in glitches if not each.is_explained or self._moved_timing(each)
        ] or glitches
        if not glitches:
            first = floor = self._worst_row(row)
        elif glitches[-1].stop > row - BLOCK:  # the gap between two bursts, most likely
            first = floor = self._onset(glitches[-1].first)
        else:
            first, floor = self._onset(suspects[0].first), self._onset(suspects[-1].first)
        self._blank(first)
        return floor

    def drop_dead_end(self) -> None:
        """The capture has ended. Zero its last few rows if the signal ended just before."""
        if self._segments and (segment := self._segments[-1]).lock.is_verifiable:
            tail = self.take(np.arange(max(self.stop - BLOCK, self.settled), self.stop + 1))[:-1]
            kept, odds = last_change(edges.failure_odds(segment, tail))
            if odds > _DEAD_END_ODDS:
                self._blank(self.stop - len(tail) + kept)

    def mark_preambles(self, rows: list[int], is_new_lock: bool = False) -> None:
        for row in rows:
            is_unbroken = not is_new_lock and not any(first < row for first, _, _ in self.glitches)
            is_unbroken &= self._last_settled_glitch <= self._timeline.last_preamble
            self._timeline.mark_preamble(row, is_unbroken)
        self._preambles += rows
        self.settle(rows[-1])

    def settle(self, row: int) -> None:
        self.settled = max(self.settled, row)
        while self.glitches and self.glitches[0].stop <= self.settled:
            self._last_settled_glitch = self.glitches.pop(0).first

    def segment_at(self, row: int) -> Segment:
        """The one that holds the row, or else the last before it, or else the first."""
        return next((each for each in reversed(self._segments) if each.first <= row), self._segments[0])

    def take(self, rows: IntArray) -> ComplexArray:
        """The symbols on rows of any shape, blank or not, and 0 where there are none."""
        found, lowest, highest = np.zeros(rows.shape, np.complex64), rows.min(), rows.max()
        for segment in self._segments:
            if segment.first <= highest and lowest < segment.stop:
                inside = (rows >= segment.first) & (rows < segment.stop)
                found[inside] = segment.trace.symbols[rows[inside] - segment.origin]
        return found

    def take_in_lock(self, rows: IntArray) -> ComplexArray:
        """As `take`, but 0 on rows that are to be zero."""
        found = self.take(rows)
        for first, stop in self._blanks:
            found[(rows >= first) & (rows < stop)] = 0
        return found

    def commit(self) -> None:
        """Put the settled rows on the timeline."""
        timeline, stop = self._timeline, self.settled
        if stop <= timeline.rows:
            return
        for part in self._parts(stop):
            timeline.put(part.first, *self._render(part, self._preambles))
        timeline.skip_to(stop)
        self._segments = [segment for segment in self._segments if segment.stop > stop]
        self._blanks = [span for span in self._blanks if span[1] > stop]
        self._preambles = [row for row in self._preambles if row >= stop]

    def _blank(self, first: int, stop: int = _FOR_GOOD) -> None:
        self._blanks.append((first, stop))

    def _note_glitch(self, first: int, stop: int, is_explained: bool) -> None:
        while self.glitches and first <= self.glitches[-1].stop:
            earlier = self.glitches.pop()
            first, is_explained = min(first, earlier.first), is_explained or earlier.is_explained
        self.glitches.append(Glitch(first, stop, is_explained))

    def _moved_timing(self, glitch: Glitch) -> bool:
        before, after = glitch.first - BLOCK, min(glitch.stop + _SETTLING_ROWS, self.stop)
        earlier, site = self.segment_at(before), self.segment_at(before).lock.site
        jump = (
            self.segment_at(after).position(after)
            - earlier.position(before)
            - (after - before) * earlier.period
        )
        return abs(jump * site.convention.carrier(site.link)) > _JUMP

    def _worst_row(self, stop: int) -> int:
        """Since the last preamble, the middle of the few rows that look most like a slip."""
        first = max(self._timeline.last_preamble, self.settled)
        odds = edges.failure_odds(
            self.segment_at(first), self.take(np.arange(first, max(stop, first + _SLIP_ROWS)))
        )
        sums = np.convolve(odds, np.ones(_SLIP_ROWS), "same")
        return first + int(sums.argmax())

    def _onset(self, row: int) -> int:
        """The very row at which a glitch begins, given the first row of its first block."""
        rows = np.arange(max(row - BLOCK, self.settled), min(row + BLOCK, self.stop))
        if not len(rows):
            return max(row, self.settled)
        if not (segment := self.segment_at(row)).lock.is_open:
            return int(rows[-1]) + 1
        return int(rows[0]) + edges.rows_before_failure(segment, self.take(rows))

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
            for segment in self._segments:
                if max(segment.first, row) < min(segment.stop, end):
                    yield segment.cut(row, end)
            row = max(row, end, blank_stop)
