# Stands in for `vitis-run --mode hls --tcl FILE`. It runs the script against commands that check their
# order and their files, and writes reports in Vitis's layout. $STAND_IN_FAULT is "<kernel> <fault>".
# Each run adds its kernel's name to ../runs.txt.
if {[lrange $argv 0 2] ne {--mode hls --tcl} || $argc != 4} {error "bad arguments: $argv"}

proc has_fault {fault} {expr {$::env(STAND_IN_FAULT) eq "$::top $fault"}}
proc write {path text} {
    file mkdir [file dirname $path]
    set out [open $path w]
    puts $out $text
    close $out
}
proc open_project {reset name} {set ::project $name}
proc set_top {name} {
    set ::top $name
    set runs [open ../runs.txt a]
    puts $runs $name
    close $runs
}
proc add_files {args} {
    set is_bench [expr {[lindex $args 0] eq "-tb"}]
    if {![file exists [lindex $args $is_bench]]} {error "no such file: $args"}
}
proc open_solution {reset name args} {set ::solution $::project/$name}
proc set_part {part} {
    if {[has_fault part]} {puts "ERROR: \[HLS 200-1023\] Part '$part' is not installed."; exit 1}
    set ::part $part
}
proc create_clock {flag period args} {set ::period $period}
proc config_compile {args} {set ::solution}
proc config_rtl {args} {set ::solution}
proc csim_design {args} {
    puts "ld: libm.so.6: unknown type \[0x13\] section `.relr.dyn'"
    puts "ERROR: \[SIM 211-100\] 'csim_design' failed: compilation error(s)."
    exit 1
}

proc report {module period latency interval loops} {
    write $::solution/syn/report/${module}_csynth.xml "<profile>
<UserAssignments><Part>$::part</Part><TargetClockPeriod>$::period</TargetClockPeriod></UserAssignments>
<PerformanceEstimates>
<SummaryOfTimingAnalysis><unit>ns</unit><EstimatedClockPeriod>$period</EstimatedClockPeriod></SummaryOfTimingAnalysis>
<SummaryOfOverallLatency><Worst-caseLatency>$latency</Worst-caseLatency><Interval-max>$interval</Interval-max></SummaryOfOverallLatency>
<SummaryOfLoopLatency>$loops</SummaryOfLoopLatency>
</PerformanceEstimates>
<AreaEstimates><Resources><DSP>77</DSP><LUT>1234</LUT></Resources>
<AvailableResources><DSP>2520</DSP></AvailableResources></AreaEstimates></profile>"
}
proc csynth_design {} {
    if {[has_fault error]} {puts "ERROR: \[HLS 200-70\] Synthesizability check failed."; exit 1}
    set period [expr {[has_fault clock] ? 12.5 : 2.25}]
    set interval [expr {[has_fault interval] ? 2 : 1}]
    set latency [dict get {dmf_fir 11 dmf_features 60900 dmf_predictor 1400 dmf_paper_network 4500} $::top]
    regexp "^$::top latency (.*)" $::env(STAND_IN_FAULT) -> latency
    set call 60012
    regexp "^$::top call (.*)" $::env(STAND_IN_FAULT) -> call
    if {$::top eq "dmf_fir"} {
        report $::top $period $latency $interval ""
    } else {
        report $::top $period $latency $call ""
        report inner_Pipeline_LOOP $period 514 514 "<LOOP><TripCount>512</TripCount><PipelineII>$interval</PipelineII></LOOP>"
    }
    if {[has_fault report]} {write $::solution/syn/report/${::top}_csynth.xml "<profile>"}
}
proc export_design {args} {
    if {![has_fault export]} {write $::solution/impl/ip/component.xml $args}
}

source [lindex $argv 3]
