"""`make sdcard`: BOOT.BIN and the device tree, for the boot partition of ADI's Kuiper Linux."""

import os
import shutil
import subprocess
import tarfile
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from string import Template

from dmf.files.atomic import replacing
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from firmware import command
from firmware.bitstream import OVERLAY, PLATFORM, STAMP, VIVADO_VERSION, adi_checkout_faults

KUIPER_RELEASE = "2023_R2"
KUIPER_FOLDER = "zynqmp-zcu102-rev10-fmcdaq3"
_ADC_NODE = "/fpga-axi@0/axi-ad9680-hpc@84a10000"
_LOADERS = {"u-boot*.elf": "u-boot.elf", "bl31*.elf": "bl31.elf"}


def make_device_tree(stock: Path, link: LinkConfig, work: Path) -> Path:
    """ADI's compiled tree for the DAQ3, with the core and its DMA added."""
    if subprocess.run(["fdtget", stock, _ADC_NODE, "compatible"], capture_output=True).returncode:
        raise DmfError(f"{stock} has no node {_ADC_NODE}. It must be the device tree in {KUIPER_FOLDER}.")
    template = Template((OVERLAY / "dmf.dtso").read_text())
    source, overlay, tree = work / "dmf.dtso", work / "dmf.dtbo", work / "system.dtb"
    source.write_text(template.substitute(symbol_rate_hz=round(link.symbol_rate_hz)))
    # The interrupt parent comes from the bus in the stock tree, which dtc cannot see.
    subprocess.run(["dtc", "-Wno-interrupts_property", "-O", "dtb", "-o", overlay, source], check=True)
    subprocess.run(["fdtoverlay", "-i", stock, "-o", tree, overlay], check=True)
    return tree


def make_boot_image(platform: Path, archive: Path, adi_hdl: Path, work: Path) -> Path:
    """Run ADI's script, which builds the first-stage loader and PMU firmware and joins all with bootgen."""
    shutil.copy(platform, work / "system_top.xsa")
    _extract_loaders(archive, work)
    script = adi_hdl / "projects/scripts/adi_make_boot_bin.tcl"
    run = subprocess.run(["xsct", script, "system_top.xsa", "u-boot.elf", "image", "bl31.elf"], cwd=work)
    image = work / "image" / "BOOT.BIN"
    if run.returncode or not image.exists():  # the script reports some failures only in words
        raise DmfError(f"xsct made no {image}. Its messages are above.")
    return image


def _extract_loaders(archive: Path, folder: Path) -> None:
    try:
        with tarfile.open(archive) as files:
            for pattern, name in _LOADERS.items():
                found = [f for f in files if f.isfile() and fnmatch(PurePosixPath(f.name).name, pattern)]
                if len(found) != 1 or not (contents := files.extractfile(found[0])):
                    raise DmfError(f"{archive} holds {len(found)} files named {pattern}; it must hold one.")
                (folder / name).write_bytes(contents.read())
    except (tarfile.TarError, EOFError):
        raise DmfError(f"{archive} is not a whole tar archive. Copy it from the SD card again.") from None


def _missing(build: Path, model_digest: str) -> list[str]:
    missing = adi_checkout_faults()
    if not (build / PLATFORM).exists():
        missing.append(f"the bitstream, {build / PLATFORM}. Run `make bitstream`.")
    elif not (build / STAMP).exists() or (build / STAMP).read_text() != model_digest:
        missing.append("a bitstream for the present model; the one there is older. Run `make bitstream`.")
    for tools, cure in (
        (("xsct", "bootgen"), f"Source settings64.sh of Vitis {VIVADO_VERSION}."),
        (("dtc", "fdtget", "fdtoverlay"), "Run `make setup`."),
    ):
        if absent := [tool for tool in tools if not shutil.which(tool)]:
            missing.append(f"{', '.join(absent)} on PATH. {cure}")
    if not (boot := os.environ.get("KUIPER_BOOT")):
        missing.append(f"KUIPER_BOOT: the mounted boot partition of ADI's Kuiper Linux {KUIPER_RELEASE}.")
    else:
        wanted = [Path(boot, KUIPER_FOLDER, name) for name in ("system.dtb", "bootgen_sysfiles.tgz")]
        missing += [f"{path}, from Kuiper Linux {KUIPER_RELEASE}." for path in wanted if not path.is_file()]
    return missing


def main() -> None:
    build = command.build_parser(__doc__).parse_args().build.resolve()
    model = command.built_model(build)
    command.require("make the SD card's files", _missing(build, model.digest))
    stock = Path(os.environ["KUIPER_BOOT"], KUIPER_FOLDER).resolve()
    adi_hdl, work, card = (
        Path(os.environ["ADI_HDL_DIR"]).resolve(),
        build / "zcu102" / "boot",
        build / "sdcard",
    )
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    tree = make_device_tree(stock / "system.dtb", model.link, work)
    image = make_boot_image(build / PLATFORM, stock / "bootgen_sysfiles.tgz", adi_hdl, work)
    for made in (tree, image):  # only now, since this tree with another bitstream would hang the bus
        with replacing(card / made.name) as scratch:
            shutil.copy(made, scratch)
    print(f"Copy the two files in {card}, and zynqmp-common/Image, to the top of the boot partition.")


if __name__ == "__main__":
    command.run(main)
