"""From IR to the word graph."""
