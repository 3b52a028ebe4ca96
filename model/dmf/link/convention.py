"""The ways in which a transmitter may differ from equation 5."""

import math
from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig

_LEAST_TURN = 1e-5  # radians a symbol: a running carrier that turns less is the same as none


@dataclass(frozen=True)
class Convention:
    """How a transmitter may differ from equation 5."""

    flipped: bool = False  # it adds the Q branch where the equation subtracts it
    running: bool = False  # its carrier runs on from symbol to symbol, as in passband QAM

    def turn(self, link: LinkConfig) -> float:
        """Radians by which each output of the oriented taps leads the one before."""
        cycles = math.remainder(link.carrier_hz / link.symbol_rate_hz, 1) if self.running else 0.0
        return 2 * math.pi * (-cycles if self.flipped else cycles)

    def carrier(self, link: LinkConfig) -> float:
        """Radians by which the oriented taps' output turns when their window moves one sample later."""
        return 2 * math.pi * link.carrier_hz / link.working_rate_hz * (-1 if self.flipped else 1)

    def orient(self, values: ComplexArray) -> ComplexArray:
        return values.conj() if self.flipped else values

    def as_sent(self, link: LinkConfig, symbols: ComplexArray, first: int = 0) -> ComplexArray:
        """The symbols that equation 5 would need to make this transmitter's waveform, from its `first` on."""
        return self.orient(self._turned(symbols, self.turn(link), first))

    def as_heard(self, link: LinkConfig, symbols: ComplexArray, first: int = 0) -> ComplexArray:
        """The inverse of `as_sent`."""
        return self._turned(self.orient(symbols), -self.turn(link), first)

    def _turned(self, symbols: ComplexArray, turn: float, first: int) -> ComplexArray:
        if not self.running:
            return symbols
        turns = np.exp(1j * turn * (first + np.arange(len(symbols))))
        return symbols * turns.astype(np.result_type(symbols, np.complex64))

    def notes(self) -> list[str]:
        return ["The transmitter's Q sign is flipped; the output has it restored."] * self.flipped + [
            "The transmitter's carrier runs on from symbol to symbol; the output has that turn removed."
        ] * self.running


def conventions(link: LinkConfig) -> list[Convention]:
    """Those that differ on this link, the paper's first."""
    runs = (False, True) if abs(Convention(running=True).turn(link)) > _LEAST_TURN else (False,)
    return [Convention(flipped, running) for running in runs for flipped in (False, True)]
