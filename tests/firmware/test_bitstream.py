import os
import re
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from dmf.files.models import packaged_model, write_model
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf_hls import vitis, zcu102
from firmware import bitstream, overlay, sources

BOTH_RUNS = ["synth_1", "impl_1"]


def ports(verilog):
    return set(re.findall(r"^\s*(?:input|output)\b.*?(\w+),?\s*$", verilog.read_text(), re.MULTILINE))


def pins_of(cell, connections):
    return {
        end.removeprefix(f"{cell}/") for ends in connections for end in ends if end.startswith(f"{cell}/")
    }


def test_everything_that_is_missing_is_named_at_once(build, monkeypatch):
    monkeypatch.delenv("ADI_HDL_DIR", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(
        DmfError, match=r"(?s)ADI_HDL_DIR.*2023_R2_p1.*Vivado 2023.2.*dmf_predictor from Vitis"
    ):
        bitstream.main()
    shutil.rmtree(build / "models")
    with pytest.raises(DmfError, match="no model"):
        bitstream.main()


def test_a_link_at_another_sample_rate_is_refused(build):
    link = LinkConfig(sample_rate_hz=1e9, symbol_rate_hz=1e9 / 24)
    write_model(build / "models" / "dmf.safetensors", replace(packaged_model("dmf"), link=link))
    with pytest.raises(DmfError, match=r"sample_rate_hz 1e\+09"):
        bitstream.main()


def test_other_releases_and_a_kernel_with_a_fault_are_refused(build, vivado, adi_hdl, monkeypatch):
    monkeypatch.setattr(bitstream, "ADI_COMMIT", "0" * 40)
    monkeypatch.setenv("VIVADO_RELEASE", "2024.1")
    (build / "hls" / "dmf_fir" / vitis.ACCEPTED).unlink()
    with pytest.raises(DmfError, match=r"(?s)is at commit.*PATH is 2024.1.*- dmf_fir from Vitis.*`make hls`"):
        bitstream.main()


def test_the_tcl_adds_every_source_and_connects_every_pin(
    build, vivado, adi_hdl, calls, monkeypatch, tmp_path
):
    monkeypatch.setenv("MAKEFLAGS", " -- LINK=mine.toml")
    bitstream.main()
    assert (build / bitstream.STAMP).read_text() == packaged_model("dmf").digest
    needed = {path.name for path in sources.write_sources(packaged_model("dmf"), tmp_path)}
    needed |= {"dmf_formats_pkg.sv", "dmf_cell.v", "dmf_fir.v", "dmf_predictor_rom.dat", "crossings.xdc"}
    assert needed <= {name for (name,) in calls("add_files")}

    ((*_, module, cell),) = calls("create_bd_cell")
    assert f"module {module} (" in sources.CELL.read_text()
    streams = {port for port in ports(sources.CELL) if not port.startswith("s_axi_")}
    assert pins_of(cell, calls("ad_connect")) == streams
    clocks = {pin[0].removeprefix(f"i_system_wrapper/system_i/{cell}/") for pin in calls("get_pins")[:2]}
    assert clocks == {port for port in ports(sources.CELL) if port.endswith("clk")}
    assert [call[-1] for call in calls("set_max_delay")] == ["3.2", "3.2"]
    assert ["-id", "Synth 8-4445", "-new_severity", "ERROR"] in calls("set_msg_config")
    assert ["strategy", "Performance_ExplorePostRoutePhysOpt", "impl_1"] in calls("set_property")


@pytest.fixture
def attempt(build, vivado, adi_hdl, calls, monkeypatch):
    """Gives the runs that Vivado made. With `refusal`, it must end in that and leave no bitstream."""

    def run(fault="", says="", refusal=None):
        monkeypatch.setenv("VIVADO_FAULT", fault)
        monkeypatch.setenv("VIVADO_SAYS", says)
        if (build / bitstream.PROJECT).exists():
            (build / bitstream.PROJECT / "calls.tsv").write_text("")
        with pytest.raises(DmfError, match=refusal) if refusal else nullcontext():
            bitstream.main()
        assert (build / bitstream.PLATFORM).exists() == (build / bitstream.STAMP).exists() == (not refusal)
        return [name for (name,) in calls("run")]

    return run


def test_only_changed_sources_are_built_again(attempt, build):
    assert attempt() == BOTH_RUNS
    assert attempt() == []
    (build / "hls" / "dmf_predictor" / vitis.VERILOG / "dmf_predictor_rom.dat").write_text("05")
    assert attempt("timing", refusal="misses timing") == BOTH_RUNS


def test_after_a_timing_miss_only_another_strategy_runs_and_it_keeps_the_synthesis(
    attempt, calls, monkeypatch
):
    advice = "misses timing.*STRATEGY=Performance_ExtraTimingOpt"
    assert attempt("timing", refusal=advice) == BOTH_RUNS
    assert attempt(refusal=advice) == []
    monkeypatch.setenv("STRATEGY", "Performance_ExtraTimingOpt")
    assert attempt("timing", refusal="misses timing.*STRATEGY=Performance_Retiming") == ["impl_1"]
    monkeypatch.setenv("STRATEGY", "Performance_Retiming")
    assert attempt() == ["impl_1"]
    assert calls("set_property") == [["strategy", "Performance_Retiming", "impl_1"]]


def test_a_failed_run_gives_its_cause_and_is_where_the_next_try_begins(attempt):
    licence = "ERROR: [Common 17-345] A valid license was not found for feature 'Synthesis'"
    assert attempt("synth_1", licence, "17-345.* Set XILINXD_LICENSE_FILE") == ["synth_1"]
    assert attempt("impl_1", "ERROR: [Place 30-99] Placer failed", "no bitstream: ERROR: .Place") == BOTH_RUNS
    assert attempt() == ["impl_1"]


@pytest.mark.parametrize(
    ("fault", "says", "refusal"),
    [
        (
            "synth_1",
            "[Synth 8-4445] could not open $readmem data file 'a.dat'",
            "(?s)a.dat.*lose its weights",
        ),
        ("impl_1", "[Vivado 12-4739] No valid object(s) found [crossings.xdc:9]", "are not constrained"),
        ("impl_1", "[Vivado 12-4739] No valid object(s) found [adi.xdc:9]", None),
    ],
)
def test_a_warning_that_spoils_the_core_is_a_failure(attempt, fault, says, refusal):
    assert attempt(f"{fault} warns", f"CRITICAL WARNING: {says}", refusal) == BOTH_RUNS
    assert attempt(refusal=refusal) == []


def test_a_memory_that_became_flip_flops_is_pointed_out(attempt, capsys):
    attempt("synth_1 warns", "INFO: [Synth 8-5858] RAM rows_reg")
    assert (
        "flip-flops, which costs area and time: INFO: [Synth 8-5858] RAM rows_reg" in capsys.readouterr().out
    )


def test_what_can_be_seen_before_vivado_runs_leaves_the_last_bitstream(attempt, build, adi_hdl, monkeypatch):
    def refused(message):
        with pytest.raises(DmfError, match=message):
            bitstream.main()
        assert (build / bitstream.PLATFORM).exists()

    attempt()
    rom = build / "hls" / "dmf_fir" / vitis.VERILOG / "dmf_fir_rom.dat"
    rom.write_text("05")
    (adi_hdl / "projects/daq3/zcu102/Makefile").write_text("lib:\n\tfalse\n")
    (adi_hdl / "library/common/axi_dmac_ip.log").write_text("libtinfo.so.5: cannot open shared object file")
    refused("IP library did not build: libtinfo.* Install")
    rom.unlink()
    refused(r"dmf_fir.v reads \./dmf_fir_rom.dat, which is not in")
    monkeypatch.setenv("STRATEGY", "[exit]")
    refused("must name one of Vivado's")


@pytest.mark.skipif("ADI_HDL_DIR" not in os.environ, reason="needs ADI's HDL in ADI_HDL_DIR")
def test_the_overlay_fits_the_real_reference_design(vivado, install, calls):
    install("make", "true")
    bitstream.main()
    theirs = {end for ends in calls("ad_connect", "adi") for end in ends}
    theirs |= {end.replace("_reset", "_aresetn") for end in theirs}  # two outputs of one reset block
    assert {end for ends in calls("ad_connect") for end in ends if not end.startswith("dmf_")} <= theirs
    assert {clock for clock, _ in calls("ad_mem_hp2_interconnect")} <= theirs
    assert not calls("ad_mem_hp2_interconnect", "adi")
    for command, place in [("ad_cpu_interrupt", str), ("ad_cpu_interconnect", lambda at: int(at, 16) >> 16)]:
        taken = {place(call[0]) for call in calls(command, "adi")}
        assert len(taken) >= 4
        assert taken.isdisjoint(place(call[0]) for call in calls(command))
    assert len(calls("ad_cpu_interconnect", "adi") + calls("ad_cpu_interconnect")) <= 16  # one SmartConnect
    assert {int(call[0], 16) for call in calls("ad_cpu_interconnect", "adi")} == set(overlay.ADI_ADDRESSES)
    constraints = Path(os.environ["ADI_HDL_DIR"], "projects/daq3/zcu102/system_constr.xdc").read_text()
    assert 2 * float(re.search(r"rx_ref_clk +-period +(\S+)", constraints)[1]) == zcu102.ADC_PERIOD_NS

    dma = Path(os.environ["ADI_HDL_DIR"], "library/axi_dmac/axi_dmac.v")
    assert pins_of("dmf_dma", calls("ad_connect") + calls("ad_cpu_interrupt")) <= ports(dma)
    ((_, _, settings),) = calls("ad_ip_instance")
    assert set(settings.split()[::2]) <= set(re.findall(r"parameter (\w+)", dma.read_text()))
