"""Fitting an equaliser to symbols, held near a first guess by as much as they call for."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray, padded
from dmf.dsp.basis import tone_basis
from dmf.dsp.feedback import BLOCK
from dmf.dsp.least_squares import solve_near
from dmf.engines.tracking.equaliser import Equaliser, past_symbols, resized
from dmf.link.config import MAX_TAPS, LinkConfig
from dmf.link.pulse import matched_taps

# In symbol rates: how far beside the band the taps reach, alone and where they must reject other bands.
_MARGIN, _NEIGHBOURS_MARGIN = 0.2, 2.0
_WIDER_SYMBOLS = 3  # at each end of a widened window, which lowers the error power by up to 1%
_WIDEST_SPAN = 20  # symbols, past which it gains nothing
_TONES_FOR_EACH_BIN = 4
_CMF_WEIGHT = 30  # over a tone's, so that the basis holds the CMF whole
_WEAKEST_DIRECTION = 0.01  # of the strongest, that the basis keeps
_TAPER = 0.8  # half turns of a cosine over the window: the prior expects smaller taps at its ends
_SKIRT = 0.03  # the prior's amplitude beside the band and on its mirror image, relative to within it
_IMAGE = 0.4  # the same on the mirror image, for a transmitter whose I and Q differ
_FIRST_FEEDBACK, _FEEDBACK_DECAY, _LAST_FEEDBACK = 0.7, 0.75, 0.1  # the prior's amplitudes, from lag to lag
_WORST_BIAS = 0.9  # a fit that leaves more has found nothing
_PATTERN_LAGS, _PATTERNED = 8, 0.7  # a block that correlates this well with itself, at such a lag, repeats
_OUTLIER, _MOST_OUTLIERS = (
    20,
    0.08,
)  # a squared error over the median that is a glitch, and their greatest share


@dataclass(frozen=True, eq=False)
class TapSpace:
    """`basis` is real and orthonormal, (tap_count, size): all the taps that can tell the signal from noise.

    Before any symbol is seen, a change of taps is taken to be `basis @ spread @ z` for white z.
    """

    basis: FloatArray
    spread: ComplexArray  # (size, size), with the directions in the signal's band last
    image_spread: float  # of the image's feedback taps, over the others'
    widened: Callable[[], "TapSpace"]  # the same for a window that is longer at both ends


@lru_cache(maxsize=64)
def tap_space(link: LinkConfig, has_neighbours: bool, flipped: bool, has_image: bool = False) -> TapSpace:
    half = (1 + link.roll_off) / 2
    reach = half + (_NEIGHBOURS_MARGIN if has_neighbours else _MARGIN)
    offsets = np.arange(-reach, reach, 1 / _TONES_FOR_EACH_BIN / link.span_symbols)  # in symbol rates
    cycles = (link.carrier_hz / link.symbol_rate_hz + offsets) / link.samples_per_symbol
    matched = _CMF_WEIGHT * matched_taps(link)
    vectors, sizes = tone_basis(cycles, link.tap_count, matched.real, matched.imag)
    basis = vectors[sizes > _WEAKEST_DIRECTION * sizes[0]].T
    time = np.arange(link.tap_count) - (link.tap_count - 1) / 2
    tones = np.exp((2j if flipped else -2j) * np.pi * np.outer(time, cycles[np.abs(offsets) < half]))
    within = basis.T @ (np.cos(_TAPER * np.pi * time / link.tap_count)[:, None] * tones)
    covariance = within @ within.conj().T
    variances, directions = np.linalg.eigh(covariance + has_image * _IMAGE**2 * covariance.conj())
    # For samples of unit power, a deviation of 1 changes the response by about its own size.
    deviations = np.sqrt(variances.clip(0) / variances.max() + _SKIRT**2) / math.sqrt(link.tap_count / 4)

    def widened() -> TapSpace:
        span = link.span_symbols + 2 * _WIDER_SYMBOLS
        is_useful = span <= _WIDEST_SPAN and span * link.samples_per_symbol <= MAX_TAPS
        return tap_space(
            replace(link, span_symbols=span) if is_useful else link, has_neighbours, flipped, has_image
        )

    image_spread = _IMAGE if has_image else _SKIRT
    return TapSpace(np.ascontiguousarray(basis, np.float32), directions * deviations, image_spread, widened)


@dataclass(frozen=True)
class Fit:
    equaliser: Equaliser  # unbiased
    error: float  # the mean squared error to expect on other symbols, before unbiasing
    evidence: float  # the log-probability of the symbols

    @property
    def unbiased_error(self) -> float:
        return unbiased(self.error)


def unbiased(error: float) -> float:
    """A least-squares fit's mean squared error, once its output is scaled up onto the constellation."""
    return error / (1 - min(error, _WORST_BIAS))


def fit(
    space: TapSpace,
    inputs: ComplexArray,
    wanted: ComplexArray,
    guess: Equaliser,
    rows: np.ndarray,
    has_feedback: bool = True,
) -> Fit:
    """The most probable equaliser. `inputs` is each symbol's window in the basis, and `rows` chooses some.

    The first rows are never used, since what they would feed back is not known.
    """
    size, lags = space.basis.shape[1], guess.lags * has_feedback
    used = np.s_[guess.lags : len(wanted)] if rows.all() else guess.lags + np.flatnonzero(rows[guess.lags :])
    past = past_symbols(-wanted, lags)[used]
    columns = np.concatenate([inputs[used], past, past.conj(), wanted[used, None]], axis=1)
    feedback_spread = np.maximum(_FIRST_FEEDBACK * _FEEDBACK_DECAY ** np.arange(lags), _LAST_FEEDBACK)
    spread = np.diag(np.r_[np.zeros(size, complex), feedback_spread, space.image_spread * feedback_spread])
    spread[:size, :size] = space.spread
    start = np.concatenate(
        [resized(guess.taps, len(space.basis)) @ space.basis, guess.feedback[:lags], guess.image[:lags]]
    )
    found = solve_near(columns, start, spread)
    feedback, image = padded(found.weights[size:].reshape(2, lags), 0, guess.lags - lags)
    return Fit(Equaliser(space.basis @ found.weights[:size], feedback, image), found.error, found.evidence)


def are_varied(decided: ComplexArray) -> np.ndarray:
    """For each block of decisions, whether it is unlike itself a few symbols on.

    Unscrambled data can repeat. Feedback alone would then predict it, and a fit would give up the taps.
    """
    blocks = decided.astype(np.complex64).reshape(-1, BLOCK)
    overlaps = [np.vecdot(blocks[:, :-lag], blocks[:, lag:]) for lag in range(1, _PATTERN_LAGS + 1)]
    return np.abs(overlaps).max(axis=0) < _PATTERNED * np.vecdot(blocks, blocks).real


def are_inliers(errors: FloatArray) -> np.ndarray:
    """For each squared error, whether it is not one of a few that a glitch has made far too large."""
    ordered = np.sort(errors)
    return errors <= max(
        _OUTLIER * ordered[len(errors) // 2], ordered[int((1 - _MOST_OUTLIERS) * len(errors))]
    )
