"""Recognising the preamble among symbols that have been decoded."""

import numpy as np

from dmf.dsp.arrays import ComplexArray, IntArray
from dmf.dsp.correlation import likeness_for, sliding_likeness
from dmf.receive.copies import CONTEXT_SYMBOLS, Copies
from dmf.receive.search import PATTERN_SYMBOLS
from dmf.receive.sync import CERTAIN

_LIKELY = 12.0  # a `significance` that is enough at the one row where a preamble is due
_FEWEST_SEEN = 16  # of its symbols
_GAIN_SLACK, _GAIN_SIGMAS = 0.15, 4  # by how much the complex gain on the preamble may miss 1
_SHIFTS = (0, -2, -1, 1, 2)  # rows: a preamble of few values still looks like itself a little way off
_LOUDEST = 2.0  # at which magnitudes are clipped, over the pattern's largest, so that a spike hides nothing
_CLEAN_LIKENESS = 0.85  # of what the noise allows, above which a stretch is no rough copy


class Preambles:
    def __init__(self, preamble: ComplexArray, copies: Copies) -> None:
        self._pattern, self._copies = preamble[:PATTERN_SYMBOLS].astype(np.complex64), copies
        self.length = len(self._pattern)
        self._powers = np.abs(self._pattern) ** 2
        self._shifted = np.column_stack([np.roll(self._pattern, shift).conj() for shift in _SHIFTS])
        self._loudest = np.float32(_LOUDEST * np.abs(self._pattern).max())

    def are_at_start(self, rows: ComplexArray) -> np.ndarray:
        """For symbols of shape (count, length), whether each row is the preamble, at its phase and size.

        Zeros are left out, so a part of it can be enough.
        """
        sizes = np.abs(rows)
        rows = rows * (self._loudest / np.maximum(sizes, self._loudest))
        counts, own = np.count_nonzero(sizes, axis=1) + 1e-9, (sizes > 0) @ self._powers + 1e-9
        overlaps, energy = rows @ self._shifted, (np.minimum(sizes, self._loudest) ** 2).sum(axis=1)
        strengths = np.abs(overlaps) ** 2
        unexplained = np.maximum(energy - strengths[:, 0] / own, 0)
        return (
            (counts >= _FEWEST_SEEN)
            & (unexplained < np.exp(-_LIKELY / counts) * energy)
            & (strengths.argmax(axis=1) == 0)
            & (
                np.abs(overlaps[:, 0] / own - 1)
                < _GAIN_SLACK + _GAIN_SIGMAS * np.sqrt(unexplained / counts / own)
            )
        )

    def find(self, symbols: ComplexArray, error: float) -> IntArray:
        """Where it starts, at any phase, in symbols with that usual mean squared error. Copies count too."""
        least = _CLEAN_LIKENESS / (1 + 2 * error / float(self._powers.mean()))
        scores = sliding_likeness(np.ascontiguousarray(symbols, np.complex64), self._pattern)
        places = np.flatnonzero(scores > max(least, likeness_for(CERTAIN, self.length)))
        reach = max(_SHIFTS)
        return places[[scores[at] == scores[max(at - reach, 0) : at + reach + 1].max() for at in places]]

    def context_rows(self, row: int) -> IntArray:
        """The rows that `is_copy` needs, for a match at `row`."""
        return row - CONTEXT_SYMBOLS + np.arange(self._copies.length)

    def is_copy(self, context: ComplexArray) -> bool:
        return self._copies.hold(context)
