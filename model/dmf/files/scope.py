"""Captures in text files, as oscilloscopes and spreadsheets write them."""

import weakref
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from dmf.dsp.arrays import RealArray
from dmf.files.rates import header_settings, stated_rate_hz
from dmf.files.samples import MAX_CHANNELS, Capture, Column, require_real
from dmf.files.table import EMPTY, Table
from dmf.files.times import TimeAxis, axis_columns
from dmf.link.errors import DmfError

_IN_MEMORY_BYTES = 1 << 22  # parsed samples beyond this go to a temporary file
_OVER_RANGE = 1e30  # instruments write 9.9e37 for a sample that they could not measure


class _Spool:
    """One channel's parsed samples, so that text is parsed once however often the capture is read."""

    def __init__(self, in_memory_bytes: int) -> None:
        self._file = SpooledTemporaryFile(in_memory_bytes)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def append(self, values: RealArray) -> None:
        self._file.write(values.astype(np.float32).data)

    def fetch(self, start: int, stop: int) -> RealArray:
        values = np.empty(stop - start, np.float32)
        with self._lock:
            self._file.seek(start * values.itemsize)
            self._file.readinto(values.data)
        return values


def read_scope_text(path: Path) -> Capture:
    table = Table(path)
    stated_hz = stated_rate_hz(header_settings(table.layout.header + table.layout.margin))
    blocks = table.blocks()
    first = next(blocks)
    titles = table.layout.titles
    if len(first) > 2 * MAX_CHANNELS:
        raise DmfError(f"{path} has {len(first)} columns; the limit is {MAX_CHANNELS} channels.")
    axes = axis_columns(list(zip(titles, first, strict=True)))
    if len(axes) == len(first):
        raise DmfError(
            f"{path} has a column of times or counts, but none of samples: plain numbers, without units."
        )
    spools = {k: _Spool(_IN_MEMORY_BYTES // len(first)) for k in range(len(first)) if k not in axes}
    times = {k: TimeAxis(titles[k], table.place) for k in axes}
    length = 0
    for columns in _measured_rows(table, chain([first], blocks), times, list(spools)):
        for spool, values in zip(spools.values(), columns, strict=True):
            spool.append(values)
        length += len(columns[0])
    rates = [axis.rate_hz(stated_hz) for axis in times.values()]
    rate_hz = next((rate for rate in rates if rate != stated_hz), stated_hz)
    notes = []
    if stated_hz and rate_hz and abs(rate_hz / stated_hz - 1) > 1e-3:
        notes.append(
            f"{path} states {stated_hz:g} samples a second, but its times give {rate_hz:g}, which is used."
        )
    channels = [Column(length, np.dtype(np.float32), spool.fetch) for spool in spools.values()]
    return Capture(channels, rate_hz, str(path), notes=notes)


def _measured_rows(
    table: Table, blocks: Iterator[list[RealArray]], times: dict[int, TimeAxis], signals: list[int]
) -> Iterator[list[RealArray]]:
    """The signal columns, without the rows at either end that have a time and no samples."""
    row, has_started = 0, False
    first_empty: int | None = None
    for block in blocks:
        require_real(block[0].dtype, str(table.path))
        for k, axis in times.items():
            if not _is_measured(block[k]):
                raise table.missing_value(row + int(np.argmin(np.abs(block[k]) < _OVER_RANGE)))
            axis.add(block[k])
        columns = [block[k] for k in signals]
        start, stop = 0, len(block[0])
        if not all(map(_is_measured, columns)):
            good = np.abs(columns).max(axis=0) < _OVER_RANGE
            filled = np.flatnonzero(np.not_equal(columns, EMPTY).any(axis=0)) if times else np.arange(stop)
            start, stop = (0 if has_started else filled[0], filled[-1] + 1) if len(filled) else (0, 0)
            if not good[start:stop].all():
                raise table.missing_value(row + start + int(good[start:stop].argmin()))
        if stop:
            if first_empty is not None:
                raise table.missing_value(first_empty)
            has_started = True
            yield [values[start:stop] for values in columns]
        if has_started and stop < len(block[0]) and first_empty is None:
            first_empty = row + stop
        row += len(block[0])


def _is_measured(values: RealArray) -> bool:
    return bool(-_OVER_RANGE < values.min() <= values.max() < _OVER_RANGE)
