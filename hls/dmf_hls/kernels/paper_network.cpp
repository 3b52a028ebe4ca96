// The paper's network. One call takes the features and yields the deformation: all of I, then all of Q.
#include "inference.h"

void dmf_paper_network(hls::stream<InWord> &s_axis, hls::stream<OutWord> &m_axis) {
#pragma HLS INTERFACE mode=axis port=s_axis
#pragma HLS INTERFACE mode=axis port=m_axis
#pragma HLS INTERFACE mode=ap_ctrl_none port=return
    using namespace dmf;
    result_t results[OUTPUT_COUNT];
#pragma HLS ARRAY_PARTITION variable=results type=complete
    infer(s_axis, results);
    for (int n = 0; n < OUTPUT_COUNT; n++) {
#pragma HLS PIPELINE II=1
        DMF_CLOCK("output", n);
        m_axis.write(ap_int<VALUE_WORD_W>(code_of(results[n])));
    }
}
