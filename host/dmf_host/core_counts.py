"""Following the core's own count of bit errors, which runs at the line rate."""

import time

from dmf.network.canceller import Canceller
from dmf_host import daq3
from dmf_host.core import POLL_S, CoreClient
from dmf_host.tally import Tally

_SETTLING_SYMBOLS = 200_000  # in which the tap refinement converges: 4 ms
_IDLE_POLLS = 10
_NO_LOCK = "it has no lock on the frame. Use a lower --qam, or raise the power or the bandwidth."
_FLAG_CAUSES = {
    "lock_lost": "it lost lock. Look for an interrupted beam, or raise the received power.",
    "sample_gap": f"the ADC's samples stopped. {daq3.JESD_ADVICE}",
    "fir_error": "the FIR kernel was late. Check its latency and interval in Vitis's report.",
    "prediction_late": "the network was late. Check its latency in Vitis's report.",
}


def settling_symbols(samples_per_symbol: int) -> int:
    """Fewer where the golden model, which runs on one capture, could not be given as many."""
    return min(_SETTLING_SYMBOLS, 3 * daq3.MAX_CAPTURE_SAMPLES // (4 * samples_per_symbol))


class CoreCounts:
    """Restarts the core on the frame that is playing, and counts from when it has settled."""

    def __init__(self, core: CoreClient, canceller: Canceller | None = None) -> None:
        self.tally = Tally("core")
        self._core, self._canceller = core, canceller
        self._bits = self._bit_errors = self._lost_symbols = self._recoveries = 0
        self._settle()

    def poll(self) -> None:
        """Add what the core has counted since the last poll."""
        now = self._core.snapshot()
        if self._core.board.recoveries != self._recoveries:  # the host itself may have broken the waveform
            self._settle()
            return
        causes = [cause for flag, cause in _FLAG_CAUSES.items() if flag in now.flags]
        if not now.locked or now.bits == self._bits:
            causes.append(_NO_LOCK)
        if lost := now.lost_symbols - self._lost_symbols:
            causes.append(f"{lost:,} symbols passed with no lock. Look for an interrupted or a moving beam.")
        self.tally.add(now.evm_percent, now.bit_errors - self._bit_errors, now.bits - self._bits)
        self._bits, self._bit_errors, self._lost_symbols = now.bits, now.bit_errors, now.lost_symbols
        if causes:
            self.tally.add_loss(causes[0])
            self.tally.locked = now.locked
        if now.flags:
            self._core.write(**dict.fromkeys(now.flags, 1))

    def count(self, symbols: int) -> None:
        self._await(symbols)
        self.poll()

    def _settle(self) -> None:
        self._recoveries = self._core.board.recoveries
        self._core.restart()
        if self._canceller:
            self._core.load_canceller(self._canceller)
        self._await(settling_symbols(self._core.board.link.samples_per_symbol))
        self._core.clear()
        self._bits = self._bit_errors = self._lost_symbols = 0

    def _await(self, symbols: int) -> None:
        """Wait on the count, not the clock: a virtual core is slower than a real one."""
        now, idle_polls = self._core.snapshot(), 0
        while now.bits < symbols * self._core.board.link.bits_per_symbol and idle_polls < _IDLE_POLLS:
            time.sleep(POLL_S)
            before, now = now, self._core.snapshot()
            idle_polls += now.bits <= before.bits
