import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from dmf.files.models import packaged_model, write_model
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf_hls import vitis
from firmware import bitstream, sources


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


def test_another_release_and_a_kernel_that_missed_timing_are_refused(build, vivado, adi_hdl, monkeypatch):
    monkeypatch.setattr(bitstream, "ADI_COMMIT", "0" * 40)
    shutil.rmtree(build / "hls" / "dmf_fir" / vitis.IP)
    with pytest.raises(DmfError, match=r"(?s)is at commit.*- dmf_fir from Vitis"):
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


def test_a_timing_miss_leaves_nothing_that_could_be_booted(build, vivado, adi_hdl, monkeypatch):
    bitstream.main()
    monkeypatch.setenv("MISS_TIMING", "1")
    with pytest.raises(DmfError, match="misses timing"):
        bitstream.main()
    assert not (build / bitstream.PLATFORM).exists()
    assert not (build / bitstream.STAMP).exists()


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

    dma = Path(os.environ["ADI_HDL_DIR"], "library/axi_dmac/axi_dmac.v")
    assert pins_of("dmf_dma", calls("ad_connect") + calls("ad_cpu_interrupt")) <= ports(dma)
    ((_, _, settings),) = calls("ad_ip_instance")
    assert set(settings.split()[::2]) <= set(re.findall(r"parameter (\w+)", dma.read_text()))
