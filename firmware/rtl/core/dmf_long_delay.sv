// As dmf_delay, but a chain of them. Each is one block RAM deep, so no multiplexer follows a RAM's output.
module dmf_long_delay #(
    parameter int DATA_W = 1,
    parameter int CLOCKS = 4
) (
    input  logic              clk,
    input  logic              reset,
    input  logic [DATA_W-1:0] in,
    output logic [DATA_W-1:0] out
);
  localparam int MOST_STAGE_CLOCKS = 2048;
  localparam int STAGES = (CLOCKS + MOST_STAGE_CLOCKS - 1) / MOST_STAGE_CLOCKS;

  logic [DATA_W-1:0] between[STAGES+1];

  assign between[0] = in;
  assign out = between[STAGES];

  for (genvar stage = 0; stage < STAGES; stage++) begin : g_stage
    dmf_delay #(
        .DATA_W(DATA_W),
        .CLOCKS((CLOCKS + stage) / STAGES)
    ) line (
        .clk,
        .reset,
        .in (between[stage]),
        .out(between[stage+1])
    );
  end
endmodule
