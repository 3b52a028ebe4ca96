// The clock offset that a solve shows. Its last round decides symbols with taps that were fitted earlier,
// so their phase error is how far the timing has drifted meanwhile. Latency: 6 clocks.
module dmf_drift
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input logic clk,
    input logic clear,
    input logic flipped,

    input logic   valid,  // a decision of the last round
    input pair_t  symbol,
    input point_t decision,

    output rate_t rate
);
  localparam int TURN_W = ERROR_W + 1 + $clog2(SOLVED_SYMBOLS);
  localparam int LATENESS_W = TURN_W - TURN_SHIFT;
  localparam int DRIFT_GAIN_W = $clog2(DRIFT_GAIN + 1) + 1;

  error_t error_i, error_q;
  negative_t signs;
  logic [2:1] valids;
  logic signed [ERROR_W+1:0] turn;
  logic signed [TURN_W-1:0] total;
  logic signed [LATENESS_W-1:0] lateness;
  logic signed [LATENESS_W+DRIFT_GAIN_W-1:0] scaled;

  if (LATENESS_W + DRIFT_GAIN_W > 32) begin : g_check
    $error("the carrier is too low for the drift to be measured");
  end

  always_ff @(posedge clk) begin
    valids <= {valids[1], valid};
    error_i <= error_of(int'(symbol.i), decision.i);
    error_q <= error_of(int'(symbol.q), decision.q);
    signs <= '{q: symbol.q < 0, i: symbol.i < 0};

    turn <= $bits(turn)'(across(int'(error_i), int'(error_q), signs));
    if (valids[2]) total <= total + TURN_W'(turn);
    if (clear) total <= '0;

    lateness <= LATENESS_W'(negated_if(!flipped, int'(total)) >>> TURN_SHIFT);
    scaled <= lateness * $signed(DRIFT_GAIN_W'(DRIFT_GAIN));
    rate <= rate_t'(saturate(int'(scaled), RATE_W));
  end
endmodule
