"""Benches that hold each HLS kernel to its golden model."""
