"""Processors, their features, register budgets and occupancy."""
