// The feature engine. One call is one block. Its last process, here, turns each segment's sums into
// features with one serial divider, and averages them.
#include "spectrum.h"

namespace dmf {

constexpr int QUOTIENT_W = SUM_W - 1 + FEATURE_FRACTION;
constexpr int HALF_FRACTION = FEATURE_FRACTION / 2;
constexpr int ONE = 1 << FEATURE_FRACTION;

using Quotient = ap_int<QUOTIENT_W + 1>;
using Totals = ap_int<FEATURE_W + SEGMENT_INDEX_W>[FEATURE_COUNT];

// With FEATURE_FRACTION fraction bits, rounded towards zero. Silence divides by one.
static Quotient ratio(Sum top, Sum bottom) {
#pragma HLS INLINE off
    const Sum divisor = larger(bottom, Sum(1));
    ap_uint<QUOTIENT_W> bits = ap_uint<QUOTIENT_W>(magnitude(top)) << FEATURE_FRACTION;
    ap_uint<SUM_W> remainder = 0;
    for (int n = 0; n < QUOTIENT_W; n++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("divide", n);
        remainder = (remainder << 1) | ap_uint<1>(bits >> (QUOTIENT_W - 1));
        const ap_int<SUM_W + 1> trial = remainder - divisor;
        const ap_uint<1> fits = trial >= 0;
        if (fits) remainder = trial;
        bits = (bits << 1) | fits;
    }
    return top < 0 ? Quotient(-Quotient(bits)) : Quotient(bits);
}

// Of a value with FEATURE_FRACTION fraction bits: it has as many, of which the upper half are computed.
static Sum square_root(ap_uint<SUM_W> value) {
#pragma HLS INLINE off
    using Remainder = ap_int<SUM_W / 2 + 4>;
    Remainder remainder = 0, root = 0;
    for (int n = 0; n < SUM_W / 2; n++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("root", n);
        remainder = (remainder << 2) | ap_uint<2>(value >> (SUM_W - 2));
        value <<= 2;
        const Remainder trial = remainder - ((root << 2) | 1);
        const ap_uint<1> fits = trial >= 0;
        if (fits) remainder = trial;
        root = (root << 1) | fits;
    }
    return Sum(root) << HALF_FRACTION;
}

static Sum square(ap_int<STREAM_W + FEATURE_FRACTION - MEAN_SHIFT> value) {
#pragma HLS INLINE off
    DMF_CLOCK("square", 0);
    return multiply(value, value);
}

static void add(Totals &totals, int feature, Quotient value) {
#pragma HLS INLINE
    totals[feature] += saturate<FEATURE_W>(value);
}

static void add_spectral_features(Totals &totals, const SpectralSums &sums) {
#pragma HLS INLINE
    constexpr int BIN_INDEX_W = FFT_STAGES - 1, LOG_SHIFT = FEATURE_FRACTION - LOG_FRACTION;
    const Sum distance = ratio(sums.first_moment, sums.shares), log_total = Sum(sums.log_total) << LOG_SHIFT;
    const Sum centroid_square = square(distance >> HALF_FRACTION);
    const Sum variance = larger(Sum(ratio(sums.second_moment, sums.shares) - centroid_square), Sum(0));
    add(totals, FEATURE_CENTROID, (distance >> BIN_INDEX_W) + ONE / 2);
    add(totals, FEATURE_SPREAD, square_root(variance) >> BIN_INDEX_W);
    add(totals, FEATURE_ROLL_OFF, Sum(sums.roll_off) << (FEATURE_FRACTION - BIN_INDEX_W));
    add(totals, FEATURE_LOG2_FLATNESS,
        (sums.logs << LOG_SHIFT >> BIN_INDEX_W) - log_total + BIN_INDEX_W * ONE);
    add(totals, FEATURE_ENTROPY, log_total - Sum(ratio(sums.weighted_logs, sums.shares) >> LOG_FRACTION));
    add(totals, FEATURE_BANDWIDTH, Sum(sums.bandwidth) << (FEATURE_FRACTION - BIN_INDEX_W));
}

static void add_time_features(Totals &totals, const TimeSums &sums) {
#pragma HLS INLINE
    const Sum mean = ratio(sums.values, SEGMENT_WORDS), mean_square = ratio(sums.squares, SEGMENT_WORDS);
    const Sum envelope = ratio(sums.envelopes, SEGMENT_WORDS);
    const Sum dc_power = square(magnitude(mean) >> MEAN_SHIFT) << (2 * MEAN_SHIFT - FEATURE_FRACTION);
    const Sum variance = mean_square - dc_power, rms = square_root(variance);
    const Sum third = Sum(ratio(sums.cubes, sums.squares)) << SQUARE_SHIFT;
    const Sum fourth = Sum(ratio(sums.fourths, sums.squares)) << (2 * SQUARE_SHIFT);
    const Quotient papr = ratio(Sum(sums.peak_square) << FEATURE_FRACTION, variance);
    add(totals, FEATURE_RMS, ONE);
    add(totals, FEATURE_VARIANCE, ONE);
    add(totals, FEATURE_SKEWNESS, ratio(third - (mean << 1) - mean, rms));
    add(totals, FEATURE_KURTOSIS, ratio(fourth, mean_square) - 3 * ONE);
    add(totals, FEATURE_MEAN_ENVELOPE, ratio(envelope, rms));
    add(totals, FEATURE_PAPR, papr);
    add(totals, FEATURE_PEAK_POWER, papr);
    add(totals, FEATURE_SYMBOL_CORRELATION,
        ratio(Sum(ratio(sums.symbol_lags, SEGMENT_WORDS)) - dc_power, variance));
    add(totals, FEATURE_WORD_CORRELATION,
        ratio(Sum(ratio(sums.word_lags, SEGMENT_WORDS)) - dc_power, variance));
    add(totals, FEATURE_ENVELOPE_CREST, ratio(Sum(sums.peak_envelope) << FEATURE_FRACTION, envelope));
}

static void finish(hls::stream<SpectralSums> &spectral, hls::stream<TimeSums> &temporal,
                   hls::stream<OutWord> &features) {
#pragma HLS ALLOCATION function instances=ratio limit=1
#pragma HLS ALLOCATION function instances=square limit=1
#pragma HLS ALLOCATION function instances=square_root limit=1
    Totals totals;
#pragma HLS ARRAY_PARTITION variable=totals type=complete
    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
#pragma HLS UNROLL
        totals[feature] = 0;
    }
    for (int segment = 0; segment < SEGMENTS; segment++) {
#pragma HLS PIPELINE off
        add_spectral_features(totals, spectral.read());
        DMF_COUNT(last_input());
        add_time_features(totals, temporal.read());
    }
    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("output", feature);
        features.write(ap_int<VALUE_WORD_W>(totals[feature] >> SEGMENT_INDEX_W));
    }
}

#ifndef __SYNTHESIS__
void reset_kernel() {}
#endif

} // namespace dmf

constexpr int WINDOW_FIFO_DEPTH = 2 * dmf::FFT_POINTS;

void dmf_features(hls::stream<InWord> &s_axis, hls::stream<OutWord> &m_axis) {
#pragma HLS INTERFACE mode=axis port=s_axis
#pragma HLS INTERFACE mode=axis port=m_axis
#pragma HLS INTERFACE mode=ap_ctrl_none port=return
#pragma HLS DATAFLOW disable_start_propagation
    // Each FIFO holds all that a segment puts in it, so that the front never waits for the other two.
    hls::stream<dmf::Value> windows;
    hls::stream<dmf::TimeSums> time_sums;
    hls::stream<dmf::SpectralSums> spectral_sums;
#pragma HLS STREAM variable=windows depth=WINDOW_FIFO_DEPTH
#pragma HLS STREAM variable=time_sums depth=2
#pragma HLS STREAM variable=spectral_sums depth=2
    dmf::front(s_axis, windows, time_sums);
    dmf::spectrum(windows, spectral_sums);
    dmf::finish(spectral_sums, time_sums, m_axis);
}
