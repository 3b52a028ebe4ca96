// dmf_crossing, seen from its ports. Either clock may tick at any step, or stop for any time.
// The inputs are free, so the source may even withdraw a word that it has offered.
//
// With EMPTIED_FIRST, the checks begin once the crossing has been emptied as its header says.
module crossing_proof #(
    parameter bit EMPTIED_FIRST = 0,
    parameter int DATA_W = 2
) (
    input logic clk,
    input logic s_clk,
    input logic m_clk,
    input logic [DATA_W-1:0] s_axis_tdata,
    input logic offers,
    input logic accepts
);
  localparam int SYNCHRONISER_STAGES = 2;
  localparam int DESTINATION_CLOCKS = 4, SOURCE_CLOCKS = 3;  // the most that a word takes
  typedef logic [2:0] clocks_t;

  logic [DATA_W-1:0] m_axis_tdata;
  logic s_axis_tvalid, s_axis_tready, m_axis_tvalid, m_axis_tready;
  dmf_crossing #(.DATA_W(DATA_W)) crossing (.*);

  // Emptying takes the destination's clocks for one word, and then the source's.
  clocks_t m_emptying = '0, s_emptying = '0;
  logic checking;
  assign checking = !EMPTIED_FIRST || s_emptying == SOURCE_CLOCKS;
  assign s_axis_tvalid = offers && checking;
  assign m_axis_tready = accepts || !checking;

  // One word can be on its way while the one before it waits at the output.
  logic [DATA_W-1:0] on_its_way, last_shown;
  logic is_on_its_way = 0, was_waiting = 0, has_shown = 0;
  clocks_t m_clocks = '0, s_clocks = '1, free_clocks = '0;
  logic sent, arrives;
  assign sent = s_clk && s_axis_tvalid && s_axis_tready;
  assign arrives = checking && m_axis_tvalid && !was_waiting;

  function automatic clocks_t counted(clocks_t clocks, logic tick);
    return clocks + clocks_t'(tick && clocks != '1);
  endfunction

  always_ff @(posedge clk) begin
    if (m_clk && m_emptying <= DESTINATION_CLOCKS) m_emptying <= m_emptying + 1'b1;
    if (s_clk && m_emptying > DESTINATION_CLOCKS && !checking) s_emptying <= s_emptying + 1'b1;

    was_waiting <= checking && m_axis_tvalid && !(m_clk && m_axis_tready);
    last_shown <= m_axis_tdata;
    m_clocks <= counted(m_clocks, m_clk);
    free_clocks <= counted(free_clocks, m_clk && !m_axis_tvalid);
    s_clocks <= counted(arrives ? '0 : s_clocks, s_clk);
    if (arrives) begin
      is_on_its_way <= 1'b0;
      has_shown <= 1'b1;
    end
    if (sent) begin
      is_on_its_way <= 1'b1;
      on_its_way <= s_axis_tdata;
      m_clocks <= '0;
      free_clocks <= '0;
    end
  end

  always_comb
    if (checking) begin
      no_word_is_invented : assert (!arrives || is_on_its_way);
      no_word_is_changed : assert (!arrives || m_axis_tdata == on_its_way);
      no_word_is_overwritten : assert (!(s_axis_tready && is_on_its_way));
      a_word_waits_until_taken : assert (!was_waiting || m_axis_tvalid);
      the_output_stands_between_words : assert (arrives || !has_shown || m_axis_tdata == last_shown);

      // A word stands for two clocks before it is read, and its place is kept for two after.
      the_request_is_synchronised : assert (!arrives || m_clocks > SYNCHRONISER_STAGES);
      the_answer_is_synchronised : assert (!s_axis_tready || s_clocks >= SYNCHRONISER_STAGES);

      a_word_arrives_in_time : assert (!is_on_its_way || arrives || free_clocks < DESTINATION_CLOCKS);
      the_source_is_freed_in_time : assert (s_axis_tready || is_on_its_way || s_clocks < SOURCE_CLOCKS);

      a_second_word_arrives : cover (arrives && has_shown && m_axis_tdata != last_shown);
      a_word_waits_behind_another : cover (was_waiting && is_on_its_way && m_clocks == '1);
    end
endmodule
