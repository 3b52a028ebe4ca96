"""Estimating the BER of symbols that are not known, from their error against decisions.

Errors gather where the noise does, in fades and glitches, so the estimate is made a few symbols at a time.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.known import Known
from dmf.link.qam import constellation, random_symbols
from dmf.link.slicer import closed_eye_error, nearest_points
from dmf.measure.quality import snr_db

PROGRESS = np.dtype([(name, float) for name in ("count", "total", "windows", "usual_error")])
_WINDOW = 32  # symbols
_OUTLIER = 2.0  # a window's error over the usual that is not chance: five standard deviations
_MEMORY = 64  # windows, over which the usual error is averaged
_WORST_ERROR = 12  # in closed eyes: a larger error says no more about one symbol's bits
_NEIGHBOUR = 1.1  # of the least distance, within which points are taken to be confused
_CALIBRATION_SYMBOLS = 2048
_NOISE_POWERS = np.geomspace(1 / 100, 100, 81)  # in closed eyes: from no errors to no signal
_LOWEST_BER = 1e-300


class Curve(NamedTuple):
    """The BER in Gaussian noise, against the mean squared error that decisions show. Both are logarithms."""

    errors: FloatArray
    bers: FloatArray
    worst_error: float


def _gaussian_bers(link: LinkConfig, known: Known, noise_powers: FloatArray) -> FloatArray:
    points = constellation(link)
    labels, distance = known.labels(link, points), np.abs(points[:, None] - points)
    least = distance[distance > 0].min()
    own, neighbours = np.nonzero((distance > 0) & (distance < _NEIGHBOUR * least))
    flips = np.bitwise_count(labels[own] ^ labels[neighbours]).sum() / link.qam / link.bits_per_symbol
    tails = np.array([math.erfc(least / 2 / math.sqrt(power)) / 2 for power in noise_powers])
    return np.minimum(flips * tails, 0.5)


def estimated_ber(link: LinkConfig, known: Known, evms_percent: FloatArray) -> FloatArray:
    """The BER for each EVM against true symbols, if the error were Gaussian, from nearest neighbours."""
    return _gaussian_bers(link, known, np.array([10 ** (-snr_db(evm) / 10) for evm in evms_percent]))


def calibrated_curve(link: LinkConfig, known: Known) -> Curve:
    """A wrong decision hides part of its error. One fixed draw of noise, at many levels, shows how much."""
    rng, closed = np.random.default_rng(0), closed_eye_error(link)
    noise = rng.normal(size=2 * _CALIBRATION_SYMBOLS).view(complex)
    noise = np.sqrt(closed * _NOISE_POWERS / np.mean(np.abs(noise) ** 2))[:, None] * noise
    heard = (random_symbols(link, _CALIBRATION_SYMBOLS, rng) + noise).ravel()
    squares = np.minimum(np.abs(heard - nearest_points(link, heard)) ** 2, _WORST_ERROR * closed)
    errors = np.maximum.accumulate(squares.reshape(noise.shape).mean(axis=1))
    bers = _gaussian_bers(link, known, closed * _NOISE_POWERS)
    return Curve(np.log(errors), np.log(bers + _LOWEST_BER), _WORST_ERROR * closed)


@numba.njit(cache=True, nogil=True, fastmath=True)
def sum_of_bers(
    symbols: ComplexArray, decided: ComplexArray, curve: Curve, progress: np.record
) -> tuple[float, int]:
    """The estimated BERs of the symbols in each window that these complete, added up, and their count."""
    bers, done = 0.0, 0
    count, total = int(progress.count), progress.total
    for k, symbol in enumerate(symbols):
        if symbol == 0:
            continue
        miss = symbol - decided[k]
        count, total = count + 1, total + min(miss.real**2 + miss.imag**2, curve.worst_error)
        if count < _WINDOW:
            continue
        error, usual = total / _WINDOW + 1e-30, progress.usual_error
        if error < usual / _OUTLIER**2 or not usual:  # what seemed usual was a glitch or a fade
            progress.windows, usual = 0, error
        progress.windows = min(progress.windows + 1, _MEMORY)
        progress.usual_error = usual + (min(error, _OUTLIER * usual) - usual) / progress.windows
        bers += _WINDOW * _ber_at(curve, error if error > _OUTLIER * usual else progress.usual_error)
        done, count, total = done + _WINDOW, 0, 0.0
    progress.count, progress.total = count, total
    return bers, done


@numba.njit(inline="always")
def _ber_at(curve: Curve, error: float) -> float:
    place, errors = math.log(error), curve.errors
    above = min(max(int(np.searchsorted(errors, place)), 1), len(errors) - 1)
    share = min((place - errors[above - 1]) / (errors[above] - errors[above - 1] + 1e-12), 1)
    return math.exp(curve.bers[above - 1] + share * (curve.bers[above] - curve.bers[above - 1]))
