// Watches the predictor's two streams, and keeps the newest features with the taps that they gave.
//
// There are two banks: the host reads one while the other is written. `latch` swaps them if a whole new
// pair is there, waiting first for one that is under way. So the host never sees half of each of two.
module dmf_prediction_log
  import dmf_formats_pkg::*;
(
    input logic clk,
    input logic reset,

    input logic [FEATURE_W-1:0] feature,
    input logic                 feature_taken,
    input logic [TAP_ROW_W-1:0] row,
    input logic                 row_taken,

    input  logic        latch,
    output logic        busy,
    output logic [31:0] predictions,

    // Each value comes two clocks after its address.
    input  logic [          3:0] feature_address,
    output logic [FEATURE_W-1:0] feature_value,
    input  logic [          9:0] tap_address,
    output logic [    TAP_W-1:0] tap_value
);
  localparam int LAST_ROW = ROWS + (FEEDBACK_TAPS - 1) / LANES;

  logic [3:0] feature_index;
  logic [6:0] row_index;
  logic [31:0] completed;
  logic shown_bank, writing, fresh;
  logic [2*LANES-1:0][TAP_W-1:0] read_row, shown_row;
  logic [FEATURE_W-1:0] read_feature;
  logic [2:0] read_column, column;

  always_ff @(posedge clk) begin
    if (busy && !writing && !feature_taken) begin
      busy <= '0;
      fresh <= '0;
      shown_bank <= shown_bank ^ fresh;
      predictions <= completed;
    end
    if (latch) busy <= 1'b1;

    if (feature_taken) begin
      feature_index <= feature_index + 1'b1;
      writing <= 1'b1;
    end
    if (row_taken) row_index <= row_index + 1'b1;
    if (row_taken && row_index == 7'(LAST_ROW)) begin
      row_index <= '0;
      writing <= '0;
      fresh <= 1'b1;
      completed <= completed + 1'b1;
    end

    if (reset) begin
      busy <= '0;
      fresh <= '0;
      writing <= '0;
      shown_bank <= '0;
      feature_index <= '0;
      row_index <= '0;
      completed <= '0;
      predictions <= '0;
    end
  end

  dmf_dual_clock_ram #(
      .DATA_W(FEATURE_W),
      .ADDRESS_W($bits(feature_index) + 1)
  ) features (
      .write_clk(clk),
      .write(feature_taken),
      .write_address({!shown_bank, feature_index}),
      .write_data(feature),
      .read_clk(clk),
      .read_address({shown_bank, feature_address}),
      .read_data(read_feature)
  );

  dmf_dual_clock_ram #(
      .DATA_W(TAP_ROW_W),
      .ADDRESS_W($bits(row_index) + 1)
  ) rows (
      .write_clk(clk),
      .write(row_taken),
      .write_address({!shown_bank, row_index}),
      .write_data(row),
      .read_clk(clk),
      .read_address({shown_bank, tap_address[9:3]}),
      .read_data(read_row)
  );

  always_ff @(posedge clk) begin
    feature_value <= read_feature;
    shown_row <= read_row;
    read_column <= tap_address[2:0];
    column <= read_column;
  end
  assign tap_value = shown_row[column];
endmodule
