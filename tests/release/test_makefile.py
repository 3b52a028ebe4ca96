import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_an_option_does_not_override_the_makefiles_of_tools(tmp_path):
    (tmp_path / "inner.mk").write_text("LINK = linker\nshow:\n\t@echo $(LINK)\n")
    (tmp_path / "probe.mk").write_text(f"probe:\n\t@echo $$LINK; make -s -f {tmp_path}/inner.mk\n")
    command = ["make", "-s", "-f", "Makefile", "-f", tmp_path / "probe.mk", "probe", "LINK=my link.toml"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).splitlines() == ["my link.toml", "linker"]


def test_finding_vitis_builds_the_kernels_again_and_trains_nothing(tmp_path):
    log, tools, build = tmp_path / "log", tmp_path / "bin", tmp_path / "build"
    tools.mkdir()
    (tools / "dmf").write_text(f'#!/bin/sh\necho $1 >> "{log}"\nmkdir -p "{build}/models" "{build}/hls"\n')
    (tools / "dmf").chmod(0o755)

    def steps():
        log.write_text("")
        options = [
            f"BUILD={build}",
            f"DMF={tools}/dmf",
            "LINK=",
            "-o",
            ".venv/.ready",
            "-o",
            ".venv/.compiled",
        ]
        path = os.pathsep.join([str(tools), os.defpath])
        subprocess.run(
            [shutil.which("make"), "-s", "hls", *options], cwd=ROOT, env={"PATH": path}, check=True
        )
        return log.read_text().split()

    assert steps() == ["train", "hls"]
    assert steps() == []
    shutil.copy(tools / "dmf", tools / "vitis-run")
    assert steps() == ["hls"]
    assert steps() == []
