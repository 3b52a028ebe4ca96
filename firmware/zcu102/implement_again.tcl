# Places and routes once more, in a project that system_project.tcl has synthesised.
# It leaves the same files as ADI's adi_project_run does.

open_project dmf_zcu102.xpr
reset_run impl_1
set_property strategy $::env(DMF_STRATEGY) [get_runs impl_1]
launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
open_run impl_1

report_timing_summary -warn_on_violation -file timing_impl.log
set is_met [string match "*All user specified timing constraints are met*" [report_timing_summary -return_string]]
file mkdir dmf_zcu102.sdk
set platform [expr {$is_met ? "system_top.xsa" : "system_top_bad_timing.xsa"}]
write_hw_platform -fixed -force -include_bit -file dmf_zcu102.sdk/$platform
