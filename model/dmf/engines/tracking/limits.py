"""What a lock usually gives, and from that the limits at which a block counts as bad."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dmf.dsp.feedback import BLOCK
from dmf.engines.tracking.fitting import are_inliers
from dmf.engines.tracking.kernel import LOSS_BLOCKS, USUAL_POWERS, Limits
from dmf.engines.tracking.lock import AJAR_ERROR, LEAST_ERROR, Lock
from dmf.engines.tracking.tracker import Tracker
from dmf.link.slicer import closed_eye_error

# Errors against decisions, in closed eyes.
_BAD_ERROR = 0.7  # about one decision in ten is then wrong
_HARMLESS_ERROR = 0.12  # below this no decision is, however the error has risen
_BELIEVED_ERROR = 0.65  # a sequence search gets below this on noise alone only by chance
# Over the usual error.
_BAD_RISE = 1.6  # five standard deviations of a block's
_SUDDEN_RISE = 5.0  # a jump in timing or gain, more likely than not, which a probe mends better than a refit
_BELIEVED_RISE = 1.35  # three
_QUIET_RISE = 2.0  # silence has at least this, and a run of small symbols does not
REFIT_RISE = 1.15  # of the smoothed error, whose own deviation is 2%
# The forward power of silence.
_QUIET_NOISES = 3.0  # times the noise's
_QUIET_SHARES = (0.01, 0.55)  # of the usual power, at least and at most
_LEVEL_BLOCKS, _FIRST_BLOCKS = 64, 3  # over which the usual power is measured, and first judged
_ISI_LAGS = 4  # on each side of a symbol


@dataclass(frozen=True)
class Levels:
    """At the pair's output, over the start of a frame."""

    power: float
    noise: float  # the part of it that no symbol explains


def preamble_error(lock: Lock) -> float:
    """The mean squared error on the preamble, glitches aside."""
    preamble, first = lock.site.preamble, lock.equaliser.lags
    soft = Tracker(lock).run(-(-len(preamble) // BLOCK), preamble).symbols
    errors = np.abs(soft[: len(preamble)] - preamble)[first:] ** 2
    return float(errors[are_inliers(errors)].mean())


def measure_levels(lock: Lock) -> Levels:
    """In a closed eye the error is mostly other symbols, so the noise is what a fit to those leaves."""
    site, first = lock.site, len(lock.site.preamble) // BLOCK
    captured = site.buffer.windows_from(lock.position, lock.period, site.link.tap_count) // BLOCK
    blocks = first + max(min(captured - first, _LEVEL_BLOCKS), 1)
    trace = Tracker(lock).held().run(blocks, site.preamble)
    powers = trace.log["power"][first:]
    shares = powers / (np.sort(powers[:_FIRST_BLOCKS])[len(powers[:_FIRST_BLOCKS]) // 2] + 1e-30)
    alike = powers[(shares > USUAL_POWERS[0]) & (shares < USUAL_POWERS[1])]
    power = float(alike.mean()) if len(alike) else lock.equaliser.forward_power
    if lock.is_verifiable:
        return Levels(power, lock.error)
    forward = trace.symbols[: len(site.preamble)] + lock.equaliser.fed_back(site.preamble)
    neighbours, heard = sliding_window_view(site.preamble, 2 * _ISI_LAGS + 1), forward[_ISI_LAGS:-_ISI_LAGS]
    errors = np.abs(heard - neighbours @ np.linalg.lstsq(neighbours, heard)[0]) ** 2
    return Levels(power, float(errors.sum()) / (len(heard) - neighbours.shape[1]))


def worst_error(lock: Lock, error: float) -> float:
    """A block's error above which its decisions are of no use, given the usual error."""
    limit = _BAD_ERROR * closed_eye_error(lock.site.link)
    return max(limit, _BAD_RISE * min(error, limit))


def believed_error(lock: Lock, error: float) -> float:
    """For `Limits`, given the usual error. With no feedback there is nothing to search."""
    closed = closed_eye_error(lock.site.link)
    limit = max(_BELIEVED_ERROR * closed, _BELIEVED_RISE * min(error, AJAR_ERROR * closed))
    return limit * bool(lock.equaliser.feedback.any())


def tracking_limits(lock: Lock, error: float, levels: Levels) -> Limits:
    """For a usual mean squared error against decisions."""
    closed, error = closed_eye_error(lock.site.link), max(error, LEAST_ERROR)
    noise = error if lock.is_verifiable else levels.noise
    quiet = Limits(
        quiet_power=min(
            max(_QUIET_NOISES * noise, _QUIET_SHARES[0] * levels.power), _QUIET_SHARES[1] * levels.power
        ),
        quiet_error=_QUIET_RISE * error * lock.is_open,
        most_strikes=float(LOSS_BLOCKS),
    )
    if not lock.is_verifiable:
        return quiet
    return quiet._replace(
        bad_error=min(worst_error(lock, error), max(_SUDDEN_RISE * error, _HARMLESS_ERROR * closed)),
        believed_error=believed_error(lock, error),
        stop_error=REFIT_RISE * error,
    )
