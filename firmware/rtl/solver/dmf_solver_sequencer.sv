// The solver's fixed programme, a step on each clock. It rests wherever a step needs an earlier one's result.
module dmf_solver_sequencer
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_solver_pkg::*;
(
    input  logic  clk,
    input  logic  reset,
    input  logic  start,
    output logic  busy,
    output step_t step
);
  localparam int FILL_PAUSE = TAPS + FACTOR_PAUSE;  // for the filters to reach the first window's end
  localparam term_t LAST = term_t'(UNKNOWNS);
  typedef logic [$clog2(FILL_PAUSE+1)-1:0] pause_t;

  action_t action;
  term_t row, column, term, last_term;
  count_t count, round_end;
  pause_t pause;
  logic resting, first, last;

  // Where each loop ends. Every value of `count` lasts long enough for those that are registered.
  logic loaded, round_ends, expanded;

  assign last = term == last_term;
  assign loaded = count == count_t'(TAPS - 1);

  always_ff @(posedge clk) begin
    round_ends <= count == round_end;
    expanded <= loaded;
    busy <= start || action != REST || resting;
    step <= '{
        tag: '{action: resting ? REST : action, place: '{row: row, column: column}},
        first: first,
        last: last,
        term: term,
        count: count
    };
  end

  task automatic rest(pause_t clocks);
    resting <= 1'b1;
    pause   <= clocks;
  endtask

  task automatic begin_equation();
    action <= DECIDE;
    last_term <= LAST - 1'b1;
  endtask

  task automatic begin_column(term_t next);
    action <= FACTOR;
    row <= next;
    column <= next;
    last_term <= next;
    rest(pause_t'(FACTOR_PAUSE));
  endtask

  task automatic begin_weight();
    action <= SUBSTITUTE;
    column <= column - 1'b1;
    term <= column;
  endtask

  task automatic begin_expansion();
    action <= EXPAND;
    count <= '0;
    row <= '0;
    last_term <= term_t'(BAND_PARTS);
  endtask

  task automatic next_sum();
    case (action)
      LOAD: begin
        count <= loaded ? '0 : count + 1'b1;
        if (loaded) begin
          begin_equation();
          rest(pause_t'(FILL_PAUSE));
        end
      end
      DECIDE: begin
        count <= count + 1'b1;
        if (round_ends) begin_column('0);
        else rest(pause_t'(EQUATION_CLOCKS - UNKNOWNS));
      end
      FACTOR: begin
        if (row != LAST) row <= row + 1'b1;
        else if (column != LAST) begin_column(column + 1'b1);
        else begin_weight();
      end
      SUBSTITUTE: begin
        rest(pause_t'(WEIGHT_PAUSE));
        if (column != 0) begin_weight();
        else if (round_end == count_t'(SOLVED_SYMBOLS - 1)) begin_expansion();
        else begin
          begin_equation();
          round_end <= count_t'({round_end, 1'b1});
        end
      end
      EXPAND: begin
        count  <= count + 1'b1;
        column <= column + 1'b1;
        if (expanded) begin
          action <= FEED_BACK;
          column <= LAST - 1'b1;
          last_term <= '0;
        end else if (column == term_t'(HALF_SYMBOL - 1)) begin
          column <= '0;
          row <= row + 1'b1;
        end
      end
      FEED_BACK: begin
        column <= column - 1'b1;
        if (column == term_t'(UNKNOWNS - FEEDBACK_TAPS)) begin
          action <= REST;
          rest(pause_t'(WEIGHT_PAUSE));
        end
      end
      default: ;
    endcase
  endtask

  always_ff @(posedge clk) begin
    if (resting) begin
      pause   <= pause - 1'b1;
      resting <= pause != 1;
    end else begin
      first <= last;
      term  <= last ? '0 : term + 1'b1;
      if (last) next_sum();
    end

    if (start) begin
      action <= LOAD;
      count <= '0;
      term <= '0;
      last_term <= '0;
      round_end <= count_t'(PREAMBLE_SYMBOLS - 1);
      rest(pause_t'(FACTOR_PAUSE));  // for the stored gain, and for what is left of an abandoned solve
    end
    if (reset) begin
      action  <= REST;
      resting <= 1'b0;
    end
  end
endmodule
