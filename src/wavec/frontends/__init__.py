"""The glue behind `wavec.triton` and `wavec.tinygrad`."""
