// The adaptation controller: which taps the guard or the solver works on, and which of them go into use.
// In adaptive mode a job is a solve. In the others it is the guard's verdict on one candidate.
// It acts only at plans, so nothing depends on how long a kernel or a job takes.
module dmf_controller
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic       clk,
    input logic       reset,
    input mode_t      mode,
    input logic [1:0] qam,
    input logic       plan,
    input logic       locked,
    input logic       confirmed,
    input power_t     recent_error,
    input logic       peak,
    input peak_t      peak_found,
    input logic       rescore,
    input logic       prediction_due,

    output logic    keep,  // the last peak's preamble
    output logic    solves,
    output logic    start,
    output source_t source,
    output logic    source_half,
    output logic    filling_half,
    output logic    hold_current,
    output gain_t   stored_gain,
    output logic    stored_flipped,

    input logic [SUM_W-1:0] guard_error,
    input logic             solved,
    input power_t           solver_error,
    input rate_t            solver_rate,
    input offset_t          timing,
    input offset_t          anchor_jump,
    input position_t        anchor_position,

    output offer_t      offer,
    output gain_t       gain,
    output source_t     tap_source,
    output logic [31:0] solutions,
    output power_t      error_in_use
);
  localparam int DIVISOR_W = LEVEL_SUM_W + GAIN_W;
  localparam int SOLVE_PLANS = SOLVE_BLOCKS + OFFER_BLOCKS - 1;
  typedef logic [$clog2(PLAUSIBLE_ERROR)-1:0] bar_t;
  typedef logic [$clog2(SOLVE_PLANS+1)-1:0] plans_t;
  typedef logic [$clog2(FRESH_PREDICTIONS+1)-1:0] fresh_t;

  // The peaks, and the gain of the one that is kept.
  peak_t newest, seen;
  logic [MATCH_W:0] rival;  // the match that displaces it
  logic [LEVEL_SUM_W-1:0] kept_level;
  logic found, beats_kept, acquiring, accepts, was_locked, measures, gain_fits, unused_grew;
  gain_t quotient;

  dmf_divider #(
      .W(DIVISOR_W),
      .QUOTIENT_BITS(GAIN_W)
  ) gain_divider (
      .clk,
      .start(measures),
      .dividend(DIVISOR_W'(GAIN_NUMERATOR)),
      .divisor({kept_level, GAIN_W'(0)}),
      .fits(gain_fits),
      .grew(unused_grew),
      .quotient
  );

  assign accepts = found && (!acquiring || beats_kept);

  always_ff @(posedge clk) begin
    found <= peak || (found && !plan);
    if (peak) newest <= peak_found;
    seen <= newest;
    beats_kept <= peak ? {1'b0, peak_found.match} > rival : {1'b0, newest.match} > rival;

    keep <= plan && accepts;
    measures <= keep && (solves || !was_locked);
    if (keep) begin
      rival <= {1'b0, seen.match} + {1'b0, seen.match >> RIVAL_SHIFT};
      stored_flipped <= seen.flipped;
      if (solves || !was_locked) kept_level <= seen.level;
    end
    stored_gain <= gain_fits ? quotient : '1;

    if (reset) begin
      found <= 1'b0;
      keep  <= 1'b0;
    end
  end

  // What the next plan will need, worked out while it waits.
  logic [3:0] allowed;
  plans_t plans_left;
  bar_t best, to_beat, new_best;
  rate_t rate;
  fine_offset_t early_drift, drift, fraction;  // from the middle of the solver's symbols
  logic is_due, is_first, is_last, wins, anchored, moved;
  logic takes_solution, solution_locks, solution_moves, takes, moves;

  dmf_adoption adoption (
      .clk,
      .qam,
      .locked,
      .is_first,
      .in_place(confirmed || (moved && !is_last)),  // a move is judged at the last plan
      .recent_error,
      .error_in_use,
      .solved,
      .solver_error,
      .takes(takes_solution),
      .moves_frame(solution_moves),
      .locks(solution_locks)
  );

  always_ff @(posedge clk) begin
    solves <= mode == MODE_ADAPTIVE;
    case (mode)
      MODE_ADAPTIVE: allowed <= (4'b1 << SOURCE_PREDICTED) | (4'b1 << SOURCE_MATCHED);
      MODE_BLIND: allowed <= ~(4'b1 << SOURCE_OVERRIDE);
      MODE_MATCHED: allowed <= 4'b1 << SOURCE_MATCHED;
      MODE_MANUAL: allowed <= 4'b1 << SOURCE_OVERRIDE;
    endcase
    rate <= solves ? solver_rate : '0;
    early_drift <= fine_offset_t'(times(int'(rate), 6'(CENTRE_BLOCKS)));
    if (plan) drift <= drift + fine_offset_t'(rate);
    else if (plans_left >= plans_t'(OFFER_BLOCKS)) drift <= -early_drift;
    is_first <= plans_left == plans_t'(OFFER_BLOCKS);
    is_last <= plans_left == 1;
    is_due <= plans_left != 0 && plans_left <= (solves ? plans_t'(OFFER_BLOCKS) : plans_t'(1));
    to_beat <= source != SOURCE_CURRENT ? best : was_locked ? bar_t'(CERTAIN_ERROR) : bar_t'(PLAUSIBLE_ERROR);
    wins <= guard_error < SUM_W'(to_beat);
    new_best <= bar_t'(guard_error) - (source == SOURCE_CURRENT ? bar_t'(guard_error) >> MARGIN_SHIFT : '0);
    moves <= solves && solution_moves;
    takes <= is_due && (solves ? takes_solution : wins && !(source == SOURCE_CURRENT && anchored));
  end

  // A plan accepts a peak or ends a job. The clock after it starts the next job.
  logic [3:0] pending, ready;
  fresh_t fresh, still_fresh;
  offset_t timing_in_use, timing_change;
  logic rescore_seen, prediction_seen, has_taps, has_prediction, is_first_job, planned, just_started;
  logic moves_frame, adopt, anchor, locks;

  assign still_fresh = accepts && !solves ? fresh_t'(FRESH_PREDICTIONS) : fresh;
  assign ready = pending & allowed & {2'b11, has_prediction, has_taps || adopt};
  assign offer = '{
          moves_frame: moves_frame,
          adopt: adopt,
          anchor: anchor,
          locks: locks,
          flipped: stored_flipped,
          rate: rate,
          fraction: fraction,
          jump: anchor ? anchor_jump : timing_change,
          position: anchor_position
      };

  always_ff @(posedge clk) begin
    rescore_seen <= rescore || (rescore_seen && !plan);
    prediction_seen <= prediction_due || (prediction_seen && !plan);
    planned <= plan;
    start <= 1'b0;

    if (plan) begin
      moves_frame <= moves && !accepts;
      if (moves) moved <= 1'b1;
      adopt <= takes && !accepts;
      if (takes && !accepts) gain <= stored_gain;
      anchor <= !anchored;
      fraction <= drift;
      locks <= solves && solution_locks;
      timing_change <= timing - timing_in_use;
      if (plans_left != 0) plans_left <= plans_left - 1'b1;
      if (is_last) begin
        best <= wins ? new_best : to_beat;
        if (solves || source >= SOURCE_MATCHED) acquiring <= 1'b0;  // every candidate has had its turn
      end
      if (takes && solves) begin
        acquiring  <= 1'b0;
        plans_left <= '0;
      end
      if (accepts) begin
        pending <= '1;
        plans_left <= '0;
        acquiring <= 1'b1;
        anchored <= 1'b0;
        moved <= 1'b0;
        is_first_job <= 1'b1;
        was_locked <= locked;
        best <= locked ? bar_t'(CERTAIN_ERROR) : bar_t'(PLAUSIBLE_ERROR);
      end

      fresh <= still_fresh - fresh_t'(prediction_seen && still_fresh != 0);
      if (fresh != 0 && rescore_seen) pending[SOURCE_CURRENT] <= 1'b1;
      if (prediction_seen) begin
        has_prediction <= 1'b1;
        filling_half   <= !filling_half;
        if (fresh != 0) pending[SOURCE_MATCHED:SOURCE_PREDICTED] <= 2'b11;
      end
    end

    if (planned && adopt) begin
      tap_source <= source;
      timing_in_use <= timing;
      anchored <= 1'b1;
      has_taps <= 1'b1;
      if (solves) begin
        solutions <= solutions + 1'b1;
        error_in_use <= solver_error;
      end
    end

    if (planned) begin
      hold_current <= just_started;  // the guard takes over a block to load the taps in use
      just_started <= 1'b0;
      if (plans_left == 0) pending <= solves ? '0 : ready & (ready - 1'b1);
      if (plans_left == 0 && ready != 0) begin
        start <= 1'b1;
        just_started <= 1'b1;
        hold_current <= 1'b0;
        is_first_job <= 1'b0;
        source <= source_t'(ready[0] ? 2'd0 : ready[1] ? 2'd1 : ready[2] ? 2'd2 : 2'd3);
        source_half <= !filling_half;
        // The guard's first verdict waits, as a solution must, until its preamble is about to leave the delay.
        plans_left <= plans_t'(solves ? SOLVE_PLANS : is_first_job ? SOLVE_BLOCKS : JOB_BLOCKS);
      end
    end

    if (reset) begin
      rescore_seen <= 1'b0;
      prediction_seen <= 1'b0;
      planned <= 1'b0;
      start <= 1'b0;
      pending <= '0;
      plans_left <= '0;
      fresh <= '0;
      acquiring <= 1'b0;
      has_taps <= 1'b0;
      has_prediction <= 1'b0;
      filling_half <= 1'b0;
      just_started <= 1'b0;
      moves_frame <= 1'b0;
      adopt <= 1'b0;
      gain <= '0;
      tap_source <= SOURCE_CURRENT;
      solutions <= '0;
      error_in_use <= '0;
    end
  end
endmodule
