// dmf_solver with the stored samples and the candidate behind it, each with the core's latency.
// Both are read from files at `start`. The taps come back a row at a time.
module solver_bench
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    /*verilator public_flat_rw_on*/
    input logic clk,
    input logic reset,
    input logic start,
    input logic [1:0] qam,
    input logic [$bits(preamble_t)-1:0] preamble,
    input logic flipped,
    input logic [$bits(row_index_t)-1:0] offered_index,
    output logic busy,
    output logic solved,
    output logic [POWER_W-1:0] error,
    output logic signed [RATE_W-1:0] rate,
    output logic [$bits(feedback_t)-1:0] feedback,
    output logic [$bits(row_t)-1:0] offered_row
    /*verilator public_off*/
);
  logic [SCORE_W-1:0] samples[2**$bits(store_index_t)];
  logic [$bits(pair_t)-1:0] taps[2**$bits(tap_index_t)];
  logic [STORE_LATENCY:1][SCORE_W-1:0] samples_due;
  pair_t [CANDIDATE_LATENCY:1] taps_due;
  store_index_t sample_index;
  tap_index_t candidate_index;

  dmf_solver solver (
      .candidate(taps_due[CANDIDATE_LATENCY]),
      .sample(samples_due[STORE_LATENCY]),
      .*
  );
  assign busy = solver.busy;

  always @(posedge clk) begin
    samples_due <= {samples_due[STORE_LATENCY-1:1], samples[sample_index]};
    taps_due <= {taps_due[CANDIDATE_LATENCY-1:1], taps[candidate_index]};
    if (start) begin
      $readmemh("samples.hex", samples);
      $readmemh("taps.hex", taps);
    end
  end
endmodule
