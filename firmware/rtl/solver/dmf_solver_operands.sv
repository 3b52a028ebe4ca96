// Chooses the two factors of each step's product. Latency: 1 clock.
module dmf_solver_operands
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_solver_pkg::*;
(
    input logic clk,

    /* verilator lint_off UNUSEDSIGNAL */
    input step_t      step,
    /* verilator lint_on UNUSEDSIGNAL */
    input entry_t     gram_entry,
    input entry_t     reduced,
    input weight_t    lower,
    input regressor_t regressor,
    input weight_t    basis,

    output entry_t  a,
    output weight_t b
);
  localparam int ONE = 1 << WEIGHT_FRACTION;

  always_ff @(posedge clk) begin
    a <= reduced;
    case (step.tag.action)
      DECIDE: b <= '{q: WEIGHT_W'(regressor.q), i: WEIGHT_W'(regressor.i)};
      FACTOR: begin
        // Entries of L are odd, so inverting all their other bits negates them.
        b <= '{q: {~lower.q[WEIGHT_W-1:1], 1'b1}, i: lower.i};
        if (step.last) begin
          a <= gram_entry;
          b <= '{q: '0, i: WEIGHT_W'(-ONE)};
        end
      end
      SUBSTITUTE: begin
        b <= lower;
        if (step.last) a <= '{q: '0, i: ENTRY_W'(ONE)};  // the weight of the symbol itself
      end
      EXPAND: b <= basis;
      default: b <= '{q: '0, i: WEIGHT_W'(-(1 << FEEDBACK_FRACTION))};
    endcase
  end
endmodule
