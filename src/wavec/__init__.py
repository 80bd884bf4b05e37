"""An AMD GPU compiler: LLVM IR in, HSA code objects out."""
