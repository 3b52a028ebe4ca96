"""Proves that two versions of a module give the same outputs for all inputs, with Yosys and its ABC.

Both begin with every register and memory at zero, as an FPGA's do.
"""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from firmware.netlist import reading

_SECONDS = 30  # for each step: the proofs that succeed take far less
_TO_WORDS = (
    "opt_expr; opt_clean -purge; rename -enumerate; write_verilog -noattr design.v; write_rtlil design.il"
)
_TO_GATES = (
    "read_rtlil design.il; prep -flatten; memory_map; opt -fast; techmap; dffunmap; "
    "setundef -zero -undriven -init; aigmap; opt_clean; write_aiger -zinit -symbols design.aig"
)
_CLOCK = re.compile(r"posedge (\w+)")


def is_equivalent(
    top: str, sound: Sequence[Path], changed: Sequence[Path], black_boxes: Sequence[str] = ()
) -> bool:
    """False also if there is no answer in time.

    With two clocks or a black box, only the very same circuit counts, since ABC would misread those.
    """
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("sound", "changed")]
        try:
            for folder, files in zip(folders, (sound, changed), strict=True):
                _run(folder, "yosys", "-q", "-p", f"{reading(files, top, folder, black_boxes)}; {_TO_WORDS}")
            circuits = {(folder / "design.v").read_text() for folder in folders}
            if len(circuits) == 1:
                return True
            if black_boxes or len(set(_CLOCK.findall("".join(circuits)))) > 1:
                return False
            for folder in folders:
                _run(folder, "yosys", "-q", "-p", _TO_GATES)
            said = _run(Path(scratch), "yosys-abc", "-c", "dsec sound/design.aig changed/design.aig")
        except subprocess.SubprocessError:
            return False
    return "Networks are equivalent" in said


def _run(folder: Path, *command: str) -> str:
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=_SECONDS, check=True
    ).stdout
