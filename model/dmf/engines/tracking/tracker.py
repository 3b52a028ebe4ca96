"""An equaliser in motion: its taps, its loops and its latest decisions."""

import copy
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray, RealArray, padded, read_only
from dmf.dsp.feedback import BLOCK, SQUARE_LAGS
from dmf.dsp.loops import LOOP, YOUNGEST_AGE, fourth_powers
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.kernel import (
    LOG,
    LOOK_BACK,
    MAX_CLOCK_OFFSET,
    STATE,
    Limits,
    Setup,
    Steering,
    run_blocks,
)
from dmf.engines.tracking.lock import LEAST_ERROR, Lock
from dmf.link.filters import tap_bank
from dmf.link.qam import fourth_moment
from dmf.link.slicer import link_slicer

NOTHING_TOLD = np.zeros(0, np.complex64)
_OPEN_AGE = 12.0  # blocks: the loops start here on a fitted open eye, and
_CLOSED_AGE = 150.0  # here on a closed one, whose clock is estimated over that many
_WEAKEST_MOMENT = 0.1  # a fourth moment below this, as 8-PSK's is, steers worse than decisions do
_SETTLING_BLOCKS = 12  # for a second thread's loops and feedback
_SEAMLESS = 1 / 20  # of the error power: the most by which two threads' timing and gain may then differ
_JOINT_BLOCKS = 64  # that are copied where two chunks of samples meet


@dataclass(frozen=True)
class Trace:
    """Whole blocks of slicer input and decisions, shape (blocks * BLOCK,), and a `kernel.LOG` of each."""

    symbols: ComplexArray
    decided: ComplexArray
    log: np.ndarray

    @classmethod
    def empty(cls, blocks: int = 0) -> "Trace":
        symbols = np.empty(blocks * BLOCK, np.complex64)
        return cls(symbols, np.empty_like(symbols), np.empty(blocks, LOG))

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, blocks: slice) -> "Trace":
        first, stop, _ = blocks.indices(len(self))
        rows = slice(first * BLOCK, stop * BLOCK)
        return Trace(self.symbols[rows], self.decided[rows], self.log[first:stop])

    def __add__(self, later: "Trace") -> "Trace":
        return Trace(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))


class Tracker:
    """Starts at a lock's preamble, with no block counted as bad. Only it and its kernel write its state."""

    def __init__(self, lock: Lock, power: float | None = None) -> None:
        """`power` is the pair's usual output power. By default it is that of evenly drawn symbols."""
        site = lock.site
        self.lock, self.limits, self._slicer = lock, Limits(), link_slicer(site.link)
        self._states, self._loops = np.zeros(1, STATE), np.zeros(2, LOOP)
        self._recent = np.zeros((2, max(lock.equaliser.lags, LOOK_BACK) + BLOCK), np.complex64)
        self._set(position=lock.position, period=lock.period, mean=site.mean)
        self._set(gain=abs(lock.gain) / site.rms, phase=-float(np.angle(lock.gain)))
        self.expect(lock.error, power or lock.equaliser.forward_power + lock.error)
        is_closed = lock.steering == Steering.MOMENTS
        self._loops["age"] = _OPEN_AGE if lock.is_open else _CLOSED_AGE if is_closed else YOUNGEST_AGE
        self._moment = fourth_moment(site.link)
        self.load(lock.equaliser)

    def __getitem__(self, name: str) -> float:
        """A field of `kernel.STATE`."""
        return float(self._states[0][name])

    def load(self, equaliser: Equaliser) -> None:
        lock, (link, convention) = self.lock, (self.lock.site.link, self.lock.site.convention)
        taps = equaliser.taps if lock.low_pass is None else np.convolve(equaliser.taps, lock.low_pass)
        bank, lead = tap_bank(link, taps)
        feedback = padded(equaliser.by_axis, 0, max(SQUARE_LAGS - equaliser.lags, 0))
        moment = self._moment
        self.equaliser, self._setup = (
            equaliser,
            Setup(
                link.samples_per_symbol,
                bank,
                lead + (len(taps) - link.tap_count) // 2,
                feedback,
                convention.carrier(link),
                convention.turn(link),
                int(lock.steering),
                moment if abs(moment) > _WEAKEST_MOMENT else 0j,
            ),
        )

    def expect(self, error: float, power: float | None = None) -> None:
        self._set(usual_error=max(error, LEAST_ERROR), usual_power=power or self["usual_power"])

    def steer_towards(self, symbols: ComplexArray) -> None:
        """From the next `load`, hold the power and the fourth power's phase of those good symbols.

        A looped frame's own differ a little from those of evenly drawn symbols.
        """
        self._set(usual_power=np.mean(np.abs(symbols) ** 2))
        if self._moment:
            self._moment *= np.exp(1j * np.angle(fourth_powers(symbols, self._moment).sum(dtype=complex)))

    def fork(self, **limits: float) -> "Tracker":
        """A copy that goes its own way, with some of the limits changed and no bad block behind it."""
        twin = copy.copy(self)
        twin._states, twin._loops, twin._recent = self._states.copy(), self._loops.copy(), self._recent.copy()
        twin.limits = self.limits._replace(**limits)
        twin._set(bad_blocks=0, strikes=0)
        return twin

    def held(self) -> "Tracker":
        """A copy whose timing and gain stay as they are, and that counts no block as bad."""
        twin = self.fork()
        twin.limits, twin._setup = Limits(), self._setup._replace(steering=int(Steering.NONE))
        return twin

    def set_period(self, period: float) -> None:
        self._set(period=period)

    def skip(self, count: int) -> None:
        """Move on by `count` symbols, or back, without looking at them."""
        self._set(position=self["position"] + count * self["period"])
        self._set(phase=self["phase"] + count * self._setup.turn)
        self._recent[:] = 0

    def restart(self, age: float, later: float = 0.0, gain: float | None = None) -> None:
        """Start the loops afresh at that age, `later` samples on, and perhaps at another gain."""
        self._set(position=self["position"] + later, gain=gain or self["gain"], gain_slope=0)
        self._loops["age"], self._loops["bias"] = age, 0

    def centre(self, start: float, stop: float) -> None:
        """Take the DC level from those samples."""
        self._set(mean=self.lock.site.buffer.level(int(start), int(stop))[0])

    def take_decisions(self, other: "Tracker") -> None:
        """Feed back what another tracker has just decided."""
        self._recent[:] = other._recent

    def span(self, blocks: int) -> tuple[int, int]:
        """The samples that a run of that many blocks may read."""
        position, margin = self["position"], self._setup.bank.shape[2]
        length = blocks * BLOCK * self._setup.step * (1 + MAX_CLOCK_OFFSET)
        return int(position) - margin, int(position + length) + 2 * margin

    def run(self, blocks: int, told: ComplexArray = NOTHING_TOLD) -> Trace:
        """Decode up to that many blocks, stopping early where the limits say so."""
        trace = Trace.empty(blocks)
        return trace[: self._fill(trace, told)]

    def run_in_halves(
        self, blocks: int, period: float, helper: Executor, meanwhile: Callable[[], None]
    ) -> Trace:
        """As `run`, with the second half on another thread, at the timing that `period` predicts.

        That half starts a little early to settle, and is thrown away unless it then agrees with the first.
        It is the longer, since this thread first calls `meanwhile`.
        """
        trace, half = Trace.empty(blocks), blocks * 13 // 32
        ahead = self.fork(stop_error=np.inf)  # its first feedback is wrong
        ahead.set_period(period)
        ahead.skip((half - _SETTLING_BLOCKS) * BLOCK)
        error, limits = self["usual_error"], self.limits

        def second_half() -> int:
            settled = len(ahead.run(_SETTLING_BLOCKS)) == _SETTLING_BLOCKS
            ahead.limits = limits
            ahead.expect(error)
            return ahead._fill(trace[half:], NOTHING_TOLD) if settled else 0

        later = helper.submit(second_half)
        meanwhile()
        done, more = self._fill(trace[:half], NOTHING_TOLD), later.result()
        if done == half and more and not self["bad_blocks"] and self["usual_error"] <= limits.stop_error:
            joint = trace.log[half]
            turn = (joint["position"] - self["position"]) * self._setup.carrier
            if abs(complex(joint["gain"] / self["gain"] - 1, turn)) ** 2 < _SEAMLESS * self["usual_error"]:
                self._states, self._loops, self._recent = ahead._states, ahead._loops, ahead._recent
                done += more
        return trace[:done]

    def _set(self, **values: float) -> None:
        state = self._states[0]
        for name, value in values.items():
            state[name] = value

    def _fill(self, trace: Trace, told: ComplexArray) -> int:
        """Works through the buffer's chunks where they lie. Only the few blocks across a joint are copied."""
        told = told.astype(np.complex64)
        buffer, done, end = self.lock.site.buffer, 0, self.span(len(trace))[1]
        while True:
            start, across_joint = self.span(_JOINT_BLOCKS)
            samples = buffer.stored(start, min(end, max(buffer.chunk_end(start), across_joint)), self["mean"])
            reached, ran_out = run_blocks(
                _only_if(samples, np.int16),
                _only_if(samples, np.float32),
                start,
                self._setup,
                self.limits,
                self._slicer,
                told,
                self._states,
                self._loops,
                self._recent,
                trace.symbols,
                trace.decided,
                trace.log,
                done,
            )
            if not ran_out or reached == done:
                return reached
            done = reached


def _only_if(samples: RealArray, kind: type) -> RealArray:
    """Empty unless they are of that type, so that one compiled form serves every capture."""
    return read_only(samples if samples.dtype == kind else np.zeros(0, kind))
