"""The word graph: a function as operations on dwords and lane masks, between IR and machine code."""
