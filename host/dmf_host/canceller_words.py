"""The canceller's weights as the words of its registers, two in each."""

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core.canceller import WEIGHT, padded
from dmf.golden.core.dimensions import CANCELLER_ROWS


def to_words(weights: IntArray) -> list[int]:
    return np.ascontiguousarray(padded(weights), "<i2").view("<i4").ravel().tolist()


def from_words(words: list[int]) -> IntArray:
    """Only each weight's own bits count."""
    return WEIGHT.wrap(np.array(words, "<i4").view("<i2").astype(int)).reshape(CANCELLER_ROWS, -1, 2)
