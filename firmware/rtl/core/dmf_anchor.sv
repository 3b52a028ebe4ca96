// Counts symbols since the preamble that the guard holds, and so finds the least jump that puts a block on
// the guard's timing, and that block's place in the frame. Both are ready five clocks after `plan`.
module dmf_anchor
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic peak,
    input logic keep,  // a clock after the plan that accepts the peak
    input logic plan,
    input logic [1:0] kick_lane,
    input offset_t last_jump,
    input offset_t timing,
    output offset_t jump,
    output position_t position
);
  // Samples from the preamble's start to a block whose plan falls when the kept count begins, less one
  // symbol, so that the jump only ever has to grow.
  localparam int LEAD = PREAMBLE_REACH + (2 * UPDATE_SYMBOLS - KICK_SYMBOL - 1) * SAMPLES_PER_SYMBOL
      + LANES * (DETECTOR_LATENCY + 2 - PLAN_OFFSET - DELAY_WORDS);
  localparam int FRAME_SAMPLES = FRAME_SYMBOLS * SAMPLES_PER_SYMBOL;
  localparam int ORIGIN = (LEAD % FRAME_SAMPLES + FRAME_SAMPLES) % FRAME_SAMPLES;

  typedef struct packed {
    position_t symbol;
    logic [$clog2(SYMBOL_WORDS)-1:0] word;
  } count_t;

  count_t since_peak, seen, since_kept;
  offset_t aim;

  function automatic count_t advanced(count_t count);
    if (count.word == $bits(count.word)'(SYMBOL_WORDS - 1)) return '{next_position(count.symbol), '0};
    return '{count.symbol, count.word + 1'b1};
  endfunction

  always_ff @(posedge clk) begin
    since_peak <= advanced(since_peak);
    if (peak) begin
      since_peak.symbol <= position_t'(ORIGIN / SAMPLES_PER_SYMBOL);
      since_peak.word   <= $bits(since_peak.word)'(ORIGIN % SAMPLES_PER_SYMBOL / LANES);
    end
    seen <= since_peak;
    since_kept <= keep ? seen : advanced(since_kept);

    aim <= timing - last_jump - offset_t'(SAMPLES_PER_SYMBOL + ORIGIN % LANES);
    if (plan) begin
      jump <= aim - offset_t'({since_kept.word, kick_lane});
      position <= since_kept.symbol;
    end else if (jump < offset_t'(-SAMPLES_PER_SYMBOL / 2)) begin
      jump <= jump + offset_t'(SAMPLES_PER_SYMBOL);
      position <= next_position(position);
    end
  end
endmodule
