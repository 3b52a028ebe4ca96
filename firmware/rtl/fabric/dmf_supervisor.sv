// Carries out the host's commands on the ADC's clock, and reports back.
//
// A restart holds the receiver in reset for 1,025 clocks. That changes its settings, copies the override
// into it and gives the predictor, on the other clock, time to follow. A latch sends the counts at once
// and then copies out the taps in use, one on each clock. A load gives the canceller new weights, after any
// restart. No command is taken until the last is done.
module dmf_supervisor
  import dmf_build_pkg::*;
  import dmf_formats_pkg::*;
  import dmf_fabric_pkg::*;
(
    input logic clk,
    input logic reset,

    input  command_t command,
    input  logic     command_valid,
    output logic     command_ready,
    output status_t  status,
    input  logic     status_ready,
    output logic     counts_valid,
    input  logic     counts_ready,

    output logic         core_reset,
    output logic         kernel_reset,  // ends halfway through core_reset, so the kernels are ready in time
    output logic [  1:0] mode,
    output logic [  1:0] qam,
    output logic [511:0] preamble,
    output logic         clear,
    output logic         rearm,
    output logic         canceller_load,
    input  logic         canceller_loading,

    input tracking_t tracking,
    input logic      adc_valid,
    input logic      fir_error,
    input logic      prediction_late,
    input logic      overflow,

    output logic [  TAP_INDEX_W:0] override_address,
    input  logic [      TAP_W-1:0] override_value,
    output logic [TAP_INDEX_W-1:0] tap_address,
    output logic                   tap_write,
    output logic [    2*TAP_W-1:0] tap_write_data,
    output logic                   tap_hold,  // the snapshot is being written, so the taps must stand still
    output logic [TAP_INDEX_W-1:0] snapshot_address
);
  localparam int TAP_READ_LATENCY = 4;
  if (TAP_ENTRIES > 2 ** TAP_INDEX_W - 2) begin : g_check
    $error("the override cannot be copied within the reset");
  end

  logic [TAP_INDEX_W+1:0] step;
  logic [TAP_INDEX_W:0] arriving;  // the address that override_value is from
  logic is_idle, sees, taking, restarts, copying, scan_due, load_due, loads, was_locked, was_valid;
  events_t events;
  /* verilator lint_off PROCASSINIT */
  logic [2:0] serial = '0;  // these two are on their way to the other clock, so no reset may touch them
  events_t unreported = '0;
  /* verilator lint_on PROCASSINIT */

  // A command is seen on one clock and taken on the next, since taking it loads hundreds of registers.
  assign is_idle = !core_reset && !scan_due && !loads && counts_ready && !taking;
  assign sees = command_valid && is_idle && !reset;
  assign command_ready = taking;

  always_ff @(posedge clk) begin
    taking <= sees;
    restarts <= sees && command.actions.restart;
    counts_valid <= sees && command.actions.latch;
    clear <= sees && command.actions.clear;
  end

  assign override_address = step[TAP_INDEX_W:0];
  assign tap_hold = scan_due && !core_reset;
  assign snapshot_address = tap_address - TAP_INDEX_W'(TAP_READ_LATENCY);

  always_ff @(posedge clk) begin
    step <= step + 1'b1;
    if (core_reset) begin
      if (step[TAP_INDEX_W+1]) begin
        core_reset <= '0;
        step <= '0;
      end
    end else if (!scan_due) begin
      step <= '0;
    end else if (step == $bits(step)'(TAP_ENTRIES + TAP_READ_LATENCY)) begin
      scan_due <= '0;
      step <= '0;
    end

    if (taking) begin
      serial <= command.serial;
      core_reset <= command.actions.restart;
      scan_due <= command.actions.latch;
    end
    if (restarts) begin
      mode <= command.settings.mode;
      qam <= command.settings.qam;
      preamble <= command.settings.own_preamble ? command.settings.preamble : PREAMBLES[command.settings.qam];
    end
    rearm <= taking && command.actions.rearm;
    load_due <= taking ? command.actions.load : load_due && core_reset;
    canceller_load <= load_due && !core_reset;
    loads <= (taking && command.actions.load) || load_due || canceller_load || canceller_loading;

    if (reset) begin
      core_reset <= 1'b1;
      step <= '0;
      load_due <= 1'b0;
    end
  end

  always_ff @(posedge clk) begin
    arriving <= override_address;
    kernel_reset <= core_reset && step[TAP_INDEX_W+:2] == '0;
    copying <= core_reset && !step[TAP_INDEX_W+1];
    tap_address <= copying ? arriving[TAP_INDEX_W:1] : step[TAP_INDEX_W-1:0];
    tap_write <= copying && arriving[0] && arriving[TAP_INDEX_W:1] < TAP_INDEX_W'(TAP_ENTRIES);
    tap_write_data <= {override_value, tap_write_data[TAP_W+:TAP_W]};
  end

  assign events = '{
          fir_error: fir_error,
          prediction_late: prediction_late,
          overflow: overflow,
          lock_lost: was_locked && !tracking.locked,
          sample_gap: was_valid && !adc_valid
      };
  assign status = '{
          serial: serial,
          busy: !is_idle,
          in_reset: core_reset,
          events: unreported,
          tracking: tracking
      };

  always_ff @(posedge clk) begin
    was_locked <= tracking.locked && !core_reset;
    was_valid  <= adc_valid && !core_reset;
    unreported <= (status_ready ? '0 : unreported) | (core_reset ? '0 : events);
  end
endmodule
