"""The library's front door: choose a receiver, give it a capture."""

import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import ComplexArray
from dmf.files.models import model_for, packaged_model
from dmf.files.samples import Capture
from dmf.link.config import LinkConfig
from dmf.link.decoded import Decoded
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.frame import frame_symbols
from dmf.link.known import FEWEST_KNOWN, Known, scaled_known
from dmf.network.canceller import Canceller
from dmf.network.model import Model
from dmf.receive.batch import UserReceiver
from dmf.receive.engine import DEFAULT_FEEDBACK_TAPS, Engine, Options
from dmf.receive.finisher import Finisher
from dmf.receive.intake import assumptions, carrying_channel
from dmf.receive.playing import Outcome, RowSink, play
from dmf.receive.reception import Reception
from dmf.receive.registry import KINDS, USERS_OWN, load_user_receiver, names_code, unknown_receiver
from dmf.receive.stream import Stream

MAX_TRAIN_SYMBOLS = 8192
MAX_FEEDBACK_TAPS = 32  # half of a preamble: the rest must be left to fit them
Sink = Callable[[ComplexArray], object]
Labels = str | ArrayLike | None


class Receiver:
    """`kind` is "dmf", "paper", "cmf", "lms", "rls" or "volterra".
    It may also be your own function or class, which is given `Batch`es, or its name as
    "package.module:name".

    `model` defaults to the packaged one. `fixed` runs the integer golden model of the hardware. `blind`
    keeps the network's taps, adjusting only timing and gain. The receiver learns from the first
    `train_symbols` known symbols (by default, the link's preamble), and those are never scored.
    `feedback_taps` is 6 by default, as in the hardware. `canceller` loads the core's canceller, and so
    goes with `fixed`.
    """

    def __init__(
        self,
        link: LinkConfig | None = None,
        kind: str | UserReceiver = "dmf",
        model: Model | str | os.PathLike[str] | None = None,
        fixed: bool = False,
        blind: bool = False,
        train_symbols: int | None = None,
        feedback_taps: int | None = None,
        canceller: Canceller | str | os.PathLike[str] | None = None,
    ) -> None:
        self.kind, user_receiver = _named(kind)
        self.link, self.fixed, self.blind, self.train_symbols = (
            link or LinkConfig(),
            fixed,
            blind,
            train_symbols,
        )
        self._kind = USERS_OWN if user_receiver else KINDS[self.kind]
        self._check_choices(model is not None, feedback_taps)
        self._label = self.kind + " (fixed point)" * fixed + " (blind)" * blind
        taps = DEFAULT_FEEDBACK_TAPS if feedback_taps is None else int(feedback_taps)
        self._options = [
            Options(
                self._model_for(band, model),
                fixed,
                blind,
                taps,
                bool(self.link.bands),
                user_receiver=user_receiver,
                canceller=None if canceller is None else self._canceller_for(band, canceller),
            )
            for band in self.link.split()
        ]

    def stream(
        self,
        known: ArrayLike | None = None,
        rate_hz: float | None = None,
        band: int = 0,
        name: str = "the stream",
        mapping: Labels = None,
    ) -> Stream:
        """A receiver to push chunks into. The arguments are those of `receive`."""
        rate_hz = self.link.sample_rate_hz if rate_hz is None else rate_hz
        return self._stream(rate_hz, name, band, self.known(known, band, mapping))

    def receive(
        self,
        capture: Capture | ArrayLike,
        known: ArrayLike | None = None,
        rate_hz: float | None = None,
        channel: int | None = None,
        band: int | None = None,
        sink: Sink | None = None,
        mapping: Labels = None,
    ) -> Reception:
        """Decode real samples, shape (count,) or (count, channels), from the first known symbol to their end.

        `known` is the frame's first symbols or all of them, at any scale; by default, those that the capture
        states or else dmf's own frame. `rate_hz` is for captures that state none. `channel` counts from 1; by
        default it is the one that carries the frame. `band` counts from 0. A `sink` gets the symbols in
        pieces, in place of the result. `mapping` says which bits each point stands for, if not the link's
        own: a name that `read_symbols` takes, or the points in label order.
        """
        if band is None and self.link.bands:
            raise DmfError(f"the link has {len(self.link.bands)} bands: give `band`, or call receive_bands.")
        band = band or 0
        self._check_band(band)
        capture = as_capture(capture)
        count = len(capture.known[: len(self._options)] if isinstance(capture.known, list) else self._options)
        given = (
            {band: known} if known is not None or not self._cancels else dict.fromkeys([*range(count), band])
        )
        sinks = {each: _ignore for each in given if each != band} | (
            {band: lambda rows: sink(rows.symbols)} if sink else {}
        )
        return _raised(self.outcomes(capture, given, rate_hz, channel, {band: mapping}, sinks)[band])

    def receive_bands(
        self,
        capture: Capture | ArrayLike,
        known: Sequence[ArrayLike] | None = None,
        rate_hz: float | None = None,
        channel: int | None = None,
        mapping: Labels = None,
    ) -> list[Reception]:
        """One result for each band of an m-CAP link. `known` holds each band's symbols."""
        count = len(self._options)
        if known is not None and len(known) != count:
            raise DmfError(f"the link has {count} bands, but {len(known)} sets of known symbols were given.")
        given = dict(enumerate([None] * count if known is None else known))
        outcomes = self.outcomes(as_capture(capture), given, rate_hz, channel, dict.fromkeys(given, mapping))
        return [_raised(outcome) for outcome in outcomes.values()]

    def outcomes(
        self,
        capture: Capture,
        known: Mapping[int, ArrayLike | None],
        rate_hz: float | None = None,
        channel: int | None = None,
        mappings: Mapping[int, Labels] | None = None,
        sinks: dict[int, RowSink] | None = None,
    ) -> dict[int, Outcome]:
        """For each band in `known`, its result or why there is none. The dictionaries go by band, from 0.

        Bands that are received together are cleared of each other's distortion. A sink gets `Decoded` pieces.
        """
        notes, used_hz = list(capture.notes), capture.chosen_rate_hz(self.link, rate_hz)
        if rate_hz not in (None, used_hz):
            notes.append(f"The file states {used_hz:g} Hz, which is used in place of {rate_hz:g}.")
        sent = {band: capture.sent(band) if symbols is None else symbols for band, symbols in known.items()}
        wanted = {band: self.known(sent[band], band, (mappings or {}).get(band)) for band in known}
        kept: dict[int, list[Decoded]] = {band: [] for band in known}
        sinks = {band: kept[band].append for band in known} | (sinks or {})
        outcomes: dict[int, Outcome] = {}
        groups: dict[tuple[int, float], dict[int, Known]] = {}
        for band in known:
            try:
                chosen = self._channel(capture, band, wanted[band], used_hz) if channel is None else channel
                groups.setdefault((chosen, self.link.split()[band].symbol_rate_hz), {})[band] = wanted[band]
            except NoFrameError as error:
                outcomes[band] = error
        for (chosen, _), group in groups.items():
            found = [f"The frame is on channel {chosen}."] * (channel is None and capture.channels > 1)
            for band, result in play(
                partial(self._stream, used_hz, capture.name), capture, chosen, group, sinks
            ).items():
                outcomes[band] = (
                    _completed(result, kept[band], notes + found) if isinstance(result, Reception) else result
                )
        for band, outcome in outcomes.items():
            if isinstance(outcome, NoFrameError):
                assumed = assumptions(self.link, capture, rate_hz, sent[band] is not None)
                outcomes[band] = type(outcome)(f"{outcome}{assumed}")
        return {band: outcomes[band] for band in known}

    def known(self, symbols: ArrayLike | None, band: int = 0, mapping: Labels = None) -> Known:
        """Those symbols as the receiver takes them: checked, and on the unit-power constellation."""
        self._check_band(band)
        link = self.link.split()[band]
        train = self.train_symbols or link.preamble_symbols
        if symbols is None:
            own = frame_symbols(self.link, band)
            return Known(own, min(train, len(own) - 1), loops=True).with_mapping(link, mapping)
        return scaled_known(link, np.asarray(symbols), train, mapping)

    def _check_choices(self, has_model: bool, feedback_taps: int | None) -> None:
        name, kind, train = self.kind, self._kind, self.train_symbols
        if self.blind and (not kind.can_be_blind or self.fixed):
            raise DmfError("--blind goes with the default receiver in floating point only.")
        if self.fixed and not kind.fixed_engine:
            raise DmfError(f"the {name} receiver has no hardware, so no --fixed form.")
        if has_model and not kind.network:
            raise DmfError(f"the {name} receiver has no network, so it takes no model.")
        if train is not None and not FEWEST_KNOWN <= train <= MAX_TRAIN_SYMBOLS:
            raise DmfError(f"--train-symbols is {train}; it must be {FEWEST_KNOWN} to {MAX_TRAIN_SYMBOLS:,}.")
        if self.fixed:
            from dmf.golden.geometry import check_link

            check_link(self.link)
        if feedback_taps is None:
            return
        if not kind.has_feedback:
            raise DmfError(f"the {name} receiver has no feedback, so it takes no --feedback-taps.")
        if not isinstance(feedback_taps, Integral) or not 0 <= feedback_taps <= MAX_FEEDBACK_TAPS:
            raise DmfError(f"--feedback-taps is {feedback_taps!r}; it must be 0 to {MAX_FEEDBACK_TAPS}.")
        if (self.fixed or self.blind) and feedback_taps != DEFAULT_FEEDBACK_TAPS:
            raise DmfError(
                f"the network and the hardware have {DEFAULT_FEEDBACK_TAPS} feedback taps, "
                "so --fixed and --blind do too."
            )

    def _model_for(self, link: LinkConfig, model: Model | str | os.PathLike[str] | None) -> Model | None:
        if not self._kind.network:
            return None
        may_do_without = self._kind.network == "helps" and model is None and not self.blind
        if may_do_without and (self.link.bands or not packaged_model(self.kind).fits(link)):
            return None
        return model_for(link, self.kind, model)

    def _canceller_for(self, link: LinkConfig, source: Canceller | str | os.PathLike[str]) -> Canceller:
        from dmf.files.cancellers import canceller_for

        if not self.fixed or self.kind != "dmf":
            raise DmfError(
                "a canceller is for the core: give --fixed, with the default receiver. "
                "In floating point, that receiver cancels distortion with no training."
            )
        return canceller_for(link, source)

    def _check_band(self, band: int) -> None:
        if not isinstance(band, Integral) or not 0 <= band < len(self.link.split()):
            raise DmfError(f"band is {band!r}; the link has {len(self.link.split())}, counted from 0.")

    def _engine(self, band: int) -> Engine:
        name = self._kind.fixed_engine if self.fixed else None
        return partial(pkgutil.resolve_name(name or self._kind.engine), self._options[band])

    @property
    def _cancels(self) -> bool:
        return self._kind.can_be_blind and not (self.fixed or self.blind)

    def _stream(
        self, rate_hz: float, name: str, band: int, known: Known, finisher: Finisher | None = None
    ) -> Stream:
        if self._kind.has_feedback and 2 * (taps := self._options[band].feedback_taps) > known.train:
            raise DmfError(
                f"{taps} feedback taps take {2 * taps} known symbols to train; there are {known.train}."
            )
        return Stream(
            self.link.split()[band], self._label, self._engine(band), known, rate_hz, name, finisher
        )

    def _channel(self, capture: Capture, band: int, known: Known, rate_hz: float) -> int:
        def attempt(tried: Capture, channel: int) -> Reception:
            return _raised(
                play(partial(self._stream, rate_hz, tried.name), tried, channel, {band: known}, {})[band]
            )

        return carrying_channel(capture, attempt) if capture.channels > 1 or capture.others else 1


def as_capture(capture: Capture | ArrayLike) -> Capture:
    return capture if isinstance(capture, Capture) else Capture(np.asarray(capture))


def _ignore(_: Decoded) -> None:
    """The sink of a band that is decoded only for its share in another's distortion."""


def _raised(outcome: Outcome) -> Reception:
    if isinstance(outcome, NoFrameError):
        raise outcome
    return outcome


def _completed(result: Reception, pieces: list[Decoded], notes: list[str]) -> Reception:
    has_later_frames = bool((result.frames["lost_share"][1:] < 1).any())
    if has_later_frames and result.known.has_payload and not result.payload_repeats:
        notes = [*notes, "Later frames carry another payload, so only the first one's bits were counted."]
    return replace(result, rows=result.rows.followed_by(pieces), notes=(*notes, *result.notes))


def _named(kind: str | UserReceiver) -> tuple[str, UserReceiver | None]:
    """A receiver's name, and its code if it is the user's."""
    if isinstance(kind, str) and not names_code(kind):
        if kind not in KINDS:
            raise unknown_receiver(kind, tuple(KINDS))
        return kind, None
    code = load_user_receiver(kind) if isinstance(kind, str) else kind
    name = kind if isinstance(kind, str) else getattr(kind, "__name__", type(kind).__name__)
    if not callable(code):
        raise DmfError(f"the receiver {name} is {type(code).__name__}; it must be a function or a class.")
    return name, code
