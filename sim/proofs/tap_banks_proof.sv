// What dmf_core sends to the FIR keeps the FIR's rules, whatever the samples and the planner's jumps are.
// Above all, no bank of taps is written while a symbol uses it.
//
// The core is in any state before its reset. So one reset stands for all, however long they are.
module tap_banks_proof
  import dmf_formats_pkg::*;
#(
    parameter int WRITE_GUARD_WORDS = 0
) (
    input logic clk,
    input logic any_valid
);
  localparam int RESET_CLOCKS = 15;  // enough to empty the pipelines. The supervisor's is far longer.
  localparam int SAMPLES_APART = SAMPLES_PER_SYMBOL - 1;  // the least between two starts
  localparam int IN_USE_WORDS = ROWS + WRITE_GUARD_WORDS;

  logic [3:0] reset_left = RESET_CLOCKS;
  logic rst;
  assign rst = reset_left != '0;
  always_ff @(posedge clk) reset_left <= reset_left - rst;

  dmf_core core (.clk, .rst, .adc_valid(any_valid));  // an input that is left open is free

  logic starts, writes, bank, write_bank;
  logic [FIR_IN_LANE_W-1:0] lane;
  logic [FIR_IN_ROW_W-1:0] row;
  assign starts = core.fir_in[FIR_IN_START];
  assign lane = core.fir_in[FIR_IN_LANE+:FIR_IN_LANE_W];
  assign bank = core.fir_in[FIR_IN_BANK];
  assign writes = core.fir_in[FIR_IN_WRITE];
  assign write_bank = core.fir_in[FIR_IN_WRITE_BANK];
  assign row = core.fir_in[FIR_IN_ROW+:FIR_IN_ROW_W];

  // For each bank, the words for which it must not yet be written, and not yet be used.
  logic [1:0][$clog2(IN_USE_WORDS+1)-1:0] in_use;
  logic [1:0][$clog2(WRITE_GUARD_WORDS+1)-1:0] settling;
  logic [$clog2(SAMPLES_APART+LANES)-1:0] too_soon;  // samples from this word's first

  always_ff @(posedge clk) begin
    for (int n = 0; n < 2; n++) begin
      in_use[n] <= starts && bank == n ? IN_USE_WORDS : in_use[n] - (in_use[n] != '0);
      settling[n] <= writes && write_bank == n ? WRITE_GUARD_WORDS : settling[n] - (settling[n] != '0);
    end
    too_soon <= starts ? lane + SAMPLES_APART - LANES : too_soon > LANES ? too_soon - LANES : '0;
    if (rst) {in_use, settling, too_soon} <= '0;
  end

  always_comb
    if (!rst) begin
      no_bank_is_written_in_use : assert (!writes || (in_use[write_bank] == '0 && !(starts && bank == write_bank)));
      no_bank_is_used_as_it_is_written : assert (!starts || settling[bank] == '0);
      starts_keep_their_distance : assert (!starts || lane >= too_soon);

      the_last_row_of_bank_0_is_written : cover (writes && write_bank == 0 && row == ROWS - 1);
      the_last_row_of_bank_1_is_written : cover (writes && write_bank == 1 && row == ROWS - 1);
      a_symbol_starts_as_early_as_it_may : cover (starts && too_soon != '0 && lane == too_soon);
    end
endmodule
