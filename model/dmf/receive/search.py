"""Looking through a stream's samples for the start of a frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.dsp.fir import filter_pair
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention, conventions
from dmf.link.errors import NoFrameError
from dmf.link.known import Known
from dmf.link.pulse import matched_taps
from dmf.receive.buffer import SampleBuffer, Waiting
from dmf.receive.copies import CONTEXT_SYMBOLS, Copies
from dmf.receive.diagnosis import likely_cause
from dmf.receive.sync import Match, matches

STRETCH_SYMBOLS = 3840  # with the pattern, this fills a transform of 4,096
PATTERN_SYMBOLS = 128  # more would smear under a clock offset
FEWEST_FOLLOWING = 64  # symbols that must follow a preamble for it to count as a frame
AS_GOOD = 0.6  # of the best match's significance, above which another may as well be the preamble


class MissingFrameError(NoFrameError):
    """No frame starts in the stream, so no symbol has been emitted."""


class Search:
    """Steps through the samples a stretch at a time. A frame may start with its first pulse half cut off.

    `place` is the sample from which it goes on, and `tried` the conventions that it looks under.
    """

    def __init__(
        self, link: LinkConfig, buffer: SampleBuffer, known: Known, pattern_symbols: int | None = None
    ) -> None:
        self._link, self._buffer = link, buffer
        self._pattern = known.symbols[: pattern_symbols or min(known.train, PATTERN_SYMBOLS)]
        self.copies = Copies(known, min(known.train, PATTERN_SYMBOLS))
        self._needed = (known.train + FEWEST_FOLLOWING - 1) * link.samples_per_symbol + link.tap_count
        self._loudest: tuple[float, FloatArray] = 0.0, np.zeros(0, np.float32)
        self.tried: Sequence[Convention] = conventions(link)
        self.place = -link.tap_count // 2 - link.samples_per_symbol

    @property
    def exhausted(self) -> bool:
        return self._buffer.ended and self.place + self._needed > self._buffer.length

    def next_stretch(self, least: float) -> Waiting[list[Match]]:
        """The matches of that significance that start in the next stretch, apart from copies."""
        link, buffer, step = self._link, self._buffer, self._link.samples_per_symbol
        begin, end = self.place, self.place + STRETCH_SYMBOLS * step
        start, stop = begin - link.tap_count, end + len(self._pattern) * step + 2 * link.tap_count
        yield from buffer.wait_for(max(stop + CONTEXT_SYMBOLS * step, end + self._needed))
        self.place = end
        mean, rms = buffer.level(start, stop)
        if not rms:
            return []
        samples = (buffer.view(start, stop, mean) - np.float32(mean)) / np.float32(rms)
        if rms > self._loudest[0]:
            self._loudest = rms, samples[max(0, -start) : buffer.length - start]
        found = matches(link, samples, self._pattern, self.tried, least)
        found = [replace(match, start=match.start + start) for match in found]
        last = min(end, buffer.length - self._needed)
        return [match for match in found if begin <= match.start < last and not self._is_copy(match, mean)]

    def failure(self) -> MissingFrameError:
        return MissingFrameError(f"holds no frame. {likely_cause(self._link, self._loudest[1])}")

    def _is_copy(self, match: Match, mean: float) -> bool:
        if not self.copies.exist:
            return False
        link, step, count = self._link, self._link.samples_per_symbol, self.copies.length
        start = match.start - CONTEXT_SYMBOLS * step
        samples = self._buffer.view(start, start + (count - 1) * step + link.tap_count, mean)
        outputs = filter_pair(samples - np.float32(mean), match.convention.orient(matched_taps(link)), step)
        return self.copies.hold(outputs * np.exp(-1j * match.convention.turn(link) * np.arange(count)))


def leading(found: list[Match]) -> list[Match]:
    """Matches in the order to try them: those as good as the best by place, then the rest by merit."""
    ranked = sorted(found, key=lambda match: -match.significance)
    rivals = [
        match
        for match in found
        if match.convention == ranked[0].convention and match.significance > AS_GOOD * ranked[0].significance
    ]
    return rivals + [match for match in ranked if match not in rivals]
