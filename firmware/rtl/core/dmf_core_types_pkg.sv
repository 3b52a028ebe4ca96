// The types and arithmetic that the core's modules share.
package dmf_core_types_pkg;
  import dmf_formats_pkg::*, dmf_core_pkg::*;

  localparam int TAPS = LANES * ROWS;
  localparam int CANDIDATE_ROWS = ROWS + 2;  // taps, then feedback
  localparam int STEP_W = 4;
  localparam int LEVEL_SUM_W = MIXED_W + $clog2(PREAMBLE_SYMBOLS / 2 * SYMBOL_WORDS);
  localparam int SUM_W = 2 * TAP_W + 2 + $clog2(SCORED_SYMBOLS);
  localparam int MATCH_W = MIXED_W + 2 + $clog2(PREAMBLE_SYMBOLS);
  localparam int STORED_WORDS = STORED_SAMPLES / LANES + 1;
  localparam int STORE_ADDRESS_W = $clog2(STORED_WORDS);
  localparam int DC_BLOCK_LATENCY = 3;
  localparam int STORE_LATENCY = 7;  // clocks from an index to its stored sample
  localparam int CANDIDATE_LATENCY = 4;  // and to its tap
  localparam int CANCELLER_LATENCY = 12;  // clocks from a symbol to the canceller's output in its period

  typedef logic signed [CENTRED_W-1:0] sample_t;
  typedef sample_t [LANES-1:0] word_t;
  typedef logic [GAIN_W-1:0] gain_t;
  typedef logic [$clog2(UPDATE_SYMBOLS)-1:0] index_t;
  typedef logic [19:0] position_t;
  typedef logic [POWER_W-1:0] power_t;
  typedef logic [SOFT_W:0] strength_t;  // |I| + |Q|
  typedef logic signed [ERROR_W-1:0] error_t;
  typedef logic signed [RATE_W-1:0] rate_t;  // a clock offset, in samples for each block
  typedef logic signed [TIMING_FRACTION+1:0] fine_offset_t;  // in samples, with a rate's fraction bits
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

  typedef struct packed {
    logic [LEVEL_SUM_W-1:0] level;
    logic [MATCH_W-1:0] match;
    logic flipped;  // the preamble came with its Q negated
  } peak_t;

  // What the slicer needs for a block, from that block's plan.
  typedef struct packed {
    state_t state;
    logic moves_frame;
    logic guides;  // with `moves_frame`: the taps are new too
    position_t position;
    feedback_t feedback;
  } block_t;

  typedef struct packed {logic signed [CANCELLER_WEIGHT_W-1:0] q, i;} weights_t;
  typedef logic [$clog2(CANCELLER_ROWS*MOST_UNITS)-1:0] weights_index_t;
  typedef logic [2*ERROR_W+$clog2(UPDATE_SYMBOLS)-1:0] block_power_t;

  // The squared error of the canceller's output over a block, and whether it was active at the block's end.
  typedef struct packed {
    logic active;
    block_power_t power;
  } cancelled_block_t;

  typedef struct packed {
    block_power_t power;
    logic signed [23:0] phase;
    logic [21:0] strength;
    gradient_t [FEEDBACK_TAPS-1:0] gradient;
  } sums_t;

  // What the controller asks of a plan. It stands until the next.
  typedef struct packed {
    logic moves_frame;  // without `adopt`: take only the place in the frame
    logic adopt;
    logic anchor;  // with `adopt`: take the frame's timing as well
    logic locks;  // with `anchor`: the taps are known to open the eye
    logic flipped;  // they are for a flipped Q, which turns the other way with the timing
    rate_t rate;
    fine_offset_t fraction;
    offset_t jump;
    position_t position;
  } offer_t;

  function automatic int saturate(int value, int width);
    int excess = value >>> (width - 1);
    if (excess == 0 || excess == -1) return value;
    return value[31] ? -(1 << (width - 1)) : (1 << (width - 1)) - 1;
  endfunction

  // A product with a small factor, made of adders so that it takes no multiplier.
  function automatic int times(int value, logic signed [5:0] factor);
    int total = factor[5] ? -(value <<< 5) : 0;
    for (int n = 0; n < 5; n++) total += factor[n] ? value <<< n : 0;
    return total;
  endfunction

  // For values that are not negative. It is one carry chain, where `<` may also cost a test for equality.
  function automatic logic is_less(int a, int b, int width);
    return 1'((a - b) >>> width);
  endfunction

  function automatic int negated_if(logic negate, int value);
    return (value ^ {32{negate}}) + int'(negate);
  endfunction

  // Round half up to SCORE_W bits, and saturate.
  function automatic logic signed [SCORE_W-1:0] coarse(int value, int shift);
    return SCORE_W'(saturate((value + (1 << (shift - 1))) >>> shift, SCORE_W));
  endfunction

  // For a flipped Q, the conjugate. Inverting the bits cannot overflow.
  function automatic pair_t oriented(pair_t tap, logic flipped);
    return '{q: tap.q ^ {TAP_W{flipped}}, i: tap.i};
  endfunction

  function automatic logic signed [3:0] nearest_level(int value, logic [1:0] order);
    logic [2:0] pair = 3'(saturate(value >>> (LEVEL_SHIFT + 1), 3));
    return order[1] ? {pair, 1'b1} : order[0] ? {pair[2:1], 2'b10} : {pair[2], 3'b100};
  endfunction

  function automatic point_t nearest(int i, int q, logic [1:0] order);
    return '{q: nearest_level(q, order), i: nearest_level(i, order)};
  endfunction

  // The level's place among 64-QAM's, from the most negative.
  function automatic logic [2:0] rank_of(logic signed [3:0] level);
    return 3'((level ^ 4'b1000) >> 1);
  endfunction

  function automatic error_t error_of(int value, logic signed [3:0] level);
    return error_t'(saturate(value - (int'(level) <<< LEVEL_SHIFT), ERROR_W));
  endfunction

  function automatic negative_t signs_of(point_t point);
    return '{q: point.q < 0, i: point.i < 0};
  endfunction

  // The imaginary part of (i + jq) times the conjugate of the signs.
  function automatic int across(int i, int q, negative_t signs);
    return negated_if(signs.i, q) + negated_if(!signs.q, i);
  endfunction

  // Each lower order has twice the room between its points, and so four times the squared error.
  function automatic power_t as_of_64_qam(power_t power, logic [1:0] order);
    return order[1] ? power : order[0] ? power >> 2 : power >> 4;
  endfunction

  function automatic strength_t weakest_symbol(logic [1:0] order);
    return strength_t'(order >= 2 ? WEAKEST_64_QAM_SYMBOL : WEAKEST_SYMBOL);
  endfunction

  function automatic position_t next_position(position_t position);
    return position == position_t'(FRAME_SYMBOLS - 1) ? '0 : position + 1'b1;
  endfunction
endpackage
