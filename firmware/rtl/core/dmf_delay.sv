// `out` is `in` of CLOCKS clocks ago, or zero if that was before the end of the reset.
module dmf_delay #(
    parameter int DATA_W = 1,
    parameter int CLOCKS = 4
) (
    input logic clk,
    input logic reset,
    input logic [DATA_W-1:0] in,
    output logic [DATA_W-1:0] out
);
  localparam int DEPTH = CLOCKS - 2;
  typedef logic [$clog2(DEPTH)-1:0] address_t;

  logic [DATA_W-1:0] memory[DEPTH], oldest;
  address_t address;
  logic [1:0] filled;

  always_ff @(posedge clk) begin
    oldest <= memory[address];
    memory[address] <= in;
    out <= filled[1] ? oldest : '0;
    address <= address + 1'b1;
    filled[1] <= filled[0];
    if (address == address_t'(DEPTH - 1)) {address, filled[0]} <= {address_t'(0), 1'b1};
    if (reset) {address, filled} <= '0;
  end
endmodule
