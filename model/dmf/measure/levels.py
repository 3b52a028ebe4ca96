"""What a capture's channel holds, before any receiver sees it: its levels, clipping and spectrum."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray

SPECTRUM_SAMPLES = 1 << 21
_FEWEST_CLIPPED = 5
_PILE_UP = 3  # how much more often a rail is hit than the level inside it; a pure tone reaches 2.4


@dataclass(frozen=True)
class Levels:
    lowest: float
    highest: float
    mean: float
    rms: float  # about the mean
    clipped: int  # samples piled up at either extreme


def measure_levels(chunks: Iterable[RealArray]) -> Levels:
    extremes: Counter[float] = Counter()
    count, origin, total, squares = 0, None, 0.0, 0.0
    for chunk in chunks:
        origin = float(chunk[0]) if origin is None else origin
        centred = np.subtract(chunk, origin, dtype=float)
        count, total, squares = count + len(chunk), total + centred.sum(), squares + centred @ centred
        low, high = chunk.min(), chunk.max()
        inner = np.where(chunk == low, high, chunk).min(), np.where(chunk == high, low, chunk).max()
        extremes.update({float(level): np.count_nonzero(chunk == level) for level in (low, high, *inner)})
    levels = sorted(extremes)
    rails = [(levels[0], levels[1]), (levels[-1], levels[-2])] if len(levels) > 2 else []
    clipped = sum(
        extremes[rail]
        for rail, inside in rails
        if extremes[rail] >= max(_FEWEST_CLIPPED, _PILE_UP * extremes[inside])
    )
    rms = math.sqrt(max(squares / count - (total / count) ** 2, 0))
    return Levels(levels[0], levels[-1], (origin or 0) + total / count, rms, clipped)


def spectrum_db(samples: RealArray, rate_hz: float, size: int = 2048) -> tuple[FloatArray, FloatArray]:
    """Frequencies in Hz, and Welch's one-sided density in dB of the samples' unit squared per Hz."""
    from scipy import signal

    frequencies_hz, density = signal.welch(samples.astype(float), rate_hz, nperseg=min(size, len(samples)))
    return frequencies_hz, 10 * np.log10(np.maximum(density, max(1e-14 * density.max(), 1e-300)))
