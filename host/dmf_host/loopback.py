"""The loopback test: send frames through the board, and judge the host's receiver and the core on them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from dmf.link.errors import DmfError, NoFrameError
from dmf.link.transmitter import Loop
from dmf.receive.receiver import Receiver
from dmf_host.board import Board
from dmf_host.findings import Finding
from dmf_host.stimulus import play_frames, samples_holding
from dmf_host.tally import FEC_LIMIT_BER, Tally

_REPORT_EVERY_S = 1.0


@dataclass
class Loopback:
    """`cutoff` is the paper's band limit, applied before the DAC. A receiver passes up to `max_ber`."""

    board: Board
    receiver: Receiver
    cutoff: float | None = None
    max_ber: float = FEC_LIMIT_BER

    def __post_init__(self) -> None:
        if not 0 <= self.max_ber < 0.5:
            raise DmfError(f"the greatest BER is {self.max_ber:g}; it must be at least 0 and below 0.5.")

    def run(self, seconds: float = 0, show: Callable[[str], None] = print) -> Iterator[Finding]:
        """Each finding as soon as it is known. With `seconds`, `show` gets a line of progress each second."""
        yield from self.check_host()
        if seconds:
            yield from self.soak(seconds, show)

    def check_host(self) -> list[Finding]:
        """The payload is new and unseeded, so nothing that an earlier run left in a buffer can match it."""
        tallies = self._host_tallies()
        self._receive(play_frames(self.board, self.cutoff, np.random.default_rng()), tallies)
        return [tally.finding(self.max_ber) for tally in tallies]

    def soak(self, seconds: float, show: Callable[[str], None]) -> Iterator[Finding]:
        """Keep one waveform playing. If that is cut short, `show` still gets the totals."""
        tallies = self._host_tallies()
        loop = play_frames(self.board, self.cutoff)
        began, shown_s, elapsed_s = time.monotonic(), 0.0, 0.0
        try:
            while elapsed_s < seconds:
                self._receive(loop, tallies)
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
            if result.lost_symbols:
                tally.add_loss(f"{result.lost_symbols:,} symbols passed with no lock.")


def _progress(elapsed_s: float, tallies: list[Tally]) -> str:
    return f"{elapsed_s:5.0f} s  " + "  |  ".join(tally.progress() for tally in tallies)
