// Counts bits and bit errors in the payloads of the product's own frame (dmf.golden.prbs_checker).
// It takes a symbol on any clock, and both counts show it 4 clocks later.
//
// The PRBS starts from its seed in every frame and never follows the data, so a slip cannot hide.
// `clear` loses no symbol: what the counts showed on that clock plus what they show later is the whole.
module dmf_prbs_checker
  import dmf_build_pkg::*;
(
    input logic       clk,
    input logic       reset,
    input logic       clear,
    input logic [1:0] qam,    // 0, 1 or 2 for 4-, 16- or 64-QAM

    input logic        valid,
    input logic [ 5:0] label,
    input logic [19:0] position,
    input logic        locked,

    output logic [63:0] bits,
    output logic [63:0] errors
);
  logic [19:0] next_position;
  logic taken, begins, follows, was_locked, following, counted;
  logic [5:0] received, sent, wrong;
  logic [2:0] label_bits, new_bits, new_errors;
  logic [PRBS_FAR-1:0] kept, coming;  // the payload's next bits, the earliest lowest
  logic [PRBS_FAR+5:2] extended;

  function automatic logic [2:0] ones_in(logic [5:0] word);
    logic [2:0] count = '0;
    for (int n = 0; n < $bits(word); n++) count += 3'(word[n]);
    return count;
  endfunction

  assign label_bits = {qam + 2'd1, 1'b0};
  assign coming = begins ? PRBS_FAR'(PAYLOAD_SEED) : kept;
  assign extended = {coming[5:0] ^ coming[PRBS_FAR-PRBS_NEAR+:6], coming[PRBS_FAR-1:2]};
  assign sent = {coming[0], coming[1], coming[2], coming[3], coming[4], coming[5]} >> (3'd6 - label_bits);

  always_ff @(posedge clk) begin
    if (valid) next_position <= position + 1'b1;
    taken <= valid;
    begins <= position == 20'(BUILT_PREAMBLE_SYMBOLS);
    follows <= position == next_position;
    was_locked <= locked;
    received <= label;

    if (taken) begin
      following <= begins || (following && follows);
      kept <= qam == 0 ? extended[2+:PRBS_FAR] : qam == 1 ? extended[4+:PRBS_FAR] : extended[6+:PRBS_FAR];
    end
    counted <= taken && was_locked && (begins || (following && follows));
    wrong <= received ^ sent;

    new_bits <= counted ? label_bits : '0;
    new_errors <= counted ? ones_in(wrong) : '0;

    bits <= (clear ? '0 : bits) + 64'(new_bits);
    errors <= (clear ? '0 : errors) + 64'(new_errors);

    if (reset) begin
      taken <= '0;
      following <= '0;
      counted <= '0;
      new_bits <= '0;
      new_errors <= '0;
      bits <= '0;
      errors <= '0;
    end
  end
endmodule
