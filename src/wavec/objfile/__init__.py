"""Kernel descriptors, metadata and ELF code objects."""
