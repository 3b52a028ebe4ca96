// The larger part plus three eighths of the smaller, three clocks later.
module dmf_magnitude
  import dmf_core_types_pkg::*;
#(
    parameter int W = 16
) (
    input logic clk,
    input logic signed [W-1:0] i,
    input logic signed [W-1:0] q,
    output logic [W-1:0] magnitude
);
  logic [W-1:0] size_i, size_q, larger, smaller;
  logic i_is_larger;

  assign i_is_larger = is_less(int'(size_q), int'(size_i), W);

  always_ff @(posedge clk) begin
    size_i <= i[W-1] ? -i : i;
    size_q <= q[W-1] ? -q : q;
    larger <= i_is_larger ? size_i : size_q;
    smaller <= i_is_larger ? size_q : size_i;
    magnitude <= larger + (smaller >> 2) + (smaller >> 3);
  end
endmodule
