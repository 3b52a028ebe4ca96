"""Telling a frame's preamble from copies of it in the known payload, such as a repeated PRBS holds."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.correlation import likeness, likeness_for
from dmf.link.known import Known

CONTEXT_SYMBOLS = 128  # on each side of a pattern: more would smear under a clock offset
_LIKE_ENOUGH = 12.0  # a `significance` at which a stretch of payload could be taken for the preamble
_MOST_COPIES = 4096  # that are told apart; the likest are kept
_CLEARLY_LIKELIER = 10.0  # log-odds on which a place is taken for a copy


class Copies:
    """Knows what surrounds the preamble, and what surrounds each stretch that looks like it.

    A copy that a PRBS repeats is followed by the same symbols too, but the loop's end comes before the
    true one alone.
    """

    def __init__(self, known: Known, pattern_symbols: int) -> None:
        self.length = pattern_symbols + 2 * CONTEXT_SYMBOLS
        self._contexts = np.zeros((0, self.length), np.complex64)
        if not known.has_payload:
            return
        symbols = known.symbols.astype(np.complex64)
        looped = np.resize(np.roll(symbols, CONTEXT_SYMBOLS), len(symbols) + self.length - 1)
        pattern = symbols[:pattern_symbols]
        scores = likeness(looped[None], np.stack([pattern, pattern.conj()]))[:, 0, CONTEXT_SYMBOLS:]
        is_like = scores[:, : len(symbols)] > likeness_for(_LIKE_ENOUGH, pattern_symbols)
        flips, places = np.nonzero(is_like)
        likest = np.argsort(-scores[flips, places], kind="stable")[:_MOST_COPIES]
        contexts = sliding_window_view(looped, self.length)[places[likest]]
        contexts = np.where(flips[likest, None], contexts.conj(), contexts)
        contexts = np.vstack([looped[: self.length], contexts])
        self._contexts = contexts / np.linalg.norm(contexts, axis=1, keepdims=True)

    @property
    def exist(self) -> bool:
        return len(self._contexts) > 2  # the preamble, and the preamble found as a copy of itself

    def hold(self, heard: ComplexArray) -> bool:
        """Whether outputs, shape (length,), that start CONTEXT_SYMBOLS before a match are around a copy."""
        if not self.exist or not heard.any():
            return False
        scores = np.abs(self._contexts.conj() @ heard) ** 2 / np.vdot(heard, heard).real
        odds = np.count_nonzero(heard) * -np.log1p(-scores.clip(max=0.999))
        return bool(odds.max() > odds[0] + _CLEARLY_LIKELIER)
