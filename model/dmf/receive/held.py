"""The latest symbols, kept back so that the start of a dropout or of a new frame can still replace them."""

import math

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.slicer import nearest_points
from dmf.receive.blocks import BAD_BLOCKS
from dmf.receive.decisions import BLOCK
from dmf.receive.equaliser import closed_eye_error
from dmf.receive.output import Output

HELD_BLOCKS = 8
_CLEARLY_DEAD = 7.0  # log-odds on which a capture's last few symbols are taken to follow the signal's end


class Held:
    """`usual_error` below is the mean squared error against decisions while the signal was there."""

    def __init__(self, link: LinkConfig, output: Output) -> None:
        self._link, self._output = link, output
        self._symbols: ComplexArray = np.zeros(0, np.complex64)

    def add(self, symbols: ComplexArray) -> None:
        """These wait for the next call, or for `emit_ripe`. A long run is never copied."""
        self.emit_ripe()
        if len(symbols) >= HELD_BLOCKS * BLOCK:
            self.flush()
        self._symbols = np.concatenate([self._symbols, symbols]) if len(self._symbols) else symbols

    def emit_ripe(self) -> None:
        self.flush(HELD_BLOCKS * BLOCK)

    def flush(self, kept: int = 0) -> None:
        """Emit all but the last `kept`."""
        ripe, self._symbols = np.split(self._symbols, [max(0, len(self._symbols) - kept)])
        self._output.emit(ripe)

    def discard(self) -> None:
        self._symbols = self._symbols[:0]

    def zero_the_loss(self, usual_error: float | None) -> None:
        """Zero the blocks that lost the lock and, if the eye was open, all since the signal ended."""
        if usual_error is not None:
            self._symbols[self._signal_end(usual_error, -math.inf) :] = 0
        self._symbols[-(BAD_BLOCKS - 1) * BLOCK :] = 0

    def drop_dead_end(self, usual_error: float) -> None:
        self._symbols = self._symbols[: self._signal_end(usual_error, _CLEARLY_DEAD)]

    def _signal_end(self, usual_error: float, least_odds: float) -> int:
        """How many symbols came before the signal most likely ended, if its log-odds are that high."""
        tail = self._symbols[-(BAD_BLOCKS + 1) * BLOCK :]
        errors = np.abs(tail - nearest_points(self._link, tail)) ** 2
        dead = max(closed_eye_error(self._link), 2 * usual_error)
        odds = (errors * (1 / usual_error - 1 / dead)).clip(max=12) - math.log(dead / usual_error)
        from_end = np.cumsum(np.append(0, odds[::-1]))
        return len(self._symbols) - (int(from_end.argmax()) if from_end.max() > least_odds else 0)
