import re

import pytest

from dmf.link.errors import DmfError
from firmware import sources
from firmware.registers import ROOT
from firmware.timing import BUS_MHZ, DATAPATH_MHZ, PARTS, place_and_route, synthesise

SAMPLES = """
module box (input logic clk, input logic [7:0] in, output logic [7:0] out);
  always_ff @(posedge clk) out <= '0;
endmodule

module samples (
    input logic adc_clk, s_axi_aclk,
    input logic [7:0] adc_a, adc_b,
    input logic [7:0] s_axi_in,
    output logic [7:0] adc_quotient,
    output logic [7:0] s_axi_out
);
  logic [7:0] boxed;
  box box (.clk(s_axi_aclk), .in(s_axi_in), .out(boxed));
  always_ff @(posedge adc_clk) adc_quotient <= adc_a / adc_b;
  always_ff @(posedge s_axi_aclk) s_axi_out <= s_axi_out ^ boxed;
endmodule

module unclocked (input logic a, output logic b);
  assign b = !a;
endmodule
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "samples.sv").write_text(SAMPLES)
    return [tmp_path / "samples.sv"]


def test_each_clock_gets_its_own_rate_target_and_worst_path(files, tmp_path):
    synthesise(files, "samples", tmp_path, ["box"])
    clocks = {clock.name: clock for clock in place_and_route("samples", tmp_path)[0]}
    slow, fast = clocks["adc_clk"], clocks["s_axi_aclk"]
    assert slow.achieved_mhz < slow.target_mhz == DATAPATH_MHZ
    assert fast.achieved_mhz > fast.target_mhz == BUS_MHZ
    assert slow.paths[0][0] == pytest.approx(1000 / slow.achieved_mhz, rel=0.01)
    assert "adc_quotient" in str(slow)


def test_a_stand_in_that_lets_synthesis_prune_is_refused(files, tmp_path, monkeypatch):
    constant = "module box (input clk, input [7:0] in, output [7:0] out); assign out = 0; endmodule"
    monkeypatch.setattr("firmware.timing.stand_in", lambda *_: constant)
    with pytest.raises(DmfError, match="pruned samples"):
        synthesise(files, "samples", tmp_path, ["box"])


def test_a_module_with_no_clock_is_refused(files, tmp_path):
    with pytest.raises(DmfError, match="no clock"):
        synthesise(files, "unclocked", tmp_path)


def test_what_the_top_leaves_out_is_used_only_inside_another_part():
    texts = {path.stem: path.read_text() for path in (ROOT / "firmware" / "rtl").rglob("*.sv")}
    assert PARTS[sources.TOP]
    for name in PARTS[sources.TOP]:
        users = {user for user, text in texts.items() if re.search(rf"^\s+{name} ", text, re.MULTILINE)}
        assert users
        assert all(PARTS.get(user) == () for user in users)
