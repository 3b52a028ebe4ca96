"""Cells and logic depth of SystemVerilog, as Yosys maps it to UltraScale+."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dmf.link.errors import DmfError
from firmware.paths import LUT_MEMORY, MULTIPORT_MEMORY_LUTS, LogicPath, Wiring

# synth_xilinx with two steps replaced. Memories get no UltraRAM, which the XCZU9EG lacks, and a mended table
# of LUT RAMs. Its own LUT mapping lets each path grow as slow as the slowest, to save area, which says
# nothing of a path's least depth; `if -t` keeps each one as shallow as it can be.
_SYNTH = "synth_xilinx -family xcup -flatten -noiopad -noclkbuf -top {top}"
_MAPPING = f"""
{_SYNTH} -run :map_memory
memory_libmap -logic-cost-rom 0.015625 -lib lutrams.txt -lib +/xilinx/brams_xc4v.txt \
    -D HAS_SIZE_36 -D HAS_MIXWIDTH_SDP -D HAS_ADDRCE
techmap -map +/xilinx/lutrams_xc5v_map.v
techmap -map +/xilinx/brams_xcu_map.v
{_SYNTH} -run map_ffram:map_luts
opt_expr -mux_undef -noclkinv
abc -lut 6 -script +strash;balance;if,-g,-t;strash;dch;if,-K,6,-t
clean
xilinx_srl -fixed -minlen 3
techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6
clean
json -o netlist.json {{top}}
"""


@dataclass(frozen=True)
class Netlist:
    """`cells` counts each type of primitive. `paths` holds one for each end, deepest first.

    `stray_crossings` names each register that takes a signal from another clock in a way that the board's
    constraints do not cover. `Wiring` describes `fan_outs` and `bare_multipliers`.
    """

    cells: Counter[str]
    paths: list[LogicPath]
    stray_crossings: list[str]
    fan_outs: list[tuple[int, str]]
    bare_multipliers: list[str]

    @property
    def depth(self) -> int:
        return len(self.paths[0].levels) if self.paths else 0

    @property
    def luts(self) -> int:
        memory = sum(_luts_in(kind) * count for kind, count in self.cells.items() if LUT_MEMORY.match(kind))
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
    script = reading(sources, top, folder, black_boxes) + _MAPPING.format(top=top)
    (folder / "lutrams.txt").write_text(_lut_ram_table())
    run_yosys(top, folder, script)
    module = json.loads((folder / "netlist.json").read_text())["modules"][top]
    wiring, cells = Wiring(module), Counter(cell["type"] for cell in module["cells"].values())
    return Netlist(
        cells, wiring.deepest_paths(), wiring.stray_crossings(), wiring.fan_outs(), wiring.bare_multipliers()
    )


def reading(sources: Sequence[Path], top: str, folder: Path, black_boxes: Iterable[str]) -> str:
    """The command with which Yosys, run in `folder`, reads `top`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sources.f").write_text("".join(f'"{source.resolve()}"\n' for source in sources))
    boxes = "".join(f" --blackboxed-module {name}" for name in black_boxes)
    return f"read_slang -f sources.f --top {top} --unroll-limit 100000 --ignore-assertions{boxes}"


def run_yosys(top: str, folder: Path, script: str) -> None:
    (folder / "synth.ys").write_text(script)
    run = subprocess.run(["yosys", "-q", "-l", "yosys.log", "synth.ys"], cwd=folder, capture_output=True)
    if run.returncode:
        ending = "\n".join((folder / "yosys.log").read_text().splitlines()[-25:])
        raise DmfError(f"Yosys could not synthesise {top}:\n{ending}")


def _lut_ram_table() -> str:
    """Yosys 0.69 gives the 512 x 1 RAM 16 address bits, so it puts deep memories in one and then fails."""
    data = Path(subprocess.check_output(["yosys-config", "--datdir"], text=True).strip())
    table = (data / "xilinx" / "lutrams_xcu.txt").read_text()
    return table.replace('"ABITS" 16', '"ABITS" 9').replace("abits 16", "abits 9")


def _luts_in(memory: str) -> int:
    if shape := re.fullmatch(r"RAM(\d+)X(\d)(S|D|SW)", memory):
        return max(1, int(shape[1]) // 64) * int(shape[2]) * (2 if shape[3] == "D" else 1)
    return MULTIPORT_MEMORY_LUTS.get(memory, 1)
