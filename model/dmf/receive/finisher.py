"""Between the timeline and the output: rows wait here only while a canceller needs them."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from dmf.detect.detector import Detector
from dmf.detect.heard import Heard
from dmf.detect.learning import FEWEST_ROWS, is_suspect, learn
from dmf.detect.model import Model
from dmf.detect.schedule import Schedule
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.link.config import LinkConfig
from dmf.link.decoded import Decoded
from dmf.receive.buffer import SampleBuffer
from dmf.receive.timeline import Rows

WINDOW_ROWS = 1 << 14  # a fit to these adds under 1% to the error power
_OVERLAP = 64  # rows on each side of a window, whose symbols reach into it
_LONGEST_WAIT = 1 << 20  # rows, for a band that lags: more than an engine holds back


@dataclass(eq=False)
class Band:
    """One stream's end of a finisher. Rows before `done` have been delivered."""

    link: LinkConfig
    detector: Detector
    buffer: SampleBuffer
    deliver: Callable[[Rows, Decoded], object]
    done: int = 0
    taken: int = 0
    offset: int | None = None  # the period of its row 0, on the count that all bands share
    is_open: bool = True
    queue: deque[Rows] = field(default_factory=deque)
    cancelled_rows: int = 0
    distortion_sum: float = 0.0  # of each of those rows' share of distortion

    @property
    def distortion_dbc(self) -> float | None:
        return 10 * math.log10(self.distortion_sum / self.cancelled_rows) if self.cancelled_rows else None

    def pieces(self, first: int, stop: int) -> list[Rows]:
        return [
            rows.cut(first, stop)
            for rows in self.queue
            if rows.first_row < stop and first < rows.stop and first < stop
        ]

    def finish_to(self, stop: int, result: Heard | None = None) -> None:
        for rows in self.pieces(self.done, stop):
            self.deliver(rows, self._decoded(rows, result))
            self.done = rows.stop
        while self.queue and self.queue[0].stop <= self.done - _OVERLAP:
            self.queue.popleft()
        self.hold_samples()

    def hold_samples(self) -> None:
        first = self.done - _OVERLAP
        samples = (rows.source.first_sample(max(first, rows.first_row)) for rows in self.queue if rows.source)
        self.buffer.held_from = next(samples, math.inf)

    def heard(self, first: int, stop: int) -> Heard | None:
        """None if it has no row there that may be cancelled."""
        pieces = [
            (rows, rows.equalised) for rows in self.pieces(first, stop) if rows.equalised and rows.source
        ]
        if not pieces:
            return None
        symbols, decided = np.zeros((2, stop - first), np.complex64)
        for rows, equalised in pieces:
            symbols[rows.first_row - first : rows.stop - first] = rows.symbols
            decided[rows.first_row - first : rows.stop - first] = equalised.decided
        starts = np.unique(np.concatenate([rows.starts for rows, _ in pieces])) - first
        longest = max(pieces, key=lambda each: len(each[0].symbols))[1]
        assert longest.source
        return Heard(
            self.link,
            self.detector,
            longest.source.convention,
            first,
            starts,
            symbols,
            decided,
            longest.feedback,
            partial(self._beside_band, first, stop),
        )

    def samples(self, first: int, per_symbol: int, is_wanted: np.ndarray) -> FloatArray:
        """Of the wanted rows of a window."""
        samples = np.zeros((len(is_wanted), per_symbol), np.float32)
        for rows in self.pieces(first, first + len(is_wanted)):
            if rows.source:
                samples[rows.first_row - first : rows.stop - first] = rows.source.samples(
                    rows.first_row, rows.stop, per_symbol
                )
        return samples[is_wanted]

    def _beside_band(self, first: int, stop: int) -> ComplexArray:
        outputs = np.zeros(stop - first, np.complex64)
        for rows in self.pieces(first, stop):
            if rows.source:
                outputs[rows.first_row - first : rows.stop - first] = rows.source.beside_band(
                    rows.first_row, rows.stop
                )
        return outputs

    def _decoded(self, rows: Rows, result: Heard | None) -> Decoded:
        starts = rows.starts - rows.first_row
        if not len(starts):
            return Decoded.zeros(len(rows.symbols), self.link.bits_per_symbol)
        if not rows.equalised:
            return self.detector.slice(rows.symbols, starts)
        if not (result and result.distortion_share):
            decided, feedback, _, errors = rows.equalised
            sure = self.detector.if_sure(rows.symbols, *errors)
            return sure or self.detector.search(rows.symbols, decided, feedback, starts)
        heard, count = result, len(rows.symbols)
        self.cancelled_rows += count
        self.distortion_sum += count * result.distortion_share
        own = np.s_[rows.first_row - heard.first_row : rows.stop - heard.first_row]
        return self.detector.search(heard.symbols[own], heard.decided[own], heard.feedback, starts)


class Finisher:
    """Serves the bands of one signal that share a symbol rate, since each distorts the others."""

    def __init__(self) -> None:
        self.bands: list[Band] = []
        self._schedule = Schedule()
        self._origin: float | None = None  # the sample of period 0
        self._period = -math.inf  # the first that is not finished
        self._model: tuple[list[Band], Model] | None = None

    def add(self, band: Band, rows: Rows) -> None:
        if not len(rows.symbols):
            return
        if band.offset is None and rows.source:
            start, period = rows.source.first_sample(rows.first_row), rows.source.period
            self._origin = start - rows.first_row * period if self._origin is None else self._origin
            band.offset = round((start - self._origin) / period) - rows.first_row
        band.queue.append(rows)
        band.taken = rows.stop
        is_alone = len(self.bands) == 1 and not self._model
        if band.offset is None or (
            is_alone and not self._schedule.is_due(band.done, band.detector.usual_error)
        ):
            band.finish_to(band.taken)
        else:
            band.hold_samples()
            self._drain()

    def close(self, band: Band) -> None:
        """It will bring no more rows."""
        band.is_open = False
        self._drain()

    def _drain(self) -> None:
        while placed := [(band, band.offset) for band in self.bands if band.offset is not None]:
            if not (waiting := [band.done + offset for band, offset in placed if band.done < band.taken]):
                return
            first, newest = (
                int(max(min(waiting), self._period)),
                max(band.taken + offset for band, offset in placed),
            )
            reached = [
                -math.inf if band.offset is None else band.taken + band.offset
                for band in self.bands
                if band.is_open
            ]
            ready = max(min(reached, default=math.inf), newest - _LONGEST_WAIT)
            stop = first + WINDOW_ROWS
            if stop + WINDOW_ROWS // 2 > ready:
                return
            self._period = stop = newest if stop + WINDOW_ROWS // 2 > newest else stop
            for band, offset in placed:
                band.finish_to(first - offset)
            results = self._cancelled(placed, first - _OVERLAP, stop + _OVERLAP) if first < stop else {}
            for band, offset in placed:
                band.finish_to(stop - offset, results.get(band))
            if len(self.bands) == 1 and not self._model:
                self.bands[0].finish_to(self.bands[0].taken)

    def _cancelled(self, placed: list[tuple[Band, int]], first: int, stop: int) -> dict[Band, Heard]:
        found = {
            band: heard for band, offset in placed if (heard := band.heard(first - offset, stop - offset))
        }
        bands, window = list(found), list(found.values())
        results = window
        if self._model and self._model[0] == bands:
            pairs = zip(window, self._model[1].cancel(window), strict=True)
            results = [min(pair, key=lambda heard: heard.error) for pair in pairs]
        error = sum(heard.error for heard in results)
        in_lock = np.count_nonzero(np.logical_and.reduce([heard.symbols != 0 for heard in window]))
        if in_lock > (WINDOW_ROWS // 2 if self._model else FEWEST_ROWS) and self._schedule.is_due(
            first, error
        ):
            top = max(
                bands, key=lambda band: band.link.carrier_hz
            )  # only its samples are sure to hold every band
            sampler = partial(top.samples, found[top].first_row)
            learnt = learn(window, sampler) if self._model or is_suspect(window, sampler) else None
            self._model, results = ((bands, learnt[0]), learnt[1]) if learnt else (None, window)
            self._schedule.note_look(stop, error, sum(heard.error for heard in results), bool(learnt))
        return dict(zip(bands, results, strict=True))
