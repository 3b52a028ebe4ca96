// Subtracts the distortion that a network predicts from the decisions, and decides again.
// It equals dmf.golden.core.canceller bit for bit. Symbols must be 3 clocks apart or more, and GROUPS or more.
module dmf_canceller
  import dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_canceller_pkg::*;
(
    input logic       clk,
    input logic       rst,    // empties the weights
    input logic       reset,  // holds the datapath. Weights may be loaded meanwhile.
    input logic [1:0] qam,

    input  logic           load,           // for one clock, and not while `loading`
    output logic           loading,        // from the next clock, until the weights are in use
    output weights_index_t offered_index,
    input  weights_t       offered,        // a clock after its index
    output weights_index_t taken_index,    // while `loading`, the last value of `taken` at each index is in use
    output weights_t       taken,
    output logic           loaded,

    input logic   valid,
    input index_t index,
    input logic   in_frame,
    input soft_t  symbol,

    // CANCELLER_LATENCY clocks after `valid`, for the symbol LOOK_AHEAD_SYMBOLS before that one.
    output soft_t            cancelled,
    output logic [5:0]       label,
    output cancelled_block_t cancelled_block,
    output logic             active,
    output power_t           error_before,
    output power_t           error_after
);
  logic writing, bank, renewed, corrected;
  load_step_t written_step;
  table_entry_t entry;
  slot_t corrected_slot;
  correction_t correction;

  assign taken_index = {written_step.row, written_step.group, written_step.unit};

  dmf_weights_loader loader (
      .clk,
      .rst,
      .load,
      .loading,
      .offered_index,
      .offered,
      .writing,
      .written_step,
      .entry,
      .taken,
      .bank,
      .loaded,
      .valid(valid && !reset),
      .renewed
  );
  dmf_canceller_network network (
      .clk,
      .reset,
      .qam,
      .writing,
      .written_step,
      .entry,
      .weights(taken),
      .bank,
      .loaded,
      .renewed,
      .valid,
      .slot(slot_t'(index)),
      .symbol,
      .corrected,
      .corrected_slot,
      .correction
  );
  dmf_bypass bypass (
      .clk,
      .reset,
      .qam,
      .valid,
      .index,
      .in_frame,
      .symbol,
      .corrected,
      .corrected_slot,
      .correction,
      .cancelled,
      .label,
      .cancelled_block,
      .active,
      .error_before,
      .error_after
  );
endmodule
