// The core's network, and the expansion of its basis coefficients. One call takes the features and yields
// ROWS words of taps, then the feedback taps.
#include "inference.h"

namespace dmf {

constexpr int FEEDBACK_WORDS = (FEEDBACK_TAPS + LANES - 1) / LANES;
static_assert(OUTPUT_COUNT == 2 * (COEFFICIENTS + FEEDBACK_TAPS),
              "the outputs are coefficients, then feedback");
static_assert(FEEDBACK_W == TAP_W, "feedback travels in the taps' word");

// Sums wrap. This leaves room for every product at full scale, so none ever does.
using Sum = ap_int<OUTPUT_W + BASIS_W + COEFFICIENT_INDEX_W>;

static ap_int<TAP_W> finished_tap(Sum sum, ap_int<TAP_W> offset) {
#pragma HLS INLINE
    const ap_int<TAP_W> expanded =
        saturate<TAP_W>(round_shift<OUTPUT_FRACTION + BASIS_FRACTION - TAP_FRACTION>(sum));
    return saturate<TAP_W>(ap_int<TAP_W + 1>(expanded + offset));
}

// In each clock, GROUP coefficients of each branch meet one row of their basis vectors.
// The basis is padded with zeros to whole groups.
static void expand(const result_t (&results)[OUTPUT_COUNT], hls::stream<OutWord> &rows) {
#pragma HLS INLINE
#pragma HLS ARRAY_PARTITION variable=BASIS type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=OFFSET_TAPS type=complete dim=1
    Sum sums[2 * LANES];
#pragma HLS ARRAY_PARTITION variable=sums type=complete
    int row = 0, group = 0;
    for (int n = 0; n < ROWS * GROUPS; n++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("expand", n);
        for (int column = 0; column < 2 * LANES; column++) {
            if (group == 0) sums[column] = 0;
        }
        for (int rom = 0; rom < LANES * GROUP; rom++) {
            const int lane = rom / GROUP, coefficient = group * GROUP + rom % GROUP;
            const ap_int<BASIS_W> weight = look_up<BASIS_W>(BASIS[rom], n);
            sums[2 * lane] += multiply(code_of(results[coefficient]), weight);
            sums[2 * lane + 1] += multiply(code_of(results[COEFFICIENTS + coefficient]), weight);
        }
        if (++group == GROUPS) {
            OutWord word = 0;
            for (int column = 0; column < 2 * LANES; column++) {
                const ap_int<TAP_W> offset = look_up<TAP_W>(OFFSET_TAPS[column], row);
                set_field(word, TAP_ROW_TAPS, finished_tap(sums[column], offset), column);
            }
            rows.write(word);
            group = 0;
            row++;
        }
    }
}

static void send_feedback(const result_t (&results)[OUTPUT_COUNT], hls::stream<OutWord> &rows) {
#pragma HLS INLINE
    for (int row = 0; row < FEEDBACK_WORDS; row++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("output", row);
        OutWord word = 0;
        for (int column = 0; column < 2 * LANES; column++) {
            const int tap = row * LANES + column / 2;
            if (tap >= FEEDBACK_TAPS) continue;
            const Output code = code_of(results[2 * COEFFICIENTS + column % 2 * FEEDBACK_TAPS + tap]);
            set_field(word, TAP_ROW_TAPS,
                      saturate<FEEDBACK_W>(round_shift<OUTPUT_FRACTION - FEEDBACK_FRACTION>(code)), column);
        }
        rows.write(word);
    }
}

} // namespace dmf

void dmf_predictor(hls::stream<InWord> &s_axis, hls::stream<OutWord> &m_axis) {
#pragma HLS INTERFACE mode=axis port=s_axis
#pragma HLS INTERFACE mode=axis port=m_axis
#pragma HLS INTERFACE mode=ap_ctrl_none port=return
    result_t results[dmf::OUTPUT_COUNT];
#pragma HLS ARRAY_PARTITION variable=results type=complete
    dmf::infer(s_axis, results);
    dmf::expand(results, m_axis);
    dmf::send_feedback(results, m_axis);
}
