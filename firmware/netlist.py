"""Cells and logic depth of SystemVerilog, as Yosys maps it to UltraScale+."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from dmf.link.errors import DmfError

Cell = dict[str, Any]  # one entry of a module's "cells" in Yosys's JSON
Bit = int

# synth_xilinx with its LUT mapping replaced. Its own lets every path grow as slow as the slowest, to save
# area, which says nothing of a path's least depth. `if -t` keeps each path as shallow as it can be.
_MAPPING = (
    "synth_xilinx -family xcup -flatten -noiopad -noclkbuf -top {top} -run :map_luts; "
    "opt_expr -mux_undef -noclkinv; abc -lut 6 -script +strash;dch;if,-K,6,-t; clean; "
    "xilinx_srl -fixed -minlen 3; techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6; "
    "clean; json -o netlist.json {top}"
)
_LOGIC = re.compile(r"LUT\d|INV|MUXF\d|CARRY\d|DSP48E2")
_LUT_MEMORY = re.compile(r"RAM\d|SRL")
_LUTS_IN_MEMORY = {"RAM32M16": 8, "RAM64M8": 8, "RAM32M": 4, "RAM64M": 4, "RAM32X16DR8": 8, "RAM64X8SW": 8}


@dataclass(frozen=True)
class LogicPath:
    """The deepest way into one register, memory or port."""

    start: str
    end: str
    levels: tuple[str, ...]

    def __str__(self) -> str:
        return f"{len(self.levels)}  {self.start} -> {self.end}  ({', '.join(self.levels)})"


@dataclass(frozen=True)
class Netlist:
    """`cells` counts each type of primitive. `paths` holds one for each end, deepest first."""

    cells: Counter[str]
    paths: list[LogicPath]

    @property
    def depth(self) -> int:
        return len(self.paths[0].levels) if self.paths else 0

    @property
    def luts(self) -> int:
        memory = sum(_luts_in(kind) * count for kind, count in self.cells.items() if _LUT_MEMORY.match(kind))
        return self._count(r"LUT\d|INV") + memory

    @property
    def flip_flops(self) -> int:
        return self._count("FD[RSCP]E")

    @property
    def multipliers(self) -> int:
        return self.cells["DSP48E2"]

    @property
    def block_rams(self) -> float:
        """In blocks of 36 kbit. The XCZU9EG has no UltraRAM."""
        return self.cells["RAMB36E2"] + self.cells["RAMB18E2"] / 2

    def _count(self, pattern: str) -> int:
        return sum(count for kind, count in self.cells.items() if re.match(pattern, kind))


def synthesise(sources: Sequence[Path], top: str, folder: Path, black_boxes: Iterable[str] = ()) -> Netlist:
    """Map `top`, flattened, and leave Yosys's log and netlist in `folder`.

    Wide multiplexers are built of LUTs, so no level hides in a MUXF7. Paths end at a black box.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sources.f").write_text("".join(f'"{source.resolve()}"\n' for source in sources))
    boxes = "".join(f" --blackboxed-module {name}" for name in black_boxes)
    script = f"read_slang -f sources.f --top {top} --unroll-limit 100000 --ignore-assertions{boxes}; "
    script += _MAPPING.format(top=top)
    run = subprocess.run(["yosys", "-q", "-l", "yosys.log", "-p", script], cwd=folder, capture_output=True)
    if run.returncode:
        ending = "\n".join((folder / "yosys.log").read_text().splitlines()[-25:])
        raise DmfError(f"Yosys could not synthesise {top}:\n{ending}")
    module = json.loads((folder / "netlist.json").read_text())["modules"][top]
    return Netlist(Counter(cell["type"] for cell in module["cells"].values()), _deepest_paths(module))


def _luts_in(memory: str) -> int:
    if shape := re.fullmatch(r"RAM(\d+)X1([SD])", memory):
        return max(1, int(shape[1]) // 64) * (2 if shape[2] == "D" else 1)
    return _LUTS_IN_MEMORY.get(memory, 1)


def _pins(cell: Cell, direction: str) -> Iterator[tuple[str, Bit]]:
    for port, bits in cell["connections"].items():
        if cell["port_directions"][port] == direction:
            yield from ((port, bit) for bit in bits if isinstance(bit, int))


def _feeds_through(cell: Cell, source: str, target: str) -> bool:
    """Whether an input port reaches an output port within a clock.

    Yosys moves no register into a DSP, so that is logic too. A LUT RAM passes its read address.
    """
    kind = cell["type"]
    if kind in _LUTS_IN_MEMORY:
        return source == f"ADDR{target[-1]}" or source == "A"
    if _LUT_MEMORY.match(kind):
        return target != "Q31" and source.startswith("DPRA" if target == "DPO" else "A")
    return bool(_LOGIC.match(kind)) and source != "CLK"


def _arcs(cell: Cell) -> Iterator[tuple[Bit, Bit, bool]]:
    """(input, output, whether it adds a level). Staying on a carry chain adds none."""
    if cell["type"].startswith("CARRY"):
        wires = cell["connections"]
        for place, target in [*enumerate(wires.get("O", [])), *enumerate(wires.get("CO", []))]:
            entering = wires["S"][: place + 1] + wires["DI"][: place + 1] + wires["CYINIT"]
            yield from ((source, target, True) for source in entering if isinstance(source, int))
            yield from ((source, target, False) for source in wires["CI"] if isinstance(source, int))
        return
    for target_port, target in _pins(cell, "output"):
        for source_port, source in _pins(cell, "input"):
            if _feeds_through(cell, source_port, target_port):
                yield source, target, True


def _deepest_paths(module: dict[str, Any]) -> list[LogicPath]:
    names: dict[Bit, str] = {}
    for name, net in sorted(
        module["netnames"].items(), key=lambda item: ("$" in item[0], -item[0].count("."))
    ):
        for bit in net["bits"]:
            names.setdefault(bit, name)

    drivers: dict[Bit, list[tuple[Bit, str | None]]] = {}
    ends = [
        (name, bit)
        for name, port in module["ports"].items()
        if port["direction"] == "output"
        for bit in port["bits"]
    ]
    for name, cell in module["cells"].items():
        for source, target, is_level in _arcs(cell):
            drivers.setdefault(target, []).append((source, cell["type"] if is_level else None))
        if not _LOGIC.match(cell["type"]):
            label = names[cell["connections"]["Q"][0]] if cell["type"].startswith("FD") else name
            ends += [(label, bit) for _, bit in _pins(cell, "input")]

    try:
        order = list(
            TopologicalSorter({bit: [s for s, _ in ins] for bit, ins in drivers.items()}).static_order()
        )
    except CycleError as error:
        raise DmfError(f"the design has a combinational loop through {names[error.args[1][0]]}.") from None
    reach: dict[Bit, tuple[Bit, tuple[str, ...]]] = {}
    for bit in order:
        ways = [
            (reach[source][0], reach[source][1] + ((kind,) if kind else ()))
            for source, kind in drivers.get(bit, [])
        ]
        reach[bit] = max(ways, key=lambda way: len(way[1]), default=(bit, ()))

    deepest: dict[str, LogicPath] = {}
    for label, bit in ends:
        start, levels = reach.get(bit, (bit, ()))
        if levels and (label not in deepest or len(levels) > len(deepest[label].levels)):
            deepest[label] = LogicPath(names[start], label, levels)
    return sorted(deepest.values(), key=lambda path: (-len(path.levels), path.end))
