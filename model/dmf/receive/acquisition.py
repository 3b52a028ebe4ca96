"""From a likely preamble to a working equaliser: the network proposes, a guard checks, decisions refine."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.dsp.resample import interpolate
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.config import LinkConfig
from dmf.link.filters import link_interpolator
from dmf.link.pulse import matched_taps
from dmf.link.slicer import nearest_points
from dmf.receive.blocks import LOG
from dmf.receive.decisions import BLOCK
from dmf.receive.equaliser import Equaliser, closed_eye_error
from dmf.receive.fitting import Fit, TapSpace, fit, past_symbols
from dmf.receive.steady import Steady, delayed, sampled
from dmf.receive.sync import Convention
from dmf.receive.tape import Tape
from dmf.receive.tracker import Trace, Tracker

FRAME_BLOCKS = 157  # what acquisition buffers and refines on: just over 10,000 symbols
TRIAL_BLOCKS = 16  # enough to tell whether an eye has opened
JOLT = 3.5  # one block's error over the usual that puts a lock in doubt
LEAST_ERROR = 1e-5  # below this, rounding would set off alarms
_CAUTIOUS_AGE = 60
_OPEN = 0.66  # the share of a closed eye's error against decisions below which decisions can be trusted
_DELAY_GAIN = 0.995  # another delay must bring the error power below this share to be worth moving to


@dataclass(frozen=True)
class Lock:
    """An equaliser for samples of unit RMS, and the timing of the preamble's first symbol."""

    equaliser: Equaliser
    position: float
    period: float
    error: float  # mean squared; against the preamble at first, and against decisions once refined
    evidence: float = 0.0  # log-odds of the preamble being there
    blocks: int = 0  # that the equaliser was fitted to
    is_open: bool = False
    can_steer: bool = False  # decisions are too poor to feed back, but good enough for timing and gain


class Acquisition:
    """The work on one candidate frame. The tape must hold FRAME_BLOCKS from `near`, or have ended."""

    def __init__(
        self,
        link: LinkConfig,
        space: TapSpace,
        convention: Convention,
        tape: Tape,
        preamble: ComplexArray,
        near: int,
    ) -> None:
        self.link, self.space, self.convention = link, space, convention
        self.tape, self.preamble, self.near = tape, preamble, near
        self._step, self._turn = link.samples_per_symbol, convention.turn(link)
        self._preamble_blocks = -(-len(preamble) // BLOCK)
        self.mean, self.rms = tape.level(near, near + 4 * BLOCK * self._step)

    def matched(self) -> Lock:
        cmf = Equaliser(self.convention.orient(matched_taps(self.link)), np.zeros(FEEDBACK_TAPS, complex))
        return self.timed(cmf)

    def timed(self, guess: Equaliser) -> Lock:
        """The guess at the timing and complex gain that suit the preamble best."""
        return self.retimed(Lock(guess, self.near, self._step, 1), self.preamble, 1.5)

    def retimed(self, lock: Lock, symbols: ComplexArray, reach_symbols: float) -> Lock:
        link, step, guess = self.link, self._step, lock.equaliser
        table = link_interpolator(link)
        reach = math.ceil(reach_symbols * step)
        before = reach + table.shape[1] // 2 - 1
        grid = np.arange(-before, len(symbols) * step + before + link.tap_count + 1) * (lock.period / step)
        samples = sampled(link, self.tape, self.mean, lock.position + grid) / np.float32(self.rms)
        offsets = np.arange(0, 2 * reach, step / 96)
        counts = np.arange(FEEDBACK_TAPS, len(symbols))
        places = (offsets[:, None] + step * counts).ravel()
        i, q = (
            interpolate(np.correlate(samples, branch.astype(np.float32)), places, table)
            for branch in (guess.taps.real, guess.taps.imag)
        )
        outputs = (i + 1j * q).reshape(len(offsets), -1) * np.exp(-1j * self._turn * counts)
        wanted = (symbols + past_symbols(symbols) @ guess.feedback)[FEEDBACK_TAPS:]
        gains = outputs.conj() @ wanted / ((np.abs(outputs) ** 2).sum(axis=1) + 1e-30)
        errors = np.mean(np.abs(gains[:, None] * outputs - wanted) ** 2, axis=1)
        best = int(errors.argmin())
        gain = np.vdot(wanted, wanted) / np.vdot(wanted, outputs[best])
        equaliser = Equaliser(guess.taps * gain, guess.feedback)
        position = lock.position + offsets[best] - reach
        return Lock(equaliser, position, lock.period, errors[best], self._odds(errors[best]))

    def fitted(self, guess: Lock, lags: int = FEEDBACK_TAPS) -> list[Lock]:
        """The guess corrected by the preamble alone, for each of a few delays of the window."""
        steady = self._steady(guess.position, guess.period, np.full(self._preamble_blocks, 1 / self.rms))
        locks = []
        for delay in np.array([0, 1, 2, -1]) * self._step:
            found = self._fit(steady, self.preamble, guess.equaliser, delay, lags)
            odds = found.evidence + self._odds(1)
            locks.append(Lock(found.equaliser, guess.position + delay, guess.period, found.error, odds))
        return locks

    def linearised(self, lock: Lock) -> Lock:
        """The linear filter that the equaliser implies, found with no decisions.

        The pair's output is the symbols through the feedback taps, plus noise. A Wiener filter undoes that,
        and the new taps are fitted to its output.
        """
        blocks = min(2 * TRIAL_BLOCKS, self._captured_blocks(lock))
        steady = self._steady(lock.position, lock.period, np.full(blocks, 1 / self.rms))
        forward = steady.inputs(self.space.basis) @ (lock.equaliser.taps @ self.space.basis)
        response = np.fft.fft(np.append(1, lock.equaliser.feedback), len(forward))
        wanted = np.fft.ifft(np.fft.fft(forward) * response.conj() / (np.abs(response) ** 2 + lock.error))
        return self.timed(self._fit(steady, wanted[: -BLOCK // 4], lock.equaliser, 0, 0).equaliser)

    def clocked(self, lock: Lock) -> Lock:
        """The lock at the clock offset that the preamble's turning suggests, if it suggests one."""
        count, carrier = len(self.preamble), self.convention.carrier(self.link)
        trace = self.tracker(lock, frozen=True).run(self.tape, self._preamble_blocks, self.preamble)
        fed_back = (past_symbols(self.preamble) @ lock.equaliser.feedback)[: len(trace.symbols)]
        forward = (trace.symbols[:count] + fed_back)[FEEDBACK_TAPS:]
        wanted = (self.preamble[: len(fed_back)] + fed_back)[FEEDBACK_TAPS:]
        time = np.arange(len(forward)) - (len(forward) - 1) / 2
        drifts = np.linspace(-6e-4, 6e-4, 121) * self._step
        errors = (np.abs(forward * np.exp(1j * carrier * np.outer(drifts, time)) - wanted) ** 2).mean(axis=1)
        unlikelihood = len(forward) * np.log(errors + 1e-9) + 2 * np.log1p((drifts / self._step / 1e-4) ** 2)
        drift = drifts[unlikelihood.argmin()]
        middle = FEEDBACK_TAPS + (len(forward) - 1) / 2
        return replace(lock, position=lock.position - drift * middle, period=lock.period + drift)

    def refined(self, lock: Lock, lags: int = FEEDBACK_TAPS) -> Lock:
        """Decode a little more of the frame each round, and fit again to the decisions."""
        closed = closed_eye_error(self.link)
        start_error, blocks = lock.error, self._preamble_blocks + 1
        trial_blocks = self._preamble_blocks - 1 + TRIAL_BLOCKS
        while True:
            lock = self._round(lock, blocks, lags)
            if blocks == trial_blocks or lock.blocks < blocks:
                break
            blocks = min(trial_blocks, math.ceil(blocks * (4 if lock.error < 0.2 * closed else 1.4)))
        lock = self.judged(lock, start_error)
        if lock.is_open or not lags:
            lock = self._round(lock, max(blocks, FRAME_BLOCKS // 4), lags, move=True)
            lock = self._round(lock, max(blocks, FRAME_BLOCKS), lags)
        return lock

    def judged(self, lock: Lock, start_error: float) -> Lock:
        """Open means that decisions are clear, and that the preamble and the payload's power agree."""
        trace = self.traced(lock, self._preamble_blocks - 1 + TRIAL_BLOCKS)
        closed, count = closed_eye_error(self.link), len(self.preamble)
        payload = trace.symbols[count:]
        if not len(payload):
            return replace(lock, is_open=False)
        decided = self.decisions(trace)[count:]
        error = float(np.mean(np.abs(payload - decided) ** 2))
        is_open = (
            error < min(_OPEN * closed, 3 * start_error + 0.1 * closed)
            and self.preamble_error(lock) < 2 * error + 0.2 * closed
            and abs(np.mean(np.abs(decided) ** 2) - 1) < 0.05 + 3 / math.sqrt(len(decided))
        )
        return replace(lock, error=error, is_open=bool(is_open))

    def preamble_error(self, lock: Lock) -> float:
        soft = self.tracker(lock).run(self.tape, self._preamble_blocks, self.preamble).symbols
        count = min(len(soft), len(self.preamble))
        return float(np.mean(np.abs(soft[:count] - self.preamble[:count])[FEEDBACK_TAPS:] ** 2))

    def tracker(self, lock: Lock, frozen: bool = False) -> Tracker:
        tracker = Tracker(self.link, self.convention, lock.equaliser, lock.position, lock.period)
        tracker.state["mean"], tracker.state["gain"] = self.mean, 1 / self.rms
        if lock.is_open:
            tracker.state["age"] = 12
            tracker.expect(max(lock.error, LEAST_ERROR))
        elif lock.can_steer:
            tracker.state["age"] = tracker.state["oldest"] = _CAUTIOUS_AGE
        if frozen:
            tracker.freeze()
        return tracker

    def traced(self, lock: Lock, blocks: int) -> Trace:
        """Up to that many blocks, as far as the capture lasts and the signal stays as it began."""
        trace = self.tracker(lock).run(self.tape, min(blocks, self._captured_blocks(lock)), self.preamble)
        error, power = (trace.log[name][self._preamble_blocks :] for name in ("error", "power"))
        usual = max(np.median(error[:4]), LEAST_ERROR) if len(error) else 0
        upset = np.flatnonzero((power < lock.equaliser.forward_power / 5) | (error > JOLT * usual))
        return trace[: self._preamble_blocks + max(upset[0] - 1, 1)] if len(upset) else trace

    def decisions(self, trace: Trace) -> ComplexArray:
        decided = nearest_points(self.link, trace.symbols)
        decided[: len(self.preamble)] = self.preamble[: len(decided)]
        return decided

    def straightened(self, lock: Lock, trace: Trace) -> Lock:
        """The lock on the straight line through the timing that each block measured."""
        if len(trace) < 2:
            return lock
        middles = (np.arange(len(trace)) + 0.5) * BLOCK
        measured = trace.log["position"] - trace.log["late"] + lock.period * BLOCK / 2
        drift, offset = np.polyfit(middles, measured - lock.position - lock.period * middles, 1)
        return replace(lock, position=lock.position + offset, period=lock.period + drift)

    def _captured_blocks(self, lock: Lock) -> int:
        return max(2, self.tape.windows_from(lock.position, lock.period, self.link.tap_count) // BLOCK)

    def _round(self, lock: Lock, blocks: int, lags: int, move: bool = False) -> Lock:
        trace = self.traced(lock, blocks)
        lock, wanted = self.straightened(lock, trace), self.decisions(trace)
        gains = trace.log["gain"] if len(trace) > TRIAL_BLOCKS else np.full(len(trace), 1 / self.rms)
        steady = self._steady(lock.position, lock.period, gains / (gains[:4].mean() * self.rms))
        delay, best = 0, self._fit(steady, wanted, lock.equaliser, 0, lags)
        if move:
            delays = np.array([-4, -2, -1, 1, 2, 3, 4, 6]) * self._step // 2
            fits = {int(d): self._fit(steady, wanted, lock.equaliser, d, lags) for d in delays}
            other = min(fits, key=lambda d: fits[d].error)
            if fits[other].error < _DELAY_GAIN * best.error:
                delay, best = other, fits[other]
        position = lock.position + delay * lock.period / self._step
        return replace(lock, equaliser=best.equaliser, position=position, error=best.error, blocks=len(trace))

    def _steady(self, position: float, period: float, gains: np.ndarray) -> Steady:
        log, counts = np.zeros(len(gains), LOG), np.arange(len(gains)) * BLOCK
        log["position"], log["gain"], log["phase"] = position + period * counts, gains, self._turn * counts
        return Steady(self.link, self.tape, self.mean, log, period, self._turn)

    def _fit(self, steady: Steady, wanted: ComplexArray, guess: Equaliser, delay: int, lags: int) -> Fit:
        """The first symbols are left out, since those that they would feed back came before the frame."""
        rows = slice(FEEDBACK_TAPS, len(wanted))
        guess = Equaliser(delayed(guess.taps, delay), guess.feedback)
        inputs = steady.inputs(self.space.basis, delay)[rows]
        return fit(self.space, inputs, past_symbols(wanted)[rows, :lags], wanted[rows], guess)

    def _odds(self, error: float) -> float:
        scored = self.preamble[FEEDBACK_TAPS:]
        return len(scored) * math.log(np.mean(np.abs(scored) ** 2) / max(error, 1e-9))
