"""Choosing what to lock to at a likely preamble, and refusing what only looks like one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from dmf.dsp.feedback import BLOCK
from dmf.dsp.least_squares import unbiased_error
from dmf.engines.adaptive import acquisition
from dmf.engines.adaptive.acquisition import FRAME_BLOCKS, TRIAL_BLOCKS, finished, fitted, judged, refined
from dmf.engines.adaptive.timing import clocked, clocked_blindly, retimed, smoothed, timed
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.fitting import TapSpace, tap_space, unbiased
from dmf.engines.tracking.kernel import Steering
from dmf.engines.tracking.limits import measure_levels, preamble_error
from dmf.engines.tracking.lock import AJAR_ERROR, Lock, Site
from dmf.engines.tracking.tracker import Tracker
from dmf.golden.formats import BLOCK_SYMBOLS
from dmf.link.filters import clean
from dmf.link.known import other_orders
from dmf.link.pulse import matched_taps
from dmf.link.slicer import closed_eye_error
from dmf.network.features import extract_features, without_upsets
from dmf.network.inference import predict
from dmf.network.model import Model
from dmf.receive.payload import CLEAN, UnreadablePayloadError, check_payload, unreadable, wrong_order
from dmf.receive.sync import CERTAIN

_TRIES = 4  # starting points that may fail before the eye counts as closed
# Log-odds.
_CERTAIN_FIT = CERTAIN + 3  # for a preamble, after the best of several fits
_CLEAR = 3.0  # by which a filter must beat the CMF, or an image beat none
# Mean squared errors, in closed eyes.
_HOPELESS = 4.0  # on the preamble: decisions cannot open this
_IMPOSTOR = (0.3, 0.75)  # the payload's is below the first, and the preamble's above the second
_FITTABLE = 1.4  # up to this, decisions can still fit a linear filter
_SAME_SCALE = 0.05  # nepers, between the preamble and the payload
_POWER_SIGMAS = 3
_NO_WORSE = 1.05  # on the preamble, for a filter that was fitted to poor decisions
_FAR_BETTER = 0.9  # on the preamble, for feedback to be worth its risk of slips
_CMF_NEAR = 2  # times the refined error, within which the CMF may be as good
_DOUBT = (0.005, 0.1)  # the share that fitting to decisions seems to gain: always, and at a closed eye
_FINE_REACH, _CMF_REACH = 0.25, 0.5  # symbols, within which timing is searched again


@dataclass(frozen=True)
class Guard:
    """The default receiver's `Acquirer`: the network proposes, the preamble checks, and decisions refine."""

    model: Model | None
    feedback_taps: int
    has_neighbours: bool  # other bands lie beside this one
    blind: bool = False

    least_significance = 14.0  # far from certain, but a fit has more to judge a match by
    pattern_symbols: ClassVar[int | None] = None
    lookahead_symbols = FRAME_BLOCKS * BLOCK

    def acquire(self, site: Site) -> Lock | None:
        if self.model and self.blind:
            return self._keep(self._proposal(site, self.model))
        return self._choose(site, [self._proposal(site, self.model)] if self.model else [])

    def _space(self, site: Site, has_image: bool = False) -> TapSpace:
        return tap_space(site.link, self.has_neighbours, site.convention.flipped, has_image)

    def _proposal(self, site: Site, model: Model) -> Lock:
        """The network's prediction from the frame's blind features, at its best timing and gain."""
        link, start = site.link, max(site.near, 0)
        block = site.buffer.standardised(
            start, min(start + BLOCK_SYMBOLS * link.samples_per_symbol, site.buffer.length)
        )
        taps, feedback = map(
            site.convention.orient,
            predict(model, extract_features(link, clean(link, without_upsets(link, block)))),
        )
        turn = np.exp(-1j * site.convention.turn(link) * np.arange(1, len(feedback) + 1))
        return timed(site, Equaliser.balanced(taps, self.feedback_taps, feedback * turn))

    def _choose(self, site: Site, proposals: list[Lock]) -> Lock | None:
        """An open eye if any start leads to one, or else the best linear filter. None for no preamble."""
        matched = timed(
            site, Equaliser.balanced(site.convention.orient(matched_taps(site.link)), self.feedback_taps)
        )
        space, starts = self._starts(site, [matched, *proposals])
        if site.significance < CERTAIN and starts[0].evidence < _CERTAIN_FIT:
            return None
        closed, impostors, tried = closed_eye_error(site.link), 0, []
        if _is_off_the_points(
            starts[0]
        ):  # refining could turn a smaller order into a mix that looks like this one
            with suppress(UnreadablePayloadError):
                if lock := _rescaled(space, starts[0]):
                    return lock
        for start in starts[:_TRIES]:
            if start.error < _HOPELESS * closed:
                lock = refined(space, clocked(start))
                if lock.is_open:
                    check_payload(site.link, acquisition.trial_payload(lock)[0], lock.error)
                    return _no_worse(lock, matched)
                tried.append(lock)
                if lock.error < _IMPOSTOR[0] * closed and start.error > _IMPOSTOR[1] * closed:
                    impostors += preamble_error(lock) > _IMPOSTOR[1] * closed
        if impostors > 1:  # the eye is open, and what it shows is not the preamble
            return None
        return _rescaled(space, starts[0]) or _ajar(space, tried, _linear(space, matched, proposals))

    def _starts(self, site: Site, guesses: list[Lock]) -> tuple[TapSpace, list[Lock]]:
        """Each guess fitted to the preamble at each delay, likeliest first, with an image if one shows."""
        space, wider = self._space(site), self._space(site, has_image=True)
        fits = [fitted(space, guess) for guess in guesses]
        best = int(np.argmax([[lock.evidence for lock in locks] for locks in fits]))
        which, delay = divmod(best, len(acquisition.FIRST_DELAYS))
        (rival,) = fitted(wider, guesses[which], delays=acquisition.FIRST_DELAYS[delay:][:1])
        if rival.evidence > fits[which][delay].evidence + _CLEAR:
            space, fits = wider, [fitted(wider, guess) for guess in guesses]
        return space, sorted((lock for locks in fits for lock in locks), key=lambda lock: -lock.evidence)

    def _keep(self, lock: Lock) -> Lock | None:
        """The prediction as it stands, with timing and gain set by the preamble and then by decisions."""
        site, start_error = lock.site, lock.error
        if site.significance < CERTAIN and lock.evidence < _CERTAIN_FIT:
            return None
        lock = judged(clocked(lock), start_error)
        if not lock.is_open:
            self._choose(site, [])  # it raises if the fault is the QAM order's
            return _closed(clocked_blindly(lock), "The predicted taps did not open the eye.")
        check_payload(site.link, acquisition.trial_payload(lock)[0], lock.error)
        trace = acquisition.traced(lock, 2 * TRIAL_BLOCKS)
        lock = retimed(smoothed(lock, trace)[0], trace.decided, _FINE_REACH)
        lock = judged(replace(lock, blocks=len(trace)), start_error)
        return lock if lock.is_open else _closed(lock, "The predicted taps did not open the eye.")


def _closed(lock: Lock, note: str) -> Lock:
    """With its error measured against decisions, as the tracker will measure it."""
    lock = replace(lock, is_open=False, steering=Steering.MOMENTS, space=None, notes=(note,))
    errors = np.abs(np.subtract(*acquisition.trial_payload(lock))) ** 2
    return replace(lock, error=float(errors.mean())) if len(errors) else lock


def _is_off_the_points(start: Lock) -> bool:
    """Whether a clean preamble is followed at once by symbols that are not the constellation's."""
    closed, preamble = closed_eye_error(start.site.link), start.site.preamble
    if start.error > CLEAN * closed:
        return False
    return bool(Tracker(start).held().run(len(preamble) // BLOCK + 2, preamble).log["error"][-1] > closed)


def _rescaled(space: TapSpace, start: Lock) -> Lock | None:
    """Try the payload on its own scale, in case the preamble's differs. Raises if it is another order."""
    site, link = start.site, start.site.link
    size = np.sqrt(measure_levels(start).power / (start.equaliser.forward_power + start.error))
    scaled = replace(
        start,
        equaliser=replace(start.equaliser, taps=start.equaliser.taps / size),
        error=start.error / size**2,
    )
    others = other_orders(link)
    for tried in [link, *others] if abs(np.log(size)) > _SAME_SCALE else others:
        if scaled.error < closed_eye_error(tried):
            lock = refined(
                space, clocked(replace(scaled, site=replace(site, link=tried, preamble=site.preamble / size)))
            )
            if lock.is_open and _has_unit_power(lock):
                if tried is not link:
                    raise wrong_order(link, tried.qam)
                return lock
    if scaled.error < CLEAN * closed_eye_error(link):
        raise unreadable(link)
    return None


def _has_unit_power(lock: Lock) -> bool:
    """With no certain scale, only this tells the constellation from a part of it."""
    decided = acquisition.trial_payload(lock)[1]
    return len(decided) > 0 and abs(
        np.mean(np.abs(decided) ** 2) - 1
    ) < _SAME_SCALE + _POWER_SIGMAS / np.sqrt(len(decided))


def _no_worse(lock: Lock, matched: Lock) -> Lock:
    """The CMF, where refining gained no more than fitting to wrong decisions would seem to."""
    if matched.error > _CMF_NEAR * lock.error:
        return lock
    trace, first = acquisition.traced(lock, 2 * TRIAL_BLOCKS), lock.equaliser.lags
    decided = trace.decided
    cmf = retimed(replace(matched, period=lock.period), decided, _CMF_REACH)
    doubt = _DOUBT[0] + _DOUBT[1] * (lock.error / closed_eye_error(lock.site.link)) ** 2
    if unbiased_error(trace.symbols[first:], decided[first:]) < (1 - doubt) * unbiased(cmf.error):
        return lock
    return replace(lock, equaliser=cmf.equaliser, position=cmf.position)


def _ajar(space: TapSpace, tried: list[Lock], linear: Lock) -> Lock:
    """Feedback in an eye that is not quite open, where a sequence search still beats the linear filter."""
    limit = AJAR_ERROR * closed_eye_error(linear.site.link)
    best = min(tried, key=lambda lock: lock.error, default=linear)
    if linear.is_open or best.error > limit or preamble_error(best) > _FAR_BETTER * preamble_error(linear):
        return linear
    return finished(space, replace(best, is_open=True))


def _linear(space: TapSpace, matched: Lock, proposals: list[Lock]) -> Lock:
    """Wrong decisions would spread through feedback, so a closed eye gets none. The preamble judges."""
    guesses = [matched, *(acquisition.linearised(space, proposal) for proposal in proposals)]
    rivals = guesses[1:] + [lock for guess in guesses for lock in fitted(space, guess, has_feedback=False)]
    likeliest = max(rivals, key=lambda lock: lock.evidence)
    best = likeliest if likeliest.evidence > matched.evidence + _CLEAR else matched
    best = clocked_blindly(replace(best, steering=Steering.MOMENTS))
    error = max(unbiased(best.error), preamble_error(best))
    if error < _FITTABLE * closed_eye_error(best.site.link):
        lock = refined(space, best, has_feedback=False)
        if lock.is_open:
            return lock
        if preamble_error(lock) < _NO_WORSE * error:
            best = lock
    note = "The eye is too closed for decision feedback, so a linear filter was used."
    return replace(_closed(best, note), space=space)
