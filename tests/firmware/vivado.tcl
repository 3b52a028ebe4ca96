# Stands in for Vivado and for ADI's helper procedures. It runs the script that is its last argument and
# logs each call to calls.tsv. Any other command is an error, as is a file that is not there.
# ADI's block designs, where they are the real ones, run too: their calls are logged as "adi".

set log [open calls.tsv w]
set author dmf
set sys_zynq 2

proc record {name args} {
  puts $::log [join [list $::author $name {*}[lmap word $args {join $word}]] \t]
  return [lindex $args end]
}

foreach name {
  create_bd_cell update_compile_order set_property get_files get_clocks get_pins set_max_delay
  ad_ip_instance ad_connect ad_cpu_interconnect ad_mem_hp2_interconnect ad_cpu_interrupt
  apply_bd_automation create_bd_port get_bd_cells get_bd_nets ad_ip_parameter ad_dacfifo_create
  ad_mem_hp0_interconnect ad_mem_hp1_interconnect ad_mem_hp3_interconnect ad_xcvrcon ad_xcvrpll
  adi_axi_jesd204_rx_create adi_axi_jesd204_tx_create adi_tpl_jesd204_rx_create adi_tpl_jesd204_tx_create
  sysid_gen_sys_init_file
} {
  interp alias {} $name {} record $name
}

rename source plain_source
proc source {path} {
  if {![file exists $path]} {error "no script $path"}
  if {[regexp {/(adi_project_xilinx|adi_board|adi_pd|jesd204|dacfifo_bd)\.tcl$} $path]} return
  set caller $::author
  if {[string match $::env(ADI_HDL_DIR)/* $path]} {set ::author adi}
  uplevel 1 [list plain_source $path]
  set ::author $caller
}

proc add_files {option files} {
  foreach path $files {
    if {![file isfile $path]} {error "no file $path"}
    record add_files [file tail $path]
  }
}

proc adi_project {name mode parameters} {
  global ad_hdl_dir sys_zynq
  set mem_init_sys_file_path .
  array set ad_project_params $parameters
  record adi_project $name
  source system_bd.tcl
}

proc adi_project_files {name files} {
  add_files -norecurse $files
}

proc adi_project_run {name} {
  source crossings.xdc
  file mkdir $name.sdk
  if {[info exists ::env(MISS_TIMING)]} {
    close [open $name.sdk/system_top_bad_timing.xsa w]
    error "timing is not met"
  }
  close [open $name.sdk/system_top.xsa w]
}

source [lindex $argv end]
close $log
