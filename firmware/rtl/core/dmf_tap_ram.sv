// Rows of four tap pairs, of which any may be written. Read latency: 1 clock.
module dmf_tap_ram
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
#(
    parameter int ADDRESS_W = $bits(row_index_t)
) (
    input logic clk,
    input logic [LANES-1:0] write_lanes,
    input logic [ADDRESS_W-1:0] write_address,
    input row_t write_row,
    input logic [ADDRESS_W-1:0] read_address,
    output row_t read_row
);
  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    (* ram_style = "distributed" *) logic [$bits(pair_t)-1:0] memory[2**ADDRESS_W];
    always_ff @(posedge clk) begin
      if (write_lanes[lane]) memory[write_address] <= write_row[lane];
      read_row[lane] <= memory[read_address];
    end
  end
endmodule
