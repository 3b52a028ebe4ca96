"""Finding known symbols in samples, by correlation at the CMF's output (equation 8)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.dsp.correlation import likeness, likeness_for, significance
from dmf.dsp.fir import filter_pair
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention, conventions
from dmf.link.pulse import matched_taps

CERTAIN = 27.0  # a `significance` that chance reaches at one place in 5e11
_PHASES = 4  # places tried in each symbol
_LOOP_SYMBOLS = 256  # that show where in a loop a capture starts: more would smear under a clock offset


@dataclass(frozen=True)
class Match:
    start: int  # of the first symbol's window, to within an eighth of a symbol
    significance: float
    convention: Convention


def matches(
    link: LinkConfig, samples: FloatArray, known: ComplexArray, tried: Sequence[Convention], least: float
) -> list[Match]:
    """Each place, in order, where `known` fits wholly in zero-mean `samples`, with that significance."""
    offsets, outputs = _phased_outputs(link, samples)
    if outputs.shape[1] < len(known):
        return []
    patterns = np.stack([convention.as_sent(link, known) for convention in tried])
    found, reach = [], link.span_symbols * len(offsets)
    for convention, by_phase in zip(tried, likeness(outputs, patterns), strict=True):
        scores = by_phase.T.ravel()
        for place in np.flatnonzero(scores > likeness_for(least, len(known))):
            if scores[place] == scores[max(0, place - reach) : place + reach].max():
                symbol, phase = divmod(place, len(offsets))
                start = int(symbol * link.samples_per_symbol + offsets[phase])
                found.append(Match(start, significance(scores[place], len(known)), convention))
    return sorted(found, key=lambda match: match.start)


def exact_start(link: LinkConfig, samples: FloatArray, sent: ComplexArray, near: int) -> float:
    """The fractional start, within a symbol of `near`, at which the CMF's output best matches `sent`.

    `samples` must begin at least a symbol before `near`. Symbols past their end are left out.
    """
    step = link.samples_per_symbol
    rows = samples[near - step :]
    rows = rows[: len(rows) // step * step].reshape(-1, step)
    lags = link.span_symbols + 2
    count = min(len(sent), len(rows) - lags + 1)
    parts = np.stack([sent.real[:count], -sent.imag[:count]]).astype(np.float32)
    response = np.concatenate([[1, 1j] @ (parts @ rows[lag : lag + count]) for lag in range(lags)])
    strength = np.abs(sliding_window_view(response, link.tap_count) @ matched_taps(link))
    peak = 1 + int(strength[1:-1].argmax())
    before, top, after = strength[peak - 1 : peak + 2]
    bend = min(before - 2 * top + after, -1e-30)
    return near - step + peak + float(np.clip((before - after) / (2 * bend), -0.5, 0.5))


def place_in_loop(link: LinkConfig, samples: FloatArray, loop: ComplexArray) -> int | None:
    """Which symbol of a looped sequence is the first whole one in zero-mean `samples`, if any is."""
    outputs = _phased_outputs(link, samples[: _LOOP_SYMBOLS * link.samples_per_symbol + link.tap_count])[1]
    count = outputs.shape[1]
    if not outputs.any():
        return None
    looped, scores = np.resize(loop, len(loop) + count - 1), np.zeros(len(loop))
    for convention in conventions(link):
        scores = np.maximum(
            scores, likeness(convention.as_sent(link, looped)[None], outputs).max(axis=(0, 1))
        )
    return int(scores.argmax()) if scores.max() > likeness_for(CERTAIN, count) else None


def _phased_outputs(link: LinkConfig, samples: FloatArray) -> tuple[IntArray, ComplexArray]:
    """Offsets into a symbol, and for each a row of the CMF's outputs."""
    step, taps = link.samples_per_symbol, matched_taps(link)
    offsets = np.unique(np.arange(_PHASES) * step // _PHASES)
    rows = [filter_pair(samples[offset:], taps, step) for offset in offsets]
    return offsets, np.stack([row[: len(rows[-1])] for row in rows])
