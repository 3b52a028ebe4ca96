"""Captures in text files, as oscilloscopes and spreadsheets write them."""

import weakref
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.atomic import write_reported
from dmf.files.rates import header_settings, stated_rate_hz
from dmf.files.table.values import EMPTY, Table
from dmf.files.times import OVER_RANGE, axis_columns, time_axis
from dmf.link.capture import MAX_CHANNELS, Capture, Column, require_real
from dmf.link.errors import DmfError

_IN_MEMORY_BYTES = 1 << 22  # parsed samples beyond this go to a temporary file


class _Spool:
    """One channel's parsed samples, so that text is parsed once however often the capture is read."""

    def __init__(self, in_memory_bytes: int) -> None:
        self._file, self._lock = SpooledTemporaryFile(in_memory_bytes), Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, values: RealArray) -> None:
        with write_reported(f"a temporary file in {gettempdir()} (TMPDIR chooses the folder)"):
            self._file.write(values.astype(np.float32).data)

    def fetch(self, start: int, stop: int) -> RealArray:
        values = np.empty(stop - start, np.float32)
        with self._lock:
            self._file.seek(start * values.itemsize)
            self._file.readinto(values.data)
        return values


def read_scope_text(path: Path) -> Capture:
    """Rows at either end that have a time and no samples are dropped, with a note."""
    table = Table(path)
    table.layout.refuse_codes()
    stated_hz = stated_rate_hz(header_settings(table.layout.header + table.layout.margin))
    blocks = table.blocks()
    first, titles = next(blocks), table.layout.titles
    if len(first) > 2 * MAX_CHANNELS:
        raise DmfError(f"{path} has {len(first)} columns; the limit is {MAX_CHANNELS} channels.")
    axes = axis_columns(list(zip(titles, first, strict=True)))
    times = {k: time_axis(titles[k], table.place) for k in axes}
    spools = {k: _Spool(_IN_MEMORY_BYTES // len(first)) for k in range(len(first)) if k not in axes}
    if not spools:
        raise DmfError(f"{path} has a column of times or counts, but none of samples: numbers with no units.")
    rows = start = length = 0  # the rows read, the first that has samples, and how many have
    for block in chain([first], blocks):
        require_real(block[0].dtype, str(path))
        columns, head, tail = [block[k] for k in spools], 0, len(block[0])
        if times and not all(map(_is_measured, columns)):
            filled = np.flatnonzero(np.not_equal(columns, EMPTY).any(axis=0))
            head, tail = (filled[0], filled[-1] + 1) if len(filled) else (0, 0)
        if tail and length and start + length < rows + head:
            raise table.missing_value(start + length)
        for k, values in enumerate(block):
            kept, row = (values, rows) if k in times else (values[head:tail], rows + head)
            if not _is_measured(kept):
                raise table.missing_value(row + int(np.argmin(np.abs(kept) < OVER_RANGE)))
            (times[k].add if k in times else spools[k].append)(kept)
        start, length, rows = (
            start if length else rows + head,
            length + int(tail - head),
            rows + len(block[0]),
        )
    rates = [axis.rate_hz(stated_hz) for axis in times.values()]
    rate_hz = next((rate for rate in rates if rate != stated_hz), stated_hz)
    notes = [f"{rows - length:,} row(s) with no samples were dropped from the ends of {path}."] * (
        rows > length
    )
    if stated_hz and rate_hz and abs(rate_hz / stated_hz - 1) > 1e-3:
        notes.append(f"{path} states {stated_hz:g} Hz, but its times give {rate_hz:g} Hz, which is used.")
    channels = [Column(length, np.dtype(np.float32), spool.fetch) for spool in spools.values()]
    return Capture(channels, rate_hz, str(path), notes=notes)


def _is_measured(values: RealArray) -> bool:
    return bool(-OVER_RANGE < values.min(initial=0) <= values.max(initial=0) < OVER_RANGE)
