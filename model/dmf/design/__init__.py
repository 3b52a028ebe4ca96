"""Choosing the fastest link that a channel can carry."""
