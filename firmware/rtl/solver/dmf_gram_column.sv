// One column of the Gram matrix, from the diagonal down. It holds its own term while the later ones pass.
// The sums have room for SOLVED_SYMBOLS full-scale products, so none wraps.
module dmf_gram_column
  import dmf_core_pkg::*, dmf_solver_pkg::*;
#(
    parameter int COLUMN = 0
) (
    input logic      clk,
    input logic      adds,
    input term_t     term,
    input preadded_t value,  // a clock after its term

    input  logic   begins,  // a clock after the value
    input  term_t  row,     // a clock after the value, or at any other time to read
    output entry_t entry    // two clocks after its row
);
  localparam int SUM_W = ENTRY_W + GRAM_SHIFT;
  localparam int ADDRESS_W = COLUMN < UNKNOWNS ? $clog2(UNKNOWNS + 1 - COLUMN) : 1;
  localparam int DIAGONAL = COLUMN < UNKNOWNS ? RIDGE : 0;  // the last entry is the symbols' own power
  typedef logic signed [2*REGRESSOR_W:0] product_t;
  typedef logic signed [SUM_W-1:0] sum_t;

  if (SUM_W < 2 * REGRESSOR_W + $clog2(SOLVED_SYMBOLS)) begin : g_check
    $error("the Gram matrix could wrap");
  end

  (* ram_style = "distributed" *) logic [2*SUM_W-1:0] memory[2**ADDRESS_W];
  logic signed [REGRESSOR_W-1:0] own_i, other_i, other_q;
  logic signed [REGRESSOR_W:0] own_sum, own_difference, other_sum;
  product_t common, excess_i, excess_q, product_i, product_q;
  sum_t held_i, held_q, sum_i, sum_q, stored_i, stored_q;
  logic [ADDRESS_W-1:0] addresses[4:2];
  logic [4:1] writes;  // these count the clocks since the value
  logic is_own, is_later, replaces;

  assign stored_i = memory[addresses[2]][0+:SUM_W];
  assign stored_q = memory[addresses[2]][SUM_W+:SUM_W];
  assign entry = '{q: ENTRY_W'(held_q >>> GRAM_SHIFT), i: ENTRY_W'(held_i >>> GRAM_SHIFT)};

  (* keep *) always_ff @(posedge clk) replaces <= begins;  // a copy for each column

  always_ff @(posedge clk) begin
    is_own <= adds && term == term_t'(COLUMN);
    is_later <= adds && int'(term) >= COLUMN;
    writes <= {writes[3:1], is_later};
    if (is_own) begin
      own_i <= value.i;
      own_sum <= value.sum;
      own_difference <= value.difference;
    end
    if (is_later) begin
      other_i <= value.i;
      other_q <= value.q;
      other_sum <= value.sum;
    end

    // (a + jb)(c - jd) is c(a + b) - b(c - d), plus j times c(a + b) - a(c + d).
    common <= other_sum * own_i;
    excess_i <= other_q * own_difference;
    excess_q <= other_i * own_sum;
    addresses[2] <= ADDRESS_W'(row - term_t'(COLUMN));

    product_i <= common - excess_i;
    product_q <= common - excess_q;
    held_i <= !replaces ? stored_i : addresses[2] == 0 ? sum_t'(DIAGONAL) : '0;
    held_q <= !replaces ? stored_q : '0;
    addresses[3] <= addresses[2];

    sum_i <= held_i + sum_t'(product_i);
    sum_q <= held_q + sum_t'(product_q);
    addresses[4] <= addresses[3];

    if (writes[4]) memory[addresses[4]] <= {sum_q, sum_i};
  end
endmodule
