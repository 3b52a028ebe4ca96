// An exact signed product of up to 35 by 35 bits, from four multipliers of 18 by 18. Latency: 3 clocks.
module dmf_wide_multiplier #(
    parameter int A_W = 35,
    parameter int B_W = 35
) (
    input  logic                      clk,
    input  logic signed [    A_W-1:0] a,
    input  logic signed [    B_W-1:0] b,
    output logic signed [A_W+B_W-1:0] product
);
  localparam int LOW_W = 17;  // unsigned, and so 18 bits with a sign
  localparam int MIDDLE_W = (A_W > B_W ? A_W : B_W) + 1;
  typedef logic signed [MIDDLE_W-1:0] middle_t;

  logic signed [LOW_W:0] a_low, b_low;
  logic signed [A_W-LOW_W-1:0] a_high;
  logic signed [B_W-LOW_W-1:0] b_high;
  logic [2*LOW_W-1:0] low_low;
  middle_t high_low, low_high, middle;
  logic signed [A_W+B_W-2*LOW_W-1:0] high_high;
  logic signed [A_W+B_W-1:0] outer;

  assign a_low  = {1'b0, a[LOW_W-1:0]};
  assign b_low  = {1'b0, b[LOW_W-1:0]};
  assign a_high = a[A_W-1:LOW_W];
  assign b_high = b[B_W-1:LOW_W];

  always_ff @(posedge clk) begin
    low_low <= a_low * b_low;
    high_low <= a_high * b_low;
    low_high <= a_low * b_high;
    high_high <= a_high * b_high;

    outer <= {high_high, low_low};
    middle <= high_low + low_high;

    product <= outer + ($bits(product)'(middle) <<< LOW_W);
  end
endmodule
