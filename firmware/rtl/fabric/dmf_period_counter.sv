// Numbers the symbol periods from the receiver's reset, and counts those that pass without lock once the
// first frame has begun (dmf.golden.period_counter). `clear` loses no symbol, as in the PRBS checker.
module dmf_period_counter (
    input logic clk,
    input logic reset,
    input logic clear,
    input logic capturing,  // symbols go to the DMA

    input logic        valid,
    input logic [19:0] position,
    input logic        locked,
    input logic        framed,

    output logic [63:0] lost,
    output logic [31:0] frame_period,   // of the newest frame's first symbol
    output logic [31:0] capture_period  // of the capture's first symbol
);
  logic [31:0] period;
  logic counted, is_lost, begins_frame, was_capturing;

  always_ff @(posedge clk) begin
    counted <= valid;
    is_lost <= valid && framed && !locked;
    begins_frame <= valid && framed && position == 0;
    was_capturing <= capturing;

    if (counted) period <= period + 1'b1;
    if (begins_frame) frame_period <= period;
    if (!was_capturing) capture_period <= period + 32'(counted);
    lost <= (clear ? '0 : lost) + 64'(is_lost);

    if (reset) begin
      counted <= 1'b0;
      is_lost <= 1'b0;
      begins_frame <= 1'b0;
      period <= '0;
      frame_period <= '0;
      capture_period <= '0;
      lost <= '0;
    end
  end
endmodule
