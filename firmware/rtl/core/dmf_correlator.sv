// Correlates with the signs of the preamble, once a word, with two adders a symbol. Latency: 2 clocks.
module dmf_correlator
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
#(
    parameter int W = 24
) (
    input logic clk,
    input negative_t [PREAMBLE_SYMBOLS-1:0] negative,
    input logic signed [MIXED_W-1:0] i,
    input logic signed [MIXED_W-1:0] q,
    output logic signed [W-1:0] match_i,
    output logic signed [W-1:0] match_q
);
  localparam int WAIT = SYMBOL_WORDS - 1;
  typedef struct packed {logic signed [W-1:0] q, i;} sum_t;
  typedef logic [$clog2(WAIT)-1:0] slot_t;

  logic signed [MIXED_W:0] plus, minus;
  sum_t sums[PREAMBLE_SYMBOLS];
  slot_t slots[PREAMBLE_SYMBOLS];  // each stage has its own, a clock behind the last, so none drives many loads

  always_ff @(posedge clk) begin
    plus  <= (MIXED_W + 1)'(i) + (MIXED_W + 1)'(q);
    minus <= (MIXED_W + 1)'(i) - (MIXED_W + 1)'(q);
    slots[0] <= slots[0] >= slot_t'(WAIT - 1) ? '0 : slots[0] + 1'b1;
    for (int k = 1; k < PREAMBLE_SYMBOLS; k++) slots[k] <= slots[k-1];
  end

  for (genvar k = 0; k < PREAMBLE_SYMBOLS; k++) begin : g_symbol
    sum_t earlier;
    logic crossed;
    if (k == 0) begin : g_first
      assign earlier = '0;
    end else begin : g_later
      logic [2*W-1:0] line[WAIT];
      always_ff @(posedge clk) line[slots[k]] <= sums[k-1];
      assign earlier = line[slots[k]];
    end
    always_ff @(posedge clk) begin
      crossed <= negative[k].i != negative[k].q;
      sums[k].i <= earlier.i + W'(negated_if(negative[k].i, crossed ? int'(minus) : int'(plus)));
      sums[k].q <= earlier.q + W'(negated_if(!negative[k].q, crossed ? int'(plus) : int'(minus)));
    end
  end
  assign {match_q, match_i} = sums[PREAMBLE_SYMBOLS-1];
endmodule
