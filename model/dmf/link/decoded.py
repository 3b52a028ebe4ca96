"""Consecutive rows of a receiver's output."""

from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.sequence import SURE_LLR
from dmf.link.qam import label_bits


@dataclass(frozen=True, eq=False)
class Decoded:
    """Only the rows in doubt carry LLRs, so a clean link pays nothing for them."""

    symbols: ComplexArray  # (rows,): the slicer's input, and 0 where there is no lock
    labels: IntArray  # (rows,): the final decisions, as the transmitter labels them
    doubtful_rows: IntArray  # (doubts,), rising
    doubtful_llrs: FloatArray  # (doubts, bits per symbol)

    @classmethod
    def sure(cls, symbols: ComplexArray, labels: IntArray, width: int) -> "Decoded":
        return cls(symbols, labels, np.zeros(0, np.int64), np.zeros((0, width), np.float32))

    @classmethod
    def zeros(cls, count: int, width: int) -> "Decoded":
        return cls.sure(np.zeros(count, np.complex64), np.zeros(count, np.uint16), width)

    def followed_by(self, later: list["Decoded"]) -> "Decoded":
        pieces = [self, *later]
        firsts = np.cumsum([0, *(len(piece.symbols) for piece in pieces)])
        fields = [
            (piece.symbols, piece.labels, piece.doubtful_rows + first, piece.doubtful_llrs)
            for piece, first in zip(pieces, firsts, strict=False)
        ]
        return Decoded(*map(np.concatenate, zip(*fields, strict=True)))

    def cut(self, first: int, stop: int) -> "Decoded":
        """Its part between those rows."""
        rows, doubts = slice(first, stop), slice(*np.searchsorted(self.doubtful_rows, [first, stop]))
        doubtful_rows = self.doubtful_rows[doubts] - first
        return Decoded(self.symbols[rows], self.labels[rows], doubtful_rows, self.doubtful_llrs[doubts])

    def bits(self) -> IntArray:
        """uint8, (rows, bits per symbol), highest first. A row with no lock is all 0."""
        return label_bits(self.doubtful_llrs.shape[1], np.where(self.symbols == 0, 0, self.labels))

    def llrs(self) -> FloatArray:
        """ln(P(0) / P(1)) of each bit, as float32 within ±SURE_LLR. A row with no lock is all 0."""
        llrs = np.float32(SURE_LLR) - np.float32(2 * SURE_LLR) * self.bits()
        llrs[self.doubtful_rows] = self.doubtful_llrs
        llrs[self.symbols == 0] = 0
        return llrs
