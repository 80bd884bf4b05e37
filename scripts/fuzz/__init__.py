"""Differential fuzzing of the compiler: see docs/verify.md."""
