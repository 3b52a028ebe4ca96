"""One run of a tracker, on the rows where it belongs."""

from dataclasses import dataclass, replace

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.lock import Lock
from dmf.engines.tracking.tracker import Trace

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
