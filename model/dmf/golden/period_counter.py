"""The integer model of the core's count of symbol periods."""

from typing import Any

import numpy as np

PERIOD_W = 32


class PeriodCounter:
    """Numbers the periods from the core's reset, and counts those `lost` since its first frame began."""

    def __init__(self) -> None:
        self.period = 0  # of the next symbol
        self.frame_period = 0  # of the newest frame's first symbol
        self.lost = 0

    def count(self, symbols: Any) -> None:
        """`symbols` is the next of the core's output, an array of `dmf.golden.core.state.SYMBOL`."""
        self.lost += int(np.count_nonzero(symbols["framed"] > symbols["locked"]))
        starts = np.flatnonzero(symbols["framed"] & (symbols["position"] == 0))
        if len(starts):
            self.frame_period = (self.period + int(starts[-1])) % (1 << PERIOD_W)
        self.period = (self.period + len(symbols)) % (1 << PERIOD_W)

    def clear(self) -> None:
        self.lost = 0
