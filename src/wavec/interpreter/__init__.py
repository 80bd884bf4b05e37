"""Runs LLVM IR as a GPU would, and compares machine code with it. It shares nothing with the code generator."""
