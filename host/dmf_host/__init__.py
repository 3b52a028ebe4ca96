"""The board client, the virtual board and the loopback test."""
