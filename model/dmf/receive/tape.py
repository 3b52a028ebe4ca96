"""The samples that a streaming receiver can still see."""

from collections.abc import Generator
from typing import TypeVar

import numpy as np

from dmf.link.arrays import FloatArray, RealArray

Result = TypeVar("Result")
# A receiver is a generator that pauses whenever it needs samples that have not come. It asks for them by
# their place in the stream, never by what happens to be there, so chunking cannot change its result.
Waiting = Generator[None, None, Result]


class Tape:
    def __init__(self) -> None:
        self._buffer: FloatArray = np.empty(0, np.float32)
        self._origin = 0  # the stream index of the buffer's first sample
        self._kept = 0
        self.length = 0
        self.ended = False

    def append(self, samples: RealArray) -> None:
        if self.length + len(samples) > self._origin + len(self._buffer):
            held = self._buffer[self._kept - self._origin : self.length - self._origin]
            if 2 * len(held) + len(samples) > len(self._buffer):
                self._buffer = np.empty(3 * len(held) + 2 * len(samples), np.float32)
            self._buffer[: len(held)] = held
            self._origin = self._kept
        self._buffer[self.length - self._origin :][: len(samples)] = samples
        self.length += len(samples)

    def wait_for(self, length: float) -> Waiting[None]:
        """Pause until the stream is that long, or has ended."""
        while self.length < length and not self.ended:
            yield

    def release(self, before: float) -> None:
        """Promise not to look at earlier samples again."""
        self._kept = max(self._kept, min(int(before), self.length))

    def view(self, start: int, stop: int, fill: float) -> FloatArray:
        """Samples start to stop, valid until the next pause. Beyond the stream's ends they are `fill`."""
        first, last = max(start, 0), min(stop, self.length)
        assert first >= self._kept, "these samples were released"
        inside = self._buffer[first - self._origin : max(first, last) - self._origin]
        if len(inside) == stop - start:
            return inside
        padded = np.full(stop - start, fill, np.float32)
        padded[first - start :][: len(inside)] = inside
        return padded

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
