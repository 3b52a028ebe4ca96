"""One receiver's running totals in a loopback, and the verdict on them."""

import math
from dataclasses import dataclass

from dmf_host.findings import Finding


@dataclass
class Tally:
    subject: str
    locked: bool = False
    evm_percent: float = math.nan  # the latest
    bit_errors: int = 0
    bits: int = 0
    losses: int = 0
    loss_reason: str = ""

    def add(self, evm_percent: float, bit_errors: int, bits: int) -> None:
        self.locked, self.evm_percent = True, evm_percent
        self.bit_errors += bit_errors
        self.bits += bits

    def add_loss(self, reason: str) -> None:
        """Note a time with no lock, or another upset. It leaves bits uncounted, so one fails the test."""
        self.locked, self.loss_reason = False, reason
        self.losses += 1

    def progress(self) -> str:
        return f"{self.subject} {'locked' if self.locked else 'NO LOCK'}, {self._figures()}"

    def finding(self, max_ber: float, preface: str = "") -> Finding:
        text = preface + self._figures()
        if self.losses:
            times = "" if self.losses == 1 else f" That was the last of {self.losses:,} upsets."
            return Finding("FAIL", self.subject, f"{text}; {self.loss_reason}{times}")
        if not self.bits or self.bit_errors > max_ber * self.bits:
            advice = "Use a lower --qam, or raise the received power or the bandwidth."
            return Finding("FAIL", self.subject, f"{text}; the limit is {max_ber:g}. {advice}")
        return Finding("pass", self.subject, text)

    def _figures(self) -> str:
        if not self.bits:
            return "no bits counted"
        return (
            f"EVM {self.evm_percent:.2f}%, {self.bit_errors:,} bit errors in {self.bits:,} bits, "
            f"BER {self.bit_errors / self.bits:.2g}"
        )
