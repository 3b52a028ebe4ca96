"""RTL=vitis, tried on a stand-in that is laid out as Vitis lays out its Verilog. It is not a kernel."""

from dataclasses import replace

import numpy as np
import pytest

from dmf.golden.formats import VALUE_WORD
from dmf.link.errors import DmfError
from dmf_hls import vitis
from dmf_hls.catalogue import PAPER_NETWORK
from dmf_hls.vectors import Vectors
from sim.design import design
from sim.kernels.streams import Play, check

STAND_IN = {
    "dmf_paper_network.v": """`timescale 1 ns / 1 ps
module dmf_paper_network (ap_clk, ap_rst_n, s_axis_TDATA, s_axis_TVALID, s_axis_TREADY,
                          m_axis_TDATA, m_axis_TVALID, m_axis_TREADY);
  input ap_clk, ap_rst_n, s_axis_TVALID, m_axis_TREADY;
  input [31:0] s_axis_TDATA;
  output s_axis_TREADY;
  output reg m_axis_TVALID;
  output reg [31:0] m_axis_TDATA;
  reg [7:0] rom [0:0];
  initial #0 $readmemh("./dmf_paper_network_ROM.dat", rom);
  `include "dmf_paper_network_ready.vh"
  always @(posedge ap_clk) {m_axis_TVALID, m_axis_TDATA} <= {s_axis_TVALID & ap_rst_n, s_axis_TDATA + rom[0]};
endmodule
""",
    "dmf_paper_network_ready.vh": "assign s_axis_TREADY = 1;\n",
    "dmf_paper_network_ROM.dat": "05\n",
}


def test_the_same_bench_runs_on_vitiss_files_or_says_that_they_are_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("RTL", "vitis")
    chosen, values = replace(design(), projects=tmp_path), np.arange(16)
    play = Play(Vectors(VALUE_WORD.pack_words(value=values), VALUE_WORD.pack_words(value=values + 5)))
    with pytest.raises(DmfError, match="RTL=vitis needs the Verilog that Vitis writes"):
        check(chosen, PAPER_NETWORK, play)
    folder = tmp_path / PAPER_NETWORK.name / vitis.VERILOG
    folder.mkdir(parents=True)
    for name, text in STAND_IN.items():
        (folder / name).write_text(text)
    check(chosen, PAPER_NETWORK, play)
