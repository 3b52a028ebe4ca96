// Holds the Gram matrix's factors, L D and L, and the weights. Each entry of L is one of L D over its pivot.
module dmf_factors
  import dmf_core_pkg::*, dmf_solver_pkg::*;
(
    input logic clk,

    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t   step,
    input  result_t result,
    /* verilator lint_on UNUSEDSIGNAL */
    output entry_t  reduced,    // FACTORS_LATENCY clocks after `step`: its entry of L D, or its weight
    output weight_t lower,      // and its entry of L
    output logic    overflowed  // an entry of L did not fit
);
  logic [$bits(entry_t)-1:0] reduced_memory[2**$bits(place_t)];
  logic [$bits(weight_t)-1:0] lower_memory[2**$bits(place_t)];
  place_t place, reduced_address, lower_address, written;
  entry_t reduced_word;
  weight_t lower_word, quotient;

  assign place = step.tag.place;

  always_ff @(posedge clk) begin
    reduced_address <= '{row: WEIGHT_ROW, column: step.term};
    lower_address   <= '{row: step.term, column: place.column};
    case (step.tag.action)
      FACTOR: begin
        reduced_address.row <= place.row;
        lower_address <= '{row: place.column, column: step.term};
      end
      EXPAND: if (!step.first) reduced_address.column <= place.row + term_t'(2) - step.term;
      FEED_BACK: reduced_address.column <= place.column;
      default: ;
    endcase
    reduced_word <= reduced_memory[reduced_address];
    lower_word <= lower_memory[lower_address];
    reduced <= reduced_word;
    lower <= lower_word;
  end

  logic signed [ENTRY_W-1:0] pivot;
  logic [QUOTIENT_LATENCY:1] dividing;
  place_t places[QUOTIENT_LATENCY:1];
  logic factoring, on_diagonal, fits_i, fits_q;

  assign factoring = result.tag.action == FACTOR;
  assign on_diagonal = result.tag.place.row == result.tag.place.column;
  assign written = '{row: factoring ? result.tag.place.row : WEIGHT_ROW, column: result.tag.place.column};

  always_ff @(posedge clk) begin
    if (factoring || result.tag.action == SUBSTITUTE) reduced_memory[written] <= result.value;
    if (factoring && on_diagonal) pivot <= result.value.i;

    dividing  <= {dividing[QUOTIENT_LATENCY-1:1], factoring && !on_diagonal};
    places[1] <= result.tag.place;
    for (int age = 2; age <= QUOTIENT_LATENCY; age++) places[age] <= places[age-1];
    if (dividing[QUOTIENT_LATENCY]) lower_memory[places[QUOTIENT_LATENCY]] <= quotient;
    overflowed <= dividing[1] && !(fits_i && fits_q);
  end

  dmf_pivot_divider divider_i (
      .clk,
      .pivot,
      .dividend(result.value.i),
      .fits(fits_i),
      .quotient(quotient.i)
  );

  dmf_pivot_divider divider_q (
      .clk,
      .pivot,
      .dividend(result.value.q),
      .fits(fits_q),
      .quotient(quotient.q)
  );
endmodule
