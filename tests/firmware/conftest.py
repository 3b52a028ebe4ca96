"""Stand-ins for what `make bitstream` and `make sdcard` need: Vivado, Vitis's Verilog and ADI's HDL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dmf.files.models import PACKAGED
from dmf_hls import vitis
from dmf_hls.catalogue import CORE_KERNELS
from firmware import bitstream

ADI_FILES = {
    "scripts/adi_env.tcl": "set ad_hdl_dir $::env(ADI_HDL_DIR)",
    "projects/daq3/zcu102/system_bd.tcl": "source ../common/daq3_bd.tcl",
    "projects/daq3/zcu102/Makefile": 'lib:\n\ttest -z "$(MAKEOVERRIDES)"\n',
} | dict.fromkeys(
    [
        "library/common/ad_iobuf.v",
        "projects/common/zcu102/zcu102_system_constr.xdc",
        "projects/daq3/common/daq3_bd.tcl",
        "projects/daq3/common/daq3_spi.v",
        "projects/daq3/zcu102/system_constr.xdc",
        "projects/daq3/zcu102/system_top.v",
        "projects/scripts/adi_board.tcl",
        "projects/scripts/adi_make_boot_bin.tcl",
        "projects/scripts/adi_project_xilinx.tcl",
    ],
    "",
)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def build(tmp_path, monkeypatch):
    """A build folder with the models alone, under a name that Tcl or a shell would trip on."""
    folder = tmp_path / "my [build] $x"
    shutil.copytree(PACKAGED, folder / "models")
    monkeypatch.setattr(sys, "argv", ["firmware", "--build", str(folder)])
    return folder


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a shell script on PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def program(name, script):
        write_files(tmp_path / "bin", {name: f"#!/bin/sh\n{script}\n"})
        (tmp_path / "bin" / name).chmod(0o755)

    return program


@pytest.fixture
def vivado(build, install, monkeypatch):
    """With the kernels as Vitis leaves them."""
    install("vivado", f'exec tclsh "{Path(__file__).with_name("vivado.tcl")}" "$@"')
    for name, value in {"VIVADO_RELEASE": "2023.2", "VIVADO_FAULT": "", "STRATEGY": ""}.items():
        monkeypatch.setenv(name, value)
    for kernel in CORE_KERNELS:
        made = {
            vitis.VERILOG / f"{kernel.name}.v": f'initial $readmemh("./{kernel.name}_rom.dat", rom);',
            vitis.VERILOG / f"{kernel.name}_rom.dat": "",
            vitis.ACCEPTED: "",
        }
        write_files(build / "hls" / kernel.name, made)


@pytest.fixture
def adi_hdl(tmp_path, monkeypatch):
    folder = tmp_path / "hdl"
    write_files(folder, ADI_FILES)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "release"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)
    monkeypatch.setattr(bitstream, "ADI_COMMIT", head.strip())
    monkeypatch.setenv("ADI_HDL_DIR", str(folder))
    return folder


@pytest.fixture
def calls(build):
    """What the last run of the stand-in Vivado logged: the arguments of each call of one command."""

    def logged(command, author="dmf"):
        lines = (build / bitstream.PROJECT / "calls.tsv").read_text().splitlines()
        return [line.split("\t")[2:] for line in lines if line.split("\t")[:2] == [author, command]]

    return logged
