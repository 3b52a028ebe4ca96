"""The Vitis path, with each project's own Tcl run under tclsh against stand-in commands."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from dmf.link.errors import DmfError
from dmf_hls import flow, vitis
from dmf_hls.catalogue import FIR, KERNELS
from dmf_hls.project import write_project


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    design, out = flow.load_design(), tmp_path_factory.mktemp("a [folder] $x")
    for name, kernel in KERNELS.items():
        write_project(out / name, kernel, design.link, design.network(kernel))
    return out


@pytest.fixture
def synthesise(projects, tmp_path, monkeypatch):
    script = shlex.quote(str(Path(__file__).with_name("stand_in_vitis.tcl")))
    (tmp_path / vitis.PROGRAM).write_text(f'#!/bin/sh\nexec tclsh {script} "$@"\n')
    (tmp_path / vitis.PROGRAM).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    def run(fault=""):
        monkeypatch.setenv("STAND_IN_FAULT", fault)
        lines = []
        flow.synthesise(flow.load_design().link, projects, lines.append)
        return "\n".join(lines)

    return run


def test_each_kernel_is_exported_and_its_figures_printed(synthesise, projects):
    assert synthesise().count("period 2.25 ns, interval 1, latency 11 clocks, 77 DSP, 1234 LUT.") == 4
    assert all((projects / name / vitis.IP / "component.xml").exists() for name in KERNELS)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dmf_fir interval", "dmf_fir missed its interval: a pipeline takes 2 clocks"),
        ("dmf_features interval", "dmf_features missed its interval"),
        ("dmf_fir clock", "dmf_fir missed its clock: it needs 12.5 ns, and has 3.243"),
        ("dmf_predictor clock", "dmf_predictor missed its clock: it needs 12.5 ns, and has 10.0"),
        ("dmf_paper_network error", "Vitis failed on dmf_paper_network: ERROR: .* Synthesizability"),
        ("dmf_features export", "Vitis failed on dmf_features: it exported no IP"),
        ("dmf_fir report", "cannot read Vitis's reports on dmf_fir"),
    ],
)
def test_a_miss_names_its_kernel_and_leaves_only_that_one_without_ip(synthesise, projects, fault, message):
    synthesise()
    with pytest.raises(DmfError, match=message) as caught:
        synthesise(fault)
    assert len(str(caught.value).splitlines()) == 1
    assert [name for name in KERNELS if not (projects / name / vitis.IP).exists()] == fault.split()[:1]


def test_ip_outlives_the_same_project_but_not_a_changed_one(synthesise, projects, tmp_path):
    synthesise()
    folder, link = shutil.copytree(projects / FIR.name, tmp_path / FIR.name), flow.load_design().link
    write_project(folder, FIR, link, None)
    assert (folder / vitis.IP).exists()
    write_project(folder, FIR, type(link)(span_symbols=6), None)
    assert not (folder / vitis.IP).exists()
