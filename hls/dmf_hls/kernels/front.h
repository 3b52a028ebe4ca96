// The feature engine's first process: one word in each clock, and the time-domain sums of each segment.
#pragma once

#include "arithmetic.h"
#include "kernel.h"

namespace dmf {

constexpr int SUM_W = 48;
constexpr int FILTERED_W = SAMPLE_W + 6; // three boxcars of four
constexpr int COARSE_W = 2 * STREAM_W - 1 - SQUARE_SHIFT;
constexpr int HISTORY = HILBERT_REACH + (SYMBOL_WORDS > HILBERT_REACH ? SYMBOL_WORDS : HILBERT_REACH) + 1;
static_assert(LANES == 4, "FILTERED_W allows two bits for each boxcar");
static_assert(SEGMENT_WORDS <= 1L << (SUM_W - 1 - 2 * (COARSE_W - 1)), "the fourth moment must fit its sum");
static_assert(PROBE_START + PROBE_WORDS + HISTORY <= HEAD_WORDS, "the history must fill after the probe");
static_assert(HEAD_WORDS + SEGMENTS * SEGMENT_WORDS == BLOCK_WORDS, "the segments must end with the block");

using Sum = ap_int<SUM_W>;
using Filtered = ap_int<FILTERED_W>;
using Value = ap_int<STREAM_W>;
using Envelope = ap_uint<STREAM_W + 2>;
using Square = ap_int<2 * STREAM_W>;

struct TimeSums {
    Sum values = 0, squares = 0, cubes = 0, fourths = 0, envelopes = 0, symbol_lags = 0, word_lags = 0;
    Square peak_square = 0;
    Envelope peak_envelope = 0;
};

// Sums each of a word's values with the three before it.
static void boxcar(Filtered (&lanes)[LANES], Filtered (&previous)[LANES]) {
#pragma HLS INLINE
    Filtered sums[LANES];
    for (int lane = 0; lane < LANES; lane++) {
#pragma HLS UNROLL
        sums[lane] = 0;
        for (int other = 0; other < LANES; other++)
            sums[lane] += other <= lane ? lanes[other] : previous[other];
    }
    for (int lane = 0; lane < LANES; lane++) {
#pragma HLS UNROLL
        previous[lane] = lanes[lane];
        lanes[lane] = sums[lane];
    }
}

// The mean and range of a block's first words, which set the offset and gain of the rest.
struct Probe {
    ap_int<FILTERED_W + PROBE_INDEX_W> total = 0;
    Filtered lowest = (1 << (FILTERED_W - 1)) - 1, highest = -(1 << (FILTERED_W - 1));

    void add(Filtered value) {
#pragma HLS INLINE
        total += value;
        lowest = smaller(lowest, value);
        highest = larger(highest, value);
    }

    Value condition(Filtered value) const {
#pragma HLS INLINE
        constexpr int PEAK = (1 << (STREAM_W - 1)) - 1;
        using Wide = ap_int<FILTERED_W + RANGE_W + 2>;
        const Wide centred = value - Filtered(total >> PROBE_INDEX_W);
        const Wide halves = centred << (RANGE_W + 1) >> bit_length(ap_uint<FILTERED_W>(highest - lowest));
        return larger(Value(-PEAK), saturate<STREAM_W>(round_shift<1>(halves)));
    }
};

// Of the middle value of `history`, which holds the newest first: max(a, 7a/8 + b/2) for hypot(a, b).
static Envelope envelope_of(const Value (&history)[HISTORY]) {
#pragma HLS INLINE
    ap_int<STREAM_W + HILBERT_FRACTION + 2> turned = 0;
    for (int odd = 1; odd <= HILBERT_REACH; odd += 2) {
#pragma HLS UNROLL
        const ap_int<STREAM_W + 1> difference = history[HILBERT_REACH + odd] - history[HILBERT_REACH - odd];
        turned += multiply(difference, ap_int<HILBERT_FRACTION + 1>(HILBERT[odd / 2]));
    }
    const Envelope direct = magnitude(history[HILBERT_REACH]);
    const Envelope quadrature = magnitude(round_shift<HILBERT_FRACTION>(turned));
    const Envelope major = larger(direct, quadrature), minor = smaller(direct, quadrature);
    return larger(major, Envelope(major - (major >> 3) + (minor >> 1)));
}

static void add_value(TimeSums &sums, const Value (&history)[HISTORY]) {
#pragma HLS INLINE
    const Value value = history[HILBERT_REACH];
    const Envelope envelope = envelope_of(history);
    const Square square = multiply(value, value);
    const ap_int<COARSE_W> coarse = round_shift<SQUARE_SHIFT>(square);
    sums.values += value;
    sums.squares += square;
    sums.cubes += multiply(coarse, value);
    sums.fourths += multiply(coarse, coarse);
    sums.envelopes += envelope;
    sums.symbol_lags += multiply(value, history[HILBERT_REACH + SYMBOL_WORDS]);
    sums.word_lags += multiply(value, history[HILBERT_REACH + 1]);
    sums.peak_square = larger(sums.peak_square, square);
    sums.peak_envelope = larger(sums.peak_envelope, envelope);
}

static void front(hls::stream<InWord> &words, hls::stream<Value> &windows, hls::stream<TimeSums> &segments) {
    Filtered previous[3][LANES];
    Value history[HISTORY];
#pragma HLS ARRAY_PARTITION variable=previous type=complete dim=0
#pragma HLS ARRAY_PARTITION variable=history type=complete
    for (int n = 0; n < HISTORY; n++) {
#pragma HLS UNROLL
        history[n] = 0;
    }
    for (int n = 0; n < 3 * LANES; n++) {
#pragma HLS UNROLL
        previous[n / LANES][n % LANES] = 0;
    }
    Probe probe;
    TimeSums sums;
    ap_uint<16> position = 0;

    for (int n = 0; n < BLOCK_WORDS; n++) {
#pragma HLS PIPELINE II=1 style=flp
        DMF_CLOCK("front", n);
        const InWord word = words.read();
        Filtered lanes[LANES];
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = field<ap_int<SAMPLE_W>>(word, SAMPLE_WORD_SAMPLES, lane);
        for (int stage = 0; stage < 3; stage++) boxcar(lanes, previous[stage]);

        for (int age = HISTORY - 1; age > 0; age--) history[age] = history[age - 1];
        history[0] = probe.condition(lanes[LANES - 1]);
        if (n >= PROBE_START && n < PROBE_START + PROBE_WORDS) probe.add(lanes[LANES - 1]);

        if (n >= HEAD_WORDS) {
            const bool is_last = position == SEGMENT_WORDS - 1;
            if (position == 0) sums = TimeSums();
            add_value(sums, history);
            if (position < 2 * FFT_POINTS) windows.write(history[HILBERT_REACH]);
            if (is_last) segments.write(sums);
            position = is_last ? 0 : position.to_int() + 1;
        }
    }
}

} // namespace dmf
