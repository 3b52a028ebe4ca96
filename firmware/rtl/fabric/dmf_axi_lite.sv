// AXI4-Lite to the register block's plain request and acknowledgement, one access at a time.
// The block's own AXI port would arbitrate and decode in one clock, which takes 9 levels of logic.
// Every access is answered with OKAY: ADI's driver writes to addresses that hold nothing.
module dmf_axi_lite (
    input  logic        s_axi_aclk,
    input  logic        s_axi_aresetn,
    input  logic [15:0] s_axi_awaddr,
    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [31:0] s_axi_wdata,
    input  logic [ 3:0] s_axi_wstrb,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    output logic [ 1:0] s_axi_bresp,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    input  logic [15:0] s_axi_araddr,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    output logic [31:0] s_axi_rdata,
    output logic [ 1:0] s_axi_rresp,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,

    output logic        s_cpuif_req,
    output logic        s_cpuif_req_is_wr,
    output logic [15:0] s_cpuif_addr,
    output logic [31:0] s_cpuif_wr_data,
    output logic [31:0] s_cpuif_wr_biten,
    input  logic        s_cpuif_wr_ack,
    input  logic        s_cpuif_rd_ack,
    input  logic [31:0] s_cpuif_rd_data
);
  logic engaged, may_write, writing;

  assign may_write = s_axi_awvalid && s_axi_wvalid;
  assign writing = may_write && !(s_axi_arvalid && s_cpuif_req_is_wr);  // the two take turns
  assign s_axi_awready = s_cpuif_req && s_cpuif_req_is_wr;
  assign s_axi_wready = s_axi_awready;
  assign s_axi_arready = s_cpuif_req && !s_cpuif_req_is_wr;
  assign s_axi_bresp = '0;
  assign s_axi_rresp = '0;

  always_ff @(posedge s_axi_aclk) begin
    s_cpuif_req <= 1'b0;
    if (!engaged && (may_write || s_axi_arvalid)) begin
      engaged <= 1'b1;
      s_cpuif_req <= 1'b1;
      s_cpuif_req_is_wr <= writing;
      s_cpuif_addr <= (writing ? s_axi_awaddr : s_axi_araddr) & ~16'd3;
      s_cpuif_wr_data <= s_axi_wdata;
      for (int lane = 0; lane < 4; lane++) s_cpuif_wr_biten[8*lane+:8] <= {8{s_axi_wstrb[lane]}};
    end

    if (s_cpuif_wr_ack) s_axi_bvalid <= 1'b1;
    if (s_cpuif_rd_ack) begin
      s_axi_rvalid <= 1'b1;
      s_axi_rdata <= s_cpuif_rd_data;
    end
    if (s_axi_bvalid && s_axi_bready) begin
      engaged <= '0;
      s_axi_bvalid <= '0;
    end
    if (s_axi_rvalid && s_axi_rready) begin
      engaged <= '0;
      s_axi_rvalid <= '0;
    end

    if (!s_axi_aresetn) begin
      engaged <= '0;
      s_cpuif_req <= '0;
      s_cpuif_req_is_wr <= '0;
      s_axi_bvalid <= '0;
      s_axi_rvalid <= '0;
    end
  end
endmodule
