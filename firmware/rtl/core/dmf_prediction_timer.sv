// Cuts the converter's words into the feature engine's blocks, counts the rows of taps that come back, and
// says when they are due. `rescore` comes early enough for the guard to finish with the taps in use by then.
module dmf_prediction_timer
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic [SAMPLE_WORD_W-1:0] codes,
    output logic [SAMPLE_WORD_W-1:0] block_word,  // two clocks later
    output logic block_valid,
    input logic predicted_valid,
    output row_index_t predicted_index,
    output logic rescore,
    output logic prediction_due,
    output logic prediction_late
);
  localparam int PERIOD = FEATURE_WORDS + FEATURE_GAP_WORDS;
  localparam int PULSE_LATENCY = 2;  // from a count until the controller sees its pulse
  localparam int DUE = FEATURE_WORDS + PREDICTION_DEADLINE - PULSE_LATENCY;
  localparam int RESCORE = DUE - RESCORE_LEAD;  // in the next period, where symbols are short
  typedef logic [$clog2(PERIOD)-1:0] count_t;

  count_t count;
  logic [SAMPLE_WORD_W-1:0] waiting;
  logic in_block, asked, whole;

  always_ff @(posedge clk) begin
    count <= count == count_t'(PERIOD - 1) ? '0 : count + 1'b1;
    block_word <= waiting;
    waiting <= codes;
    block_valid <= in_block;
    in_block <= count < count_t'(FEATURE_WORDS);
    rescore <= (asked || RESCORE < PERIOD) && count == count_t'(RESCORE % PERIOD);
    prediction_due <= asked && count == count_t'(DUE - PERIOD);
    prediction_late <= prediction_due && !whole;
    if (predicted_valid) begin
      predicted_index <= predicted_index + 1'b1;
      whole <= predicted_index == row_index_t'(CANDIDATE_ROWS - 1);
    end
    if (block_valid && !in_block) begin
      asked <= 1'b1;
      whole <= 1'b0;
      predicted_index <= '0;
    end
    if (reset) begin
      count <= '0;
      block_valid <= '0;
      in_block <= '0;
      asked <= '0;
      rescore <= '0;
      prediction_due <= '0;
      prediction_late <= '0;
    end
  end
endmodule
