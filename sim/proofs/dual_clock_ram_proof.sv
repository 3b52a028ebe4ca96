// dmf_dual_clock_ram under any two clocks: a read gives the last word that was written to its address.
// Nothing is claimed of a read in the same step as a write there. commands_proof shows that the host has none.
module dual_clock_ram_proof #(
    parameter int DATA_W = 2,
    parameter int ADDRESS_W = 3
) (
    input logic clk,
    input logic write_clk,
    input logic write,
    input logic [ADDRESS_W-1:0] write_address,
    input logic [DATA_W-1:0] write_data,
    input logic read_clk,
    input logic [ADDRESS_W-1:0] read_address
);
  logic [DATA_W-1:0] read_data;
  dmf_dual_clock_ram #(.DATA_W(DATA_W), .ADDRESS_W(ADDRESS_W)) ram (.*);

  logic [ADDRESS_W-1:0] watched;  // it has no initial value, so it stands for every address
  logic [DATA_W-1:0] stored, expected;
  logic is_stored = 0, is_expected = 0, writes;
  assign writes = write_clk && write && write_address == watched;

  always_ff @(posedge clk) begin
    watched <= watched;
    if (writes) begin
      stored <= write_data;
      is_stored <= 1'b1;
    end
    if (read_clk) begin
      expected <= stored;
      is_expected <= is_stored && read_address == watched && !writes;
    end
  end

  always_comb begin
    a_read_gives_the_last_write : assert (!is_expected || read_data == expected);
    the_last_address_is_read_and_written_again : cover (is_expected && watched == '1 && stored != expected);
  end
endmodule
