import json

import pytest

from dmf.link.errors import DmfError
from firmware import sources
from firmware.fixture import FIXTURE
from firmware.hierarchy import parents
from firmware.timing import BUS_MHZ, DATAPATH_MHZ, PARTS, place_and_route, synthesise

MULTIPLY_NS = 3.0  # in nextpnr's tables for this speed grade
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

module product (input logic clk, input logic signed [17:0] a, b, output logic signed [35:0] p);
  logic signed [17:0] x, y;
  always_ff @(posedge clk) begin
    x <= a;
    y <= a[0] ? '0 : b;
    p <= x * y;
  end
endmodule

module lookup (input logic clk, input logic [9:0] at, input logic [17:0] in, output logic [17:0] held, gated);
  logic [17:0] first[1024], second[1024], first_word, second_word;
  always_ff @(posedge clk) begin
    first[at] <= in;
    second[at] <= ~in;
    first_word <= first[at];
    second_word <= second[at];
    held <= first_word;
    if (in[0]) gated <= second_word;
  end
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


def settings_of(kind, folder):
    cells = json.loads((folder / "netlist.json").read_text())["modules"][FIXTURE]["cells"].values()
    return [cell["parameters"] for cell in cells if cell["type"] == kind]


def test_a_ram_takes_only_a_register_that_loads_on_every_clock(files, tmp_path):
    synthesise(files, "lookup", tmp_path)
    assert sorted(settings["REGMODE_A"] for settings in settings_of("DP16KD", tmp_path)) == [
        "NOREG",
        "OUTREG",
    ]


def test_a_multiplier_takes_its_input_registers_and_is_still_timed(files, tmp_path):
    synthesise(files, "product", tmp_path)
    (settings,) = settings_of("MULT18X18D", tmp_path)
    assert {name for name in settings if name.endswith("_CLK")} == {"REG_INPUTA_CLK", "REG_INPUTB_CLK"}
    (clock,) = place_and_route("product", tmp_path)[0]
    assert MULTIPLY_NS < 1000 / clock.achieved_mhz < 2 * MULTIPLY_NS


def test_a_stand_in_that_lets_synthesis_prune_is_refused(files, tmp_path, monkeypatch):
    constant = "module box (input clk, input [7:0] in, output [7:0] out); assign out = 0; endmodule"
    monkeypatch.setattr("firmware.timing.stand_in", lambda *_: constant)
    with pytest.raises(DmfError, match="pruned samples"):
        synthesise(files, "samples", tmp_path, ["box"])


def test_a_module_with_no_clock_is_refused(files, tmp_path):
    with pytest.raises(DmfError, match="no clock"):
        synthesise(files, "unclocked", tmp_path)


def test_what_the_top_leaves_out_is_used_only_inside_another_part():
    assert PARTS[sources.TOP]
    for name in PARTS[sources.TOP]:
        assert {PARTS.get(user) for user in parents(name)} == {()}
