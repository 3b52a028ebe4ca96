// The receiver around the FIR and the feature engine: four samples on every clock in, symbols out.
// It equals dmf.golden.core bit for bit. docs/core.md has the algorithm and the timing.
module dmf_core
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic rst,  // for 1,024 clocks or more, so that silence flushes the detector
    input logic kernel_rst,  // for the first half of rst: an HLS kernel takes no input for a while after it
    input logic [SAMPLE_WORD_W-1:0] adc_data,
    input logic adc_valid,  // the first starts the core; after it, a word that is not valid is silence

    // These stand while rst is low.
    input logic [1:0] mode,
    input logic [1:0] qam,
    input logic [$bits(preamble_t)-1:0] preamble,

    input logic [8:0] tap_address,  // taps, then feedback
    input logic tap_hold,  // keeps what is read back to one set of taps; the receiver goes on
    input logic tap_write,  // to the override, at an address that it has
    input logic [2*TAP_W-1:0] tap_write_data,
    output logic [2*TAP_W-1:0] tap_read_data,  // of the taps in use, four clocks after the address

    // The canceller's weights. dmf_canceller describes these ports.
    input  logic           canceller_load,
    output logic           canceller_loading,
    output weights_index_t offered_weights_index,
    input  weights_t       offered_weights,
    output weights_index_t taken_weights_index,
    output weights_t       taken_weights,

    output logic [VALUE_WORD_W-1:0] m_axis_features_tdata,
    output logic m_axis_features_tvalid,
    input logic m_axis_features_tready,
    input logic [TAP_ROW_W-1:0] s_axis_taps_tdata,
    input logic s_axis_taps_tvalid,

    // One for each symbol period. Without lock its value and its label are zero.
    output logic symbol_valid,
    output logic [SOFT_W-1:0] symbol_i,
    output logic [SOFT_W-1:0] symbol_q,
    output logic [5:0] symbol_label,
    output logic [19:0] symbol_position,
    output logic symbol_locked,
    output logic symbol_framed,  // the first frame has begun, so the position means something

    output logic locked,
    output logic [1:0] tap_source,
    output logic flipped,
    output logic [31:0] solutions,  // that have gone into use
    output logic [31:0] solver_error,  // of the last of them
    output logic [31:0] error_power,
    output logic canceller_loaded,
    output logic canceller_active,
    output logic [31:0] error_before,
    output logic [31:0] error_after,
    output logic [15:0] clock_rate,
    output logic fir_error,  // a kernel refused a word, or the FIR was late or saw a bank written in use
    output logic prediction_late
);
  localparam int RESET_COPIES = 3;  // one register would have too many loads

  logic [RESET_COPIES-1:0] resets;  // each falls on the clock at which `codes` is word 0
  logic reset, symbols_reset, planner_reset;
  logic [SAMPLE_WORD_W-1:0] codes;

  for (genvar copy = 0; copy < RESET_COPIES; copy++) begin : g_reset
    (* keep *) always_ff @(posedge clk) resets[copy] <= rst || (resets[copy] && !adc_valid);
  end
  assign reset = resets[0];
  assign symbols_reset = resets[1];
  assign planner_reset = resets[2];

  always_ff @(posedge clk) codes <= adc_valid && !rst ? adc_data : '0;

  word_t centred, scaled;
  gain_t gain, stored_gain;
  logic peak;
  peak_t peak_found;

  dmf_dc_block dc_block (
      .clk,
      .reset,
      .codes,
      .centred
  );

  dmf_detector detector (
      .clk,
      .reset,
      .preamble,
      .centred,
      .peak,
      .peak_found
  );

  dmf_gain gain_stage (
      .clk,
      .reset,
      .centred,
      .gain,
      .scaled
  );

  logic symbol_starts, bank, kick, plan, adapts, row_valid, blended_valid;
  logic [1:0] lane, kick_lane;
  logic [BLEND_W-1:0] blend;
  logic [STEP_W-1:0] step;
  index_t start_index;
  offset_t jump;
  offer_t offer;
  block_t planned;
  negative_t [UPDATE_SYMBOLS-1:0] error_signs;
  row_index_t row_index, blended_index, offered_index;
  row_t row, blended, offered_row;

  dmf_scheduler scheduler (
      .clk,
      .reset,
      .jump,
      .start(symbol_starts),
      .lane,
      .index(start_index),
      .bank,
      .kick,
      .kick_lane
  );

  dmf_tap_engine tap_engine (
      .clk,
      .reset,
      .scaled,
      .kick,
      .kick_lane,
      .error_signs,
      .adapts,
      .step,
      .plan,
      .adopt(offer.adopt),
      .offered_index,
      .offered_row,
      .feedback(planned.feedback),
      .row_valid,
      .row_index,
      .row
  );

  dmf_interpolator interpolator (
      .clk,
      .blend,
      .row_valid,
      .row_index,
      .row,
      .blended_valid,
      .blended_index,
      .blended
  );

  logic [FIR_IN_W-1:0] fir_in;
  logic [FIR_OUT_W-1:0] fir_out;
  logic fir_ready, filtered_valid, unused_padding;

  always_ff @(posedge clk) begin
    for (int n = 0; n < LANES; n++) fir_in[FIR_IN_SAMPLES+n*SAMPLE_W+:SAMPLE_W] <= SAMPLE_W'(scaled[n]);
    fir_in[FIR_IN_START] <= symbol_starts;
    fir_in[FIR_IN_LANE+:FIR_IN_LANE_W] <= lane;
    fir_in[FIR_IN_BANK] <= bank;
    fir_in[FIR_IN_WRITE] <= blended_valid;
    fir_in[FIR_IN_WRITE_BANK] <= !bank;
    fir_in[FIR_IN_SPARE+:FIR_IN_SPARE_W] <= '0;
    fir_in[FIR_IN_ROW+:FIR_IN_ROW_W] <= FIR_IN_ROW_W'(blended_index);
    fir_in[FIR_IN_TAG+:FIR_IN_TAG_W] <= FIR_IN_TAG_W'(start_index);
    fir_in[FIR_IN_TAPS+:TAP_ROW_W] <= blended;
  end

  dmf_fir fir (
      .ap_clk(clk),
      .ap_rst_n(!kernel_rst),
      .s_axis_TDATA(fir_in),
      .s_axis_TVALID(1'b1),
      .s_axis_TREADY(fir_ready),
      .m_axis_TDATA(fir_out),
      .m_axis_TVALID(filtered_valid),
      .m_axis_TREADY(1'b1)
  );
  assign unused_padding = ^{fir_out[FIR_OUT_W-1:FIR_OUT_TAG+$bits(index_t)], tap_address};

  logic valid, summed, sums_late, preamble_came, confirmed, in_frame, guided;
  strength_t symbol_strength, radius;
  power_t recent_error;
  logic [5:0] label;
  index_t index;
  state_t state;
  position_t position;
  soft_t forward, symbol, cancelled;
  cancelled_block_t cancelled_block;
  point_t decision;
  sums_t sums;
  feedback_t offered_feedback;

  dmf_slicer slicer (
      .clk,
      .reset(symbols_reset),
      .qam,
      .preamble,
      .planned,
      .filtered_valid,
      .filtered_index(fir_out[FIR_OUT_TAG+:$bits(index_t)]),
      .filtered_i(fir_out[FIR_OUT_I+:FIR_OUT_I_W]),
      .filtered_q(fir_out[FIR_OUT_Q+:FIR_OUT_Q_W]),
      .valid,
      .index,
      .state,
      .position,
      .forward,
      .symbol,
      .in_frame,
      .guided,
      .decision
  );

  dmf_meter meter (
      .clk,
      .reset(symbols_reset),
      .qam,
      .preamble,
      .valid,
      .index,
      .state,
      .position,
      .forward,
      .symbol,
      .decision,
      .error_signs,
      .symbol_strength,
      .radius,
      .summed,
      .sums,
      .preamble_came
  );

  dmf_canceller canceller (
      .clk,
      .rst,
      .reset(symbols_reset),
      .qam,
      .load(canceller_load),
      .loading(canceller_loading),
      .offered_index(offered_weights_index),
      .offered(offered_weights),
      .taken_index(taken_weights_index),
      .taken(taken_weights),
      .loaded(canceller_loaded),
      .valid,
      .index,
      .in_frame,
      .symbol,
      .cancelled,
      .label,
      .cancelled_block,
      .active(canceller_active),
      .error_before,
      .error_after
  );

  dmf_squelch squelch (
      .clk,
      .reset(symbols_reset),
      .qam,
      .valid,
      .state,
      .in_frame,
      .guided,
      .position,
      .strength(symbol_strength),
      .radius,
      .cancelled,
      .label,
      .symbol_valid,
      .symbol_i,
      .symbol_q,
      .symbol_label,
      .symbol_position,
      .symbol_locked,
      .symbol_framed
  );

  dmf_planner planner (
      .clk,
      .reset(planner_reset),
      .mode(mode_t'(mode)),
      .qam,
      .plan,
      .summed,
      .sums,
      .cancelled_block,
      .preamble_came,
      .offer,
      .offered_feedback,
      .planned,
      .jump,
      .blend,
      .adapts,
      .step,
      .locked,
      .confirmed,
      .flipped,
      .output_error(error_power),
      .recent_error,
      .clock_rate,
      .sums_late
  );

  logic [SAMPLE_WORD_W-1:0] block_word;
  logic [VALUE_WORD_W-1:0] feature;
  logic block_valid, feature_valid, features_ready, rescore, prediction_due;
  row_index_t predicted_index;

  dmf_prediction_timer prediction_timer (
      .clk,
      .reset,
      .codes,
      .block_word,
      .block_valid,
      .predicted_valid(s_axis_taps_tvalid),
      .predicted_index,
      .rescore,
      .prediction_due,
      .prediction_late
  );

  dmf_features features (
      .ap_clk(clk),
      .ap_rst_n(!kernel_rst),
      .s_axis_TDATA(block_word),
      .s_axis_TVALID(block_valid),
      .s_axis_TREADY(features_ready),
      .m_axis_TDATA(feature),
      .m_axis_TVALID(feature_valid),
      .m_axis_TREADY(1'b1)
  );

  dmf_feature_queue feature_queue (
      .clk,
      .reset,
      .s_axis_tdata(feature),
      .s_axis_tvalid(feature_valid),
      .m_axis_tdata(m_axis_features_tdata),
      .m_axis_tvalid(m_axis_features_tvalid),
      .m_axis_tready(m_axis_features_tready)
  );

  // The guard and the solver share the stored samples and the candidates. The mode says which has them.
  typedef struct packed {
    tap_index_t candidate_index;
    store_index_t sample_index;
    row_t row;
    feedback_t feedback;
  } job_t;

  logic keep, solves, guards, start, solved, source_half, filling_half, hold_current, stored_flipped;
  logic [SUM_W-1:0] guard_error;
  logic signed [SCORE_W-1:0] sample;
  power_t solution_error;
  rate_t solver_rate;
  source_t source, adopted_source;
  offset_t timing, guard_timing, anchor_jump;
  position_t anchor_position;
  job_t guarding, solving, job;
  pair_t candidate;

  // `guards` is the opposite of `solves` in a register of its own, which spares the indices the taps' load.
  always_ff @(posedge clk) guards <= mode != MODE_ADAPTIVE;
  assign job.candidate_index = guards ? guarding.candidate_index : solving.candidate_index;
  assign job.sample_index = guards ? guarding.sample_index : solving.sample_index;
  for (genvar n = 0; n < LANES; n++) begin : g_offered
    logic is_solved;  // a copy of `solves` for each lane, since a row goes to every part of the tap engine
    (* keep *) always_ff @(posedge clk) is_solved <= mode == MODE_ADAPTIVE;
    assign job.row[n] = is_solved ? solving.row[n] : guarding.row[n];
  end
  assign job.feedback = solves ? solving.feedback : guarding.feedback;
  assign timing = solves ? '0 : guard_timing;  // the solver's taps take up the timing themselves
  assign offered_row = job.row;
  assign offered_feedback = job.feedback;

  dmf_controller controller (
      .clk,
      .reset,
      .mode(mode_t'(mode)),
      .qam,
      .plan,
      .locked,
      .confirmed,
      .recent_error,
      .peak,
      .peak_found,
      .rescore,
      .prediction_due,
      .keep,
      .solves,
      .start,
      .source,
      .source_half,
      .filling_half,
      .hold_current,
      .stored_gain,
      .stored_flipped,
      .guard_error,
      .solved,
      .solver_error(solution_error),
      .solver_rate,
      .timing,
      .anchor_jump,
      .anchor_position,
      .offer,
      .gain,
      .tap_source(adopted_source),
      .solutions,
      .error_in_use(solver_error)
  );

  dmf_anchor anchor (
      .clk,
      .peak,
      .keep,
      .plan,
      .kick_lane,
      .last_jump(jump),
      .timing,
      .jump(anchor_jump),
      .position(anchor_position)
  );

  dmf_preamble_store preamble_store (
      .clk,
      .reset,
      .centred,
      .peak,
      .keep,
      .gain(stored_gain),
      .sample_index(job.sample_index),
      .sample
  );

  dmf_guard guard (
      .clk,
      .reset,
      .start(start && guards),
      .preamble,
      .candidate_index(guarding.candidate_index),
      .candidate,
      .sample_index(guarding.sample_index),
      .sample,
      .error(guard_error),
      .timing(guard_timing),
      .feedback(guarding.feedback),
      .offered_index,
      .offered_row(guarding.row)
  );

  dmf_solver solver (
      .clk,
      .reset,
      .start(start && !guards),
      .qam,
      .preamble,
      .flipped(stored_flipped),
      .candidate_index(solving.candidate_index),
      .candidate,
      .sample_index(solving.sample_index),
      .sample,
      .solved,
      .error(solution_error),
      .rate(solver_rate),
      .feedback(solving.feedback),
      .offered_index,
      .offered_row(solving.row)
  );

  dmf_candidates candidates (
      .clk,
      .row_valid,
      .row_index,
      .row,
      .hold_current,
      .predicted_valid(s_axis_taps_tvalid),
      .predicted_index,
      .predicted_row(s_axis_taps_tdata),
      .filling_half,
      .host_index(tap_index_t'(tap_address)),
      .host_hold(tap_hold),
      .host_write(tap_write),
      .host_pair(tap_write_data),
      .host_read_pair(tap_read_data),
      .source,
      .source_half,
      .flipped(stored_flipped),
      .candidate_index(job.candidate_index),
      .candidate
  );

  assign tap_source = adopted_source;

  always_ff @(posedge clk) begin
    fir_error <= !reset && (sums_late || (filtered_valid && fir_out[FIR_OUT_FAULT])
        || (fir_in[FIR_IN_START] && !fir_ready) || (block_valid && !features_ready));
  end
endmodule
