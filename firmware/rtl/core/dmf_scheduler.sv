// Says where each symbol's window starts. A block's `jump` is made one sample per symbol, from its first.
module dmf_scheduler
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input offset_t jump,
    output logic start,
    output logic [1:0] lane,
    output index_t index,
    output logic bank,
    output logic kick,  // with the start of KICK_SYMBOL
    output logic [1:0] kick_lane
);
  logic [$clog2(SAMPLES_PER_SYMBOL+2)-1:0] distance, stride;  // samples to the next start, and after it
  offset_t slew;
  index_t next_index;
  logic next_bank, due;

  assign due = distance < $bits(distance)'(LANES);

  always_ff @(posedge clk) begin
    stride <= $bits(stride)'(SAMPLES_PER_SYMBOL - LANES + (slew < 0 ? -1 : int'(slew != 0)));
    start <= due;
    kick <= due && next_index == index_t'(KICK_SYMBOL);
    distance <= due ? distance + stride : distance - $bits(distance)'(LANES);
    if (due) begin
      lane <= distance[1:0];
      bank <= next_bank;
      index <= next_index;
      next_index <= next_index + 1'b1;
      if (next_index == index_t'(UPDATE_SYMBOLS - 1)) next_bank <= !next_bank;
      if (next_index == index_t'(KICK_SYMBOL)) kick_lane <= distance[1:0];
      if (next_index == index_t'(UPDATE_SYMBOLS - 2)) slew <= jump;
      else if (slew != 0) slew <= slew < 0 ? slew + 8'sd1 : slew - 8'sd1;
    end
    if (reset) begin
      start <= '0;
      kick <= '0;
      distance <= '0;
      slew <= '0;
      next_index <= '0;
      next_bank <= '0;
    end
  end
endmodule
