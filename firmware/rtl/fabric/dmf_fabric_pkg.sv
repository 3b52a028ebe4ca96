// The words that cross between the registers' clock and the ADC's. Each crosses whole.
package dmf_fabric_pkg;
  import dmf_formats_pkg::*;

  localparam int TAP_ENTRIES = LANES * ROWS + FEEDBACK_TAPS;
  localparam int TAP_INDEX_W = 9;
  localparam int WEIGHTS_INDEX_W = 9;  // of the canceller's pairs of weights
  localparam int PAIRED_WEIGHT_W = 12;

  typedef struct packed {
    logic [1:0] mode;
    logic [1:0] qam;
    logic own_preamble;
    logic [511:0] preamble;
  } settings_t;

  typedef struct packed {logic restart, latch, clear, rearm, load;} actions_t;

  // The status echoes `serial`, which tells news from before a command from news from after it.
  typedef struct packed {
    logic [2:0] serial;
    actions_t   actions;
    settings_t  settings;
  } command_t;

  typedef struct packed {logic fir_error, prediction_late, overflow, lock_lost, sample_gap;} events_t;

  typedef struct packed {
    logic locked;
    logic [1:0] tap_source;
    logic flipped;
    logic [31:0] solutions;
    logic [31:0] solver_error;
    logic [31:0] error_power;
    logic [15:0] clock_rate;
    logic canceller_loaded;
    logic canceller_active;
    logic [31:0] error_before;
    logic [31:0] error_after;
  } tracking_t;

  typedef struct packed {
    logic [2:0] serial;
    logic busy, in_reset;
    events_t events;  // all since the last status
    tracking_t tracking;
  } status_t;

  typedef struct packed {
    logic [63:0] bits, bit_errors, dropped, unbroken, lost;
    logic [31:0] frame_period, capture_period;
  } counts_t;
endpackage
