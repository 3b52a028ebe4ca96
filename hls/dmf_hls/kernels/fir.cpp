// The I/Q FIR. One call is one clock: it takes LANES samples, and yields a symbol ROWS calls after its start.
// Each symbol in flight has an engine of LANES x 2 multipliers, which the starts take in turn.
#include "arithmetic.h"
#include "kernel.h"

namespace dmf {

// Sums wrap. This leaves room for a whole window of full-scale products, so none ever does.
constexpr int SUM_W = SAMPLE_W + TAP_W + ROW_INDEX_W + 2;
static_assert(LANES == 4, "the lane field and SUM_W allow two bits for the lanes");
static_assert(ROW_INDEX_W <= FIR_IN_ROW_W, "the row field must reach every row");
static_assert(FIR_ENGINES * (SAMPLES_PER_SYMBOL - 1) >= ROWS * LANES,
              "an engine must finish before its next turn");

using Sample = ap_int<SAMPLE_W>;
using Tap = ap_int<TAP_W>;
using Sum = ap_int<SUM_W>;
using Flag = ap_uint<1>;
using Lane = ap_uint<FIR_IN_LANE_W>;
using Tag = ap_uint<FIR_IN_TAG_W>;

struct Engine {
    Flag busy = 0, bank = 0, fault = 0;
    Lane lane = 0;
    ap_uint<ROW_INDEX_W> row = 0;
    Tag tag = 0;
    Sum i = 0, q = 0;
};

// All that a reset clears.
struct FirState {
    Engine engines[FIR_ENGINES];
    ap_uint<FIR_ENGINES> turn = 1; // one-hot
    ap_uint<SAMPLE_WORD_W> previous = 0;
};

static FirState state;

// Adds the engine's next row, whose samples start at its lane of the older word in `recent`.
static void accumulate(Engine &engine, const ap_uint<2 * SAMPLE_WORD_W> &recent,
                       const Tap (&taps)[2 * LANES][2 * ROWS]) {
#pragma HLS INLINE
    const ap_uint<SAMPLE_WORD_W> aligned = recent >> (engine.lane.to_uint() * SAMPLE_W);
    const unsigned address = 2 * engine.row + engine.bank;
    Sum row_i = 0, row_q = 0;
    for (int lane = 0; lane < LANES; lane++) {
#pragma HLS UNROLL
        const Sample sample = field<Sample>(aligned, 0, lane);
        row_i += multiply(sample, load(taps[2 * lane], address));
        row_q += multiply(sample, load(taps[2 * lane + 1], address));
    }
    engine.i = (engine.row == 0 ? Sum(0) : engine.i) + row_i;
    engine.q = (engine.row == 0 ? Sum(0) : engine.q) + row_q;
}

static OutWord symbol_word(const Engine &engine) {
#pragma HLS INLINE
    OutWord word = 0;
    set_field(word, FIR_OUT_I, saturate<FIR_OUTPUT_W>(round_shift<FIR_SHIFT>(engine.i)));
    set_field(word, FIR_OUT_Q, saturate<FIR_OUTPUT_W>(round_shift<FIR_SHIFT>(engine.q)));
    set_field(word, FIR_OUT_TAG, engine.tag);
    set_field(word, FIR_OUT_FAULT, engine.fault);
    return word;
}

#ifndef __SYNTHESIS__
void reset_kernel() { state = FirState(); }
#endif

} // namespace dmf

void dmf_fir(hls::stream<InWord> &s_axis, hls::stream<OutWord> &m_axis) {
#pragma HLS INTERFACE mode=axis port=s_axis
#pragma HLS INTERFACE mode=axis port=m_axis
#pragma HLS INTERFACE mode=ap_ctrl_none port=return
#pragma HLS PIPELINE II=1 style=flp
    using namespace dmf;
#pragma HLS ARRAY_PARTITION variable=state.engines type=complete

    // Each engine has its own copy of both banks, so that a RAM sees one read and one write in a clock.
    // The sender keeps writes away from the bank in use, and a symbol that it fails is marked.
    static Tap taps[FIR_ENGINES][2 * LANES][2 * ROWS];
#pragma HLS ARRAY_PARTITION variable=taps type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=taps type=complete dim=2
#pragma HLS BIND_STORAGE variable=taps type=ram_s2p impl=lutram
#pragma HLS DEPENDENCE variable=taps inter false
#pragma HLS RESET variable=taps off

    DMF_CLOCK("filter", 1);
    const InWord word = s_axis.read();
    DMF_COUNT(last_input());
    const auto samples = field<ap_uint<SAMPLE_WORD_W>>(word, FIR_IN_SAMPLES);
    const auto row = field<ap_uint<FIR_IN_ROW_W>>(word, FIR_IN_ROW);
    const bool start = word[FIR_IN_START], write = word[FIR_IN_WRITE] && row < ROWS;
    const Flag bank = field<Flag>(word, FIR_IN_BANK), write_bank = field<Flag>(word, FIR_IN_WRITE_BANK);
    const ap_uint<2 * SAMPLE_WORD_W> recent =
        (ap_uint<2 * SAMPLE_WORD_W>(samples) << SAMPLE_WORD_W) | state.previous;
    state.previous = samples;

    Engine finished; // at most one in a clock, as at most one starts
    for (int n = 0; n < FIR_ENGINES; n++) {
#pragma HLS UNROLL
        Engine &engine = state.engines[n];
        if (engine.busy) {
            accumulate(engine, recent, taps[n]);
            if (write && write_bank == engine.bank) engine.fault = 1;
            if (engine.row == ROWS - 1) {
                finished = engine;
                engine.busy = 0;
            }
            engine.row++;
        }
        if (start && state.turn[n]) {
            engine.fault = engine.busy || (write && write_bank == bank);
            engine.busy = 1;
            engine.row = 0;
            engine.bank = bank;
            engine.lane = field<Lane>(word, FIR_IN_LANE);
            engine.tag = field<Tag>(word, FIR_IN_TAG);
        }
    }
    if (start) state.turn = (state.turn << 1) | (state.turn >> (FIR_ENGINES - 1));
    if (finished.busy) m_axis.write(symbol_word(finished));

    if (write) {
        for (int column = 0; column < 2 * LANES; column++) {
#pragma HLS UNROLL
            const Tap tap = field<Tap>(word, FIR_IN_TAPS, column);
            for (int n = 0; n < FIR_ENGINES; n++) {
#pragma HLS UNROLL
                store(taps[n][column], 2 * row + write_bank, tap);
            }
        }
    }
}
