// The paper's network in C++, with the ports that Vitis writes.
module dmf_paper_network #(
    parameter int LATENCY = 4544
) (
    input logic ap_clk,
    input logic ap_rst_n,
    input logic [dmf_formats_pkg::VALUE_WORD_W-1:0] s_axis_TDATA,
    input logic s_axis_TVALID,
    output logic s_axis_TREADY,
    output logic [dmf_formats_pkg::VALUE_WORD_W-1:0] m_axis_TDATA,
    output logic m_axis_TVALID,
    input logic m_axis_TREADY
);
  dmf_kernel_binding #("dmf_paper_network", $bits(s_axis_TDATA), $bits(m_axis_TDATA), LATENCY, -1) timed (.*);
endmodule
