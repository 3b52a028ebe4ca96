"""The default receiver: how it finds an equaliser at a preamble."""
