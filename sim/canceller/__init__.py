"""The canceller alone, against its golden model."""
