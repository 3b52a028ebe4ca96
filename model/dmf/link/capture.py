"""A capture: real samples in one or more channels, read a piece at a time from wherever they are."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dmf.dsp.arrays import ComplexArray, RealArray
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError

MAX_CHANNELS = 64
CHUNK_SAMPLES = 1 << 20
Sent = ComplexArray | list[ComplexArray]  # a list holds one array for each band


@dataclass(frozen=True)
class Column:
    """One channel. `fetch(start, stop)` reads that range and nothing else."""

    length: int
    dtype: np.dtype[Any]
    fetch: Callable[[int, int], RealArray]


def array_columns(array: Any, name: str) -> list[Column]:
    """The channels of a NumPy or HDF5 array, whose longest axis is time."""
    long_axes = [axis for axis, size in enumerate(array.shape) if size != 1] or [0]
    if not array.shape or 0 in array.shape:
        raise DmfError(f"{name} holds no samples.")
    time_axis = max(long_axes, key=lambda axis: array.shape[axis])
    length = array.shape[time_axis]
    count = math.prod(array.shape) // length
    if len(long_axes) > 2 or count > MAX_CHANNELS:
        raise DmfError(
            f"{name} has shape {array.shape}; it must be one vector, or up to {MAX_CHANNELS} side by side."
        )

    def fetch(column: int, start: int, stop: int) -> RealArray:
        index: list[int | slice] = [column if size > 1 else 0 for size in array.shape]
        index[time_axis] = slice(start, stop)
        return array[tuple(index)]

    return [Column(length, array.dtype, partial(fetch, column)) for column in range(count)]


def require_real(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind == "c" or dtype.names == ("real", "imag"):
        raise DmfError(
            f"{name} holds complex values; a CAP capture is the real signal from the photodiode. "
            "If these are symbols, give them as --known."
        )
    if dtype.kind not in "iuf":
        raise DmfError(f"{name} holds values of type {dtype}; a capture holds integers or floats.")


class Capture:
    """Samples of any level, type and length, with whatever their file says about them.

    `samples` is one vector, or several side by side in either orientation. `rate_hz` is None if unstated.
    `link` and `known` (the symbols sent) come from SigMF. `notes` are sentences for the user.
    """

    def __init__(
        self,
        samples: ArrayLike | list[Column],
        rate_hz: float | None = None,
        name: str = "the capture",
        link: LinkConfig | None = None,
        known: Sent | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.assumed: list[str] = []  # what its file left open, each with the option that settles it
        self.names: list[str] = []  # of the channels' arrays, in a file that has several
        self.others: dict[str, Capture] = {}  # that file's shorter arrays, by name
        self._columns: list[Column]
        if isinstance(samples, list) and samples and isinstance(samples[0], Column):
            self._columns = samples
        else:
            self._columns = array_columns(np.asarray(samples), name)
        self.name, self.rate_hz, self.link, self.known, self.notes = name, rate_hz, link, known, list(notes)
        self.length, self.channels = self._columns[0].length, len(self._columns)
        if not self.length:
            raise DmfError(f"{name} holds no samples.")
        if rate_hz is not None and not 0 < rate_hz < math.inf:
            raise DmfError(f"{name} has a sample rate of {rate_hz:g} Hz; it must be above 0.")
        for column in self._columns:
            require_real(column.dtype, name)

    def __repr__(self) -> str:
        return (
            f"Capture({self.name!r}, length={self.length}, channels={self.channels}, rate_hz={self.rate_hz})"
        )

    def channel_name(self, channel: int) -> str:
        return f"channel {channel}" + (f", {self.names[channel - 1]}" if self.names else "")

    def read(
        self, channel: int = 1, start: int = 0, stop: int | None = None, is_checked: bool = True
    ) -> RealArray:
        """Part or all of a channel, counted from 1: shape (samples,). Integers stay integers.

        A sample that is not finite is an error, unless the caller takes over that check.
        """
        if not 1 <= channel <= self.channels:
            raise DmfError(f"{self.name} has no channel {channel}: it holds {self.channels}, counted from 1.")
        start, stop, _ = slice(start, stop).indices(self.length)
        values = self._columns[channel - 1].fetch(start, max(start, stop))
        if values.dtype.kind != "f":
            return np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        if is_checked and not (finite := np.isfinite(values)).all():
            raise DmfError(
                f"{self.name} has {values[finite.argmin()]} at sample {start + finite.argmin():,} of channel "
                f"{channel}; every sample must be a finite number."
            )
        return np.ascontiguousarray(values, np.float32 if values.itemsize <= 4 else np.float64)

    def sent(self, band: int) -> ComplexArray | None:
        """The symbols that the file says one band carried."""
        if not isinstance(self.known, list):
            return self.known
        if band >= len(self.known):
            raise DmfError(f"{self.name} has no symbols for band {band + 1}. Check --link, or give --known.")
        return self.known[band]

    def chosen_rate_hz(self, link: LinkConfig, given_hz: float | None) -> float:
        """The file's own rate wins, unless it cannot hold the band or the given one is it to more digits."""
        if given_hz is None:
            return self.rate_hz or link.sample_rate_hz
        if self.rate_hz is None or self.rate_hz < 2 * link.band_edges_hz[1]:
            return given_hz
        return given_hz if abs(given_hz / self.rate_hz - 1) < 1e-3 else self.rate_hz

    def chunks(
        self, channel: int = 1, size: int = CHUNK_SAMPLES, is_checked: bool = True
    ) -> Iterator[RealArray]:
        """The whole of a channel, as `read` gives it, `size` samples at a time."""
        return (self.read(channel, start, start + size, is_checked) for start in range(0, self.length, size))
