// The network runs on the slower bus clock. This takes features over to it and brings its taps back.
//
// core_reset and bus_reset overlap for hundreds of clocks. Meanwhile both crossings drain, so that
// nothing from before a restart arrives after it.
module dmf_prediction_path
  import dmf_formats_pkg::*;
(
    input  logic                    adc_clk,
    input  logic                    core_reset,
    input  logic [VALUE_WORD_W-1:0] features_tdata,
    input  logic                    features_tvalid,
    output logic                    features_tready,
    output logic [   TAP_ROW_W-1:0] taps_tdata,
    output logic                    taps_tvalid,

    input  logic                 bus_clk,
    input  logic                 bus_reset,
    input  logic                 latch,
    output logic                 log_busy,
    output logic [         31:0] predictions,
    input  logic [          3:0] feature_address,
    output logic [FEATURE_W-1:0] feature_value,
    input  logic [          9:0] predicted_address,
    output logic [    TAP_W-1:0] predicted_value
);
  logic [VALUE_WORD_W-1:0] feature;
  logic [TAP_ROW_W-1:0] row;
  logic running, feature_valid, feature_ready, row_valid, row_ready;

  always_ff @(posedge bus_clk) running <= !bus_reset;

  dmf_crossing #(
      .DATA_W(VALUE_WORD_W)
  ) features (
      .s_clk(adc_clk),
      .s_axis_tdata(features_tdata),
      .s_axis_tvalid(features_tvalid && !core_reset),
      .s_axis_tready(features_tready),
      .m_clk(bus_clk),
      .m_axis_tdata(feature),
      .m_axis_tvalid(feature_valid),
      .m_axis_tready(feature_ready || !running)
  );

  dmf_predictor predictor (
      .ap_clk(bus_clk),
      .ap_rst_n(running),
      .s_axis_TDATA(feature),
      .s_axis_TVALID(feature_valid && running),
      .s_axis_TREADY(feature_ready),
      .m_axis_TDATA(row),
      .m_axis_TVALID(row_valid),
      .m_axis_TREADY(row_ready)
  );

  dmf_crossing #(
      .DATA_W(TAP_ROW_W)
  ) rows (
      .s_clk(bus_clk),
      .s_axis_tdata(row),
      .s_axis_tvalid(row_valid && running),
      .s_axis_tready(row_ready),
      .m_clk(adc_clk),
      .m_axis_tdata(taps_tdata),
      .m_axis_tvalid(taps_tvalid),
      .m_axis_tready(1'b1)
  );

  dmf_prediction_log log (
      .clk(bus_clk),
      .reset(!running),
      .feature(feature[FEATURE_W-1:0]),
      .feature_taken(feature_valid && feature_ready),
      .row,
      .row_taken(row_valid && row_ready),
      .latch,
      .busy(log_busy),
      .predictions,
      .feature_address,
      .feature_value,
      .tap_address(predicted_address),
      .tap_value(predicted_value)
  );
endmodule
