"""The waves that distortion is a function of, rebuilt from decisions: the one sent and the one received."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.pulse import root_raised_cosine

WAVES = ("sent", "sent_slope", "received", "received_slope")
_OVERSAMPLING = 5  # times the highest frequency: products of up to three waves then leave the band clear
_EARLY, _LATE = 3, 5  # symbols by which a channel may spread a pulse beyond its span
_RIDGE = 1e-4  # of the mean power, for unscrambled symbols


def samples_per_symbol(bands: Sequence[LinkConfig]) -> int:
    """Of the rebuilt waves. The bands share a symbol rate."""
    return math.ceil(_OVERSAMPLING * max(band.band_edges_hz[1] for band in bands) / bands[0].symbol_rate_hz)


@dataclass(frozen=True, eq=False)
class Pulses:
    """What one symbol of each band adds to each of WAVES."""

    weights: FloatArray  # (waves, lags * bands * 2, samples for each symbol), the oldest symbol's I first
    lags: int

    @classmethod
    def fitted(
        cls, bands: Sequence[LinkConfig], sent: ComplexArray, samples: FloatArray, rows: np.ndarray
    ) -> "Pulses":
        """From symbols, (count, bands), and the `samples` of some `rows`, from each one's pulse's start."""
        lags, step = max(band.span_symbols for band in bands) + _EARLY + _LATE, samples.shape[1]
        recent = _recent(sent, lags)[rows]
        gram = (recent.T @ recent).astype(float)
        ridge = _RIDGE * gram.trace() / len(gram) * np.eye(len(gram))
        received = np.linalg.solve(gram + ridge, recent.T @ (samples - samples.mean(axis=0)))
        pulses = [_sent_pulses(tuple(bands), lags, step), received]
        weights = np.array([each for pulse in pulses for each in (pulse, _slope(pulse, lags))])
        powers = np.einsum("wis,wis->w", weights, gram @ weights) / samples.size
        return cls((weights / np.sqrt(powers + 1e-30)[:, None, None]).astype(np.float32), lags)

    def waves(self, sent: ComplexArray) -> FloatArray:
        """Shape (len(WAVES), count * samples for each symbol), each near unit power."""
        return (np.ascontiguousarray(_recent(sent, self.lags)) @ self.weights).reshape(len(WAVES), -1)


def _recent(sent: ComplexArray, lags: int) -> FloatArray:
    """For each symbol period, the I and Q of every symbol whose pulse may reach it."""
    padded = np.pad(sent.astype(np.complex64, order="C"), ((lags - 1 - _EARLY, _EARLY), (0, 0)))
    width = 2 * sent.shape[1]
    return sliding_window_view(padded.view(np.float32).ravel(), lags * width)[::width]


@lru_cache(maxsize=16)
def _sent_pulses(bands: tuple[LinkConfig, ...], lags: int, step: int) -> FloatArray:
    pulses = []
    for band in bands:
        time = np.arange(lags * step) / step - _EARLY - band.span_symbols / 2 + 0.5 / band.samples_per_symbol
        shape = root_raised_cosine(time, band.roll_off) * (np.abs(time) < band.span_symbols / 2)
        pulse = shape * np.exp(2j * np.pi * band.carrier_hz / band.symbol_rate_hz * time)
        pulses += [pulse.real, -pulse.imag]
    return np.reshape(pulses, (-1, lags, step)).swapaxes(0, 1)[::-1].reshape(-1, step)


def _slope(weights: FloatArray, lags: int) -> FloatArray:
    in_time = weights.reshape(lags, -1, weights.shape[1])[::-1].swapaxes(0, 1)
    slopes = np.reshape(np.gradient(in_time.reshape(len(in_time), -1), axis=1), in_time.shape)
    return slopes.swapaxes(0, 1)[::-1].reshape(weights.shape)
