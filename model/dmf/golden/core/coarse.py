"""Filtering of stored samples at 9 bits, which the guard and the solver share."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.formats import Format, round_shift

_COARSE = Format(d.SCORE_W, 0)


def coarse_samples(stored: IntArray, gain: int) -> IntArray:
    scaled = round_shift(stored.astype(np.int64) * gain, d.GAIN_FRACTION + d.CENTRED_W - d.SCORE_W)
    return _COARSE.saturate(scaled)


def coarse_taps(taps: IntArray) -> IntArray:
    return _COARSE.saturate(round_shift(taps.astype(np.int64), d.COARSE_SHIFT))


def coarse_filter(samples: IntArray, taps: IntArray, stride: int) -> IntArray:
    """Each whole window's I and Q, shape (windows, 2), on the scale of the FIR's."""
    return sliding_window_view(samples, len(taps))[::stride] @ taps >> d.SCORE_SHIFT
