// Once a block, a step on each clock after `plan`: the timing loop, lock, the feedback taps and the LMS step.
// It takes the sums of one block, and plans the next but one.
module dmf_planner
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input mode_t mode,
    input logic [1:0] qam,
    input logic plan,
    input logic summed,
    input sums_t sums,
    input cancelled_block_t cancelled_block,  // with `summed`: of the block before that of `sums`
    input logic preamble_came,
    input offer_t offer,  // from the clock after `plan`; its jump and position from the sixth
    input feedback_t offered_feedback,

    output block_t planned,
    output offset_t jump,
    output logic [BLEND_W-1:0] blend,
    output logic adapts,
    output logic [STEP_W-1:0] step,
    output logic locked,
    output logic confirmed,
    output logic flipped,
    output power_t output_error,  // over a window, after the canceller
    output power_t recent_error,  // the slicer's, or its last block's if that is far worse
    output logic [15:0] clock_rate,
    output logic sums_late
);
  localparam int MASTER_W = FEEDBACK_W + FEEDBACK_EXTRA;
  typedef logic signed [MASTER_W-1:0] master_t;
  typedef logic [$clog2(OLD_AGE+1)-1:0] age_t;

  // A fine_offset_t in its two parts. The window jumps by the whole samples, and the taps take up the rest.
  typedef struct packed {
    logic signed [1:0] samples;
    logic [TIMING_FRACTION-1:0] fraction;
  } timing_t;

  logic [7:1] after;
  state_t state;
  master_t [FEEDBACK_TAPS-1:0] feedback_i, feedback_q, change_i, change_q;
  logic signed [PHASE_W-1:0] phase;
  rate_t rate;
  timing_t timing;
  logic signed [$bits(sums.phase):0] turn;
  power_t power, error_power, output_power, relative, charged, output_charged, block_error;
  cancelled_block_t cancelled;
  logic [$clog2(SETTLE_BLOCKS+1)-1:0] settling;
  logic [$clog2(WINDOW_BLOCKS)-1:0] blocks;
  logic [4:0] half_length, lowering;
  age_t age;
  logic fresh, counts, is_strong, window_ends, judged;

  function automatic logic [4:0] half_length_of(logic [31:0] value);
    logic [4:0] length = '0;
    for (int n = 0; n < 16; n++) if (2'(value >> (2 * n + 1)) != 0) length = 5'(n + 1);
    return length;
  endfunction

  assign locked = state == LOCKED;
  assign charged = is_strong ? power_t'(sums.power) : WEAK_POWER;
  assign output_charged = is_strong && cancelled.active ? power_t'(cancelled.power) : charged;
  assign blend = timing.fraction[TIMING_FRACTION-1-:BLEND_W];
  assign clock_rate = 16'(rate >>> (TIMING_FRACTION - CLOCK_RATE_FRACTION));

  always_ff @(posedge clk) begin
    after <= {after[6:1], plan};
    fresh <= summed || (fresh && !plan);
    sums_late <= plan && !fresh;
    is_strong <= sums.strength >= $bits(sums.strength)'(weakest_symbol(qam)) << $clog2(UPDATE_SYMBOLS);
    turn <= $bits(turn)'(negated_if(flipped, int'(sums.phase)));
    if (summed) cancelled <= cancelled_block;
    counts <= state != SEARCHING && settling == 0;

    if (plan) begin
      phase <= counts && is_strong ? PHASE_W'(saturate(int'(turn) <<< 2 >>> (2 - TIMING_SHIFT), PHASE_W)) : '0;
      confirmed <= preamble_came;
      window_ends <= counts && blocks == $bits(blocks)'(WINDOW_BLOCKS - 1);
      if (settling != 0) settling <= settling - 1'b1;
      block_error <= charged << BLOCK_ERROR_SHIFT;
      if (counts) begin
        power <= power + charged;
        output_power <= output_power + output_charged;
        blocks <= blocks + 1'b1;
      end
    end
    for (int lag = 0; lag < FEEDBACK_TAPS; lag++) begin
      change_i[lag] <= master_t'(sums.gradient[lag].i) <<< step;
      change_q[lag] <= master_t'(sums.gradient[lag].q) <<< step;
      if (after[1] && adapts) begin
        feedback_i[lag] <= feedback_i[lag] + change_i[lag];
        feedback_q[lag] <= feedback_q[lag] + change_q[lag];
      end
    end
    if (after[1]) begin
      rate <= RATE_W'(saturate(int'(rate) - (int'(phase) <<< INTEGRAL_SHIFT), RATE_W));
      relative <= as_of_64_qam(output_power, qam);
      if (window_ends) begin
        error_power <= power;
        output_error <= output_power;
        power <= '0;
        output_power <= '0;
        judged <= 1'b1;
      end
    end
    if (after[2]) begin
      recent_error <= block_error > error_power ? block_error : error_power;
      timing <= fine_offset_t'(int'(timing.fraction) + int'(rate) - (int'(phase) <<< PROPORTIONAL_SHIFT));
      if (window_ends) begin
        if (age != age_t'(OLD_AGE)) age <= age + 1'b1;
        if (locked) begin
          if (relative >= UNLOCK_POWER) begin
            state <= TRAINING;
            age   <= age_t'(OLD_AGE - HOLD_WINDOWS);
          end
        end else if (relative < LOCK_POWER) state <= LOCKED;
        else if (age == age_t'(OLD_AGE) || error_power >= SILENT_POWER) state <= SEARCHING;
      end
    end
    if (after[3] && offer.adopt) begin
      for (int lag = 0; lag < FEEDBACK_TAPS; lag++) begin
        feedback_i[lag] <= master_t'(offered_feedback[lag].i) <<< FEEDBACK_EXTRA;
        feedback_q[lag] <= master_t'(offered_feedback[lag].q) <<< FEEDBACK_EXTRA;
      end
      flipped <= offer.flipped;
      age <= offer.locks ? age_t'(MATURE_AGE) : '0;
      settling <= $bits(settling)'(SETTLE_BLOCKS);
      power <= '0;
      output_power <= '0;
      blocks <= '0;
      judged <= 1'b0;
      if (offer.anchor) begin
        timing <= offer.fraction;
        // A solution brings its own clock offset. One that was tracked without lock may have run anywhere.
        if (mode == MODE_ADAPTIVE || state == TRAINING) rate <= offer.rate;
        if (offer.locks) state <= LOCKED;
        else if (state == SEARCHING) state <= TRAINING;
      end
    end
    if (after[4]) begin
      adapts <= mode == MODE_ADAPTIVE && state != SEARCHING && is_strong && judged;
      half_length <= half_length_of(error_power);
      if (age < age_t'(YOUNG_AGE)) lowering <= 5'(STEP_OFFSET);
      else if (age < age_t'(MATURE_AGE)) lowering <= 5'(STEP_OFFSET + 1);
      else lowering <= age == age_t'(OLD_AGE) ? 5'(STEP_OFFSET + 3) : 5'(STEP_OFFSET + 2);
      planned.state <= state;
      for (int lag = 0; lag < FEEDBACK_TAPS; lag++)
        planned.feedback[lag] <= {
          FEEDBACK_W'(feedback_q[lag] >>> FEEDBACK_EXTRA), FEEDBACK_W'(feedback_i[lag] >>> FEEDBACK_EXTRA)
        };
    end
    if (after[5]) step <= half_length > lowering ? STEP_W'(half_length - lowering) : '0;
    if (after[7]) begin
      jump <= offset_t'(timing.samples) + (offer.adopt ? offer.jump : '0);
      planned.moves_frame <= offer.moves_frame || (offer.adopt && offer.anchor);
      planned.guides <= offer.adopt;
      planned.position <= offer.position;
    end

    if (reset) begin
      state <= SEARCHING;
      flipped <= 1'b0;
      after <= '0;
      fresh <= 1'b0;
      sums_late <= 1'b0;
      planned <= '0;
      jump <= '0;
      adapts <= 1'b0;
      confirmed <= 1'b0;
      error_power <= '0;
      output_error <= '0;
      feedback_i <= '0;
      feedback_q <= '0;
      rate <= '0;
      timing.fraction <= '0;
      settling <= '0;
      judged <= 1'b0;
    end
  end
endmodule
