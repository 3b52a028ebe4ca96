// The sum of COUNT signed terms, log2(COUNT) clocks later. It cannot overflow.
module dmf_adder_tree #(
    parameter  int COUNT  = 8,
    parameter  int TERM_W = 8,
    localparam int SUM_W  = TERM_W + $clog2(COUNT)
) (
    input  logic                         clk,
    input  logic [COUNT-1:0][TERM_W-1:0] terms,
    output logic signed [SUM_W-1:0]      sum
);
  if (COUNT != 1 << $clog2(COUNT)) begin : g_check
    $error("COUNT must be a power of two");
  end

  for (genvar level = 0; level <= $clog2(COUNT); level++) begin : g_level
    localparam int NODE_W = TERM_W + level;
    logic [(COUNT>>level)-1:0][NODE_W-1:0] nodes;
    if (level == 0) begin : g_leaves
      assign nodes = terms;
    end else begin : g_sums
      always_ff @(posedge clk)
        for (int n = 0; n < COUNT >> level; n++)
          nodes[n] <= NODE_W'(signed'(g_level[level-1].nodes[2*n])) + NODE_W'(signed'(g_level[level-1].nodes[2*n+1]));
    end
  end

  assign sum = g_level[$clog2(COUNT)].nodes[0];
endmodule
