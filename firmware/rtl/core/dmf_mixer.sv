// One axis of a rough matched filter whose taps are -2 to 2, evaluated once a word. Latency: 2 clocks.
module dmf_mixer
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
#(
    parameter int WEIGHTS[MIXER_TAPS] = MIXER_I
) (
    input logic clk,
    input word_t centred,
    output logic signed [MIXED_W-1:0] mixed
);
  localparam int STAGES = MIXER_TAPS / LANES;
  typedef logic signed [MIXED_W+MIXER_SHIFT-1:0] sum_t;

  sum_t early[STAGES], late[STAGES], chain[STAGES];

  // Two lanes at a time, which is shallow enough whatever the weights.
  function automatic sum_t weighted(int stage, int first_lane, word_t word);
    sum_t total = '0;
    for (int lane = first_lane; lane < first_lane + LANES / 2; lane++) begin
      int weight = WEIGHTS[LANES*stage+lane];
      sum_t term = sum_t'(word[lane]) <<< (weight % 2 == 0);
      if (weight > 0) total += term;
      if (weight < 0) total -= term;
    end
    return total;
  endfunction

  for (genvar stage = 0; stage < STAGES; stage++) begin : g_stage
    always_ff @(posedge clk) begin
      early[stage] <= weighted(stage, 0, centred);
      late[stage]  <= weighted(stage, LANES / 2, centred);
    end
    if (stage == 0) begin : g_first
      always_ff @(posedge clk) chain[stage] <= early[stage] + late[stage];
    end else begin : g_later
      always_ff @(posedge clk) chain[stage] <= chain[stage-1] + early[stage] + late[stage];
    end
  end
  assign mixed = MIXED_W'(chain[STAGES-1] >>> MIXER_SHIFT);
endmodule
