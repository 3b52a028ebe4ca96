"""`make bitstream`: ADI's DAQ3 design for the ZCU102 with the core in it, built by Vivado."""

import math
import os
import shutil
import subprocess
from pathlib import Path

from dmf.files.atomic import write_text
from dmf.link.config import DAQ3_RATE_HZ
from dmf.link.errors import DmfError
from dmf.network.model import Model
from dmf_hls import vitis
from dmf_hls.catalogue import CORE_KERNELS
from firmware import command, sources

ADI_TAG = "2023_R2_p1"  # the last commit on the branch hdl_2023_r2
ADI_COMMIT = "d146370c10fdd55156de2bafdd9b24292c01b6e1"
VIVADO_VERSION = "2023.2"
OVERLAY = Path(__file__).parent / "zcu102"
PROJECT = Path("zcu102", "project")
PLATFORM = PROJECT / "dmf_zcu102.sdk" / "system_top.xsa"
STAMP = PROJECT / "model.sha256"  # written last, so it also says that the build was whole
# ADI's Makefile would take our variables for a configuration of its own, and build in another folder.
_MAKE_VARIABLES = ("MAKEFLAGS", "MFLAGS", "MAKEOVERRIDES", "ADI_PROJECT_DIR")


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


def lay_out_project(model: Model, build: Path, adi_hdl: Path) -> Path:
    """A fresh folder that holds all that Vivado reads of ours, so that no path is written into Tcl."""
    project = build / PROJECT
    shutil.rmtree(project, ignore_errors=True)
    rtl = project / "rtl"
    rtl.mkdir(parents=True)
    for name in ("system_project.tcl", "system_bd.tcl", "crossings.xdc"):
        shutil.copy(OVERLAY / name, project)
    ours = [sources.write_formats(model, rtl), *sources.write_sources(model, rtl), sources.CELL]
    kernels = [
        path for kernel in CORE_KERNELS for path in (build / "hls" / kernel.name / vitis.VERILOG).iterdir()
    ]
    for path in [*ours, *(path for path in kernels if path.suffix in (".v", ".vh", ".dat"))]:
        if path.parent != rtl:
            shutil.copy(path, rtl)
    common = project.parent / "common"  # ADI's block design sources ../common/daq3_bd.tcl
    common.unlink(missing_ok=True)
    common.symlink_to(adi_hdl / "projects" / "daq3" / "common")
    return project


def _missing(build: Path) -> list[str]:
    missing = adi_checkout_faults()
    if not shutil.which("vivado"):
        missing.append(
            f"vivado on PATH. Source settings64.sh of Vivado {VIVADO_VERSION}, licensed for the XCZU9EG."
        )
    # A kernel that missed its interval or clock keeps its Verilog, but has no IP.
    if unbuilt := [k.name for k in CORE_KERNELS if not (build / "hls" / k.name / vitis.IP).is_dir()]:
        missing.append(f"{', '.join(unbuilt)} from Vitis. With {vitis.PROGRAM} on PATH, run `make -B hls`.")
    return missing


def main() -> None:
    build = command.build_parser(__doc__).parse_args().build.resolve()
    model = command.built_model(build)
    if not math.isclose(model.link.sample_rate_hz, DAQ3_RATE_HZ, rel_tol=1e-3):
        raise DmfError(
            f"the model's link has sample_rate_hz {model.link.sample_rate_hz:g}, and ADI's design runs "
            f"the DAQ3 at {DAQ3_RATE_HZ:g}. Use that rate, or put dmf_top in a design of your own."
        )
    command.require("build the bitstream", _missing(build))
    adi_hdl = Path(os.environ["ADI_HDL_DIR"]).resolve()
    environment = {name: value for name, value in os.environ.items() if name not in _MAKE_VARIABLES}
    environment["ADI_HDL_DIR"] = str(adi_hdl)
    project = lay_out_project(model, build, adi_hdl)

    if subprocess.run(["make", "lib"], cwd=adi_hdl / "projects/daq3/zcu102", env=environment).returncode:
        raise DmfError(f"ADI's IP library did not build. Each IP's log is under {adi_hdl / 'library'}.")
    vivado = ["vivado", "-mode", "batch", "-source", "system_project.tcl"]
    if subprocess.run(vivado, cwd=project, env=environment).returncode or not (build / PLATFORM).exists():
        if any(project.glob("*.sdk/system_top_bad_timing.xsa")):
            raise DmfError(f"the design misses timing. The paths are in {project / 'timing_impl.log'}.")
        raise DmfError(f"Vivado made no bitstream. See {project / 'vivado.log'}.")
    write_text(build / STAMP, model.digest)
    print(f"Built {build / PLATFORM}. Next: make sdcard")


if __name__ == "__main__":
    command.run(main)
