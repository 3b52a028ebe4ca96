// Follows the preamble that has just moved the frame. Its symbols are known, so the slicer feeds them back
// in place of decisions, and no wrong one is left to spoil the first of the payload.
// The outputs change with `position`, which must then stand for three clocks.
module dmf_guide
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic      clk,
    input logic      reset,
    input preamble_t preamble,
    input logic      advances,  // `position` changes on this clock
    input logic      moves,     // and not to the next
    input logic      guides,    // with `moves`: the taps are new too
    input position_t position,

    output logic   fresh,   // from the move to that preamble's end
    output logic   guided,  // the symbol is of that preamble
    output point_t known
);
  localparam int FIRST_LEADING = FRAME_SYMBOLS > 2 * PREAMBLE_SYMBOLS ? FRAME_SYMBOLS - PREAMBLE_SYMBOLS
      : PREAMBLE_SYMBOLS + 1;

  position_t next;
  point_t next_known;
  logic in_preamble, leads;

  always_ff @(posedge clk) begin
    next <= next_position(position);
    next_known <= preamble[next[$clog2(PREAMBLE_SYMBOLS)-1:0]];
    in_preamble <= next < position_t'(PREAMBLE_SYMBOLS);
    leads <= next >= position_t'(FIRST_LEADING);
    if (advances) begin
      fresh  <= moves ? guides : fresh && (in_preamble || leads);
      guided <= !moves && fresh && in_preamble;
      known  <= next_known;
    end
    if (reset) fresh <= 1'b0;
  end
endmodule
