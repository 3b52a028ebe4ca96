// The types that the canceller's modules share.
package dmf_canceller_pkg;
  import dmf_core_pkg::*, dmf_core_types_pkg::*;

  localparam int GROUPS = CANCELLER_UNITS / GROUP_UNITS;  // clocks that the network takes for each symbol
  localparam int ERROR_POWER_LATENCY = 6;

  typedef logic [$clog2(CANCELLER_ROWS)-1:0] weights_row_t;
  typedef logic [$clog2(MOST_UNITS/GROUP_UNITS)-1:0] group_t;
  typedef logic [$clog2(GROUP_UNITS)-1:0] unit_t;  // in its group
  typedef logic [$clog2(LOOK_AHEAD_SYMBOLS)-1:0] slot_t;  // a symbol's place in the rings
  typedef logic signed [TABLE_W-1:0] table_entry_t;
  typedef logic [2*ERROR_W-1:0] symbol_power_t;
  typedef struct packed {logic [2:0] q, i;} ranks_t;  // of a decision's levels

  // One step of a load. Its first three fields are the index of a pair of weights.
  typedef struct packed {
    weights_row_t row;
    group_t group;
    unit_t unit;
    ranks_t ranks;
  } load_step_t;

  typedef struct packed {
    logic renewed;  // it is the first from new weights
    soft_t value;
  } correction_t;
endpackage
