"""Finding the very rows at which a glitch, a silence or a lock begins and ends."""

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.changes import exponential_odds, last_change, stretches
from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.kernel import USUAL_POWERS
from dmf.engines.tracking.lock import GLITCH
from dmf.engines.tracking.segment import Segment, Span
from dmf.link.slicer import closed_eye_error, nearest_points

_MOST_ODDS = 12.0  # that one symbol's error may count for: the noise's tails are not quite Gaussian
_PEAK = 18.0  # one axis's squared error over the usual error that is not chance: six standard deviations
_LOUD_SYMBOL = 20.0  # of the usual power, which only a spike reaches
_SILENT_ODDS = 25.0  # log-odds on which rows are taken to be silent: eight symbols on a good link
_SILENT_SHARE = 0.03  # of the usual power: silence is taken to have this much or more, as a pulse's tail does
_EMPTY_ERRORS, _EMPTY_POWER = (
    6,
    0.005,
)  # an empty period has at most that many usual errors, and a pulse's tail
_SIGNAL_BLOCKS = 3  # in a row above the quiet power, which are a signal and not a spike or a burst's edge


def glitches(segment: Segment) -> list[Span]:
    """The runs of blocks in which something happened to the signal."""
    log = segment.trace.log
    if segment.lock.is_open:
        is_odd = (log["error"] > GLITCH * segment.usual_error) | (log["peak"] > _PEAK * segment.usual_error)
    else:
        is_odd = log["power"] < USUAL_POWERS[0] * segment.usual_power
    is_odd |= log["is_bad"] != 0
    if not is_odd.any():
        return []
    edges = segment.origin + BLOCK * np.flatnonzero(np.diff(is_odd, prepend=False, append=False))
    return [
        (first, stop)
        for first, stop in edges.reshape(-1, 2).clip(segment.first, segment.stop).tolist()
        if first < stop
    ]


def silences(segment: Segment, glitch: Span) -> list[Span]:
    """The rows in and around a glitch on which the pair put out only noise."""
    first, stop = max(glitch[0] - BLOCK, segment.first), min(glitch[1] + BLOCK, segment.stop)
    block, skipped = divmod(first - segment.origin, BLOCK)
    powers = segment.trace.log["powers"][block : (stop - segment.origin) // BLOCK + 1].ravel()
    silent_power = max(segment.quiet_power / 2, _SILENT_SHARE * segment.usual_power)
    odds = exponential_odds(powers[skipped:][: stop - first].astype(float), segment.usual_power, silent_power)
    return [(first + start, first + end) for start, end in stretches(odds, _SILENT_ODDS).tolist()]


def is_power_unusual(segment: Segment, glitch: Span) -> bool:
    """Whether a glitch came with a spike, a dropout or a change of level. A slip comes with none."""
    log = segment.trace.log[
        (glitch[0] - segment.origin) // BLOCK : (glitch[1] - 1 - segment.origin) // BLOCK + 1
    ]
    shares = log["power"] / segment.usual_power
    is_spike = log["powers"].max() > _LOUD_SYMBOL * segment.usual_power
    return bool(is_spike or shares.min() < USUAL_POWERS[0] or shares.max() > USUAL_POWERS[1])


def failure_odds(segment: Segment, symbols: ComplexArray) -> FloatArray:
    """Each symbol's log-odds of having been decoded with no lock, from its error against decisions."""
    link, usual = segment.lock.site.link, segment.usual_error
    errors = np.abs(symbols - nearest_points(link, symbols)) ** 2
    return exponential_odds(errors, usual, max(closed_eye_error(link), 2 * usual)).clip(max=_MOST_ODDS)


def rows_before_failure(segment: Segment, symbols: ComplexArray) -> int:
    """Of symbols whose last block holds a glitch, how many come before it."""
    odds = failure_odds(segment, symbols)
    worst = len(odds) - len(odds[-BLOCK:]) + int(odds[-BLOCK:].argmax())
    return min(last_change(odds[: worst + 1])[0], worst)


def ends_with_silence(segment: Segment, symbols: ComplexArray) -> bool:
    """Whether the last of some symbols is a period with nothing in it, and those before it are sound."""
    is_empty = abs(symbols[-1]) ** 2 < _EMPTY_ERRORS * segment.usual_error + _EMPTY_POWER
    return bool(is_empty and failure_odds(segment, symbols[:-1]).sum() < 0)


def blocks_with_signal(powers: FloatArray, quiet_power: float) -> int:
    """How many of these blocks it takes to reach the end of the last signal in them."""
    is_loud = np.convolve(powers >= quiet_power, np.ones(_SIGNAL_BLOCKS))[: len(powers)] == _SIGNAL_BLOCKS
    return int(np.flatnonzero(is_loud).max(initial=-1)) + 1
