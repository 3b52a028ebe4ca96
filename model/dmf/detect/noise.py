"""The noise power in each block of symbols, from their error against decisions.

Errors gather where the noise does, in fades and glitches, so one figure for a capture would not do.
"""

from functools import lru_cache

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK, FAST_MATH
from dmf.link.config import LinkConfig
from dmf.link.qam import random_symbols
from dmf.link.slicer import closed_eye_error, nearest_points

_OUTLIER = 1.7  # a block's error over the usual that is not chance: five standard deviations
_MEMORY = 32  # blocks, over which the usual error is averaged
_LEAST_NOISE = 1e-9
# Errors in closed eyes.
_ALL_RIGHT = 0.15  # below this, decisions hide none of the noise
_BLIND = 0.75  # above this they hide nearly all of it, so the preambles must tell
_CALIBRATED = np.geomspace(_ALL_RIGHT, 100, 40)
_CALIBRATION_SYMBOLS = 2048
_PREAMBLE_MEMORY = 16  # preambles


class Noise:
    """Follows one band's noise from piece to piece."""

    def __init__(self, link: LinkConfig) -> None:
        self._link, self._closed = link, closed_eye_error(link)
        self._usual = np.zeros(2)  # the error, and how many blocks it is the mean of
        self._preamble_error = self._preambles = 0.0

    @property
    def usual_error(self) -> float:
        return float(self._usual[0])

    @property
    def is_eye_closed(self) -> bool:
        return self.usual_error > _BLIND * self._closed

    def note(self, error: float) -> None:
        """The usual error of rows that need no measuring."""
        self._usual[:] = max(error, _LEAST_NOISE), _MEMORY

    def add_preamble(self, error: float) -> None:
        """The mean squared error on a preamble's known symbols."""
        self._preambles = min(self._preambles + 1, _PREAMBLE_MEMORY)
        self._preamble_error += (error - self._preamble_error) / self._preambles

    def measure(
        self, symbols: ComplexArray, decided: ComplexArray, feedback: ComplexArray
    ) -> tuple[FloatArray, FloatArray]:
        """Each BLOCK's noise power and largest squared error, as float32. Zeros are left out."""
        noises, peaks = np.empty((2, -(-len(symbols) // BLOCK)), np.float32)
        if _follow(symbols, decided, self._usual, noises, peaks) > _ALL_RIGHT * self._closed:
            # A sequence's rivals lie further off than a point's neighbours do, by about this in power.
            reach = 1 + float(np.sum(np.abs(feedback) ** 2)) / 4
            errors, factors = _hidden_noise(self._link)
            floors = np.where(noises > _BLIND * self._closed, self._preamble_error, 0)
            noises[:] = np.maximum(noises * np.interp(noises / reach, errors, factors), floors)
        return noises, peaks


@lru_cache(maxsize=64)
def _hidden_noise(link: LinkConfig) -> tuple[FloatArray, FloatArray]:
    """Errors against decisions, and the noise over each, from one fixed draw of noise at many levels."""
    rng, powers = np.random.default_rng(0), closed_eye_error(link) * _CALIBRATED
    noise = rng.normal(size=2 * _CALIBRATION_SYMBOLS).view(complex)
    noise = np.sqrt(powers / np.mean(np.abs(noise) ** 2))[:, None] * noise
    heard = (random_symbols(link, _CALIBRATION_SYMBOLS, rng) + noise).ravel()
    errors = (np.abs(heard - nearest_points(link, heard)) ** 2).reshape(noise.shape).mean(axis=1)
    return np.maximum.accumulate(errors), powers / errors


@numba.njit(cache=True, nogil=True)
def _follow(
    symbols: ComplexArray, decided: ComplexArray, usual: FloatArray, errors: FloatArray, peaks: FloatArray
) -> float:
    """Fill in the usual error at each block, or its own if that stands out. Gives the largest."""
    largest = 0.0
    for block in range(len(errors)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        total, count, peaks[block] = _block_error(symbols[rows], decided[rows])
        error = max(total / max(count, 1), _LEAST_NOISE)
        if count >= BLOCK / 2:
            if error < usual[0] / _OUTLIER**2 or not usual[1]:  # what seemed usual was a glitch or a fade
                usual[0], usual[1] = error, 0
            usual[1] = min(usual[1] + 1, _MEMORY)
            usual[0] += (min(error, _OUTLIER * usual[0]) - usual[0]) / usual[1]
        errors[block] = error if error > _OUTLIER * usual[0] else usual[0]
        largest = max(largest, errors[block])
    return largest


@numba.njit(cache=True, nogil=True, fastmath=FAST_MATH)
def _block_error(symbols: ComplexArray, decided: ComplexArray) -> tuple[float, float, float]:
    """Squares order as their bits do, so the search for the largest vectorises with the sums."""
    heard, wanted = symbols.view(np.float32), decided.view(np.float32)
    total = count = np.float32(0)
    top = np.int32(0)
    for k in range(len(symbols)):
        kept = np.float32((heard[2 * k] != 0) | (heard[2 * k + 1] != 0))
        i, q = heard[2 * k] - wanted[2 * k], heard[2 * k + 1] - wanted[2 * k + 1]
        square = np.float32(kept * (i * i + q * q))
        total, count, top = total + square, count + kept, max(top, square.view(np.int32))
    return float(total), float(count), float(np.int32(top).view(np.float32))
