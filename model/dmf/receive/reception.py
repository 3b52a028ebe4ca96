"""The result of receiving a capture."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.measure import quality
from dmf.receive.known import constellation_name
from dmf.receive.scoreboard import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Reception(Score):
    """A score, and what the receiver did to get it.

    Symbol k is `window @ taps - feedback_taps @ [decision k-1, decision k-2, ...]`, up to one complex gain.
    """

    link: LinkConfig
    receiver: str
    symbols: ComplexArray  # the slicer's input; from a stream or with a sink, none are kept
    first_symbol: int  # which known symbol comes first: 0 unless the capture missed the loop's start
    start_sample: float  # where that symbol's window starts in the capture
    taps: ComplexArray
    feedback_taps: ComplexArray
    clock_ppm: float | None  # by how much the transmitter's clock is the faster; None if not tracked
    notes: tuple[str, ...]

    @property
    def snr_db(self) -> float:
        return quality.snr_db(self.evm_percent)

    @property
    def ber(self) -> float:
        return self.ber_on(self.link)

    def summary(self) -> str:
        lost = f", {self.lost_symbols:,} of them lost with no lock" if self.lost_symbols else ""
        counted = f"{self.bit_errors:,} bit errors counted in {self.bits:,} bits"
        rows = [
            ("receiver", f"{self.receiver}, {constellation_name(self.link)}"),
            ("symbols", f"{self.symbol_count:,} from sample {round(self.start_sample):,}{lost}"),
            ("EVM", f"{self.evm_percent:.2f}% against {self.evm_symbols:,} {self.evm_reference}"),
            ("SNR", f"{self.snr_db:.1f} dB"),
            ("BER", f"{self.ber:.2g}, {counted if self.bits else 'an estimate from the EVM'}"),
            *([] if self.clock_ppm is None else [("clock", f"{self.clock_ppm:+.1f} ppm")]),
            *(("note", note) for note in self.notes),
        ]
        return "\n".join(f"{name:10}{text}" for name, text in rows)

    def plot(self) -> "Figure":
        from dmf.plots.signals import plot_reception

        return plot_reception(self)
