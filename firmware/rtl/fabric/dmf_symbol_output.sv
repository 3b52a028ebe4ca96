// Queues symbols for the DMA. The receiver cannot wait, so a symbol that finds the queue full is
// dropped whole and counted; the others leave in order and unchanged.
//
// `rearm` begins a capture: it empties the queue, zeroes the counts, and lets symbols pass by
// uncounted until the DMA is active. So a capture never starts with old symbols.
// `unbroken` is how many symbols of the capture came before its first gap.
module dmf_symbol_output #(
    parameter int DATA_W = 32,
    parameter int DEPTH  = 512
) (
    input logic clk,
    input logic reset,
    input logic rearm,

    input logic [DATA_W-1:0] symbol,
    input logic              symbol_valid,

    input  logic              dma_active,
    output logic [DATA_W-1:0] m_axis_tdata,
    output logic              m_axis_tvalid,
    input  logic              m_axis_tready,

    output logic        capturing,
    output logic [63:0] dropped,
    output logic [63:0] unbroken,
    output logic        overflow
);
  localparam int INDEX_W = $clog2(DEPTH);
  if (DEPTH != 1 << INDEX_W) begin : g_check
    $error("DEPTH must be a power of two");
  end

  logic [DATA_W-1:0] queue[DEPTH];
  logic [INDEX_W:0] head, tail;  // the extra bit tells full from empty
  logic broken, full, push, pushed, pop;

  assign full = (head ^ tail) == {1'b1, INDEX_W'(0)};
  assign push = symbol_valid && capturing && !full;
  assign pop  = head != tail && (!m_axis_tvalid || m_axis_tready);

  always_ff @(posedge clk) begin
    if (push) queue[tail[INDEX_W-1:0]] <= symbol;
    if (pop) m_axis_tdata <= queue[head[INDEX_W-1:0]];
  end

  always_ff @(posedge clk) begin
    if (dma_active) capturing <= 1'b1;
    if (push) tail <= tail + 1'b1;
    if (pop) head <= head + 1'b1;
    if (m_axis_tready || pop) m_axis_tvalid <= pop;

    pushed   <= push;
    overflow <= symbol_valid && capturing && full;
    if (overflow) begin
      dropped <= dropped + 1'b1;
      broken  <= 1'b1;
    end
    if (pushed && !broken) unbroken <= unbroken + 1'b1;

    if (reset || rearm) begin
      capturing <= '0;
      broken <= '0;
      pushed <= '0;
      overflow <= '0;
      m_axis_tvalid <= '0;
      head <= '0;
      tail <= '0;
      dropped <= '0;
      unbroken <= '0;
    end
  end
endmodule
