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
  localparam int READ_LATENCY = 3;  // the RAM, its output register, and the zeros
  localparam int DEPTH = CLOCKS - READ_LATENCY;
  typedef logic [$clog2(DEPTH)-1:0] address_t;

  logic [DATA_W-1:0] memory[DEPTH], oldest, held;
  address_t address;
  logic [READ_LATENCY-1:0] filled;

  always_ff @(posedge clk) begin
    oldest <= memory[address];
    memory[address] <= in;
    held <= oldest;
    out <= filled[READ_LATENCY-1] ? held : '0;
    address <= address + 1'b1;
    filled <= {filled[READ_LATENCY-2:0], filled[0]};
    if (address == address_t'(DEPTH - 1)) begin
      address <= '0;
      filled[0] <= 1'b1;
    end
    if (reset) begin
      address <= '0;
      filled <= '0;
    end
  end
endmodule
