// The feature engine's second process: each segment's FFT, and the sums over its power spectrum.
// Two Hann windows go in as the real and imaginary parts. Their powers add up to those of bins k and -k.
#pragma once

#include "front.h"

namespace dmf {

constexpr int POINT_W = STREAM_W + FFT_STAGES + 2; // no stage scales, and none overflows
constexpr int COEFFICIENT_W = COEFFICIENT_FRACTION + 2;
constexpr int POWER_W = 2 * BIN_W + 1;
constexpr int TOTAL_W = POWER_W + FFT_STAGES - 1;
constexpr int SEGMENT_CLOCKS =
    3 * FFT_POINTS + (FFT_STAGES + 1) * BINS; // of its loops, without their filling
static_assert(SEGMENT_CLOCKS + 64 * (FFT_STAGES + 4) <= SEGMENT_WORDS,
              "the FFT must finish within its segment");

using Part = ap_int<POINT_W>;
using Index = ap_uint<FFT_STAGES>;
using Power = ap_uint<POWER_W>;
using Total = ap_uint<TOTAL_W>;
using Log = ap_int<LOG_FRACTION + 7>;

// A point's bank is the parity of its index. A butterfly's two indices differ in one bit, so each bank
// sees one read and one write in a clock.
using Banks = Part[2][BINS];

struct SpectralSums {
    Sum shares = 0, first_moment = 0, second_moment = 0, weighted_logs = 0, logs = 0;
    Log log_total = 0;
    Index roll_off = 0, bandwidth = 0;
};

static bool bank_of(Index index) {
#pragma HLS INLINE
    return index.xor_reduce();
}

// The leading one, and a table for the bits after it.
static Log log2_of(Total value) {
#pragma HLS INLINE
    const ap_uint<6> exponent = bit_length(value) - 1;
    const ap_uint<LOG_INDEX_W> mantissa = ap_uint<TOTAL_W + LOG_INDEX_W>(value) << LOG_INDEX_W >> exponent;
    return (Log(exponent) << LOG_FRACTION) + look_up<LOG_FRACTION + 1>(LOG_TABLE, mantissa);
}

static void load_windows(hls::stream<Value> &windows, Banks &real, Banks &imag) {
#pragma HLS INLINE
    for (int n = 0; n < 2 * FFT_POINTS; n++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("window", n);
        DMF_COUNT(read(&windows, 2 * FFT_POINTS, STREAM_W));
        const Index index = n;
        Index reversed = 0;
        for (int bit = 0; bit < FFT_STAGES; bit++) reversed[FFT_STAGES - 1 - bit] = index[bit];
        const Part part = round_shift<COEFFICIENT_FRACTION>(
            multiply(windows.read(), look_up<COEFFICIENT_W>(WINDOW, index)));
        for (int bank = 0; bank < 2; bank++) {
            if (bank != bank_of(reversed)) continue;
            if (n < FFT_POINTS)
                store(real[bank], reversed >> 1, part);
            else
                store(imag[bank], reversed >> 1, part);
        }
    }
}

// In place. A stage touches each point once, and its pipeline drains before the next stage starts.
static void transform(Banks &real, Banks &imag) {
#pragma HLS INLINE
    for (int stage = 0; stage < FFT_STAGES; stage++) {
#pragma HLS LOOP_FLATTEN off
        for (int n = 0; n < BINS; n++) {
#pragma HLS LOOP_FLATTEN off
#pragma HLS PIPELINE II=1
#pragma HLS DEPENDENCE variable=real inter false
#pragma HLS DEPENDENCE variable=imag inter false
            DMF_CLOCK("butterfly", n);
            const int reach = 1 << stage, within = n & (reach - 1);
            const Index a = 2 * (n - within) + within, b = a | reach;
            const bool swapped = bank_of(a);
            const Index address_0 = (swapped ? b : a) >> 1, address_1 = (swapped ? a : b) >> 1;
            const Part real_0 = load(real[0], address_0), real_1 = load(real[1], address_1);
            const Part imag_0 = load(imag[0], address_0), imag_1 = load(imag[1], address_1);
            const Part a_real = swapped ? real_1 : real_0, b_real = swapped ? real_0 : real_1;
            const Part a_imag = swapped ? imag_1 : imag_0, b_imag = swapped ? imag_0 : imag_1;

            const int turn = within << (FFT_STAGES - 1 - stage);
            const auto cosine = look_up<COEFFICIENT_W>(TWIDDLE_REAL, turn),
                       sine = look_up<COEFFICIENT_W>(TWIDDLE_IMAG, turn);
            using Product = ap_int<POINT_W + COEFFICIENT_W>;
            const Part turned_real =
                round_shift<COEFFICIENT_FRACTION>(Product(multiply(b_real, cosine) - multiply(b_imag, sine)));
            const Part turned_imag =
                round_shift<COEFFICIENT_FRACTION>(Product(multiply(b_real, sine) + multiply(b_imag, cosine)));

            const Part sum_real = a_real + turned_real, difference_real = a_real - turned_real;
            const Part sum_imag = a_imag + turned_imag, difference_imag = a_imag - turned_imag;
            store(real[0], address_0, swapped ? difference_real : sum_real);
            store(real[1], address_1, swapped ? sum_real : difference_real);
            store(imag[0], address_0, swapped ? difference_imag : sum_imag);
            store(imag[1], address_1, swapped ? sum_imag : difference_imag);
        }
    }
}

static Power squared_part(const Banks &parts, Index index) {
#pragma HLS INLINE
    const Part part_0 = load(parts[0], index >> 1), part_1 = load(parts[1], index >> 1);
    const ap_int<BIN_W> part = saturate<BIN_W>(round_shift<BIN_SHIFT>(bank_of(index) ? part_1 : part_0));
    return multiply(part, part);
}

// Bin k on even clocks and bin -k on odd ones. No power is zero, so that each has a logarithm.
static void take_powers(const Banks &real, const Banks &imag, Power (&powers)[BINS], Total &total,
                        Power &peak) {
#pragma HLS INLINE
    Power held = 0;
    for (int n = 0; n < FFT_POINTS; n++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("power", n);
        const Index index = n % 2 ? FFT_POINTS - n / 2 : n / 2;
        const Power energy = squared_part(real, index) + squared_part(imag, index), power = held + energy + 1;
        held = energy;
        if (n % 2) {
            store(powers, n / 2, power);
            total += power;
            peak = larger(peak, power);
        }
    }
}

static SpectralSums sum_powers(const Power (&powers)[BINS], Total total, Power peak) {
#pragma HLS INLINE
    using Share = ap_int<SHARE_W + 1>;
    DMF_CLOCK("total", 0);
    const ap_uint<6> shift = larger(bit_length(total), ap_uint<6>(SHARE_W)) - SHARE_W;
    ap_uint<SHARE_W + 10> scaled = 0;
    for (int bit = 0; bit < 10; bit++) {
#pragma HLS UNROLL
        if (ROLL_OFF_PER_1024 >> bit & 1) scaled += total >> shift << bit;
    }
    const Share roll_off_share = scaled >> 10;
    ap_int<2 * (FFT_STAGES - 1)> distance_squared = BINS * BINS / 4;
    SpectralSums sums;
    sums.log_total = log2_of(total);
    Index lowest = BINS, highest = 0;
    for (int bin = 0; bin < BINS; bin++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("shape", bin);
        const Power power = load(powers, bin);
        const Share share = power >> shift;
        const Log log = log2_of(power);
        const ap_int<FFT_STAGES - 1> distance = bin - BINS / 2;
        sums.shares += share;
        sums.first_moment += multiply(share, distance);
        sums.second_moment += multiply(share, distance_squared);
        distance_squared += distance + distance + 1;
        sums.weighted_logs += multiply(share, log);
        sums.logs += log;
        if (sums.shares < roll_off_share) sums.roll_off++;
        if (power + power >= peak) {
            lowest = smaller(lowest, Index(bin));
            highest = bin;
        }
    }
    sums.bandwidth = highest - lowest + 1;
    return sums;
}

static void spectrum(hls::stream<Value> &windows, hls::stream<SpectralSums> &segments) {
    Banks real, imag;
    Power powers[BINS];
#pragma HLS ARRAY_PARTITION variable=real type=complete dim=1
#pragma HLS ARRAY_PARTITION variable=imag type=complete dim=1
#pragma HLS BIND_STORAGE variable=real type=ram_s2p impl=bram
#pragma HLS BIND_STORAGE variable=imag type=ram_s2p impl=bram
#pragma HLS BIND_STORAGE variable=powers type=ram_s2p impl=bram
    for (int segment = 0; segment < SEGMENTS; segment++) {
        Total total = 0;
        Power peak = 0;
        load_windows(windows, real, imag);
        transform(real, imag);
        take_powers(real, imag, powers, total, peak);
        segments.write(sum_powers(powers, total, peak));
    }
}

} // namespace dmf
