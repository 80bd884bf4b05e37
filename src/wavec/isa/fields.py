"""Checked conversion of operands to the bits of an instruction word."""

from __future__ import annotations

from typing import NoReturn

from librt.strings import BytesWriter, write_u32_le

from wavec.errors import InternalError
from wavec.isa.instruction import (
    EXEC,
    EXEC_HI,
    FLAT_SCRATCH,
    NULL,
    TAKES_AGPR,
    TAKES_SGPR,
    TAKES_VGPR,
    TTMP0,
    VCC,
    XNACK_MASK,
    Instruction,
)
from wavec.isa.table import CODES, InstructionSet


def refuse(isa: InstructionSet, inst: Instruction, reason: str) -> NoReturn:
    raise InternalError(f"cannot encode {inst.op.mnemonic} for {isa.target.name}: {reason}")


def emit(out: BytesWriter, word: int) -> None:
    write_u32_le(out, word)


def field(isa: InstructionSet, inst: Instruction, code: int, kinds: int, size: int) -> int:
    """The nine bits that name an operand of one of these kinds; 0 for a slot without a size."""
    if size == 0:
        if code >= 0:
            refuse(isa, inst, "it has an operand too many")
        return 0
    if code < 0 or code >= CODES:
        refuse(isa, inst, "an operand is missing")
    kind = isa.kinds[code] & kinds
    if kind == 0:
        refuse(isa, inst, f"an operand is of a kind that its place does not take (code {code})")
    if size > 1:
        if kind & (TAKES_VGPR | TAKES_AGPR):
            if (code & 255) + size > 256 or (code & 1 and isa.unified_registers):
                refuse(isa, inst, "a vector register tuple is misaligned or out of range")
        elif kind == TAKES_SGPR and not _starts_scalar_tuple(isa, code, size):
            refuse(isa, inst, "a scalar register tuple is misaligned or out of range")
    return isa.hardware_codes[code]


def _starts_scalar_tuple(isa: InstructionSet, code: int, size: int) -> bool:
    if code < VCC:
        return code & (1 if size == 2 else 3) == 0 and code + size <= isa.sgprs
    if TTMP0 <= code < TTMP0 + 16:
        return code & (1 if size == 2 else 3) == 0 and code + size <= TTMP0 + 16
    if size > 2:
        return False
    if code >= FLAT_SCRATCH:
        return code == FLAT_SCRATCH or code == XNACK_MASK
    return code == VCC or code == EXEC or code == NULL or code > EXEC_HI


def register_field(isa: InstructionSet, inst: Instruction, code: int, kinds: int, size: int) -> int:
    """The eight bits of a vector register, or the seven of a scalar one that can be written."""
    bits = field(isa, inst, code, kinds & (TAKES_VGPR | TAKES_AGPR | TAKES_SGPR), size)
    if EXEC_HI < bits < 256:
        refuse(isa, inst, "a read-only value stands where a register must")
    return bits & 255


def source_field(isa: InstructionSet, inst: Instruction, slot: int, code: int) -> int:
    """Of an ALU instruction."""
    op = inst.op
    if slot < len(op.src_sizes):
        return field(isa, inst, code, op.src_kinds[slot], op.src_sizes[slot])
    return field(isa, inst, code, 0, 0)


def dst_field(isa: InstructionSet, inst: Instruction) -> int:
    return register_field(isa, inst, inst.dst, inst.op.dst_kinds, inst.op.dst_size)
