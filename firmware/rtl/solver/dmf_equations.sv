// Gives each symbol's terms in turn, and then the symbol: the preamble's, or else the decision on its sum.
// The first few equations are left out, since the symbols that they would feed back came before the frame.
module dmf_equations
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input logic       clk,
    input logic [1:0] qam,
    input preamble_t  preamble,

    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t      step,
    input  result_t    result,
    /* verilator lint_on UNUSEDSIGNAL */
    input  regressor_t started,
    input  regressor_t banded,
    output regressor_t regressor,  // a clock after its step

    output logic  adds,    // `regressor` goes into the Gram matrix
    output logic  begins,  // and is of the first equation
    output term_t added_term,

    output logic   drifts,  // these are of the last round
    output pair_t  symbol,
    output point_t decision
);
  point_t [FEEDBACK_TAPS-1:0] past;  // the oldest lowest. It turns once round while its terms are given.
  point_t known;
  logic [$clog2(PREAMBLE_SYMBOLS)-1:0] position;
  logic is_known, in_last_round, counts, decided, gives, feeds_back;

  function automatic regressor_t scaled(point_t point);
    return '{q: REGRESSOR_W'(point.q) <<< LEVEL_SHIFT, i: REGRESSOR_W'(point.i) <<< LEVEL_SHIFT};
  endfunction

  assign gives = step.tag.action == DECIDE;
  assign feeds_back = step.term > term_t'(BANDS);
  assign drifts = decided && in_last_round;

  always_ff @(posedge clk) begin
    if (gives) begin
      position <= $bits(position)'(step.count);
      in_last_round <= step.count >= count_t'(SOLVED_SYMBOLS / 2);
      is_known <= step.count < count_t'(PREAMBLE_SYMBOLS);
      counts <= step.count >= count_t'(FEEDBACK_TAPS);
      begins <= step.count == count_t'(FEEDBACK_TAPS);
    end
    known <= preamble[position];
    symbol <= result.saturated;
    decided <= result.tag.action == DECIDE;
    decision <= is_known ? known : nearest(int'(result.saturated.i), int'(result.saturated.q), qam);

    if (decided) past <= {decision, past[FEEDBACK_TAPS-1:1]};
    else if (gives && feeds_back) past <= {past[0], past[FEEDBACK_TAPS-1:1]};

    adds <= decided ? counts : gives && step.count >= count_t'(FEEDBACK_TAPS);
    added_term <= decided ? term_t'(UNKNOWNS) : step.term;
    if (decided) regressor <= scaled(decision);
    else if (feeds_back) regressor <= scaled(past[0]);
    else regressor <= step.first ? started : banded;
  end
endmodule
