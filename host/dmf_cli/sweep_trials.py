"""From the options of `dmf sweep` to its trials."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dmf.files.results import Row
from dmf.files.samples import Capture
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optics import Optics
from dmf.link.simulator import Simulator
from dmf.sweep.trials import Simulated, Taken, Trial, grid
from dmf_cli.board_options import chosen_board
from dmf_cli.signal_options import chosen_channel, chosen_esn0_db
from dmf_host.board import Board
from dmf_host.stimulus import play_frames

Axes = dict[str, list[Any]]


def simulated_trials(
    link: LinkConfig, axes: Axes, channel_file: Path | None, clock_ppm: float, frames: int, optics: Optics
) -> list[Trial]:
    if not axes["cutoff"] and not channel_file and not optics.source:
        axes = axes | {"cutoff": list(PAPER_CUTOFFS)}
    measured = cache(lambda cutoff, cutoff_hz: chosen_channel(link, cutoff, channel_file, cutoff_hz))
    trials: list[Trial] = []
    for point in grid(axes):
        esn0_db = chosen_esn0_db(point.get("esn0_db"), point.get("power_dbm"))
        channel = measured(point.get("cutoff"), point.get("channel_cutoff_hz"))
        simulator = Simulator(
            _at_order(link, point),
            channel,
            esn0_db,
            clock_ppm,
            seed=point["seed"],
            optics=replace(optics, drive=point.get("drive", optics.drive)),
        )
        trials.append(Simulated(point | {"esn0_db": round(esn0_db, 3)}, simulator, frames))
    return trials


@dataclass
class Bench:
    """A board, opened when first needed, and closed and so silent while the user sets the next power."""

    stack: ExitStack
    uri: str
    link: LinkConfig
    settings: tuple[float | None, int, int]  # the level, the DAC and the ADC
    asks: bool = False
    _open: dict[float | None, Board] = field(default_factory=dict)

    def trials(self, axes: Axes, frames: int) -> list[Trial]:
        self.asks = len(set(axes["power_dbm"])) > 1
        for cutoff in axes["cutoff"]:
            band_limit(self.link, cutoff)
        points = grid({"power_dbm": axes["power_dbm"]} | axes)
        return [Live(point, _at_order(self.link, point), self, frames) for point in points]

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
                self._open = {
                    power_dbm: self.stack.enter_context(chosen_board(self.uri, self.link, *self.settings))
                }
            except DmfError as error:
                raise StoppedError(str(error)) from error
        return self._open[power_dbm]


@dataclass(frozen=True)
class Live:
    """A trial on the bench, with any band limit applied before the DAC, as in the paper."""

    conditions: Row
    link: LinkConfig
    bench: Bench
    frames: int

    def inputs(self) -> Any:
        return self.bench.uri, self.bench.settings, self.frames

    def take(self) -> Taken:
        board = self.bench.board(self.conditions)
        board.link = self.link  # it differs only in its QAM order
        # A payload of its own, so that a stale capture cannot pass for this trial's.
        rng = np.random.default_rng(list(repr(self.conditions).encode()))
        loop = play_frames(board, self.conditions.get("cutoff"), rng)
        # The capture starts anywhere, so one more loop makes sure of `frames` whole ones.
        samples = board.capture((self.frames + 1) * len(loop.samples))
        return Taken(self.link, Capture(samples, loop.rate_hz, known=loop.symbols))


class StoppedError(DmfError):
    """No later trial could succeed either."""


def _at_order(link: LinkConfig, point: Row) -> LinkConfig:
    return link.with_qam(point["qam"]) if "qam" in point else link
