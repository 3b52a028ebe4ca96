# Stands in for Vivado and for ADI's helper procedures. It runs the script that is its last argument and
# logs each call to calls.tsv. Any other command is an error, as is a file that is not there.
# ADI's block designs, where they are the real ones, run too: their calls are logged as "adi".
# $VIVADO_FAULT names what goes wrong, and $VIVADO_SAYS is a line for a run's log.

if {$argv eq "-version"} {puts "vivado v$::env(VIVADO_RELEASE) (64-bit)"; exit}
set log [open calls.tsv w]
fconfigure $log -buffering line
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
  sysid_gen_sys_init_file get_runs set_msg_config wait_on_run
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

proc write {path text} {
  file mkdir [file dirname $path]
  set out [open $path w]
  puts $out $text
  close $out
}

proc run_step {run} {
  record run $run
  set said [expr {$::env(VIVADO_FAULT) in [list $run "$run warns"] ? $::env(VIVADO_SAYS) : ""}]
  write dmf_zcu102.runs/$run/runme.log $said
  if {$::env(VIVADO_FAULT) eq $run} {
    write vivado.log "ERROR: \[Common 17-69\] Command failed: Run '$run' failed"
    exit 1
  }
}

proc open_project {path} {if {![file exists $path]} {error "no project $path"}}
proc reset_run {run} {file delete -force dmf_zcu102.runs/$run}
proc launch_runs {run args} {
  if {[file exists dmf_zcu102.runs/$run]} {error "$run needs to be reset"}
  run_step $run
}
proc open_run {run} {if {![file exists dmf_zcu102.runs/$run]} {error "$run has not run"}}
proc write_hw_platform {args} {close [open [lindex $args end] w]}
proc report_timing_summary {args} {
  if {$::env(VIVADO_FAULT) eq "timing"} {return "Timing constraints are not met."}
  return "All user specified timing constraints are met."
}

proc adi_project_run {name} {
  write $name.xpr ""
  write vivado.log "# set_msg_config -id {Synth 8-4445} -new_severity ERROR"
  launch_runs synth_1
  write timing_synth.log ""
  source crossings.xdc
  launch_runs impl_1
  file mkdir $name.sdk
  if {$::env(VIVADO_FAULT) eq "timing"} {
    write_hw_platform $name.sdk/system_top_bad_timing.xsa
    error "timing is not met"
  }
  write_hw_platform $name.sdk/system_top.xsa
}

source [lindex $argv end]
close $log
