"""Running an equaliser that has no sync of its own: a user's, or one of the baselines.

The default receiver, with no network, finds the frames and follows the clock, the gain and the DC level.
The equaliser then gets each row that was in lock, once and in order, and its output takes that row.
"""

import traceback
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.feedback import BLOCK
from dmf.dsp.transforms import hilbert
from dmf.engines.adaptive.guard import Guard
from dmf.engines.tracking import supervisor
from dmf.engines.tracking.lock import Lock
from dmf.engines.tracking.retiming import Retimed, lookaround
from dmf.engines.tracking.segment import Segment
from dmf.link.errors import DmfError
from dmf.receive.batch import MARGIN_SYMBOLS, Batch, Equalise, UserReceiver
from dmf.receive.buffer import Waiting
from dmf.receive.engine import DEFAULT_FEEDBACK_TAPS, Job, Options, Status
from dmf.receive.sync import exact_start

_MOST_BATCH_SAMPLES = 1 << 19  # so that a copy of every window takes tens of megabytes at most


def run(options: Options, job: Job) -> Waiting[None]:
    assert options.user_receiver is not None
    receiver = options.user_receiver
    return run_equaliser(lambda: _Guarded(receiver), options, job)


def run_equaliser(
    make: Callable[[], Equalise],
    options: Options,
    job: Job,
    describe: Callable[[Status, Lock], None] | None = None,
) -> Waiting[None]:
    """`make` gives an equaliser for each new lock. `describe` may add its taps to the status."""
    sync = Status()
    stage = _Stage(make, options.feedback_taps, job.status, describe)
    guard = Guard(None, DEFAULT_FEEDBACK_TAPS, options.has_neighbours)
    yield from supervisor.run(replace(job, status=sync), guard, stage.render)
    job.status.clock_ppm = sync.clock_ppm


class _Stage:
    def __init__(
        self,
        make: Callable[[], Equalise],
        feedback_taps: int,
        status: Status,
        describe: Callable[[Status, Lock], None] | None,
    ) -> None:
        self._make, self._feedback_taps, self._status, self._describe = make, feedback_taps, status, describe
        self._lock: Lock | None = None
        self._training: Batch

    def render(self, segment: Segment, preambles: list[int]) -> tuple[ComplexArray, None]:
        site = segment.lock.site
        if segment.lock is not self._lock:
            self._start(segment)
        longest = max(_MOST_BATCH_SAMPLES // site.link.samples_per_symbol, len(site.preamble))
        starts = [row for row in preambles if segment.first <= row < segment.stop]
        pieces = []
        for begin, end in pairwise(sorted({segment.first, *starts, segment.stop})):
            for first in range(begin, end, longest):
                batch = self._batch(segment, first, min(first + longest, end), first in starts)
                if len(batch.known) == len(site.preamble):
                    self._training = batch.head(len(site.preamble))
                pieces.append(np.asarray(self._equalise(batch, self._training), np.complex64))
        self._status.clock_ppm = 1e6 * (site.link.samples_per_symbol / segment.period - 1)
        if self._describe:
            self._describe(self._status, segment.lock)
        return site.convention.orient(np.concatenate(pieces)), None

    def _start(self, segment: Segment) -> None:
        """Windows are centred on the pulses, wherever the sync's own taps would rather have them."""
        lock, site = segment.lock, segment.lock.site
        link, step, count = site.link, site.link.samples_per_symbol, len(site.preamble)
        head = site.buffer.standardised(site.near - step, site.near + count * step + lookaround(link))
        centre = (
            site.near - step + exact_start(link, head, site.convention.as_sent(link, site.preamble), step)
        )
        if self._lock is None:
            self._status.start_sample = centre - segment.lock_row * lock.period
        self._lock, self._shift, self._equalise = lock, centre - lock.position, self._make()
        blocks = np.arange(-(-count // BLOCK)) * BLOCK
        timing = lock.position + lock.period * blocks, np.full(len(blocks), 1 / site.rms), 0.0
        self._training = self._retimed(lock, site.mean, lock.period, *timing, 0, count, True)
        self._status.note(*site.convention.notes())

    def _batch(self, segment: Segment, first: int, stop: int, is_frame_start: bool) -> Batch:
        block, skipped = divmod(first - segment.origin, BLOCK)
        log = segment.trace.log[block : (stop - 1 - segment.origin) // BLOCK + 1]
        timing = log["position"], log["gain"], float(log["phase"][0])
        return self._retimed(
            segment.lock, segment.mean, segment.period, *timing, skipped, stop - first, is_frame_start
        )

    def _retimed(
        self,
        lock: Lock,
        mean: float,
        period: float,
        positions: FloatArray,
        gains: FloatArray,
        phase: float,
        skipped: int,
        count: int,
        is_frame_start: bool,
    ) -> Batch:
        """`count` symbols, after the first `skipped` of the blocks that have those positions and gains."""
        site, convention = lock.site, lock.site.convention
        link, step = site.link, site.link.samples_per_symbol
        rows = Retimed(link, site.buffer, mean, positions + self._shift, period).samples.reshape(-1, step)
        middles = MARGIN_SYMBOLS + (link.span_symbols + BLOCK) / 2 + BLOCK * np.arange(len(gains))
        rows *= np.interp(np.arange(len(rows)), middles, gains).astype(np.float32)[:, None]
        samples = rows[skipped:][: count + link.span_symbols - 1 + 2 * MARGIN_SYMBOLS].ravel()
        carrier = None
        if convention.running:
            turns = phase + convention.turn(link) * (skipped + np.arange(count))
            carrier = hilbert(samples[None])[0, : len(samples)], -turns if convention.flipped else turns
        if convention.flipped and link.constellation:
            link = replace(link, constellation=tuple(np.conj(link.constellation)))
        known = convention.orient(site.preamble[: count * is_frame_start])
        return Batch(link, known, self._feedback_taps, samples, carrier)


class _Guarded:
    """A user's receiver, with whatever goes wrong in it turned into an error that says where."""

    def __init__(self, receiver: UserReceiver) -> None:
        self._name = getattr(receiver, "__name__", type(receiver).__name__)
        self._equalise = self._called(receiver) if isinstance(receiver, type) else receiver

    def __call__(self, batch: Batch, training: Batch) -> ComplexArray:
        symbols = self._called(lambda: np.asarray(self._equalise(batch, training)))
        if symbols.shape == (len(batch), 2) and symbols.dtype.kind in "iuf":
            symbols = symbols @ [1, 1j]
        if symbols.shape != (len(batch),) or symbols.dtype.kind not in "iufc":
            raise DmfError(
                f"the receiver {self._name} gave {symbols.dtype} of shape {symbols.shape} for {len(batch):,} "
                "symbols. It must give one complex value for each, or two columns of I and Q."
            )
        with np.errstate(over="ignore"):
            symbols = symbols.astype(np.complex64)
            if not np.isfinite(np.abs(symbols) ** 2).all():
                raise DmfError(f"the receiver {self._name} gave a value that is not finite, or is enormous.")
        return symbols

    def _called(self, function: Callable[[], Any]) -> Any:
        try:
            return function()
        except Exception as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__
            ]
            place = f" in {frames[0].filename}, line {frames[0].lineno}" if frames else ""
            raise DmfError(
                f"the receiver {self._name} failed{place}: {type(error).__name__}: {error}"
            ) from error
