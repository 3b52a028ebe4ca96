"""Fitting a linear filter in a closed eye, where too many decisions are wrong to fit to.

This is expectation maximisation: each symbol is replaced by its mean, given the filter's output.
"""

import math
from dataclasses import replace

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.least_squares import gram
from dmf.dsp.slicer import Slicer, label_near
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.fitting import TapSpace

_ROUNDS = 16
_LEAST_NEWS = 0.12  # of the variance that Gaussian symbols would keep, which the points must resolve
_SHAPED_POWER = 0.88  # below this the symbols are not evenly drawn, and their means would be wrong
_RIDGE = 1e-6  # of the inputs' power
_FARTHEST = 9.0  # nats beyond the nearest point, past which others are left out


def fit_softly(
    space: TapSpace, inputs: ComplexArray, guess: Equaliser, slicer: Slicer, noise: float
) -> tuple[Equaliser, ComplexArray] | None:
    """The filter and its output, given `inputs` as `fitting.fit` takes them. None if it cannot tell."""
    inputs, weights = inputs.astype(np.complex64), guess.taps @ space.basis
    normal = gram(inputs)
    inverse = np.linalg.inv(normal + _RIDGE * normal.trace() * np.eye(len(normal)))
    for _ in range(_ROUNDS):
        outputs = inputs @ weights.astype(np.complex64)
        means, variance = _posterior(outputs, slicer, noise)
        noise, power = _power(outputs - means) + variance, _power(means) + variance
        if variance > (1 - _LEAST_NEWS) * noise / (1 + noise) or power < _SHAPED_POWER:
            return None
        overlaps = (means.conj() @ inputs).conj()
        weights = inverse @ overlaps
        weights *= power * len(inputs) / np.vdot(overlaps, weights).real
    return replace(guess, taps=space.basis @ weights), inputs @ weights.astype(np.complex64)


def _power(values: ComplexArray) -> float:
    return float(np.vdot(values, values).real) / len(values)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _posterior(values: ComplexArray, slicer: Slicer, noise: float) -> tuple[ComplexArray, float]:
    """Each symbol's mean, and their mean variance."""
    points, _, cells, cells_per_unit, neighbours, gaps = slicer
    means, variance = np.empty_like(values), 0.0
    for k, value in enumerate(values):
        near = label_near(cells, cells_per_unit, value)
        least = (value.real - points[near].real) ** 2 + (value.imag - points[near].imag) ** 2
        reach, total, mean, power = math.sqrt(least) + math.sqrt(least + _FARTHEST * noise), 0.0, 0j, 0.0
        for rank in range(len(points)):
            if gaps[near, rank] > reach:
                break
            point = points[neighbours[near, rank]]
            excess = ((value.real - point.real) ** 2 + (value.imag - point.imag) ** 2 - least) / noise
            if excess < _FARTHEST:
                weight = math.exp(np.float32(min(-excess, _FARTHEST)))
                total, mean = total + weight, mean + weight * point
                power += weight * (point.real**2 + point.imag**2)
        means[k] = mean = mean / total
        variance += power / total - mean.real**2 - mean.imag**2
    return means, variance / len(values)
