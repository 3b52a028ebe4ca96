// A FIR with one tap of +1 or -1 for each symbol of the preamble, evaluated once a word. Latency: 2 clocks.
// It takes the taps in pairs. A pair gives the sum or the difference of two inputs, so it needs one adder.
module dmf_sign_filter
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input  logic                               clk,
    input  logic        [PREAMBLE_SYMBOLS-1:0] negative,  // the oldest input's lowest
    input  logic signed [         MIXED_W-1:0] in,
    output logic signed [         MATCH_W-1:0] out
);
  localparam int PAIRS = PREAMBLE_SYMBOLS / 2;
  localparam int WAIT = 2 * SYMBOL_WORDS - 1;  // between one pair's register and the next pair
  typedef logic [$clog2(WAIT)-1:0] slot_t;
  typedef logic signed [MIXED_W:0] paired_t;

  logic signed [MIXED_W-1:0] past[SYMBOL_WORDS:1];
  paired_t plus, minus;

  always_ff @(posedge clk) begin
    past[1] <= in;
    for (int age = 2; age <= SYMBOL_WORDS; age++) past[age] <= past[age-1];
    plus  <= paired_t'(in) + paired_t'(past[SYMBOL_WORDS]);
    minus <= paired_t'(in) - paired_t'(past[SYMBOL_WORDS]);
  end

  for (genvar pair = 0; pair < PAIRS; pair++) begin : g_pair
    localparam int SUM_BITS = $bits(paired_t) + $clog2(pair + 2);
    logic signed [SUM_BITS-1:0] earlier, sum;
    logic differs, subtracts;

    if (pair == 0) begin : g_first
      assign earlier = '0;
    end else begin : g_later
      logic signed [$bits(paired_t)+$clog2(pair+1)-1:0] line[WAIT];
      slot_t slot;  // each line has its own, so that none drives many loads

      (* keep *) always_ff @(posedge clk) slot <= slot >= slot_t'(WAIT - 1) ? '0 : slot + 1'b1;
      always_ff @(posedge clk) line[slot] <= g_pair[pair-1].sum;
      assign earlier = SUM_BITS'(line[slot]);
    end

    always_ff @(posedge clk) begin
      differs <= negative[2*pair] != negative[2*pair+1];
      subtracts <= negative[2*pair+1];
      sum <= earlier + SUM_BITS'(negated_if(subtracts, differs ? int'(minus) : int'(plus)));
    end
  end
  assign out = MATCH_W'(g_pair[PAIRS-1].sum);
endmodule
