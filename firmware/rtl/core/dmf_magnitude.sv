// The larger part plus three eighths of the smaller, three clocks later.
module dmf_magnitude #(
    parameter int W = 16
) (
    input logic clk,
    input logic signed [W-1:0] i,
    input logic signed [W-1:0] q,
    output logic [W-1:0] magnitude
);
  logic [W-1:0] size_i, size_q, larger, smaller;

  always_ff @(posedge clk) begin
    size_i <= i[W-1] ? -i : i;
    size_q <= q[W-1] ? -q : q;
    {larger, smaller} <= size_i > size_q ? {size_i, size_q} : {size_q, size_i};
    magnitude <= larger + (smaller >> 2) + (smaller >> 3);
  end
endmodule
