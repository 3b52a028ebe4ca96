"""The loopback test: send frames through the board, and judge the host's receiver and the core on them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dmf.link.errors import DmfError, NoFrameError
from dmf.link.fec import Fec
from dmf.link.transmitter import Loop
from dmf.network.canceller import Canceller
from dmf.network.model import Model
from dmf.receive.receiver import Receiver
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.core import CoreClient
from dmf_host.core_counts import CoreCounts
from dmf_host.findings import Finding
from dmf_host.golden_check import check_network, check_symbols
from dmf_host.rates import plays_directly
from dmf_host.stimulus import play_frames, samples_holding
from dmf_host.tally import Tally

_REPORT_EVERY_S = 1.0
_GUESSING_BER = 0.5  # any receiver reaches it, so it is no limit
_COUNTED_SYMBOLS = 50_000
_NO_SOLUTION = "it found no taps that fit the preamble. Check the cables, or raise the received power."


@dataclass
class Loopback:
    """`cutoff` is the paper's band limit, applied before the DAC. A receiver passes up to `max_ber`.

    `core_models` are those that the core may have been built from. With none, the core is left alone.
    `canceller` is loaded into the core, and stays there.
    """

    board: Board
    receiver: Receiver
    core_models: Sequence[Model] = ()
    cutoff: float | None = None
    max_ber: float = Fec.limit
    canceller: Canceller | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.max_ber < _GUESSING_BER:
            raise DmfError(
                f"the greatest BER is {self.max_ber:g}; it must be at least 0 and below {_GUESSING_BER}."
            )

    def run(self, seconds: float = 0, show: Callable[[str], None] = print) -> Iterator[Finding]:
        """Each finding as soon as it is known. With `seconds`, `show` gets a line of progress each second."""
        yield from self.check_host()
        core = self.find_core()
        if isinstance(core, str):
            yield Finding("FAIL" if self.canceller else "skip", "core", core)
        else:
            yield from self.check_core(core)
        if seconds:
            yield from self.soak(seconds, show, None if isinstance(core, str) else core)

    def check_host(self) -> list[Finding]:
        """The payload is new and unseeded, so nothing that an earlier run left in a buffer can match it."""
        tallies = self._host_tallies()
        self._receive(play_frames(self.board, self.cutoff, np.random.default_rng()), tallies)
        return [tally.finding(self.max_ber) for tally in tallies]

    def find_core(self) -> CoreClient | str:
        """The core, or why it cannot be tested."""
        if not self.core_models:
            return "not asked for"
        if (core := CoreClient.find(self.board)) is None:
            return "this bitstream has none"
        if reasons := core.link_differences():
            return f"it is not for this link: {'; '.join(reasons)}"
        if self.board.adc_channel != 1:
            return "it hears ADC channel 1 only"
        link = self.board.link
        if not plays_directly(link, self.board.rate_hz):
            return "it does not run at the converters' rate"
        if math.lcm(link.frame_symbols * link.samples_per_symbol, daq3.ALIGN_SAMPLES) > daq3.MAX_LOOP_SAMPLES:
            return "the DAC cannot hold a whole frame"
        return core

    def check_core(self, core: CoreClient) -> Iterator[Finding]:
        play_frames(self.board, self.cutoff)
        counts = CoreCounts(core, self.canceller)
        counts.count(_COUNTED_SYMBOLS)
        yield counts.tally.finding(self.max_ber)
        if summary := core.solver_summary():
            yield Finding("pass", "core solver", summary)
        else:
            yield Finding("FAIL", "core solver", _NO_SOLUTION)
        if (weights := core.canceller_weights()) is not None:
            yield _canceller_finding(core, bool(weights.any()))
        if (model := core.model_among(self.core_models)) is None:
            yield Finding("FAIL", "core model", core.model_advice(self.core_models[0]))
            return
        yield check_network(core, model)
        if counts.tally.losses:
            yield Finding("skip", "core symbols", "they can be compared only in steady lock")
        else:
            yield check_symbols(core, model)

    def soak(self, seconds: float, show: Callable[[str], None], core: CoreClient | None) -> Iterator[Finding]:
        """Keep one waveform playing. If that is cut short, `show` still gets the totals."""
        loop, bands = play_frames(self.board, self.cutoff), self._host_tallies()
        counts = CoreCounts(core, self.canceller) if core else None
        tallies = [*bands, counts.tally] if counts else bands
        began, shown_s, elapsed_s = time.monotonic(), 0.0, 0.0
        try:
            while elapsed_s < seconds:
                self._receive(loop, bands)
                if counts:
                    counts.poll()
                elapsed_s = time.monotonic() - began
                if shown_s + _REPORT_EVERY_S <= elapsed_s < seconds:
                    shown_s = elapsed_s - elapsed_s % _REPORT_EVERY_S
                    show(_progress(elapsed_s, tallies))
        finally:
            show(_progress(elapsed_s, tallies))
        for tally in tallies:
            yield tally.finding(self.max_ber, f"over {elapsed_s:.0f} s, ")

    def _host_tallies(self) -> list[Tally]:
        bands = self.board.link.bands
        return [Tally(f"host, band {number + 1}") for number in range(len(bands))] or [Tally("host")]

    def _receive(self, loop: Loop, tallies: list[Tally]) -> None:
        capture = self.board.capture(samples_holding(self.board, loop, 1))
        for band, (sent, tally) in enumerate(zip(loop.symbols, tallies, strict=True)):
            try:
                result = self.receiver.receive(capture, sent, loop.rate_hz, band=band)
            except NoFrameError as error:
                tally.add_loss(str(error))
                continue
            tally.add(result.evm_percent, result.bit_errors, result.bits)
            if missed := result.lost_symbols + result.idle_symbols:  # the loop has no idle time
                tally.add_loss(f"{missed:,} symbols passed with no lock.")


def _canceller_finding(core: CoreClient, has_weights: bool) -> Finding:
    if not has_weights:
        return Finding("skip", "core canceller", "its weights are all zero, since training found no gain")
    before, after = core.canceller_evms()
    text = f"EVM {before:.2f}% before it and {after:.2f}% after, against decisions"
    if after < before:
        return Finding("pass", "core canceller", text)
    return Finding("FAIL", "core canceller", f"{text}, so the core bypasses it. Train it on this link.")


def _progress(elapsed_s: float, tallies: list[Tally]) -> str:
    return f"{elapsed_s:5.0f} s  " + "  |  ".join(tally.progress() for tally in tallies)
