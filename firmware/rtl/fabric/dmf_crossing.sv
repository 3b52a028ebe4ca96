// Carries a stream between two unrelated clocks, a whole word at a time. A word takes at most
// 3 source clocks and 4 destination clocks, and either clock may stop for any time.
//
// The word stands still in `data` while a toggle goes over and its echo comes back. They start at zero and
// have no reset, so neither side's reset can tear or repeat a word.
// To empty it, hold s_axis_tvalid low and m_axis_tready high for the time of one word.
// The board's constraints and `make synth` know a crossing by the name *_caught.
module dmf_crossing #(
    parameter int DATA_W = 1
) (
    input  logic              s_clk,
    input  logic [DATA_W-1:0] s_axis_tdata,
    input  logic              s_axis_tvalid,
    output logic              s_axis_tready,

    input  logic              m_clk,
    output logic [DATA_W-1:0] m_axis_tdata,
    output logic              m_axis_tvalid,
    input  logic              m_axis_tready
);
  logic [DATA_W-1:0] data;
  /* verilator lint_off PROCASSINIT */
  logic [DATA_W-1:0] data_caught = '0;
  logic toggle = 1'b0, echo = 1'b0, is_full = 1'b0;
  (* ASYNC_REG = "TRUE" *) logic toggle_caught = 1'b0, toggle_settled = 1'b0;
  (* ASYNC_REG = "TRUE" *) logic echo_caught = 1'b0, echo_settled = 1'b0;
  /* verilator lint_on PROCASSINIT */

  assign s_axis_tready = toggle == echo_settled;
  assign m_axis_tdata  = data_caught;
  assign m_axis_tvalid = is_full;

  always_ff @(posedge s_clk) begin
    echo_caught  <= echo;
    echo_settled <= echo_caught;
    if (s_axis_tready) data <= s_axis_tdata;
    if (s_axis_tready && s_axis_tvalid) toggle <= !toggle;
  end

  always_ff @(posedge m_clk) begin
    toggle_caught  <= toggle;
    toggle_settled <= toggle_caught;
    if (m_axis_tready) is_full <= 1'b0;
    if (toggle_settled != echo && !is_full) begin
      data_caught <= data;
      is_full <= 1'b1;
      echo <= toggle_settled;
    end
  end
endmodule
