"""Looking through a stream for the start of a frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.errors import NoFrameError
from dmf.receive.diagnosis import likely_cause
from dmf.receive.known import Known
from dmf.receive.sync import CERTAIN, Convention, Match, conventions, matches
from dmf.receive.tape import Tape, Waiting

STRETCH_SYMBOLS = 3840
PATTERN_SYMBOLS = 128  # more would smear under a clock offset
FEWEST_FOLLOWING = 64  # symbols that must follow a preamble for it to count as a frame


class MissingFrameError(NoFrameError):
    """No frame starts in the stream, so no symbol has been emitted."""


class Search:
    """Steps through a tape a stretch at a time. A frame may start with its first pulse half cut off."""

    def __init__(
        self, link: LinkConfig, tape: Tape, known: Known, pattern_symbols: int | None = None
    ) -> None:
        self._link, self._tape, self._pattern = (
            link,
            tape,
            known.symbols[: pattern_symbols or min(known.train, PATTERN_SYMBOLS)],
        )
        self.frame_samples = max(link.frame_symbols, len(known.symbols)) * link.samples_per_symbol
        self._needed = (known.train + FEWEST_FOLLOWING - 1) * link.samples_per_symbol + link.tap_count
        self._loudest: tuple[float, FloatArray] = 0.0, np.zeros(0, np.float32)
        self.tried: Sequence[Convention] = conventions(link)
        self.place = -link.tap_count // 2 - link.samples_per_symbol

    @property
    def exhausted(self) -> bool:
        return self._tape.ended and self.place + self._needed > self._tape.length

    def next_stretch(self, least: float) -> Waiting[list[Match]]:
        """The matches that start in the next stretch. The tape must still hold two windows before it."""
        link, tape = self._link, self._tape
        begin, end = self.place, self.place + STRETCH_SYMBOLS * link.samples_per_symbol
        start = begin - link.tap_count
        stop = end + len(self._pattern) * link.samples_per_symbol + 2 * link.tap_count
        yield from tape.wait_for(max(stop, end + self._needed))
        self.place = end
        mean, rms = tape.level(start, stop)
        if not rms:
            return []
        samples = (tape.view(start, stop, mean) - np.float32(mean)) / np.float32(rms)
        if rms > self._loudest[0]:
            self._loudest = rms, samples[max(0, -start) : tape.length - start]
        found = matches(link, samples, self._pattern, self.tried, least)
        found = [replace(match, start=match.start + start) for match in found]
        return [match for match in found if begin <= match.start < min(end, tape.length - self._needed)]

    def first_certain(self, kept_before: int) -> Waiting[Match]:
        """The first match that nothing in the following frame puts to shame."""
        found: list[Match] = []
        while not self.exhausted and not (found and self.place > found[0].start + self.frame_samples):
            self._tape.release((found[0].start if found else self.place) - kept_before)
            found += yield from self.next_stretch(CERTAIN)
        if not found:
            raise self.failure()
        return leading(found)[0]

    def failure(self) -> MissingFrameError:
        return MissingFrameError(f"holds no frame. {likely_cause(self._link, self._loudest[1])}")


def leading(found: list[Match]) -> list[Match]:
    """Matches in the order to try them: those as good as the best by place, then the rest by merit."""
    ranked = sorted(found, key=lambda match: -match.surprise)
    rivals = [
        m for m in found if m.convention == ranked[0].convention and m.surprise > 0.6 * ranked[0].surprise
    ]
    return rivals + [match for match in ranked if match not in rivals]
