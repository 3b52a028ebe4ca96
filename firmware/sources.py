"""The SystemVerilog of the whole receiver: the files that are written, and those made for a model."""

from pathlib import Path

from dmf.files.atomic import write_text
from dmf.golden.core.settings import QAM_ORDERS, Settings
from dmf.link.frame import PAYLOAD_SEED, PRBS_LAGS
from dmf.network.model import Model
from dmf_hls import constants, flow
from dmf_hls.catalogue import CORE_KERNELS
from dmf_host.register_field import build_values
from firmware import core_package, registers

TOP = "dmf_top"
CELL = registers.ROOT / "firmware" / "zcu102" / "dmf_cell.v"


def write_sources(model: Model, folder: Path) -> list[Path]:
    """All of `dmf_top` in the order to compile it in, except dmf_formats_pkg and the kernels."""
    return [*write_datapath_sources(model, folder), *write_fabric_sources(model, folder)]


def write_datapath_sources(model: Model, folder: Path) -> list[Path]:
    """The part of `write_sources` that is `dmf_core`."""
    package = folder / "dmf_core_pkg.sv"
    write_text(package, core_package.systemverilog(model.link))
    return [package, *_written("core"), *_written("solver"), *_written("canceller")]


def write_fabric_sources(model: Model, folder: Path) -> list[Path]:
    """The part of `write_sources` that lies around `dmf_core`."""
    package = folder / "dmf_build_pkg.sv"
    write_text(package, _build_package(model))
    return [package, *registers.write_rtl(folder), *_written("fabric")]


def write_formats(model: Model, folder: Path) -> Path:
    package = folder / flow.PACKAGE
    write_text(package, constants.systemverilog(model.link))
    return package


def write_with_kernel_ports(model: Model, folder: Path) -> list[Path]:
    """All that lint and Yosys need. The kernels' bindings stand in for them, since they have their ports."""
    names = ["dmf_kernel_binding", *(kernel.name for kernel in CORE_KERNELS)]
    bindings = [registers.ROOT / "sim" / "bindings" / f"{name}.sv" for name in names]
    return [write_formats(model, folder), *bindings, *write_sources(model, folder)]


def _written(part: str) -> list[Path]:
    """Packages come first."""
    files = (registers.ROOT / "firmware" / "rtl" / part).glob("*.sv")
    return sorted(files, key=lambda path: (not path.stem.endswith("_pkg"), path))


def _build_package(model: Model) -> str:
    settings = {qam: Settings.for_link(model.link.with_qam(qam)) for qam in QAM_ORDERS}
    values = {f"BUILT_{name.upper()}": value for name, value in build_values(model).items()} | {
        "QAM_CODE": settings[model.link.qam].qam_code,
        "PAYLOAD_SEED": PAYLOAD_SEED,
        "PRBS_FAR": PRBS_LAGS[0],
        "PRBS_NEAR": PRBS_LAGS[1],
    }
    lines = [f"  localparam int unsigned {name} = 32'd{value};\n" for name, value in values.items()]
    preambles = ",\n".join(f"    512'h{setting.preamble_word:0128x}" for setting in settings.values())
    return (
        f"{constants.NOTICE}package dmf_build_pkg;\n{''.join(lines)}"
        f"  localparam logic [511:0] PREAMBLES[3] = '{{\n{preambles}\n  }};\nendpackage\n"
    )
