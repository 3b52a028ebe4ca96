"""Speed and the slow evidence. Run from a checkout."""
