// dmf_top as a cell of Vivado's block design, which takes a module by reference only in plain Verilog.
// The stream's ports are named so that Vivado infers no bus from them: ADI joins its DMA pin by pin.
module dmf_cell (
    (* X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF s_axi, ASSOCIATED_RESET s_axi_aresetn" *)
    input  wire        s_axi_aclk,
    input  wire        s_axi_aresetn,
    input  wire [15:0] s_axi_awaddr,
    input  wire        s_axi_awvalid,
    output wire        s_axi_awready,
    input  wire [31:0] s_axi_wdata,
    input  wire [ 3:0] s_axi_wstrb,
    input  wire        s_axi_wvalid,
    output wire        s_axi_wready,
    output wire [ 1:0] s_axi_bresp,
    output wire        s_axi_bvalid,
    input  wire        s_axi_bready,
    input  wire [15:0] s_axi_araddr,
    input  wire        s_axi_arvalid,
    output wire        s_axi_arready,
    output wire [31:0] s_axi_rdata,
    output wire [ 1:0] s_axi_rresp,
    output wire        s_axi_rvalid,
    input  wire        s_axi_rready,

    (* X_INTERFACE_PARAMETER = "ASSOCIATED_RESET adc_resetn" *)
    input wire        adc_clk,
    input wire        adc_resetn,
    input wire [63:0] adc_data,
    input wire        adc_valid,

    input  wire        dma_active,
    output wire [31:0] dma_data,
    output wire        dma_valid,
    input  wire        dma_ready
);
  // The AD9680 fills 14 bits of each 16. What ADI's logic puts above them depends on a register.
  wire [63:0] samples;
  wire [ 7:0] unused_padding;
  genvar lane;
  generate
    for (lane = 0; lane < 4; lane = lane + 1) begin : g_lane
      assign samples[16*lane+:16] = {{2{adc_data[16*lane+13]}}, adc_data[16*lane+:14]};
      assign unused_padding[2*lane+:2] = adc_data[16*lane+14+:2];
    end
  endgenerate

  dmf_top top (
      .s_axi_aclk(s_axi_aclk),
      .s_axi_aresetn(s_axi_aresetn),
      .s_axi_awaddr(s_axi_awaddr),
      .s_axi_awvalid(s_axi_awvalid),
      .s_axi_awready(s_axi_awready),
      .s_axi_wdata(s_axi_wdata),
      .s_axi_wstrb(s_axi_wstrb),
      .s_axi_wvalid(s_axi_wvalid),
      .s_axi_wready(s_axi_wready),
      .s_axi_bresp(s_axi_bresp),
      .s_axi_bvalid(s_axi_bvalid),
      .s_axi_bready(s_axi_bready),
      .s_axi_araddr(s_axi_araddr),
      .s_axi_arvalid(s_axi_arvalid),
      .s_axi_arready(s_axi_arready),
      .s_axi_rdata(s_axi_rdata),
      .s_axi_rresp(s_axi_rresp),
      .s_axi_rvalid(s_axi_rvalid),
      .s_axi_rready(s_axi_rready),
      .adc_clk(adc_clk),
      .adc_resetn(adc_resetn),
      .adc_data(samples),
      .adc_valid(adc_valid),
      .dma_active(dma_active),
      .m_axis_tdata(dma_data),
      .m_axis_tvalid(dma_valid),
      .m_axis_tready(dma_ready)
  );
endmodule
