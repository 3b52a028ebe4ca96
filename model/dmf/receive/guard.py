"""Choosing what to lock to at a likely preamble, and refusing what only looks like one."""

import copy
from dataclasses import replace

import numpy as np

from dmf.golden.formats import BLOCK_SYMBOLS, FEEDBACK_TAPS
from dmf.link.errors import NoFrameError
from dmf.link.filters import clean
from dmf.measure.quality import evm_percent
from dmf.network.features import extract_features
from dmf.network.inference import predict
from dmf.network.model import Model
from dmf.receive.acquisition import FRAME_BLOCKS, TRIAL_BLOCKS, Acquisition, Lock
from dmf.receive.decisions import BLOCK
from dmf.receive.equaliser import Equaliser, closed_eye_error
from dmf.receive.known import constellation_name, other_orders
from dmf.receive.sync import CERTAIN

_TRIES = 4  # starting points that may fail before the eye counts as closed
_STEERABLE = (
    1.4  # error, in closed eyes, up to which decisions can still steer timing and fit a linear filter
)
_CLEAR = 3.0  # log-odds by which a filter must beat the CMF on the preamble to replace it in a closed eye


def proposal(work: Acquisition, model: Model) -> Lock:
    """The network's prediction from the frame's blind features, at its best timing and gain."""
    link, start = work.link, max(work.near, 0)
    block = work.tape.standardised(
        start, min(start + BLOCK_SYMBOLS * link.samples_per_symbol, work.tape.length)
    )
    taps, feedback = map(work.convention.orient, predict(model, extract_features(link, clean(link, block))))
    turn = np.exp(-1j * work.convention.turn(link) * np.arange(1, FEEDBACK_TAPS + 1))
    return work.timed(Equaliser(taps, feedback * turn))


def choose(work: Acquisition, model: Model | None, certain: bool) -> Lock | None:
    """An open eye if any start leads to one, or else the best linear filter. None if this is no preamble."""
    matched = work.matched()
    guesses = [matched] + ([proposal(work, model)] if model else [])
    starts = sorted(
        (lock for guess in guesses for lock in work.fitted(guess)), key=lambda lock: -lock.evidence
    )
    if not certain and starts[0].evidence < CERTAIN + 3:
        return None
    closed = closed_eye_error(work.link)
    impostors = 0
    for start in starts[:_TRIES]:
        if start.error < 4 * closed:
            lock = work.refined(work.clocked(start))
            if lock.is_open:
                return _no_worse(work, lock, matched)
            if lock.error < 0.3 * closed and start.error > 0.75 * closed:
                impostors += work.preamble_error(lock) > 0.75 * closed
    if impostors > 1:  # the eye is open, and what it shows is not the preamble
        return None
    return _rescaled(work, starts[0]) or _linear(work, matched, guesses[1:])


def keep_proposal(work: Acquisition, model: Model, certain: bool) -> Lock | None:
    """The prediction as it stands, with timing and gain set by the preamble and then by decisions."""
    lock = proposal(work, model)
    if not certain and lock.evidence < CERTAIN + 3:
        return None
    start_error = lock.error
    lock = work.judged(work.clocked(lock), start_error)
    if not lock.is_open:
        choose(work, None, certain)  # it raises if the fault is the QAM order's
        return lock
    trace = work.traced(lock, FRAME_BLOCKS)
    lock = work.retimed(
        work.straightened(lock, trace), work.decisions(trace)[: 2 * TRIAL_BLOCKS * BLOCK], 0.25
    )
    return work.judged(lock, start_error)


def _rescaled(work: Acquisition, start: Lock) -> Lock | None:
    """Try the payload on its own scale, in case the preamble's differs. Raises if it is another order."""
    link = work.link
    trace = work.tracker(start, frozen=True).run(work.tape, len(work.preamble) // BLOCK + 8, work.preamble)
    payload = trace.log["power"][len(work.preamble) // BLOCK :]
    size = np.sqrt(np.median(payload) / (start.equaliser.forward_power + start.error)) if len(payload) else 0
    if not size:
        return None
    scaled = replace(start.equaliser, taps=start.equaliser.taps / size)
    start = replace(start, equaliser=scaled, error=start.error / size**2)
    others = other_orders(link)
    for tried in [link, *others] if abs(np.log(size)) > 0.05 else others:
        trial = copy.copy(work)
        trial.link, trial.preamble = tried, work.preamble / size
        if start.error < closed_eye_error(tried) and (lock := trial.refined(trial.clocked(start))).is_open:
            if tried is not link:
                raise NoFrameError(
                    f"holds the preamble, but then {tried.qam}-QAM, not {constellation_name(link)}. "
                    f"Give --qam {tried.qam}."
                )
            work.preamble = trial.preamble
            return lock
    if start.error < 0.25 * closed_eye_error(link):
        raise UnreadablePayloadError(
            f"holds a clean preamble, but what follows it is not {constellation_name(link)}. "
            "Check --qam and the link's constellation."
        )
    return None


class UnreadablePayloadError(NoFrameError):
    """This frame is of no use, though a later one may be."""


def _no_worse(work: Acquisition, lock: Lock, matched: Lock) -> Lock:
    """The CMF, where refining gained no more than fitting to wrong decisions would seem to."""
    if matched.error > 2 * lock.error:
        return lock
    trace = work.traced(lock, 2 * TRIAL_BLOCKS)
    decided = work.decisions(trace)
    cmf = work.retimed(replace(matched, period=lock.period), decided, 0.5)
    error = evm_percent(trace.symbols[FEEDBACK_TAPS:], decided[FEEDBACK_TAPS:]) ** 2 / 1e4
    doubt = 0.005 + 0.1 * (lock.error / closed_eye_error(work.link)) ** 2
    return lock if error < (1 - doubt) * cmf.error else replace(cmf, error=lock.error, is_open=True)


def _linear(work: Acquisition, matched: Lock, proposals: list[Lock]) -> Lock:
    """Wrong decisions would spread through feedback, so a closed eye gets none. The preamble judges."""
    guesses = [matched, *map(work.linearised, proposals)]
    rivals = guesses[1:] + [lock for guess in guesses for lock in work.fitted(guess, lags=0)]
    fitted = max(rivals, key=lambda lock: lock.evidence)
    best = fitted if fitted.evidence > matched.evidence + _CLEAR else matched
    unbiased_error = best.error / (1 - min(best.error, 0.9))
    if unbiased_error < _STEERABLE * closed_eye_error(work.link):
        refined = work.refined(best, lags=0)
        if refined.is_open or work.preamble_error(refined) < 1.05 * unbiased_error:
            return replace(refined, can_steer=True)
    return best
