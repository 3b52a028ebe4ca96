"""From a guess at the taps to a working equaliser: first on the preamble, and then on decisions."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK
from dmf.engines.adaptive.timing import preamble_odds, smoothed, timed
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.fitting import Fit, TapSpace, are_inliers, are_varied, fit, unbiased
from dmf.engines.tracking.kernel import LOSS_BLOCKS, Steering
from dmf.engines.tracking.limits import (
    Levels,
    believed_error,
    measure_levels,
    preamble_error,
    tracking_limits,
    worst_error,
)
from dmf.engines.tracking.lock import GLITCH, LEAST_ERROR, OPEN_ERROR, Lock
from dmf.engines.tracking.retiming import Retimed, delayed, symbol_weights
from dmf.engines.tracking.tracker import Trace, Tracker
from dmf.link.slicer import closed_eye_error

FRAME_BLOCKS = 157  # what acquisition buffers and refines on: just over 10,000 symbols
TRIAL_BLOCKS = 16  # enough to tell whether an eye has opened
FIRST_DELAYS = (0, 1, 2, -1)  # symbols, by which the window is moved on the preamble
_DELAYS = (-2, 3)  # the least and the most by which it is then moved on decisions
_DELAY_GAIN = 0.995  # another delay must bring the error power below this share to be worth moving to
_CLEAR_ERROR = 0.2  # in closed eyes: below this, decisions are all right
_GROWTH, _CLEAR_GROWTH = 1.4, 4  # of the stretch that each round decodes
_LOUDEST_PREAMBLE = 2.5  # in power: about that of any square constellation's corners
_USUAL_BLOCKS = 4  # after the preamble, from which the usual error is taken
# An open eye's error may be this many times the preamble's plus this many closed eyes, and the reverse.
_PAYLOAD_SLACK, _PREAMBLE_SLACK = (3, 0.1), (2, 0.2)


def fitted(
    space: TapSpace, guess: Lock, has_feedback: bool = True, delays: tuple[int, ...] = FIRST_DELAYS
) -> list[Lock]:
    """The guess corrected by the preamble alone, for each of a few delays of the window."""
    site, locks = guess.site, []
    stretch = _Stretch(space, guess, _on_a_line(guess, _preamble_blocks(guess)), has_feedback)
    for delay in np.array(delays) * site.link.samples_per_symbol:
        found = stretch.fit_without_glitches(site.preamble, delay)
        odds = found.evidence + preamble_odds(site, guess.equaliser.lags, 1)
        locks.append(
            Lock(site, found.equaliser, guess.position + delay, guess.period, found.error, odds, space=space)
        )
    return locks


def linearised(space: TapSpace, lock: Lock) -> Lock:
    """The linear filter that the equaliser implies, found with no decisions.

    The pair's output is the symbols through the feedback taps, plus noise. A Wiener filter undoes that,
    and the new taps are fitted to its output.
    """
    stretch = _Stretch(space, lock, _on_a_line(lock, min(2 * TRIAL_BLOCKS, _captured_blocks(lock))), False)
    forward = stretch.inputs(0) @ (lock.equaliser.taps @ space.basis)
    response = np.fft.fft(np.append(1, lock.equaliser.feedback), len(forward))
    wanted = np.fft.ifft(np.fft.fft(forward) * response.conj() / (np.abs(response) ** 2 + lock.error))
    return timed(lock.site, stretch.fit(wanted[: -BLOCK // 4], 0).equaliser)


def refined(space: TapSpace, lock: Lock, has_feedback: bool = True) -> Lock:
    """Decode a little more of the frame each round, and fit again to the decisions."""
    closed, first = closed_eye_error(lock.site.link), _preamble_blocks(lock)
    start_error, blocks, trial_blocks = lock.error, first + 1, first - 1 + TRIAL_BLOCKS
    while True:
        lock = _round(space, lock, blocks, has_feedback)
        if blocks == trial_blocks or lock.blocks < blocks:
            break
        growth = _CLEAR_GROWTH if lock.error < _CLEAR_ERROR * closed else _GROWTH
        blocks = min(trial_blocks, math.ceil(blocks * growth))
    lock = judged(lock, start_error)
    return finished(space, lock, has_feedback) if lock.is_open or not has_feedback else lock


def finished(space: TapSpace, lock: Lock, has_feedback: bool = True) -> Lock:
    """Choose the window's delay, and fit to the whole frame."""
    blocks = _preamble_blocks(lock) - 1 + TRIAL_BLOCKS
    lock = _round(space, lock, max(blocks, FRAME_BLOCKS // 4), has_feedback, may_move=True)
    if lock.is_open and lock.is_marginal and has_feedback:
        space = space.widened()
    lock = _round(space, lock, max(blocks, FRAME_BLOCKS), has_feedback)
    return replace(lock, error=unbiased(lock.error))  # as the tracker will measure it


def judged(lock: Lock, start_error: float) -> Lock:
    """Open means that decisions are clear, and that the preamble bears them out."""
    closed = closed_eye_error(lock.site.link)
    payload, decided = trial_payload(lock)
    if not len(payload):
        return replace(lock, is_open=False)
    error = float(np.mean(np.abs(payload - decided) ** 2))
    # A preamble that is louder than its payload, as dmf's own is for 16-QAM, is distorted more.
    loudness = np.clip(np.mean(np.abs(lock.site.preamble) ** 2), 1, _LOUDEST_PREAMBLE)
    is_open = bool(
        error < min(OPEN_ERROR * closed, _PAYLOAD_SLACK[0] * start_error + _PAYLOAD_SLACK[1] * closed)
        and preamble_error(lock) < _PREAMBLE_SLACK[0] * loudness**2 * error + _PREAMBLE_SLACK[1] * closed
    )
    return replace(
        lock, error=error, is_open=is_open, steering=Steering.DECISIONS if is_open else lock.steering
    )


def trial_payload(lock: Lock) -> tuple[ComplexArray, ComplexArray]:
    """The slicer's input and the decisions for the first payload symbols, glitches aside."""
    trace = traced(lock, _preamble_blocks(lock) - 1 + TRIAL_BLOCKS)
    is_sound = np.repeat(trace.log["is_bad"] == 0, BLOCK)
    is_sound[: len(lock.site.preamble)] = False
    return trace.symbols[is_sound], trace.decided[is_sound]


def traced(lock: Lock, blocks: int) -> Trace:
    """Up to that many blocks, as far as the capture lasts and the signal stays as it began.

    A glitch that the loops ride through is marked as bad.
    """
    first, levels = _preamble_blocks(lock), _levels(lock)
    tracker = Tracker(lock, levels.power)
    bad_error = worst_error(lock, lock.error) if lock.is_verifiable else math.inf
    tracker.limits = tracking_limits(lock, lock.error, levels)._replace(
        stop_error=math.inf, bad_error=bad_error, believed_error=believed_error(lock, lock.error)
    )
    trace = tracker.run(min(blocks, _captured_blocks(lock)), lock.site.preamble)
    log = trace.log[first:]
    if not len(log):
        return trace
    usual = max(float(np.median(log["error"][:_USUAL_BLOCKS])), LEAST_ERROR)
    log["is_bad"] |= log["error"] > GLITCH * usual
    runs = np.convolve(log["is_bad"], np.ones(LOSS_BLOCKS, int))[: len(log)]
    upsets = np.flatnonzero(runs == LOSS_BLOCKS)
    return trace[: first + max(upsets[0] - LOSS_BLOCKS, 1)] if len(upsets) else trace


def _levels(lock: Lock) -> Levels:
    if lock.steering == Steering.MOMENTS:
        return measure_levels(lock)
    return Levels(lock.equaliser.forward_power + lock.error, lock.error if lock.is_open else 0)


def _preamble_blocks(lock: Lock) -> int:
    return -(-len(lock.site.preamble) // BLOCK)


def _captured_blocks(lock: Lock) -> int:
    return max(
        2, lock.site.buffer.windows_from(lock.position, lock.period, lock.site.link.tap_count) // BLOCK
    )


def _on_a_line(lock: Lock, blocks: int) -> FloatArray:
    return lock.position + lock.period * BLOCK * np.arange(blocks)


def _round(space: TapSpace, lock: Lock, blocks: int, has_feedback: bool, may_move: bool = False) -> Lock:
    trace, step = traced(lock, blocks), lock.site.link.samples_per_symbol
    positions = trace.log["position"]  # a closed eye's measurements are too noisy to better its loop
    if lock.steering == Steering.DECISIONS:
        lock, positions = smoothed(lock, trace)
    wanted, gains = trace.decided, trace.log["gain"]
    is_used = (trace.log["is_bad"] == 0) & are_varied(wanted)
    is_used[: _preamble_blocks(lock)] = True
    gains = gains / gains[:_USUAL_BLOCKS].mean() if len(trace) > TRIAL_BLOCKS else np.ones(len(trace))
    stretch = _Stretch(space, lock, positions, has_feedback, gains, np.repeat(is_used, BLOCK))
    delay, best = (
        0,
        stretch.fit_without_glitches(wanted, 0) if len(trace) <= TRIAL_BLOCKS else stretch.fit(wanted, 0),
    )
    if may_move:
        delay, best = _best_delay(lambda delay: stretch.fit(wanted, delay), best, step)
    position = lock.position + delay * lock.period / step
    return replace(
        lock, equaliser=best.equaliser, position=position, error=best.error, blocks=len(trace), space=space
    )


def _best_delay(fit_at: Callable[[int], Fit], unmoved: Fit, step: int) -> tuple[int, Fit]:
    """Walk downhill in whole symbols, and then try half a symbol on each side."""
    fits = {0: unmoved}

    def best_with(*delays: int) -> int:
        fits.update({d: fit_at(d) for d in delays if d not in fits and _DELAYS[0] <= d / step <= _DELAYS[1]})
        return min(fits, key=lambda delay: fits[delay].error)

    delay = 0
    while (better := best_with(delay - step, delay + step)) != delay:
        delay = better
    delay = best_with(delay - step // 2, delay + step // 2)
    return (delay, fits[delay]) if fits[delay].error < _DELAY_GAIN * unmoved.error else (0, unmoved)


class _Stretch:
    """The start of a frame, ready to be fitted at any delay. `gains` are relative to the site's level."""

    def __init__(
        self,
        space: TapSpace,
        lock: Lock,
        positions: FloatArray,
        has_feedback: bool,
        gains: FloatArray | None = None,
        rows: np.ndarray | None = None,
    ) -> None:
        site, turn = lock.site, lock.site.convention.turn(lock.site.link)
        self._space, self._guess, self._has_feedback = space, lock.equaliser, has_feedback
        self._retimed = Retimed(site.link, site.buffer, site.mean, positions, lock.period)
        gains = np.ones(len(positions)) if gains is None else gains
        self._weights = symbol_weights(gains / site.rms, turn * BLOCK * np.arange(len(positions)), turn)
        self._rows = np.ones(len(self._weights), bool) if rows is None else rows

    def inputs(self, delay: int) -> ComplexArray:
        return self._retimed.inputs(self._space.basis, self._weights, delay)

    def fit(self, wanted: ComplexArray, delay: int) -> Fit:
        return self._fit(self.inputs(delay), wanted, delay, self._rows[: len(wanted)])

    def fit_without_glitches(self, wanted: ComplexArray, delay: int) -> Fit:
        """One spike can outweigh every other row of a short fit."""
        inputs, rows = self.inputs(delay)[: len(wanted)], self._rows[: len(wanted)]
        found = self._fit(inputs, wanted, delay, rows)
        soft = inputs @ (found.equaliser.taps @ self._space.basis) - found.equaliser.fed_back(wanted)
        is_scored = rows & (np.arange(len(rows)) >= self._guess.lags)
        is_kept = are_inliers(np.abs(soft - wanted)[is_scored] ** 2)
        if is_kept.all():
            return found
        is_scored[is_scored] = is_kept
        return self._fit(inputs, wanted, delay, is_scored)

    def _fit(self, inputs: ComplexArray, wanted: ComplexArray, delay: int, rows: np.ndarray) -> Fit:
        guess: Equaliser = replace(self._guess, taps=delayed(self._guess.taps, delay))
        return fit(self._space, inputs, wanted, guess, rows, self._has_feedback)
