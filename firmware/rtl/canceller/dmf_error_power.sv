// A symbol's squared distance from its nearest point, with one multiplier for I and then Q.
// `power` comes ERROR_POWER_LATENCY clocks after `valid`, and stands until the next.
// Symbols must be 2 clocks apart or more.
module dmf_error_power
  import dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_canceller_pkg::*;
(
    input  logic          clk,
    input  logic [1:0]    qam,
    input  logic          valid,
    input  soft_t         symbol,
    output symbol_power_t power
);
  localparam int MEASURED = 1, SQUARED = ERROR_POWER_LATENCY - 1;  // clocks from `valid` to each step

  logic [SQUARED:1] valids;
  error_t error_i, error_q, factor;
  logic [2*ERROR_W-2:0] multiplied, square, last_square;

  always_ff @(posedge clk) begin
    valids <= {valids[SQUARED-1:1], valid};
    if (valid) begin
      error_i <= error_of(int'(symbol.i), nearest_level(int'(symbol.i), qam));
      error_q <= error_of(int'(symbol.q), nearest_level(int'(symbol.q), qam));
    end
    factor <= valids[MEASURED] ? error_i : error_q;
    multiplied <= factor * factor;
    square <= multiplied;
    last_square <= square;
    if (valids[SQUARED]) power <= symbol_power_t'(last_square) + symbol_power_t'(square);
  end
endmodule
