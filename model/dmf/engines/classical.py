"""Baselines with no network: LMS, RLS and Volterra equalisers with feedback, updated at every symbol.

Each gets every help that a designer could give it. Its samples come on the transmitter's clock and at a
steady level. Its forward taps live in a small band-limited basis and start from the CMF. One more weight
undoes a transmitter whose I and Q differ. The window's delay is the one whose decisions come out cleanest,
and LMS goes over the preamble several times. Volterra is RLS with products of the samples as further inputs.
"""

import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dmf.dsp.adaptation import adapt
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK
from dmf.engines.adaptive.acquisition import FIRST_DELAYS
from dmf.engines.external import run_equaliser
from dmf.engines.tracking.fitting import tap_space
from dmf.engines.tracking.lock import Lock
from dmf.engines.tracking.retiming import delayed, projected
from dmf.engines.volterra import Kernels
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps
from dmf.link.slicer import closed_eye_error, link_slicer, nearest_points
from dmf.receive.batch import Batch
from dmf.receive.buffer import Waiting
from dmf.receive.engine import DEFAULT_FEEDBACK_TAPS, Job, Options, Status

Rule = Literal["lms", "rls", "volterra"]
_TRIAL_SYMBOLS = 8 * BLOCK  # after the preamble, of which the later half judges a delay
_PIECE_SYMBOLS = 1024  # a second thread projects the next piece while the weights adapt to one
_DIVERGED = 3.0  # a preamble's error over the first one's, or over a closed eye's, that calls for a new start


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
    products: int = 7  # Volterra: how many of `volterra.PRODUCTS`
    product_lags: int = 7  # and how many of the wave with itself a little earlier
    product_directions: float = 1.25  # weights for each of those, for each symbol that the window spans
    product_stiffness: float = 1.0
    low_pass: float = 1.6  # of the wave that they are made from, over the band's top
    rehearsals: int = 2  # times over the first batch, before the one that counts


TUNED = Tuning()


def weight_count(link: LinkConfig, feedback_taps: int = DEFAULT_FEEDBACK_TAPS, tuning: Tuning = TUNED) -> int:
    return round(tuning.directions * link.span_symbols) + feedback_taps + 1


def run_lms(options: Options, job: Job, tuning: Tuning = TUNED) -> Waiting[None]:
    return _Baseline("lms", tuning).run(options, job)


def run_rls(options: Options, job: Job, tuning: Tuning = TUNED) -> Waiting[None]:
    return _Baseline("rls", tuning).run(options, job)


def run_volterra(options: Options, job: Job, tuning: Tuning = TUNED) -> Waiting[None]:
    return _Baseline("volterra", tuning).run(options, job)


class _Baseline:
    def __init__(self, rule: Rule, tuning: Tuning) -> None:
        self._rule, self._tuning = rule, tuning
        self._filter: _Filter | None = None
        self._delay_shown = 0

    def run(self, options: Options, job: Job) -> Waiting[None]:
        return run_equaliser(self._afresh, options, job, self._describe)

    def _afresh(self) -> "_Baseline":
        self._filter = None
        return self

    def __call__(self, batch: Batch, training: Batch) -> ComplexArray:
        if self._filter:
            soft = self._filter.run(batch)
            misses = np.abs(soft[: len(batch.known)] - batch.known) ** 2
            if len(misses) < len(training) or np.median(misses) < _DIVERGED * self._filter.fair_error:
                return soft
        trained = [_Filter(self._rule, self._tuning, training, delay) for delay in FIRST_DELAYS]
        trial = batch.head(len(training) + _TRIAL_SYMBOLS)
        self._filter = min(trained, key=lambda each: each.error_on(trial))
        for _ in range(self._tuning.rehearsals * (self._rule == "volterra")):
            self._filter.run(batch, is_first=True)
        return self._filter.run(batch)

    def _describe(self, status: Status, lock: Lock) -> None:
        assert self._filter
        status.taps, status.feedback_taps = map(lock.site.convention.orient, self._filter.taps())
        status.start_sample += (self._filter.delay - self._delay_shown) * lock.period
        self._delay_shown = self._filter.delay


class _Filter:
    """Trained on a preamble, at one delay of the window. Its weights are as `adapt` takes them."""

    def __init__(self, rule: Rule, tuning: Tuning, training: Batch, delay: int) -> None:
        link, self._lags, is_rls = training.link, training.feedback_taps, rule != "lms"
        self._link, self._is_rls, self._tuning, self.delay, self._count = link, is_rls, tuning, delay, 0
        size, space = weight_count(link, self._lags, tuning), tap_space(link, False, False)
        strongest = space.spread[:, self._lags + 1 - size :]
        basis = space.basis @ (strongest / np.linalg.norm(strongest, axis=0))
        self._basis = basis / (np.sqrt(np.mean(np.abs(training.windows(delay) @ basis) ** 2)) + 1e-30)
        self._real_basis = np.ascontiguousarray(self._basis, np.complex64).view(np.float32)
        forward = np.linalg.lstsq(self._basis, delayed(matched_taps(link), delay * link.samples_per_symbol))[
            0
        ]
        self._kernels = None
        if rule == "volterra":
            filters = basis[:, -round(tuning.product_directions * link.span_symbols) :]
            self._kernels = Kernels(
                link, filters, tuning.products, tuning.product_lags, tuning.low_pass, training.windows(delay)
            )
        inputs = self._inputs(training.windows(delay))
        outputs, stiffness = (
            inputs[:, : len(forward)] @ forward,
            np.full(size + inputs.shape[1] - len(forward), tuning.stiffness),
        )
        stiffness[len(forward) : inputs.shape[1]], size = tuning.product_stiffness, len(stiffness)
        forward *= np.vdot(outputs, training.known) / (np.vdot(outputs, outputs) + 1e-30)
        self._weights = np.pad(forward, (0, size - len(forward)))
        self._inverse = np.stack([np.diag(1 / stiffness), np.zeros((size, size))])
        self._past = np.zeros(self._lags, complex)
        for _ in range(1 if is_rls else tuning.passes):
            self._count, soft = 0, self.run(training, is_first=True)
        self.fair_error = max(float(np.median(np.abs(soft - training.known) ** 2)), closed_eye_error(link))

    def taps(self) -> tuple[ComplexArray, ComplexArray]:
        forward = self._basis.shape[1]
        return self._basis @ self._weights[:forward], self._weights[-1 - self._lags : -1].copy()

    def error_on(self, batch: Batch) -> float:
        soft = copy.deepcopy(self).run(batch)[len(batch) // 2 :]
        return float(np.mean(np.abs(soft - nearest_points(self._link, soft)) ** 2))

    def run(self, batch: Batch, is_first: bool = False) -> ComplexArray:
        """After training, or after a gap, the first symbols teach nothing: their feedback is not known."""
        tuning, counts = self._tuning, self._count + 1 + np.arange(len(batch))
        steps = np.maximum(
            tuning.first_step * np.minimum(1, tuning.settle_symbols / counts), tuning.last_step
        )
        idle = self._lags if is_first or self._count <= len(batch.known) else 0
        self._count += len(batch)
        forgetting = 1 - 1 / tuning.memory_symbols if self._is_rls else 0.0
        state = self._weights, self._past, self._inverse
        told, closed = batch.known.astype(complex), closed_eye_error(self._link)
        windows, slicer, soft = batch.windows(self.delay), link_slicer(self._link), []
        starts = range(0, len(batch), _PIECE_SYMBOLS)
        with ThreadPoolExecutor(1) as helper:
            each = helper.map if len(starts) > 1 else map
            pieces = each(self._inputs, [windows[at : at + _PIECE_SYMBOLS] for at in starts])
            for at, inputs in zip(starts, pieces, strict=True):
                soft.append(
                    adapt(inputs, told[at:], idle - at, slicer, closed, *state, forgetting, steps[at:])
                )
        return np.concatenate(soft)

    def _inputs(self, windows: FloatArray) -> ComplexArray:
        linear = projected(windows, self._real_basis).view(np.complex64)
        return np.hstack([linear, self._kernels.inputs(windows)]) if self._kernels else linear
