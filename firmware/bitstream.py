"""`make bitstream`: ADI's DAQ3 design for the ZCU102 with the core in it, built by Vivado."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from dmf.files.atomic import write_text
from dmf.link.config import DAQ3_RATE_HZ
from dmf.link.errors import DmfError
from dmf.network.model import Model
from dmf_hls import logs, stamps, vitis
from dmf_hls.catalogue import CORE_KERNELS
from dmf_hls.zcu102 import DEVICE, TOOLS_VERSION, runs_on_daq3
from firmware import command, overlay, sources, vivado

ADI_TAG = "2023_R2_p1"  # the last commit on the branch hdl_2023_r2
ADI_COMMIT = "d146370c10fdd55156de2bafdd9b24292c01b6e1"
PROJECT = Path("zcu102", "project")
PLATFORM = PROJECT / vivado.PLATFORM
STAMP = PROJECT / "model.sha256"  # written last, so it also says that the build was whole
_INPUTS = PROJECT / "inputs.sha256"
# ADI's Makefile would take our variables for a configuration of its own, and build in another folder.
_MAKE_VARIABLES = ("MAKEFLAGS", "MFLAGS", "MAKEOVERRIDES", "ADI_PROJECT_DIR")
_ROM_FILE = re.compile(rb'\$readmem[hb]\s*\(\s*"([^"]+)"')


def adi_checkout_faults() -> list[str]:
    clone = f"git clone --branch {ADI_TAG} https://github.com/analogdevicesinc/hdl"
    if not (folder := os.environ.get("ADI_HDL_DIR")):
        return [f"ADI_HDL_DIR: the folder of ADI's HDL. Get it with `{clone}`."]
    if not Path(folder, "projects/daq3/zcu102/system_bd.tcl").is_file():
        return [f"ADI's HDL in ADI_HDL_DIR, which is {folder}. Get it with `{clone}`."]
    head = subprocess.run(["git", "-C", folder, "rev-parse", "HEAD"], capture_output=True, text=True)
    if head.stdout.strip() != ADI_COMMIT:
        found = f"at commit {head.stdout[:10]}" if not head.returncode else "not a git checkout"
        return [f"ADI's HDL at {ADI_TAG}; {folder} is {found}. Other releases differ in ports and DMA."]
    return []


def project_files(model: Model, build: Path) -> dict[str, bytes]:
    """All that Vivado reads of ours, by its path in the project. So no path is written into Tcl."""
    scripts = (*vivado.SCRIPTS, "system_bd.tcl", "crossings.xdc")
    files = {name: overlay.filled_in(name, model.link).encode() for name in scripts}
    with TemporaryDirectory() as scratch:
        made = Path(scratch)
        ours = [sources.write_formats(model, made), *sources.write_sources(model, made), sources.CELL]
        files |= {f"rtl/{path.name}": path.read_bytes() for path in ours}
    for kernel in CORE_KERNELS:
        files |= _kernel_files(build / "hls" / kernel.name)
    return files


def _kernel_files(project: Path) -> dict[str, bytes]:
    paths = (path for path in (project / vitis.VERILOG).iterdir() if path.suffix in (".v", ".vh", ".dat"))
    files = {path.name: path.read_bytes() for path in paths}
    for name, text in files.items():
        for rom in _ROM_FILE.findall(text):
            if Path(os.fsdecode(rom)).name not in files:
                raise DmfError(
                    f"{name} reads {os.fsdecode(rom)}, which is not in {project / vitis.VERILOG}. "
                    f"Delete {project.parent} and run `make hls`."
                )
    return {f"rtl/{name}": text for name, text in files.items()}


def _lay_out(files: dict[str, bytes], project: Path, adi_hdl: Path) -> None:
    shutil.rmtree(project, ignore_errors=True)
    (project / "rtl").mkdir(parents=True)
    for name, contents in files.items():
        (project / name).write_bytes(contents)
    common = project.parent / "common"  # ADI's block design sources ../common/daq3_bd.tcl
    common.unlink(missing_ok=True)
    common.symlink_to(adi_hdl / "projects" / "daq3" / "common")


def _make_library(adi_hdl: Path, environment: dict[str, str]) -> None:
    """ADI's Makefile keeps each IP that it has built."""
    if subprocess.run(["make", "lib"], cwd=adi_hdl / "projects/daq3/zcu102", env=environment).returncode:
        newest = sorted(adi_hdl.glob("library/**/*_ip.log"), key=lambda log: log.stat().st_mtime)[-1:]
        cause = logs.diagnosis(logs.lines_of(newest), "its messages are above")
        raise DmfError(
            f"ADI's IP library did not build: {cause} Each IP's log is under {adi_hdl / 'library'}."
        )


def _missing(build: Path) -> list[str]:
    missing = adi_checkout_faults()
    cure = f"Source settings64.sh of Vivado {TOOLS_VERSION}, licensed for the {DEVICE}."
    if not shutil.which(vivado.PROGRAM):
        missing.append(f"{vivado.PROGRAM} on PATH. {cure}")
    elif "ADI_IGNORE_VERSION_CHECK" not in os.environ and (found := vivado.version()) not in (
        None,
        TOOLS_VERSION,
    ):
        missing.append(f"the Vivado that ADI's design needs; the one on PATH is {found}. {cure}")
    if unbuilt := [k.name for k in CORE_KERNELS if not (build / "hls" / k.name / vitis.ACCEPTED).exists()]:
        missing.append(f"{', '.join(unbuilt)} from Vitis. With {vitis.PROGRAM} on PATH, run `make hls`.")
    return missing


def _strategy() -> str:
    strategy = os.environ.get("STRATEGY") or vivado.DEFAULT_STRATEGY
    if not re.fullmatch(r"[\w ]+", strategy, re.ASCII):
        raise DmfError(
            f"STRATEGY is {strategy!r}. It must name one of Vivado's, such as {vivado.DEFAULT_STRATEGY}."
        )
    return strategy


def main() -> None:
    build = command.build_parser(__doc__).parse_args().build.resolve()
    model, strategy = command.built_model(build), _strategy()
    if not runs_on_daq3(model.link):
        raise DmfError(
            f"the model's link has sample_rate_hz {model.link.sample_rate_hz:g}, and ADI's design runs "
            f"the DAQ3 at {DAQ3_RATE_HZ:g}. Use that rate, or put dmf_top in a design of your own."
        )
    command.require("build the bitstream", _missing(build))
    adi_hdl = Path(os.environ["ADI_HDL_DIR"]).resolve()
    environment = {name: value for name, value in os.environ.items() if name not in _MAKE_VARIABLES}
    environment["ADI_HDL_DIR"] = str(adi_hdl)

    files = project_files(model, build)
    inputs = stamps.digest(adi_hdl, sorted(files.items()))
    is_unchanged = stamps.holds(build / _INPUTS, inputs)
    if is_unchanged and stamps.holds(build / STAMP, model.digest) and (build / PLATFORM).exists():
        print(f"{build / PLATFORM} is up to date. Next: make sdcard")
        return
    if is_unchanged and vivado.is_synthesised(build / PROJECT):
        (build / STAMP).unlink(missing_ok=True)
        print("The sources have not changed, so their synthesis is kept.", flush=True)
    else:
        _make_library(adi_hdl, environment)
        _lay_out(files, build / PROJECT, adi_hdl)
        write_text(build / _INPUTS, inputs)
    vivado.run(build / PROJECT, strategy, environment)
    write_text(build / STAMP, model.digest)
    print(f"Built {build / PLATFORM}. Next: make sdcard")


if __name__ == "__main__":
    command.run(main)
