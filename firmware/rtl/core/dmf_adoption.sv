// Whether the solver's taps should go into use. A core in lock takes only a solution that locks, and only if
// its frame or its channel has moved. Where the frame alone has moved, it first keeps its taps.
// The outputs follow the inputs within four clocks.
module dmf_adoption
  import dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic       clk,
    input logic [1:0] qam,

    input logic   locked,
    input logic   is_first,  // of the plans at which the solution is on offer
    input logic   in_place,  // the frame is
    input power_t recent_error,
    input power_t error_in_use,  // of the last solution that was taken
    input logic   solved,
    input power_t solver_error,

    output logic takes,
    output logic moves_frame,
    output logic locks
);
  power_t bar, relative_bar, relative_error;
  logic has_risen, is_unclear, is_better, is_troubled, is_only_moved;

  assign bar = recent_error >> TROUBLE_SHIFT;
  assign is_troubled = has_risen || is_unclear;
  assign is_only_moved = locked && locks && is_first && !in_place && !is_troubled;

  always_ff @(posedge clk) begin
    relative_bar <= as_of_64_qam(bar, qam);
    relative_error <= as_of_64_qam(solver_error, qam);

    has_risen <= bar > error_in_use;
    is_unclear <= relative_bar > CLEAR_POWER;
    is_better <= bar > solver_error;
    locks <= relative_error < SOLVED_POWER;

    moves_frame <= solved && is_only_moved;
    takes <= solved && !is_only_moved && (!locked || (locks && (!in_place || (is_troubled && is_better))));
  end
endmodule
