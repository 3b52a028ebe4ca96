// Minus the sum of complex products, from a `first` step to a `last`, rounded by a weight's fraction bits.
// The sums have room for a full-scale product from every term, so none wraps. Latency: SUM_LATENCY.
module dmf_dot_product
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input  logic    clk,
    /* verilator lint_off UNUSEDSIGNAL */
    input  step_t   step,
    /* verilator lint_on UNUSEDSIGNAL */
    input  entry_t  a,
    input  weight_t b,
    output result_t result
);
  localparam int PRODUCT_W = ENTRY_W + WEIGHT_W;
  localparam int TOTAL_W = PRODUCT_W + TERM_W;
  localparam int SUMMED = SUM_LATENCY - 1;
  typedef logic signed [TOTAL_W-1:0] total_t;
  localparam total_t HALF = total_t'(1) <<< (WEIGHT_FRACTION - 1);

  logic signed [PRODUCT_W-1:0] products[2][2];  // by the axis of `a`, and then that of `b`
  logic signed [PRODUCT_W:0] product_i, product_q;
  total_t total_i, total_q;
  logic [SUMMED-1:1] firsts;
  tag_t tags[SUMMED:1];

  for (genvar of_a = 0; of_a < 2; of_a++) begin : g_a
    for (genvar of_b = 0; of_b < 2; of_b++) begin : g_b
      dmf_wide_multiplier #(
          .A_W(ENTRY_W),
          .B_W(WEIGHT_W)
      ) multiplier (
          .clk,
          .a(of_a == 0 ? a.i : a.q),
          .b(of_b == 0 ? b.i : b.q),
          .product(products[of_a][of_b])
      );
    end
  end

  function automatic logic fits(total_t total, int width);
    total_t excess = total >>> (WEIGHT_FRACTION + width - 1);
    return excess == '0 || excess == '1;
  endfunction

  function automatic logic signed [TAP_W-1:0] saturated(total_t total);
    if (fits(total, TAP_W)) return TAP_W'(total >>> WEIGHT_FRACTION);
    return {total[TOTAL_W-1], {TAP_W - 1{!total[TOTAL_W-1]}}};
  endfunction

  always_ff @(posedge clk) begin
    firsts  <= {firsts[SUMMED-2:1], step.first};
    tags[1] <= '{action: step.last ? step.tag.action : REST, place: step.tag.place};
    for (int age = 2; age <= SUMMED; age++) tags[age] <= tags[age-1];

    product_i <= $bits(product_i)'(products[0][0]) - $bits(product_i)'(products[1][1]);
    product_q <= $bits(product_q)'(products[0][1]) + $bits(product_q)'(products[1][0]);

    total_i <= (firsts[SUMMED-1] ? HALF : total_i) - total_t'(product_i);
    total_q <= (firsts[SUMMED-1] ? HALF : total_q) - total_t'(product_q);

    result <= '{
        tag: tags[SUMMED],
        value: '{q: ENTRY_W'(total_q >>> WEIGHT_FRACTION), i: ENTRY_W'(total_i >>> WEIGHT_FRACTION)},
        saturated: '{q: saturated(total_q), i: saturated(total_i)},
        fits_entry: fits(total_i, ENTRY_W) && fits(total_q, ENTRY_W),
        fits_weight: fits(total_i, WEIGHT_W) && fits(total_q, WEIGHT_W),
        fits_tap: fits(total_i, TAP_W) && fits(total_q, TAP_W)
    };
  end
endmodule
