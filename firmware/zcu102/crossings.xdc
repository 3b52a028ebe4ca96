# Every path between the core's two clocks ends at a register named *_caught (dmf_crossing.sv).
# Each may take one ADC clock, so a word is still well before its handshake says so.
# Any other path between the clocks is left as it is, and so fails timing.

set dmf_bus_clock [get_clocks -of_objects [get_pins i_system_wrapper/system_i/dmf_core/s_axi_aclk]]
set dmf_adc_clock [get_clocks -of_objects [get_pins i_system_wrapper/system_i/dmf_core/adc_clk]]
set dmf_caught [get_pins -hierarchical -filter {NAME =~ */dmf_core/*_caught_reg*/D}]

set_max_delay -datapath_only -from $dmf_bus_clock -through $dmf_caught -to $dmf_adc_clock ${adc_period_ns}
set_max_delay -datapath_only -from $dmf_adc_clock -through $dmf_caught -to $dmf_bus_clock ${adc_period_ns}
