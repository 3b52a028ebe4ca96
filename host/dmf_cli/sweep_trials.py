"""From the options of `dmf sweep` to its trials."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from dmf.files.results import Row
from dmf.link.channels import PAPER_CUTOFFS, band_limit
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.simulator import Medium, Simulator
from dmf.measure.trials import Live, Simulated, Trial, grid
from dmf_cli.signal_options import chosen_channel, chosen_esn0_db

Axes = dict[str, list[Any]]


def simulated_trials(
    link: LinkConfig, axes: Axes, channel_file: Path | None, clock_ppm: float, frames: int
) -> list[Trial]:
    if not axes["cutoff"] and not channel_file:
        axes = axes | {"cutoff": list(PAPER_CUTOFFS)}
    measured = cache(lambda cutoff, cutoff_hz: chosen_channel(link, cutoff, channel_file, cutoff_hz))
    trials: list[Trial] = []
    for point in grid(axes):
        esn0_db = chosen_esn0_db(point.get("esn0_db"), point.get("power_dbm"))
        channel = measured(point.get("cutoff"), point.get("channel_cutoff_hz"))
        simulator = Simulator(_at_order(link, point), channel, esn0_db, clock_ppm, seed=point["seed"])
        trials.append(Simulated(point | {"esn0_db": round(esn0_db, 3)}, simulator, frames))
    return trials


@dataclass
class Bench:
    """A board, opened when first needed, and closed and so silent while the user sets the next power."""

    stack: ExitStack
    uri: str
    link: LinkConfig
    settings: dict[str, Any]
    asks: bool = False
    _open: dict[float | None, Medium] = field(default_factory=dict)

    def trials(self, axes: Axes, frames: int) -> list[Trial]:
        from dmf_host.daq3 import MAX_LOOP_SAMPLES

        self.asks = len(set(axes["power_dbm"])) > 1
        for cutoff in axes["cutoff"]:
            band_limit(self.link, cutoff)
        setup = f"{self.uri} {self.settings}"
        points = grid({"power_dbm": axes["power_dbm"]} | axes)
        return [
            Live(p, _at_order(self.link, p), self.medium, setup, MAX_LOOP_SAMPLES, frames) for p in points
        ]

    def medium(self, conditions: Row) -> Medium:
        from dmf_host.board import Board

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
                    power_dbm: self.stack.enter_context(Board(self.uri, self.link, **self.settings))
                }
            except DmfError as error:
                raise StoppedError(str(error)) from error
        return self._open[power_dbm]


class StoppedError(DmfError):
    """No later trial could succeed either."""


def _at_order(link: LinkConfig, point: Row) -> LinkConfig:
    return link.with_qam(point["qam"]) if "qam" in point else link
