"""One run of a tracker, on the rows where it belongs."""

from dataclasses import dataclass, replace

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.lock import Lock
from dmf.engines.tracking.retiming import Retimed, sampled, symbol_weights
from dmf.engines.tracking.tracker import Trace
from dmf.link.convention import Convention
from dmf.link.filters import beside_band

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
    equaliser: Equaliser

    @property
    def symbols(self) -> ComplexArray:
        return self.trace.symbols[self.first - self.origin : self.stop - self.origin]

    @property
    def decided(self) -> ComplexArray:
        return self.trace.decided[self.first - self.origin : self.stop - self.origin]

    @property
    def errors(self) -> tuple[float, float]:
        """The usual squared error against decisions, and the largest on one axis."""
        log = self.trace.log[(self.first - self.origin) // BLOCK : (self.stop - 1 - self.origin) // BLOCK + 1]
        return float(log["error"].mean()), float(log["peak"].max())

    @property
    def convention(self) -> Convention:
        return self.lock.site.convention

    def first_sample(self, row: int) -> float:
        """Where the CMF's window for that row starts."""
        return self.position(row) - self.lock.position + self.lock.site.near

    def samples(self, first: int, stop: int, per_symbol: int) -> FloatArray:
        """As `timeline.Source` has it."""
        site, log = self.lock.site, self.trace.log
        blocks, places = np.divmod(np.arange(first, stop) - self.origin, BLOCK)
        starts = log["position"][blocks] + places * self.period - self.lock.position + site.near
        rows = sampled(
            site.link, site.buffer, self.mean, starts, np.array([self.period / per_symbol]), per_symbol
        )
        return rows * log["gain"][blocks, None].astype(np.float32)

    def beside_band(self, first: int, stop: int) -> ComplexArray:
        """As `timeline.Source` has it."""
        site, (block, skipped) = self.lock.site, divmod(first - self.origin, BLOCK)
        link, log = site.link, self.trace.log[block : (stop - 1 - self.origin) // BLOCK + 1]
        retimed = Retimed(link, site.buffer, self.mean, log["position"], self.period)
        outputs = retimed.filtered(beside_band(link, self.equaliser.taps))
        outputs *= symbol_weights(log["gain"], log["phase"], self.convention.turn(link))
        return outputs[skipped:][: stop - first]

    def cut(self, first: int, stop: int) -> "Segment":
        return replace(self, first=max(first, self.first), stop=min(stop, self.stop))

    def position(self, row: int) -> float:
        """Of that row's window, in samples. The row may lie outside the segment."""
        block = min(max((row - self.origin) // BLOCK, 0), len(self.trace) - 1)
        return float(self.trace.log["position"][block]) + (row - self.origin - block * BLOCK) * self.period
