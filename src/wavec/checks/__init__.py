"""The static checker: missing waits, hazards and wrong descriptors in any compiler's machine code."""
