"""The library's front door: choose a receiver, give it a capture."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import ComplexArray
from dmf.files.models import model_for, packaged_model
from dmf.files.samples import CHUNK_SAMPLES, Capture
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.frame import frame_symbols
from dmf.network.model import Model
from dmf.receive.intake import carrying_channel, first_in_loop
from dmf.receive.known import FEWEST_KNOWN, Known, scaled_known
from dmf.receive.reception import Reception
from dmf.receive.search import MissingFrameError
from dmf.receive.stream import PIECE_BYTES, Engine, Stream

KINDS = ("dmf", "paper", "cmf", "lms", "rls")
MAX_TRAIN_SYMBOLS = 8192
Sink = Callable[[ComplexArray], object]


class Receiver:
    """`model` defaults to the packaged one. `fixed` runs the integer golden model of the hardware.

    `blind` keeps the network's taps, adjusting only timing and gain. The receiver learns from the first
    `train_symbols` known symbols (by default, the link's preamble), and those are never scored.
    """

    def __init__(
        self,
        link: LinkConfig | None = None,
        kind: str = "dmf",
        model: Model | str | os.PathLike[str] | None = None,
        fixed: bool = False,
        blind: bool = False,
        train_symbols: int | None = None,
    ) -> None:
        if kind not in KINDS:
            raise DmfError(f"there is no receiver called {kind!r}; choose from {', '.join(KINDS)}.")
        if blind and (kind != "dmf" or fixed):
            raise DmfError("--blind goes with the default receiver in floating point only.")
        if fixed and kind in ("lms", "rls"):
            raise DmfError(f"the {kind} receiver has no hardware, so no --fixed form.")
        if model is not None and kind not in ("dmf", "paper"):
            raise DmfError(f"the {kind} receiver has no network, so it takes no model.")
        if train_symbols is not None and not FEWEST_KNOWN <= train_symbols <= MAX_TRAIN_SYMBOLS:
            raise DmfError(
                f"--train-symbols is {train_symbols}; it must be {FEWEST_KNOWN} to {MAX_TRAIN_SYMBOLS:,}."
            )
        self.link = link or LinkConfig()
        self.kind, self.fixed, self.blind, self.train_symbols = kind, fixed, blind, train_symbols
        self._label = kind + " (fixed point)" * fixed + " (blind)" * blind
        if fixed:
            from dmf.golden.geometry import check_link

            check_link(self.link)
        self._models = [self._model_for(band, model) for band in self.link.split()]

    def stream(
        self,
        known: ArrayLike | None = None,
        rate_hz: float | None = None,
        band: int = 0,
        name: str = "the stream",
    ) -> Stream:
        """A receiver to push chunks into. Without `known`, the product's own frame is assumed."""
        self._check_band(band)
        rate_hz = self.link.sample_rate_hz if rate_hz is None else rate_hz
        return self._stream(self._known(known, band), rate_hz, band, name)

    def receive(
        self,
        capture: Capture | ArrayLike,
        known: ArrayLike | None = None,
        rate_hz: float | None = None,
        channel: int | None = None,
        band: int | None = None,
        sink: Sink | None = None,
    ) -> Reception:
        """Decode a capture, from the first known symbol to its end.

        `rate_hz` is for captures that state none. `channel` counts from 1; by default it is the one that
        carries the frame. `band` counts from 0. A `sink` gets the symbols in pieces, in place of the result.
        """
        if band is None and self.link.bands:
            raise DmfError(f"the link has {len(self.link.bands)} bands: give `band`, or call receive_bands.")
        band = band or 0
        capture = capture if isinstance(capture, Capture) else Capture(np.asarray(capture))
        self._check_band(band)
        wanted = self._known(capture.sent(band) if known is None else known, band)
        notes, used_hz = list(capture.notes), capture.chosen_rate_hz(self.link, rate_hz)
        if rate_hz not in (None, used_hz):
            notes.append(f"The file states {used_hz:g} Hz, which is used in place of {rate_hz:g}.")
        attempt = partial(self._receive_channel, capture, wanted, used_hz, band)
        if channel is None and capture.channels > 1:
            channel = carrying_channel(capture, attempt)
            notes.append(f"The frame is on channel {channel}.")
        pieces: list[ComplexArray] = []
        result = attempt(1 if channel is None else channel, sink or pieces.append)
        return replace(
            result, symbols=np.concatenate([result.symbols, *pieces]), notes=(*notes, *result.notes)
        )

    def receive_bands(
        self,
        capture: Capture | ArrayLike,
        known: Sequence[ArrayLike] | None = None,
        rate_hz: float | None = None,
        channel: int | None = None,
    ) -> list[Reception]:
        """One result for each band of an m-CAP link. `known` holds each band's symbols."""
        count = len(self.link.split())
        if known is not None and len(known) != count:
            raise DmfError(f"the link has {count} bands, but {len(known)} sets of known symbols were given.")
        return [
            self.receive(capture, None if known is None else known[b], rate_hz, channel, b)
            for b in range(count)
        ]

    def _model_for(self, link: LinkConfig, model: Model | str | os.PathLike[str] | None) -> Model | None:
        if self.kind not in ("dmf", "paper"):
            return None
        may_do_without = self.kind == "dmf" and model is None and not (self.fixed or self.blind)
        if may_do_without and (self.link.bands or not packaged_model("dmf").fits(link)):
            return None
        return model_for(link, self.kind, model)

    def _check_band(self, band: int) -> None:
        if not isinstance(band, Integral) or not 0 <= band < len(self.link.split()):
            raise DmfError(f"band is {band!r}; the link has {len(self.link.split())}, counted from 0.")

    def _known(self, symbols: ArrayLike | None, band: int) -> Known:
        bands = self.link.split()
        train = self.train_symbols or bands[band].preamble_symbols
        if symbols is None:
            own = frame_symbols(self.link, band)
            return Known(own, min(train, len(own) - 1), loops=True)
        scaled = scaled_known(bands[band], np.asarray(symbols), train)
        return Known(scaled, min(train, len(scaled)))

    def _engine(self, band: int) -> Engine:
        link, model = self.link.split()[band], self._models[band]
        if self.kind in ("paper", "cmf"):
            from dmf.receive import paper

            return partial(paper.run, link, model, self.fixed)
        if self.kind in ("lms", "rls"):
            from dmf.receive import classical

            return partial(classical.run, link, self.kind)
        if self.fixed and model:
            from dmf.engines.fixed import engine as core_fixed

            return partial(core_fixed.run, link, model)
        from dmf.receive import adaptive

        return partial(adaptive.run, link, adaptive.Design(model, self.blind, bool(self.link.bands)))

    def _stream(self, known: Known, rate_hz: float, band: int, name: str) -> Stream:
        return Stream(self.link.split()[band], self._label, self._engine(band), known, rate_hz, name)

    def _receive_channel(
        self,
        capture: Capture,
        known: Known,
        rate_hz: float,
        band: int,
        channel: int,
        sink: Sink | None = None,
    ) -> Reception:
        """With no sink, stop at the first symbols."""

        def play(known: Known) -> Reception:
            stream = self._stream(known, rate_hz, band, capture.name)
            size = PIECE_BYTES // capture.read(channel, 0, 1).itemsize // capture.channels
            for chunk in capture.chunks(channel, size if sink else CHUNK_SAMPLES):
                for symbols in stream.feed(chunk):
                    if not sink:
                        return stream.reception()
                    sink(symbols)
            symbols = stream.finish()
            if sink:
                sink(symbols)
            return stream.reception()

        try:
            return play(known)
        except MissingFrameError:
            first = first_in_loop(self.link.split()[band], capture, channel, rate_hz, known)
            if not first:
                raise
        result = play(replace(known, symbols=np.roll(known.symbols, -first)))
        note = (
            f"The capture misses the loop's start, so the output begins at symbol {first:,}, counted from 0."
        )
        return replace(result, first_symbol=first, notes=(*result.notes, note))
