"""Memory instructions to bytes."""

from __future__ import annotations

from librt.strings import BytesWriter

from wavec.isa.fields import emit, field, refuse, register_field
from wavec.isa.instruction import (
    ADDR64,
    AGPR0,
    DLC,
    DS,
    FLAT,
    GLC,
    GLOBAL,
    IDXEN,
    INLINE_ZERO,
    LOADS,
    M0,
    MTBUF,
    MUBUF,
    NONE,
    NULL,
    OFFEN,
    READS_DST,
    SC1,
    SCRATCH,
    SMEM,
    STORES,
    TAKES_INLINE,
    TAKES_SGPR,
    TFE,
    TO_LDS,
    TWO_ADDRESSES,
    Instruction,
)
from wavec.isa.operands import DST, is_prefetch, needs_gds, operand_code, returns_data, slot_size
from wavec.isa.table import InstructionSet, offset_field


def memory_size(isa: InstructionSet, inst: Instruction) -> int:
    format = inst.op.format
    if format == SMEM and isa.generation <= 7:
        return 8 if inst.offset > 1020 else 4
    return 12 if format >= MUBUF and isa.generation == 12 else 8


def encode_memory(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    op = inst.op
    format = op.format
    if inst.offset:
        if op.flags & (LOADS | STORES) == 0 and format != DS and op.src_sizes[1] == 0:
            refuse(isa, inst, "it takes no offset")
        least, greatest = offset_field(isa, format)
        if not least <= inst.offset <= greatest:
            refuse(isa, inst, f"the offset {inst.offset} is not from {least} to {greatest}")
    layout = isa.layouts[format]
    first = layout.prefix | (op.number & (1 << layout.width) - 1) << layout.shift
    second = 0
    flags = inst.cache | int(inst.addressing) << 5
    if flags:
        for position in isa.flag_positions[format]:
            if flags & 1:
                if position < 0:
                    break
                if position < 32:
                    first |= 1 << position
                else:
                    second |= 1 << position - 32
            flags >>= 1
        if flags or not _takes_mode(isa, inst):
            refuse(isa, inst, "it does not take this cache policy or addressing mode")
    if format == SMEM:
        _encode_scalar_memory(isa, inst, first, out)
    elif format == DS:
        _encode_ds(isa, inst, first, out)
    elif format >= FLAT:
        _encode_flat(isa, inst, first, second, out)
    else:
        _encode_buffer(isa, inst, first, second, out)


def _takes_mode(isa: InstructionSet, inst: Instruction) -> bool:
    """Whether the opcode allows the `cache` and `addressing` bits that its format has room for."""
    op = inst.op
    access = op.flags & (LOADS | STORES)
    if inst.addressing & ADDR64 and inst.addressing & (OFFEN | IDXEN):
        return False
    if inst.addressing & (TO_LDS | TFE):
        if access != LOADS or op.flags & READS_DST or op.format == MTBUF:
            return False
        wide = op.dst_size > 1 and not isa.has("global_load_lds_dwordx4")
        return not inst.addressing & TO_LDS or not (wide or op.dst_size == 2 or inst.addressing & TFE)
    if op.format == DS:
        return "permute" not in op.name
    if access == 0:
        return inst.addressing == 0 and op.format != SMEM and (isa.scoped_cache or isa.generation == 12)
    if access != LOADS | STORES or isa.generation == 12 or isa.scoped_cache:
        return True
    absent = SC1 | (0 if op.dst_size else GLC) | (DLC if isa.generation == 10 and op.format == MUBUF else 0)
    return inst.cache & absent == 0


def _register(isa: InstructionSet, inst: Instruction, slot: int) -> int:
    kinds = inst.op.dst_kinds if slot == DST else inst.op.src_kinds[slot]
    return register_field(isa, inst, operand_code(inst, slot), kinds, slot_size(inst, slot))


def _result(isa: InstructionSet, inst: Instruction) -> int:
    """The `dst` of a vector memory instruction, if it is to have one."""
    if not returns_data(inst):
        if inst.dst != NONE:
            refuse(isa, inst, "it has a result that its cache policy or addressing mode does not ask for")
        return 0
    return _register(isa, inst, DST)


def _in_agprs(isa: InstructionSet, inst: Instruction, first: int, second: int) -> bool:
    """One bit puts `dst` and these data operands all in AGPRs."""
    highest = max(inst.dst, max(first, second))
    if highest < AGPR0:
        return False
    if 0 <= inst.dst < AGPR0 or 0 <= first < AGPR0 or 0 <= second < AGPR0:
        refuse(isa, inst, "its data must be all in VGPRs or all in AGPRs")
    return True


def _encode_scalar_memory(isa: InstructionSet, inst: Instruction, first: int, out: BytesWriter) -> None:
    op = inst.op
    generation = isa.generation
    data = _register(isa, inst, DST) | _register(isa, inst, 2)
    if inst.control and is_prefetch(op):
        if inst.control > 31:
            refuse(isa, inst, "it prefetches at most 32 lines")
        data = inst.control
    if inst.src0 == NULL or (data >= M0 and inst.dst != NULL):
        refuse(isa, inst, "it cannot use this register")
    base = _register(isa, inst, 0) >> 1
    offset = inst.offset
    has_register = inst.src1 != NONE
    register = _register(isa, inst, 1) if has_register else 0
    has_immediate = op.src_sizes[1] != 0 and (offset != 0 or not has_register)
    if has_register and has_immediate and generation <= 8:
        refuse(isa, inst, "it takes a register or an immediate as offset, not both")
    if offset < 0 and op.src_sizes[0] == 4:
        refuse(isa, inst, "a buffer offset cannot be negative")
    if generation <= 7:
        if offset & 3:
            refuse(isa, inst, "the offset is not a multiple of 4")
        low = 255 if offset > 1020 else 256 | offset >> 2 if has_immediate else register
        emit(out, first | data << 15 | base << 9 | low)
        if offset > 1020:
            emit(out, offset >> 2)
        return
    second = offset & (0xFFFFFF if generation == 12 else 0x1FFFFF)
    if generation >= 10:
        second |= (register if has_register or not has_immediate else isa.hardware_codes[NULL]) << 25
    elif has_immediate:
        first |= 1 << 17 | (1 << 14 if has_register else 0)
        second |= register << 25
    else:
        second = register
    emit(out, first | data << 6 | base)
    emit(out, second)


def _encode_ds(isa: InstructionSet, inst: Instruction, first: int, out: BytesWriter) -> None:
    if inst.op.flags & TWO_ADDRESSES:
        if inst.offset > 255 or not 0 <= inst.offset1 <= 255:
            refuse(isa, inst, "an offset is not from 0 to 255")
        first |= inst.offset1 << 8
    elif inst.offset1:
        refuse(isa, inst, "it has only one offset")
    if needs_gds(inst.op):
        if isa.unified_registers and inst.src0 != NONE and inst.src0 & 1:
            refuse(isa, inst, "its data must be in an even register")
        first |= 1 << (16 if 8 <= isa.generation <= 9 else 17)
    if _in_agprs(isa, inst, inst.src1, inst.src2) or inst.src0 >= AGPR0:
        first |= 1 << 25
    second = _register(isa, inst, 0) | _register(isa, inst, 1) << 8 | _register(isa, inst, 2) << 16
    emit(out, first | inst.offset)
    emit(out, second | _register(isa, inst, DST) << 24)


def _encode_flat(isa: InstructionSet, inst: Instruction, first: int, second: int, out: BytesWriter) -> None:
    op = inst.op
    generation = isa.generation
    scratch = op.format == SCRATCH
    has_address, has_base = inst.src0 != NONE, inst.src2 != NONE
    free_choice = generation >= 11 or isa.scoped_cache or (isa.second_rdna and not has_base)
    if scratch and has_address == has_base and not free_choice:
        refuse(isa, inst, "it takes exactly one of a vector and a scalar address")
    address = _register(isa, inst, 0) if has_address or not scratch else 0
    if has_base:
        base = _register(isa, inst, 2)
    elif generation >= 11 or (generation == 10 and (has_address or op.format == GLOBAL)):
        base = isa.hardware_codes[NULL]
    else:
        base = 0 if op.format == FLAT else 0x7F
    data = _register(isa, inst, 1)
    dst = _result(isa, inst)
    scratch_address = 1 if scratch and has_address else 0
    if generation == 12:
        emit(out, first | base)
        emit(out, second | dst | scratch_address << 17 | data << 23)
        emit(out, address | (inst.offset & 0xFFFFFF) << 8)
        return
    if generation == 11:
        second |= scratch_address << 23
    elif isa.scoped_cache:
        first |= scratch_address << 13
    if _in_agprs(isa, inst, inst.src1, NONE):
        second |= 1 << 23
    emit(out, first | inst.offset & (0xFFF if generation == 10 else 0x1FFF))
    emit(out, second | address | data << 8 | base << 16 | dst << 24)


def _encode_buffer(isa: InstructionSet, inst: Instruction, first: int, second: int, out: BytesWriter) -> None:
    op = inst.op
    generation = isa.generation
    if inst.dst != NONE and inst.src1 != NONE and inst.dst != inst.src1:
        refuse(isa, inst, "an atomic returns its result in its data registers")
    data = _result(isa, inst) | _register(isa, inst, 1)
    address = _register(isa, inst, 0)
    resource = _register(isa, inst, 2)
    code = inst.src3
    if op.src_sizes[3] and (code == NONE or code == INLINE_ZERO):
        code = NULL if generation == 12 else INLINE_ZERO
    offset = field(isa, inst, code, TAKES_SGPR if generation == 12 else TAKES_SGPR | TAKES_INLINE, op.src_sizes[3])
    data_format = inst.control & 127 if op.format == MTBUF else 0
    if generation == 12:
        if offset > 127:
            refuse(isa, inst, "the scalar offset must be a register")
        emit(out, first | offset)
        emit(out, second | data | resource << 9 | (data_format if op.format == MTBUF else 1) << 23)
        emit(out, address | inst.offset << 8)
        return
    if op.format == MTBUF and generation == 10:
        second |= op.number >> 3 << 21
    if _in_agprs(isa, inst, inst.src1, NONE):
        second |= 1 << 23
    emit(out, first | inst.offset | data_format << 19)
    emit(out, second | address | data << 8 | resource >> 2 << 16 | offset << 24)
