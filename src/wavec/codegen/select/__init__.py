"""From the word graph to machine SSA."""
