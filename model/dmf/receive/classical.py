"""Baselines with no network: LMS and RLS equalisers with decision feedback, updated at every symbol.

Each gets every help that a designer would give it. Its forward taps live in a small band-limited basis and
start from the CMF. A second-order loop steers fractional timing by the carrier's phase error. The window's
delay is the one whose decisions come out cleanest, and LMS goes over the preamble several times.
"""

from dataclasses import dataclass

import numba
import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_label
from dmf.receive.blocks import LOG, MAX_CLOCK_OFFSET, loop_gains
from dmf.receive.decisions import BLOCK
from dmf.receive.diagnosis import check_payload
from dmf.receive.fitting import tap_space
from dmf.receive.known import Known
from dmf.receive.output import Output
from dmf.receive.search import Search
from dmf.receive.steady import Steady, delayed, lookaround
from dmf.receive.sync import Convention, exact_start
from dmf.receive.tape import Tape, Waiting
from dmf.receive.tracker import SETTLED_AGE

_TRIAL_BLOCKS = 8


@dataclass(frozen=True)
class Tuning:
    """`python -m benchmarks.tune` searches for these."""

    directions: float = 1.75  # complex forward weights for each symbol that the window spans
    stiffness: float = 0.1  # RLS: the weight of the starting taps, in symbols
    memory_symbols: float = 8000  # RLS
    passes: int = 20  # LMS: times over the preamble
    first_step: float = 0.3  # LMS: normalised; it holds for `settle_symbols`, then falls as 1 / time
    settle_symbols: float = 300
    last_step: float = 0.01


TUNED = Tuning()


def weight_count(link: LinkConfig, tuning: Tuning = TUNED) -> int:
    return round(tuning.directions * link.span_symbols) + FEEDBACK_TAPS


def run(
    link: LinkConfig, rule: str, known: Known, tape: Tape, output: Output, tuning: Tuning = TUNED
) -> Waiting[None]:
    step, margin = link.samples_per_symbol, lookaround(link)
    match = yield from Search(link, tape, known).first_certain(margin)
    trial_blocks = _TRIAL_BLOCKS + known.train // BLOCK
    yield from tape.wait_for(match.start + (trial_blocks + 1) * BLOCK * step + margin)
    head = tape.standardised(match.start - step, match.start + known.train * step + margin)
    start = match.start - step + exact_start(link, head, match.convention.as_sent(link, known.preamble), step)

    trials = []
    for delay in np.array([0, 1, 2, -1]) * step:
        trial = _Adapter(link, rule, tuning, match.convention, tape, known.preamble, start, delay)
        symbols = np.concatenate([trial.next_block() for _ in range(trial_blocks)])
        trials.append((trial.error, delay, trial, symbols))
    _, delay, adapter, symbols = min(trials, key=lambda trial: trial[0])
    if len(known.symbols) == known.train:
        check_payload(link, symbols, known.preamble)
    output.start_sample = start + delay
    output.note(*match.convention.notes())
    while len(symbols):
        output.emit(symbols.astype(np.complex64))
        output.taps, output.feedback_taps = adapter.taps()
        output.clock_ppm = 1e6 * (step / adapter.period - 1)
        tape.release(adapter.position - margin)
        yield from tape.wait_for(adapter.position + 33 * BLOCK * step + margin)
        symbols = np.concatenate([adapter.next_block() for _ in range(32)])


class _Adapter:
    def __init__(
        self,
        link: LinkConfig,
        rule: str,
        tuning: Tuning,
        convention: Convention,
        tape: Tape,
        preamble: ComplexArray,
        start: float,
        delay: int,
    ) -> None:
        self._link, self._tuning, self._convention, self._tape = link, tuning, convention, tape
        self._preamble, self._is_rls, self._count = preamble, rule == "rls", 0
        self.position, self.period, self.error = start + delay, float(link.samples_per_symbol), 0.0
        self._mean, self._rms = tape.level(int(start), int(start + 4 * BLOCK * self.period))
        size = weight_count(link, tuning)
        space = tap_space(link, False, convention.flipped)
        strongest = space.spread[:, FEEDBACK_TAPS - size :]
        self._basis = space.basis
        self._mixing = strongest / np.linalg.norm(strongest, axis=0)
        self._mixing /= np.sqrt(np.mean(np.abs(self._inputs()) ** 2)) + 1e-30
        cmf = delayed(convention.orient(matched_taps(link)), delay) @ space.basis
        forward = np.linalg.lstsq(self._mixing, cmf)[0]
        outputs, wanted = (self._inputs() @ forward)[: len(preamble)], preamble[:BLOCK]
        self._weights: ComplexArray = np.pad(
            forward * np.vdot(outputs, wanted) / np.vdot(outputs, outputs), (0, FEEDBACK_TAPS)
        )
        self._inverse: ComplexArray = np.diag(np.full(size, 1 / tuning.stiffness, complex))
        self._history = np.zeros(FEEDBACK_TAPS, complex)
        for _ in range(0 if self._is_rls else tuning.passes - 1):
            self._adapt(self._inputs()[: len(preamble)])

    def taps(self) -> tuple[ComplexArray, ComplexArray]:
        return self._basis @ self._mixing @ self._weights[:-FEEDBACK_TAPS], self._weights[
            -FEEDBACK_TAPS:
        ].copy()

    def next_block(self) -> ComplexArray:
        """The next block's slicer inputs, or as many as the samples hold."""
        link = self._link
        left = self._tape.windows_from(self.position, self.period, link.tap_count)
        if left < 1:
            return np.zeros(0, complex)
        soft, miss, turn = self._adapt(self._inputs()[:left])
        if self._count >= len(self._preamble):
            self.error += 0.3 * (miss - self.error)
            late = turn / self._convention.carrier(link)
            direct, integral = loop_gains(min(1 + self._count / BLOCK / 2, SETTLED_AGE))
            self.position -= direct * late
            limits = link.samples_per_symbol * (1 + MAX_CLOCK_OFFSET * np.array([-1, 1]))
            self.period = float(np.clip(self.period - integral * late / BLOCK, *limits))
        self.position += BLOCK * self.period
        self._count += BLOCK
        return soft

    def _inputs(self) -> ComplexArray:
        turn, log = self._convention.turn(self._link), np.zeros(1, LOG)
        log["position"], log["gain"], log["phase"] = self.position, 1 / self._rms, turn * self._count
        return (
            Steady(self._link, self._tape, self._mean, log, self.period, turn).inputs(self._basis)
            @ self._mixing
        )

    def _adapt(self, inputs: ComplexArray) -> tuple[ComplexArray, float, float]:
        tuning, count = self._tuning, self._count
        step = max(tuning.first_step * min(1, tuning.settle_symbols / (count + 1)), tuning.last_step)
        return _adapt(
            inputs,
            self._preamble[count:],
            0 if count else FEEDBACK_TAPS,
            constellation(self._link),
            self._weights,
            self._history,
            self._inverse,
            1 - 1 / tuning.memory_symbols if self._is_rls else 0,
            step / len(self._weights),
        )


@numba.njit(cache=True, fastmath=True)
def _adapt(
    inputs: ComplexArray,
    told: ComplexArray,
    idle: int,
    points: ComplexArray,
    weights: ComplexArray,
    history: ComplexArray,
    inverse: ComplexArray,
    forgetting: float,
    step: float,
) -> tuple[ComplexArray, float, float]:
    """RLS if `forgetting` is not 0, and otherwise LMS. Gives outputs, mean squared error and phase error.

    The first `idle` symbols teach nothing, since what they would feed back is unknown.
    """
    size, forward = len(weights), inputs.shape[1]
    soft, row, gain = (
        np.empty(len(inputs), np.complex128),
        np.empty(size, np.complex128),
        np.empty(size, np.complex128),
    )
    miss = turn = power = 0.0
    for k in range(len(inputs)):
        ahead = behind = 0j
        for n in range(forward):
            row[n] = inputs[k, n]
            ahead += row[n] * weights[n]
        for n in range(forward, size):
            row[n] = -history[n - forward]
            behind += row[n] * weights[n]
        soft[k] = ahead + behind
        decided = told[k] if k < len(told) else points[nearest_label(points, soft[k])]
        for n in range(len(history) - 1, 0, -1):
            history[n] = history[n - 1]
        history[0], error = decided, decided - soft[k]
        miss += abs(error) ** 2
        turn -= (error * ahead.conjugate()).imag
        power += abs(ahead) ** 2
        if k < idle:
            continue
        if not forgetting:
            for n in range(size):
                weights[n] += step * error * row[n].conjugate()
            continue
        spread = forgetting
        for n in range(size):
            gain[n] = 0
            for m in range(size):
                gain[n] += inverse[n, m] * row[m].conjugate()
            spread += (row[n] * gain[n]).real
        growth = 1 / forgetting if inverse[0, 0].real < 1e3 else 1.0  # silence must not wind the matrix up
        for n in range(size):
            weights[n] += gain[n] * error / spread
            for m in range(n + 1):
                inverse[n, m] = (inverse[n, m] - gain[n] * gain[m].conjugate() / spread) * growth
                inverse[m, n] = inverse[n, m].conjugate()
            inverse[n, n] = inverse[n, n].real
    return soft, miss / len(inputs), turn / (power + 1e-12)
