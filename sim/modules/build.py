"""Verilates one module into a shared library, in a second or two: only its own files are read."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from dmf.link.config import LinkConfig
from firmware import sources
from firmware.hierarchy import rtl_files, subtree
from sim import coverage
from sim.cache import cached, tool_versions
from sim.design import design, generated

LEVEL_VARIABLE = "DMF_OPTIMISE"  # g++'s level. With 0, a bench builds sooner and runs slower.
_PLAYER = Path(__file__).with_name("player.cpp")
_PORT = re.compile(r"VL_(IN|OUT)(?:8|16|64|W)?\(&(\w+),(\d+),(\d+)")
_RUNTIME = ("verilated", "verilated_threads", "verilated_cov")
_FLAGS = (
    "-std=gnu++17",
    f"-O{os.environ.get(LEVEL_VARIABLE, 1)}",
    "-w",
    "-fPIC",
    "-fvisibility=hidden",
    "-DVL_TIME_CONTEXT",
)


@dataclass(frozen=True)
class Port:
    index: int
    is_input: bool
    width: int


def packages(link: LinkConfig) -> list[Path]:
    """Those that are generated, and then those that are written, each after the ones that it imports."""
    written = [path for name, path in rtl_files().items() if name.endswith("_pkg")]
    return [*_generated(link), *sorted(written, key=lambda path: path.parent.name != "core")]


def files_of(name: str, link: LinkConfig) -> list[Path]:
    return [*packages(link), *(path for module, path in rtl_files().items() if module in subtree(name))]


def build(name: str, link: LinkConfig, parameters: dict[str, int]) -> tuple[Path, dict[str, Port]]:
    """The library and the module's ports."""
    files = files_of(name, link)
    options = [*(f"-G{key}={value}" for key, value in parameters.items()), *coverage.verilator_options()]

    def make(folder: Path) -> None:
        verilate = ["verilator", "--cc", "--prefix", "Vmodule", "--top-module", name, "--Mdir", "."]
        _run(folder, *verilate, "--output-split", "0", *options, *files)
        units = "".join(f'#include "{path}"\n' for path in [*sorted(folder.glob("*.cpp")), _PLAYER])
        ports = " ".join(f"PORT({port})" for port in _ports(folder))
        (folder / "all.cpp").write_text(f'#include "runtime.h"\n#define PORTS {ports}\n{units}')
        objects = sorted(_runtime().glob("*.o"))
        _compile(folder, "-I", _runtime(), "-I.", "-shared", "all.cpp", *objects, "-o", "module.so")
        for spent in folder.glob("*.cpp"):
            spent.unlink()

    folder = cached(name, [tool_versions(), _PLAYER, _FLAGS, options, *files], make)
    return folder / "module.so", _ports(folder)


@cache
def _generated(link: LinkConfig) -> list[Path]:
    with TemporaryDirectory() as scratch:
        model = replace(design().model("dmf"), link=link)
        written = [
            sources.write_formats(model, Path(scratch)),
            *sources.write_datapath_sources(model, Path(scratch)),
        ]
        texts = {path.name: path.read_text() for path in written if path.parent == Path(scratch)}
    texts["dmf_build_pkg.sv"] = sources._build_package(model)
    folder = generated("packages", texts)
    return [folder / name for name in texts]


def _ports(folder: Path) -> dict[str, Port]:
    found = enumerate(_PORT.findall((folder / "Vmodule.h").read_text()))
    return {name: Port(n, way == "IN", int(high) - int(low) + 1) for n, (way, name, high, low) in found}


def _runtime() -> Path:
    """Verilator's own objects and its parsed headers, which would take longer than most modules."""

    def make(folder: Path) -> None:
        (folder / "runtime.h").write_text('#include "verilated.h"\n#include "verilated_cov.h"\n')
        _compile(folder, "runtime.h")
        _compile(folder, "-O0", "-c", *(_include() / f"{name}.cpp" for name in _RUNTIME))

    return cached("module_runtime", [tool_versions(), _FLAGS, coverage.verilator_options()], make)


@cache
def _include() -> Path:
    return Path(
        subprocess.check_output(["verilator", "--getenv", "VERILATOR_ROOT"], text=True).strip(), "include"
    )


def _compile(folder: Path, *arguments: object) -> None:
    counts = f"-DVM_COVERAGE={int(bool(coverage.verilator_options()))}"
    _run(folder, "g++", *_FLAGS, counts, "-I", _include(), "-I", _include() / "vltstd", *arguments)


def _run(folder: Path, *command: object) -> None:
    run = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{command[0]} cannot build in {folder}:\n{run.stderr[-4000:]}")
