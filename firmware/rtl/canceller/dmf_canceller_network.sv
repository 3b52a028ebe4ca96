// The canceller's network: a group of hidden units in each clock.
// A decision has at most 64 values, so the first layer is a table for each lag. Only the second multiplies.
// Each symbol sets off the correction of the one CANCELLER_LEAD before it, on one bank throughout.
module dmf_canceller_network
  import dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_canceller_pkg::*;
(
    input logic       clk,
    input logic       reset,
    input logic [1:0] qam,

    input logic         writing,
    input load_step_t   written_step,
    input table_entry_t entry,
    input weights_t     weights,
    input logic         bank,
    input logic         loaded,
    input logic         renewed,

    input logic  valid,
    input slot_t slot,
    input soft_t symbol,

    output logic        corrected,
    output slot_t       corrected_slot,  // of the symbol that set it off
    output correction_t correction
);
  // Clocks from a group's start to each of its results.
  localparam int LOOKED_UP = 2;
  localparam int SUMMED = LOOKED_UP + $clog2(CANCELLER_LAGS);
  localparam int BIASED = SUMMED + 1;
  localparam int RECTIFIED = BIASED + 1;
  localparam int MULTIPLIED = RECTIFIED + 2;
  localparam int GATHERED = MULTIPLIED + $clog2(GROUP_UNITS);
  localparam int ACCUMULATED = GATHERED + 1;

  localparam int INPUT_SUM_W = TABLE_W + $clog2(CANCELLER_LAGS);
  localparam int UNIT_W = (INPUT_SUM_W > CANCELLER_WEIGHT_W ? INPUT_SUM_W : CANCELLER_WEIGHT_W) + 1;
  localparam int PRODUCT_W = UNIT_W + CANCELLER_WEIGHT_W - 1;  // a rectified unit has no sign
  localparam int TOTAL_W = PRODUCT_W + $clog2(MOST_UNITS);
  localparam int UNIT_ROWS = 2 << $bits(group_t);  // in both banks

  typedef struct packed {
    logic   bank;
    group_t group;
    logic   loaded;
    logic   renewed;
    slot_t  slot;
  } pass_t;

  ranks_t [CANCELLER_LAGS-1:0] window;  // the newest first
  pass_t pass;
  pass_t [ACCUMULATED:1] passes;
  logic running;
  logic [ACCUMULATED:1] runnings;
  point_t decision;
  logic [GROUP_UNITS-1:0][CANCELLER_LAGS-1:0][TABLE_W-1:0] entries;
  logic [1:0][GROUP_UNITS-1:0][PRODUCT_W-1:0] products;
  logic [1:0][SOFT_W-1:0] results;

  assign decision = nearest(int'(symbol.i), int'(symbol.q), qam);
  assign correction.value = results;

  always_ff @(posedge clk) begin
    running <= valid || (running && pass.group != group_t'(GROUPS - 1));
    pass.group <= pass.group + 1'b1;
    if (valid) begin
      window <= {window[CANCELLER_LAGS-2:0], rank_of(decision.q), rank_of(decision.i)};
      pass <= '{bank: bank, group: '0, loaded: loaded, renewed: renewed, slot: slot};
    end
    passes <= {passes[ACCUMULATED-1:1], pass};
    runnings <= {runnings[ACCUMULATED-1:1], running};
    corrected <= runnings[ACCUMULATED] && passes[ACCUMULATED].group == group_t'(GROUPS - 1);
    corrected_slot <= passes[ACCUMULATED].slot;
    correction.renewed <= passes[ACCUMULATED].renewed;
    if (reset) begin
      running <= 1'b0;
      window  <= {2 * CANCELLER_LAGS{rank_of(0)}};
    end
  end

  for (genvar lag = 0; lag < CANCELLER_LAGS; lag++) begin : g_lag
    (* ram_style = "block" *) logic [GROUP_UNITS*TABLE_W-1:0] memory[UNIT_ROWS<<$bits(ranks_t)];
    logic [GROUP_UNITS*TABLE_W-1:0] read, held;
    logic [$bits(group_t)+$bits(ranks_t):0] write_address;
    logic [GROUP_UNITS-1:0] writes;
    table_entry_t written;

    // Each table has its own registers on the way in, since the block RAMs lie far apart.
    (* keep *) always_ff @(posedge clk) begin
      write_address <= {!bank, written_step.group, written_step.ranks};
      writes <= writing && written_step.row == weights_row_t'(lag) ? GROUP_UNITS'(1) << written_step.unit : '0;
      written <= entry;
    end

    always_ff @(posedge clk) begin
      for (int unit = 0; unit < GROUP_UNITS; unit++)
        if (writes[unit]) memory[write_address][unit*TABLE_W+:TABLE_W] <= written;
      read <= memory[{pass.bank, pass.group, window[lag]}];
      held <= read;
    end

    for (genvar unit = 0; unit < GROUP_UNITS; unit++) begin : g_unit
      assign entries[unit][lag] = held[unit*TABLE_W+:TABLE_W];
    end
  end

  for (genvar unit = 0; unit < GROUP_UNITS; unit++) begin : g_unit
    (* ram_style = "distributed" *) logic [CANCELLER_WEIGHT_W-1:0] biases[UNIT_ROWS];
    (* ram_style = "distributed" *) logic [$bits(weights_t)-1:0] outputs[UNIT_ROWS];
    logic signed [INPUT_SUM_W-1:0] input_sum;
    logic signed [CANCELLER_WEIGHT_W-1:0] bias;
    logic signed [UNIT_W-1:0] biased, rectified;
    logic [1:0][CANCELLER_WEIGHT_W-1:0] read, factors;
    logic [1:0][PRODUCT_W-1:0] multiplied;
    logic is_written;

    assign is_written = writing && written_step.unit == unit_t'(unit);

    dmf_adder_tree #(
        .COUNT (CANCELLER_LAGS),
        .TERM_W(TABLE_W)
    ) over_lags (
        .clk,
        .terms(entries[unit]),
        .sum  (input_sum)
    );

    always_ff @(posedge clk) begin
      if (is_written && written_step.row == weights_row_t'(BIAS_ROW)) biases[{!bank, written_step.group}] <= weights.i;
      if (is_written && written_step.row == weights_row_t'(OUTPUT_ROW)) outputs[{!bank, written_step.group}] <= weights;
      bias <= biases[{passes[SUMMED-1].bank, passes[SUMMED-1].group}];
      read <= outputs[{passes[SUMMED].bank, passes[SUMMED].group}];
      biased <= UNIT_W'(input_sum) + UNIT_W'(bias);
      rectified <= biased < 0 ? '0 : biased;
      factors <= read;
      for (int axis = 0; axis < 2; axis++) begin
        multiplied[axis] <= PRODUCT_W'(rectified) * PRODUCT_W'(signed'(factors[axis]));
        products[axis][unit] <= multiplied[axis];
      end
    end
  end

  for (genvar axis = 0; axis < 2; axis++) begin : g_axis
    localparam logic signed [TOTAL_W-1:0] HALF = 1 << (CORRECTION_SHIFT - 1);
    logic signed [PRODUCT_W+$clog2(GROUP_UNITS)-1:0] group_sum;
    logic signed [TOTAL_W-1:0] total;

    dmf_adder_tree #(
        .COUNT (GROUP_UNITS),
        .TERM_W(PRODUCT_W)
    ) over_units (
        .clk,
        .terms(products[axis]),
        .sum  (group_sum)
    );

    always_ff @(posedge clk) begin
      total <= (passes[GATHERED].group == 0 ? HALF : total) + TOTAL_W'(group_sum);
      results[axis] <= passes[ACCUMULATED].loaded ? SOFT_W'(saturate(int'(total) >>> CORRECTION_SHIFT, SOFT_W)) : '0;
    end
  end
endmodule
