// dmf_symbol_output against a plain list, from any state before its reset, with any symbols and stalls.
// A new capture may begin at any time. `chance` only makes that rare in random runs.
module symbol_queue_proof #(
    parameter int DATA_W = 2,
    parameter int DEPTH  = 4
) (
    input logic clk,
    input logic [7:0] chance,
    input logic [DATA_W-1:0] symbol,
    input logic symbol_valid,
    input logic dma_active,
    input logic m_axis_tready
);
  localparam int CAPACITY = DEPTH + 1;  // with the output register

  logic was_reset = 0, reset, rearm, m_axis_tvalid, capturing, overflow;
  logic [DATA_W-1:0] m_axis_tdata;
  logic [63:0] dropped, unbroken;
  assign reset = !was_reset;
  assign rearm = chance == '0;
  dmf_symbol_output #(.DATA_W(DATA_W), .DEPTH(DEPTH)) queue (.*);

  // `overflow` tells a symbol's fate one clock after it came, so the list takes it then.
  logic [CAPACITY-1:0][DATA_W-1:0] list;
  logic [$clog2(CAPACITY+2)-1:0] length;
  logic [DATA_W-1:0] last_symbol;
  logic came, is_kept, leaves, was_stalled, was_waiting, has_gap, was_active;
  logic [63:0] due_dropped, due_unbroken;
  assign is_kept = came && !overflow;
  assign leaves = m_axis_tvalid && m_axis_tready;

  always_ff @(posedge clk) begin
    was_reset <= 1'b1;
    was_active <= was_active || dma_active;
    came <= symbol_valid && was_active;
    last_symbol <= symbol;
    if (leaves) list <= list >> DATA_W;
    if (is_kept) list[length-leaves] <= last_symbol;
    length <= length + is_kept - leaves;
    was_stalled <= m_axis_tvalid && !m_axis_tready;
    was_waiting <= length != '0 && !m_axis_tvalid;

    has_gap <= has_gap || overflow;
    due_dropped <= dropped + overflow;
    due_unbroken <= unbroken + (is_kept && !has_gap);

    if (reset || rearm) begin
      {was_active, came, length, was_stalled, was_waiting, has_gap} <= '0;
      {due_dropped, due_unbroken} <= '0;
    end
  end

  logic [$bits(length)-1:0] length_as_it_came;
  always_ff @(posedge clk) length_as_it_came <= length + is_kept;

  always_comb
    if (was_reset) begin
      a_capture_begins_with_the_dma : assert (capturing == was_active);
      no_symbol_is_invented : assert (!m_axis_tvalid || length != '0);
      symbols_leave_in_order : assert (!m_axis_tvalid || m_axis_tdata == list[0]);
      a_symbol_waits_until_taken : assert (!was_stalled || m_axis_tvalid);
      no_symbol_is_left_behind : assert (!was_waiting || m_axis_tvalid);
      the_queue_is_never_overfilled : assert (length <= CAPACITY);
      only_a_full_queue_drops : assert (!overflow || (came && length_as_it_came == CAPACITY));
      every_drop_is_counted : assert (dropped == due_dropped);
      unbroken_ends_at_the_first_drop : assert (unbroken == due_unbroken);

      a_symbol_is_kept_after_two_drops : cover (is_kept && dropped == 2);
      the_queue_empties_after_a_drop : cover (has_gap && length == '0);
    end
endmodule
