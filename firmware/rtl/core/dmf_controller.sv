// The adaptation controller: which taps the guard scores and when, and which of them go into use.
// It acts only at plans, so nothing depends on how long a kernel or the guard takes.
module dmf_controller
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input mode_t mode,
    input logic [1:0] qam,
    input logic plan,
    input logic locked,
    input logic confirmed,
    input logic peak,
    input logic [LEVEL_SUM_W-1:0] peak_level,
    input logic rescore,
    input logic prediction_due,

    output logic keep,  // the last peak's preamble
    output logic start,
    output source_t source,
    output logic source_half,
    output logic filling_half,
    output logic hold_current,
    output gain_t stored_gain,
    input logic [SUM_W-1:0] error,
    input offset_t timing,
    input offset_t anchor_jump,
    input position_t anchor_position,

    output offer_t offer,
    output gain_t gain,
    output source_t tap_source
);
  localparam int DIVISOR_W = LEVEL_SUM_W + GAIN_W;
  typedef logic [$clog2(PLAUSIBLE_ERROR)-1:0] bar_t;

  logic found, rescore_seen, prediction_seen;
  logic acquiring, anchored, was_locked, has_taps, has_prediction, content, planned, just_started;
  logic [3:0] pending, allowed, ready;
  logic [$clog2(JOB_BLOCKS+1)-1:0] plans_left;
  logic [$clog2(FRESH_PREDICTIONS+1)-1:0] fresh, still_fresh;
  logic [LEVEL_SUM_W-1:0] found_level, seen_level, kept_level;
  bar_t best, to_beat, new_best, relative;
  logic accepts, concludes, wins, needs_training, measures, gain_fits, unused_grew;
  logic adopt, anchor, trains, refine_hard;
  offset_t timing_in_use, timing_change;
  gain_t quotient;
  source_t first_ready;

  dmf_divider #(DIVISOR_W, GAIN_W) gain_divider (
      .clk,
      .start(measures),
      .dividend(DIVISOR_W'(GAIN_NUMERATOR)),
      .divisor({kept_level, GAIN_W'(0)}),
      .fits(gain_fits),
      .grew(unused_grew),
      .quotient
  );

  assign accepts = found && !acquiring && !content;
  assign still_fresh = accepts ? $bits(fresh)'(FRESH_PREDICTIONS) : fresh;
  assign ready = pending & allowed & {2'b11, has_prediction, has_taps};
  assign first_ready = source_t'(ready[0] ? 2'd0 : ready[1] ? 2'd1 : ready[2] ? 2'd2 : 2'd3);
  assign offer = '{adopt, anchor, trains, refine_hard, anchor ? anchor_jump : timing_change, anchor_position};

  always_ff @(posedge clk) begin
    found <= peak || (found && !plan);
    rescore_seen <= rescore || (rescore_seen && !plan);
    prediction_seen <= prediction_due || (prediction_seen && !plan);
    if (peak) found_level <= peak_level;
    seen_level <= found_level;
    measures <= keep && !was_locked;
    if (keep && !was_locked) kept_level <= seen_level;
    stored_gain <= gain_fits ? quotient : '1;

    // What the next plan will need, worked out while it waits.
    content <= locked && confirmed && mode == MODE_ADAPTIVE;
    allowed <= mode == MODE_MANUAL ? 4'b1000 : mode == MODE_MATCHED ? 4'b0100 : 4'b0111;
    concludes <= plans_left == 1;
    to_beat <= source != SOURCE_CURRENT ? best : was_locked ? bar_t'(CERTAIN_ERROR) : bar_t'(PLAUSIBLE_ERROR);
    wins <= error < SUM_W'(to_beat);
    relative <= bar_t'(qam[1] ? error : qam[0] ? error >> 2 : error >> 4);
    needs_training <= relative >= bar_t'(OPEN_ERROR) && (qam == 0 || relative < bar_t'(CLOSED_ERROR));
    new_best <= bar_t'(error) - (source == SOURCE_CURRENT ? bar_t'(error) >> MARGIN_SHIFT : '0);

    {planned, keep, start} <= {plan, plan && accepts, 1'b0};
    if (plan) begin
      adopt <= 1'b0;
      if (plans_left != 0) plans_left <= plans_left - 1'b1;
      if (accepts) begin
        {pending, plans_left} <= {4'b1111, $bits(plans_left)'(0)};
        {acquiring, anchored, was_locked} <= {2'b10, locked};
        best <= locked ? bar_t'(CERTAIN_ERROR) : bar_t'(PLAUSIBLE_ERROR);
      end else if (concludes) begin
        best <= wins ? new_best : to_beat;
        if (source >= SOURCE_MATCHED) acquiring <= 1'b0;  // every candidate has had its turn
        if (wins && !(source == SOURCE_CURRENT && anchored)) begin
          {adopt, anchor, trains, refine_hard} <= {1'b1, !anchored, needs_training, source == SOURCE_MATCHED};
          {timing_in_use, timing_change} <= {timing, timing - timing_in_use};
          {anchored, has_taps} <= 2'b11;
          tap_source <= source;
        end
      end
      fresh <= still_fresh - $bits(fresh)'(prediction_seen && still_fresh != 0);
      if (prediction_seen) {has_prediction, filling_half} <= {1'b1, !filling_half};
      if (fresh != 0 && rescore_seen) pending[SOURCE_CURRENT] <= 1'b1;
      if (fresh != 0 && prediction_seen) {pending[SOURCE_PREDICTED], pending[SOURCE_MATCHED]} <= 2'b11;
    end
    if (planned) begin
      if (adopt) gain <= stored_gain;
      {hold_current, just_started} <= {just_started, 1'b0};  // the guard takes over a block to load them
      if (plans_left == 0) begin
        pending <= ready & (ready - 1'b1);
        if (ready != 0) begin
          {start, just_started, hold_current, source_half} <= {3'b110, !filling_half};
          plans_left <= $bits(plans_left)'(JOB_BLOCKS);
          source <= first_ready;
        end
      end
    end

    if (reset) begin
      {found, rescore_seen, prediction_seen, planned, keep, start, pending, plans_left, fresh} <= '0;
      {acquiring, has_taps, has_prediction, filling_half, just_started, adopt, gain} <= '0;
      tap_source <= SOURCE_CURRENT;
    end
  end
endmodule
