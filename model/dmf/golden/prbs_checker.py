"""The integer model of the core's PRBS checker."""

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.link.config import LinkConfig
from dmf.link.frame import frame_labels


class PrbsChecker:
    """Counts `bits` and `errors` in the payloads of the product's own frame, in chunks of any size.

    It follows a payload from its first symbol for as long as the positions rise by one, and counts the
    symbols that are locked. It never takes its pattern from the data, so a slipped symbol or a wrong
    payload reads as half the bits wrong.
    """

    def __init__(self, link: LinkConfig) -> None:
        self._link = link
        self._sent = frame_labels(link)
        self._next_position = -1  # in the payload that is being followed
        self.bits = self.errors = 0

    def check(self, labels: IntArray, positions: IntArray, locked: IntArray) -> None:
        """Each is (symbols,), as the core gives them. A position is a symbol's index in its frame."""
        if not len(labels):
            return
        positions = positions.astype(np.int64)
        begins = positions == self._link.preamble_symbols
        jumps = positions != np.concatenate([[self._next_position], positions[:-1] + 1])
        latest = np.maximum.accumulate(np.where(begins | jumps, np.arange(len(labels)), -1))
        followed = (latest < 0) | begins[latest]
        counted = followed & (locked != 0)
        self.bits += int(counted.sum()) * self._link.bits_per_symbol
        self.errors += int(np.bitwise_count(labels[counted] ^ self._sent[positions[counted]]).sum())
        self._next_position = int(positions[-1]) + 1 if followed[-1] else -1

    def clear(self) -> None:
        self.bits = self.errors = 0
