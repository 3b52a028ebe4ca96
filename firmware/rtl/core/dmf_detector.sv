// Finds the preamble at any level, with its Q flipped or not, and measures that level. `peak` comes
// PEAK_HOLD_WORDS + 11 clocks after the word that matches best. It has no reset but a silent input, which
// flushes it in 66 symbols.
module dmf_detector
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input preamble_t preamble,
    input word_t centred,
    output logic peak,
    output peak_t peak_found
);
  localparam int HALF_WORDS = PREAMBLE_SYMBOLS / 2 * SYMBOL_WORDS;
  localparam int TEST_W = MATCH_W + 5;

  logic signed [MIXED_W-1:0] mixed_i, mixed_q;
  logic [MIXED_W-1:0] magnitude, entering, leaving;
  negative_t [PREAMBLE_SYMBOLS-1:0] negative;
  logic [1:0][MATCH_W-1:0] match_i, match_q, sizes;  // for Q as it is, and flipped
  logic [MATCH_W-1:0] match, match_due, best;
  logic [LEVEL_SUM_W-1:0] newer, older, level, lesser;  // of the two halves of a preamble's length
  logic [1:0][LEVEL_SUM_W-1:0] levels_due;
  logic [TEST_W-1:0] scaled_sizes[2], threshold;
  logic [$clog2(PEAK_HOLD_WORDS+1)-1:0] timer;
  logic steady, was_steady, exceeds, is_flipped, is_rising;
  logic [1:0] flips_due;

  dmf_mixer #(
      .WEIGHTS(MIXER_I)
  ) mixer_i (
      .clk,
      .centred,
      .mixed(mixed_i)
  );

  dmf_mixer #(
      .WEIGHTS(MIXER_Q)
  ) mixer_q (
      .clk,
      .centred,
      .mixed(mixed_q)
  );

  dmf_magnitude #(
      .W(MIXED_W)
  ) mixed_size (
      .clk,
      .i(mixed_i),
      .q(mixed_q),
      .magnitude
  );

  always_comb for (int k = 0; k < PREAMBLE_SYMBOLS; k++) negative[k] = signs_of(preamble[k]);

  dmf_correlator correlator (
      .clk,
      .negative,
      .i(mixed_i),
      .q(mixed_q),
      .match_i,
      .match_q
  );

  for (genvar flipped = 0; flipped < 2; flipped++) begin : g_flip
    dmf_magnitude #(
        .W(MATCH_W)
    ) match_size (
        .clk,
        .i(match_i[flipped]),
        .q(match_q[flipped]),
        .magnitude(sizes[flipped])
    );

    always_ff @(posedge clk)
      scaled_sizes[flipped] <= TEST_W'(times(int'(sizes[flipped]), 6'(2 * SYMBOL_WORDS)));
  end

  dmf_delay #(
      .DATA_W(MIXED_W),
      .CLOCKS(HALF_WORDS)
  ) newer_half (
      .clk,
      .reset,
      .in(entering),
      .out(leaving)
  );

  dmf_delay #(
      .DATA_W(LEVEL_SUM_W),
      .CLOCKS(HALF_WORDS)
  ) older_half (
      .clk,
      .reset,
      .in(newer),
      .out(older)
  );

  assign is_flipped = is_less(int'(sizes[0]), int'(sizes[1]), MATCH_W);
  assign is_rising = is_less(int'(older), int'(newer), LEVEL_SUM_W);

  always_ff @(posedge clk) begin
    entering <= magnitude;
    match <= is_flipped ? sizes[1] : sizes[0];
    flips_due <= {flips_due[0], is_flipped};
    newer <= newer + LEVEL_SUM_W'(entering) - LEVEL_SUM_W'(leaving);
    level <= is_rising ? newer : older;
    lesser <= is_rising ? older : newer;

    // The edge of a signal can match anything, and so can the odd code in a silence.
    steady <= {lesser, STEADY_SHIFT'(0)} > {STEADY_SHIFT'(0), level}
        && level > LEVEL_SUM_W'(GAIN_NUMERATOR >> (GAIN_W + 1));
    threshold <= TEST_W'(times(int'(level), 6'(LEAST_MATCH)));
    was_steady <= steady;
    exceeds <= steady && (scaled_sizes[0] > threshold || scaled_sizes[1] > threshold);
    match_due <= match;
    levels_due <= {levels_due[0], level};
    peak_found.level <= levels_due[1];
    peak_found.match <= best;

    peak <= 1'b0;
    if (exceeds && is_less(int'(best), int'(match_due), MATCH_W)) begin
      best <= match_due;
      peak_found.flipped <= flips_due[1];
      timer <= $bits(timer)'(PEAK_HOLD_WORDS);
    end else if (timer != 0) begin
      timer <= timer - 1'b1;
      if (timer == 1) begin
        peak <= was_steady;
        best <= '0;
      end
    end
    if (reset) begin
      newer <= '0;
      best  <= '0;
      timer <= '0;
      peak  <= 1'b0;
    end
  end
endmodule
