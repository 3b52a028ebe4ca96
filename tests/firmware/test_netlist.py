import pytest

from dmf.link.errors import DmfError
from firmware.netlist import synthesise

SAMPLES = """
module box (input logic ap_clk, input logic [5:0] in, output logic [5:0] out);
  assign out = in;
endmodule

module samples (
    input logic clk, other_clk,
    input logic [63:0] a, b,
    input logic [215:0] wide,
    output logic [63:0] sum,
    output logic [44:0] product,
    output logic [35:0] from_block,
    output logic [7:0] delayed,
    output logic parity, from_lut_ram, after_box, sum_parity, word_caught, stray, stray_enable_caught
);
  logic [35:0] block[1024];
  logic small_ram[64];
  logic [7:0] delay_line[4096];
  logic [5:0] boxed;
  box box (.ap_clk(clk), .in(a[5:0] ^ b[5:0]), .out(boxed));

  always_ff @(posedge clk) begin
    sum <= a + b;
    parity <= ^wide;
    sum_parity <= ^(16'(a[15:0] - b[15:0]));
    product <= signed'(a[26:0]) * signed'(b[17:0]);
    block[a[9:0]] <= b[35:0];
    from_block <= block[a[19:10]];
    delay_line[a[11:0]] <= b[7:0];
    delayed <= delay_line[a[11:0]];
    small_ram[a[5:0]] <= b[0];
    from_lut_ram <= small_ram[b[5:0] ^ a[11:6]] ^ b[7];
    after_box <= ^boxed;
  end
  always_ff @(posedge other_clk) begin
    word_caught <= parity;
    stray <= after_box;
    if (parity) stray_enable_caught <= a[0];
  end
endmodule
"""

PRODUCTS = """
module products (
    input logic clk, enable,
    input logic signed [15:0] a, b, early,
    output logic signed [31:0] sound, from_port, to_logic
);
  logic signed [15:0] x, y;
  logic signed [31:0] unheld;
  assign unheld = x * x;
  always_ff @(posedge clk) begin
    x <= a;
    y <= b;
    if (enable) sound <= x * y;
    from_port <= early * y;
    to_logic <= unheld ^ sound;
  end
endmodule
"""


@pytest.fixture(scope="module")
def netlist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with a space")
    (folder / "samples.sv").write_text(SAMPLES)
    return synthesise([folder / "samples.sv"], "samples", folder, ["box"])


def test_depth_counts_a_carry_chain_once_and_stops_at_a_black_box(netlist):
    depths = {path.end: len(path.levels) for path in netlist.paths}
    assert depths["sum"] == 2
    assert depths["parity"] in (3, 4)  # 216 inputs fill three levels exactly
    assert depths["sum_parity"] == 4
    assert depths["from_lut_ram"] == 3
    assert depths["after_box"] == depths["product"] == 1
    assert netlist.depth == max(depths.values())


def test_cells_are_counted(netlist):
    assert (netlist.multipliers, netlist.block_rams, netlist.flip_flops) == (1, 2, 64 + 45 + 7)


def test_a_crossing_is_stray_unless_it_enters_the_data_pin_of_a_caught_register(netlist):
    assert netlist.stray_crossings == ["stray", "stray_enable_caught"]


def test_a_multiplier_needs_a_register_on_each_side_and_loads_are_counted(tmp_path):
    (tmp_path / "products.sv").write_text(PRODUCTS)
    netlist = synthesise([tmp_path / "products.sv"], "products", tmp_path)
    assert netlist.multipliers == 3
    assert netlist.bare_multipliers == ["early", "unheld"]
    assert (32, "enable") in netlist.fan_outs[:3]


def test_a_source_that_does_not_compile_is_reported_with_its_line(tmp_path):
    (tmp_path / "bad.sv").write_text("module bad (output logic a);\n  assign a = nowhere;\nendmodule\n")
    with pytest.raises(DmfError, match=r"bad\.sv:2"):
        synthesise([tmp_path / "bad.sv"], "bad", tmp_path)
