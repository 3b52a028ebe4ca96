// Delays a stream of tap rows by `blend` sixteenths of a sample, with shifts and adds. Latency: 3 clocks.
module dmf_interpolator
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic [BLEND_W-1:0] blend,
    input logic row_valid,
    input row_index_t row_index,
    input row_t row,
    output logic blended_valid,
    output row_index_t blended_index,
    output row_t blended
);
  typedef logic signed [TAP_W:0] change_t;

  logic [2:1] valids;
  row_index_t [2:1] indices;
  row_t [2:1] rows;
  row_t earlier;
  change_t [LANES-1:0] slope_i, slope_q;
  row_t changes;

  assign earlier = {row[LANES-2:0], valids[1] ? rows[1][LANES-1] : pair_t'(0)};

  always_ff @(posedge clk) begin
    {blended_valid, valids} <= {valids, row_valid && row_index < row_index_t'(ROWS)};
    {blended_index, indices} <= {indices, row_index};
    rows <= {rows[1], row};
    for (int lane = 0; lane < LANES; lane++) begin
      slope_i[lane] <= change_t'(earlier[lane].i) - change_t'(row[lane].i);
      slope_q[lane] <= change_t'(earlier[lane].q) - change_t'(row[lane].q);
      changes[lane].i <= TAP_W'(times(int'(slope_i[lane]), 6'(blend)) >>> BLEND_W);
      changes[lane].q <= TAP_W'(times(int'(slope_q[lane]), 6'(blend)) >>> BLEND_W);
      blended[lane].i <= rows[2][lane].i + changes[lane].i;
      blended[lane].q <= rows[2][lane].q + changes[lane].q;
    end
  end
endmodule
