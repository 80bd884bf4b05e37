"""LLVM IR: types, values, reader, printer and verifier."""
