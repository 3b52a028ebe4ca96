"""The receivers themselves. Each writes symbols to a timeline, and none can see its score."""
