import shutil
import subprocess
import tarfile

import pytest

from dmf.link.errors import DmfError
from firmware import bitstream, sdcard

STOCK_TREE = """/dts-v1/;
/ {
    #address-cells = <2>;
    #size-cells = <2>;
    gic: interrupt-controller { interrupt-controller; #interrupt-cells = <3>; };
    fpga-axi@0 {
        compatible = "simple-bus";
        interrupt-parent = <&gic>;
        #address-cells = <1>;
        #size-cells = <1>;
        ranges = <0 0 0 0xffffffff>;
        axi-ad9680-hpc@84a10000 { compatible = "adi,axi-ad9680-1.0"; reg = <0x84a10000 0x10000>; };
        dma-controller@9c400000 { compatible = "adi,axi-dmac-1.00.a"; reg = <0x9c400000 0x10000>; };
    };
};
"""
BUS = "/fpga-axi@0"


def compile_tree(source, target):
    subprocess.run(["dtc", "-q", "-I", "dts", "-O", "dtb", "-o", target], input=source, text=True, check=True)


def get(tree, node, key):
    return [int(cell) for cell in subprocess.check_output(["fdtget", "-t", "u", tree, node, key]).split()]


@pytest.fixture
def card(tmp_path, monkeypatch, vivado, adi_hdl, install):
    """Kuiper's folder for the DAQ3, after a bitstream has been built."""
    folder = tmp_path / "BOOT" / sdcard.KUIPER_FOLDER
    folder.mkdir(parents=True)
    compile_tree(STOCK_TREE, folder / "system.dtb")
    with tarfile.open(folder / "bootgen_sysfiles.tgz", "w:gz") as archive:
        for name in ("fsbl.elf", "u-boot_xilinx_zynqmp_zcu102_revA.elf", "bl31.elf"):
            (tmp_path / name).write_text(name[:4])
            archive.add(tmp_path / name, f"./{name}")
    monkeypatch.setenv("KUIPER_BOOT", str(folder.parent))
    install("bootgen", "true")
    install("xlsclients", "true")
    install("xsct", 'mkdir "$4" && cat "$1" "$2" "$3" "$5" > "$4/BOOT.BIN"')
    bitstream.main()
    return folder


def test_everything_that_is_missing_is_named_at_once(build, monkeypatch):
    for name in ("ADI_HDL_DIR", "KUIPER_BOOT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(
        DmfError, match=r"(?s)ADI_HDL_DIR.*make bitstream.*xsct, bootgen.*xlsclients.*dtc.*2023_R2"
    ):
        sdcard.main()


def test_the_device_tree_agrees_with_the_block_design(build, card, calls, capfd):
    sdcard.main()
    assert "Warning" not in capfd.readouterr().err
    assert (build / "sdcard" / "BOOT.BIN").read_text() == "u-bobl31"

    tree = build / "sdcard" / "system.dtb"
    addresses = {cell: int(address, 16) for address, cell in calls("ad_cpu_interconnect")}
    core_at, dma_at = addresses["dmf_core"] + 0x4000_0000, addresses["dmf_dma"] + 0x2000_0000
    core, dma = f"{BUS}/dmf-core@{core_at:x}", f"{BUS}/dma-controller@{dma_at:x}"
    assert get(tree, core, "reg") == [core_at, 0x10000]
    assert get(tree, dma, "reg")[0] == dma_at
    ((line, _, _),) = calls("ad_cpu_interrupt")
    assert get(tree, dma, "interrupts") == [0, 104 + int(line.removeprefix("ps-")) - 8, 4]
    assert get(tree, core, "dmas") == [*get(tree, dma, "phandle"), 0]
    assert get(tree, core, "clocks") == get(tree, "/dmf-symbol-clock", "phandle")
    assert get(tree, "/dmf-symbol-clock", "clock-frequency") == [51_388_889]
    assert get(tree, BUS, "interrupt-parent") == get(tree, "/interrupt-controller", "phandle")


def test_the_boot_image_is_made_again_only_for_another_bitstream(build, card, install):
    sdcard.main()
    shutil.rmtree(build / "sdcard")
    install("xsct", 'mkdir "$4" && cat "$2" > "$4/BOOT.BIN"')
    sdcard.main()
    assert (build / "sdcard" / "BOOT.BIN").read_text() == "u-bobl31"
    (build / bitstream.PLATFORM).write_text("new")
    sdcard.main()
    assert (build / "sdcard" / "BOOT.BIN").read_text() == "new"


def test_each_wrong_input_is_named_and_leaves_no_file(build, card, install):
    def refused(message):
        with pytest.raises(DmfError, match=message):
            sdcard.main()
        assert not list((build / "sdcard").glob("*"))

    install("xsct", "echo ERROR: it went wrong")
    refused("xsct made no BOOT.BIN: ERROR: it went wrong")
    install("xsct", "echo ERROR: Xvfb is not available on the system; exit 1")
    refused("Install your system's package xvfb")
    archive = card / "bootgen_sysfiles.tgz"
    archive.write_bytes(archive.read_bytes()[:100])
    refused("not a whole tar archive")
    tarfile.open(archive, "w:gz").close()
    refused("0 files named u-boot")
    install("fdtoverlay", "exit 1")
    refused("cannot add")
    compile_tree(STOCK_TREE.replace("dma-controller@9c40", "axi-data-offload-tx@9c43"), card / "system.dtb")
    refused("It has axi-data-offload-tx@9c430000, .* Write Kuiper Linux 2023_R2")
    compile_tree(STOCK_TREE.replace("reg = <0x9c4", "dma-coherent; reg = <0x9c4"), card / "system.dtb")
    refused("It has dma-coherent in dma-controller@9c400000")
    compile_tree(STOCK_TREE.replace("ad9680-hpc", "ad9361"), card / "system.dtb")
    refused("has no node")
    (build / bitstream.STAMP).write_text("another model")
    refused("the one there is older")
