// Holds the samples back while the solver works on a preamble, then brings them to the level that it assumed.
// With the DC block's clocks, the delay is DELAY_WORDS.
module dmf_gain
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input word_t centred,
    input gain_t gain,
    output word_t scaled
);
  localparam int SCALE_LATENCY = 2;
  localparam int HALF = 1 << (GAIN_FRACTION - 1);
  if (GAIN_SWITCH != 4) begin : g_check
    $error("the controller's register and these three set when a gain takes effect");
  end

  word_t delayed;
  gain_t held_gain;  // beside the multipliers
  int products[LANES];

  dmf_long_delay #(
      .DATA_W($bits(word_t)),
      .CLOCKS(DELAY_WORDS - DC_BLOCK_LATENCY - SCALE_LATENCY)
  ) line (
      .clk,
      .reset,
      .in (centred),
      .out(delayed)
  );

  always_ff @(posedge clk) held_gain <= gain;

  always_ff @(posedge clk)
    for (int lane = 0; lane < LANES; lane++) begin
      products[lane] <= delayed[lane] * $signed({1'b0, held_gain});
      scaled[lane] <= sample_t'(saturate((products[lane] + HALF) >>> GAIN_FRACTION, CENTRED_W));
    end
endmodule
