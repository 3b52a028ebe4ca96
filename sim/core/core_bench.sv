// Plays a file of converter words into dmf_top and logs what comes out, so that Python sleeps meanwhile.
// The files open when `playing` rises and close when it falls. Silence follows the last word.
// Only the ports are visible to cocotb, which lets Verilator optimise the rest.
module core_bench (
    /*verilator public_flat_rw_on*/
    input logic adc_clk,
    input logic adc_resetn,
    input logic playing,
    input int stall_clocks,  // of every STALL_PERIOD, for which the output is not taken
    output logic played,

    input logic s_axi_aclk,
    input logic s_axi_aresetn,
    input logic [15:0] s_axi_awaddr, s_axi_araddr,
    input logic [31:0] s_axi_wdata,
    input logic [3:0] s_axi_wstrb,
    input logic s_axi_awvalid, s_axi_wvalid, s_axi_bready, s_axi_arvalid, s_axi_rready,
    output logic s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid,
    output logic [1:0] s_axi_bresp, s_axi_rresp,
    output logic [31:0] s_axi_rdata
    /*verilator public_off*/
);
  localparam int STALL_PERIOD = 20011;

  logic [63:0] adc_data;
  logic [31:0] m_axis_tdata;
  logic adc_valid, m_axis_tvalid, m_axis_tready;
  dmf_top top (.dma_active(1'b1), .*);

  int words = 0, symbols, stream, adoptions, renewals, clock, sliced;

  always @(posedge adc_clk) begin
    logic [63:0] word;
    if (playing && words == 0) begin
      words = $fopen("words.bin", "rb");
      symbols = $fopen("symbols.txt", "w");
      stream = $fopen("stream.txt", "w");
      adoptions = $fopen("adoptions.txt", "w");
      renewals = $fopen("renewals.txt", "w");
      clock = -2;
      sliced = 0;
    end else if (!playing && words != 0) begin
      $fclose(words);
      $fclose(symbols);
      $fclose(stream);
      $fclose(adoptions);
      $fclose(renewals);
      words = 0;
    end

    {adc_valid, played} <= '0;
    adc_data <= ~adc_data;
    m_axis_tready <= played || stall_clocks == 0 || (clock % STALL_PERIOD >= stall_clocks && $urandom % 2 == 0);
    if (playing) begin
      if ($fread(word, words) == 8) {adc_valid, adc_data} <= {1'b1, word};
      else played <= 1'b1;
      if (top.symbol_valid)
        $fdisplay(symbols, "%0d %0d %0d %0d %0d %0d", $signed(top.symbol_i), $signed(top.symbol_q),
                  top.symbol_label, top.symbol_locked, top.symbol_framed, top.symbol_position);
      if (m_axis_tvalid && m_axis_tready) $fdisplay(stream, "%0d", m_axis_tdata);
      if (top.core.offer.adopt && top.core.symbol_starts && top.core.start_index == 0)
        $fdisplay(adoptions, "%0d %0d", clock, top.core.tap_source);
      if (top.core.valid && top.core.canceller.renewed) $fdisplay(renewals, "%0d", sliced);
      if (top.core.valid) sliced++;
      clock++;
    end
  end
endmodule
