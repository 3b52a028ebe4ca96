"""Training and quantisation. Needs torch."""
