// The registers, wholly on the bus clock. No access waits for the ADC's clock, which stands still until
// Linux has brought the converter link up: commands queue, and `busy` shows it.
module dmf_host_port
  import dmf_build_pkg::*;
  import dmf_formats_pkg::*;
  import dmf_fabric_pkg::*;
  import dmf_registers_pkg::*;
(
    input logic clk,
    input logic reset,

    input  dmf_registers__out_t hwif_out,
    output dmf_registers__in_t  hwif_in,

    output command_t command,
    output logic     command_valid,
    input  logic     command_ready,
    input  status_t  status,
    input  logic     status_valid,
    input  counts_t  counts,

    input logic        log_busy,
    input logic [31:0] predictions,

    // From the memories: the first two come two clocks after the address in hwif_out, and the others one.
    input logic [FEATURE_W-1:0] feature_value,
    input logic [    TAP_W-1:0] predicted_value,
    input logic [  2*TAP_W-1:0] snapshot_pair,
    input logic [1:0][PAIRED_WEIGHT_W-1:0] weights_in_use
);
  localparam int SILENCE_W = 6;  // a status comes every few clocks, so 63 without one mean a stopped clock

  typedef struct packed {logic features, prediction, taps, weights;} reads_t;

  actions_t asked, pending;
  /* verilator lint_off PROCASSINIT */
  logic [2:0] serial = '0;  // the other clock has a copy, which a reset here would not reach
  /* verilator lint_on PROCASSINIT */
  logic [SILENCE_W-1:0] silence;
  logic busy, restarting, clock_running;
  reads_t reading, answering;
  logic reading_q, writing_override;
  logic writing_weights;
  logic [31:0] weights_word;
  logic [TAP_W-1:0] snapshot_value;
  events_t events;

  assign asked = '{
          restart: hwif_out.command.restart.value || hwif_out.setup.mode.swmod,
          latch: hwif_out.command.latch.value,
          clear: hwif_out.command.clear.value,
          rearm: hwif_out.driver.channel_enable.swmod,
          load: hwif_out.command.load_canceller.value
      };
  assign command_valid = pending != '0 && !reset;
  assign busy = pending != '0 || status.serial != serial || status.busy || log_busy;
  assign clock_running = silence != '1;
  assign events = status_valid ? status.events : '0;

  always_comb begin
    command.serial = serial + 1'b1;
    command.actions = pending;
    command.settings.mode = hwif_out.setup.mode.value;
    command.settings.qam = hwif_out.setup.qam.value[1] ? 2'd2 : hwif_out.setup.qam.value;
    command.settings.own_preamble = hwif_out.setup.own_preamble.value;
    for (int word = 0; word < 16; word++) begin
      command.settings.preamble[32*word+:32] = hwif_out.preamble[word].preamble.value;
    end
  end

  always_ff @(posedge clk) begin
    pending <= (command_ready ? '0 : pending) | asked;
    if (command_valid && command_ready) serial <= command.serial;
    restarting <= asked.restart || (restarting && busy);
    silence <= status_valid ? '0 : silence + SILENCE_W'(clock_running);

    reading.features <= hwif_out.features.req;
    reading.prediction <= hwif_out.prediction.req;
    reading.taps <= hwif_out.taps.req;
    reading.weights <= hwif_out.canceller_in_use.req;
    answering <= reading;
    snapshot_value <= snapshot_pair[reading_q*TAP_W+:TAP_W];
    weights_word <= {16'(signed'(weights_in_use[1])), 16'(signed'(weights_in_use[0]))};
    reading_q <= hwif_out.taps.addr[2];
    writing_override <= hwif_out.override.req;
    writing_weights <= hwif_out.canceller.req;

    if (reset) begin
      pending <= '{restart: 1'b1, default: 1'b0};
      restarting <= 1'b1;
      silence <= '1;
      reading <= '0;
      answering <= '0;
      writing_override <= 1'b0;
      writing_weights <= 1'b0;
    end
  end

  always_comb begin
    hwif_in.built_qam = 2'(QAM_CODE);
    hwif_in.model_hash.model_hash.next = BUILT_MODEL_HASH;
    hwif_in.shape.samples_per_symbol.next = 8'(BUILT_SAMPLES_PER_SYMBOL);
    hwif_in.shape.tap_count.next = 16'(BUILT_TAP_COUNT);
    hwif_in.symbol_rate_hz.symbol_rate_hz.next = BUILT_SYMBOL_RATE_HZ;
    hwif_in.carrier_hz.carrier_hz.next = BUILT_CARRIER_HZ;
    hwif_in.roll_off_ppm.roll_off_ppm.next = BUILT_ROLL_OFF_PPM;
    hwif_in.frame_symbols.frame_symbols.next = BUILT_FRAME_SYMBOLS;
    hwif_in.preamble_symbols.preamble_symbols.next = BUILT_PREAMBLE_SYMBOLS;

    hwif_in.status.locked.next = status.tracking.locked && clock_running && !restarting && !status.in_reset;
    hwif_in.status.busy.next = busy;
    hwif_in.status.clock_running.next = clock_running;
    hwif_in.status.tap_source.next = status.tracking.tap_source;
    hwif_in.status.flipped.next = status.tracking.flipped;
    hwif_in.status.canceller_loaded.next = status.tracking.canceller_loaded;
    hwif_in.status.canceller_active.next = status.tracking.canceller_active;
    hwif_in.error_before.error_before.next = status.tracking.error_before;
    hwif_in.error_after.error_after.next = status.tracking.error_after;
    hwif_in.solutions.solutions.next = status.tracking.solutions;
    hwif_in.solver_error.solver_error.next = status.tracking.solver_error;
    hwif_in.error_power.error_power.next = status.tracking.error_power;
    hwif_in.clock_rate.clock_rate.next = status.tracking.clock_rate;

    hwif_in.flags.fir_error.hwset = events.fir_error;
    hwif_in.flags.prediction_late.hwset = events.prediction_late;
    hwif_in.flags.overflow.hwset = events.overflow;
    hwif_in.flags.lock_lost.hwset = events.lock_lost;
    hwif_in.flags.sample_gap.hwset = events.sample_gap;

    hwif_in.counts.bits.bits.next = counts.bits;
    hwif_in.counts.bit_errors.bit_errors.next = counts.bit_errors;
    hwif_in.counts.dropped.dropped_symbols.next = counts.dropped;
    hwif_in.counts.unbroken.unbroken_symbols.next = counts.unbroken;
    hwif_in.periods.lost.lost_symbols.next = counts.lost;
    hwif_in.periods.frame.frame_period.next = counts.frame_period;
    hwif_in.periods.capture.capture_period.next = counts.capture_period;
    hwif_in.predictions.predictions.next = predictions;

    hwif_in.features = '{rd_ack: answering.features, rd_data: 32'(signed'(feature_value)), wr_ack: 1'b0};
    hwif_in.prediction = '{rd_ack: answering.prediction, rd_data: 32'(signed'(predicted_value)), wr_ack: 1'b0};
    hwif_in.taps = '{rd_ack: answering.taps, rd_data: 32'(signed'(snapshot_value)), wr_ack: 1'b0};
    hwif_in.override = '{rd_ack: 1'b0, rd_data: '0, wr_ack: writing_override};
    hwif_in.canceller = '{rd_ack: 1'b0, rd_data: '0, wr_ack: writing_weights};
    hwif_in.canceller_in_use = '{
            rd_ack: answering.weights,
            rd_data: status.tracking.canceller_loaded ? weights_word : '0,
            wr_ack: 1'b0
        };
  end
endmodule
