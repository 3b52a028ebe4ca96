"""The link, models and HLS projects that the benches test.

They are those under $DMF_BUILD, as `make sim` sets it. Otherwise they come from the packaged models.
"""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from dmf.link.errors import DmfError
from dmf.network.model import Model
from dmf_hls import constants, csim, flow, vitis
from dmf_hls.catalogue import KERNELS
from dmf_hls.project import project_files, write_files
from sim.cache import ROOT, cached

BINDINGS = ROOT / "sim" / "bindings"


@dataclass(frozen=True)
class Design(flow.Design):
    """`projects` is what `dmf hls` wrote. Without it, each project is generated when it is first needed."""

    projects: Path | None = None

    def model(self, kind: str) -> Model:
        return self.models[kind]

    @cached_property
    def package(self) -> Path:
        """dmf_formats_pkg.sv"""
        return generated("package", {flow.PACKAGE: constants.systemverilog(self.link)}) / flow.PACKAGE

    def project(self, name: str) -> Path:
        if self.projects:
            return self.projects / name
        return generated(name, project_files(KERNELS[name], self.link, self.network(KERNELS[name])))

    def library(self, name: str) -> Path:
        """The kernel's C++, compiled for its DPI-C binding."""
        project, bridge = self.project(name), BINDINGS / "bridge.cpp"
        kernel, flags = KERNELS[name], ["-O2", "-shared", "-fPIC", "-fvisibility=hidden"]
        sources = sorted(path for path in project.rglob("*") if path.suffix in (".h", ".cpp"))
        sources = [path for path in sources if not path.is_relative_to(project / vitis.WORKSPACE)]

        def make(folder: Path) -> None:
            csim.compile_project(project, kernel, bridge, folder / "kernel.so", flags)

        weights_from = str(project) if kernel.model_kind else ""
        return cached(f"lib{name}", [*sources, bridge, flags, weights_from], make) / "kernel.so"

    def vitis_verilog(self, name: str) -> list[Path]:
        """Every file that Vitis wrote for a kernel: modules, their includes and their ROMs' contents."""
        folder = (self.projects or ROOT / "build" / "hls") / name / vitis.VERILOG
        if not self.projects or not (folder / f"{name}.v").is_file():
            raise DmfError(
                f"RTL=vitis needs the Verilog that Vitis writes, {folder / name}.v. "
                f"With {vitis.PROGRAM} on PATH, run `make sim RTL=vitis`."
            )
        return sorted(path for path in folder.iterdir() if path.is_file())


@cache
def design() -> Design:
    build = Path(os.environ["DMF_BUILD"]).resolve() if os.environ.get("DMF_BUILD") else None
    loaded = flow.load_design(build and build / "models")
    return Design(loaded.link, loaded.models, build and build / "hls")


def generated(name: str, files: dict[str, str]) -> Path:
    return cached(name, files.items(), lambda folder: write_files(folder, files))
