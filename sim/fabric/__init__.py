"""Benches for the registers, clock crossings, PRBS checker and symbol output."""
