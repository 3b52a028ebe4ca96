// Correlates with the signs of the preamble, once a word, with its Q as it is and flipped. Latency: 3 clocks.
module dmf_correlator
  import dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic                             clk,
    input negative_t [PREAMBLE_SYMBOLS-1:0] negative,
    input logic signed [MIXED_W-1:0]        i,
    input logic signed [MIXED_W-1:0]        q,

    output logic [1:0][MATCH_W-1:0] match_i,  // signed. The flipped one is the higher.
    output logic [1:0][MATCH_W-1:0] match_q
);
  localparam int I = 0, Q = 1;

  logic [PREAMBLE_SYMBOLS-1:0] signs[2];
  logic signed [MATCH_W-1:0] sums[2][2];  // by the axis of the input, and then that of the signs

  always_comb
    for (int k = 0; k < PREAMBLE_SYMBOLS; k++) begin
      signs[I][k] = negative[k].i;
      signs[Q][k] = negative[k].q;
    end

  for (genvar of_input = I; of_input <= Q; of_input++) begin : g_input
    for (genvar of_signs = I; of_signs <= Q; of_signs++) begin : g_signs
      dmf_sign_filter filter (
          .clk,
          .negative(signs[of_signs]),
          .in(of_input == I ? i : q),
          .out(sums[of_input][of_signs])
      );
    end
  end

  always_ff @(posedge clk) begin
    match_i[0] <= sums[I][I] + sums[Q][Q];
    match_q[0] <= sums[Q][I] - sums[I][Q];
    match_i[1] <= sums[I][I] - sums[Q][Q];
    match_q[1] <= sums[Q][I] + sums[I][Q];
  end
endmodule
