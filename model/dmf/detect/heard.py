"""One band's symbols over one window, as the canceller takes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dmf.detect.detector import Detector
from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.feedback import BLOCK, fed_back
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention

EDGE_ROWS = 16  # within which a symbol's distortion depends on its neighbours
_GLITCH = 4.0  # a block's error over the median, which keeps it out of the fits
_CLUSTER, _STUCK = 5, 3.5  # rows, and their error over the usual that is chance once in 10,000 times


@dataclass(frozen=True, eq=False)
class Heard:
    """Rows with no lock are 0."""

    link: LinkConfig
    detector: Detector
    convention: Convention
    first_row: int
    starts: IntArray  # of frames, counted from the window's first row
    symbols: ComplexArray  # (count,): the slicer's input
    decided: ComplexArray
    feedback: ComplexArray  # as in `dsp.feedback`
    beside_band: Callable[[], ComplexArray]  # the part of the first `symbols` that came from there
    distortion_share: float = 0.0  # the power that has been subtracted, over the rest of the pair's output

    @cached_property
    def error(self) -> float:
        """Mean squared, against decisions, glitches aside."""
        is_used = (self.symbols != 0) & ~self._is_glitch
        return float(self._squares[is_used].sum() / max(np.count_nonzero(is_used), 1))

    def sound_rows(self) -> np.ndarray:
        """Those far from a glitch, from a row with no lock and from the window's ends."""
        is_odd = np.pad(
            self._is_glitch | (self.symbols == 0), (EDGE_ROWS + 1, EDGE_ROWS), constant_values=True
        )
        counts = np.cumsum(is_odd)
        return counts[2 * EDGE_ROWS + 1 :] == counts[: len(self.symbols)]

    def stuck_rows(self) -> np.ndarray:
        """Those in a cluster of large errors."""
        sums = np.convolve(self._squares, np.ones(_CLUSTER, np.float32), "same")
        is_stuck = sums > _CLUSTER * _STUCK * self.error
        is_stuck[:EDGE_ROWS] = is_stuck[-EDGE_ROWS:] = False
        return is_stuck & ~self._is_glitch

    def forward(self, feedback: ComplexArray) -> ComplexArray:
        """The pair's output, if it was made for that feedback."""
        return self.symbols + fed_back(feedback, self.decided)

    def as_sent(self, values: ComplexArray) -> ComplexArray:
        return self.convention.as_sent(self.link, values, self.first_row)

    def as_heard(self, values: ComplexArray) -> ComplexArray:
        return self.convention.as_heard(self.link, values, self.first_row)

    def head(self, count: int) -> "Heard":
        return replace(self, symbols=self.symbols[:count], decided=self.decided[:count])

    @cached_property
    def _squares(self) -> FloatArray:
        misses = self.symbols - self.decided
        return misses.real**2 + misses.imag**2

    @cached_property
    def _is_glitch(self) -> np.ndarray:
        totals = np.add.reduceat(self._squares, np.arange(0, len(self.symbols), BLOCK))
        usual = np.median(totals[totals > 0]) if totals.any() else 0
        return np.repeat(totals > _GLITCH * usual, BLOCK)[: len(self.symbols)]
