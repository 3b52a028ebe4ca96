"""The integer model of the whole receiver core. docs/core.md describes the algorithm."""
