"""cocotb benches, and the runner that builds them on Verilator."""
