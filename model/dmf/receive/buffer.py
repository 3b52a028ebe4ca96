"""The samples that a streaming receiver can still see."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Generator
from typing import TypeVar

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray

Result = TypeVar("Result")
# An engine is a generator that pauses whenever it needs samples that have not come. It asks for them by
# their place in the stream, never by what happens to be there, so chunking cannot change its result.
Waiting = Generator[None, None, Result]
_SMALL_CHUNK = 4096  # is merged with the next
_HELD_MARGIN = 4096  # samples, for an interpolator's reach


class SampleBuffer:
    """Holds int16 or float32 chunks as they came. It borrows the latest, so a long one is never copied."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._chunks: list[RealArray] = []
        self._kept = 0
        self.length = 0
        self.ended = False
        self.held_from = math.inf  # `release` keeps the samples from here on, for a later stage

    def borrow(self, samples: RealArray) -> None:
        self._starts.append(self.length)
        self._chunks.append(samples)
        self.length += len(samples)

    def give_back(self) -> None:
        """Copy what is still needed of the latest chunk, so that its owner may reuse it."""
        first = max(self._starts.pop(), self._kept)
        latest = self._chunks.pop()
        parts = [latest[len(latest) - (self.length - first) :]]
        if self._chunks and len(self._chunks[-1]) < _SMALL_CHUNK:
            first, parts = self._starts.pop(), [self._chunks.pop(), latest]
        self._starts.append(first)
        self._chunks.append(np.concatenate(parts))

    def wait_for(self, length: float) -> Waiting[None]:
        """Pause until the stream is that long, or has ended."""
        while self.length < length and not self.ended:
            yield

    def release(self, before: float) -> None:
        """Promise not to look at earlier samples again."""
        self._kept = max(self._kept, int(min(before, self.held_from - _HELD_MARGIN, self.length)))
        spent = max(0, bisect_right(self._starts, self._kept) - 1)
        del self._starts[:spent], self._chunks[:spent]

    def windows_from(self, start: float, period: float, width: int, overhang: float = 0.0) -> int:
        """How many windows, a `period` apart, fit so far. The last may jut `overhang` + 1/4 periods."""
        return math.floor((self.length - width - start) / period + 1.25 + overhang)

    def chunk_end(self, place: int) -> int:
        """How far from `place` a view can reach with no copy."""
        later = bisect_right(self._starts, place)
        return self._starts[later] if later < len(self._starts) else self.length

    def stored(self, start: int, stop: int, fill: float) -> RealArray:
        """Samples start to stop, valid until the next pause. Beyond the stream's ends they are `fill`."""
        first, last = max(start, 0), min(stop, self.length)
        assert first >= self._kept, "these samples were released"
        held = slice(bisect_right(self._starts, first) - 1, bisect_left(self._starts, last))
        parts = [
            chunk[max(0, first - at) : max(0, last - at)]
            for at, chunk in zip(self._starts[held], self._chunks[held], strict=True)
        ]
        before = min(first, stop) - start
        if missing := stop - start - sum(map(len, parts)):
            parts = [np.full(before, fill, np.float32), *parts, np.full(missing - before, fill, np.float32)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.zeros(0, np.float32)])

    def view(self, start: int, stop: int, fill: float) -> FloatArray:
        """As `stored`, but always float32."""
        return self.stored(start, stop, fill).astype(np.float32, copy=False)

    def level(self, start: int, stop: int) -> tuple[float, float]:
        """The mean, and the RMS about it, of the stream's samples between start and stop."""
        inside = self.view(max(start, 0), max(start, 0, min(stop, self.length)), 0)
        if not len(inside):
            return 0.0, 0.0
        mean = inside.mean(dtype=float)
        centred = inside - mean
        return float(mean), float(np.sqrt(np.einsum("i,i", centred, centred) / len(inside)))

    def standardised(self, start: int, stop: int) -> FloatArray:
        """A copy at zero mean and unit RMS, and zero beyond the stream's ends."""
        mean, rms = self.level(start, stop)
        return (self.view(start, stop, mean) - np.float32(mean)) / np.float32(rms or 1)
