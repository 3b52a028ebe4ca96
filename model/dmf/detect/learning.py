"""Learning a link's distortion from a window of its own symbols, and judging whether that helps."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from dmf.detect.distortion import Evidence, Fitted, explained_share, fit_distortion, fitted_curve
from dmf.detect.heard import EDGE_ROWS, Heard
from dmf.detect.model import BandModel, Model, as_sent, decided_again, filters_for, narrow_forward
from dmf.detect.second_filter import SecondFilter
from dmf.detect.terms import MIXED, PLAIN, RECEIVED, SENT, Term
from dmf.detect.waves import Pulses, samples_per_symbol
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.slicer import closed_eye_error

FEWEST_ROWS = 1500  # in lock: with fewer, the fit's own noise would outweigh all but the worst distortion
_SCREENED_ROWS = 2048
# Shares of the error power, removed on rows that the fit left out.
_SUSPECT = 0.02  # by a few terms on a few rows: five standard deviations on a linear link
_SUSPECT_AMONG_BANDS = 0.06  # where those terms also explain a little of the crosstalk
_HELPFUL = 0.02
_MOST_FITS = 7
_SETTLED = 0.95  # of the error before, above which the next fit is the last
# Errors against decisions, in closed eyes.
_HOPELESS = 2.0  # before cancelling: decisions are too poor to start from
_STILL_CLOSED = 0.8  # after it: the fits may have learnt only their own wrong decisions
_CLEAR = 0.6  # with more, decisions cannot show that cancelling helped
_PREAMBLE_SIGMAS = 2.5  # by which the preambles must then show it

# Given a number of samples for each symbol and a mask of the window's rows, gives (those rows, that number).
Sampler = Callable[[int, np.ndarray], FloatArray]


def is_suspect(window: Sequence[Heard], sampler: Sampler) -> bool:
    """A quick test for distortion."""
    in_lock = np.logical_and.reduce([heard.symbols != 0 for heard in window])
    count = int(np.searchsorted(np.cumsum(in_lock), _SCREENED_ROWS)) + 2 * EDGE_ROWS
    window = [heard.head(count) for heard in window]
    if (is_sound := _sound_rows(window)).sum() < _SCREENED_ROWS // 4:
        return False
    links, sent = [heard.link for heard in window], as_sent(window)
    waves = Pulses.fitted(links, sent, sampler(samples_per_symbol(links), is_sound), is_sound).waves(sent)
    evidences = (
        _evidence(heard, waves, heard.forward(heard.feedback), is_sound)
        for heard in window
        if heard.error < _HOPELESS * closed_eye_error(heard.link)
    )
    least = _SUSPECT if len(window) == 1 else _SUSPECT_AMONG_BANDS
    return any(explained_share(evidence, PLAIN) > least for evidence in evidences)


def learn(window: Sequence[Heard], sampler: Sampler) -> tuple[Model, list[Heard]] | None:
    """A model and the window as it leaves it, or None if it helps no band."""
    if (is_sound := _sound_rows(window)).sum() < FEWEST_ROWS:
        return None
    lesson = _Lesson(window, sampler, is_sound)
    terms: list[Sequence[Term]] = [PLAIN] * len(window)
    latest, error = window, math.inf
    for _ in range(_MOST_FITS - 1):
        model, fits, _ = lesson.fit(latest, terms, prunes=False)
        latest = model.settled(latest, lesson.forwards)
        terms = [[*PLAIN, *(fitted_curve(fit, wave) for wave in (SENT, RECEIVED))] for fit in fits]
        error, before = sum(heard.error for heard in latest), error
        if error > _SETTLED * before:
            break
    model, fits, predictions = lesson.fit(latest, [[*own, *MIXED] for own in terms], prunes=True)
    bands, results = list(model.bands), list(window)
    for number, band in enumerate(model.bands):
        assert band
        result = decided_again(latest[number], lesson.forwards[number], predictions[number], band.second)
        if _helps(window[number], result, fits[number]):
            results[number] = result
        else:
            bands[number] = None
    return (Model(model.pulses, bands), results) if any(bands) else None


class _Lesson:
    """What stays the same from fit to fit."""

    def __init__(self, window: Sequence[Heard], sampler: Sampler, is_sound: np.ndarray) -> None:
        self._window, self._links, self._is_sound = window, [heard.link for heard in window], is_sound
        self._samples = sampler(samples_per_symbol(self._links), is_sound)
        self.forwards = [narrow_forward(heard, heard.feedback) for heard in window]

    def fit(
        self, latest: Sequence[Heard], terms: Sequence[Sequence[Term]], prunes: bool
    ) -> tuple[Model, list[Fitted], list[ComplexArray]]:
        """To the latest decisions. Last comes each band's distortion, from fits that left each row out."""
        sent = as_sent(latest)
        pulses = Pulses.fitted(self._links, sent, self._samples, self._is_sound)
        waves, bands, fits, predictions = pulses.waves(sent), [], [], []
        for first, heard, forward, own in zip(self._window, latest, self.forwards, terms, strict=True):
            fit = fit_distortion(_evidence(heard, waves, forward, self._is_sound), own, prunes)
            predicted = heard.as_heard(fit.held_out)
            second = SecondFilter.fitted(
                forward - predicted, heard.decided, first.feedback.shape[1], self._is_sound
            )
            bands.append(BandModel(first.feedback, fit.distortion, second))
            fits.append(fit)
            predictions.append(predicted)
        return Model(pulses, bands), fits, predictions


def _helps(before: Heard, after: Heard, fit: Fitted) -> bool:
    """In a closed eye the outer points' errors look like distortion, so only known symbols can judge."""
    closed = closed_eye_error(before.link)
    if fit.gain < _HELPFUL or after.error > min(before.error, _STILL_CLOSED * closed):
        return False
    if after.error < _CLEAR * closed:
        return True
    old, new = (each.detector.preamble_misses(each.symbols, each.starts) for each in (before, after))
    gains = (old - new)[np.isfinite(old)]
    return len(gains) > 1 and bool(gains.mean() > _PREAMBLE_SIGMAS * gains.std() / np.sqrt(len(gains)))


def _sound_rows(window: Sequence[Heard]) -> np.ndarray:
    return np.logical_and.reduce([heard.sound_rows() for heard in window])


def _evidence(heard: Heard, waves: FloatArray, forward: ComplexArray, is_sound: np.ndarray) -> Evidence:
    return Evidence(
        filters_for(heard, waves), waves, heard.as_sent(heard.decided), heard.as_sent(forward), is_sound
    )
