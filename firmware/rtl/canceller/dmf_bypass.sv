// Holds each symbol until its correction is ready, and subtracts that unless the corrections do harm.
// It keeps a running mean of the squared error with them and without. New weights start level with none,
// and act only after a trial of TRIAL_SYMBOLS.
module dmf_bypass
  import dmf_core_pkg::*, dmf_core_types_pkg::*, dmf_canceller_pkg::*;
(
    input logic       clk,
    input logic       reset,
    input logic [1:0] qam,

    input logic   valid,
    input index_t index,
    input logic   in_frame,
    input soft_t  symbol,

    input logic        corrected,
    input slot_t       corrected_slot,
    input correction_t correction,

    output soft_t            cancelled,
    output logic [5:0]       label,
    output cancelled_block_t cancelled_block,
    output logic             active,
    output power_t           error_before,
    output power_t           error_after
);
  // Clocks from `valid` to each result.
  localparam int FETCHED = 1;
  localparam int SUBTRACTED = FETCHED + 1;
  localparam int MEASURED = SUBTRACTED + ERROR_POWER_LATENCY;
  localparam int AVERAGED = MEASURED + 1;
  localparam int JUDGED = AVERAGED + 1;
  localparam int CHOSEN = JUDGED + 1;
  if (CANCELLER_LATENCY != CHOSEN + 1) begin : g_check
    $error("CANCELLER_LATENCY must be that of this pipeline");
  end

  typedef struct packed {
    logic  in_frame;
    logic  renewed;
    logic  ends_block;
    soft_t plain;
    soft_t subtracted;
  } candidate_t;

  (* ram_style = "distributed" *) logic [$bits(soft_t)-1:0] symbols[LOOK_AHEAD_SYMBOLS];
  (* ram_style = "distributed" *) logic [$bits(correction_t)-1:0] corrections[LOOK_AHEAD_SYMBOLS];
  logic [LOOK_AHEAD_SYMBOLS:0] in_frames;
  logic [CHOSEN:1] valids;
  logic ends_block, chosen_ends_block;
  soft_t oldest, chosen;
  correction_t own;
  candidate_t candidate;
  candidate_t [JUDGED:SUBTRACTED+1] candidates;
  symbol_power_t power_before, power_after, chosen_power;
  logic [$clog2(TRIAL_SYMBOLS+1)-1:0] trial;
  logic is_proven;
  block_power_t running_power;

  function automatic power_t averaged(power_t mean, symbol_power_t power);
    return mean - (mean >> JUDGING_SHIFT) + power_t'(power);
  endfunction

  function automatic logic [5:0] labelled(point_t point, logic [1:0] order);
    logic [2:0] i = rank_of(point.i) ^ (rank_of(point.i) >> 1);
    logic [2:0] q = rank_of(point.q) ^ (rank_of(point.q) >> 1);
    return order[1] ? {i, q} : order[0] ? 6'({i[2:1], q[2:1]}) : 6'({i[2], q[2]});
  endfunction

  dmf_error_power measure_before (
      .clk,
      .qam,
      .valid (valids[SUBTRACTED]),
      .symbol(candidate.plain),
      .power (power_before)
  );
  dmf_error_power measure_after (
      .clk,
      .qam,
      .valid (valids[SUBTRACTED]),
      .symbol(candidate.subtracted),
      .power (power_after)
  );

  assign is_proven = trial == $bits(trial)'(TRIAL_SYMBOLS);

  always_ff @(posedge clk) begin
    valids <= {valids[CHOSEN-1:1], valid};
    if (corrected) corrections[corrected_slot] <= correction;
    if (valid) begin
      symbols[slot_t'(index)] <= symbol;
      in_frames <= {in_frames[LOOK_AHEAD_SYMBOLS-1:0], in_frame};
    end
    oldest <= symbols[slot_t'(index)];
    own <= corrections[slot_t'(index+index_t'(CANCELLER_LEAD))];
    ends_block <= index == index_t'(LOOK_AHEAD_SYMBOLS - 1);

    candidate.in_frame <= in_frames[LOOK_AHEAD_SYMBOLS];
    candidate.renewed <= own.renewed;
    candidate.ends_block <= ends_block;
    candidate.plain <= oldest;
    candidate.subtracted.i <= SOFT_W'(saturate(int'(oldest.i) - int'(own.value.i), SOFT_W));
    candidate.subtracted.q <= SOFT_W'(saturate(int'(oldest.q) - int'(own.value.q), SOFT_W));
    candidates <= {candidates[JUDGED-1:SUBTRACTED+1], candidate};

    if (valids[MEASURED-1] && candidates[MEASURED-1].renewed) begin
      error_after <= error_before;
      trial <= '0;
    end
    if (valids[MEASURED] && candidates[MEASURED].in_frame) begin
      error_before <= averaged(error_before, power_before);
      error_after  <= averaged(error_after, power_after);
      if (!is_proven) trial <= trial + 1'b1;
    end
    if (valids[AVERAGED]) active <= is_proven && error_after < error_before;

    chosen <= active ? candidates[JUDGED].subtracted : candidates[JUDGED].plain;
    chosen_power <= active ? power_after : power_before;
    chosen_ends_block <= candidates[JUDGED].ends_block;
    if (valids[CHOSEN]) begin
      cancelled <= chosen;
      label <= labelled(nearest(int'(chosen.i), int'(chosen.q), qam), qam);
      running_power <= chosen_ends_block ? '0 : running_power + block_power_t'(chosen_power);
      if (chosen_ends_block) cancelled_block <= '{active: active, power: running_power + block_power_t'(chosen_power)};
    end

    if (reset) begin
      valids <= '0;
      in_frames <= '0;
      error_before <= '0;
      error_after <= '0;
      trial <= '0;
      active <= 1'b0;
    end
  end
endmodule
