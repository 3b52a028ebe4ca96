// Filters the stored samples with the start, once a symbol, and with the band-pass filter, twice a symbol.
// It begins when both are loaded, takes a sample on each clock, and keeps every output.
module dmf_solver_filters
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input logic clk,
    input logic stop,

    /* verilator lint_off UNUSEDSIGNAL */
    input step_t tap_step,
    input step_t step,
    /* verilator lint_on UNUSEDSIGNAL */
    input pair_t start_tap,
    input pair_t band_tap,

    output store_index_t              sample_index,
    input  logic signed [SCORE_W-1:0] sample,

    output regressor_t started,  // of `step`'s symbol, FILTERED_LATENCY clocks after it
    output regressor_t banded,   // of its symbol and term, likewise
    output logic       wrapped   // an output did not fit
);
  localparam int LOAD_LATENCY = 3;  // from a tap to its place in a filter
  localparam int BAND_OUTPUTS = 2 * (SOLVED_SYMBOLS - 1) + BANDS;
  typedef logic [$clog2(SOLVED_SYMBOLS)-1:0] start_address_t;
  typedef logic [$clog2(BAND_OUTPUTS)-1:0] band_address_t;

  logic loads, restart, feeding, start_valid, band_valid, start_wrapped, band_wrapped;
  logic [LOAD_LATENCY-1:1] loaded;
  logic [STORE_LATENCY:1] fed;
  pair_t start_output, band_output;

  assign loads = tap_step.tag.action == LOAD;
  assign wrapped = start_wrapped || band_wrapped;

  always_ff @(posedge clk) begin
    loaded <= {loaded[1], loads && tap_step.count == count_t'(TAPS - 1)};
    restart <= (loads && tap_step.count == 0) || loaded[LOAD_LATENCY-1];
    sample_index <= feeding ? sample_index + 1'b1 : '0;
    fed <= {fed[STORE_LATENCY-1:1], feeding};
    if (loaded[LOAD_LATENCY-1]) feeding <= 1'b1;
    if (stop || sample_index == store_index_t'(STORED_SAMPLES - 1)) feeding <= 1'b0;
    if (loads && tap_step.count == 0) feeding <= 1'b0;
  end

  dmf_coarse_filter #(
      .PERIOD(SAMPLES_PER_SYMBOL),
      .PARTS (SPAN_SYMBOLS)
  ) start_filter (
      .clk,
      .restart,
      .tap_valid(loads),
      .tap(start_tap),
      .sample_valid(fed[STORE_LATENCY]),
      .sample,
      .filtered_valid(start_valid),
      .filtered(start_output),
      .wrapped(start_wrapped)
  );

  dmf_coarse_filter #(
      .PERIOD(HALF_SYMBOL),
      .PARTS (BAND_PARTS)
  ) band_filter (
      .clk,
      .restart,
      .tap_valid(loads && tap_step.count < count_t'(BAND_PARTS * HALF_SYMBOL)),
      .tap(band_tap),
      .sample_valid(fed[STORE_LATENCY]),
      .sample,
      .filtered_valid(band_valid),
      .filtered(band_output),
      .wrapped(band_wrapped)
  );

  function automatic regressor_t narrowed(pair_t value);
    return '{q: REGRESSOR_W'(value.q >>> REGRESSOR_SHIFT), i: REGRESSOR_W'(value.i >>> REGRESSOR_SHIFT)};
  endfunction

  logic [$bits(regressor_t)-1:0] start_memory[2**$bits(start_address_t)];
  logic [$bits(regressor_t)-1:0] band_memory[2**$bits(band_address_t)];
  start_address_t start_head, start_address;
  band_address_t band_head, band_address;
  regressor_t start_word, band_word;

  always_ff @(posedge clk) begin
    if (start_valid) begin
      start_memory[start_head] <= narrowed(start_output);
      start_head <= start_head + 1'b1;
    end
    if (band_valid) begin
      band_memory[band_head] <= narrowed(band_output);
      band_head <= band_head + 1'b1;
    end
    if (restart) begin
      start_head <= '0;
      band_head  <= '0;
    end

    start_address <= start_address_t'(step.count);
    band_address <= band_address_t'({step.count, 1'b0}) + band_address_t'(step.term) - 1'b1;
    start_word <= start_memory[start_address];
    band_word <= band_memory[band_address];
    started <= start_word;
    banded <= band_word;
  end
endmodule
