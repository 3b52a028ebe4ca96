"""Least squares: one gain, or many weights held near a first guess."""

from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray

_STIFFNESSES = np.logspace(-6, 3, 28)  # noise power over the prior's variance
_LEAST_ERROR = 1e-9  # mean squared: keeps the logarithm of a perfect fit finite
_LEAST_SPARE = 0.1  # the share of the equations taken to be left over, however many weights there are
_LEAST_GAIN = 0.05  # a fit that explains less is not scaled up further


def unbiasing_gain(values: ComplexArray, wanted: ComplexArray) -> complex:
    """The gain that centres each cloud of `values` on its point in `wanted`, as a slicer needs."""
    overlap = complex(np.vdot(wanted, values))
    return complex(np.vdot(wanted, wanted)) / overlap if overlap else 1


def unbiased_error(values: ComplexArray, wanted: ComplexArray) -> float:
    """The mean squared error that is left after that gain."""
    return float(np.mean(np.abs(unbiasing_gain(values, wanted) * values - wanted) ** 2))


@dataclass(frozen=True)
class Solution:
    weights: ComplexArray  # unbiased
    error: float  # the mean squared error to expect on other rows, before unbiasing
    evidence: float  # the log-probability of what was wanted


def solve_near(columns: ComplexArray, guess: ComplexArray, spread: ComplexArray) -> Solution:
    """Bayesian regression of the last of `columns`, (rows, size + 1), on the others.

    The prior is `guess + spread @ z` for white z, with `spread` of shape (size, size). It is as stiff as
    makes the last column likeliest, so a good guess is kept and a bad one left.
    """
    count, normal = len(columns), gram(columns.astype(complex, copy=False))
    covariance, cross, power = normal[:-1, :-1], normal[:-1, -1], normal[-1, -1].real

    def squared_miss(weights: ComplexArray) -> float:
        return max(power + np.vdot(weights, covariance @ weights - 2 * cross).real, 0)

    powers, directions = np.linalg.eigh(spread.conj().T @ covariance @ spread)
    directions = spread @ directions
    overlap = directions.conj().T @ (cross - covariance @ guess)

    total = squared_miss(guess) + _LEAST_ERROR * count
    damped = powers.clip(0) + _STIFFNESSES[:, None]
    left = np.maximum(total - (np.abs(overlap) ** 2 / damped).sum(axis=1), _LEAST_ERROR * count)
    evidence = -count * np.log(left / count) - np.log(damped / _STIFFNESSES[:, None]).sum(axis=1)
    best = int(evidence.argmax())
    weights = guess + directions @ (overlap / damped[best])

    freedom = (powers / damped[best]).sum()
    error = squared_miss(weights) / count / max(1 - freedom / count, _LEAST_SPARE) ** 2
    gain = max(np.vdot(cross, weights).real / power, _LEAST_GAIN)
    return Solution(weights / gain, float(error), float(evidence[best]))


def gram(columns: ComplexArray) -> ComplexArray:
    """`columns.conj().T @ columns`, by a real symmetric product, which takes half the work and no copy."""
    parts = np.ascontiguousarray(columns).view(columns.real.dtype)
    real = (parts.T @ parts).astype(float, copy=False)
    return real[::2, ::2] + real[1::2, 1::2] + 1j * (real[::2, 1::2] - real[1::2, ::2])
