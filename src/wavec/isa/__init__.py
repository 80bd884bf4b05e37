"""Instruction sets: opcode tables, encoder, decoder and assembly text."""
