"""Builds a SystemVerilog top on Verilator, with the kernels that it holds, and runs cocotb tests on it."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import cocotb
from cocotb_tools.runner import get_runner

from dmf.link.errors import DmfError
from sim import coverage
from sim.cache import ROOT, cached, tool_versions
from sim.design import BINDINGS, Design
from sim.design import design as default_design

BINDING_NAMES = {"dpi": "the kernels' C++ through DPI-C", "vitis": "the Verilog that Vitis wrote"}
_RUNTIME_OBJECTS = "verilated*.o"
_VITIS_WAIVERS = '`verilator_config\nlint_off -file "*.v"\n'


def chosen_rtl() -> str:
    """Which form of the kernels runs: $RTL, a key of `BINDING_NAMES`."""
    rtl = os.environ.get("RTL") or "dpi"
    if rtl not in BINDING_NAMES:
        raise DmfError(f"RTL is {rtl!r}; it must be one of {', '.join(BINDING_NAMES)}.")
    return rtl


def simulate(
    top: str,
    test_module: str,
    sources: Sequence[str | Path] = (),
    *,
    kernels: Sequence[str] = (),
    parameters: Mapping[str, object] | None = None,
    latencies: Mapping[str, int] | None = None,
    env: Mapping[str, str] | None = None,
    build_args: Sequence[str] = (),
    design: Design | None = None,
    power_up_seed: int = 0,
) -> None:
    """Raise AssertionError if a cocotb test fails, and another error if the build or the simulator does.

    `sources` are absolute or from the repository's root. With `kernels`, dmf_formats_pkg and those kernels
    go before them. `latencies`, in clocks by kernel, reach only the DPI-C bindings and need no new build.
    With a `power_up_seed` other than 0, every register and memory with no initial value powers up at random.
    """
    files, arguments, data = (
        [ROOT / source for source in sources],
        [*build_args, *coverage.verilator_options()],
        [],
    )
    options = [f"+{name}_latency={clocks}" for name, clocks in (latencies or {}).items()]
    if power_up_seed:
        options += ["+verilator+rand+reset+2", f"+verilator+seed+{power_up_seed}"]
    if kernels:
        design = design or default_design()
        if chosen_rtl() == "vitis":
            data = [path for name in kernels for path in design.vitis_verilog(name)]
            waivers = cached(
                "waivers", [_VITIS_WAIVERS], lambda at: (at / "vitis.vlt").write_text(_VITIS_WAIVERS)
            )
            modules = [waivers / "vitis.vlt", *(path for path in data if path.suffix == ".v")]
            arguments += ["-Wno-fatal", "--no-timing", *sorted({f"-I{path.parent}" for path in data})]
        else:
            modules = [BINDINGS / f"{name}.sv" for name in ("dmf_kernel_binding", *kernels)]
            modules.append(BINDINGS / "binding.cpp")
            options += [f"+{name}_library={design.library(name)}" for name in kernels]
        files = [design.package, *modules, *(path for path in files if path != design.package)]
    built = _build(top, files, dict(parameters or {}), arguments)

    if build := os.environ.get("DMF_BUILD"):  # the simulator runs in another folder, and inherits this
        os.environ["DMF_BUILD"] = str(Path(build).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        for path in data:
            if path.suffix == ".dat":  # Vitis's ROMs load from the working folder
                shutil.copy(path, scratch)
        results = Path(scratch, "results.xml")
        try:
            get_runner("verilator").test(
                test_module,
                top,
                hdl_toplevel_lang="verilog",
                seed=0,
                plusargs=options,
                extra_env={name: str(value) for name, value in (env or {}).items()},
                build_dir=built,
                test_dir=scratch,
                results_xml=str(results),
            )
        except SystemExit as error:
            _check(results)
            raise RuntimeError(f"the simulation of {top} stopped with status {error.code}") from None
        _check(results)
        if coverage.verilator_options():
            shutil.copy(Path(scratch, "coverage.dat"), coverage.new_file())


def _check(results: Path) -> None:
    cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    if all(case.find("skipped") is not None for case in cases):
        raise RuntimeError("no cocotb test ran")
    failures = [
        f"{case.get('name')}: {failure.get('message') or failure.get('error_msg')}"
        for case in cases
        for failure in (*case.iter("failure"), *case.iter("error"))
    ]
    if failures:
        raise AssertionError("\n".join(failures))


def _build(top: str, files: list[Path], parameters: dict[str, object], arguments: list[str]) -> Path:
    """Verilator's own objects take longer than most tops, so builds with the same options share them."""
    tools = [*tool_versions(), cocotb.__version__, cocotb.__file__]
    shaping = [argument for argument in arguments if not argument.startswith(("-D", "-G", "-I", "-W"))]
    runtime = cached("runtime", [tools, shaping], lambda _: None)

    def make(folder: Path) -> None:
        for shared in runtime.glob(_RUNTIME_OBJECTS):
            after_verilating = time.time() + 3600
            os.utime(shutil.copy(shared, folder), (after_verilating, after_verilating))
        log = folder / "build.log"
        try:
            get_runner("verilator").build(
                sources=[path for path in files if path.suffix != ".cpp"],
                hdl_toplevel=top,
                parameters=parameters,
                build_args=[*arguments, *(str(path) for path in files if path.suffix == ".cpp")],
                build_dir=folder,
                timescale=("1ns", "1ps"),
                log_file=log,
            )
        except (subprocess.CalledProcessError, RuntimeError):
            raise RuntimeError(f"Verilator cannot build {top}:\n{log.read_text()[-6000:]}") from None
        for made in folder.glob(_RUNTIME_OBJECTS):
            made.replace(runtime / made.name)
        for spent in [*folder.glob("*.[oa]"), *folder.glob("*.gch")]:
            spent.unlink()

    return cached(top, [tools, *files, parameters, arguments], make)
