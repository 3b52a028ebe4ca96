// One half records while the guard reads the other. `keep` exchanges them, and makes index 0 the sample at
// which the last `peak` put the preamble's start.
module dmf_preamble_store
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input word_t centred,
    input logic peak,
    input logic keep,  // a clock after the plan that accepts the peak
    input gain_t gain,
    input store_index_t sample_index,
    output logic signed [SCORE_W-1:0] sample  // five clocks after its index
);
  localparam int PEAK_LAG_WORDS = DETECTOR_LATENCY - 4;  // from `centred`
  localparam int SHIFT = GAIN_FRACTION + CENTRED_W - SCORE_W;

  word_t memory[2**(STORE_ADDRESS_W+1)], word;
  logic [STORE_ADDRESS_W-1:0] head, peak_head, seen_head;
  store_index_t origin, address;
  logic recording;
  logic [1:0] lane;
  sample_t chosen;
  int product;

  always_ff @(posedge clk) begin
    memory[{recording, head}] <= centred;
    head <= head + 1'b1;
    if (peak) peak_head <= head;
    seen_head <= peak_head;
    if (keep) begin
      recording <= !recording;
      origin <= {seen_head, 2'b00} - store_index_t'(LANES * PEAK_LAG_WORDS + PREAMBLE_REACH);
    end
    if (reset) {recording, head} <= '0;

    address <= origin + sample_index;
    word <= memory[{!recording, address[STORE_ADDRESS_W+1:2]}];
    lane <= address[1:0];
    chosen <= word[lane];
    product <= chosen * $signed({1'b0, gain});
    sample <= coarse(product, SHIFT);
  end
endmodule
