// What the `busy` register promises, in dmf_top under any two clocks, with either reset at any time.
// While it is 0, the ADC's side leaves alone all that the host shares with it: the two-clock RAMs and the counts.
//
// Each input may have any value. `chance` only makes resets and commands rare in random runs.
module commands_proof #(
    parameter int COMMAND_ADDRESS = 0
) (
    input logic clk,
    input logic [2:0][15:0] chance,

    input logic s_axi_aclk,
    input logic [15:0] any_address, s_axi_araddr,
    input logic [31:0] s_axi_wdata,
    input logic [3:0] s_axi_wstrb,
    input logic s_axi_awvalid, s_axi_wvalid, s_axi_bready, s_axi_arvalid, s_axi_rready,

    input logic adc_clk,
    input logic [63:0] adc_data,
    input logic adc_valid, dma_active, m_axis_tready
);
  logic s_axi_aresetn, adc_resetn;
  logic [15:0] s_axi_awaddr;
  assign s_axi_aresetn = chance[0] != '0;
  assign adc_resetn = chance[1] != '0;
  assign s_axi_awaddr = chance[2][7:0] == '0 ? 16'(COMMAND_ADDRESS) : any_address;

  logic s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid, m_axis_tvalid;
  logic [1:0] s_axi_bresp, s_axi_rresp;
  logic [31:0] s_axi_rdata, m_axis_tdata;
  dmf_top top (.*);

  logic busy;
  assign busy = top.registers.hwif_in.status.busy.next;

  // The ADC's own reset also copies the override, and the host cannot know of that in time.
  logic restarts_unasked = 0, owes_latch = 0, has_copied = 0, has_snapshot = 0;
  always_ff @(posedge adc_clk) restarts_unasked <= !adc_resetn || (restarts_unasked && top.supervisor.core_reset);

  // The core is free, so only a load that was asked for counts. It may last any time, and it uses both weights' RAMs.
  logic may_be_loading = 0, is_loading, has_loaded = 0;
  assign is_loading = may_be_loading && top.loaded_weights.write;
  always_ff @(posedge adc_clk) may_be_loading <= top.supervisor.canceller_load || is_loading;

  always_ff @(posedge clk) begin
    if (is_loading) has_loaded <= 1'b1;
    if (top.counts.s_axis_tvalid) owes_latch <= 1'b0;
    if (s_axi_aclk && top.registers.hwif_out.command.latch.value) owes_latch <= 1'b1;
    if (s_axi_aclk && !s_axi_aresetn) owes_latch <= 1'b0;
    if (top.supervisor.tap_write && !restarts_unasked) has_copied <= 1'b1;
    if (top.snapshot.write) has_snapshot <= 1'b1;
  end

  always_comb
    if (!busy) begin
      the_snapshot_is_not_written : assert (!top.snapshot.write);
      the_override_is_not_copied : assert (!top.supervisor.tap_write || restarts_unasked);
      no_weights_are_loaded : assert (!is_loading && !top.supervisor.canceller_load);
      the_counts_stand_still : assert (!top.counts.m_axis_tvalid);
      no_latch_is_lost : assert (!owes_latch);

      a_latch_ends : cover (has_snapshot);
      a_restart_ends : cover (has_copied);
      a_load_ends : cover (has_loaded);
    end

  always_comb one_load_at_a_time : assert (!(is_loading && top.supervisor.canceller_load));
endmodule
