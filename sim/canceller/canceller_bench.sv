// Plays stimulus.txt into dmf_canceller and logs what comes out, so that Python sleeps meanwhile.
// A line is: clocks to the next symbol, whether the symbol is in a frame, I, Q, and whether a load is due.
// Each load takes the next set of weights.txt, as soon as the last load has ended. `reset` ends a run.
module canceller_bench
  import dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    /*verilator public_flat_rw_on*/
    input  logic       clk,
    input  logic       reset,
    input  logic [1:0] qam,
    output logic       played
    /*verilator public_off*/
);
  localparam int PAIRS = CANCELLER_ROWS * MOST_UNITS;

  logic load, loading, loaded, valid, in_frame, active;
  logic [CANCELLER_LATENCY:1] valids;
  weights_index_t offered_index, taken_index;
  weights_t offered, taken, staged[PAIRS], in_use[PAIRS];
  index_t index;
  soft_t symbol, cancelled;
  logic [5:0] label;
  cancelled_block_t cancelled_block;
  power_t error_before, error_after, judged_before[2], judged_after[2];
  logic judged_active[2];

  dmf_canceller canceller (
      .rst(reset),
      .*
  );

  int stimulus = 0, weights, outputs, loads, pause, symbols, loads_due, i, q, framed, due;
  logic was_loading;

  always @(posedge clk) begin
    valid <= 1'b0;
    load <= 1'b0;
    valids <= {valids[CANCELLER_LATENCY-1:1], valid};
    symbol <= soft_t'($urandom);
    offered <= staged[offered_index];
    was_loading <= loading;
    if (loading && int'(taken_index) < PAIRS) in_use[taken_index] <= taken;
    // By the time that a symbol is out, these may be those of the next one.
    judged_before <= '{judged_before[1], error_before};
    judged_after <= '{judged_after[1], error_after};
    judged_active <= '{judged_active[1], active};

    if (reset) begin
      if (stimulus != 0) begin
        $fclose(stimulus);
        $fclose(weights);
        $fclose(outputs);
        $fclose(loads);
      end
      {stimulus, pause, symbols, loads_due} = '0;
      index  <= '1;
      valids <= '0;
      played <= 1'b0;
    end else if (stimulus == 0) begin
      stimulus = $fopen("stimulus.txt", "r");
      weights = $fopen("weights.txt", "r");
      outputs = $fopen("outputs.txt", "w");
      loads = $fopen("loads.txt", "w");
    end else begin
      if (was_loading && !loading) begin
        $fwrite(loads, "%0d %0d", symbols, loaded);
        foreach (in_use[n]) $fwrite(loads, " %0d %0d", int'(in_use[n].i), int'(in_use[n].q));
        $fwrite(loads, "\n");
      end
      if (valid) symbols++;
      if (loads_due > 0 && !load && !loading) begin
        foreach (staged[n]) if ($fscanf(weights, "%d %d", i, q) == 2) staged[n] = '{q: 12'(q), i: 12'(i)};
        load <= 1'b1;
        loads_due--;
      end
      if (--pause <= 0) begin
        if ($fscanf(stimulus, "%d %d %d %d %d", pause, framed, i, q, due) == 5) begin
          valid <= 1'b1;
          index <= index + 1'b1;
          in_frame <= framed != 0;
          symbol <= '{q: SOFT_W'(q), i: SOFT_W'(i)};
          loads_due += due;
        end else if (valids == 0 && !valid) played <= 1'b1;
      end
      if (valids[CANCELLER_LATENCY])
        $fdisplay(outputs, "%0d %0d %0d %0d %0d %0d %0d %0d", int'(cancelled.i), int'(cancelled.q), label, judged_active[0],
                  judged_before[0], judged_after[0], cancelled_block.active, cancelled_block.power);
    end
  end
endmodule
