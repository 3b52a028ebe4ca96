// The core's output: a symbol for every period, which is zero unless the core is in lock and has a signal.
// Each is held back for LOOK_AHEAD_SYMBOLS periods, so that the first symbol of a silence is already zero.
// dmf.golden.core.squelch has the rules. Symbols must be 3 clocks apart or more.
module dmf_squelch
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic       clk,
    input logic       reset,
    input logic [1:0] qam,

    input logic       valid,
    input state_t     state,
    input logic       in_frame,
    input logic       guided,
    input position_t  position,
    input strength_t  strength,  // at the FIR, a clock after `valid`
    input strength_t  radius,    // at the slicer, likewise
    input soft_t      cancelled,  // the symbol that is due out, CANCELLER_LATENCY clocks after `valid`
    input logic [5:0] label,      // and its label

    output logic              symbol_valid,
    output logic [SOFT_W-1:0] symbol_i,
    output logic [SOFT_W-1:0] symbol_q,
    output logic [5:0]        symbol_label,
    output position_t         symbol_position,
    output logic              symbol_locked,
    output logic              symbol_framed  // the first frame has begun. Until then the position is zero.
);
  localparam int MEASURED = 1, QUEUED = 2, JUDGED = 3, DECIDED = 4;  // clocks from `valid` to each step
  localparam int SENT = CANCELLER_LATENCY;
  typedef logic [$bits(strength_t)+SQUELCH_SHIFT-1:0] mean_t;

  typedef struct packed {
    logic       in_frame;
    logic       in_lock;
    logic       is_known;
    logic       is_weak;
    logic       is_hollow;
    logic       has_signal;  // in the mean, up to this symbol
    position_t  position;
  } held_t;

  typedef struct packed {
    logic      passes;
    logic      framed;
    position_t position;
  } verdict_t;

  logic [SENT:1] valids;
  strength_t weakest, hollow;
  mean_t mean;
  held_t taken, newest, oldest;
  verdict_t verdict;
  verdict_t [SENT:DECIDED+2] waiting;
  logic [$bits(held_t)-1:0] line[LOOK_AHEAD_SYMBOLS];
  logic [$clog2(LOOK_AHEAD_SYMBOLS+1)-1:0] filled;
  logic [$clog2(QUIET_SYMBOLS+1)-1:0] quiet;
  logic is_full, silence_ahead, muted, passes, frames;

  always_comb begin
    newest = taken;
    newest.has_signal = strength_t'(mean >> SQUELCH_SHIFT) >= weakest;
  end

  assign silence_ahead = quiet == $bits(quiet)'(QUIET_SYMBOLS);
  assign passes = is_full && oldest.in_lock && (oldest.is_known || (oldest.has_signal && !muted));
  assign frames = verdict.framed || (is_full && oldest.in_frame);

  always_ff @(posedge clk) begin
    valids <= {valids[SENT-1:1], valid};
    symbol_valid <= valids[SENT];
    weakest <= weakest_symbol(qam);
    hollow <= strength_t'(HOLLOW_64_QAM_SYMBOL) << (qam[1] ? 0 : qam[0] ? 1 : 2);

    if (valid) begin
      taken.in_frame <= in_frame;
      taken.in_lock <= in_frame && state == LOCKED;
      taken.is_known <= guided;
      taken.has_signal <= 1'b0;
      taken.position <= position;
    end
    if (valids[MEASURED]) begin
      taken.is_weak <= strength < weakest;
      taken.is_hollow <= radius < hollow;
      mean <= mean + mean_t'(strength) - (mean >> SQUELCH_SHIFT);
    end
    if (valids[QUEUED]) begin
      line[0] <= newest;
      for (int n = 1; n < LOOK_AHEAD_SYMBOLS; n++) line[n] <= line[n-1];
      oldest <= line[LOOK_AHEAD_SYMBOLS-1];
      if (filled == $bits(filled)'(LOOK_AHEAD_SYMBOLS)) is_full <= 1'b1;
      else filled <= filled + 1'b1;
      if (!taken.is_weak) quiet <= '0;
      else if (!silence_ahead) quiet <= quiet + 1'b1;
    end
    // Until the line is full, what leaves it counts as silence.
    if (valids[JUDGED])
      muted <= (silence_ahead && (oldest.is_hollow || !is_full))
          || (muted && (silence_ahead || oldest.is_weak || !is_full));
    if (valids[DECIDED]) verdict <= '{passes: passes, framed: frames, position: frames ? oldest.position : '0};
    waiting <= {waiting[SENT-1:DECIDED+2], verdict};
    if (valids[SENT]) begin
      symbol_i <= waiting[SENT].passes ? cancelled.i : '0;
      symbol_q <= waiting[SENT].passes ? cancelled.q : '0;
      symbol_label <= waiting[SENT].passes ? label : '0;
      symbol_position <= waiting[SENT].position;
      symbol_locked <= waiting[SENT].passes;
      symbol_framed <= waiting[SENT].framed;
    end

    if (reset) begin
      valids <= '0;
      symbol_valid <= 1'b0;
      symbol_framed <= 1'b0;
      verdict.framed <= 1'b0;
      mean <= '0;
      filled <= '0;
      is_full <= 1'b0;
      quiet <= '0;
      muted <= 1'b0;
    end
  end
endmodule
