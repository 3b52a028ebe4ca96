// The guard's complex multiplier, and the sums of its products. An operation takes three clocks.
module dmf_guard_sums
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic clear,
    input operation_t operation,
    input pair_t a,
    input pair_t b,
    output logic scaled_valid,  // after two
    output pair_t scaled,
    output logic signed [SUM_W-1:0] sum_i,
    output logic signed [SUM_W-1:0] sum_q,
    output logic [SUM_W-1:0] filtered_power,
    output logic [SUM_W-1:0] wanted_power
);
  localparam int FACTOR_FRACTION = TAP_W - 1 - GUARD_GAIN_LOG;
  typedef logic signed [2*TAP_W:0] product_t;

  logic signed [2*TAP_W-1:0] ii, iq, qi, qq;
  product_t product_i, product_q;
  operation_t multiplied, combined;
  logic conjugates;

  assign scaled_valid = combined == SCALE_TAP;
  assign scaled = {TAP_W'(product_q >>> FACTOR_FRACTION), TAP_W'(product_i >>> FACTOR_FRACTION)};

  always_ff @(posedge clk) begin
    ii <= a.i * b.i;
    iq <= a.i * b.q;
    qi <= a.q * b.i;
    qq <= a.q * b.q;
    conjugates <= operation inside {ADD_CROSS, ADD_FILTERED_POWER, ADD_WANTED_POWER};
    multiplied <= operation;

    product_i <= conjugates ? product_t'(ii) + product_t'(qq) : product_t'(ii) - product_t'(qq);
    product_q <= conjugates ? product_t'(qi) - product_t'(iq) : product_t'(qi) + product_t'(iq);
    combined <= multiplied;

    case (combined)
      START_SUM: begin
        sum_q <= SUM_W'(product_q);
        sum_i <= SUM_W'(product_i);
      end
      ADD_PRODUCT, ADD_CROSS: begin
        sum_q <= sum_q + SUM_W'(product_q);
        sum_i <= sum_i + SUM_W'(product_i);
      end
      ADD_FILTERED_POWER: filtered_power <= filtered_power + SUM_W'(product_i);
      ADD_WANTED_POWER: wanted_power <= wanted_power + SUM_W'(product_i);
      default: ;
    endcase
    if (clear) begin
      sum_i <= '0;
      sum_q <= '0;
      filtered_power <= '0;
      wanted_power <= '0;
    end
  end
endmodule
