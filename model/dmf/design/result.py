"""What a design gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dmf.design.plans import Goal, gross_rate_bps
from dmf.design.spectra import Spectra
from dmf.design.trials import Trial
from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.network.canceller import Canceller

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Design:
    """The link that `design_link` chose, and the evidence for it."""

    link: LinkConfig
    gain: float  # the waveform's amplitude, over that at which the channel was described
    ber: float  # counted on new captures, with no margin. For m-CAP, each band was under the limit.
    bits: int  # in which that was counted
    canceller: Canceller | None  # the one that the core needed, if it needed one
    goal: Goal
    spectra: Spectra
    trials: list[Trial]
    predicted_by_symbol_rate: tuple[FloatArray, FloatArray]  # symbol rates over all bands, and net rates
    predicted_by_bands: dict[int, float]  # net rates

    @property
    def gross_rate_bps(self) -> float:
        return gross_rate_bps(self.link)

    @property
    def net_rate_bps(self) -> float:
        return self.goal.net_rate_bps(self.link)

    @property
    def capacity_bps(self) -> float:
        return self.spectra.capacity_bps()

    def plot(self) -> "Figure":
        """The SNR over frequency, and the rate against symbol rate and bands. Save it with `savefig`."""
        from dmf.plots.design import plot_design

        return plot_design(self)
