"""The points of a sweep. Each gets one capture: here, simulated or from a file."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Protocol

from dmf.dsp.arrays import ComplexArray
from dmf.files.captures import read_capture
from dmf.files.links import read_link
from dmf.files.results import Row
from dmf.files.samples import Capture
from dmf.files.symbols import read_band_symbols, read_mapping
from dmf.files.text import to_number
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.playback import Playback
from dmf.link.qam import MAPPINGS
from dmf.link.simulator import Simulator
from dmf.sweep.manifest import Entry

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class Taken:
    """A capture, and how to receive it."""

    link: LinkConfig
    capture: Capture
    rate_hz: float | None = None
    channel: int | None = None
    mappings: Sequence[ComplexArray] = ()  # each band's points in label order, if not the link's own


class Trial(Protocol):
    @property
    def link(self) -> LinkConfig: ...

    @property
    def conditions(self) -> Row:
        """The columns that its rows start with."""

    def inputs(self) -> Any:
        """All that its capture depends on, to tell whether an earlier result still stands."""

    def take(self) -> Taken: ...


def grid(axes: Mapping[str, Sequence[Any]]) -> list[Row]:
    """Every combination of the axes that have values; the last varies fastest."""
    axes = {name: list(dict.fromkeys(values)) for name, values in axes.items() if len(values)}
    if (count := prod(map(len, axes.values()))) > MAX_TRIALS:
        raise DmfError(f"the sweep has {count:,} points; the limit is {MAX_TRIALS:,}. Take larger steps.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


@dataclass(frozen=True)
class Simulated:
    """The capture that `dmf simulate` writes with the same settings."""

    conditions: Row
    simulator: Simulator
    frames: int = 1

    @property
    def link(self) -> LinkConfig:
        return self.simulator.link

    def inputs(self) -> Any:
        chosen = self.simulator
        return (
            chosen.channel.tolist(),
            chosen.esn0_db,
            chosen.clock_ppm,
            chosen.compression,
            chosen.seed,
            repr(chosen.optics),
            self.frames,
        )

    def take(self) -> Taken:
        playback = Playback(self.simulator, self.frames)
        return Taken(self.link, Capture(playback.read(), playback.rate_hz))


@dataclass(frozen=True)
class Impossible:
    """A point whose settings make no link. The starting link gives its rows their bands."""

    conditions: Row
    link: LinkConfig
    cause: str

    def inputs(self) -> Any:
        return self.cause

    def take(self) -> Taken:
        raise DmfError(self.cause)


@dataclass(frozen=True)
class Saved:
    """A row of a list of captures. Its own `known`, `mapping`, `link`, `qam`, `rate_hz` and `channel` win."""

    entry: Entry
    given_link: LinkConfig | None = None  # without one: a SigMF file's own, or the paper's
    qam: int | None = None
    known: Sequence[Path] = ()
    mapping: str | None = None
    rate_hz: float | None = None
    channel: int | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # further arguments of `read_capture`

    @property
    def link(self) -> LinkConfig:
        return self.given_link or LinkConfig()

    @property
    def conditions(self) -> Row:
        return dict(self.entry.columns)

    def inputs(self) -> Any:
        named = [self.entry.path(cell) for cell in self.entry.columns.values() if cell]
        pairs = [
            path.with_suffix(end)
            for path in named
            if ".sigmf-" in path.name
            for end in (".sigmf-data", ".sigmf-meta")
        ]
        files = [*named, *pairs, *self._known_files(), Path(self.mapping or "")]
        return self.qam, self.mapping, self.rate_hz, self.channel, self.reading, list(_stamps(files))

    def take(self) -> Taken:
        entry = self.entry
        if not (name := entry.columns[entry.file_title]):
            raise DmfError("this row names no capture.")
        capture = read_capture(entry.path(name), **self.reading)
        link = read_link(entry.path(cell)) if (cell := entry.setting("link")) else self.given_link
        link = link or capture.link or LinkConfig()
        if qam := self._qam():
            link = link.with_qam(qam)
        cell = entry.setting("mapping")
        mapping = (cell or self.mapping) if cell in ("", *MAPPINGS) else str(entry.path(cell))
        if files := self._known_files():
            capture.known = read_band_symbols(files, link, mapping)
        channel = re.fullmatch(r"(?:ch?|channel)? ?(\d+)(?:\.0)?", entry.setting("channel").lower())
        mappings = [read_mapping(mapping, band) for band in link.split()] if mapping else []
        return Taken(link, capture, self._rate_hz(), int(channel[1]) if channel else self.channel, mappings)

    def _known_files(self) -> list[Path]:
        names = self.entry.setting("known").split("|")
        return [self.entry.path(name.strip()) for name in names if name] or list(self.known)

    def _qam(self) -> int | None:
        if not (cell := self.entry.setting("qam")):
            return self.qam
        order = re.fullmatch(r"(?:qam)?[- ]?(\d+)(?:\.0)?[- ]?(?:qam)?", cell.lower().replace("qpsk", "4"))
        if not order:
            raise DmfError(f"this row's qam is {cell!r}; it must be an order such as 16 or 16-QAM.")
        return int(order[1])

    def _rate_hz(self) -> float | None:
        if not (cell := self.entry.setting("rate_hz") or self.entry.setting("sample_rate_hz")):
            return self.rate_hz
        if not isinstance(rate_hz := to_number(cell), float):
            raise DmfError(f"this row's rate_hz is {cell!r}; it must be a number such as 2.5e9.")
        return rate_hz


def _stamps(paths: Iterable[Path]) -> Iterable[tuple[str, int, int]]:
    """Each file's name, size and time of change. `FILE.mat:NAME` counts as its file."""
    for path in paths:
        for name in {str(path), str(path).rpartition(":")[0]}:
            if os.path.isfile(name):  # noqa: PTH113 (Path's raises on a long name)
                status = Path(name).stat()
                yield str(path), status.st_size, status.st_mtime_ns
