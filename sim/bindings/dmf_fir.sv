// The FIR's C++, with the ports that Vitis writes.
module dmf_fir #(
    parameter int LATENCY = 16
) (
    input logic ap_clk,
    input logic ap_rst_n,
    input logic [dmf_formats_pkg::FIR_IN_W-1:0] s_axis_TDATA,
    input logic s_axis_TVALID,
    output logic s_axis_TREADY,
    output logic [dmf_formats_pkg::FIR_OUT_W-1:0] m_axis_TDATA,
    output logic m_axis_TVALID,
    input logic m_axis_TREADY
);
  dmf_kernel_binding #("dmf_fir", $bits(s_axis_TDATA), $bits(m_axis_TDATA), LATENCY, 0) timed (.*);
endmodule
