"""Running Vivado in a project's folder, from the step at which the last run failed."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from dmf.files.atomic import write_text
from dmf.link.errors import DmfError
from dmf_hls import logs, stamps

PROGRAM = "vivado"
_FROM_THE_START, _AGAIN = SCRIPTS = ("system_project.tcl", "implement_again.tcl")
PLATFORM = Path("dmf_zcu102.sdk", "system_top.xsa")
DEFAULT_STRATEGY = "Performance_ExplorePostRoutePhysOpt"
_OTHER_STRATEGIES = ("Performance_ExtraTimingOpt", "Performance_Retiming")  # of ADI's other DAQ3 projects
_LATE_PLATFORM = PLATFORM.with_name("system_top_bad_timing.xsa")
_SYNTHESISED = "timing_synth.log"  # ADI's script writes it between synthesis and implementation
_LOG = "vivado.log"
_STRATEGY_TRIED = "strategy.txt"
# With these warnings Vivado goes on, to a bitstream that does not work. By the words in their line.
_FATAL_WARNINGS = {
    ("Synth 8-4445",): "A kernel would lose its weights. Give that file's full path in the kernel's Verilog.",
    ("Vivado 12-4739", "crossings.xdc"): (
        "The clock crossings are not constrained. Make the names in firmware/zcu102/crossings.xdc match the "
        "synthesised design."
    ),
}
_MEMORY_IN_REGISTERS = "Synth 8-5858"


def version() -> str | None:
    """None if Vivado does not say. Its first real run will then show why."""
    said = subprocess.run([PROGRAM, "-version"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    found = re.search(r"vivado v(\d{4}\.[\d.]+)", said.stdout, re.IGNORECASE)
    return found[1] if found else None


def is_synthesised(project: Path) -> bool:
    return (project / _SYNTHESISED).exists()


def run(project: Path, strategy: str, environment: Mapping[str, str]) -> None:
    """Leave `PLATFORM`, or raise a `DmfError` that says what to change.

    Vivado's result follows from its inputs. So it is not run again to find the same fault in the design.
    """
    if not stamps.holds(project / _STRATEGY_TRIED, strategy):
        (project / _LATE_PLATFORM).unlink(missing_ok=True)
    if fault := _fault_in_design(project, strategy):
        raise DmfError(fault)
    (project / PLATFORM).unlink(missing_ok=True)
    write_text(project / _STRATEGY_TRIED, strategy)
    command = [PROGRAM, "-mode", "batch", "-source", _AGAIN if is_synthesised(project) else _FROM_THE_START]
    done = subprocess.run(command, cwd=project, env={**environment, "DMF_STRATEGY": strategy})

    lines = _log_lines(project)
    if line := logs.line_with(lines, _MEMORY_IN_REGISTERS):
        print(f"Warning: a memory became flip-flops, which costs area and time: {line}")
    fault = _fault_in_design(project, strategy)
    if fault or done.returncode or not (project / PLATFORM).exists():
        (project / PLATFORM).unlink(missing_ok=True)
        raise DmfError(
            fault
            or f"Vivado made no bitstream: {logs.diagnosis(lines, 'it gave no error')} "
            f"See {project / _LOG}. Delete {project} if the next try should keep nothing."
        )


def _log_lines(project: Path) -> list[str]:
    """The runs' own logs come first, since Vivado's only says that a run failed."""
    return logs.lines_of([*sorted(project.glob("*.runs/*/runme.log")), project / _LOG])


def _fault_in_design(project: Path, strategy: str) -> str | None:
    lines = _log_lines(project)
    for words, cure in _FATAL_WARNINGS.items():
        if line := logs.line_with(lines, *words):
            return f"Vivado said: {line}\n{cure}"
    if (project / _LATE_PLATFORM).exists():
        other = next(name for name in _OTHER_STRATEGIES if name != strategy)
        return (
            f"the design misses timing with the strategy {strategy}. The paths are in "
            f"{project / 'timing_impl.log'}. For a small miss, try `make bitstream STRATEGY={other}`, which "
            "keeps the synthesis. For a large one, add a register to the worst path."
        )
    return None
