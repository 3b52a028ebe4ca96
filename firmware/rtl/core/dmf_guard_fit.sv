// One part of the least-squares gain, cross / power, and the power that it explains, cross * cross / power.
// Both are ready QUOTIENT_W + 2 clocks after `start`.
module dmf_guard_fit
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic start,
    input logic signed [SUM_W-1:0] cross_sum,
    input logic [SUM_W-1:0] power,
    output logic signed [TAP_W-1:0] factor,
    output logic [SUM_W-1:0] explained
);
  localparam int W = SUM_W + GUARD_GAIN_LOG;

  logic [SUM_W-1:0] size;
  logic [QUOTIENT_W-1:0] quotient;
  logic [SUM_W+QUOTIENT_W-GUARD_GAIN_LOG-1:0] product;
  logic grew, unused_fits;

  dmf_divider #(
      .W(W),
      .QUOTIENT_BITS(QUOTIENT_W)
  ) divider (
      .clk,
      .start,
      .dividend(W'(size)),
      .divisor(W'(power) << GUARD_GAIN_LOG),
      .fits(unused_fits),
      .grew,
      .quotient
  );

  assign explained = SUM_W'(product >> (QUOTIENT_W - GUARD_GAIN_LOG));

  always_ff @(posedge clk) begin
    size <= cross_sum[SUM_W-1] ? -cross_sum : cross_sum;
    factor <= TAP_W'(negated_if(cross_sum[SUM_W-1], int'(quotient) >> (QUOTIENT_W - TAP_W + 1)));
    if (start) product <= '0;
    else if (grew) product <= (product << 1) + (quotient[0] ? $bits(product)'(size) : '0);
  end
endmodule
