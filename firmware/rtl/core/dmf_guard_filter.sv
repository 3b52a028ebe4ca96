// The guard's own FIR: a sample a clock, at 9 bits. It has a multiplier for each symbol period of the
// window, which makes the I and Q products at once. After `restart` it takes either taps or samples.
module dmf_guard_filter
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic restart,
    input logic tap_valid,
    input pair_t tap,
    input logic sample_valid,
    input logic signed [SCORE_W-1:0] sample,
    output logic filtered_valid,  // three clocks after a window's last sample
    output pair_t filtered
);
  localparam int PRODUCT_W = 2 * SCORE_W;
  localparam int ACCUMULATOR_W = TAP_W + SCORE_SHIFT;
  localparam int TAP_SHIFT = TAP_W - 1 - SCORE_W;
  typedef logic signed [PRODUCT_W+SCORE_W-1:0] both_t;
  typedef logic signed [ACCUMULATOR_W-1:0] accumulator_t;

  logic [$clog2(SAMPLES_PER_SYMBOL)-1:0] phase;
  logic [$clog2(SPAN_SYMBOLS)-1:0] period;
  logic signed [SCORE_W-1:0] tap_i, tap_q, multiplicand;
  both_t both;
  logic [2:1] loading, valids, firsts, lasts;
  logic period_ends, window_full;
  accumulator_t sum_i[SPAN_SYMBOLS+1], sum_q[SPAN_SYMBOLS+1];

  assign period_ends = phase == $bits(phase)'(SAMPLES_PER_SYMBOL - 1);
  assign window_full = period == $bits(period)'(SPAN_SYMBOLS - 1);
  assign {sum_q[0], sum_i[0]} = '0;
  assign filtered = {TAP_W'(sum_q[SPAN_SYMBOLS] >>> SCORE_SHIFT), TAP_W'(sum_i[SPAN_SYMBOLS] >>> SCORE_SHIFT)};

  always_ff @(posedge clk) begin
    loading <= {loading[1], tap_valid};
    tap_i <= coarse(int'(tap.i), TAP_SHIFT);
    tap_q <= coarse(int'(tap.q), TAP_SHIFT);
    both <= (both_t'(tap_q) <<< PRODUCT_W) + both_t'(tap_i);
    multiplicand <= sample;
    valids <= {valids[1], sample_valid};
    firsts <= {firsts[1], phase == 0};
    {filtered_valid, lasts} <= {lasts, sample_valid && period_ends && window_full};
    if (loading[2] || sample_valid) begin
      phase <= period_ends ? '0 : phase + 1'b1;
      if (period_ends && !window_full) period <= period + 1'b1;
    end
    if (restart) {phase, period} <= '0;
  end

  for (genvar part = 0; part < SPAN_SYMBOLS; part++) begin : g_part
    both_t memory[SAMPLES_PER_SYMBOL], multiplier;
    logic signed [2*PRODUCT_W-1:0] products;
    logic signed [PRODUCT_W-1:0] low, high;  // `high` is one short when `low` is negative
    accumulator_t i, q;

    assign {high, low} = products;
    assign {sum_q[part+1], sum_i[part+1]} = {q, i};
    always_ff @(posedge clk) begin
      if (loading[2] && period == part) memory[phase] <= both;
      multiplier <= memory[phase];
      products <= multiplier * multiplicand;
      if (valids[2]) begin
        i <= (firsts[2] ? sum_i[part] : i) + accumulator_t'(low);
        q <= (firsts[2] ? sum_q[part] : q) + accumulator_t'(high) + accumulator_t'(low[PRODUCT_W-1]);
      end
    end
  end
endmodule
