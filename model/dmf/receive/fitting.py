"""Least squares for an equaliser, held near a first guess by as much as the symbols call for."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps
from dmf.receive.equaliser import Equaliser

_SKIRT = 0.03  # the prior's amplitude beside the band and on its mirror image, relative to within it
_FEEDBACK_SPREAD = 0.7 * 0.75 ** np.arange(FEEDBACK_TAPS)
_STIFFNESSES = np.logspace(-6, 3, 28)  # noise power over the prior's variance


@dataclass(frozen=True)
class TapSpace:
    """`basis` is real and orthonormal, (tap_count, D): all the taps that can tell the signal from noise.

    Before any symbol is seen, a change of taps is taken to be `basis @ spread @ z` for white z.
    """

    basis: FloatArray
    spread: ComplexArray
    feedback_taps: int


@lru_cache(maxsize=64)
def tap_space(
    link: LinkConfig, has_neighbours: bool, flipped: bool, feedback_taps: int = FEEDBACK_TAPS
) -> TapSpace:
    """Taps that must reject neighbouring bands need room there too."""
    margin = 2.0 if has_neighbours else 0.2
    half = (1 + link.roll_off) / 2
    offsets = np.arange(-half - margin, half + margin, 0.25 / link.span_symbols)  # in symbol rates
    time = (np.arange(link.tap_count) - (link.tap_count - 1) / 2) / link.samples_per_symbol
    tones = np.exp(-2j * np.pi * np.outer(time, link.carrier_hz / link.symbol_rate_hz + offsets))
    tones = tones.conj() if flipped else tones
    matched = matched_taps(link)
    columns = np.column_stack([tones.real, tones.imag, 30 * matched.real, 30 * matched.imag])
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    basis = vectors[:, sizes > 0.01 * sizes[0]]
    taper = np.cos(0.8 * np.pi * time / link.span_symbols)[:, None]
    within = basis.T @ (taper * tones[:, np.abs(offsets) < half])
    variances, directions = np.linalg.eigh(within @ within.conj().T)
    # For samples of unit power, a deviation of 1 changes the response by about its own size.
    deviations = np.sqrt(variances.clip(0) / variances.max() + _SKIRT**2) / math.sqrt(link.tap_count / 4)
    return TapSpace(basis.astype(np.float32), directions * deviations, feedback_taps)


@dataclass(frozen=True)
class Fit:
    equaliser: Equaliser  # unbiased
    error: float  # the mean squared error to expect on other symbols, before unbiasing
    evidence: float  # the log-probability of the symbols


def past_symbols(symbols: ComplexArray) -> ComplexArray:
    """Row k holds symbols k-1, k-2, ..., and zero before the first."""
    padded = np.concatenate([np.zeros(FEEDBACK_TAPS), symbols[:-1]])
    return np.lib.stride_tricks.sliding_window_view(padded, FEEDBACK_TAPS)[:, ::-1]


def fit(
    space: TapSpace, inputs: ComplexArray, past: ComplexArray, wanted: ComplexArray, guess: Equaliser
) -> Fit:
    """The most probable equaliser. `inputs` is windows in the basis. For no feedback, `past` is empty.

    The prior is as stiff as makes `wanted` likeliest, so a good guess is kept and a bad one left.
    """
    count, size, lags = len(wanted), space.basis.shape[1], min(past.shape[1], space.feedback_taps)
    gram = _gram(np.column_stack([inputs, -past[:, :lags], wanted]))
    covariance, cross, power = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1].real

    def squared_miss(weights: ComplexArray) -> float:
        return max(power + np.vdot(weights, covariance @ weights - 2 * cross).real, 0)

    start = np.concatenate([guess.taps @ space.basis, guess.feedback[:lags]])
    spread = np.zeros((size + lags, size + lags), complex)
    spread[:size, :size], spread[size:, size:] = space.spread, np.diag(_FEEDBACK_SPREAD[:lags])
    powers, directions = np.linalg.eigh(spread.conj().T @ covariance @ spread)
    directions = spread @ directions
    overlap = directions.conj().T @ (cross - covariance @ start)

    total = squared_miss(start) + 1e-9 * count
    damped = powers.clip(0) + _STIFFNESSES[:, None]
    left = np.maximum(total - (np.abs(overlap) ** 2 / damped).sum(axis=1), 1e-9 * count)
    evidence = -count * np.log(left / count) - np.log(damped / _STIFFNESSES[:, None]).sum(axis=1)
    best = int(evidence.argmax())
    weights = start + directions @ (overlap / damped[best])

    freedom = (powers / damped[best]).sum()
    error = squared_miss(weights) / count / max(1 - freedom / count, 0.1) ** 2
    weights = weights / max(np.vdot(cross, weights).real / power, 0.05)
    equaliser = Equaliser(space.basis @ weights[:size], np.pad(weights[size:], (0, FEEDBACK_TAPS - lags)))
    return Fit(equaliser, float(error), float(evidence[best]))


def _gram(columns: ComplexArray) -> ComplexArray:
    """`columns.conj().T @ columns`, by a real symmetric product, which takes half the work and no copy."""
    parts = np.ascontiguousarray(columns, complex).view(float)
    real = parts.T @ parts
    return real[::2, ::2] + real[1::2, 1::2] + 1j * (real[::2, 1::2] - real[1::2, ::2])
