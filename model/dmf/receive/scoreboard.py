"""Running EVM and bit errors of a stream of symbols, in bounded memory."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.link.config import LinkConfig
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_labels
from dmf.measure.quality import ErrorPower, estimated_ber
from dmf.receive.known import FEWEST_KNOWN, Known

Reference = Literal["known symbols", "decisions"]
_PROBE_SYMBOLS = 128
_UNRELATED_EVM = 90.0  # 128 unrelated symbols get below this once in 1e11 tries
_TRUSTED_BER = 0.01  # past this, error against decisions understates the true one


@dataclass
class Tally:
    power: ErrorPower = field(default_factory=ErrorPower)
    bit_errors: int = 0


@dataclass(frozen=True)
class Score:
    evm_percent: float
    evm_reference: Reference
    evm_symbols: int  # how many the EVM was measured on
    bit_errors: int
    bits: int  # 0 where no payload was known, so that none were counted
    symbol_count: int
    lost_symbols: int  # passed with no lock: zero in the output, and not scored

    def ber_on(self, link: LinkConfig) -> float:
        """Counted if `bits` is not 0, and otherwise an estimate from the EVM."""
        return self.bit_errors / self.bits if self.bits else estimated_ber(link, self.evm_percent)


class Scoreboard:
    """Scores the known payload, and again each time it repeats. Training symbols are tallied apart."""

    def __init__(self, link: LinkConfig, known: Known) -> None:
        self._link, self._train = link, known.train
        self._known = known.symbols.astype(np.complex64)
        self._labels = nearest_labels(link, self._known)
        self._points = constellation(link).astype(np.complex64)
        self._has_payload = len(known.symbols) > known.train
        self._repeats: bool | None = known.loops or None
        self._place = self._count = self._lost = 0
        self._first_pass = True
        self.is_adrift = False  # the latest repeat of the preamble was not where it should be
        self._preamble, self._decided = ErrorPower(), ErrorPower()
        self._payload, self._probe = Tally(), Tally()

    def restart(self) -> None:
        """The next symbol is the first known one."""
        self._first_pass &= self._count == 0
        self._place, self.is_adrift = 0, False
        if self._repeats is None:
            self._probe = Tally()

    def add(self, symbols: ComplexArray) -> None:
        self._count += len(symbols)
        labels = nearest_labels(self._link, symbols)
        while len(symbols):
            count = self._add_some(symbols, labels)
            symbols, labels = symbols[count:], labels[count:]
            self._place += count
            if self._has_payload and self._place == len(self._known):
                self._place, self._first_pass = 0, False

    def score(self) -> Score:
        tallies = [self._payload] + [self._probe] * self._probe_agrees()
        power = sum((tally.power for tally in tallies), ErrorPower())
        bits = power.count * self._link.bits_per_symbol
        reference: Reference = "known symbols"
        if self._decided.count > power.count and power.count < _PROBE_SYMBOLS:
            power, reference = self._decided, "decisions"
            doubtful = estimated_ber(self._link, power.evm_percent) > _TRUSTED_BER
            if doubtful and self._preamble.evm_percent > power.evm_percent:
                power, reference = self._preamble, "known symbols"
        errors = sum(tally.bit_errors for tally in tallies)
        return Score(power.evm_percent, reference, power.count, errors, bits, self._count, self._lost)

    def payload_is_unrelated(self) -> bool:
        """Whether something other than the known payload followed the preamble."""
        power = self._payload.power
        limit = 95 if self._preamble.evm_percent < 70 else 99
        return power.count >= _PROBE_SYMBOLS and power.evm_percent > limit

    def _add_some(self, symbols: ComplexArray, labels: IntArray) -> int:
        """Tally as many symbols as belong in one tally, and say how many that was."""
        place, tally = self._place, None
        if place < self._train:
            symbols = symbols[: self._train - place]
        elif self._has_payload:
            symbols = symbols[: len(self._known) - place]
            if self._first_pass or self._repeats:
                tally = self._payload
            elif self._repeats is None:
                tally = self._probe
                symbols = symbols[: _PROBE_SYMBOLS - tally.power.count]
        count = len(symbols)
        expected, labels = self._known[place : place + count], labels[:count]
        power = tally.power if tally else self._decided
        if place < self._train:
            power = self._preamble if self._first_pass else ErrorPower()
        elif not tally:
            expected = self._points.take(labels, mode="wrap")
        before = power.count
        power.add(symbols, expected)
        self._lost += count - (power.count - before)
        if tally:
            wrong = labels ^ self._labels[place : place + count]
            if np.count_nonzero(wrong):
                tally.bit_errors += int(np.bitwise_count(wrong[symbols != 0]).sum())
            if tally is self._probe and power.count == _PROBE_SYMBOLS:
                self._repeats = self._probe_agrees()
        elif place < self._train and self._repeats and not self._first_pass and count >= FEWEST_KNOWN // 2:
            self.is_adrift = power.cross.real < -power.reference / 2
        return count

    def _probe_agrees(self) -> bool:
        """Whether what followed the known symbols was those symbols again."""
        return self._probe.power.count == _PROBE_SYMBOLS and self._probe.power.evm_percent < _UNRELATED_EVM
