"""One receiver at work on one stream of samples."""

import math
from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from dmf.dsp.arrays import ComplexArray, RealArray
from dmf.dsp.blas import one_blas_thread
from dmf.dsp.resample import Resampler
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError, NoFrameError
from dmf.receive.known import Known
from dmf.receive.output import Output
from dmf.receive.reception import Reception
from dmf.receive.search import FEWEST_FOLLOWING
from dmf.receive.tape import Tape, Waiting

Engine = Callable[[Known, Tape, Output], Waiting[None]]
PIECE_BYTES = 1 << 23  # taken in at once
_RESAMPLED_PIECE = 1 << 18
MAX_RATE_RATIO = 1000


def check_rate(link: LinkConfig, rate_hz: float, name: str) -> None:
    lowest, highest = 2 * link.band_edges_hz[1], MAX_RATE_RATIO * link.working_rate_hz
    if not 0.999 * lowest <= rate_hz <= highest:
        raise DmfError(
            f"{name} is sampled at {rate_hz:g} Hz, but this link needs {lowest:g} to {highest:g} Hz. "
            "Check the rate (--rate, in Hz) and the link (--link)."
        )


class Stream:
    """Takes chunks of any size in bounded memory. The symbols do not depend on where the chunks were cut.

    They come late: the receiver buffers a frame before it emits the first.
    """

    def __init__(
        self, link: LinkConfig, label: str, engine: Engine, known: Known, rate_hz: float, name: str
    ) -> None:
        check_rate(link, rate_hz, name)
        self._link, self._label, self._name = link, label, name
        self._rate_hz, self._train = rate_hz, known.train
        self._step = rate_hz / link.working_rate_hz
        same_rate = math.isclose(self._step, 1, rel_tol=2e-9)
        self._resampler = None if same_rate else Resampler(self._step, link.band_edges_hz[1] / rate_hz)
        self._tape, self._output = Tape(), Output(link, known)
        self._engine = engine(known, self._tape, self._output)
        self._offset: float | None = None
        self._count = 0

    def push(self, samples: RealArray) -> ComplexArray:
        """Take the next real samples, and give the symbols that are ready."""
        return _joined(self.feed(samples, is_reused=True))

    def feed(self, samples: RealArray, is_reused: bool = False) -> list[ComplexArray]:
        """As `push` with no copies: symbols come in pieces, and `samples` are kept unless `is_reused`."""
        if self._tape.ended:
            raise DmfError("this stream has finished; make another with Receiver.stream().")
        samples = np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind not in "iuf":
            raise DmfError(
                f"samples must be one row of real numbers, not {samples.dtype} of shape {samples.shape}."
            )
        size = (
            PIECE_BYTES // samples.itemsize
            if self._resampler is None
            else math.ceil(_RESAMPLED_PIECE * min(self._step, 1))
        )
        for at in range(0, len(samples), size):
            piece = self._narrowed(samples[at : at + size])
            self._count += len(piece)
            self._tape.borrow(self._resampler.push(piece) if self._resampler else piece)
            self._advance()
            if is_reused:
                self._tape.give_back()
        return self._output.take()

    def finish(self) -> ComplexArray:
        """Give the remaining symbols. Raises NoFrameError if there never were any."""
        if self._resampler and not self._tape.ended:
            self._tape.borrow(self._resampler.finish())
        self._tape.ended = True
        needed = self._train + FEWEST_FOLLOWING + 2 * self._link.span_symbols
        per_symbol = self._rate_hz / self._link.symbol_rate_hz
        if self._count < needed * per_symbol:
            raise NoFrameError(
                f"{self._name} holds {self._count:,} samples at {self._rate_hz / 1e9:.4g} GS/s, which is "
                f"{int(self._count / per_symbol)} symbols; the preamble alone is {self._train}. "
                f"Capture at least {math.ceil(needed * per_symbol):,} samples."
            )
        self._advance()
        if self._output.scoreboard.payload_is_unrelated():
            raise NoFrameError(
                f"{self._name} holds the preamble, but not the payload that should follow it. Check the QAM "
                "order (--qam) and the symbols (--known). The paper and cmf receivers also need one clock."
            )
        return _joined(self._output.take())

    def reception(self) -> Reception:
        """The score so far, without the symbols."""
        output = self._output
        return Reception(
            **asdict(output.scoreboard.score()),
            link=self._link,
            receiver=self._label,
            symbols=np.zeros(0, np.complex64),
            first_symbol=0,
            start_sample=output.start_sample * self._step,
            taps=output.taps,
            feedback_taps=output.feedback_taps,
            clock_ppm=output.clock_ppm,
            notes=tuple(output.notes),
        )

    def _narrowed(self, piece: RealArray) -> RealArray:
        """int16 or float32. A wider type first loses its first sample, so that DC costs no bits."""
        if piece.dtype.kind == "f" and not -1e18 < piece.min().item() <= piece.max().item() < 1e18:
            bad = int(np.argmin(np.abs(piece.astype(float)) < 1e18))
            raise DmfError(
                f"sample {self._count + bad + 1:,} of {self._name} is {piece[bad]}, which is no voltage."
            )
        for narrow in (np.int16, np.float32):
            if np.can_cast(piece.dtype, narrow):
                return np.ascontiguousarray(piece, narrow)
        self._offset = float(piece[0]) if self._offset is None else self._offset
        return np.subtract(piece, self._offset, out=np.empty(len(piece), np.float32), dtype=float)

    def _advance(self) -> None:
        try:
            with one_blas_thread():
                next(self._engine, None)
        except NoFrameError as error:
            raise type(error)(f"{self._name} {error}") from None


def _joined(pieces: list[ComplexArray]) -> ComplexArray:
    return np.concatenate([np.zeros(0, np.complex64), *pieces])
