"""`wavec explain`: why a kernel has its occupancy and its spills, and what to change."""
