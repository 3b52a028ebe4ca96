"""Comparing a running core with its golden model, as far as a host can.

The core and the ADC's DMA cannot be started on the same sample, so the model never sees the very samples
that the core did. The network's input can be read back, so it alone is compared bit for bit.
"""

import numpy as np
from scipy import fft

from dmf.dsp.arrays import ComplexArray
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings, symbol_values
from dmf.golden.network import required
from dmf.link.frame import frame_symbols
from dmf.measure.quality import evm_percent
from dmf.network.model import Model
from dmf_host import daq3
from dmf_host.core import CoreClient
from dmf_host.core_counts import settling_symbols
from dmf_host.findings import Finding

COMPARED_SYMBOLS = 32_768
EVM_TOLERANCE = 0.10
_SUSPECT = "Check timing closure in Vivado's report, and run `make sim RTL=vitis`."


def check_network(core: CoreClient, model: Model) -> Finding:
    if (latched := core.prediction()) is None:
        return Finding("FAIL", "core network", f"it has made no prediction. {_SUSPECT}")
    features, found = latched
    wrong = np.count_nonzero(found != required(model.integer, model.link).candidate(features))
    if wrong:
        text = f"{wrong} of {found.size} outputs differ from the golden model's on the core's own features"
        return Finding("FAIL", "core network", f"{text}. {_SUSPECT}")
    return Finding("pass", "core network", f"all {found.size} outputs equal the golden model's, bit for bit")


def check_symbols(core: CoreClient, model: Model) -> Finding:
    """The EVM of the core's symbol stream, beside the golden model's on a capture of the same signal."""
    link = core.board.link
    sent = frame_symbols(link)
    core_evm = _evm_anywhere(core.symbols(COMPARED_SYMBOLS), sent)
    samples = (settling_symbols(link.samples_per_symbol) + COMPARED_SYMBOLS) * link.samples_per_symbol
    codes = core.board.capture(min(samples, daq3.MAX_CAPTURE_SAMPLES))
    golden = Core(link, model, Settings.for_link(link))
    if (weights := core.canceller_weights()) is not None:
        golden.canceller.load(weights)
    last = golden.push(codes)[-COMPARED_SYMBOLS:]
    if len(last) < COMPARED_SYMBOLS or not last["locked"].all():
        return Finding(
            "FAIL",
            "core symbols",
            "the golden model does not hold lock, though the core does. Raise the received power.",
        )
    golden_evm = _evm_anywhere(symbol_values(last, link.qam), sent)
    text = f"EVM {core_evm:.2f}%, and the golden model's {golden_evm:.2f}% on other samples of this signal"
    if abs(core_evm / golden_evm - 1) > EVM_TOLERANCE:
        return Finding("FAIL", "core symbols", f"{text}: more than {EVM_TOLERANCE:.0%} apart. {_SUSPECT}")
    return Finding("pass", "core symbols", text)


def _evm_anywhere(symbols: ComplexArray, frame: ComplexArray) -> float:
    """Against the repeating frame, from wherever in it the symbols start."""
    start = int(np.abs(fft.ifft(fft.fft(frame) * fft.fft(symbols, len(frame)).conj())).argmax())
    return evm_percent(symbols, np.resize(np.roll(frame, -start), len(symbols)))
