// The types and arithmetic that the core's modules share.
package dmf_core_types_pkg;
  import dmf_formats_pkg::*, dmf_core_pkg::*;

  localparam int TAPS = LANES * ROWS;
  localparam int CANDIDATE_ROWS = ROWS + 2;  // taps, then feedback
  localparam int STEP_W = 4;
  localparam int LEVEL_SUM_W = MIXED_W + $clog2(PREAMBLE_SYMBOLS / 2 * SYMBOL_WORDS);
  localparam int SUM_W = 2 * TAP_W + 2 + $clog2(SCORED_SYMBOLS);
  localparam int STORE_ADDRESS_W = $clog2((PREAMBLE_SYMBOLS + UPDATE_SYMBOLS + 8) * SYMBOL_WORDS);

  typedef logic signed [CENTRED_W-1:0] sample_t;
  typedef sample_t [LANES-1:0] word_t;
  typedef logic [GAIN_W-1:0] gain_t;
  typedef logic [$clog2(UPDATE_SYMBOLS)-1:0] index_t;
  typedef logic [19:0] position_t;
  typedef logic signed [7:0] offset_t;  // in samples
  typedef logic [$clog2(CANDIDATE_ROWS)-1:0] row_index_t;
  typedef logic [$bits(row_index_t)+1:0] tap_index_t;
  typedef logic [STORE_ADDRESS_W+1:0] store_index_t;

  typedef struct packed {logic signed [TAP_W-1:0] q, i;} pair_t;
  typedef pair_t [LANES-1:0] row_t;
  typedef pair_t [FEEDBACK_TAPS-1:0] feedback_t;
  typedef struct packed {logic signed [3:0] q, i;} point_t;  // in levels
  typedef point_t [PREAMBLE_SYMBOLS-1:0] preamble_t;
  typedef struct packed {logic signed [SOFT_W-1:0] q, i;} soft_t;
  typedef struct packed {logic q, i;} negative_t;
  typedef struct packed {logic signed [9:0] q, i;} gradient_t;

  typedef enum logic [1:0] {SEARCHING, TRAINING, LOCKED} state_t;
  typedef enum logic [2:0] {
    NO_OPERATION, START_SUM, ADD_PRODUCT, ADD_CROSS, ADD_FILTERED_POWER, ADD_WANTED_POWER, SCALE_TAP
  } operation_t;

  // What the slicer needs for a block, from that block's plan.
  typedef struct packed {
    state_t state;
    logic moves_frame;
    position_t position;
    feedback_t feedback;
  } block_t;

  typedef struct packed {
    logic [28:0] power;
    logic signed [23:0] phase;
    logic [21:0] strength;
    gradient_t [FEEDBACK_TAPS-1:0] gradient;
  } sums_t;

  // What the controller asks of a plan. It stands until the next.
  typedef struct packed {
    logic adopt;
    logic anchor;  // with `adopt`: take the frame's timing as well
    logic trains;  // refine before lock
    logic refine_hard;
    offset_t jump;
    position_t position;
  } offer_t;

  function automatic int saturate(int value, int width);
    int excess = value >>> (width - 1);
    if (excess == 0 || excess == -1) return value;
    return value[31] ? -(1 << (width - 1)) : (1 << (width - 1)) - 1;
  endfunction

  // A product made of adders, so that it takes no multiplier.
  function automatic int times(int value, logic signed [5:0] factor);
    int total = factor[5] ? -(value <<< 5) : 0;
    for (int n = 0; n < 5; n++) total += factor[n] ? value <<< n : 0;
    return total;
  endfunction

  function automatic int times_level(int value, logic signed [3:0] level);
    return times(value, 6'(level[2:0])) - (level[3] ? value <<< 3 : 0);
  endfunction

  function automatic int negated_if(logic negate, int value);
    return (value ^ {32{negate}}) + int'(negate);
  endfunction

  // Round half up to the guard's width. Its range is symmetric, so that two products fit one multiplier.
  function automatic logic signed [SCORE_W-1:0] coarse(int value, int shift);
    logic signed [SCORE_W-1:0] code = SCORE_W'(saturate((value + (1 << (shift - 1))) >>> shift, SCORE_W));
    return {code[SCORE_W-1:1], code[0] || code == {1'b1, (SCORE_W - 1)'(0)}};
  endfunction

  function automatic position_t next_position(position_t position);
    return position == position_t'(FRAME_SYMBOLS - 1) ? '0 : position + 1'b1;
  endfunction
endpackage
