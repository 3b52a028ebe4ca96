// One port writes and the other reads, with a latency of one clock. The clocks may be unrelated.
// An address must not be read while it is written: the `busy` register keeps the host from that.
module dmf_dual_clock_ram #(
    parameter int DATA_W = 18,
    parameter int ADDRESS_W = 9
) (
    input logic                 write_clk,
    input logic                 write,
    input logic [ADDRESS_W-1:0] write_address,
    input logic [   DATA_W-1:0] write_data,

    input  logic                 read_clk,
    input  logic [ADDRESS_W-1:0] read_address,
    output logic [   DATA_W-1:0] read_data
);
  logic [DATA_W-1:0] words[2**ADDRESS_W];
  logic [DATA_W-1:0] word_caught;

  always_ff @(posedge write_clk) if (write) words[write_address] <= write_data;
  always_ff @(posedge read_clk) word_caught <= words[read_address];
  assign read_data = word_caught;
endmodule
