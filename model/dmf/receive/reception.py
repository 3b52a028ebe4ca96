"""The result of receiving a capture."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.decoded import Decoded
from dmf.link.known import Known
from dmf.link.qam import constellation_name
from dmf.measure.framing import Framing
from dmf.measure.score import Score
from dmf.measure.summary import figures, frame_lines, score_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Reception(Score):
    """A score, and what the receiver did to get it.

    With d the decisions before symbol k, newest first, that symbol is, up to one complex gain,
    `window @ taps - d @ feedback_taps - d.conj() @ image_feedback_taps`. Cancelling distortion
    comes after that.
    """

    link: LinkConfig
    receiver: str
    known: Known
    rows: Decoded  # the output. A stream, or a call with a sink, keeps none
    first_symbol: int  # which known symbol comes first: 0 unless the capture missed the loop's start
    start_sample: float  # where that symbol's window starts in the capture
    taps: ComplexArray  # (tap_count,), as they ended; empty for a user's own receiver
    feedback_taps: ComplexArray  # (lags,)
    image_feedback_taps: ComplexArray  # (lags,), or empty: near 0 unless the transmitter's I and Q differ
    clock_ppm: float | None  # by how much the transmitter's clock is the faster; None if not tracked
    distortion_dbc: float | None  # its power over the signal's, after the pair; None if none was cancelled
    notes: tuple[str, ...]

    @property
    def symbols(self) -> ComplexArray:
        """The slicer's input: complex64, (symbol_count,). It is exactly 0 where there is no lock."""
        return self.rows.symbols

    def decided_bits(self) -> IntArray:
        """uint8, (symbol_count, bits per symbol), highest first. A row with no lock is all 0."""
        return self.rows.bits()

    def llrs(self) -> FloatArray:
        """ln(P(0) / P(1)) for each of those bits, as float32. A row with no lock is all 0."""
        return self.rows.llrs()

    def sent(self, first: int = 0, stop: int | None = None) -> ComplexArray:
        """The symbols that were sent on the output's rows, shape (rows,), with 0 where idle or not known."""
        framing = Framing(self.symbol_count, self.frame_starts, self.idle_spans)
        return framing.sent(self.known, self.payload_repeats, first, stop)

    def figures(self) -> dict[str, Any]:
        """The figures and notes as plain values, under their attribute names: what `--json` prints."""
        own = ("receiver", "first_symbol", "start_sample", "clock_ppm", "distortion_dbc")
        return {name: getattr(self, name) for name in own} | figures(self) | {"notes": list(self.notes)}

    def summary(self) -> str:
        """What `dmf receive` prints."""
        rows = [
            ("receiver", f"{self.receiver}, {constellation_name(self.link)}"),
            *score_lines(self, f"from sample {round(self.start_sample):,}"),
            *([] if self.clock_ppm is None else [("clock", f"{self.clock_ppm:+.1f} ppm")]),
            *(
                []
                if self.distortion_dbc is None
                else [("nonlinear", f"{self.distortion_dbc:.1f} dBc, cancelled")]
            ),
            *(("note", note) for note in self.notes),
            *frame_lines(self),
        ]
        return "\n".join(f"{name:10}{text}" for name, text in rows)

    def plot(self) -> "Figure":
        """The constellation, the taps and their response. Save it with `savefig`."""
        from dmf.plots.signals import plot_reception

        return plot_reception(self)
