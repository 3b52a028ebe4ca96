"""Where the frames and the idle time lie in a receiver's output."""

from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.link.known import Known


@dataclass(frozen=True, eq=False)
class Framing:
    """A frame runs from its preamble's first row to the next frame's. Any idle rows come at its end."""

    row_count: int
    frame_starts: IntArray  # (frames,), rising from 0
    idle_spans: IntArray  # (spans, 2): the first idle row, and the row after the last
    signal_ends_early: bool = False  # it stops for good, and not at the end of a burst

    @property
    def frame_stops(self) -> IntArray:
        """Shape (frames,): the row after each frame's last that is not idle."""
        stops = np.append(self.frame_starts, self.row_count)[1:]
        stops[np.searchsorted(self.frame_starts, self.idle_spans[:, 0], "right") - 1] = self.idle_spans[:, 0]
        return stops

    def sent(self, known: Known, is_repeated: bool, first: int = 0, stop: int | None = None) -> ComplexArray:
        """The symbols sent on those rows, and 0 where nothing was sent or it is not known.

        `is_repeated` says whether later frames carry the known payload, or only the preamble.
        """
        rows = np.arange(first, self.row_count if stop is None else min(stop, self.row_count))
        frames = np.searchsorted(self.frame_starts, rows, "right") - 1
        places = rows - self.frame_starts[frames]
        lengths = np.where(is_repeated | (frames == 0), len(known.symbols), known.train)
        is_known = (places < lengths) & (rows < self.frame_stops[frames])
        return np.where(is_known, known.symbols.take(places, mode="clip"), 0).astype(np.complex64)
