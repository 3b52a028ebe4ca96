"""Many captures through several receivers, into a table."""
