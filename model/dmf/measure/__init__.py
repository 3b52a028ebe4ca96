"""EVM, BER, oracles, sweeps and plots."""
