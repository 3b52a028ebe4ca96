"""The HLS kernels, the hls4ml network and the Vitis driver."""
