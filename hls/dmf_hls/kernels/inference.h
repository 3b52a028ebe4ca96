// From a stream of features to the outputs of the hls4ml network, whose own ports are too wide for a stream.
#pragma once

#include "arithmetic.h"
#include "kernel.h"
#include "model.h"
#include "network/network.h"

namespace dmf {

using Output = ap_int<OUTPUT_W>;

// Subtracts, clamps and shifts. The rest of a feature's scale is in the first layer's weights.
static ap_int<INPUT_W> standardise(ap_int<FEATURE_W> value, int feature) {
#pragma HLS INLINE
    using Wide = ap_int<FEATURE_W + 1 + STANDARDISE_GAIN_BITS>;
    const Wide centred = value - look_up<FEATURE_W>(FEATURE_MEANS, feature);
    const Wide limit = look_up<FEATURE_W>(FEATURE_LIMITS, feature);
    const Wide clamped = smaller(larger(centred, Wide(-limit)), limit);
    return clamped << STANDARDISE_GAIN_BITS >> ap_uint<5>(look_up<6>(FEATURE_SHIFTS, feature));
}

static void infer(hls::stream<InWord> &features, result_t (&results)[OUTPUT_COUNT]) {
#pragma HLS INLINE
    input_t inputs[FEATURE_COUNT];
#pragma HLS ARRAY_RESHAPE variable=inputs type=complete dim=0
    for (int feature = 0; feature < FEATURE_COUNT; feature++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("standardise", feature);
        input_t input = 0;
        input.range() = standardise(features.read(), feature);
        inputs[feature] = input;
    }
    DMF_COUNT(last_input());
    network(inputs, results);
}

static Output code_of(result_t result) {
#pragma HLS INLINE
    return ap_uint<OUTPUT_W>(result.range());
}

#ifndef __SYNTHESIS__
void reset_kernel() {}
#endif

} // namespace dmf
