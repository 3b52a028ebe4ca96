// The four sets of taps that the guard and the solver start from, and the host's view of those in use.
module dmf_candidates
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic row_valid,  // the taps in use
    input row_index_t row_index,
    input row_t row,
    input logic hold_current,
    input logic predicted_valid,
    input row_index_t predicted_index,
    input row_t predicted_row,
    input logic filling_half,  // a prediction arrives while the guard may be reading the last

    input tap_index_t host_index,
    input logic host_hold,
    input logic host_write,
    input pair_t host_pair,
    output pair_t host_read_pair,  // four clocks after its index

    input source_t source,
    input logic source_half,
    input logic flipped,  // the prediction and the CMF are then given as their conjugates
    input tap_index_t candidate_index,
    output pair_t candidate  // CANDIDATE_LATENCY clocks after its index
);
  row_t rows[4], matched_row, shown_row, chosen_row;
  row_index_t read_address, host_address;
  logic [CANDIDATE_LATENCY-1:1][1:0] lanes;
  logic [1:0] host_lane;
  pair_t [1:0] shown;
  logic conjugates;
  logic frozen;  // changes only between sets. One that is under way stays ahead of a reader in order.

  assign host_address = row_index_t'(host_index >> 2);

  dmf_tap_ram current (
      .clk,
      .write_lanes({LANES{row_valid && !hold_current}}),
      .write_address(row_index),
      .write_row(row),
      .read_address,
      .read_row(rows[SOURCE_CURRENT])
  );

  dmf_tap_ram #(
      .ADDRESS_W($bits(row_index_t) + 1)
  ) predicted (
      .clk,
      .write_lanes({LANES{predicted_valid}}),
      .write_address({filling_half, predicted_index}),
      .write_row(predicted_row),
      .read_address({source_half, read_address}),
      .read_row(rows[SOURCE_PREDICTED])
  );

  dmf_tap_ram override (
      .clk,
      .write_lanes(LANES'(host_write) << host_index[1:0]),
      .write_address(host_address),
      .write_row({LANES{host_pair}}),
      .read_address,
      .read_row(rows[SOURCE_OVERRIDE])
  );

  dmf_tap_ram in_use (
      .clk,
      .write_lanes({LANES{row_valid && !frozen}}),
      .write_address(row_index),
      .write_row(row),
      .read_address(host_address),
      .read_row(shown_row)
  );

  always_ff @(posedge clk) begin
    read_address <= row_index_t'(candidate_index >> 2);
    matched_row <= MATCHED_ROWS[row_index_t'(candidate_index>>2)];
    rows[SOURCE_MATCHED] <= matched_row;
    lanes <= {lanes[CANDIDATE_LATENCY-2:1], candidate_index[1:0]};
    chosen_row <= rows[source];
    conjugates <= flipped && (source == SOURCE_PREDICTED || source == SOURCE_MATCHED);
    candidate <= oriented(chosen_row[lanes[CANDIDATE_LATENCY-1]], conjugates);
    if (!row_valid) frozen <= host_hold;
    host_lane <= host_index[1:0];
    shown <= {shown[0], shown_row[host_lane]};
    host_read_pair <= shown[1];
  end
endmodule
