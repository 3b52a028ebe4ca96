// Turns the canceller's weights into its tables, in the bank that is not in use, and then swaps the banks.
// It spends a clock on each pair of weights at each of 64-QAM's points: 20,480 clocks in all.
module dmf_weights_loader
  import dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_canceller_pkg::*;
(
    input logic clk,
    input logic rst,

    input  logic           load,
    output logic           loading,
    output weights_index_t offered_index,
    input  weights_t       offered,

    output logic         writing,
    output load_step_t   written_step,
    output table_entry_t entry,  // the pair of weights times the point's levels
    output weights_t     taken,

    output logic bank,  // in use
    output logic loaded,
    input  logic valid,   // a symbol starts, on the bank of this clock
    output logic renewed  // no symbol has started since the swap
);
  localparam int READ = 2, ADDED = 4, WRITTEN = 5;  // clocks from a step to each result
  localparam int PRODUCT_W = CANCELLER_WEIGHT_W + 3;
  localparam load_step_t LAST_STEP = '{row: weights_row_t'(CANCELLER_ROWS - 1), default: '1};
  typedef logic signed [PRODUCT_W-1:0] product_t;

  load_step_t step;
  load_step_t [WRITTEN:1] steps;
  logic stepping, swaps;
  logic [WRITTEN:1] steppings;
  weights_t [WRITTEN:READ] pairs;
  product_t product_i, product_q;
  logic signed [PRODUCT_W:0] sum;

  // The levels run from -7 to 7 in steps of 2, so each product is the last plus twice the weight.
  function automatic product_t next_product(logic restarts, product_t product, product_t weight);
    return restarts ? weight - (weight <<< 3) : product + (weight <<< 1);
  endfunction

  assign offered_index = {step.row, step.group, step.unit};
  assign writing = steppings[WRITTEN];
  assign written_step = steps[WRITTEN];
  assign taken = pairs[WRITTEN];
  assign swaps = writing && !steppings[ADDED];

  always_ff @(posedge clk) begin
    stepping <= load || (stepping && step != LAST_STEP);
    step <= stepping && step != LAST_STEP ? step + 1'b1 : '0;
    steps <= {steps[WRITTEN-1:1], step};
    steppings <= {steppings[WRITTEN-1:1], stepping};
    pairs <= {pairs[WRITTEN-1:READ], offered};

    product_i <= next_product(steps[READ].ranks.i == 0, product_i, product_t'(pairs[READ].i));
    if (steps[READ].ranks.i == 0)
      product_q <= next_product(steps[READ].ranks.q == 0, product_q, product_t'(pairs[READ].q));
    sum <= $bits(sum)'(int'(product_i) + int'(product_q) + (1 << (TABLE_SHIFT - 1)));
    entry <= TABLE_W'(saturate(int'(sum) >>> TABLE_SHIFT, TABLE_W));

    loading <= load || (loading && !swaps);
    renewed <= swaps || (renewed && !valid);
    if (swaps) begin
      bank   <= !bank;
      loaded <= 1'b1;
    end

    if (rst) begin
      stepping <= 1'b0;
      steppings <= '0;
      loading <= 1'b0;
      renewed <= 1'b0;
      bank <= 1'b0;
      loaded <= 1'b0;
    end
  end
endmodule
