// Holds one block's features. The engine is by then taking the next block, so it must never be stalled.
module dmf_feature_queue
  import dmf_formats_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic [VALUE_WORD_W-1:0] s_axis_tdata,
    input logic s_axis_tvalid,
    output logic [VALUE_WORD_W-1:0] m_axis_tdata,
    output logic m_axis_tvalid,
    input logic m_axis_tready
);
  localparam int INDEX_W = $clog2(FEATURE_COUNT);

  logic [VALUE_WORD_W-1:0] queue[2**INDEX_W];
  logic [INDEX_W:0] head, tail;  // the extra bit tells full from empty

  always_ff @(posedge clk) begin
    if (s_axis_tvalid) begin
      queue[tail[INDEX_W-1:0]] <= s_axis_tdata;
      tail <= tail + 1'b1;
    end
    if (m_axis_tready) m_axis_tvalid <= 1'b0;
    if (!m_axis_tvalid && head != tail) begin
      m_axis_tvalid <= 1'b1;
      m_axis_tdata <= queue[head[INDEX_W-1:0]];
      head <= head + 1'b1;
    end
    if (reset) begin
      head <= '0;
      tail <= '0;
      m_axis_tvalid <= '0;
    end
  end
endmodule
