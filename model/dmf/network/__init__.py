"""The blind features, and the network that turns them into taps."""
