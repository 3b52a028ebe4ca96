// Keeps the solver's taps and its error, and says whether they may be used: any overflow forbids it.
module dmf_solution
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input logic    clk,
    input logic    clear,
    input logic    busy,
    /* verilator lint_off UNUSEDSIGNAL */
    input result_t result,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic    overflowed,

    output logic               solved,
    output logic [POWER_W-1:0] error,
    output feedback_t          feedback,
    input  row_index_t         offered_index,
    output row_t               offered_row  // two clocks after its index
);
  localparam place_t CORNER = '{row: term_t'(UNKNOWNS), column: term_t'(UNKNOWNS)};
  localparam int KEPT_W = POWER_W - GRAM_SHIFT;

  tap_index_t written;
  row_index_t read_address;
  logic [KEPT_W-1:0] last_pivot;
  logic measured, in_first_round, fits_preamble, failed, fits;

  always_comb
    case (result.tag.action)
      FACTOR: fits = result.fits_entry;
      SUBSTITUTE: fits = result.fits_weight;
      EXPAND, FEED_BACK: fits = result.fits_tap;
      default: fits = 1'b1;
    endcase

  assign error = {last_pivot, GRAM_SHIFT'(0)};

  always_ff @(posedge clk) begin
    measured <= 1'b0;
    if (result.tag == tag_t'{action: FACTOR, place: CORNER}) begin
      measured <= 1'b1;
      if (result.value.i[ENTRY_W-1]) last_pivot <= '0;
      else last_pivot <= result.value.i[ENTRY_W-2:KEPT_W] != 0 ? '1 : result.value.i[KEPT_W-1:0];
    end
    if (measured && in_first_round) begin
      in_first_round <= 1'b0;
      fits_preamble  <= error < FITTED_ERROR;
    end
    if (!fits || overflowed) failed <= 1'b1;
    solved <= !busy && fits_preamble && !failed;

    if (result.tag.action == EXPAND) written <= written + 1'b1;
    if (result.tag.action == FEED_BACK) feedback <= {result.saturated, feedback[FEEDBACK_TAPS-1:1]};
    read_address <= offered_index;

    if (clear) begin
      written <= '0;
      in_first_round <= 1'b1;
      fits_preamble <= 1'b0;
      failed <= 1'b0;
    end
  end

  dmf_tap_ram taps (
      .clk,
      .write_lanes(LANES'(result.tag.action == EXPAND) << written[1:0]),
      .write_address(row_index_t'(written >> 2)),
      .write_row({LANES{result.saturated}}),
      .read_address,
      .read_row(offered_row)
  );
endmodule
