"""The registers that an instruction's operand slots cover. Slots 0 to 3 are the sources."""

from __future__ import annotations

from typing import Final

from wavec.isa.instruction import (
    ADDR64,
    BRANCH,
    F16,
    FLAT,
    GLC,
    GLOBAL,
    IDXEN,
    MATRIX,
    MUBUF,
    NONE,
    OFFEN,
    READS_M0,
    SMEM,
    STORES,
    TAKES_INLINE,
    TAKES_LITERAL,
    TFE,
    TO_LDS,
    VOP1,
    VOP3P,
    VOPC,
    Instruction,
    Opcode,
)

DST: Final = 4
DST2: Final = 5
SLOTS: Final = 6

_SCALED_SIZES: Final = [8, 8, 6, 6, 4, 0, 0, 0]  # of an f8f6f4 operand, by format: fp8, bf8, fp6, bf6, fp4


def operand_code(inst: Instruction, slot: int) -> int:
    if slot < 2:
        return inst.src0 if slot == 0 else inst.src1
    if slot < DST:
        return inst.src2 if slot == 2 else inst.src3
    return inst.dst if slot == DST else inst.dst2


def set_operand(inst: Instruction, slot: int, code: int) -> None:
    if slot == 0:
        inst.src0 = code
    elif slot == 1:
        inst.src1 = code
    elif slot == 2:
        inst.src2 = code
    elif slot == 3:
        inst.src3 = code
    elif slot == DST:
        inst.dst = code
    else:
        inst.dst2 = code


def operand_size(inst: Instruction, slot: int) -> int:
    """The dwords read or written through the slot; 0 if it holds NONE. A constant has its operand's size."""
    return 0 if operand_code(inst, slot) == NONE else slot_size(inst, slot)


def slot_size(inst: Instruction, slot: int) -> int:
    """The dwords that the slot covers once it is filled, given `addressing`, `control` and a scalar address."""
    op = inst.op
    if slot == DST:
        return op.dst_size + 1 if inst.addressing & TFE else op.dst_size
    if slot == DST2:
        return op.dst2_size
    if slot >= len(op.src_sizes):
        return 0
    size = op.src_sizes[slot]
    format = op.format
    if format < VOP3P or size == 0:
        return size
    if slot == 0 and format == GLOBAL:
        return 2 if inst.src2 == NONE else 1
    if slot == 0 and MUBUF <= format < FLAT:
        addressing = inst.addressing
        return 2 if addressing & ADDR64 else (1 if addressing & OFFEN else 0) + (1 if addressing & IDXEN else 0)
    if size == 8 and slot < 2 and op.flags & MATRIX and op.name.endswith("f8f6f4"):
        return _SCALED_SIZES[(inst.control if slot == 0 else inst.control >> 7) & 7]
    return size


def returns_data(inst: Instruction) -> bool:
    """Whether a buffer, flat, global or scratch instruction fills `dst`, by its `cache` and `addressing`."""
    op = inst.op
    if op.flags & STORES and not inst.cache & GLC:
        return False
    return op.dst_size != 0 and not inst.addressing & TO_LDS


def immediate_value(op: Opcode, bits: int) -> int:
    """The `offset` of a SOPK or SOPP instruction with these 16 bits: signed for branches and _i32 opcodes."""
    bits &= 0xFFFF
    return bits - 0x10000 if bits & 0x8000 and (op.flags & BRANCH or op.name.endswith("_i32")) else bits


def short_form_kinds(op: Opcode, slot: int) -> int:
    """What takes constants takes a literal too. So does a half before gfx8, which has no inline constants."""
    kinds = op.src_kinds[slot]
    return kinds | TAKES_LITERAL if kinds & TAKES_INLINE or (op.format == VOP1 and op.src_types[slot] == F16) else kinds


def second_field_slot(op: Opcode) -> int:
    """The source that a 32-bit encoding keeps in its second field."""
    return 2 if len(op.src_kinds) == 3 and op.src_kinds[1] == TAKES_LITERAL else 1


def is_prefetch(op: Opcode) -> bool:
    return op.format == SMEM and "prefetch" in op.name


def needs_gds(op: Opcode) -> bool:
    """Whether the opcode works on the global data share, with or without GDS in `addressing`."""
    return op.flags & READS_M0 != 0 and op.name.startswith(("ds_gws", "ds_ordered"))


def repeats_dst_half(op: Opcode) -> bool:
    """Whether the text of the long form names the half of `dst` again, as that of a third source."""
    return op.halves != 0 and op.name == "v_fmac_f16"


def has_sdwa_dst(op: Opcode) -> bool:
    """Whether the SDWA form can write part of `dst`."""
    return op.format != VOPC and op.dst_size != 0 and not op.name.endswith("8")
