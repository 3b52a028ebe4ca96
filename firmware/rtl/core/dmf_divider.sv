// (dividend << QUOTIENT_BITS) / divisor, a bit a clock from the highest, or zero if that does not fit.
// Both inputs must stand from `start` until the quotient is whole, QUOTIENT_BITS + 1 clocks later.
module dmf_divider #(
    parameter int W = 32,
    parameter int QUOTIENT_BITS = 16
) (
    input logic clk,
    input logic start,
    input logic [W-1:0] dividend,
    input logic [W-1:0] divisor,
    output logic fits,
    output logic grew,  // the quotient's lowest bit is new
    output logic [QUOTIENT_BITS-1:0] quotient
);
  logic [W-1:0] remainder;
  logic [W+1:0] trial;
  logic [$clog2(QUOTIENT_BITS+1)-1:0] left;

  assign trial = {1'b0, remainder, 1'b0} - (W + 2)'(divisor);

  always_ff @(posedge clk) begin
    grew <= left != 0 && !start;
    if (start) begin
      remainder <= dividend;
      quotient <= '0;
      fits <= dividend < divisor;
      left <= $bits(left)'(QUOTIENT_BITS);
    end else if (left != 0) begin
      remainder <= trial[W+1] ? remainder << 1 : W'(trial);
      quotient <= {quotient[QUOTIENT_BITS-2:0], fits && !trial[W+1]};
      left <= left - 1'b1;
    end
  end
endmodule
