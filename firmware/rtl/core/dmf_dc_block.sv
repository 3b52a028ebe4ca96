// Subtracts a running mean. Latency: DC_BLOCK_LATENCY clocks.
module dmf_dc_block
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic [LANES-1:0][SAMPLE_W-1:0] codes,
    output word_t centred
);
  localparam int TOTAL_W = SAMPLE_W + 3 + DC_SHIFT;
  typedef logic signed [SAMPLE_W+1:0] word_sum_t;

  logic [1:0][LANES-1:0][SAMPLE_W-1:0] waiting;
  word_sum_t word_sum;
  logic signed [TOTAL_W-1:0] total;

  always_ff @(posedge clk) begin
    waiting <= {waiting[0], codes};
    word_sum <= word_sum_t'($signed(codes[0])) + word_sum_t'($signed(codes[1]))
        + word_sum_t'($signed(codes[2])) + word_sum_t'($signed(codes[3]));
    total <= total + TOTAL_W'(word_sum) - (total >>> DC_SHIFT);
    if (reset) total <= '0;
    for (int lane = 0; lane < LANES; lane++)
      centred[lane] <=
          sample_t'(saturate(int'($signed(waiting[1][lane])) - (int'(total) >>> (DC_SHIFT + 2)), CENTRED_W));
  end
endmodule
