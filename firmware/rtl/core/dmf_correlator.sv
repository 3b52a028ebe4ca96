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

  logic signed [MIXED_W:0] plus, minus;
  sum_t sums[PREAMBLE_SYMBOLS];
  logic [$clog2(WAIT)-1:0] slot;

  always_ff @(posedge clk) begin
    plus  <= (MIXED_W + 1)'(i) + (MIXED_W + 1)'(q);
    minus <= (MIXED_W + 1)'(i) - (MIXED_W + 1)'(q);
    slot  <= slot >= $bits(slot)'(WAIT - 1) ? '0 : slot + 1'b1;
  end

  for (genvar k = 0; k < PREAMBLE_SYMBOLS; k++) begin : g_symbol
    sum_t earlier;
    logic crossed;
    if (k == 0) begin : g_first
      assign earlier = '0;
    end else begin : g_later
      sum_t line[WAIT];
      always_ff @(posedge clk) line[slot] <= sums[k-1];
      assign earlier = line[slot];
    end
    always_ff @(posedge clk) begin
      crossed <= negative[k].i != negative[k].q;
      sums[k].i <= earlier.i + W'(negated_if(negative[k].i, crossed ? int'(minus) : int'(plus)));
      sums[k].q <= earlier.q + W'(negated_if(!negative[k].q, crossed ? int'(plus) : int'(minus)));
    end
  end
  assign {match_q, match_i} = sums[PREAMBLE_SYMBOLS-1];
endmodule
