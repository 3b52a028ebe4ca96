// Keeps the samples from a preamble's start, for the guard and the solver. A ring records all the time, and
// `keep` begins to copy from it, a word on each clock. So it stays ahead of a reader who takes a sample.
module dmf_preamble_store
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic  clk,
    input logic  reset,
    input word_t centred,
    input logic  peak,
    input logic  keep,  // a clock after the plan that accepts the peak
    input gain_t gain,

    input  store_index_t              sample_index,  // 0 is where that peak put the preamble's start
    output logic signed [SCORE_W-1:0] sample         // STORE_LATENCY clocks after its index
);
  localparam int PEAK_LAG_WORDS = DETECTOR_LATENCY - DC_BLOCK_LATENCY - 1;  // from `centred` to `peak`
  localparam int REACH_WORDS = (PREAMBLE_REACH + LANES - 1) / LANES;
  localparam int FIRST_LANE = LANES * REACH_WORDS - PREAMBLE_REACH;
  localparam int RING_W = $clog2(PEAK_LAG_WORDS + REACH_WORDS + (UPDATE_SYMBOLS + 2) * SYMBOL_WORDS);
  localparam int COPY_LATENCY = 2;  // from `tail` to `held`
  localparam int SHIFT = GAIN_FRACTION + CENTRED_W - SCORE_W;

  // No word that matters is read as it is written, so synthesis needs no logic for that case.
  (* no_rw_check *) logic [$bits(word_t)-1:0] ring[2**RING_W], memory[STORED_WORDS];
  logic [RING_W-1:0] head, peak_head, seen_head, tail;
  logic [STORE_ADDRESS_W-1:0] copied;
  logic [COPY_LATENCY:1] kept;
  logic copying;
  word_t oldest, held;

  always_ff @(posedge clk) begin
    ring[head] <= centred;
    head <= head + 1'b1;
    if (peak) peak_head <= head;
    seen_head <= peak_head;

    kept <= {kept[COPY_LATENCY-1:1], keep};
    tail <= keep ? seen_head - RING_W'(PEAK_LAG_WORDS + REACH_WORDS) : tail + 1'b1;
    oldest <= ring[tail];
    held <= oldest;
    copied <= kept[COPY_LATENCY] ? '0 : copied + 1'b1;
    copying <= kept[COPY_LATENCY] || (copying && copied != STORE_ADDRESS_W'(STORED_WORDS - 1));
    if (copying) memory[copied] <= held;
    if (reset) head <= '0;
  end

  store_index_t index, address;
  word_t read_word, word;
  logic [1:0] read_lane, lane;
  sample_t chosen;
  int product;

  always_ff @(posedge clk) begin
    index <= sample_index;
    address <= index + store_index_t'(FIRST_LANE);
    read_word <= memory[address[STORE_ADDRESS_W+1:2]];
    read_lane <= address[1:0];
    word <= read_word;
    lane <= read_lane;
    chosen <= word[lane];
    product <= chosen * $signed({1'b0, gain});
    sample <= coarse(product, SHIFT);
  end
endmodule
