# ADI's DAQ3 project for the ZCU102, with the dmf core added. firmware/bitstream.py lays out the folder
# that this runs in. ADI's top level and pin constraints are used as they are: the core adds no pin.

source [file join $::env(ADI_HDL_DIR) scripts adi_env.tcl]
source $ad_hdl_dir/projects/scripts/adi_project_xilinx.tcl
source $ad_hdl_dir/projects/scripts/adi_board.tcl

# Two converters on four lanes give the four samples per clock that the core takes.
# ADI's scripts choose the part from the name's ending, and source system_bd.tcl from this folder.
adi_project dmf_zcu102 0 {
  RX_JESD_M 2  RX_JESD_L 4  RX_JESD_S 1
  TX_JESD_M 2  TX_JESD_L 4  TX_JESD_S 1
}

adi_project_files dmf_zcu102 [list \
  $ad_hdl_dir/library/common/ad_iobuf.v \
  $ad_hdl_dir/projects/common/zcu102/zcu102_system_constr.xdc \
  $ad_hdl_dir/projects/daq3/common/daq3_spi.v \
  $ad_hdl_dir/projects/daq3/zcu102/system_constr.xdc \
  $ad_hdl_dir/projects/daq3/zcu102/system_top.v \
  crossings.xdc]

# The core is a black box while the top level is synthesised, and the clocks come from other files.
set_property -dict {USED_IN_SYNTHESIS false PROCESSING_ORDER LATE} [get_files crossings.xdc]

# A ROM whose file is not found is only a warning, and would leave a network without its weights.
set_msg_config -id {Synth 8-4445} -new_severity ERROR
set_property strategy $::env(DMF_STRATEGY) [get_runs impl_1]

adi_project_run dmf_zcu102
