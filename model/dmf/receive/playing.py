"""Playing a whole capture into the streams of one or more bands."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from dmf.files.samples import CHUNK_SAMPLES, Capture
from dmf.link.decoded import Decoded
from dmf.link.errors import NoFrameError
from dmf.link.known import Known
from dmf.receive.finisher import Finisher
from dmf.receive.intake import first_in_loop
from dmf.receive.reception import Reception
from dmf.receive.search import MissingFrameError
from dmf.receive.stream import PIECE_BYTES, Stream

MakeStream = Callable[[int, Known, Finisher], Stream]  # given a band's number
RowSink = Callable[[Decoded], object]
Outcome = Reception | NoFrameError


def play(
    make: MakeStream, capture: Capture, channel: int, known: Mapping[int, Known], sinks: Mapping[int, RowSink]
) -> dict[int, Outcome]:
    """Each band in `known`, side by side. With no sinks at all, stop at the first symbols."""
    streams, outcomes = _play_once(make, capture, channel, known, sinks)
    firsts = {
        band: first
        for band, stream in streams.items()
        if isinstance(outcomes[band], MissingFrameError)
        and (first := first_in_loop(stream.link, capture, channel, stream.rate_hz, known[band]))
    }
    rolled = {
        band: replace(known[band], symbols=np.roll(known[band].symbols, -firsts[band])) for band in firsts
    }
    for band, outcome in (_play_once(make, capture, channel, rolled, sinks)[1] if rolled else {}).items():
        if isinstance(outcome, Reception):
            note = (
                "The capture misses the loop's start, "
                f"so the output begins at symbol {firsts[band]:,}, counted from 0."
            )
            outcome = replace(outcome, first_symbol=firsts[band], notes=(*outcome.notes, note))
        outcomes[band] = outcome
    return outcomes


def _play_once(
    make: MakeStream, capture: Capture, channel: int, known: Mapping[int, Known], sinks: Mapping[int, RowSink]
) -> tuple[dict[int, Stream], dict[int, Outcome]]:
    finisher, outcomes = Finisher(), dict[int, Outcome]()
    streams = {band: make(band, known[band], finisher) for band in known}

    def on_each(step: Callable[[Stream], object]) -> None:
        for band, stream in streams.items():
            try:
                if band not in outcomes:
                    step(stream)
            except NoFrameError as error:
                outcomes[band] = error
        for band, stream in streams.items():
            for piece in stream.take():
                if band in sinks:
                    sinks[band](piece)
                elif not sinks and piece.symbols[known[band].train :].any():
                    outcomes.setdefault(band, stream.reception())

    size = PIECE_BYTES // capture.read(channel, 0, 1).itemsize // capture.channels
    for chunk in capture.chunks(channel, size if sinks else CHUNK_SAMPLES, is_checked=False):
        on_each(lambda stream: stream.feed(chunk))  # noqa: B023
        if len(outcomes) == len(streams):
            return streams, outcomes
    on_each(Stream.end)
    on_each(Stream.check)
    return streams, {band: outcomes.get(band) or stream.reception() for band, stream in streams.items()}
