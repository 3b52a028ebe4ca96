"""The four kernels: their sources, stream words and clocks."""

from dataclasses import dataclass
from pathlib import Path

from dmf.golden.formats import FEATURE_COUNT, FIR_IN, FIR_OUT, SAMPLE_WORD, TAP_ROW, VALUE_WORD, Layout
from dmf.golden.geometry import NETWORK_CLOCK_HZ, Geometry
from dmf.link.config import LinkConfig
from dmf_hls.zcu102 import ADC_PERIOD_NS, runs_on_daq3

SOURCES = Path(__file__).parent / "kernels"


@dataclass(frozen=True)
class Kernel:
    """`name` is the top function's, the Verilog module's and the project folder's."""

    name: str
    sources: tuple[str, ...]
    takes: Layout
    gives: Layout
    model_kind: str | None = None  # of the model whose network it holds
    network_multipliers: int = 0  # the most that hls4ml may use for that network

    def clock_hz(self, link: LinkConfig) -> float:
        return NETWORK_CLOCK_HZ if self.model_kind else Geometry(link).clock_hz

    def period_ns(self, link: LinkConfig) -> float:
        """What Vitis aims at. On the DAQ3, that is the period which Vivado will hold the kernel to."""
        if runs_on_daq3(link) and not self.model_kind:
            return ADC_PERIOD_NS
        return round(1e9 / self.clock_hz(link), 3)

    def words_per_call(self, link: LinkConfig) -> int:
        if self.model_kind:
            return FEATURE_COUNT
        return Geometry(link).block_words if self is FEATURES else 1


FIR = Kernel("dmf_fir", ("fir.cpp",), FIR_IN, FIR_OUT)
FEATURES = Kernel("dmf_features", ("features.cpp", "front.h", "spectrum.h"), SAMPLE_WORD, VALUE_WORD)
PREDICTOR = Kernel("dmf_predictor", ("predictor.cpp", "inference.h"), VALUE_WORD, TAP_ROW, "dmf", 28)
PAPER_NETWORK = Kernel(
    "dmf_paper_network", ("paper_network.cpp", "inference.h"), VALUE_WORD, VALUE_WORD, "paper", 36
)
KERNELS = {kernel.name: kernel for kernel in (FIR, FEATURES, PREDICTOR, PAPER_NETWORK)}
CORE_KERNELS = (FIR, FEATURES, PREDICTOR)
