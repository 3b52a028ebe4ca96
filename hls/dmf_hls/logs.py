"""What went wrong in one of AMD's tools, from its logs, and what to change."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dmf_hls.zcu102 import DEVICE

CSIM_VARIABLE = "DMF_VITIS_CSIM"  # set it, and Vitis repeats the C simulation
# By the words that show the cause in a log.
_CURES = {
    "libtinfo.so.5: cannot open": "Install your system's package libtinfo5.",
    ".relr.dyn": f"Unset {CSIM_VARIABLE}: Vitis's linker is too old for this system's C library.",
    "HLS 200-1023": f"Add Zynq UltraScale+ MPSoC devices in AMD's installer, and license the {DEVICE}.",
    "Common 17-345": f"Set XILINXD_LICENSE_FILE to a licence that covers the {DEVICE}.",
    "Xvfb is not available": "Install your system's package xvfb, or run this on a desktop.",
    "No space left on device": "Free some disk space.",
    "Killed": "The system may have run out of memory. For Vivado, try ADI_MAX_OOC_JOBS=1.",
}


def lines_of(logs: Iterable[Path]) -> list[str]:
    """A log that was never written has none."""
    return [line for log in logs if log.is_file() for line in log.read_text(errors="replace").splitlines()]


def line_with(lines: Sequence[str], *words: str) -> str | None:
    """The first that holds all of `words`. Vivado echoes its script after a #, and that does not count."""
    found = (line for line in lines if all(word in line for word in words) and not line.startswith("#"))
    return next(found, None)


def diagnosis(lines: Sequence[str], otherwise: str) -> str:
    """The line that names a known cause, with its cure. Or else the first error, or else `otherwise`."""
    for words, cure in _CURES.items():
        if line := line_with(lines, words):
            return f"{line.strip().rstrip('.')}. {cure}"
    return next((line for line in lines if line.startswith("ERROR")), otherwise).rstrip(".") + "."
