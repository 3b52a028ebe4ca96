// Puts a kernel's C++ behind the stream ports that Vitis would give it. See binding.cpp for the timing.
// +<NAME>_library=FILE names the compiled kernel, and +<NAME>_latency=N replaces LATENCY.
module dmf_kernel_binding #(
    parameter string NAME = "",
    parameter int IN_W = 32,
    parameter int OUT_W = 32,
    parameter int LATENCY = 1,  // clocks from a call's last input to its last output
    parameter int RECOVERY = 0  // clocks without input after a call; -1 is until its outputs have left
) (
    input logic ap_clk,
    input logic ap_rst_n,
    input logic [IN_W-1:0] s_axis_TDATA,
    input logic s_axis_TVALID,
    output logic s_axis_TREADY,
    output logic [OUT_W-1:0] m_axis_TDATA,
    output logic m_axis_TVALID,
    input logic m_axis_TREADY
);
  localparam int WORD_W = 256;

  import "DPI-C" function chandle dmf_binding_open(
    input string path, input int latency, input int recovery
  );
  import "DPI-C" function void dmf_binding_clock(
    input chandle binding, input bit reset, input bit taken, input bit [WORD_W-1:0] in_word,
    input bit given, output bit ready, output bit valid, output bit [WORD_W-1:0] out_word
  );

  chandle binding;

  initial begin
    string path;
    int latency;
    if (!$value$plusargs({NAME, "_library=%s"}, path)) $fatal(1, "give +%s_library=FILE", NAME);
    if (!$value$plusargs({NAME, "_latency=%d"}, latency)) latency = LATENCY;
    binding = dmf_binding_open(path, latency, RECOVERY);
  end

  always_ff @(posedge ap_clk) begin
    bit ready, valid;
    /* verilator lint_off UNUSEDSIGNAL */
    bit [WORD_W-1:0] word;
    /* verilator lint_on UNUSEDSIGNAL */
    dmf_binding_clock(binding, !ap_rst_n, s_axis_TVALID && s_axis_TREADY, WORD_W'(s_axis_TDATA),
                      m_axis_TVALID && m_axis_TREADY, ready, valid, word);
    s_axis_TREADY <= ready;
    m_axis_TVALID <= valid;
    m_axis_TDATA  <= word[OUT_W-1:0];
  end
endmodule
