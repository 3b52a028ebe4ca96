"""Where a receiver puts its symbols and what it has learnt."""

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.receive.known import Known
from dmf.receive.scoreboard import Scoreboard


class Output:
    """Symbols are the slicer's input, one for each symbol period, and exactly zero with no lock."""

    def __init__(self, link: LinkConfig, known: Known) -> None:
        self.scoreboard = Scoreboard(link, known)
        self.start_sample = 0.0
        self.taps: ComplexArray = np.zeros(0, complex)
        self.feedback_taps: ComplexArray = np.zeros(0, complex)
        self.clock_ppm: float | None = None
        self.notes: list[str] = []
        self._pieces: list[ComplexArray] = []

    def emit(self, symbols: ComplexArray) -> None:
        if len(symbols):
            self.scoreboard.add(symbols)
            self._pieces.append(symbols)

    def note(self, *sentences: str) -> None:
        self.notes += [sentence for sentence in sentences if sentence not in self.notes]

    def take(self) -> list[ComplexArray]:
        pieces, self._pieces = self._pieces, []
        return pieces
