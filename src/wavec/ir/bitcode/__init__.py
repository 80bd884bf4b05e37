"""Reads the bitcode of LLVM 15 to 22, as its document "LLVM Bitcode File Format" describes it."""
