// Solves for the taps on a stored preamble and on the symbols after it: dmf.golden.core.solver, bit for bit.
// Its steps do not depend on the data, so it always ends within SOLVE_BLOCKS blocks of `start`.
// A `start` may come at any time, and abandons the solve that is under way.
module dmf_solver
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input logic       clk,
    input logic       reset,
    input logic       start,
    input logic [1:0] qam,
    input preamble_t  preamble,
    input logic       flipped,

    output tap_index_t                candidate_index,
    input  pair_t                     candidate,  // CANDIDATE_LATENCY clocks after its index
    output store_index_t              sample_index,
    input  logic signed [SCORE_W-1:0] sample,  // STORE_LATENCY clocks after its index

    output logic               solved,  // it has ended, the taps fit the preamble, and nothing overflowed
    output logic [POWER_W-1:0] error,
    output rate_t              rate,
    output feedback_t          feedback,
    input  row_index_t         offered_index,
    output row_t               offered_row  // two clocks after its index
);
  if (UNKNOWNS >= WEIGHT_ROW || HALF_SYMBOL > 2 ** TERM_W) begin : g_check_terms
    $error("TERM_W is too narrow for this link");
  end
  if (RESULT_LATENCY + 1 >= SOURCE_LATENCY + DECISION_PAUSE) begin : g_check_decision
    $error("a decision must be made before the next equation begins");
  end
  if (RESULT_LATENCY >= WEIGHT_PAUSE || RESULT_LATENCY + QUOTIENT_LATENCY >= FACTOR_PAUSE) begin : g_check_pauses
    $error("a result must be stored before it is read");
  end

  step_t step, steps[OPERAND_LATENCY+1];  // by their age in clocks
  logic busy;

  dmf_solver_sequencer sequencer (
      .clk,
      .reset,
      .start,
      .busy,
      .step
  );

  assign steps[0] = step;
  for (genvar age = 1; age <= OPERAND_LATENCY; age++) begin : g_age
    step_t held;
    always_ff @(posedge clk) held <= steps[age-1];
    assign steps[age] = held;
  end

  pair_t band_tap;
  weight_t basis;

  dmf_solver_basis basis_taps (
      .clk,
      .flipped,
      .step,
      .candidate_index,
      .candidate,
      .band_tap,
      .tap_step(steps[TAP_LATENCY]),
      .basis
  );

  regressor_t started, banded, regressor;
  logic adds, begins, drifts, clear, wrapped;
  pair_t symbol;
  point_t decision;
  term_t added_term;
  result_t result;

  assign clear = reset || steps[TAP_LATENCY].tag.action == LOAD;

  dmf_solver_filters filters (
      .clk,
      .stop(reset || start),
      .tap_step(steps[TAP_LATENCY]),
      .start_tap(candidate),
      .band_tap,
      .sample_index,
      .sample,
      .step(steps[SOURCE_LATENCY-EQUATION_LATENCY-FILTERED_LATENCY]),
      .started,
      .banded,
      .wrapped
  );

  dmf_equations equations (
      .clk,
      .qam,
      .preamble,
      .step(steps[SOURCE_LATENCY-EQUATION_LATENCY]),
      .started,
      .banded,
      .regressor,
      .result,
      .adds,
      .begins,
      .added_term,
      .drifts,
      .symbol,
      .decision
  );

  dmf_drift drift (
      .clk,
      .clear,
      .flipped,
      .valid(drifts),
      .symbol,
      .decision,
      .rate
  );

  entry_t gram_entry, a;
  weight_t b;

  dmf_gram gram (
      .clk,
      .adds,
      .begins,
      .term (added_term),
      .value(regressor),
      .place(steps[SOURCE_LATENCY-GRAM_LATENCY].tag.place),
      .entry(gram_entry)
  );

  entry_t reduced;
  weight_t lower;
  logic overflowed;

  dmf_factors factors (
      .clk,
      .step(steps[SOURCE_LATENCY-FACTORS_LATENCY]),
      .reduced,
      .lower,
      .result,
      .overflowed
  );

  dmf_solver_operands operands (
      .clk,
      .step(steps[SOURCE_LATENCY]),
      .gram_entry,
      .reduced,
      .lower,
      .regressor,
      .basis,
      .a,
      .b
  );

  dmf_dot_product dot_product (
      .clk,
      .step(steps[OPERAND_LATENCY]),
      .a,
      .b,
      .result
  );

  dmf_solution solution (
      .clk,
      .clear,
      .busy,
      .result,
      .overflowed(overflowed || wrapped),
      .solved,
      .error,
      .feedback,
      .offered_index,
      .offered_row
  );
endmodule
