# The core listens to ADC channel 0 beside ADI's capture path, which keeps working.
# firmware/overlay.py fills in the addresses and the interrupt, here and in dmf.dtso.

source $ad_hdl_dir/projects/daq3/zcu102/system_bd.tcl

add_files -norecurse [glob rtl/*]
update_compile_order -fileset sources_1
create_bd_cell -type module -reference dmf_cell dmf_core

ad_connect util_daq3_xcvr/rx_out_clk_0 dmf_core/adc_clk
ad_connect axi_ad9680_jesd_rstgen/peripheral_aresetn dmf_core/adc_resetn
ad_connect axi_ad9680_tpl_core/adc_valid_0 dmf_core/adc_valid
ad_connect axi_ad9680_tpl_core/adc_data_0 dmf_core/adc_data

# From a stream (type 1) to memory (type 0).
ad_ip_instance axi_dmac dmf_dma {
  DMA_TYPE_SRC 1
  DMA_TYPE_DEST 0
  DMA_DATA_WIDTH_SRC 32
  DMA_DATA_WIDTH_DEST 64
  AXI_SLICE_SRC 1
  AXI_SLICE_DEST 1
  MAX_BYTES_PER_BURST 256
  FIFO_SIZE 32
  CYCLIC 0
  DMA_2D_TRANSFER 0
  SYNC_TRANSFER_START 0
}

ad_connect util_daq3_xcvr/rx_out_clk_0 dmf_dma/s_axis_aclk
ad_connect dmf_core/dma_valid dmf_dma/s_axis_valid
ad_connect dmf_core/dma_data dmf_dma/s_axis_data
ad_connect dmf_core/dma_ready dmf_dma/s_axis_ready
ad_connect dmf_core/dma_active dmf_dma/s_axis_xfer_req
ad_connect sys_dma_resetn dmf_dma/m_dest_axi_aresetn

# These also connect each cell's bus clock and reset. The first HP2 call enables the port.
ad_cpu_interconnect ${core_address} dmf_core
ad_cpu_interconnect ${dma_address} dmf_dma
ad_mem_hp2_interconnect sys_dma_clk sys_ps7/S_AXI_HP2
ad_mem_hp2_interconnect sys_dma_clk dmf_dma/m_dest_axi
ad_cpu_interrupt ps-${dma_interrupt} mb-${dma_interrupt} dmf_dma/irq
