// The filters of which the solver's taps are made: the starting candidate, and the band-pass filter.
module dmf_solver_basis
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input logic clk,
    input logic flipped,

    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t      step,
    input  step_t      tap_step,  // TAP_LATENCY clocks later, as are both taps
    /* verilator lint_on UNUSEDSIGNAL */
    output tap_index_t candidate_index,
    input  pair_t      candidate,
    output pair_t      band_tap,
    output weight_t    basis  // what a step of EXPAND multiplies a weight by, a clock later still
);
  localparam int BAND_TAP_COUNT = BAND_PARTS * HALF_SYMBOL;
  localparam int ROM_LATENCY = 2;
  typedef logic [$clog2(BAND_TAP_COUNT)-1:0] band_index_t;

  band_index_t index;
  pair_t looked_up[TAP_LATENCY-1:ROM_LATENCY];
  logic [TAP_LATENCY:1] in_window;  // the band that this term stands for is one of those that exist
  logic [TERM_W:0] band;

  assign band = {1'b0, step.tag.place.row} + 1'b1 - {1'b0, step.term};

  always_ff @(posedge clk) begin
    candidate_index <= tap_index_t'(step.count);
    in_window <= {in_window[TAP_LATENCY-1:1], band < $bits(band)'(BANDS)};

    // Term 0 is the start's, and each of the others is a half symbol further into the band-pass filter.
    if (step.tag.action == LOAD) index <= band_index_t'(step.count);
    else if (step.term == 1) index <= band_index_t'(step.tag.place.column);
    else index <= index + band_index_t'(HALF_SYMBOL);

    looked_up[ROM_LATENCY] <= BAND_TAPS[index];
    for (int age = ROM_LATENCY + 1; age < TAP_LATENCY; age++) looked_up[age] <= looked_up[age-1];
    band_tap <= oriented(looked_up[TAP_LATENCY-1], flipped);
  end

  // The taps as the filters rounded them, so that the solution is of the very equations that were solved.
  function automatic logic signed [WEIGHT_W-1:0] rounded(logic signed [TAP_W-1:0] tap);
    return WEIGHT_W'(coarse(int'(tap), COARSE_SHIFT)) <<< (COARSE_SHIFT - REGRESSOR_SHIFT);
  endfunction

  always_ff @(posedge clk)
    if (tap_step.first) basis <= '{q: rounded(candidate.q), i: rounded(candidate.i)};
    else if (!in_window[TAP_LATENCY]) basis <= '0;
    else basis <= '{q: rounded(band_tap.q), i: rounded(band_tap.i)};
endmodule
