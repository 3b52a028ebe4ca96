// The lower triangle of the Gram matrix: the ridge, plus each term times the conjugate of each earlier one.
// An equation's terms come in order, one on a clock. Reading must wait until the last has been added.
module dmf_gram
  import dmf_core_pkg::*, dmf_solver_pkg::*;
(
    input logic       clk,
    input logic       adds,
    input logic       begins,  // this equation replaces the sums
    input term_t      term,
    input regressor_t value,

    input  place_t place,
    output entry_t entry  // GRAM_LATENCY clocks after its place
);
  localparam int GROUP_W = 2;  // the columns are chosen from in two steps
  localparam int GROUPS = (UNKNOWNS >> GROUP_W) + 1;
  localparam int ADD_LATENCY = 2;  // from a term to the address of its sum

  entry_t entries[GROUPS<<GROUP_W], grouped[GROUPS];
  term_t columns[GRAM_LATENCY-1:1], terms[ADD_LATENCY:1];
  logic [ADD_LATENCY:1] adding, beginning;
  preadded_t spread;  // a register of its own, since it goes to every column

  always_ff @(posedge clk) begin
    spread.i <= value.i;
    spread.q <= value.q;
    spread.sum <= $bits(spread.sum)'(value.i) + $bits(spread.sum)'(value.q);
    spread.difference <= $bits(spread.sum)'(value.i) - $bits(spread.sum)'(value.q);
    adding <= {adding[1], adds};
    beginning <= {beginning[1], begins && adds};
    terms[1] <= term;
    terms[2] <= terms[1];

    columns[1] <= place.column;
    for (int age = 2; age < GRAM_LATENCY; age++) columns[age] <= columns[age-1];
    for (int group = 0; group < GROUPS; group++)
      grouped[group] <= entries[(group<<GROUP_W)+int'(columns[GRAM_LATENCY-2][GROUP_W-1:0])];
    entry <= grouped[$clog2(GROUPS)'(columns[GRAM_LATENCY-1]>>GROUP_W)];
  end

  for (genvar column = 0; column < GROUPS << GROUP_W; column++) begin : g_column
    if (column <= UNKNOWNS) begin : g_used
      dmf_gram_column #(
          .COLUMN(column)
      ) sums (
          .clk,
          .adds,
          .term,
          .value (spread),
          .begins(beginning[ADD_LATENCY]),
          .row   (adding[ADD_LATENCY] ? terms[ADD_LATENCY] : place.row),
          .entry (entries[column])
      );
    end else begin : g_spare
      assign entries[column] = '0;
    end
  end
endmodule
