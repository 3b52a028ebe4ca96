"""The Vitis path, with each project's own Tcl run under tclsh against stand-in commands."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf_hls import flow, vitis
from dmf_hls.catalogue import CORE_KERNELS, FEATURES, FIR, KERNELS, PREDICTOR
from dmf_hls.counts import Counts, write_counts
from dmf_hls.logs import CSIM_VARIABLE
from dmf_hls.project import write_project

CORE = [kernel.name for kernel in CORE_KERNELS]


@pytest.fixture(scope="module")
def design():
    return flow.load_design()


@pytest.fixture(scope="module")
def written(design, tmp_path_factory):
    out = tmp_path_factory.mktemp("a [folder] $x")
    for name, kernel in KERNELS.items():
        write_project(out / name, kernel, design.link, design.network(kernel))
    write_counts(out / FEATURES.name, Counts(22, 6, 2, 1200, FEATURES.clock_hz(design.link)))
    return out


@pytest.fixture
def projects(written):
    for name in KERNELS:
        shutil.rmtree(written / name / vitis.WORKSPACE, ignore_errors=True)
    return written


@pytest.fixture
def install(tmp_path, monkeypatch):
    def version(name):
        script = shlex.quote(str(Path(__file__).with_name("stand_in_vitis.tcl")))
        (tmp_path / name).mkdir()
        (tmp_path / name / vitis.PROGRAM).write_text(f'#!/bin/sh\nexec tclsh {script} "$@"\n')
        (tmp_path / name / vitis.PROGRAM).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / name), prepend=os.pathsep)

    return version


@pytest.fixture
def synthesise(design, projects, install, monkeypatch):
    install("2023.2")

    def run(fault=""):
        monkeypatch.setenv("STAND_IN_FAULT", fault)
        (projects / "runs.txt").write_text("")
        lines = []
        flow.synthesise(design.link, projects, lines.append)
        return "\n".join(lines)

    return run


def ran(projects):
    return (projects / "runs.txt").read_text().split()


def accepted(projects):
    return [name for name in KERNELS if (projects / name / vitis.ACCEPTED).exists()]


def test_each_kernel_is_exported_and_its_figures_printed(synthesise, projects):
    said = synthesise()
    assert "period 2.25 ns, interval 1, latency 11 clocks, 77 DSP, 1234 LUT." in said
    assert said.count("Vitis estimates") == 4
    assert "Warning" not in said
    assert accepted(projects) == list(KERNELS)
    assert all((projects / name / vitis.IP / "component.xml").exists() for name in KERNELS)


def test_vitis_aims_at_the_period_that_vivado_will_check():
    assert "-period 3.2 " in vitis.script(FIR, LinkConfig())
    assert "-period 10.0 " in vitis.script(PREDICTOR, LinkConfig())
    assert "-period 4.0 " in vitis.script(FIR, LinkConfig(sample_rate_hz=1e9, symbol_rate_hz=1e9 / 24))


def test_vitiss_own_c_simulation_runs_only_when_asked_for(synthesise, monkeypatch):
    monkeypatch.setenv(CSIM_VARIABLE, "1")
    with pytest.raises(DmfError, match=f"relr.dyn.* Unset {CSIM_VARIABLE}"):
        synthesise()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dmf_fir interval", "dmf_fir missed its interval: a pipeline takes 2 clocks"),
        ("dmf_features interval", "dmf_features missed its interval"),
        ("dmf_fir latency 41", "dmf_fir takes 43 clocks with its ports, and the core allows 42"),
        ("dmf_features call 60065", "60065 clocks for a block, and one comes every 60064"),
        ("dmf_predictor latency 1600", "would give its taps 20.9 microseconds after a block"),
        ("dmf_predictor error", "Vitis failed on dmf_predictor: ERROR: .* Synthesizability"),
        ("dmf_fir part", "is not installed. Add Zynq UltraScale"),
        ("dmf_features export", "Vitis failed on dmf_features: it exported no IP"),
        ("dmf_fir report", "cannot read Vitis's reports on dmf_fir"),
    ],
)
def test_a_fault_names_its_kernel_and_refuses_only_that_one(synthesise, projects, fault, message):
    with pytest.raises(DmfError, match=message) as caught:
        synthesise(fault)
    assert len(str(caught.value).splitlines()) == 1
    assert ran(projects) == CORE
    assert accepted(projects) == [name for name in CORE if name != fault.split()[0]]


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ("dmf_fir clock", "dmf_fir may miss its clock: Vitis estimates 12.5 ns, and it has 3.2."),
        ("dmf_predictor clock", "dmf_predictor may miss its clock: Vitis estimates 12.5 ns, and it has 10.0"),
        ("dmf_predictor interval", "dmf_predictor missed its interval"),
        ("dmf_features latency undef", "Vitis gives no latency for dmf_features"),
        ("dmf_features latency 61201", "dmf_features may end 1201 clocks after its block"),
        ("dmf_paper_network error", "Vitis failed on dmf_paper_network"),
    ],
)
def test_a_doubt_or_the_papers_network_holds_up_no_bitstream(synthesise, projects, fault, warning):
    assert f"Warning: {warning}" in synthesise(fault)
    assert accepted(projects)[:3] == CORE


@pytest.mark.parametrize("fault", ["dmf_fir latency 40", "dmf_features call 60064"])
def test_a_kernel_just_within_its_limit_passes(synthesise, fault):
    assert "Warning" not in synthesise(fault)


def test_a_second_try_runs_only_what_failed(synthesise, projects):
    with pytest.raises(DmfError):
        synthesise("dmf_features error")
    synthesise()
    assert ran(projects) == ["dmf_features", "dmf_paper_network"]
    assert synthesise().count("Vitis estimates") == 4
    assert ran(projects) == []


def test_a_miss_is_reported_again_without_running_vitis(synthesise, projects):
    for kernels in (CORE, []):
        with pytest.raises(DmfError, match="dmf_fir missed its interval"):
            synthesise("dmf_fir interval")
        assert ran(projects) == kernels


def test_only_a_changed_project_or_another_vitis_is_run_again(synthesise, projects, design, install):
    synthesise()
    write_project(projects / PREDICTOR.name, PREDICTOR, design.link, design.network(PREDICTOR))
    write_project(projects / FIR.name, FIR, LinkConfig(span_symbols=6), None)
    assert not (projects / FIR.name / vitis.IP).exists()
    write_project(projects / FIR.name, FIR, design.link, None)
    synthesise()
    assert ran(projects) == [FIR.name]
    install("2024.1")
    synthesise()
    assert ran(projects) == list(KERNELS)
