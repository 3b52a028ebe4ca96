// The solver's sizes, types and latencies. dmf.golden.core.solver has the algorithm.
package dmf_solver_pkg;
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;

  // An equation's terms are the start's output, the bands', the past symbols (oldest first) and the symbol.
  localparam int HALF_SYMBOL = SAMPLES_PER_SYMBOL / 2;
  localparam int BANDS = 2 * SPAN_SYMBOLS - BAND_PARTS + 1;
  localparam int UNKNOWNS = 1 + BANDS + FEEDBACK_TAPS;
  localparam int TERM_W = 5;

  // Clocks from a step to what it asks for.
  localparam int TAP_LATENCY = 1 + CANDIDATE_LATENCY;
  localparam int SOURCE_LATENCY = TAP_LATENCY + 1;  // any value that can become an operand
  localparam int OPERAND_LATENCY = SOURCE_LATENCY + 1;
  localparam int PRODUCT_LATENCY = 3;
  localparam int SUM_LATENCY = PRODUCT_LATENCY + 3;  // from the operands
  localparam int RESULT_LATENCY = OPERAND_LATENCY + SUM_LATENCY;
  localparam int QUOTIENT_LATENCY = WEIGHT_W - 1;  // from a result

  // Each source of operands gets its step this many clocks before its value is due.
  localparam int GRAM_LATENCY = 4;
  localparam int FACTORS_LATENCY = 3;
  localparam int FILTERED_LATENCY = 3;
  localparam int EQUATION_LATENCY = 1;

  typedef logic [TERM_W-1:0] term_t;
  typedef logic [$clog2(SOLVED_SYMBOLS > TAPS ? SOLVED_SYMBOLS : TAPS)-1:0] count_t;
  typedef struct packed {term_t row, column;} place_t;
  typedef struct packed {logic signed [REGRESSOR_W-1:0] q, i;} regressor_t;
  typedef struct packed {logic signed [ENTRY_W-1:0] q, i;} entry_t;
  typedef struct packed {logic signed [WEIGHT_W-1:0] q, i;} weight_t;

  // A term with I + Q and I - Q, which let three multipliers make a complex product.
  typedef struct packed {
    logic signed [REGRESSOR_W:0]   sum, difference;
    logic signed [REGRESSOR_W-1:0] q, i;
  } preadded_t;

  localparam term_t WEIGHT_ROW = '1;  // the weights lie in the same memory as L D, below it

  // Each but LOAD makes one result, minus a sum of products.
  typedef enum logic [2:0] {
    REST,
    LOAD,        // tap `count` of the start and of the band-pass filter
    DECIDE,      // symbol `count`, which also adds its equation to the Gram matrix
    FACTOR,      // the entry of L D at `place`
    SUBSTITUTE,  // the weight of `place.column`
    EXPAND,      // tap `count`, which is sample `place.column` of half symbol `place.row`
    FEED_BACK    // the feedback tap whose weight is that of `place.column`
  } action_t;

  typedef struct packed {
    action_t action;
    place_t  place;
  } tag_t;

  // One product of a sum.
  typedef struct packed {
    tag_t   tag;
    logic   first;
    logic   last;
    term_t  term;
    count_t count;
  } step_t;

  // A sum, with what it fits into. `saturated` is of its size where it does not fit a tap.
  typedef struct packed {
    tag_t   tag;  // REST, unless the result is new
    entry_t value;
    pair_t  saturated;
    logic   fits_entry;
    logic   fits_weight;
    logic   fits_tap;
  } result_t;
endpackage
