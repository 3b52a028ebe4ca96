// Decision feedback and the slicer. The loop closes in three clocks: decide, multiply, add.
module dmf_slicer
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic [1:0] qam,
    input block_t planned,
    input logic filtered_valid,
    input index_t filtered_index,
    input logic signed [FIR_OUTPUT_W-1:0] filtered_i,
    input logic signed [FIR_OUTPUT_W-1:0] filtered_q,

    output logic valid,  // two clocks after `filtered_valid`, with all that follows
    output index_t index,
    output state_t state,
    output position_t position,
    output soft_t forward,
    output soft_t symbol,
    output point_t decision,
    output logic [5:0] label
);
  localparam int PRODUCT_W = FEEDBACK_W + 4;
  localparam int TAIL_W = PRODUCT_W + 4;
  localparam int TAIL_SHIFT = FEEDBACK_FRACTION - LEVEL_SHIFT;
  typedef logic signed [PRODUCT_W-1:0] product_t;
  typedef struct packed {logic signed [TAIL_W-1:0] q, i;} tail_t;

  feedback_t feedback;
  tail_t [FEEDBACK_TAPS-1:0] tail, shifted;  // what past decisions take from the coming symbols
  product_t [FEEDBACK_TAPS-1:0] ii, iq, qi, qq;
  logic arrived, multiplied, first, silent;
  int slicer_i, slicer_q;

  function automatic logic signed [3:0] nearest(int value, logic [1:0] order);
    logic [2:0] pair = 3'(saturate(value >>> (LEVEL_SHIFT + 1), 3));
    return order[1] ? {pair, 1'b1} : order[0] ? {pair[2:1], 2'b10} : {pair[2], 3'b100};
  endfunction

  function automatic logic [5:0] labelled(point_t point, logic [1:0] order);
    logic [2:0] rank_i = 3'((point.i ^ 4'b1000) >> 1), rank_q = 3'((point.q ^ 4'b1000) >> 1);
    logic [2:0] i = rank_i ^ (rank_i >> 1), q = rank_q ^ (rank_q >> 1);
    return order[1] ? {i, q} : order[0] ? 6'({i[2:1], q[2:1]}) : 6'({i[2], q[2]});
  endfunction

  assign first = filtered_index == 0;
  assign silent = (first ? planned.state : state) == SEARCHING;
  assign slicer_i = int'(forward.i) - (int'(tail[0].i) >>> TAIL_SHIFT);
  assign slicer_q = int'(forward.q) - (int'(tail[0].q) >>> TAIL_SHIFT);
  assign shifted = tail >> $bits(tail_t);
  assign label = labelled(decision, qam);

  always_ff @(posedge clk) begin
    {multiplied, valid, arrived} <= {valid, arrived, filtered_valid};
    if (filtered_valid) begin
      index <= filtered_index;
      forward.i <= silent ? '0 : SOFT_W'(saturate(int'(filtered_i), SOFT_W));
      forward.q <= silent ? '0 : SOFT_W'(saturate(int'(filtered_q), SOFT_W));
      position <= first && planned.moves_frame ? planned.position : next_position(position);
      if (first) begin
        state <= planned.state;
        feedback <= planned.feedback;
      end
    end
    if (arrived) begin
      symbol   <= {SOFT_W'(saturate(slicer_q, SOFT_W)), SOFT_W'(saturate(slicer_i, SOFT_W))};
      decision <= {nearest(slicer_q, qam), nearest(slicer_i, qam)};
    end
    for (int lag = 0; lag < FEEDBACK_TAPS; lag++) begin
      if (valid) begin
        ii[lag] <= product_t'(times_level(int'(feedback[lag].i), decision.i));
        iq[lag] <= product_t'(times_level(int'(feedback[lag].i), decision.q));
        qi[lag] <= product_t'(times_level(int'(feedback[lag].q), decision.i));
        qq[lag] <= product_t'(times_level(int'(feedback[lag].q), decision.q));
      end
      if (multiplied) begin
        tail[lag].i <= shifted[lag].i + TAIL_W'(ii[lag]) - TAIL_W'(qq[lag]);
        tail[lag].q <= shifted[lag].q + TAIL_W'(iq[lag]) + TAIL_W'(qi[lag]);
      end
    end
    if (reset) begin
      {multiplied, valid, arrived, tail} <= '0;
      position <= position_t'(FRAME_SYMBOLS - 1);
    end
  end
endmodule
