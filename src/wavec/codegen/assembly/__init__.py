"""Inline assembly, from its constraints to physical instructions."""
