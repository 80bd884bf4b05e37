"""The passes after register assignment: short forms, the memory model, waits, hazards and branch distances."""
