// The whole receiver: ADC samples in, symbols out, with registers on a clock of their own.
// Each reset is synchronous to its own clock. Either may come alone, and either restarts the receiver.
module dmf_top
  import dmf_formats_pkg::*;
  import dmf_fabric_pkg::*;
(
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

    input logic        adc_clk,
    input logic        adc_resetn,
    input logic [63:0] adc_data,    // four signed samples, the first lowest
    input logic        adc_valid,

    input  logic        dma_active,
    output logic [31:0] m_axis_tdata,   // Q above I, on adc_clk: one for each period, and 0 without lock
    output logic        m_axis_tvalid,
    input  logic        m_axis_tready
);
  logic [15:0] s_cpuif_addr;
  logic [31:0] s_cpuif_wr_data, s_cpuif_wr_biten, s_cpuif_rd_data;
  logic s_cpuif_req, s_cpuif_req_is_wr, s_cpuif_wr_ack, s_cpuif_rd_ack;
  logic [1:0] unused_stalls, unused_errors;  // one access at a time never stalls
  dmf_registers_pkg::dmf_registers__in_t  hwif_in;
  dmf_registers_pkg::dmf_registers__out_t hwif_out;

  // What crosses between the clocks is named for the side that it is on.
  command_t bus_command, adc_command;
  status_t bus_status, adc_status;
  counts_t bus_counts, adc_counts;
  logic bus_command_valid, bus_command_ready, adc_command_valid, adc_command_ready;
  logic bus_status_valid, adc_status_ready, adc_counts_valid, adc_counts_ready, unused_counts_valid;

  logic core_reset, kernel_reset, clear, rearm, fir_error, prediction_late, overflow;
  logic [1:0] mode, qam;
  logic [511:0] preamble;
  tracking_t tracking;

  logic [TAP_INDEX_W:0] override_address;
  logic [TAP_INDEX_W-1:0] tap_address, snapshot_address;
  logic [TAP_W-1:0] override_value, predicted_value;
  logic [2*TAP_W-1:0] tap_write_data, tap_read_data, snapshot_pair;
  logic tap_write, tap_hold;

  logic [WEIGHTS_INDEX_W-1:0] offered_weights_index, taken_weights_index;
  logic [2*PAIRED_WEIGHT_W-1:0] offered_weights, taken_weights, weights_in_use;
  logic canceller_load, canceller_loading;

  logic [VALUE_WORD_W-1:0] features_tdata;
  logic [TAP_ROW_W-1:0] taps_tdata;
  logic [FEATURE_W-1:0] feature_value;
  logic [31:0] predictions;
  logic features_tvalid, features_tready, taps_tvalid, log_busy;

  logic symbol_valid, symbol_locked, symbol_framed, capturing;
  logic [15:0] symbol_i, symbol_q;
  logic [ 5:0] symbol_label;
  logic [19:0] symbol_position;

  dmf_axi_lite axi_lite (
      .s_axi_aclk,
      .s_axi_aresetn,
      .s_axi_awaddr,
      .s_axi_awvalid,
      .s_axi_awready,
      .s_axi_wdata,
      .s_axi_wstrb,
      .s_axi_wvalid,
      .s_axi_wready,
      .s_axi_bresp,
      .s_axi_bvalid,
      .s_axi_bready,
      .s_axi_araddr,
      .s_axi_arvalid,
      .s_axi_arready,
      .s_axi_rdata,
      .s_axi_rresp,
      .s_axi_rvalid,
      .s_axi_rready,
      .s_cpuif_req,
      .s_cpuif_req_is_wr,
      .s_cpuif_addr,
      .s_cpuif_wr_data,
      .s_cpuif_wr_biten,
      .s_cpuif_wr_ack,
      .s_cpuif_rd_ack,
      .s_cpuif_rd_data
  );

  dmf_registers registers (
      .clk(s_axi_aclk),
      .rst(!s_axi_aresetn),
      .s_cpuif_req,
      .s_cpuif_req_is_wr,
      .s_cpuif_addr,
      .s_cpuif_wr_data,
      .s_cpuif_wr_biten,
      .s_cpuif_req_stall_wr(unused_stalls[0]),
      .s_cpuif_req_stall_rd(unused_stalls[1]),
      .s_cpuif_rd_ack,
      .s_cpuif_rd_err(unused_errors[1]),
      .s_cpuif_rd_data,
      .s_cpuif_wr_ack,
      .s_cpuif_wr_err(unused_errors[0]),
      .hwif_in,
      .hwif_out
  );

  dmf_host_port host_port (
      .clk(s_axi_aclk),
      .reset(!s_axi_aresetn),
      .hwif_out,
      .hwif_in,
      .command(bus_command),
      .command_valid(bus_command_valid),
      .command_ready(bus_command_ready),
      .status(bus_status),
      .status_valid(bus_status_valid),
      .counts(bus_counts),
      .log_busy,
      .predictions,
      .feature_value,
      .predicted_value,
      .snapshot_pair,
      .weights_in_use
  );

  dmf_prediction_path prediction_path (
      .adc_clk,
      .core_reset,
      .features_tdata,
      .features_tvalid,
      .features_tready,
      .taps_tdata,
      .taps_tvalid,
      .bus_clk(s_axi_aclk),
      .bus_reset(!s_axi_aresetn || bus_status.in_reset),
      .latch(hwif_out.command.latch.value),
      .log_busy,
      .predictions,
      .feature_address(hwif_out.features.addr[5:2]),
      .feature_value,
      .predicted_address(hwif_out.prediction.addr[11:2]),
      .predicted_value
  );

  dmf_crossing #(
      .DATA_W($bits(command_t))
  ) commands (
      .s_clk(s_axi_aclk),
      .s_axis_tdata(bus_command),
      .s_axis_tvalid(bus_command_valid),
      .s_axis_tready(bus_command_ready),
      .m_clk(adc_clk),
      .m_axis_tdata(adc_command),
      .m_axis_tvalid(adc_command_valid),
      .m_axis_tready(adc_command_ready)
  );

  dmf_crossing #(
      .DATA_W($bits(status_t))
  ) statuses (
      .s_clk(adc_clk),
      .s_axis_tdata(adc_status),
      .s_axis_tvalid(1'b1),
      .s_axis_tready(adc_status_ready),
      .m_clk(s_axi_aclk),
      .m_axis_tdata(bus_status),
      .m_axis_tvalid(bus_status_valid),
      .m_axis_tready(1'b1)
  );

  dmf_crossing #(
      .DATA_W($bits(counts_t))
  ) counts (
      .s_clk(adc_clk),
      .s_axis_tdata(adc_counts),
      .s_axis_tvalid(adc_counts_valid),
      .s_axis_tready(adc_counts_ready),
      .m_clk(s_axi_aclk),
      .m_axis_tdata(bus_counts),
      .m_axis_tvalid(unused_counts_valid),
      .m_axis_tready(1'b1)
  );

  dmf_dual_clock_ram #(
      .DATA_W(TAP_W),
      .ADDRESS_W(TAP_INDEX_W + 1)
  ) override (
      .write_clk(s_axi_aclk),
      .write(hwif_out.override.req),
      .write_address(hwif_out.override.addr[11:2]),
      .write_data(hwif_out.override.wr_data[TAP_W-1:0]),
      .read_clk(adc_clk),
      .read_address(override_address),
      .read_data(override_value)
  );

  dmf_dual_clock_ram #(
      .DATA_W(2 * TAP_W),
      .ADDRESS_W(TAP_INDEX_W)
  ) snapshot (
      .write_clk(adc_clk),
      .write(tap_hold),
      .write_address(snapshot_address),
      .write_data(tap_read_data),
      .read_clk(s_axi_aclk),
      .read_address(hwif_out.taps.addr[11:3]),
      .read_data(snapshot_pair)
  );

  dmf_dual_clock_ram #(
      .DATA_W(2 * PAIRED_WEIGHT_W),
      .ADDRESS_W(WEIGHTS_INDEX_W)
  ) new_weights (
      .write_clk(s_axi_aclk),
      .write(hwif_out.canceller.req),
      .write_address(hwif_out.canceller.addr[2+:WEIGHTS_INDEX_W]),
      .write_data({hwif_out.canceller.wr_data[16+:PAIRED_WEIGHT_W], hwif_out.canceller.wr_data[0+:PAIRED_WEIGHT_W]}),
      .read_clk(adc_clk),
      .read_address(offered_weights_index),
      .read_data(offered_weights)
  );

  dmf_dual_clock_ram #(
      .DATA_W(2 * PAIRED_WEIGHT_W),
      .ADDRESS_W(WEIGHTS_INDEX_W)
  ) loaded_weights (
      .write_clk(adc_clk),
      .write(canceller_loading),
      .write_address(taken_weights_index),
      .write_data(taken_weights),
      .read_clk(s_axi_aclk),
      .read_address(hwif_out.canceller_in_use.addr[2+:WEIGHTS_INDEX_W]),
      .read_data(weights_in_use)
  );

  dmf_supervisor supervisor (
      .clk(adc_clk),
      .reset(!adc_resetn),
      .command(adc_command),
      .command_valid(adc_command_valid),
      .command_ready(adc_command_ready),
      .status(adc_status),
      .status_ready(adc_status_ready),
      .counts_valid(adc_counts_valid),
      .counts_ready(adc_counts_ready),
      .core_reset,
      .kernel_reset,
      .mode,
      .qam,
      .preamble,
      .clear,
      .rearm,
      .canceller_load,
      .canceller_loading,
      .tracking,
      .adc_valid,
      .fir_error,
      .prediction_late,
      .overflow,
      .override_address,
      .override_value,
      .tap_address,
      .tap_write,
      .tap_write_data,
      .tap_hold,
      .snapshot_address
  );

  dmf_core core (
      .clk(adc_clk),
      .rst(core_reset),
      .kernel_rst(kernel_reset),
      .adc_data,
      .adc_valid,
      .mode,
      .qam,
      .preamble,
      .tap_address,
      .tap_hold,
      .tap_write,
      .tap_write_data,
      .tap_read_data,
      .canceller_load,
      .canceller_loading,
      .offered_weights_index,
      .offered_weights,
      .taken_weights_index,
      .taken_weights,
      .m_axis_features_tdata(features_tdata),
      .m_axis_features_tvalid(features_tvalid),
      .m_axis_features_tready(features_tready),
      .s_axis_taps_tdata(taps_tdata),
      .s_axis_taps_tvalid(taps_tvalid),
      .symbol_valid,
      .symbol_i,
      .symbol_q,
      .symbol_label,
      .symbol_position,
      .symbol_locked,
      .symbol_framed,
      .locked(tracking.locked),
      .tap_source(tracking.tap_source),
      .flipped(tracking.flipped),
      .solutions(tracking.solutions),
      .solver_error(tracking.solver_error),
      .error_power(tracking.error_power),
      .canceller_loaded(tracking.canceller_loaded),
      .canceller_active(tracking.canceller_active),
      .error_before(tracking.error_before),
      .error_after(tracking.error_after),
      .clock_rate(tracking.clock_rate),
      .fir_error,
      .prediction_late
  );

  dmf_prbs_checker prbs_checker (
      .clk(adc_clk),
      .reset(core_reset),
      .clear,
      .qam,
      .valid(symbol_valid),
      .label(symbol_label),
      .position(symbol_position),
      .locked(symbol_locked),
      .bits(adc_counts.bits),
      .errors(adc_counts.bit_errors)
  );

  dmf_period_counter period_counter (
      .clk(adc_clk),
      .reset(core_reset),
      .clear,
      .capturing,
      .valid(symbol_valid),
      .position(symbol_position),
      .locked(symbol_locked),
      .framed(symbol_framed),
      .lost(adc_counts.lost),
      .frame_period(adc_counts.frame_period),
      .capture_period(adc_counts.capture_period)
  );

  dmf_symbol_output symbol_output (
      .clk(adc_clk),
      .reset(!adc_resetn),
      .rearm,
      .symbol({symbol_q, symbol_i}),
      .symbol_valid,
      .dma_active,
      .m_axis_tdata,
      .m_axis_tvalid,
      .m_axis_tready,
      .capturing,
      .dropped(adc_counts.dropped),
      .unbroken(adc_counts.unbroken),
      .overflow
  );
endmodule
