// Delays a stream of tap rows by `blend` 64ths of a sample. Latency: 3 clocks.
module dmf_interpolator
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic [BLEND_W-1:0] blend,  // it must stand from the first row on
    input logic row_valid,
    input row_index_t row_index,
    input row_t row,
    output logic blended_valid,
    output row_index_t blended_index,
    output row_t blended
);
  typedef logic signed [TAP_W-1:0] slope_t;  // half the difference of two taps

  logic [2:1] valids;
  row_index_t [2:1] indices;
  row_t [2:1] rows;
  row_t earlier;
  logic signed [BLEND_W:0] weight;
  slope_t [LANES-1:0] slope_i, slope_q;
  logic signed [TAP_W+BLEND_W-1:0] change_i[LANES], change_q[LANES];

  assign earlier = {row[LANES-2:0], valids[1] ? rows[1][LANES-1] : pair_t'(0)};

  always_ff @(posedge clk) begin
    valids <= {valids[1], row_valid && row_index < row_index_t'(ROWS)};
    blended_valid <= valids[2];
    indices <= {indices[1], row_index};
    blended_index <= indices[2];
    weight <= {1'b0, blend};
    rows <= {rows[1], row};
    for (int lane = 0; lane < LANES; lane++) begin
      slope_i[lane] <= slope_t'((int'(earlier[lane].i) - int'(row[lane].i)) >>> 1);
      slope_q[lane] <= slope_t'((int'(earlier[lane].q) - int'(row[lane].q)) >>> 1);
      change_i[lane] <= slope_i[lane] * weight;
      change_q[lane] <= slope_q[lane] * weight;
      blended[lane].i <= rows[2][lane].i + TAP_W'(change_i[lane] >>> (BLEND_W - 1));
      blended[lane].q <= rows[2][lane].q + TAP_W'(change_q[lane] >>> (BLEND_W - 1));
    end
  end
endmodule
