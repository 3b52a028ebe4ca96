"""The paths between the registers of a mapped netlist: their depth, their loads and their clocks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dmf.link.errors import DmfError

Cell = dict[str, Any]  # one entry of a module's "cells" in Yosys's JSON
Bit = int

LUT_MEMORY = re.compile(r"RAM\d|SRL")
MULTIPORT_MEMORY_LUTS = {"RAM32M": 4, "RAM64M": 4, "RAM32M16": 8, "RAM64M8": 8, "RAM32X16DR8": 8}
_LOGIC = re.compile(r"LUT\d|INV|MUXF\d|CARRY\d|DSP48E2")
_REGISTER = re.compile("FD|SRL")
_CLOCK_PORTS = ("C", "CLK", "WCLK", "CLKARDCLK", "CLKBWRCLK", "ap_clk")
_CROSSING = "_caught"  # ends the name of each register that zcu102/crossings.xdc covers


@dataclass(frozen=True)
class LogicPath:
    """The deepest way into one register, memory or port. `levels` names the cell at each level."""

    start: str
    end: str
    levels: tuple[str, ...]

    def __str__(self) -> str:
        return f"{len(self.levels)}  {self.start} -> {self.end}  ({', '.join(self.levels)})"


class Wiring:
    """A LUT, a whole carry chain, a multiplier and the read of a LUT RAM are one level each.

    Yosys moves no register into a multiplier, so a path runs through it. Where both polarities of a LUT are
    needed it adds an inverter, which is no level: a second LUT with the opposite table does the same.
    """

    def __init__(self, module: dict[str, Any]) -> None:
        self._module = module
        self._names: dict[Bit, str] = {}
        nets = module["netnames"]
        for name in sorted(
            nets, key=lambda name: ("$" in name, not name.endswith(_CROSSING), name.count("."))
        ):
            for bit in nets[name]["bits"]:
                self._names.setdefault(bit, name)
        self._stores = {
            name: cell for name, cell in module["cells"].items() if not _LOGIC.match(cell["type"])
        }
        self._drivers: dict[Bit, list[tuple[Bit, tuple[str, ...]]]] = {}
        cells = module["cells"].values()
        from_lut = {cell["connections"]["O"][0] for cell in cells if cell["type"].startswith("LUT")}
        for cell in cells:
            for source, target, is_level in _arcs(cell):
                is_free = not is_level or (cell["type"] == "INV" and source in from_lut)
                self._drivers.setdefault(target, []).append((source, () if is_free else (cell["type"],)))
        graph = {bit: [source for source, _ in sources] for bit, sources in self._drivers.items()}
        try:
            self._order = [bit for bit in TopologicalSorter(graph).static_order() if bit in graph]
        except CycleError as error:
            raise DmfError(
                f"there is a combinational loop through {self._names[error.args[1][0]]}."
            ) from None

    def deepest_paths(self) -> list[LogicPath]:
        reach: dict[Bit, tuple[Bit, tuple[str, ...]]] = {}
        for bit in self._order:
            ways = [(reach.get(source, (source, ())), level) for source, level in self._drivers[bit]]
            (start, levels), last = max(ways, key=lambda way: len(way[0][1]) + len(way[1]))
            reach[bit] = start, levels + last

        ports = self._module["ports"].items()
        ends = [(name, bit) for name, port in ports if port["direction"] == "output" for bit in port["bits"]]
        for name, cell in self._stores.items():
            ends += [(self._label(name), bit) for _, bit in pins(cell, "input")]
        deepest: dict[str, LogicPath] = {}
        for label, bit in ends:
            start, levels = reach.get(bit, (bit, ()))
            if levels and (label not in deepest or len(levels) > len(deepest[label].levels)):
                deepest[label] = LogicPath(self._names[start], label, levels)
        return sorted(deepest.values(), key=lambda path: (-len(path.levels), path.end))

    def stray_crossings(self) -> list[str]:
        """A block RAM with two clocks is a crossing in itself, and is not looked into."""
        clocked = {name: clocks for name, cell in self._stores.items() if len(clocks := _clocks(cell)) == 1}
        reach = {
            bit: clocks for name, clocks in clocked.items() for _, bit in pins(self._stores[name], "output")
        }
        for bit in self._order:
            reach[bit] = frozenset().union(
                *(reach.get(at, ()) for at in (bit, *(at for at, _ in self._drivers[bit])))
            )
        strays = set()
        for name, clocks in clocked.items():
            cell, label = self._stores[name], self._label(name)
            for port, bit in pins(cell, "input"):
                is_read_address = cell["type"].startswith("RAM") and any(
                    bit == at for at, _, _ in _arcs(cell)
                )
                is_covered = port == "D" and label.endswith(_CROSSING)
                if reach.get(bit, clocks) - clocks and not is_read_address and not is_covered:
                    strays.add(label)
        return sorted(strays)

    def fan_outs(self) -> list[tuple[int, str]]:
        """The most loads on any bit of each signal, largest first. A clock's pins do not count."""
        most: dict[str, int] = {}
        inverters = [cell["connections"] for cell in self._module["cells"].values() if cell["type"] == "INV"]
        inverted = {wires["O"][0]: wires["I"][0] for wires in inverters}
        for bit, loads in self._loads().items():
            name = self._names[inverted.get(bit, bit)]
            most[name] = max(most.get(name, 0), len(loads))
        return sorted(((count, name) for name, count in most.items()), reverse=True)

    def bare_multipliers(self) -> list[str]:
        """The signals at a multiplier that do not come straight from a register, or go straight into one."""
        registers = [cell for cell in self._stores.values() if _REGISTER.match(cell["type"])]
        registered, loads = {bit for cell in registers for _, bit in pins(cell, "output")}, self._loads()
        bare = set()
        for cell in self._module["cells"].values():
            if cell["type"] == "DSP48E2":
                bare |= {bit for port, bit in pins(cell, "input") if port in ("A", "B")} - registered
                for _, bit in pins(cell, "output"):
                    if not all(_REGISTER.match(kind) and port == "D" for kind, port in loads[bit]):
                        bare.add(bit)
        return sorted({self._names[bit] for bit in bare})

    def _loads(self) -> dict[Bit, list[tuple[str, str]]]:
        """The type of each cell that reads a bit, and the port."""
        loads = defaultdict(list)
        for cell in self._module["cells"].values():
            for port, bit in pins(cell, "input"):
                if port not in _CLOCK_PORTS:
                    loads[bit].append((cell["type"], port))
        return loads

    def _label(self, name: str) -> str:
        cell = self._stores[name]
        return self._names[cell["connections"]["Q"][0]] if _REGISTER.match(cell["type"]) else name


def pins(cell: Cell, direction: str) -> Iterator[tuple[str, Bit]]:
    for port, bits in cell["connections"].items():
        if cell["port_directions"][port] == direction:
            yield from ((port, bit) for bit in bits if isinstance(bit, int))


def _clocks(cell: Cell) -> frozenset[Bit]:
    return frozenset(bit for port, bit in pins(cell, "input") if port in _CLOCK_PORTS)


def _arcs(cell: Cell) -> Iterator[tuple[Bit, Bit, bool]]:
    """Each input and output with no register between them, and whether the step adds a level."""
    kind, wires = cell["type"], cell["connections"]
    if kind.startswith("CARRY"):
        for place, target in [*enumerate(wires.get("O", [])), *enumerate(wires.get("CO", []))]:
            entering = wires["S"][: place + 1] + wires["DI"][: place + 1] + wires["CYINIT"]
            yield from ((source, target, True) for source in entering if isinstance(source, int))
            yield from ((source, target, False) for source in wires["CI"] if isinstance(source, int))
    elif _LOGIC.match(kind) or LUT_MEMORY.match(kind):
        inputs = list(pins(cell, "input"))
        for output, target in pins(cell, "output"):
            yield from ((source, target, True) for port, source in inputs if _passes(kind, port, output))


def _passes(kind: str, port: str, output: str) -> bool:
    if kind in MULTIPORT_MEMORY_LUTS:
        return port == f"ADDR{output[-1]}"
    if LUT_MEMORY.match(kind):
        return output != "Q31" and port.startswith("DPRA" if output == "DPO" else "A")
    return port != "CLK"
