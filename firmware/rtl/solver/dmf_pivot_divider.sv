// Non-restoring division, of a new dividend on each clock. `pivot` must stand until the last quotient is out.
// The quotient has a weight's format, and is the nearest odd code.
module dmf_pivot_divider
  import dmf_core_pkg::*, dmf_solver_pkg::*;
(
    input  logic                       clk,
    input  logic signed [ ENTRY_W-1:0] pivot,
    input  logic signed [ ENTRY_W-1:0] dividend,
    output logic                       fits,     // after one clock. Never, if the pivot is not positive.
    output logic signed [WEIGHT_W-1:0] quotient  // after QUOTIENT_LATENCY
);
  localparam int WHOLE_W = WEIGHT_W - 1 - WEIGHT_FRACTION;
  localparam int REMAINDER_W = ENTRY_W + WHOLE_W;
  typedef logic signed [REMAINDER_W-1:0] remainder_t;
  typedef logic signed [ENTRY_W:0] margin_t;

  remainder_t remainders[QUOTIENT_LATENCY:1], divisor;
  logic [QUOTIENT_LATENCY-2:0] digits[QUOTIENT_LATENCY:1];  // 1 for +1 and 0 for -1, the newest lowest
  logic [QUOTIENT_LATENCY-1:0] all_digits;
  margin_t above, below;

  assign divisor = remainder_t'(pivot) <<< WHOLE_W;
  assign fits = above < 0 && below >= 0;
  assign all_digits = {digits[QUOTIENT_LATENCY], remainders[QUOTIENT_LATENCY] >= 0};
  assign quotient = {!all_digits[QUOTIENT_LATENCY-1], all_digits[QUOTIENT_LATENCY-2:0], 1'b1};

  // Twice the remainder, moved towards zero by the divisor. It is written so as to need one adder.
  function automatic remainder_t reduced(remainder_t remainder, remainder_t by);
    logic subtracts = !remainder[REMAINDER_W-1];
    logic [REMAINDER_W:0] sum = {remainder << 1, 1'b1} + {by ^ {REMAINDER_W{subtracts}}, subtracts};
    return remainder_t'(sum >> 1);
  endfunction

  always_ff @(posedge clk) begin
    above <= (margin_t'(dividend) >>> WHOLE_W) - margin_t'(pivot);
    below <= (margin_t'(dividend) >>> WHOLE_W) + margin_t'(pivot);
    remainders[1] <= remainder_t'(dividend);
    digits[1] <= '0;
    for (int age = 2; age <= QUOTIENT_LATENCY; age++) begin
      remainders[age] <= reduced(remainders[age-1], divisor);
      digits[age] <= $bits(digits[age])'({digits[age-1], !remainders[age-1][REMAINDER_W-1]});
    end
  end
endmodule
