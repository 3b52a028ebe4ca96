"""`make sdcard`: BOOT.BIN and the device tree, for the boot partition of ADI's Kuiper Linux."""

import os
import shutil
import subprocess
import tarfile
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from dmf.files.atomic import replacing, write_text
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf_hls import logs, stamps
from dmf_hls.zcu102 import TOOLS_VERSION
from dmf_host.daq3 import ADC_DEVICE
from firmware import command, overlay
from firmware.bitstream import PLATFORM, STAMP, adi_checkout_faults

KUIPER_RELEASE = "2023_R2"
KUIPER_FOLDER = "zynqmp-zcu102-rev10-fmcdaq3"
_BUS = "/fpga-axi@0"
_ADC_NODE = f"{ADC_DEVICE}@{overlay.in_linux(overlay.ADC_ADDRESS):x}"
_LOADERS = {"u-boot*.elf": "u-boot.elf", "bl31*.elf": "bl31.elf"}


def check_device_tree(stock: Path) -> None:
    """Linux hangs on a cell that is not there, and reads old data from a DMA wrongly called coherent."""
    nodes = _listed("-l", stock, _BUS)
    if _ADC_NODE not in nodes:
        raise DmfError(
            f"{stock} has no node {_BUS}/{_ADC_NODE}. It must be the device tree in {KUIPER_FOLDER}."
        )
    ours = {f"{overlay.in_linux(address):x}" for address in overlay.ADI_ADDRESSES}
    lacking = [node for node in nodes if "@" in node and node.partition("@")[2].lower() not in ours]
    for node in (_BUS, *(f"{_BUS}/{node}" for node in nodes)):
        if "dma-coherent" in _listed("-p", stock, node):
            lacking.append(f"dma-coherent in {PurePosixPath(node).name}")
    if lacking:
        raise DmfError(
            f"{stock} is for another release of ADI's design. It has {', '.join(lacking)}, which this "
            f"bitstream lacks, so the board would not work. Write Kuiper Linux {KUIPER_RELEASE} to the card."
        )


def _listed(option: str, tree: Path, node: str) -> list[str]:
    """A node's children or properties, or none if it is not there."""
    return subprocess.run(["fdtget", option, tree, node], capture_output=True, text=True).stdout.split()


def make_device_tree(stock: Path, link: LinkConfig, work: Path) -> Path:
    """ADI's compiled tree for the DAQ3, with the core and its DMA added."""
    check_device_tree(stock)
    source, compiled, tree = work / "dmf.dtso", work / "dmf.dtbo", work / "system.dtb"
    write_text(source, overlay.filled_in(source.name, link))
    # The interrupt parent comes from the bus in the stock tree, which dtc cannot see.
    if (
        subprocess.run(["dtc", "-Wno-interrupts_property", "-O", "dtb", "-o", compiled, source]).returncode
        or subprocess.run(["fdtoverlay", "-i", stock, "-o", tree, compiled]).returncode
    ):
        raise DmfError(f"cannot add {source} to {stock}. The messages are above.")
    return tree


def make_boot_image(platform: Path, archive: Path, adi_hdl: Path, work: Path) -> Path:
    """Run ADI's script, which builds the first-stage loader and PMU firmware and joins all with bootgen.

    An image that was made from the same files is kept.
    """
    image, stamp, log = work / "image" / "BOOT.BIN", work / "inputs.sha256", work / "xsct.log"
    inputs = stamps.digest(platform.read_bytes(), archive.read_bytes())
    if image.exists() and stamps.holds(stamp, inputs):
        return image
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    shutil.copy(platform, work / "system_top.xsa")
    _extract_loaders(archive, work)
    script = adi_hdl / "projects/scripts/adi_make_boot_bin.tcl"
    print(f"Making BOOT.BIN; the log is {log}.", flush=True)
    with log.open("w") as output:
        xsct = ["xsct", str(script), "system_top.xsa", "u-boot.elf", "image", "bl31.elf"]
        run = subprocess.run(xsct, cwd=work, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if run.returncode or not image.exists():  # the script reports some failures only in words
        cause = logs.diagnosis(logs.lines_of([log]), "it gave no error")
        raise DmfError(f"xsct made no BOOT.BIN: {cause} See {log}.")
    write_text(stamp, inputs)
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
    elif not stamps.holds(build / STAMP, model_digest):
        missing.append("a bitstream for the present model; the one there is older. Run `make bitstream`.")
    for tools, cure in (
        (("xsct", "bootgen"), f"Source settings64.sh of Vitis {TOOLS_VERSION}."),
        (("xlsclients",), "xsct needs it: install your system's package x11-utils."),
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
    adi_hdl, work, card = Path(os.environ["ADI_HDL_DIR"]).resolve(), build / "zcu102", build / "sdcard"
    tree = make_device_tree(stock / "system.dtb", model.link, work / "tree")
    image = make_boot_image(build / PLATFORM, stock / "bootgen_sysfiles.tgz", adi_hdl, work / "boot")
    for made in (tree, image):  # only now, since this tree with another bitstream would hang the bus
        with replacing(card / made.name) as scratch:
            shutil.copy(made, scratch)
    print(f"Copy the two files in {card}, and zynqmp-common/Image, to the top of the boot partition.")


if __name__ == "__main__":
    command.run(main)
