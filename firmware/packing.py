"""Moves registers of an ECP5 netlist into the multipliers and block RAMs beside them.

Both have such registers, as a DSP48E2 and a RAMB36E2 do. Vivado fills those, but Yosys leaves the ECP5's
unused. No register is added, or moved past any logic.

A product's register stays outside its multiplier. With it inside, nextpnr would not time the multiplication.
It does not time the read into a RAM's output register either, but gives that read 4.3 ns when it is outside.
"""

from collections import defaultdict
from typing import Any

from firmware.paths import Bit, Cell, pins

_FACTOR_BITS = 18
_FACTORS = "AB"  # each takes the clock, enable and reset pins that have its index


def pack_registers(module: dict[str, Any]) -> None:
    """Change `module`, of Yosys's JSON, in place."""
    _pack_rams(module)
    _pack_multipliers(module)


def _pack_rams(module: dict[str, Any]) -> None:
    cells, loads = module["cells"], _loads(module)
    for cell in [cell for cell in cells.values() if cell["type"] == "DP16KD"]:
        takers = {port: loads[bit] for port, bit in pins(cell, "output") if loads[bit]}
        if not all(len(names) == 1 and _only_holds(cells.get(names[0])) for names in takers.values()):
            continue
        for side in "AB":
            cell["parameters"][f"REGMODE_{side}"] = "OUTREG"
            _connect(cell, f"OCE{side}", "1")
        for port, (name,) in takers.items():
            cell["connections"][port] = cells.pop(name)["connections"]["Q"]


def _pack_multipliers(module: dict[str, Any]) -> None:
    cells = module["cells"]
    registers = {cell["connections"]["Q"][0]: name for name, cell in cells.items() if _is_plain(cell)}
    copied = set[str | None]()
    for cell in cells.values():
        if cell["type"] != "MULT18X18D":
            continue
        sources = [{port: registers.get(bit) for port, bit in _wired(cell, factor)} for factor in _FACTORS]
        if any(None in names.values() for names in sources):
            continue
        flip_flops = [{port: cells[name] for port, name in names.items()} for names in sources]
        controls = [{_controls(each) for each in factor.values()} for factor in flip_flops]
        controls = [each or set.union(*controls) for each in controls]  # a constant takes the other's
        if all(len(each) == 1 for each in controls):
            for number, factor in enumerate(flip_flops):
                _take_over(cell, number, factor, *min(controls[number]))
            copied.update(name for names in sources for name in names.values())
    loads = _loads(module)
    for name in copied:
        if not loads[cells[name]["connections"]["Q"][0]]:
            del cells[name]


def _take_over(cell: Cell, number: int, flip_flops: dict[str, Cell], clock: Bit, enable: Bit | str) -> None:
    for pin, bit in {"CLK": clock, "CE": enable, "RST": "0"}.items():
        cell["parameters"][f"REG_INPUT{_FACTORS[number]}_{pin}"] = f"{pin}{number}"
        _connect(cell, f"{pin}{number}", bit)
    for port, flip_flop in flip_flops.items():
        cell["connections"][port] = flip_flop["connections"]["DI"]


def _connect(cell: Cell, port: str, bit: Bit | str) -> None:
    cell["connections"][port] = [bit]
    cell["port_directions"][port] = "input"


def _loads(module: dict[str, Any]) -> dict[Bit, list[str]]:
    """The cells and ports that read each bit."""
    loads = defaultdict(list)
    for name, cell in module["cells"].items():
        for _, bit in pins(cell, "input"):
            loads[bit].append(name)
    for name, port in module["ports"].items():
        for bit in port["bits"]:
            loads[bit].append(name)
    return loads


def _only_holds(cell: Cell | None) -> bool:
    return cell is not None and _is_plain(cell) and _controls(cell)[1] == "1"


def _is_plain(cell: Cell) -> bool:
    """A flip-flop with no reset, a rising clock, and an enable that is not inverted."""
    if cell["type"] != "TRELLIS_FF" or any(port == "LSR" for port, _ in pins(cell, "input")):
        return False
    return cell["parameters"]["CLKMUX"] == "CLK" and cell["parameters"]["CEMUX"].strip() in ("1", "CE")


def _controls(flip_flop: Cell) -> tuple[Bit, Bit | str]:
    """Its clock and its enable."""
    wires = flip_flop["connections"]
    return wires["CLK"][0], wires["CE"][0] if flip_flop["parameters"]["CEMUX"] == "CE" else "1"


def _wired(cell: Cell, factor: str) -> list[tuple[str, Bit]]:
    """That factor's ports, except those that are constant."""
    ports = {f"{factor}{place}" for place in range(_FACTOR_BITS)}
    return [(port, bit) for port, bit in pins(cell, "input") if port in ports]
