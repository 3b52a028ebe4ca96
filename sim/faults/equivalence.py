"""Proves that two versions of a module give the same outputs for all inputs, with Yosys and its ABC.

Both begin with every register and memory at zero, as an FPGA's do.
"""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from firmware.netlist import reading

_SECONDS = 20  # for each step: the proofs that succeed take far less
_TO_GATES = (
    "prep -flatten; memory_map; opt -fast; techmap; dffunmap; setundef -zero -undriven -init; "
    "aigmap; opt_clean; write_aiger -zinit -symbols design.aig"
)


def is_equivalent(top: str, sound: Sequence[Path], changed: Sequence[Path]) -> bool:
    """False also if there is no answer in time, and for two clocks, which the proof would take as one."""
    if any(len(set(re.findall(r"posedge (\w+)|\.(\w+clk)\b", path.read_text()))) > 1 for path in sound):
        return False
    with TemporaryDirectory() as scratch:
        try:
            for name, files in {"sound": sound, "changed": changed}.items():
                folder = Path(scratch, name)
                _run(folder, "yosys", "-q", "-p", f"{reading(files, top, folder, ())}; {_TO_GATES}")
            return "Networks are equivalent" in _run(
                scratch, "yosys-abc", "-c", "dsec sound/design.aig changed/design.aig"
            )
        except subprocess.SubprocessError:
            return False


def _run(folder: Path | str, *command: str) -> str:
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=_SECONDS, check=True
    ).stdout
