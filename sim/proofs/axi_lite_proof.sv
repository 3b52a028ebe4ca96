// The AXI4-Lite port of dmf_top, with the real register block behind it, under any master that keeps the protocol.
// The port is in any state before its reset, so one reset stands for all.
// `aims` only makes the watched word common in random runs.
module axi_lite_proof #(
    parameter int WATCHED_ADDRESS = 0,  // of a word that the host can write and read, and that resets to 0
    parameter int CONSTANT_ADDRESS = 0,
    parameter int CONSTANT = 0
) (
    input logic clk,
    input logic [1:0] aims,
    input logic offers_write_address, offers_write_data, offers_read_address, s_axi_bready, s_axi_rready,
    input logic [15:0] any_write_address, any_read_address,
    input logic [31:0] any_data,
    input logic [3:0] any_strobes,

    input logic adc_clk, adc_resetn, adc_valid, dma_active, m_axis_tready,
    input logic [63:0] adc_data
);
  localparam int ANSWER_CLOCKS = 4;  // the most from an address's handshake to the response
  localparam logic [1:0] OKAY = 2'b00;

  logic s_axi_aresetn, s_axi_awvalid, s_axi_wvalid, s_axi_arvalid;
  logic s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid, m_axis_tvalid;
  logic [15:0] s_axi_awaddr, s_axi_araddr;
  logic [31:0] s_axi_wdata, s_axi_rdata, m_axis_tdata;
  logic [3:0] s_axi_wstrb;
  logic [1:0] s_axi_bresp, s_axi_rresp;
  dmf_top top (.s_axi_aclk(clk), .*);

  // The master holds what it offers until that is taken.
  logic was_reset = 0;
  assign s_axi_aresetn = was_reset;

  always_ff @(posedge clk) begin
    was_reset <= 1'b1;
    if (!s_axi_awvalid || s_axi_awready) begin
      s_axi_awvalid <= offers_write_address;
      s_axi_awaddr <= aims[0] ? 16'(WATCHED_ADDRESS) : any_write_address;
    end
    if (!s_axi_wvalid || s_axi_wready) begin
      s_axi_wvalid <= offers_write_data;
      s_axi_wdata <= any_data;
      s_axi_wstrb <= any_strobes;
    end
    if (!s_axi_arvalid || s_axi_arready) begin
      s_axi_arvalid <= offers_read_address;
      s_axi_araddr <= aims[1] ? 16'(WATCHED_ADDRESS) : any_read_address;
    end
    if (!s_axi_aresetn) {s_axi_awvalid, s_axi_wvalid, s_axi_arvalid} <= '0;
  end

  logic writes, reads, may_write;
  assign may_write = s_axi_awvalid && s_axi_wvalid;
  assign writes = may_write && s_axi_awready && s_axi_wready;
  assign reads = s_axi_arvalid && s_axi_arready;

  function automatic logic same_word(logic [15:0] address, int other);
    return address[15:2] == other[15:2];
  endfunction

  logic owes_write, owes_read, write_stalled, read_stalled, write_passed_over, read_passed_over;
  logic reads_watched, reads_constant, was_asked;
  logic [2:0] waited;
  logic [31:0] watched, last_rdata;

  always_ff @(posedge clk) begin
    owes_write <= writes || (owes_write && !(s_axi_bvalid && s_axi_bready));
    owes_read <= reads || (owes_read && !(s_axi_rvalid && s_axi_rready));
    write_stalled <= s_axi_bvalid && !s_axi_bready;
    read_stalled <= s_axi_rvalid && !s_axi_rready;
    last_rdata <= s_axi_rdata;
    waited <= (owes_write && !s_axi_bvalid) || (owes_read && !s_axi_rvalid) ? waited + 1'b1 : '0;
    was_asked <= (may_write || s_axi_arvalid) && !(owes_write || owes_read || writes || reads);
    write_passed_over <= may_write && !writes && (write_passed_over || reads);
    read_passed_over <= s_axi_arvalid && !reads && (read_passed_over || writes);

    if (writes && same_word(s_axi_awaddr, WATCHED_ADDRESS))
      for (int lane = 0; lane < 4; lane++) if (s_axi_wstrb[lane]) watched[8*lane+:8] <= s_axi_wdata[8*lane+:8];
    if (reads) begin
      reads_watched <= same_word(s_axi_araddr, WATCHED_ADDRESS);
      reads_constant <= same_word(s_axi_araddr, CONSTANT_ADDRESS);
    end

    if (!s_axi_aresetn) begin
      {owes_write, owes_read, write_stalled, read_stalled, write_passed_over, read_passed_over} <= '0;
      {was_asked, waited, watched} <= '0;
    end
  end

  // Each access reaches the register block once, in the clock of its handshake.
  logic is_request, is_write, write_matches;
  assign is_request = top.registers.s_cpuif_req;
  assign is_write = top.registers.s_cpuif_req_is_wr;
  always_comb begin
    write_matches = top.registers.s_cpuif_addr == (s_axi_awaddr & ~16'd3);
    write_matches &= top.registers.s_cpuif_wr_data == s_axi_wdata;
    for (int n = 0; n < 32; n++) write_matches &= top.registers.s_cpuif_wr_biten[n] == s_axi_wstrb[n/8];
  end

  always_comb
    if (was_reset) begin
      address_and_data_are_taken_together :
      assert ((s_axi_awvalid && s_axi_awready) == writes && (s_axi_wvalid && s_axi_wready) == writes);
      one_access_at_a_time : assert (!((writes || reads) && (owes_write || owes_read)));
      no_response_is_unasked : assert ((!s_axi_bvalid || owes_write) && (!s_axi_rvalid || owes_read));
      a_write_response_waits : assert (!write_stalled || s_axi_bvalid);
      a_read_response_waits : assert (!read_stalled || (s_axi_rvalid && s_axi_rdata == last_rdata));
      every_response_is_okay : assert ((!s_axi_bvalid || s_axi_bresp == OKAY) && (!s_axi_rvalid || s_axi_rresp == OKAY));

      an_idle_port_takes_an_access : assert (!was_asked || writes || reads);
      reads_and_writes_take_turns : assert (!(write_passed_over && reads) && !(read_passed_over && writes));
      every_address_is_answered : assert (waited < ANSWER_CLOCKS);

      each_access_is_one_request : assert ({writes, reads} == {is_request && is_write, is_request && !is_write});
      a_write_keeps_its_address_and_data : assert (!writes || write_matches);
      a_read_keeps_its_address : assert (!reads || top.registers.s_cpuif_addr == (s_axi_araddr & ~16'd3));
      a_register_reads_as_written : assert (!(s_axi_rvalid && reads_watched) || s_axi_rdata == watched);
      a_constant_reads_true : assert (!(s_axi_rvalid && reads_constant) || s_axi_rdata == CONSTANT);

      a_written_word_is_read_after_a_stall : cover (read_stalled && reads_watched && s_axi_rdata != '0);
      the_constant_is_read : cover (s_axi_rvalid && reads_constant);
      a_write_follows_a_read_that_went_first : cover (write_passed_over && writes);
    end
endmodule
