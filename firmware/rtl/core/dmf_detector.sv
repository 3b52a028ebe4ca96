// Finds the preamble at any level, and measures that level. `peak` comes PEAK_HOLD_WORDS + 10 clocks after
// the word that matches best. It has no reset but a silent input, which flushes it in 66 symbols.
module dmf_detector
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input preamble_t preamble,
    input word_t centred,
    output logic peak,
    output logic [LEVEL_SUM_W-1:0] peak_level
);
  localparam int HALF_WORDS = PREAMBLE_SYMBOLS / 2 * SYMBOL_WORDS;
  localparam int MATCH_W = MIXED_W + 2 + $clog2(PREAMBLE_SYMBOLS);
  localparam int TEST_W = MATCH_W + 5;

  logic signed [MIXED_W-1:0] mixed_i, mixed_q;
  logic signed [MATCH_W-1:0] match_i, match_q;
  logic [MIXED_W-1:0] entering, leaving;
  logic [MATCH_W-1:0] match, best;
  logic [1:0][MATCH_W-1:0] matches_due;
  logic [LEVEL_SUM_W-1:0] newer, older, level, lesser;  // of the two halves of a preamble's length
  logic [1:0][LEVEL_SUM_W-1:0] levels_due;
  logic [TEST_W-1:0] scaled_match, threshold;
  logic [$clog2(PEAK_HOLD_WORDS+1)-1:0] timer;
  logic steady, was_steady, exceeds;
  negative_t [PREAMBLE_SYMBOLS-1:0] negative;

  always_comb
    for (int k = 0; k < PREAMBLE_SYMBOLS; k++) negative[k] = {preamble[k].q < 0, preamble[k].i < 0};

  dmf_mixer #(MIXER_I) mixer_i (.mixed(mixed_i), .*);
  dmf_mixer #(MIXER_Q) mixer_q (.mixed(mixed_q), .*);
  dmf_correlator #(MATCH_W) correlator (.i(mixed_i), .q(mixed_q), .*);
  dmf_magnitude #(MIXED_W) mixed_size (.clk, .i(mixed_i), .q(mixed_q), .magnitude(entering));
  dmf_magnitude #(MATCH_W) match_size (.clk, .i(match_i), .q(match_q), .magnitude(match));
  dmf_delay #(MIXED_W, HALF_WORDS) newer_half (.clk, .reset, .in(entering), .out(leaving));
  dmf_delay #(LEVEL_SUM_W, HALF_WORDS) older_half (.clk, .reset, .in(newer), .out(older));

  always_ff @(posedge clk) begin
    newer <= newer + LEVEL_SUM_W'(entering) - LEVEL_SUM_W'(leaving);
    {level, lesser} <= newer > older ? {newer, older} : {older, newer};

    // The edge of a signal can match anything, and so can the odd code in a silence.
    steady <= {lesser, 1'b0} > {1'b0, level} && level > LEVEL_SUM_W'(GAIN_NUMERATOR >> (GAIN_W + 1));
    threshold <= TEST_W'(times(int'(level), 6'sd3));
    scaled_match <= TEST_W'(times(int'(match), 6'(2 * SYMBOL_WORDS)));
    was_steady <= steady;
    exceeds <= steady && scaled_match > threshold;
    matches_due <= {matches_due[0], match};
    {peak_level, levels_due} <= {levels_due, level};

    peak <= 1'b0;
    if (exceeds && matches_due[1] > best) begin
      best  <= matches_due[1];
      timer <= $bits(timer)'(PEAK_HOLD_WORDS);
    end else if (timer != 0) begin
      timer <= timer - 1'b1;
      if (timer == 1) {peak, best} <= {was_steady, MATCH_W'(0)};
    end
    if (reset) {newer, best, timer, peak} <= '0;
  end
endmodule
