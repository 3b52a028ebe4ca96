"""Fitting one band's distortion: the part of its pair's output that is not linear in the symbols.

Two things would pull the output towards its own decisions, and flatter the EVM. So the linear part of every
term is left in, and no symbol is corrected with weights that were fitted to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.detect.terms import KNOTS, Curve, Filters, Term
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.fir import filter_complex
from dmf.dsp.least_squares import gram

REACH = 8  # symbols on each side, of the linear part
_LINEAR = 2 * (2 * REACH + 1)  # columns: the symbols, and their conjugates
_FOLDS = 6
_RIDGE = 2e-5  # of each column's power, which covers the rounding of float32 sums
_WORTH_KEEPING = 2.0  # times the noise, that each weight of a term must explain: Akaike's criterion
_BENDING = 3e-4  # the cost of a bend in a curve, which holds it straight where few samples fall


@dataclass(frozen=True, eq=False)
class Evidence:
    """Some consecutive symbols of one band, as equation 5 would have sent them."""

    filters: Filters
    waves: FloatArray  # as `Pulses.waves` gives them
    decided: ComplexArray  # (count,)
    forward: ComplexArray  # the pair's output
    is_sound: np.ndarray  # rows that may be fitted to


@dataclass(frozen=True, eq=False)
class Distortion:
    terms: Sequence[Term]
    weights: ComplexArray  # (terms, the basis's size)
    linear: ComplexArray  # (_LINEAR,): what those terms hold of each symbol near by, and of its conjugate

    def predicted(self, filters: Filters, waves: FloatArray, decided: ComplexArray) -> ComplexArray:
        """Shape (count,): what it adds to the pair's output."""
        total = -filter_complex(decided, self.linear.reshape(2, -1), REACH)
        for term, weights in zip(self.terms, self.weights, strict=True):
            total += filters.output(term(waves), weights)
        return total


@dataclass(frozen=True, eq=False)
class Fitted:
    evidence: Evidence
    distortion: Distortion
    held_out: ComplexArray  # (count,): its prediction, each from a fit that left that row out
    normal: ComplexArray  # the Gram matrix of its terms' columns, less their linear part
    residual: ComplexArray  # what neither it nor the linear part explains, on the sound rows
    gain: float  # the share of the error on those rows that `held_out` removes


def fit_distortion(evidence: Evidence, terms: Sequence[Term], prunes: bool = True) -> Fitted:
    """Least squares, and then without the terms that explain no more than noise would."""
    size, is_sound = evidence.filters.basis.shape[1], evidence.is_sound
    columns = _columns(evidence, terms)
    edges = np.searchsorted(np.cumsum(is_sound), np.linspace(0, is_sound.sum(), _FOLDS, endpoint=False))
    folds = list(pairwise([*edges.tolist(), len(columns)]))
    grams = np.array([gram(_rows(columns[a:b], is_sound[a:b])) for a, b in folds])
    whole = grams.sum(axis=0)
    kept = _worthwhile(whole, size, int(is_sound.sum())) if prunes else list(range(len(terms)))
    used = np.r_[:_LINEAR, *(_LINEAR + size * term + np.arange(size) for term in kept), -1].astype(int)
    whole, held_out = whole[np.ix_(used, used)], np.empty(len(columns), np.complex64)
    for (first, stop), own in zip(folds, grams, strict=True):
        weights = np.zeros(columns.shape[1], np.complex64)
        weights[used[:-1]] = _nonlinear_weights(whole - own[np.ix_(used, used)])
        held_out[first:stop] = columns[first:stop] @ weights
    plain = np.zeros(columns.shape[1], np.complex64)
    plain[:_LINEAR], plain[-1] = -_solved(whole[:_LINEAR, :_LINEAR], whole[:_LINEAR, -1]), 1
    before = (columns @ plain)[is_sound]
    after, weights = before - held_out[is_sound], _nonlinear_weights(whole)
    distortion = Distortion(
        [terms[term] for term in kept], weights[_LINEAR:].reshape(-1, size), -weights[:_LINEAR]
    )
    gain = 1 - np.vdot(after, after).real / (np.vdot(before, before).real + 1e-30)
    return Fitted(evidence, distortion, held_out, _less_linear(whole)[:-1, :-1], after, gain)


def explained_share(evidence: Evidence, terms: Sequence[Term]) -> float:
    """Of the error power, beyond what so many weights would take from noise. It is quicker than a fit."""
    normal, count = (
        _less_linear(gram(_rows(_columns(evidence, terms), evidence.is_sound))),
        evidence.is_sound.sum(),
    )
    share = np.vdot(normal[:-1, -1], _solved(normal[:-1, :-1], normal[:-1, -1])).real / (
        normal[-1, -1].real + 1e-30
    )
    return float(1 - (1 - share) * count / (count - len(normal)))


def fitted_curve(fit: Fitted, wave: int) -> Curve:
    """A better curve of one wave, behind the filter of its last. It holds only what a cubic cannot.

    The first takes the filter that would serve the square or the cube alone.
    """
    evidence, found = fit.evidence, fit.distortion
    filters, waves = evidence.filters, evidence.waves
    size, own = found.weights.shape[1], [at for at, term in enumerate(found.terms) if term.waves == {wave}]
    if isinstance(last := found.terms[own[-1]], Curve):
        weights = found.weights[own[-1]]
        total = filters.output(last(waves), weights)
    else:
        overlaps = (fit.normal @ found.weights.ravel()).reshape(-1, size)
        blocks = fit.normal.reshape(len(overlaps), size, -1, size)
        alone = [(_solved(blocks[term, :, term], overlaps[term]), overlaps[term]) for term in own]
        weights, total = max(alone, key=lambda each: np.vdot(*each).real)[0], np.zeros_like(evidence.forward)
    hats = [filters.output(Curve(wave, values)(waves), weights) for values in np.eye(len(KNOTS))]
    columns = np.column_stack([_linear_columns(evidence.decided), *hats, total])[evidence.is_sound]
    columns[:, -1] += fit.residual
    normal, bends = _less_linear(gram(columns)).real, np.diff(np.eye(len(KNOTS)), 2, axis=0)
    stiffness = _BENDING * normal[:-1, :-1].trace() * (bends.T @ bends + _RIDGE * np.eye(len(KNOTS)))
    values, likelihoods = (
        np.linalg.solve(normal[:-1, :-1] + stiffness, normal[:-1, -1]),
        np.exp(-(KNOTS**2) / 4),
    )
    return Curve(wave, values - np.polyval(np.polyfit(KNOTS, values, 3, w=likelihoods), KNOTS))


def _columns(evidence: Evidence, terms: Sequence[Term]) -> ComplexArray:
    """The linear part's, then each term's, and last the pair's output."""
    size = evidence.filters.basis.shape[1]
    columns = np.empty((len(evidence.forward), _LINEAR + size * len(terms) + 1), np.complex64)
    columns[:, :_LINEAR], columns[:, -1] = _linear_columns(evidence.decided), evidence.forward
    for number, term in enumerate(terms):
        evidence.filters.columns(term(evidence.waves), columns[:, _LINEAR + size * number :][:, :size])
    return columns


def _linear_columns(decided: ComplexArray) -> ComplexArray:
    near = sliding_window_view(np.pad(decided, REACH), 2 * REACH + 1)
    return np.hstack([near, near.conj()])


def _less_linear(normal: ComplexArray) -> ComplexArray:
    """The Gram matrix of the other columns, once the linear part is taken out of each."""
    overlaps = normal[:_LINEAR, _LINEAR:]
    return normal[_LINEAR:, _LINEAR:] - overlaps.conj().T @ _solved(normal[:_LINEAR, :_LINEAR], overlaps)


def _rows(columns: ComplexArray, is_used: np.ndarray) -> ComplexArray:
    return columns if is_used.all() else columns[is_used]


def _damped(normal: ComplexArray) -> ComplexArray:
    return normal + np.diag(_RIDGE * normal.diagonal().real + 1e-9)


def _solved(normal: ComplexArray, overlaps: ComplexArray) -> ComplexArray:
    return np.linalg.solve(_damped(normal), overlaps)


def _nonlinear_weights(normal: ComplexArray) -> ComplexArray:
    """For all columns but the last: the terms' weights, after those that take their linear part out."""
    weights = _solved(normal[:-1, :-1], normal[:-1, -1])
    weights[:_LINEAR] = -_solved(normal[:_LINEAR, :_LINEAR], normal[:_LINEAR, _LINEAR:-1] @ weights[_LINEAR:])
    return weights


def _worthwhile(normal: ComplexArray, size: int, count: int) -> list[int]:
    """The terms that are left when the least useful is dropped, again and again."""
    inverse = np.linalg.inv(_damped(normal[:-1, :-1]))
    weights = inverse @ normal[:-1, -1]
    noise = max((normal[-1, -1] - np.vdot(normal[:-1, -1], weights)).real, 0) / max(count - len(weights), 1)
    inverse, weights = inverse[_LINEAR:, _LINEAR:], weights[_LINEAR:]
    places = {term: np.s_[size * term : size * (term + 1)] for term in range(len(weights) // size)}
    while places:
        pulls = {term: np.linalg.solve(inverse[at, at], weights[at]) for term, at in places.items()}
        losses = {term: np.vdot(weights[places[term]], pull).real for term, pull in pulls.items()}
        weakest = min(losses, key=losses.__getitem__)
        if losses[weakest] > _WORTH_KEEPING * size * noise:
            break
        at = places.pop(weakest)
        weights = weights - inverse[:, at] @ pulls[weakest]
        inverse = inverse - inverse[:, at] @ np.linalg.solve(inverse[at, at], inverse[at])
    return list(places)
