"""One receiver at work on one stream of samples."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numba
import numpy as np

from dmf.detect.detector import Detector
from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray, read_only
from dmf.dsp.blas import one_blas_thread
from dmf.dsp.resample import Resampler
from dmf.link.config import LinkConfig
from dmf.link.decoded import Decoded
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.known import Known
from dmf.measure.scoreboard import Scoreboard
from dmf.receive.buffer import SampleBuffer
from dmf.receive.engine import Engine, Job, Status
from dmf.receive.finisher import Band, Finisher
from dmf.receive.reception import Reception
from dmf.receive.search import FEWEST_FOLLOWING
from dmf.receive.timeline import Rows, Timeline

PIECE_BYTES = 1 << 23  # taken in at once
MAX_RATE_RATIO = 1000
_RATE_SLACK = 0.999  # rates are often typed rounded
_SAME_RATE = 2e-9  # relative
_LARGEST_SAMPLE = 1e18  # its square still fits a float32


def check_rate(link: LinkConfig, rate_hz: float, name: str) -> None:
    lowest, highest = 2 * link.band_edges_hz[1], MAX_RATE_RATIO * link.working_rate_hz
    if not _RATE_SLACK * lowest <= rate_hz <= highest:
        raise DmfError(
            f"{name} is sampled at {rate_hz:g} Hz, but this link needs {lowest:g} to {highest:g} Hz. "
            "Check the rate (--rate, in Hz) and the link (--link)."
        )


class Stream:
    """Takes chunks of any size. The symbols do not depend on where the chunks were cut.

    They come late: a frame is held until the next preamble has shown that its rows are in place.
    Memory grows only by the figures kept for each frame.
    """

    def __init__(
        self,
        link: LinkConfig,
        label: str,
        engine: Engine,
        known: Known,
        rate_hz: float,
        name: str,
        finisher: Finisher | None = None,
    ) -> None:
        """Streams that share a `finisher` are the bands of one signal."""
        check_rate(link, rate_hz, name)
        self.link, self._label, self._known, self._name = link, label, known, name
        self.rate_hz, self._step = rate_hz, rate_hz / link.working_rate_hz
        same_rate = math.isclose(self._step, 1, rel_tol=_SAME_RATE)
        self._resampler = None if same_rate else Resampler(self._step, link.band_edges_hz[1] / rate_hz)
        self._buffer, self._status, self._scoreboard = SampleBuffer(), Status(), Scoreboard(link, known)
        self._pieces: list[Decoded] = []
        self._finisher, self._band = (
            finisher or Finisher(),
            Band(link, Detector(link, known), self._buffer, self._score),
        )
        self._finisher.bands.append(self._band)
        self._timeline = Timeline(link, known, partial(self._finisher.add, self._band))
        self._engine = engine(Job(link, known, self._buffer, self._timeline, self._status))
        self._offset: float | None = None
        self._count = 0
        self._stopped_by: str | None = None

    def push(self, samples: RealArray) -> ComplexArray:
        """Take the next real samples, shape (count,), and give the output's next rows, as complex64.

        A chunk that is refused changes nothing. Any other error, or Ctrl-C, stops the stream for good.
        """
        self.feed(samples, is_reused=True)
        return _joined(self.take())

    def feed(self, samples: RealArray, is_reused: bool = False) -> None:
        """As `push` with no copies: the rows wait for `take`, and `samples` are kept unless `is_reused`."""
        self._check_running()
        if self._buffer.ended:
            raise DmfError("this stream has finished; make another with Receiver.stream().")
        samples = self._checked(np.asarray(samples))
        size = math.ceil(PIECE_BYTES // samples.itemsize * min(self._step, 1))
        with self._running():
            for at in range(0, len(samples), size):
                piece = self._narrowed(samples[at : at + size])
                self._count += len(piece)
                self._buffer.borrow(self._resampler.push(piece) if self._resampler else piece)
                next(self._engine, None)
                if is_reused and not self._resampler:
                    self._buffer.give_back()

    def take(self) -> list[Decoded]:
        """The rows that have become final since the last call, with their bits and LLRs."""
        pieces, self._pieces = self._pieces, []
        return pieces

    def finish(self) -> ComplexArray:
        """Give the remaining rows. Raises NoFrameError if no symbol was ever in lock."""
        self.end()
        self.check()
        return _joined(self.take())

    def end(self) -> None:
        """The first half of `finish`: no more samples will come."""
        self._check_running()
        with self._running():
            if self._resampler and not self._buffer.ended:
                self._buffer.borrow(self._resampler.finish())
            self._buffer.ended = True
            self._check_length()
            next(self._engine, None)
            self._finisher.close(self._band)

    def check(self) -> None:
        """The second half, once every band has ended."""
        with self._running():
            self._check_result()

    def reception(self) -> Reception:
        """The figures for the rows given so far, without the symbols."""
        status, score = (
            self._status,
            self._scoreboard.score(self._timeline.framing(self._band.done), self._band.detector.shares),
        )
        notes = list(status.notes)
        if self._stopped_by:
            notes.append(f"The stream was stopped by {self._stopped_by}; later samples were not decoded.")
        return Reception(
            **vars(score),
            link=self.link,
            receiver=self._label,
            known=self._known,
            rows=Decoded.zeros(0, self.link.bits_per_symbol),
            distortion_dbc=self._band.distortion_dbc,
            first_symbol=0,
            start_sample=status.start_sample * self._step,
            taps=status.taps,
            feedback_taps=status.feedback_taps,
            image_feedback_taps=status.image_feedback_taps,
            clock_ppm=status.clock_ppm,
            notes=tuple(notes),
        )

    def _score(self, rows: Rows, decoded: Decoded) -> None:
        if len(rows.starts):
            self._scoreboard.add(rows.first_row, decoded, rows.first_frame, rows.starts)
        self._pieces.append(decoded)

    def _check_running(self) -> None:
        if self._stopped_by:
            raise DmfError(
                f"{self._name} was stopped by {self._stopped_by}, so it has lost its place. "
                "Its reception() holds the figures until then; make another with Receiver.stream()."
            )

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with one_blas_thread():
                yield
        except BaseException as error:
            self._stopped_by = f"{type(error).__name__} after {self._count:,} samples"
            if isinstance(error, NoFrameError):
                self._finisher.close(self._band)
                raise type(error)(f"{self._name} {error}") from None
            raise

    def _check_length(self) -> None:
        train, per_symbol = self._known.train, self.rate_hz / self.link.symbol_rate_hz
        needed = math.ceil((train + FEWEST_FOLLOWING + 2 * self.link.span_symbols) * per_symbol)
        if self._count < needed:
            raise NoFrameError(
                f"holds {self._count:,} samples at {self.rate_hz / 1e9:.4g} GS/s, which is "
                f"{int(self._count / per_symbol)} symbols; the preamble alone is {train}. "
                f"Capture at least {needed:,} samples."
            )

    def _check_result(self) -> None:
        framing = self._timeline.framing()
        if not self._scoreboard.has_payload(framing):
            raise NoFrameError("holds the preamble, but the receiver lost lock before any payload followed.")
        if self._scoreboard.payload_is_unrelated(framing):
            cause = (
                "holds the preamble, but not the payload that should follow it. Check the QAM "
                "order (--qam) and the symbols (--known), or give --data if it carries a file. "
                "The paper and cmf receivers also need one clock."
            )
            raise NoFrameError(" ".join([cause, *self._status.notes]))

    def _checked(self, samples: RealArray) -> RealArray:
        if samples.ndim != 1 or samples.dtype.kind not in "iuf":
            raise DmfError(
                f"samples must be one row of real numbers, not {samples.dtype} of shape {samples.shape}."
            )
        if samples.dtype.kind == "f" and len(samples) and not _largest_size(samples) < _LARGEST_SAMPLE:
            bad = int(np.argmin(np.abs(samples.astype(float)) < _LARGEST_SAMPLE))
            raise DmfError(
                f"sample {self._count + bad + 1:,} of {self._name} is {samples[bad]}, which is no voltage."
            )
        return samples

    def _narrowed(self, piece: RealArray) -> RealArray:
        """int16 or float32. A wider type first loses its first sample, so that DC costs no bits."""
        for narrow in (np.int16, np.float32):
            if np.can_cast(piece.dtype, narrow):
                return np.ascontiguousarray(piece, narrow)
        self._offset = float(piece[0]) if self._offset is None else self._offset
        return np.subtract(piece, self._offset, out=np.empty(len(piece), np.float32), dtype=float)


def _largest_size(samples: FloatArray) -> float:
    """NaN if any is."""
    if samples.dtype == np.float32 and samples.flags.c_contiguous:
        return float(np.int32(_largest_bits(read_only(samples.view(np.int32)))).view(np.float32))
    return float(np.maximum(samples.max(), -samples.min()))


@numba.njit(cache=True, nogil=True)
def _largest_bits(bits: RealArray) -> int:
    """Without their signs, floats order as their bits do, with NaN last. An integer search vectorises."""
    top = np.int32(0)
    for n in range(len(bits)):
        top = max(top, np.int32(bits[n] & 0x7FFFFFFF))
    return int(top)


def _joined(pieces: list[Decoded]) -> ComplexArray:
    return np.concatenate([np.zeros(0, np.complex64), *(piece.symbols for piece in pieces)])
