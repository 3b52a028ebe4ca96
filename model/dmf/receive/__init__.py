"""From samples to symbols, in NumPy and Numba."""
