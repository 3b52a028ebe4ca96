"""Figures of merit. Scoring sees only a receiver's output, its frames and the known symbols."""
