// Sums over a block: error power, phase error, signal strength and the feedback's gradient. It also checks
// that the preamble comes where the frame's count says. `summed` comes five clocks after the last symbol.
module dmf_meter
  import dmf_formats_pkg::*, dmf_core_pkg::*, dmf_core_types_pkg::*;
(
    input logic clk,
    input logic reset,
    input logic [1:0] qam,
    input preamble_t preamble,
    input logic valid,
    input index_t index,
    input state_t state,
    input position_t position,
    input soft_t forward,
    input soft_t symbol,
    input point_t decision,

    output negative_t [UPDATE_SYMBOLS-1:0] error_signs,
    output strength_t symbol_strength,  // at the FIR, a clock after `valid`
    output strength_t radius,  // and at the slicer
    output logic summed,
    output sums_t sums,
    output logic preamble_came
);
  localparam int GROUP_W = 3;  // the preamble's symbol is chosen in two steps
  localparam int GROUP_SYMBOLS = 1 << GROUP_W;
  typedef logic signed [SOFT_W+1:0] turn_t;

  logic [4:1] valids, lasts;
  logic [3:1] firsts;
  index_t measured_index;
  error_t error_i, error_q, factor_i, factor_q;
  soft_t measured;
  negative_t negative, wrong;
  negative_t [PREAMBLE_SYMBOLS/GROUP_SYMBOLS-1:0] expected;
  logic [$clog2(PREAMBLE_SYMBOLS/GROUP_SYMBOLS)-1:0] group;
  strength_t strength[3:1];
  logic [2*ERROR_W-2:0] square_i, square_q;
  turn_t decided_turn, blind_turn, turn;
  logic [2:1] trusts_decisions;
  logic is_corner, in_preamble, after_preamble, matched;
  logic [$clog2(MOST_MISMATCHES+4)-1:0] mismatches;
  point_t [FEEDBACK_TAPS:0] past;
  gradient_t [FEEDBACK_TAPS-1:0] slope[3:2];
  sums_t running, carried;

  function automatic logic [SOFT_W:0] size_of(soft_t value);
    return (SOFT_W + 1)'(negated_if(value.i < 0, int'(value.i)) + negated_if(value.q < 0, int'(value.q)));
  endfunction

  assign negative = {measured.q < 0, measured.i < 0};
  assign symbol_strength = strength[1];
  assign carried = firsts[3] ? '0 : running;

  always_ff @(posedge clk) begin
    valids <= {valids[3:1], valid};
    firsts <= {firsts[2:1], index == 0};
    lasts <= {lasts[3:1], index == index_t'(UPDATE_SYMBOLS - 1)};
    trusts_decisions <= {trusts_decisions[1], state == LOCKED || qam == 0};
    summed <= valids[4] && lasts[4];
    factor_i <= error_i;
    factor_q <= error_q;
    square_i <= factor_i * factor_i;
    square_q <= factor_q * factor_q;
    if (valid) begin
      measured <= symbol;
      measured_index <= index;
      error_i <= error_of(int'(symbol.i), decision.i);
      error_q <= error_of(int'(symbol.q), decision.q);
      radius <= size_of(symbol);
      strength[1] <= size_of(forward);
      past <= {past[FEEDBACK_TAPS-1:0], decision};
      for (int n = 0; n < PREAMBLE_SYMBOLS / GROUP_SYMBOLS; n++)
        expected[n] <= signs_of(preamble[GROUP_SYMBOLS*n+int'(position[GROUP_W-1:0])]);
      group <= $bits(group)'(position >> GROUP_W);
      in_preamble <= position < position_t'(PREAMBLE_SYMBOLS);
      after_preamble <= position == position_t'(PREAMBLE_SYMBOLS);
    end
    if (valids[1]) begin
      error_signs[measured_index] <= {error_q < 0, error_i < 0};
      strength[2] <= strength[1];
      decided_turn <= turn_t'(across(int'(error_i), int'(error_q), negative));
      blind_turn <= turn_t'(across(int'(measured.i), int'(measured.q), negative));
      is_corner <= radius > (SOFT_W + 1)'(CORNER_LEVELS << LEVEL_SHIFT);
      for (int lag = 0; lag < FEEDBACK_TAPS; lag++) begin
        slope[2][lag].i <= 10'(across(int'(past[lag+1].q), int'(past[lag+1].i), {error_q >= 0, error_i < 0}));
        slope[2][lag].q <= 10'(across(int'(past[lag+1].q), int'(past[lag+1].i), {error_i < 0, error_q < 0}));
      end
      wrong <= negative ^ expected[group];
    end
    if (valids[2]) begin
      if (in_preamble && mismatches <= $bits(mismatches)'(MOST_MISMATCHES))
        mismatches <= mismatches + $bits(mismatches)'(wrong.i) + $bits(mismatches)'(wrong.q);
      if (after_preamble) begin
        matched <= mismatches <= $bits(mismatches)'(MOST_MISMATCHES);
        mismatches <= '0;
      end
      turn <= trusts_decisions[2] ? decided_turn : is_corner ? blind_turn <<< 1 : '0;
      strength[3] <= strength[2];
      slope[3] <= slope[2];
    end
    if (valids[3]) begin
      running.power <= carried.power + block_power_t'(square_i) + block_power_t'(square_q);
      running.phase <= carried.phase + $bits(running.phase)'(turn);
      running.strength <= carried.strength + $bits(running.strength)'(strength[3]);
      for (int lag = 0; lag < FEEDBACK_TAPS; lag++) begin
        running.gradient[lag].i <= carried.gradient[lag].i + slope[3][lag].i;
        running.gradient[lag].q <= carried.gradient[lag].q + slope[3][lag].q;
      end
    end
    if (valids[4] && lasts[4]) begin
      sums <= running;
      preamble_came <= matched;
    end
    if (reset) begin
      valids <= '0;
      summed <= '0;
      mismatches <= '0;
      matched <= '0;
    end
  end
endmodule
