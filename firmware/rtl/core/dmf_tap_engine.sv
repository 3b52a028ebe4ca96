// Owns the wide master taps, one memory for each symbol period of the window. After each `kick` it makes
// the sign-error LMS update on CHUNKS symbol periods of samples, says `plan`, and then reads the taps out,
// a row a clock, putting the guard's in their place if `adopt` is set.
module dmf_tap_engine
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input word_t scaled,
    input logic kick,
    input logic [1:0] kick_lane,
    input negative_t [UPDATE_SYMBOLS-1:0] error_signs,
    input logic adapts,
    input logic [STEP_W-1:0] step,
    output logic plan,

    input logic adopt,
    output row_index_t offered_index,
    input row_t offered_row,  // two clocks after its index
    input feedback_t feedback,
    output logic row_valid,  // ROWS rows of taps, then two of feedback
    output row_index_t row_index,
    output row_t row
);
  localparam int MASTER_W = TAP_W + TAP_EXTRA;
  localparam int LAG_WORDS = (KICK_SYMBOL - FIRST_CHUNK) * SYMBOL_WORDS;
  typedef logic signed [MASTER_W-1:0] master_t;
  typedef struct packed {master_t q, i;} wide_pair_t;
  typedef wide_pair_t [LANES-1:0] wide_row_t;

  typedef struct packed {
    logic refining;
    logic reading;
    logic [$clog2(SYMBOL_WORDS)-1:0] word;
    index_t period;  // the chunk while refining, the part of the window while reading
    row_index_t row;
  } slot_t;

  slot_t now, after[3:1];
  word_t delayed, previous, aligned;
  sample_t [2*LANES-1:0] two_words;
  master_t [LANES-1:0] stepped;
  negative_t [SPAN_SYMBOLS-1:0] signs;  // of the symbols whose windows hold the chunk, newest first
  row_t parts[SPAN_SYMBOLS];
  logic word_ends, chunks_end;

  assign word_ends = now.word == $bits(now.word)'(SYMBOL_WORDS - 1);
  assign chunks_end = now.refining && now.period == index_t'(FIRST_CHUNK + CHUNKS - 1);
  assign offered_index = now.row;
  assign two_words = {delayed, previous};

  if (PLAN_OFFSET != CHUNKS * SYMBOL_WORDS) begin : g_check_plan
    $error("the plan must fall on the last word of the update");
  end
  if (SPAN_SYMBOLS > FIRST_CHUNK + 1) begin : g_check_span
    $error("the first chunk needs the errors of a whole span");
  end

  dmf_delay #(
      .DATA_W($bits(word_t)),
      .CLOCKS(LAG_WORDS)
  ) lag (
      .clk,
      .reset,
      .in(scaled),
      .out(delayed)
  );

  always_ff @(posedge clk) begin
    now.word <= word_ends ? '0 : now.word + 1'b1;
    now.row <= now.reading ? now.row + 1'b1 : '0;
    if (word_ends) now.period <= chunks_end ? '0 : now.period + 1'b1;
    if (word_ends && chunks_end) begin
      now.refining <= 1'b0;
      now.reading <= 1'b1;
    end
    if (now.row == row_index_t'(CANDIDATE_ROWS - 1)) now.reading <= 1'b0;
    if (kick) now <= '{refining: 1'b1, period: index_t'(FIRST_CHUNK), default: '0};
    plan <= chunks_end && now.word == $bits(now.word)'(SYMBOL_WORDS - 2);
    if (reset) begin
      now <= '0;
      plan <= '0;
    end
    after[1] <= now;
    after[2] <= after[1];
    after[3] <= after[2];

    previous <= delayed;
    for (int lane = 0; lane < LANES; lane++) aligned[lane] <= two_words[3'(lane)+3'(kick_lane)];
    for (int lane = 0; lane < LANES; lane++)
      stepped[lane] <= after[1].refining && adapts ? master_t'(aligned[lane]) <<< step : '0;
    if (after[1].word == 0) signs <= {signs[SPAN_SYMBOLS-2:0], error_signs[after[1].period]};
    if (now.refining && !after[1].refining)
      for (int n = 0; n < SPAN_SYMBOLS - 1; n++) signs[n] <= error_signs[FIRST_CHUNK-1-n];

    row_valid <= after[3].reading;
    row_index <= after[3].row;
    if (after[3].row < row_index_t'(ROWS)) row <= parts[$clog2(SPAN_SYMBOLS)'(after[3].period)];
    else if (after[3].row == row_index_t'(ROWS)) row <= feedback[LANES-1:0];
    else row <= $bits(row_t)'(feedback[FEEDBACK_TAPS-1:LANES]);
  end

  for (genvar part = 0; part < SPAN_SYMBOLS; part++) begin : g_part
    logic [$bits(wide_row_t)-1:0] memory[SYMBOL_WORDS];
    wide_row_t held, next;
    logic [$bits(now.word)-1:0] read_word;  // a copy for each part, since all would be too many loads
    logic replaces, writes;

    (* keep *) always_ff @(posedge clk) read_word <= now.word;
    always_ff @(posedge clk) begin
      held <= memory[read_word];
      replaces <= after[1].reading && adopt && after[1].period == part;
      writes <= after[2].refining || replaces;
      for (int lane = 0; lane < LANES; lane++)
        if (replaces) begin
          next[lane].i <= master_t'(offered_row[lane].i) <<< TAP_EXTRA;
          next[lane].q <= master_t'(offered_row[lane].q) <<< TAP_EXTRA;
        end else begin
          next[lane].i <= held[lane].i + master_t'(negated_if(!signs[part].i, int'(stepped[lane])));
          next[lane].q <= held[lane].q + master_t'(negated_if(!signs[part].q, int'(stepped[lane])));
        end
      if (writes) memory[after[3].word] <= next;
    end
    for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
      assign parts[part][lane] = {next[lane].q[MASTER_W-1-:TAP_W], next[lane].i[MASTER_W-1-:TAP_W]};
    end
  end
endmodule
