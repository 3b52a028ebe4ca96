"""Making a capture from the channels in a file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from dmf.dsp.arrays import RealArray
from dmf.link.capture import CHUNK_SAMPLES as CHUNK_SAMPLES
from dmf.link.capture import MAX_CHANNELS, Capture, Column
from dmf.link.capture import Sent as Sent
from dmf.link.errors import DmfError


def file_columns(path: Path, kind: DTypeLike, offset: int, length: int, count: int = 1) -> list[Column]:
    """Interleaved channels in a binary file. It is read, not mapped: mapped pages would stay resident."""
    if not 1 <= count <= MAX_CHANNELS:
        raise DmfError(f"{path} is said to hold {count} channels; it must be 1 to {MAX_CHANNELS}.")
    file, dtype = path.resolve(), np.dtype(kind)
    if (size := file.stat().st_size) < (needed := offset + length * count * dtype.itemsize):
        raise DmfError(f"{path} is cut short: it has {size:,} of its {needed:,} bytes. Copy it again.")

    def fetch(column: int, start: int, stop: int) -> RealArray:
        wanted = (stop - start) * count
        values = np.fromfile(file, dtype, wanted, offset=offset + start * count * dtype.itemsize)
        if len(values) < wanted:
            raise DmfError(f"{path} became shorter while it was being read.")
        return values[column::count]

    return [Column(length, dtype, partial(fetch, column)) for column in range(count)]


def named_capture(
    path: Path, channels: list[tuple[str, Column]], rate_hz: float | None, notes: Sequence[str] = ()
) -> Capture:
    """A capture whose channels have names in their file, with a note of which is which."""
    capture = Capture([column for _, column in channels], rate_hz, str(path), notes=notes)
    if len(dict(channels)) > 1:
        capture.names = [name for name, _ in channels]
        listing = ", ".join(f"{number} is {name}" for number, name in enumerate(capture.names, 1))
        capture.notes.append(f"Of the channels in {path}, {listing}.")
    return capture
