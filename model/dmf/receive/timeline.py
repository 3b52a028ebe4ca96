"""The one owner of the symbol count: row k of every receiver's output is symbol period k."""

from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention
from dmf.link.known import Known
from dmf.measure.framing import Framing

EDGE_ROWS = 16  # how far from a burst's true edge a receiver may see it, since pulses and feedback overlap
_LONG_SILENCE_ROWS = 64  # a shorter one at a capture's end is only the last pulses dying away
_MOST_ZEROS = 1 << 20  # rows in one piece


class Source(Protocol):
    """The samples behind some rows, while the buffer holds them."""

    @property
    def convention(self) -> Convention: ...

    @property
    def period(self) -> float:
        """Samples for each symbol."""

    def first_sample(self, row: int) -> float:
        """Where that row's pulse starts."""

    def samples(self, first: int, stop: int, per_symbol: int) -> FloatArray:
        """Shape (stop - first, per_symbol): evenly from the start of each row's pulse, at a steady level."""

    def beside_band(self, first: int, stop: int) -> ComplexArray:
        """Shape (stop - first,): what the filter pair took in from beside the signal's band."""


class Equalised(NamedTuple):
    """What an engine adds to its symbols to have them searched, and with a source cleared of distortion."""

    decided: ComplexArray  # what it fed back
    feedback: ComplexArray  # as in `dsp.feedback`
    source: Source | None
    errors: tuple[
        float, float
    ]  # squared: the usual, and the largest on one axis. They spare a clean link a pass


class Rows(NamedTuple):
    """A piece of output. `starts` is empty if it is all zeros, and otherwise as `Scoreboard.add` takes it."""

    first_row: int
    symbols: ComplexArray
    first_frame: int
    starts: IntArray
    equalised: Equalised | None = None

    @property
    def stop(self) -> int:
        return self.first_row + len(self.symbols)

    @property
    def source(self) -> Source | None:
        return self.equalised.source if self.equalised else None

    def cut(self, first: int, stop: int) -> "Rows":
        """Its part between those rows."""
        if first <= self.first_row and self.stop <= stop:
            return self
        kept, equalised = np.s_[max(first - self.first_row, 0) : stop - self.first_row], self.equalised
        equalised = equalised and equalised._replace(decided=equalised.decided[kept])
        return Rows(max(first, self.first_row), self.symbols[kept], self.first_frame, self.starts, equalised)


class Timeline:
    """An engine says where it saw preambles and puts symbols on rows. Rows that it skips are zeros.

    Row 0 is the first preamble's first symbol. A preamble is marked before any row from it on is put.
    From those marks the timeline works out the frames, and which zeros are idle and which are lost.
    """

    def __init__(self, link: LinkConfig, known: Known, deliver: Callable[[Rows], object]) -> None:
        self._known, self._deliver = known, deliver
        self.rows = 0  # delivered so far
        self.last_preamble = 0
        self.frame_symbols = len(known.symbols) if known.has_payload else link.frame_symbols
        self.loops = known.loops  # frames follow one another with no gap
        self._last_spacing = 0
        self._marks: deque[int] = deque()
        self._starts = array("q", [0])
        self._idle_spans: list[tuple[int, int]] = []
        self._silent_from = 0  # the row after the last that is not zero
        self._heard: list[int] = []
        self._ends_early = False

    @property
    def knows_frame_length(self) -> bool:
        """If not, `frame_symbols` is the link's, which a user's transmitter need not follow."""
        return self.loops or self._known.has_payload

    def place(self, periods: float, slack: float) -> int:
        """The row of a preamble that comes that many symbol periods after row 0, give or take `slack`.

        Out of lock the count of periods is only as good as the clock, so one that is nearly on time is.
        """
        frames = round((periods - self.last_preamble) / self.frame_symbols)
        due = self.last_preamble + frames * self.frame_symbols
        return due if frames > 0 and abs(periods - due) <= slack else round(periods)

    def mark_preamble(self, row: int, is_unbroken: bool = False) -> None:
        """`is_unbroken` says that lock held all the way from the one before, which shows a frame's length."""
        spacing = row - self.last_preamble
        if is_unbroken and (not self.loops or spacing == self._last_spacing):
            self.frame_symbols = spacing
        self.loops |= spacing == self.frame_symbols
        self._marks.append(row)
        self.last_preamble, self._last_spacing = row, spacing

    def mark_signal(self, row: int) -> None:
        """There was a signal just before this row, though no lock."""
        if not self._heard or row > self._heard[-1]:
            self._heard.append(row)

    def tidied(self, first: int, stop: int) -> tuple[int, int]:
        """A span of silence, with each edge moved onto a frame's end or start if it is near one."""
        starts = [self._starts[-1], *self._marks]
        base = starts[max(bisect_right(starts, first - EDGE_ROWS) - 1, 0)]
        end = base + max(round((first - base) / self.frame_symbols), 1) * self.frame_symbols
        start = starts[max(bisect_right(starts, stop + EDGE_ROWS) - 1, 0)]
        return end if abs(first - end) <= EDGE_ROWS else first, start if abs(
            stop - start
        ) <= EDGE_ROWS else stop

    def put(self, row: int, symbols: ComplexArray, equalised: Equalised | None = None) -> None:
        """Symbols, shape (count,), from that row on. Rows come in order, and once."""
        assert row >= self.rows, "these rows were delivered"
        self.skip_to(row)
        first_frame, stop = len(self._starts) - 1, row + len(symbols)
        while self._marks and self._marks[0] < stop:
            if self._marks[0] != self._starts[-1] + self.frame_symbols:
                self._end_frame(self._end_of_signal(row, symbols[: max(self._marks[0] - row, 0)]))
            self._starts.append(self._marks.popleft())
        end = self._end_of_signal(row, symbols)
        self._assume_frames(end, lambda at: at < row or not symbols[at - row :][: self._known.train].all())
        self._silent_from, self.rows = end, stop
        del self._heard[: bisect_right(self._heard, end)]
        self._deliver(Rows(row, symbols, first_frame, np.array(self._starts[first_frame:]), equalised))

    def skip_to(self, row: int) -> None:
        while self.rows < row:
            count = min(row - self.rows, _MOST_ZEROS)
            self._deliver(Rows(self.rows, np.zeros(count, np.complex64), 0, np.zeros(0, np.int64)))
            self.rows += count

    def finish(self, row_count: int) -> None:
        """The capture ends. Zeros that no signal follows are idle."""
        self.skip_to(row_count)
        self._marks = deque(mark for mark in self._marks if mark < self.rows)
        self.put(self.rows, np.zeros(0, np.complex64))
        quiet_from = min(max([self._silent_from, *self._heard[-1:]]), self.rows)
        self._assume_frames(quiet_from)
        if quiet_from < self.rows:
            self._idle_spans.append((quiet_from, self.rows))
            is_burst = not self.loops and quiet_from == self._starts[-1] + self.frame_symbols
            self._ends_early = not is_burst and self.rows - quiet_from >= _LONG_SILENCE_ROWS

    def framing(self, row_count: int | None = None) -> Framing:
        """Of the first rows, or all so far. Until it is known why the last are zeros, they count as lost."""
        spans = np.array(self._idle_spans, np.int64).reshape(-1, 2)
        count, starts = self.rows if row_count is None else row_count, np.array(self._starts)
        spans = np.minimum(spans[spans[:, 0] < count], count)
        return Framing(count, starts[starts < max(count, 1)], spans, self._ends_early)

    def _end_of_signal(self, row: int, symbols: ComplexArray) -> int:
        if len(symbols) and symbols[-1]:
            return row + len(symbols)
        in_lock = np.flatnonzero(symbols)
        return row + int(in_lock[-1]) + 1 if len(in_lock) else self._silent_from

    def _end_frame(self, silent_from: int) -> None:
        """The next preamble is not where it was due. Zeros before it are idle if it is late by that gap."""
        self._assume_frames(silent_from)
        mark, end = self._marks[0], self._starts[-1] + self.frame_symbols
        heard = self._heard[: bisect_right(self._heard, mark)]
        idle_from = quiet_from = max(silent_from, self._starts[-1] + 1, *heard[-1:])
        late = (mark - end) % self.frame_symbols
        if not late:
            idle_from = end if quiet_from == end else mark
        elif self.knows_frame_length:
            idle_from = max(min(quiet_from, mark - late), silent_from, end)
        self._assume_frames(min(idle_from, mark))
        if idle_from < mark:
            self._idle_spans.append((idle_from, mark))

    def _assume_frames(self, stop: int, is_hidden: Callable[[int], bool] = lambda _: True) -> None:
        """Start the frames before `stop` whose preambles were due but not seen, if they were likely sent."""
        length = self.frame_symbols
        for start in range(self._starts[-1] + length, stop, length):
            if start < self._silent_from:
                continue
            if self._marks:
                distance = self._marks[0] - start
                was_sent = not distance % length or (self.loops and distance >= length / 2)
            else:
                is_next = self._known.has_payload and start == self._starts[-1] + length
                was_sent = self.loops or (is_next and is_hidden(start))
            if was_sent:
                self._starts.append(start)
