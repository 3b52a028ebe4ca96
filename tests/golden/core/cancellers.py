"""Weights and symbols for the canceller's tests."""

import numpy as np

from dmf.golden.core import dimensions as d
from dmf.golden.core.canceller import WEIGHT, activations
from dmf.golden.core.state import SLICED

SHAPE = d.CANCELLER_ROWS, d.MOST_UNITS, 2


def random_weights(rng, qam):
    """Their corrections are about a sixth of the distance between two points."""
    weights = rng.integers(-1000, 1000, SHAPE)
    weights[d.BIAS_ROW] //= 8
    weights[d.OUTPUT_ROW] = rng.integers(-110, 111, SHAPE[1:]) * 8 // int(qam**0.5)
    return weights


def extreme_weights(rng):
    return rng.choice([WEIGHT.lowest, WEIGHT.highest], SHAPE)


def sliced_from(values):
    sliced = np.zeros(len(values), SLICED)
    sliced["i"], sliced["q"], sliced["in_frame"] = *values.T, True
    return sliced


def random_levels(rng, qam, count):
    side = int(qam**0.5)
    return (2 * rng.integers(side, size=(count, 2)) + 1 - side) * (8 // side)


def distortion(size, weights, levels):
    """What those weights predict for each symbol, in the slicer's codes."""
    lags = range(-d.CANCELLER_LEAD, d.CANCELLER_LAGS - d.CANCELLER_LEAD)
    units = activations(weights, np.stack([np.roll(levels, lag, axis=0) for lag in lags], axis=1))
    used = slice(size.canceller_units)
    return np.floor(units[:, used] @ weights[d.OUTPUT_ROW, used] / 2**d.CORRECTION_SHIFT + 0.5).astype(int)


def distorted_symbols(rng, size, qam, weights, count):
    levels = random_levels(rng, qam, count)
    noise = rng.integers(-30, 31, levels.shape)
    return sliced_from((levels << d.LEVEL_SHIFT) + distortion(size, weights, levels) + noise)
