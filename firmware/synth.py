"""`make synth`: the size, logic depth and fan-out of the core, held to its budget."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from dmf.golden.geometry import MAX_FIR_MULTIPLIERS
from dmf.link.errors import DmfError
from dmf_hls import zcu102
from dmf_hls.catalogue import CORE_KERNELS, FIR
from dmf_hls.counts import Counts, read_counts
from firmware import command, sources
from firmware.netlist import Netlist, synthesise

MAX_DEPTH = 6
MAX_FAN_OUT = 768  # half as much again as the widest register, the preamble, which one signal must load
MAX_MULTIPLIERS = 320
MAX_BLOCK_RAMS = 80
_PATHS_SHOWN = 10
_LOADS_SHOWN = 3


def report(netlist: Netlist, kernels: Mapping[str, Counts]) -> str:
    rows: list[tuple[object, ...]] = [
        ("", "LUTs", "flip-flops", "multipliers", "block RAMs"),
        ("RTL, by Yosys", netlist.luts, netlist.flip_flops, netlist.multipliers, f"{netlist.block_rams:g}"),
    ]
    if kernels:
        for name, counts in kernels.items():
            rows.append(
                (f"{name}, counted", "unknown", "unknown", counts.multipliers, f"{counts.block_rams:g}")
            )
        multipliers, block_rams = _totals(netlist, kernels)
        rows += [
            ("In all", "", "", multipliers, f"{block_rams:g}"),
            ("Budget", "", "", MAX_MULTIPLIERS, MAX_BLOCK_RAMS),
            (zcu102.DEVICE, *zcu102.RESOURCES),
        ]
    lines = [f"{name:24}" + "".join(f"{cell:>13}" for cell in cells) for name, *cells in rows]
    if kernels:
        lines.append(
            "The kernels' figures are counts from C simulation. Only Vitis can give their LUTs and timing."
        )
    loads = ", ".join(f"{name} {count:,}" for count, name in netlist.fan_outs[:_LOADS_SHOWN])
    lines.append(f"The largest fan-outs, of {MAX_FAN_OUT} allowed: {loads}.")
    lines.append(f"The RTL's logic depth is {netlist.depth}, of {MAX_DEPTH} allowed. Its deepest paths:")
    return "\n".join([*lines, *(f"  {path}" for path in netlist.paths[:_PATHS_SHOWN])])


def breaches(netlist: Netlist, kernels: Mapping[str, Counts]) -> list[str]:
    multipliers, block_rams = _totals(netlist, kernels)
    limits = [
        ("the FIR's multipliers", kernels[FIR.name].multipliers if kernels else 0, MAX_FIR_MULTIPLIERS),
        ("multipliers", multipliers, MAX_MULTIPLIERS),
        ("block RAMs", block_rams, MAX_BLOCK_RAMS),
    ]
    return [
        *(f"{name}: {used:g}, and the limit is {limit}" for name, used, limit in limits if used > limit),
        *(f"deeper than {MAX_DEPTH}: {path}" for path in netlist.paths if len(path.levels) > MAX_DEPTH),
        *(
            f"{name} drives {count:,} loads, and the limit is {MAX_FAN_OUT}: copy its register"
            for count, name in netlist.fan_outs
            if count > MAX_FAN_OUT
        ),
        *(f"{name} needs a register between it and its multiplier" for name in netlist.bare_multipliers),
        *(f"{name} takes a signal from another clock: use dmf_crossing" for name in netlist.stray_crossings),
    ]


def _totals(netlist: Netlist, kernels: Mapping[str, Counts]) -> tuple[int, float]:
    parts: list[Netlist | Counts] = [netlist, *kernels.values()]
    return sum(part.multipliers for part in parts), sum(part.block_rams for part in parts)


def main() -> None:
    parser = command.build_parser(__doc__)
    parser.add_argument("--top", default=sources.TOP, help="one module, in place of the whole core")
    parser.add_argument("--black-box", action="append", default=[], help="a module to leave out")
    parser.add_argument("files", nargs="*", type=Path, help="SystemVerilog to read, in place of the core's")
    options = parser.parse_args()
    command.require("synthesise", [] if shutil.which("yosys") else ["yosys on PATH. Run `make setup`."])
    folder, files, kernels = options.build / "synth" / options.top, options.files, {}
    if not files:
        files = sources.write_with_kernel_ports(command.built_model(options.build), folder)
    if options.top == sources.TOP and not options.files:
        kernels = {kernel.name: read_counts(options.build / "hls" / kernel.name) for kernel in CORE_KERNELS}
    black_boxes = [*options.black_box, *(kernel.name for kernel in CORE_KERNELS)]
    netlist = synthesise(files, options.top, folder, black_boxes)
    print(report(netlist, kernels), flush=True)
    if found := breaches(netlist, kernels):
        raise DmfError("\n  ".join([f"{options.top} is over its budget:", *found]))


if __name__ == "__main__":
    command.run(main)
