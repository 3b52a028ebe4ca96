"""The default receiver with --fixed: the golden model of the hardware."""
