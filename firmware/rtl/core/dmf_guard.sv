// Scores one candidate on the stored preamble: finds its best timing and complex gain, gives the error that
// is left, and keeps the taps with that gain applied. It always ends within JOB_BLOCKS blocks of `start`.
module dmf_guard
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic start,
    input preamble_t preamble,
    output tap_index_t candidate_index,
    input pair_t candidate,
    output store_index_t sample_index,
    input logic signed [SCORE_W-1:0] sample,

    output logic [SUM_W-1:0] error,
    output offset_t timing,
    output feedback_t feedback,
    input row_index_t offered_index,
    output row_t offered_row
);
  // Each stage feeds its pipeline for its length, and then lets it drain.
  typedef enum logic [2:0] {
    IDLE,
    WAIT,  // for the tap engine, which may be reading the last winner and writing the taps in use
    LOAD,
    TARGET,  // what the FIR should give for each symbol: its level, plus what the feedback will take away
    TRIAL,
    FIT,
    SCALE
  } stage_t;
  localparam int DRAIN = 16;
  localparam int FIRST_SCORED = PREAMBLE_SYMBOLS - SCORED_SYMBOLS;
  localparam int TRIAL_LENGTH = (SCORED_SYMBOLS + SPAN_SYMBOLS - 1) * SAMPLES_PER_SYMBOL;
  localparam int TARGET_LENGTH = (FEEDBACK_TAPS + 1) * SCORED_SYMBOLS;
  localparam int FIT_LATENCY = QUOTIENT_W + 7;  // from the sums to the search's next timing
  localparam int FIT_LENGTH = FIT_LATENCY - DRAIN;
  localparam int LENGTHS[8] = '{
      1, ROWS, TAPS + FEEDBACK_TAPS, TARGET_LENGTH, TRIAL_LENGTH, FIT_LENGTH, TAPS, 1
  };
  localparam int JOB_CLOCKS = ROWS + 2 * TAPS + FEEDBACK_TAPS + TARGET_LENGTH + 4 * DRAIN
      + SEARCH_STEPS * (TRIAL_LENGTH + FIT_LENGTH + 2 * DRAIN);
  localparam int TARGET_LATENCY = 5;  // from a symbol's last lag to its sum
  localparam int WANTED_SHIFT = FEEDBACK_FRACTION - LEVEL_SHIFT;
  if (JOB_CLOCKS + 16 > JOB_BLOCKS * (UPDATE_SYMBOLS * SYMBOL_WORDS - 1)) begin : g_check
    $error("a job outlasts its blocks");
  end

  stage_t stage, next_stage;
  logic [$clog2(TRIAL_LENGTH+DRAIN)-1:0] count, last_fed, next_last_fed;
  logic [$clog2(DRAIN)-1:0] drained;
  logic feeding, begins, ends;
  logic [STORE_LATENCY:1] fed;
  logic [2:0] trials;

  assign ends = !feeding && drained == $bits(drained)'(DRAIN - 1);
  assign candidate_index = tap_index_t'(count);

  always_comb
    case (stage)
      IDLE, SCALE: next_stage = IDLE;
      FIT: next_stage = trials == 3'(SEARCH_STEPS - 1) ? SCALE : TRIAL;
      default: next_stage = stage_t'(stage + 1'b1);
    endcase

  always_ff @(posedge clk) begin
    count <= count + 1'b1;
    drained <= feeding ? '0 : drained + 1'b1;
    fed <= {fed[STORE_LATENCY-1:1], feeding};
    begins <= ends || start;
    next_last_fed <= $bits(count)'(LENGTHS[next_stage] - 1);
    if (count == last_fed) feeding <= 1'b0;
    if (ends || start) begin
      stage <= start ? WAIT : next_stage;
      last_fed <= start ? $bits(count)'(LENGTHS[WAIT] - 1) : next_last_fed;
      feeding <= 1'b1;
      count <= '0;
    end
    if (reset) begin
      stage   <= IDLE;
      feeding <= 1'b0;
    end
  end

  // The candidate: taps go to the filter and the memory, feedback to registers.
  tap_index_t written;
  row_index_t read_address;
  pair_t filtered, scaled, factor;
  logic loads, loaded, tap_valid, filtered_valid, scales, scaled_valid, unused_wrapped;

  assign loads = stage == LOAD && fed[CANDIDATE_LATENCY-1];

  always_ff @(posedge clk) begin
    loaded <= loads;
    scales <= stage == SCALE && !start;
    tap_valid <= loads && count < $bits(count)'(TAPS + CANDIDATE_LATENCY - 1);
  end

  dmf_coarse_filter filter (
      .clk,
      .restart(begins),
      .tap_valid,
      .tap(candidate),
      .sample_valid(stage == TRIAL && fed[STORE_LATENCY]),
      .sample,
      .filtered_valid,
      .filtered,
      .wrapped(unused_wrapped)
  );

  dmf_tap_ram kept (
      .clk,
      .write_lanes(LANES'(tap_valid || (scaled_valid && scales)) << written[1:0]),
      .write_address(row_index_t'(written >> 2)),
      .write_row({LANES{loaded ? candidate : scaled}}),
      .read_address,
      .read_row(offered_row)
  );

  always_ff @(posedge clk) begin
    if (begins) written <= '0;
    else if (loaded || scaled_valid) written <= written + 1'b1;
    if (loaded) feedback <= {candidate, feedback[FEEDBACK_TAPS-1:1]};
    read_address <= stage == SCALE ? row_index_t'(count >> 2) : offered_index;
  end

  // The multiplier's work in each stage.
  (* ram_style = "distributed" *) logic [$bits(pair_t)-1:0] targets[SCORED_SYMBOLS];
  pair_t wanted, held, weight, a, b;
  point_t known;
  operation_t operation;
  logic [$clog2(SCORED_SYMBOLS)-1:0] symbol;
  logic [$clog2(PREAMBLE_SYMBOLS)-1:0] known_index;
  logic [2:0] lag;
  logic [TARGET_LATENCY:1] summing;
  logic [3:1] scoring;
  logic first_lag, last_lag;
  logic signed [SUM_W-1:0] sum_i, sum_q;
  logic [SUM_W-1:0] filtered_power, wanted_power;

  dmf_guard_sums sums (
      .clk,
      .clear(begins && stage == TRIAL),
      .operation,
      .a,
      .b,
      .scaled_valid,
      .scaled,
      .sum_i,
      .sum_q,
      .filtered_power,
      .wanted_power
  );

  assign last_lag = lag == 3'(FEEDBACK_TAPS);

  always_ff @(posedge clk) begin
    if (stage == TARGET) begin
      lag <= last_lag ? '0 : lag + 1'b1;
      known_index <= last_lag ? known_index + $bits(known_index)'(FEEDBACK_TAPS + 1) : known_index - 1'b1;
    end else begin
      lag <= '0;
      known_index <= $bits(known_index)'(FIRST_SCORED);
    end
    known <= preamble[known_index];
    weight <= lag == 0 ? pair_t'(1 << FEEDBACK_FRACTION) : feedback[lag-1'b1];
    first_lag <= lag == 0;
    summing <= {summing[TARGET_LATENCY-1:1], feeding && last_lag};
    scoring <= {scoring[2:1], filtered_valid};
    if (summing[TARGET_LATENCY])
      targets[symbol] <= {TAP_W'(sum_q >>> WANTED_SHIFT), TAP_W'(sum_i >>> WANTED_SHIFT)};
    if (filtered_valid) begin
      wanted <= targets[symbol];
      held <= filtered;
    end
    if (begins) symbol <= '0;
    else if (summing[TARGET_LATENCY] || filtered_valid) symbol <= symbol + 1'b1;

    operation <= NO_OPERATION;
    if (stage == TARGET) begin
      a <= '{q: TAP_W'(known.q), i: TAP_W'(known.i)};
      b <= weight;
      if (fed[1]) operation <= first_lag ? START_SUM : ADD_PRODUCT;
    end else if (stage == SCALE) begin
      a <= offered_row[count[1:0]-2'd2];
      b <= factor;
      if (fed[2]) operation <= SCALE_TAP;
    end else begin
      a <= scoring[2] ? held : wanted;
      b <= scoring[3] ? wanted : held;
      if (scoring[1]) operation <= ADD_CROSS;
      if (scoring[2]) operation <= ADD_FILTERED_POWER;
      if (scoring[3]) operation <= ADD_WANTED_POWER;
    end
  end

  // A Fibonacci search: each timing tried is the best one's mirror image in what is left of the range.
  offset_t low, high, tried, loser;
  logic [SUM_W-1:0] explained_i, explained_q, explained, most_explained;
  pair_t fitted;
  logic fits, better, loser_is_earlier, beats_chance;

  assign sample_index = store_index_t'(FIRST_SCORED * SAMPLES_PER_SYMBOL + int'(tried) + int'(count));

  dmf_guard_fit fit_i (
      .clk,
      .start(fits),
      .cross_sum(sum_i),
      .power(filtered_power),
      .factor(fitted.i),
      .explained(explained_i)
  );

  dmf_guard_fit fit_q (
      .clk,
      .start(fits),
      .cross_sum(sum_q),
      .power(filtered_power),
      .factor(fitted.q),
      .explained(explained_q)
  );

  always_ff @(posedge clk) begin
    fits <= ends && !start && stage == TRIAL;
    explained <= explained_i + explained_q;
    better <= trials == 0 || explained > most_explained;
    loser <= better ? timing : tried;
    loser_is_earlier <= better ? timing < tried : tried < timing;
    beats_chance <= most_explained > wanted_power >> CHANCE_SHIFT;
    error <= beats_chance ? wanted_power - most_explained : SUM_W'(PLAUSIBLE_ERROR);
    if (stage == FIT && ends) begin
      trials <= trials + 1'b1;
      if (better) begin
        most_explained <= explained;
        factor <= fitted;
        timing <= tried;
      end
      if (trials == 0) tried <= low + high - tried;
      else if (loser_is_earlier) begin
        low <= loser;
        tried <= loser + high - (better ? tried : timing);
      end else begin
        high <= loser;
        tried <= low + loser - (better ? tried : timing);
      end
    end
    if (stage == LOAD) begin
      low <= offset_t'(SEARCH_LOW);
      tried <= offset_t'(SEARCH_FIRST);
      high <= offset_t'(SEARCH_HIGH);
      trials <= '0;
    end
  end
endmodule
