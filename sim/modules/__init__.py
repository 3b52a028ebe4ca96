"""A quick bench for each module of the RTL, against its golden model."""
