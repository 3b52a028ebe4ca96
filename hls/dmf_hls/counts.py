"""A kernel's multipliers, block RAMs and clocks, counted in C simulation. None is a synthesis result."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dmf.files.atomic import write_text
from dmf.golden.network import IntegerNetwork
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf_hls.catalogue import Kernel
from dmf_hls.convert import layer_multipliers, reuse_factors

FILE = "counts.json"
FORMAT_VERSION = 1
FILL_CLOCKS = 16  # allowed for each pipeline to fill and drain: its true depth is Vitis's choice
_SHALLOWEST_BLOCK_RAM = 256
_HALF_BLOCK_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4))  # of an 18 Kb RAM: depth, width


@dataclass(frozen=True)
class Counts:
    """`multipliers` are DSP48E2s, with none shared between loops. `block_rams` hold 36 Kb each.

    `latency_clocks` runs from the last input that a result needs to its last word, at the designed intervals.
    """

    multipliers: int
    block_rams: float
    ram_accesses: int  # the most that one RAM sees in one clock
    latency_clocks: int
    clock_hz: float

    @property
    def latency_us(self) -> float:
        return 1e6 * self.latency_clocks / self.clock_hz


def count(kernel: Kernel, link: LinkConfig, network: IntegerNetwork | None, tally: dict[str, Any]) -> Counts:
    """From what `csim.simulate` returned. hls4ml's layers are counted from their reuse factors."""
    loops, rams = tally["loops"], tally["rams"]
    multipliers = sum(loop["multipliers"] for loop in loops.values())
    block_rams = sum(
        _block_rams(ram["depth"], ram["width"]) for ram in rams if ram["depth"] >= _SHALLOWEST_BLOCK_RAM
    )
    latency = tally["tail"]["clocks"] + FILL_CLOCKS * (1 + tally["tail"]["runs"])
    if network:
        shares = layer_multipliers(network, kernel.network_multipliers)
        multipliers += sum(shares)
        for layer, share, reuse in zip(network.layers, shares, reuse_factors(network, shares), strict=True):
            block_rams += _block_rams(reuse, share * layer.weight_format.width)
            latency += reuse + FILL_CLOCKS
    accesses = max(ram["reads"] + ram["writes"] for ram in rams)
    return Counts(multipliers, block_rams, accesses, latency, kernel.clock_hz(link))


def write_counts(folder: Path, counts: Counts) -> None:
    write_text(
        folder / FILE, json.dumps({"format_version": FORMAT_VERSION, **asdict(counts)}, indent=2) + "\n"
    )


def read_counts(folder: Path) -> Counts:
    """Of the project in `folder`."""
    try:
        stored = json.loads((folder / FILE).read_bytes())
        if stored.pop("format_version") != FORMAT_VERSION:
            raise ValueError("another version of dmf wrote it")
        return Counts(**stored)
    except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise DmfError(f"cannot read {folder / FILE} ({error}). Run `make hls` to write it.") from error


def _block_rams(depth: int, width: int) -> float:
    return min(math.ceil(depth / deep) * math.ceil(width / wide) for deep, wide in _HALF_BLOCK_SHAPES) / 2
