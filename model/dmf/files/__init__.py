"""Captures, symbols, channel responses, links and models on disk."""
