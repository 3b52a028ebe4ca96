// Plays a file into the kernel `KERNEL and writes what comes out to another, so that Python sleeps meanwhile.
// A line of stimulus.txt is one word in hexadecimal. The files open when `playing` rises and close when it falls.
module stream_bench #(
    parameter int IN_W  = 32,
    parameter int OUT_W = 32
) (
    input logic ap_clk,
    input logic ap_rst_n,
    input logic playing,
    input int idle_percent,  // of clocks that offer no word
    input int stall_percent,  // of clocks that take no output
    input int pause_every,  // words, after which no word is offered for PAUSE_CLOCKS; 0 for never
    input int wanted,  // outputs
    output logic done,
    output int refusals  // clocks on which an offered word was not taken
);
  localparam int PAUSE_CLOCKS = 64;

  logic [IN_W-1:0] s_axis_TDATA;
  logic [OUT_W-1:0] m_axis_TDATA;
  logic s_axis_TVALID, s_axis_TREADY, m_axis_TVALID, m_axis_TREADY;
  `KERNEL kernel (.*);

  int stimulus = 0, outputs = 0, sent, received, pause;
  logic exhausted;

  always @(posedge ap_clk) begin
    logic [IN_W-1:0] word;
    if (playing && stimulus == 0) begin
      stimulus = $fopen("stimulus.txt", "r");
      outputs  = $fopen("outputs.txt", "w");
      {sent, received, pause, exhausted, refusals} = '0;
    end else if (!playing && stimulus != 0) begin
      $fclose(stimulus);
      $fclose(outputs);
      stimulus = 0;
    end

    if (playing && m_axis_TVALID && m_axis_TREADY) begin
      $fdisplay(outputs, "%h", m_axis_TDATA);
      received++;
    end
    m_axis_TREADY <= $urandom % 100 >= stall_percent;

    if (playing && s_axis_TVALID && !s_axis_TREADY) begin
      refusals++;
    end else begin
      s_axis_TVALID <= 1'b0;
      s_axis_TDATA  <= ~s_axis_TDATA;
      if (pause > 0) begin
        pause--;
      end else if (playing && !exhausted && $urandom % 100 >= idle_percent) begin
        exhausted = $fscanf(stimulus, "%h", word) != 1;
        s_axis_TVALID <= !exhausted;
        s_axis_TDATA  <= word;
        sent++;
        if (pause_every > 0 && sent % pause_every == 0) pause = PAUSE_CLOCKS;
      end
    end
    done <= playing && exhausted && received >= wanted;
  end
endmodule
