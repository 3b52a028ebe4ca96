"""From registers.rdl to the RTL, the host's table and the manual's. Run it to rewrite the last two."""

import re
from collections.abc import Iterator
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path

from peakrdl_regblock import RegblockExporter
from peakrdl_regblock.cpuif.passthrough import PassthroughCpuif
from peakrdl_regblock.udps import ALL_UDPS
from systemrdl import RDLCompiler
from systemrdl.node import AddrmapNode, FieldNode, MemNode, RegNode

from dmf.files.atomic import write_text
from dmf_host.register_field import Field

ROOT = Path(__file__).resolve().parents[1]
HOST_MODULE = ROOT / "host" / "dmf_host" / "register_map.py"
MANUAL = ROOT / "docs" / "hardware.md"
ADDRESS_BITS = 16  # all that ADI's driver can reach
# dmf_axi_lite holds each address until its answer. So the block need not, which saves two levels of logic.
_HELD_ADDRESS = ("decoded_req ? decoded_addr : pending_rd_addr", "decoded_addr")
# A simulation that powers up at random may see a clock edge at time zero, before any reset can be applied.
_AFTER_POWER_UP = (": assert(", ": assert($time == 0 || ")
# PeakRDL drives one struct's members from several processes, and declares more than a map may need.
_PEAKRDL_HABITS = ("MULTIDRIVEN", "UNUSEDSIGNAL", "UNUSEDPARAM", "GENUNNAMED")
_TABLE = re.compile(r"^\| Address \| Bits \|.*?\n(?!\|)", re.MULTILINE | re.DOTALL)


def write_rtl(folder: Path) -> list[Path]:
    """The register block's package and module. The read path is split over two clocks to keep it shallow."""
    RegblockExporter().export(
        _address_map(),
        str(folder),
        cpuif_cls=PassthroughCpuif,
        address_width=ADDRESS_BITS,
        retime_read_fanin=True,
    )
    files = [folder / "dmf_registers_pkg.sv", folder / "dmf_registers.sv"]
    for file in files:
        waivers = "".join(f"/* verilator lint_off {rule} */\n" for rule in _PEAKRDL_HABITS)
        text = file.read_text().replace(*_HELD_ADDRESS).replace(*_AFTER_POWER_UP)
        write_text(file, f"/* verilator lint_save */\n{waivers}{text}\n/* verilator lint_restore */\n")
    return files


def host_module() -> str:
    lines = []
    for name, field, description in _fields():
        chosen = [
            f"reset=0x{value:X}" if key.name == "reset" else f"{key.name}={value}"
            for key in fields(field)
            if key.default is not MISSING and (value := getattr(field, key.name)) != key.default
        ]
        arguments = [f"0x{field.address:04X}", str(field.lsb), str(field.width), f'"{field.access}"', *chosen]
        lines += [f"    # {description}\n"] if description else []
        lines.append(f'    "{name}": Field({", ".join(arguments)}),\n')
    return (
        '"""The core\'s registers. Generated from registers.rdl by `python -m firmware.registers`."""\n\n'
        f"from dmf_host.register_field import Field\n\nFIELDS = {{\n{''.join(lines)}}}\n"
    )


def manual() -> str:
    """The hardware page with its register table made anew."""
    rows = ["| Address | Bits | Field | Access | Meaning |", "|---|---|---|---|---|"]
    for name, field, description in _fields():
        bits = f"{field.lsb + field.width - 1}:{field.lsb}" if field.width > 1 else f"{field.lsb}"
        label = f"{name}[{field.count}]" if field.count > 1 else name
        rows.append(f"| `0x{field.address:04X}` | {bits} | `{label}` | {field.access} | {description} |")
    page, found = _TABLE.subn(lambda _: "\n".join(rows) + "\n", MANUAL.read_text(encoding="utf-8"))
    if found != 1:
        raise ValueError(f"{MANUAL} must hold one register table, and holds {found}")
    return page


@cache
def _address_map() -> AddrmapNode:
    compiler = RDLCompiler()
    for definition in ALL_UDPS:
        compiler.register_udp(definition)
    compiler.compile_file(str(ROOT / "firmware" / "registers.rdl"))
    return compiler.elaborate().top


def _fields() -> Iterator[tuple[str, Field, str]]:
    """Each field's name, place and description. A memory is one field with many values."""
    for node in _address_map().descendants():
        if isinstance(node, MemNode):
            width, count = node.get_property("memwidth"), node.get_property("mementries")
            field = Field(node.absolute_address, 0, width, node.get_property("sw").name, None, count, True)
            yield node.inst_name, field, node.get_property("desc") or ""
        elif isinstance(node, RegNode):
            for part in node.fields():
                reset = part.get_property("reset")
                field = Field(
                    node.raw_absolute_address,
                    part.lsb,
                    part.width,
                    _access(part),
                    reset if isinstance(reset, int) else None,
                    node.n_elements,
                    bool(part.get_property("is_signed")),
                )
                yield part.inst_name, field, part.get_property("desc") or ""


def _access(field: FieldNode) -> str:
    if field.get_property("singlepulse"):
        return "pulse"
    return "w1c" if field.get_property("woclr") else field.get_property("sw").name


if __name__ == "__main__":
    write_text(HOST_MODULE, host_module())
    write_text(MANUAL, manual())
