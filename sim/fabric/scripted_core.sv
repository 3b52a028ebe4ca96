// Takes the place of dmf_core, so that a bench can put anything at all on the receiver's outputs.
// Each adc_data word spells one symbol. The bench sets the other outputs, `taps` and `features` directly.
module dmf_core (
    input logic clk,
    input logic rst,
    input logic kernel_rst,
    input logic [63:0] adc_data,
    input logic adc_valid,
    input logic [1:0] mode,
    input logic [1:0] qam,
    input logic [511:0] preamble,
    input logic [8:0] tap_address,
    input logic tap_hold,
    input logic tap_write,
    input logic [35:0] tap_write_data,
    output logic [35:0] tap_read_data,
    input logic canceller_load,
    output logic canceller_loading,
    output logic [8:0] offered_weights_index,
    input logic [23:0] offered_weights,
    output logic [8:0] taken_weights_index,
    output logic [23:0] taken_weights,
    output logic [31:0] m_axis_features_tdata,
    output logic m_axis_features_tvalid,
    input logic m_axis_features_tready,
    input logic [143:0] s_axis_taps_tdata,
    input logic s_axis_taps_tvalid,
    output logic symbol_valid,
    output logic [15:0] symbol_i,
    output logic [15:0] symbol_q,
    output logic [5:0] symbol_label,
    output logic [19:0] symbol_position,
    output logic symbol_locked,
    output logic symbol_framed,
    output logic locked,
    output logic [1:0] tap_source,
    output logic flipped,
    output logic [31:0] solutions,
    output logic [31:0] solver_error,
    output logic [31:0] error_power,
    output logic [15:0] clock_rate,
    output logic canceller_loaded,
    output logic canceller_active,
    output logic [31:0] error_before,
    output logic [31:0] error_after,
    output logic fir_error,
    output logic prediction_late
);
  bit [35:0] taps[512], override[512];
  logic [2:0][35:0] on_the_way;
  logic [143:0] rows[128];
  logic [15:0][31:0] features;
  logic [515:0] held_settings;
  bit set_locked, set_flipped, set_canceller_active;
  bit [1:0] set_tap_source, set_errors;
  bit [31:0] set_error_power, set_solutions, set_solver_error, set_error_before, set_error_after;
  bit [15:0] set_clock_rate;
  bit was_reset;
  int features_left, rows_given, changes_while_running;

  assign {symbol_valid, symbol_locked, symbol_position, symbol_label, symbol_q, symbol_i} = adc_data[59:0];
  assign symbol_framed = adc_data[60];
  assign {flipped, solutions, solver_error} = {set_flipped, set_solutions, set_solver_error};
  assign {locked, tap_source} = {set_locked, set_tap_source};
  assign {error_power, clock_rate} = {set_error_power, set_clock_rate};
  assign {canceller_active, error_before, error_after} = {set_canceller_active, set_error_before, set_error_after};
  assign taken_weights = offered_weights;
  assign {fir_error, prediction_late} = set_errors;
  assign m_axis_features_tvalid = features_left != 0;
  assign m_axis_features_tdata = features[16-features_left];

  always @(posedge clk) begin
    {tap_read_data, on_the_way} <= {on_the_way, tap_hold ? taps[tap_address] : ~taps[tap_address]};
    if (tap_write) override[tap_address] <= tap_write_data;

    if (m_axis_features_tvalid && m_axis_features_tready) features_left <= features_left - 1;
    if (s_axis_taps_tvalid) begin
      rows[rows_given%128] <= s_axis_taps_tdata;
      rows_given <= rows_given + 1;
    end
    if (rst) {features_left, rows_given} <= '0;

    // Every weight that is offered is taken.
    offered_weights_index <= canceller_loading ? offered_weights_index + 1'b1 : '0;
    taken_weights_index <= offered_weights_index;
    canceller_loading <= !rst && (canceller_load || (canceller_loading && taken_weights_index != '1));
    canceller_loaded <= !rst && (canceller_loaded || canceller_loading);

    held_settings <= {mode, qam, preamble};
    if (rst) was_reset <= 1'b1;
    if (was_reset && !rst && held_settings != {mode, qam, preamble})
      changes_while_running <= changes_while_running + 1;
  end
endmodule
