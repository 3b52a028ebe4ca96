"""Vitis's figures for a kernel, held to what the core needs of it."""

from dataclasses import dataclass, field

from dmf.golden.core.dimensions import FEATURE_GAP_WORDS, PREDICTION_DEADLINE, dimensions
from dmf.golden.formats import FEATURE_COUNT
from dmf.golden.geometry import NETWORK_CLOCK_HZ, Geometry
from dmf.link.config import LinkConfig
from dmf_hls.catalogue import FEATURES, FIR, PREDICTOR, Kernel
from dmf_hls.vitis import Synthesis

_PORT_CLOCKS = 2  # a register on each stream port, which Vitis's latency leaves out
_CROSSING_CLOCKS = 4  # of each side, at most, for one word
# All the features cross before the network starts. Its rows cross while it works, except the last few.
_WORDS_WAITED_FOR = FEATURE_COUNT + 3
_MEASURE = "`make sim RTL=vitis` measures it."


@dataclass
class Review:
    """With a fault, the core cannot work. A doubt is left for Vivado or a bench to settle."""

    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def late_prediction(link: LinkConfig, feature_clocks: int, predictor_clocks: int) -> str | None:
    """Why the taps would miss the core's deadline, given each kernel's latency after its last input."""
    adc_us, bus_us = 1e6 / Geometry(link).clock_hz, 1e6 / NETWORK_CLOCK_HZ
    crossing_us = _WORDS_WAITED_FOR * _CROSSING_CLOCKS * (adc_us + bus_us)
    latency_us = feature_clocks * adc_us + predictor_clocks * bus_us + crossing_us
    if latency_us <= PREDICTION_DEADLINE * adc_us:
        return None
    return (
        f"{PREDICTOR.name} would give its taps {latency_us:.1f} microseconds after a block, and the core "
        f"waits {PREDICTION_DEADLINE * adc_us:.1f}. Train a network with fewer weights or basis vectors."
    )


def review(kernel: Kernel, result: Synthesis, link: LinkConfig, feature_clocks: int) -> Review:
    """`feature_clocks` is the feature engine's counted latency, since Vitis gives none from a block's end."""
    found, name, latency = Review(), kernel.name, result.latency_clocks
    if result.period_ns > (period_ns := kernel.period_ns(link)):
        found.doubts.append(
            f"{name} may miss its clock: Vitis estimates {result.period_ns} ns, and it has {period_ns}. "
            "Vivado will judge that."
        )
    if result.interval > 1:  # that only makes a network later, and its latency is held below
        (found.doubts if kernel.model_kind else found.faults).append(
            f"{name} missed its interval: a pipeline takes {result.interval} clocks, not 1. "
            "The log's II Violation says which dependence or RAM to change."
        )
    if latency is None:
        found.doubts.append(f"Vitis gives no latency for {name}. {_MEASURE}")
    elif kernel is FIR and latency + _PORT_CLOCKS > (most := dimensions(link).most_fir_latency):
        found.faults.append(
            f"{name} takes {latency + _PORT_CLOCKS} clocks with its ports, and the core allows {most}. "
            "A link with a shorter span allows more."
        )
    elif kernel is PREDICTOR and (late := late_prediction(link, feature_clocks, latency + _PORT_CLOCKS)):
        found.faults.append(late)
    elif kernel is FEATURES and (after := latency - kernel.words_per_call(link)) > feature_clocks:
        found.doubts.append(
            f"{name} may end {after} clocks after its block, not the {feature_clocks} that were counted. "
            f"{_MEASURE}"
        )
    if kernel is FEATURES and result.call_clocks is not None:
        block_clocks = kernel.words_per_call(link) + FEATURE_GAP_WORDS
        if result.call_clocks > block_clocks:
            found.faults.append(
                f"{name} takes {result.call_clocks} clocks for a block, and one comes every {block_clocks}. "
                "Raise FEATURE_GAP_WORDS in dmf/golden/core/dimensions.py by the difference."
            )
    return found
