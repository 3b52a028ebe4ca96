"""`make faults`: how many faults, drawn at random over the RTL and the kernels, the benches catch."""
