"""Compiling a project with g++, and its C simulation."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dmf.link.errors import DmfError
from dmf_hls.catalogue import Kernel

# g++ knows no HLS pragma, and every ap_int's constructor masks its own bits before it sets them.
_SILENCED = ("-Wno-unknown-pragmas", "-Wno-uninitialized", "-Wno-maybe-uninitialized")
_FLAGS = ("-std=gnu++14", "-Wall", "-Wextra", *_SILENCED)


def compile_project(folder: Path, kernel: Kernel, main: Path, output: Path, flags: Sequence[str]) -> None:
    """Compile `main` and the kernel as one unit, so that the slow ap_int headers are parsed once.

    Those headers and hls4ml's output count as system headers: the warnings are for our code.
    """
    if not shutil.which("g++"):
        raise DmfError(
            "the C simulation needs g++, which is not on PATH. Install it with your system's packages."
        )
    hls4ml = find_spec("hls4ml")
    if not hls4ml or not hls4ml.origin:
        raise ModuleNotFoundError(name="hls4ml")
    ap_types = Path(hls4ml.origin).parent / "templates" / "vivado" / "ap_types"
    unit = f'#include "{kernel.sources[0]}"\n'
    if kernel.model_kind:
        weights = json.dumps(str(folder.resolve() / "network" / "weights"), ensure_ascii=False)
        unit = f"#define WEIGHTS_DIR {weights}\n#include <network.cpp>\n{unit}"
    folders = [
        "-iquote",
        ".",
        "-isystem",
        "network",
        "-isystem",
        str(ap_types),
        "-iquote",
        str(main.resolve().parent),
    ]
    command = ["g++", *_FLAGS, *flags, *folders, "-x", "c++", "-", "-o", str(output.resolve())]
    done = subprocess.run(
        command, cwd=folder, input=f'{unit}#include "{main.name}"\n', capture_output=True, text=True
    )
    if done.returncode:
        raise DmfError(f"g++ cannot compile {kernel.name} in {folder}:\n{done.stderr[:4000]}")


def simulate(folder: Path, kernel: Kernel, flags: Sequence[str]) -> dict[str, Any]:
    """Hold the kernel to the project's golden vectors, and return what `tally.h` counted on the way."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        program = Path(scratch, "csim").resolve()
        compile_project(folder, kernel, folder / "testbench.cpp", program, ["-DDMF_TALLY", *flags])
        done = subprocess.run([program], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise DmfError(f"{kernel.name} failed its C simulation: {done.stderr.strip()[:2000]}")
    return json.loads(done.stdout)
