// Decision feedback and the slicer. The loop closes in three clocks: decide, multiply, add.
module dmf_slicer
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic [1:0] qam,
    input preamble_t preamble,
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
    output logic in_frame,  // the frame is found, and the symbol is not one that leads up to it
    output logic guided,
    output point_t decision  // or the known symbol, if `guided`
);
  localparam int PRODUCT_W = FEEDBACK_W + 4;
  localparam int TAIL_W = PRODUCT_W + 4;
  localparam int TAIL_SHIFT = FEEDBACK_FRACTION - LEVEL_SHIFT;
  typedef logic signed [PRODUCT_W-1:0] product_t;
  typedef struct packed {logic signed [TAIL_W-1:0] q, i;} tail_t;

  feedback_t feedback;
  tail_t [FEEDBACK_TAPS-1:0] tail, shifted;  // what past decisions take from the coming symbols
  logic [2:0] valids;  // `valid`, and its age in clocks
  logic arrived, first, silent, fresh;
  int slicer_i, slicer_q;
  point_t known;

  dmf_guide guide (
      .clk,
      .reset,
      .preamble,
      .advances(filtered_valid),
      .moves(first && planned.moves_frame),
      .guides(planned.guides),
      .position,
      .fresh,
      .guided,
      .known
  );

  assign valid = valids[0];
  assign in_frame = state != SEARCHING && (guided || !fresh);
  assign first = filtered_index == 0;
  assign silent = (first ? planned.state : state) == SEARCHING;
  assign slicer_i = int'(forward.i) - (int'(tail[0].i) >>> TAIL_SHIFT);
  assign slicer_q = int'(forward.q) - (int'(tail[0].q) >>> TAIL_SHIFT);
  assign shifted = tail >> $bits(tail_t);

  always_ff @(posedge clk) begin
    arrived <= filtered_valid;
    valids <= {valids[1:0], arrived};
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
      decision <= guided ? known : nearest(slicer_i, slicer_q, qam);
    end
    if (reset) begin
      arrived <= 1'b0;
      valids <= '0;
      position <= position_t'(FRAME_SYMBOLS - 1);
    end
  end

  // The way to a multiplier is too long for the loop, so the first lag's products are made of adders.
  function automatic product_t product(
      logic in_loop, logic signed [FEEDBACK_W-1:0] tap, logic signed [3:0] level
  );
    if (in_loop) return product_t'(times(int'(tap), 6'(level[2:0])) - (level[3] ? int'(tap) <<< 3 : 0));
    return tap * level;
  endfunction

  // Only the first lag is in the loop. The others work a clock later, each on its own copy of the decision.
  for (genvar lag = 0; lag < FEEDBACK_TAPS; lag++) begin : g_lag
    localparam int LATE = lag == 0 ? 0 : 1;
    point_t level;
    product_t ii, iq, qi, qq;
    tail_t sum;

    assign tail[lag] = sum;
    if (lag == 0) begin : g_first
      assign level = decision;
    end else begin : g_later
      (* keep *) always_ff @(posedge clk) level <= decision;
    end

    always_ff @(posedge clk) begin
      if (valids[LATE]) begin
        ii <= product(lag == 0, feedback[lag].i, level.i);
        iq <= product(lag == 0, feedback[lag].i, level.q);
        qi <= product(lag == 0, feedback[lag].q, level.i);
        qq <= product(lag == 0, feedback[lag].q, level.q);
      end
      if (valids[LATE+1]) begin
        sum.i <= shifted[lag].i + TAIL_W'(ii) - TAIL_W'(qq);
        sum.q <= shifted[lag].q + TAIL_W'(iq) + TAIL_W'(qi);
      end
      if (reset) sum <= '0;
    end
  end
endmodule
