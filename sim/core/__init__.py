"""Benches that hold the whole receiver, through `dmf_top`, to the golden model."""
