"""From the options of `dmf sweep` to its trials."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.files.channels import read_channel
from dmf.files.results import Row
from dmf.files.samples import Capture
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optics import Optics
from dmf.link.simulator import Simulator
from dmf.sweep.link_axes import held_band_limit, held_esn0_db, held_optics, held_taps, varied_link
from dmf.sweep.pooling import START
from dmf.sweep.trials import Impossible, Simulated, Taken, Trial, grid
from dmf_cli.board_options import chosen_board
from dmf_cli.signal_options import chosen_channel, chosen_esn0_db
from dmf_host import daq3
from dmf_host.board import Board
from dmf_host.stimulus import play_frames

Axes = dict[str, list[Any]]


@dataclass(frozen=True)
class Points:
    """Every combination of the axes, from a starting link. `keys` are the axes that `--set` gave."""

    start: LinkConfig
    axes: Axes
    keys: tuple[str, ...]

    def trials(self, make: Callable[[Row, Row, LinkConfig], Trial]) -> list[Trial]:
        """`make` takes a point, its row's conditions and its link. A link that cannot be marks its rows."""
        trials: list[Trial] = []
        for point in grid(self.axes):
            ordered = self.start.with_qam(point["qam"]) if "qam" in point else self.start
            if not self.keys:
                trials.append(make(point, point, ordered))
                continue
            try:
                link = varied_link(ordered, {key: point[key] for key in self.keys})
                trials.append(make(point, self._conditions(point, link), link))
            except DmfError as error:
                trials.append(Impossible(self._conditions(point, None), ordered, str(error)))
        if all(isinstance(trial, Impossible) for trial in trials):
            trials[0].take()
        return trials

    @property
    def derived(self) -> list[str]:
        """The columns that follow from the axes."""
        if not self.keys:
            return []
        return [title for title in ("cutoff", "esn0_db", *self._carriers(None)) if title not in self.keys]

    def _conditions(self, point: Row, link: LinkConfig | None) -> Row:
        """`cutoff` and `esn0_db` always describe the row's own link, so the values given get other titles."""
        own: Row = self._carriers(link)
        if "cutoff" in point:
            own["cutoff"] = link and round(point["cutoff"] * self.start.bandwidth_hz / link.bandwidth_hz, 5)
        if "esn0_db" in point:
            own["esn0_db"] = link and round(held_esn0_db(self.start, link, point["esn0_db"]), 3)
        given = {START * (title in ("cutoff", "esn0_db")) + title: value for title, value in point.items()}
        return given | {title: value for title, value in own.items() if title not in given}

    def _carriers(self, link: LinkConfig | None) -> Row:
        titles = [f"band{k}.carrier_hz" for k in range(1, len(self.start.bands) + 1)] or ["carrier_hz"]
        return {title: link and link.split()[k].carrier_hz for k, title in enumerate(titles)}


def simulated_trials(
    points: Points, channel_file: Path | None, clock_ppm: float, frames: int, optics: Optics
) -> list[Trial]:
    start, axes = points.start, dict(points.axes)
    if not axes["cutoff"] and not channel_file and not optics.source:
        axes["cutoff"] = list(PAPER_CUTOFFS)
    if points.keys and not axes["power_dbm"]:
        axes["esn0_db"] = axes["esn0_db"] or [chosen_esn0_db(None, None)]
    measured = cache(lambda cutoff, cutoff_hz: chosen_channel(start, cutoff, channel_file, cutoff_hz))

    @cache
    def held(link: LinkConfig, cutoff: float | None, cutoff_hz: float | None) -> FloatArray:
        taps: FloatArray = np.ones(1)
        if channel_file:  # read again, as it must cover this band. Bare taps keep the starting link's rate
            reader = varied_link(link, {"sample_rate_hz": start.sample_rate_hz})
            taps = held_taps(reader, link, read_channel(channel_file, reader, cutoff_hz))
        return taps if cutoff is None else np.convolve(taps, held_band_limit(start, link, cutoff))

    def make(point: Row, conditions: Row, link: LinkConfig) -> Trial:
        esn0_db = held_esn0_db(start, link, chosen_esn0_db(point.get("esn0_db"), point.get("power_dbm")))
        limits = point.get("cutoff"), point.get("channel_cutoff_hz")
        channel, driven = measured(*limits), replace(optics, drive=point.get("drive", optics.drive))
        if points.keys:
            channel, driven = held(link, *limits), held_optics(start, driven)
        simulator = Simulator(link, channel, esn0_db, clock_ppm, seed=point["seed"], optics=driven)
        return Simulated(conditions | {"esn0_db": round(esn0_db, 3)}, simulator, frames)

    for point in grid(axes | {key: [] for key in (*points.keys, "seed")}) if points.keys else ():
        make(point | {"seed": 0}, {}, start)  # a bad option is an error, where a bad link only marks its rows
    return replace(points, axes=axes).trials(make)


@dataclass
class Bench:
    """A board, opened when first needed, and closed and so silent while the user sets the next power."""

    stack: ExitStack
    uri: str
    link: LinkConfig
    channels: tuple[int, int]  # the DAC and the ADC
    asks: bool = False
    _open: dict[float | None, Board] = field(default_factory=dict)

    def trials(self, points: Points, frames: int) -> list[Trial]:
        axes = points.axes
        self.asks = len(set(axes["power_dbm"])) > 1
        for cutoff in axes["cutoff"]:
            band_limit(self.link, cutoff)
        for level_dbfs in axes["level_dbfs"]:
            daq3.check_level(level_dbfs)

        def make(point: Row, conditions: Row, link: LinkConfig) -> Trial:
            limit = held_band_limit(self.link, link, point["cutoff"]) if "cutoff" in point else None
            return Live(conditions, link, self, frames, limit)

        return replace(points, axes={"power_dbm": axes["power_dbm"]} | axes).trials(make)

    def board(self, conditions: Row) -> Board:
        power_dbm = conditions.get("power_dbm")
        if power_dbm not in self._open:
            self.stack.close()
            if self.asks:
                print(f"Set the received power to {power_dbm:g} dBm, then press Enter.", file=sys.stderr)
                if not sys.stdin.readline():
                    raise StoppedError(
                        f"nobody confirmed {power_dbm:g} dBm. Run it at a terminal, or give one --power."
                    )
            try:
                board = chosen_board(self.uri, self.link, None, *self.channels)
                self._open = {power_dbm: self.stack.enter_context(board)}
            except DmfError as error:
                raise StoppedError(str(error)) from error
        return self._open[power_dbm]


@dataclass(frozen=True, eq=False)
class Live:
    """A trial on the bench, with any band limit applied before the DAC, as in the paper."""

    conditions: Row
    link: LinkConfig
    bench: Bench
    frames: int
    band_limit: FloatArray | None

    def inputs(self) -> Any:
        return self.bench.uri, self.bench.link, self.bench.channels, self.frames

    def take(self) -> Taken:
        board = self.bench.board(self.conditions)
        board.link, board.level_dbfs = self.link, self.conditions.get("level_dbfs", daq3.NOMINAL_LEVEL_DBFS)
        # A payload of its own, so that a stale capture cannot pass for this trial's.
        rng = np.random.default_rng(list(repr(self.conditions).encode()))
        loop = play_frames(board, self.band_limit, rng)
        # The capture starts anywhere, so one more loop makes sure of `frames` whole ones.
        samples = board.capture((self.frames + 1) * len(loop.samples))
        return Taken(self.link, Capture(samples, loop.rate_hz, known=loop.symbols))


class StoppedError(DmfError):
    """No later trial could succeed either."""
