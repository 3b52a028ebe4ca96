// A FIR for stored samples: one on each clock, at 9 bits, with an output for every PERIOD of them.
// It has two multipliers for each of the PARTS periods of its window.
// After `restart` it takes either taps or samples.
module dmf_coarse_filter
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
#(
    parameter int PERIOD = SAMPLES_PER_SYMBOL,
    parameter int PARTS  = SPAN_SYMBOLS
) (
    input logic clk,
    input logic restart,
    input logic tap_valid,
    input pair_t tap,
    input logic sample_valid,
    input logic signed [SCORE_W-1:0] sample,
    output logic filtered_valid,  // three clocks after a window's last sample
    output pair_t filtered,
    output logic wrapped  // a clock later: that output did not fit
);
  localparam int ACCUMULATOR_W = 2 * SCORE_W + $clog2(PERIOD * PARTS);
  typedef struct packed {logic signed [SCORE_W-1:0] q, i;} coarse_pair_t;
  typedef logic signed [ACCUMULATOR_W-1:0] accumulator_t;

  logic [$clog2(PERIOD)-1:0] phase;
  logic [$clog2(PARTS)-1:0] period;
  coarse_pair_t coarse_tap;
  pair_t held_tap;
  logic [2:1] loading, valids, firsts, lasts;
  logic period_ends, window_full;
  accumulator_t sum_i[PARTS+1], sum_q[PARTS+1];

  assign period_ends = phase == $bits(phase)'(PERIOD - 1);
  assign window_full = period == $bits(period)'(PARTS - 1);
  assign sum_i[0] = '0;
  assign sum_q[0] = '0;
  assign filtered = {TAP_W'(sum_q[PARTS] >>> SCORE_SHIFT), TAP_W'(sum_i[PARTS] >>> SCORE_SHIFT)};

  function automatic logic fits(accumulator_t sum);
    accumulator_t excess = sum >>> (SCORE_SHIFT + TAP_W - 1);
    return excess == '0 || excess == '1;
  endfunction

  always_ff @(posedge clk) begin
    wrapped <= filtered_valid && !(fits(sum_i[PARTS]) && fits(sum_q[PARTS]));
    loading <= {loading[1], tap_valid};
    held_tap <= tap;
    coarse_tap <= '{q: coarse(int'(held_tap.q), COARSE_SHIFT), i: coarse(int'(held_tap.i), COARSE_SHIFT)};
    valids <= {valids[1], sample_valid};
    firsts <= {firsts[1], phase == 0};
    lasts <= {lasts[1], sample_valid && period_ends && window_full};
    filtered_valid <= lasts[2];
    if (loading[2] || sample_valid) begin
      phase <= period_ends ? '0 : phase + 1'b1;
      if (period_ends && !window_full) period <= period + 1'b1;
    end
    if (restart) begin
      phase  <= '0;
      period <= '0;
    end
  end

  for (genvar part = 0; part < PARTS; part++) begin : g_part
    logic [$bits(coarse_pair_t)-1:0] memory[PERIOD];
    coarse_pair_t multiplier;
    logic signed [SCORE_W-1:0] multiplicand;
    logic signed [2*SCORE_W-1:0] product_i, product_q;
    accumulator_t i, q;

    assign sum_i[part+1] = i;
    assign sum_q[part+1] = q;
    (* keep *) always_ff @(posedge clk) multiplicand <= sample;  // a copy beside each part's multipliers
    always_ff @(posedge clk) begin
      if (loading[2] && period == part) memory[phase] <= coarse_tap;
      multiplier <= memory[phase];
      product_i <= multiplier.i * multiplicand;
      product_q <= multiplier.q * multiplicand;
      if (valids[2]) begin
        i <= (firsts[2] ? sum_i[part] : i) + accumulator_t'(product_i);
        q <= (firsts[2] ? sum_q[part] : q) + accumulator_t'(product_q);
      end
    end
  end
endmodule
