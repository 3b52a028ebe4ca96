// What every kernel builds on. All multiplies and RAM accesses go through here, so that C simulation can
// count them; in synthesis these are plain operators.
#pragma once

#include <ap_int.h>

#ifdef DMF_TALLY
#include "tally.h"
#define DMF_COUNT(event) dmf::tally().event
#else
#define DMF_COUNT(event)
#endif

// Opens one clock of a pipelined loop. The pipeline fills anew when `iteration` is zero.
#define DMF_CLOCK(loop, iteration) DMF_COUNT(clock(loop, (iteration) == 0))

namespace dmf {

template <int A, int B> ap_int<A + B> multiply(ap_int<A> a, ap_int<B> b) {
#pragma HLS INLINE
    DMF_COUNT(multiply(A, B));
    return a * b;
}

template <class T, int DEPTH> T load(const T (&ram)[DEPTH], unsigned address) {
#pragma HLS INLINE
    DMF_COUNT(read(ram, DEPTH, T::width));
    return ram[address];
}

template <class T, int DEPTH> void store(T (&ram)[DEPTH], unsigned address, const T &value) {
#pragma HLS INLINE
    DMF_COUNT(write(ram, DEPTH, T::width));
    ram[address] = value;
}

// Tables are arrays of int, which g++ compiles quickly; Vitis trims a ROM to the bits that it uses.
template <int W, int DEPTH> ap_int<W> look_up(const int (&rom)[DEPTH], unsigned address) {
#pragma HLS INLINE
    DMF_COUNT(read(rom, DEPTH, W));
    return rom[address];
}

// Drops BITS fraction bits, rounding half up. A negative BITS adds fraction bits.
template <int BITS, int W> ap_int<(W > BITS ? W - BITS : 0) + 1> round_shift(ap_int<W> value) {
#pragma HLS INLINE
    constexpr int UP = BITS > 0 ? 0 : 1 - BITS, DOWN = BITS > 0 ? BITS - 1 : 0;
    const ap_int<W + UP> halves = ap_int<W + UP>(value) << UP >> DOWN;
    return (halves + ap_uint<1>(1)) >> 1;
}

template <int TO, int W> ap_int<TO> saturate(ap_int<W> value) {
#pragma HLS INLINE
    constexpr int HIGHEST = (1 << (TO - 1)) - 1;
    if (value > HIGHEST) return HIGHEST;
    if (value < -HIGHEST - 1) return -HIGHEST - 1;
    return value;
}

template <int W> ap_uint<W> magnitude(ap_int<W> value) {
#pragma HLS INLINE
    return value < 0 ? ap_uint<W>(-value) : ap_uint<W>(value);
}

template <class T> T larger(T a, T b) {
#pragma HLS INLINE
    return a > b ? a : b;
}

template <class T> T smaller(T a, T b) {
#pragma HLS INLINE
    return a < b ? a : b;
}

template <int W> ap_uint<6> bit_length(ap_uint<W> value) {
#pragma HLS INLINE
    static_assert(W < 64, "the length must fit six bits");
    return W - value.countLeadingZeros();
}

// Value `index` of the field at `offset` in a stream word.
template <class T, int W> T field(const ap_uint<W> &word, int offset, int index = 0) {
#pragma HLS INLINE
    return ap_uint<T::width>(word >> (offset + index * T::width));
}

template <class T, int W> void set_field(ap_uint<W> &word, int offset, const T &value, int index = 0) {
#pragma HLS INLINE
    const int low = offset + index * T::width;
    word.range(low + T::width - 1, low) = ap_uint<T::width>(value);
}

} // namespace dmf
