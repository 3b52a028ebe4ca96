"""The result of receiving a capture."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.known import Known
from dmf.link.qam import constellation_name, label_bits
from dmf.measure.framing import Framing
from dmf.measure.score import Score
from dmf.measure.summary import figures, frame_lines, score_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Reception(Score):
    """A score, and what the receiver did to get it.

    With d the decisions before symbol k, newest first, that symbol is, up to one complex gain,
    `window @ taps - d @ feedback_taps - d.conj() @ image_feedback_taps`.
    """

    link: LinkConfig
    receiver: str
    known: Known
    symbols: ComplexArray  # (symbol_count,): the slicer's input. A stream, or a call with a sink, keeps none
    first_symbol: int  # which known symbol comes first: 0 unless the capture missed the loop's start
    start_sample: float  # where that symbol's window starts in the capture
    taps: ComplexArray  # (tap_count,), as they ended; empty for a user's own receiver
    feedback_taps: ComplexArray  # (lags,)
    image_feedback_taps: ComplexArray  # (lags,), or empty: near 0 unless the transmitter's I and Q differ
    clock_ppm: float | None  # by how much the transmitter's clock is the faster; None if not tracked
    notes: tuple[str, ...]

    def decided_bits(self, symbols: ComplexArray | None = None) -> IntArray:
        """The bits of `symbols`, by default the result's own: uint8, (rows, bits per symbol), highest first.

        A row with no lock is all 0.
        """
        return decided_bits(self.link, self.known, self.symbols if symbols is None else symbols)

    def sent(self, first: int = 0, stop: int | None = None) -> ComplexArray:
        """The symbols that were sent on the output's rows, shape (rows,), with 0 where idle or not known."""
        framing = Framing(self.symbol_count, self.frame_starts, self.idle_spans)
        return framing.sent(self.known, self.payload_repeats, first, stop)

    def figures(self) -> dict[str, Any]:
        """The figures and notes as plain values, under their attribute names: what `--json` prints."""
        own = ("receiver", "first_symbol", "start_sample", "clock_ppm")
        return {name: getattr(self, name) for name in own} | figures(self) | {"notes": list(self.notes)}

    def summary(self) -> str:
        """What `dmf receive` prints."""
        rows = [
            ("receiver", f"{self.receiver}, {constellation_name(self.link)}"),
            *score_lines(self, f"from sample {round(self.start_sample):,}"),
            *([] if self.clock_ppm is None else [("clock", f"{self.clock_ppm:+.1f} ppm")]),
            *(("note", note) for note in self.notes),
            *frame_lines(self),
        ]
        return "\n".join(f"{name:10}{text}" for name, text in rows)

    def plot(self) -> "Figure":
        """The constellation, the taps and their response. Save it with `savefig`."""
        from dmf.plots.signals import plot_reception

        return plot_reception(self)


def decided_bits(link: LinkConfig, known: Known, symbols: ComplexArray) -> IntArray:
    return label_bits(link, np.where(symbols == 0, 0, known.labels(link, symbols)))
