"""Register assignment, spilling and the copies that they need."""
