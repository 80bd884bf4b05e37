"""Bytes to instructions."""

from __future__ import annotations

from librt.strings import read_u32_le

from wavec.errors import Error
from wavec.isa.encoder import encoded_size, has_literal
from wavec.isa.formats import DPP8_MARK, DPP_MARK, SDWA_MARK, VOPD_PREFIX, identify
from wavec.isa.instruction import (
    AGPR0,
    DPP,
    DPP8,
    DPP8_FETCH_INACTIVE,
    DS,
    FLAT,
    HAS_DPP,
    HAS_SDWA,
    INLINE_ZERO,
    LANE_MASK,
    LITERAL,
    LONG,
    MATRIX,
    MTBUF,
    NONE,
    NULL,
    PSEUDO,
    READS_DST,
    SCRATCH,
    SDWA,
    SMEM,
    SOP1,
    SOPC,
    SOPK,
    SOPP,
    TAKES_AGPR,
    TAKES_LITERAL,
    TAKES_SGPR,
    TAKES_VGPR,
    TWO_ADDRESSES,
    VCC,
    VGPR0,
    VOP3,
    VOP3P,
    VOPC,
    Instruction,
    matrix_control,
    sdwa_control,
)
from wavec.isa.operands import (
    DST,
    immediate_value,
    is_prefetch,
    returns_data,
    second_field_slot,
    set_operand,
    slot_size,
)
from wavec.isa.table import InstructionSet


def decode(isa: InstructionSet, code: bytes, offset: int) -> tuple[Instruction, int]:
    """The instruction at `offset`, and its size in bytes."""
    if not 0 <= offset <= len(code) - 4:
        raise Error(f"there is no instruction at offset {offset:#x}: the code ends at {len(code):#x}")
    words = code[offset : offset + 16].ljust(16, b"\0")
    try:
        inst, size = _decode(isa, [int(read_u32_le(words, at)) for at in range(0, 16, 4)])
    except LookupError:
        raise Error(f"unknown {isa.target.name} instruction {words[3::-1].hex()} at offset {offset:#x}") from None
    if offset + size > len(code):
        raise Error(f"the code ends within the {inst.op.mnemonic} at offset {offset:#x}")
    return inst, size


def _start(isa: InstructionSet, format: int, number: int) -> Instruction:
    op = isa.numbered(format, number)
    if op is None:
        raise LookupError
    return Instruction(op)


def _decode(isa: InstructionSet, words: list[int]) -> tuple[Instruction, int]:
    first, second = words[0], words[1]
    if first & 0xFC000000 == VOPD_PREFIX and isa.generation >= 11:
        return _decode_dual(isa, words)
    format, number = identify(isa.generation, isa.layouts, first, second)
    if format == PSEUDO:
        raise LookupError
    inst = _start(isa, format, number)
    if format == SMEM or format >= DS:
        _decode_memory(isa, inst, words)
        if has_literal(inst) or inst.src3 == LITERAL:
            raise LookupError
        if format == SMEM and isa.generation <= 7 and first & 511 == LITERAL:
            return inst, 8
        return inst, encoded_size(isa, inst)
    if format < SMEM:
        _decode_scalar(isa, inst, first)
    elif format < VOP3:
        _decode_short(isa, inst, first, second)
    elif inst.op.flags & MATRIX and isa.generation == 9:
        _decode_mfma(isa, inst, first, second)
    else:
        _decode_long(isa, inst, words)
        if inst.op.name == "v_mfma_ld_scale_b32" and not first & 1 << 14:
            scaled, _ = _decode(isa, [words[2], words[3], 0, 0])
            if scaled.op.name.endswith("f8f6f4"):
                scaled.pair = inst
                scaled.control &= ~matrix_control(0, 1, 0)  # the bit that asks for scaling
                inst = scaled
    size = encoded_size(isa, inst)
    if has_literal(inst):
        inst.literal = words[size // 4 - 1]
    return inst, size


def _code(isa: InstructionSet, bits: int, kinds: int) -> int:
    """The operand code for a nine-bit source field."""
    if bits >= VGPR0:
        return bits + VGPR0 if kinds & (TAKES_VGPR | TAKES_AGPR) == TAKES_AGPR else bits
    code = isa.operand_codes[bits]
    if code == NONE:
        raise LookupError
    return code


def _set_source(isa: InstructionSet, inst: Instruction, slot: int, bits: int) -> None:
    kinds = inst.op.src_kinds
    if slot < len(kinds) and kinds[slot]:
        set_operand(inst, slot, _code(isa, bits, kinds[slot]))


def _set_dst(isa: InstructionSet, inst: Instruction, bits: int) -> None:
    kinds = inst.op.dst_kinds
    if kinds == TAKES_SGPR and bits >= INLINE_ZERO:
        raise LookupError
    if kinds:
        inst.dst = _code(isa, bits if kinds == TAKES_SGPR else VGPR0 + bits, kinds)


def _second_source(inst: Instruction) -> int:
    """Fills the source that has no field of its own, and gives the slot that the second field belongs to."""
    op = inst.op
    slot = second_field_slot(op)
    if len(op.src_types) == 3:
        set_operand(inst, 3 - slot, VCC if op.src_types[2] == LANE_MASK else LITERAL)
    return slot


def _signed(bits: int, width: int) -> int:
    sign = 1 << width - 1
    return (bits & sign - 1) - (bits & sign)


def _decode_scalar(isa: InstructionSet, inst: Instruction, word: int) -> None:
    op = inst.op
    _set_dst(isa, inst, word >> 16 & 127)
    if op.format == SOPK or op.format == SOPP:
        inst.offset = immediate_value(op, word)
        _set_source(isa, inst, 0, LITERAL if op.src_kinds == [TAKES_LITERAL] else word >> 16 & 127)
        return
    _set_source(isa, inst, 0, word & 255)
    _set_source(isa, inst, _second_source(inst), word >> 8 & 255)
    if op.immediate:
        inst.offset = word & 255 if op.format == SOP1 else word >> 8 & 255 if op.format == SOPC else 0


def _take_dpp(inst: Instruction, mark: int, word: int) -> int:
    """The bits of `src0`, from the DPP word if `mark` announces one."""
    if not inst.op.flags & HAS_DPP:
        return mark
    if mark == DPP_MARK:
        inst.form |= DPP
        inst.control = word >> 8 & 0xFF0FFF
    elif mark == DPP8_MARK or mark == DPP8_MARK + 1:
        inst.form |= DPP8
        inst.control = word >> 8 | (0 if mark == DPP8_MARK else DPP8_FETCH_INACTIVE)
    else:
        return mark
    return VGPR0 + (word & 255)


def _decode_short(isa: InstructionSet, inst: Instruction, first: int, second: int) -> None:
    op = inst.op
    slot = _second_source(inst)
    dst = first >> 17 & 255
    source = _take_dpp(inst, first & 511, second)
    other = first >> 9 & 255
    if slot < len(op.src_kinds) and op.src_kinds[slot] & TAKES_VGPR:
        other += VGPR0
    if op.format == VOPC:
        dst = VCC
    if op.dst2_size:
        inst.dst2 = VCC
    if inst.form == DPP:
        inst.neg = second >> 20 & 1 | second >> 21 & 2
        inst.abs = second >> 21 & 1 | second >> 22 & 2
    elif source == SDWA_MARK and op.flags & HAS_SDWA:
        _decode_sdwa(isa, inst, second)
        source = second & 255 | (0 if second & 1 << 23 else VGPR0)
        other &= 255 if second >> 31 else 511
        if op.format == VOPC and second & 1 << 15:
            dst = second >> 8 & 127
    if op.halves & 1 and source >= VGPR0 + 128:
        inst.op_sel |= 1
        source -= 128
    if op.halves >> slot & 1 and other & 128:
        inst.op_sel |= 1 << slot
        other -= 128
    if op.halves & 8 and dst & 128:
        inst.op_sel |= 8
        dst -= 128
    _set_dst(isa, inst, dst)
    _set_source(isa, inst, 0, source)
    _set_source(isa, inst, slot, other)


def _decode_sdwa(isa: InstructionSet, inst: Instruction, word: int) -> None:
    inst.form = SDWA
    inst.neg = word >> 20 & 1 | word >> 27 & 2
    inst.abs = word >> 21 & 1 | word >> 28 & 2
    inst.control = sdwa_control(0, 0, word >> 16 & 7, word >> 24 & 7, word >> 19 & 1 | word >> 26 & 2)
    if inst.op.format != VOPC:
        inst.control |= word >> 8 & 31
        inst.omod = word >> 14 & 3
    inst.clamp = word & 1 << 13 != 0 and (inst.op.format != VOPC or isa.generation == 8)


def _decode_dual(isa: InstructionSet, words: list[int]) -> tuple[Instruction, int]:
    x = _start(isa, PSEUDO, words[0] >> 22 & 15)
    y = _start(isa, PSEUDO, words[0] >> 17 & 31)
    dst = words[1] >> 24
    _decode_short(isa, x, words[0] & 0x1FFFF | dst << 17, 0)
    _decode_short(isa, y, words[1] & 0x1FFFF | (words[1] >> 16 & 254 | ~dst & 1) << 17, 0)
    if x.form or y.form:
        raise LookupError
    x.literal = words[2] if has_literal(x) else 0
    y.literal = words[2] if has_literal(y) else 0
    x.pair = y
    return x, encoded_size(isa, x)


def _decode_long(isa: InstructionSet, inst: Instruction, words: list[int]) -> None:
    op = inst.op
    first, second = words[0], words[1]
    inst.form = LONG if op.format < VOP3 else 0
    _set_dst(isa, inst, first & 255)
    _set_source(isa, inst, 0, _take_dpp(inst, second & 511, words[2]) if isa.generation >= 11 else second & 511)
    _set_source(isa, inst, 1, second >> 9 & 511)
    _set_source(isa, inst, 2, second >> 18 & 511)
    if has_literal(inst) and (isa.generation < 10 or inst.form > LONG):
        raise LookupError
    inst.neg = second >> 29
    inst.clamp = first & (1 << 15 if isa.generation >= 8 else 0 if op.dst2_size else 1 << 11) != 0
    if op.dst2_size:
        inst.dst2 = _code(isa, first >> 8 & 127, TAKES_SGPR)
    else:
        inst.abs = first >> 8 & 7
        inst.op_sel = first >> 11 & (op.op_sel_mask | op.halves)
    if op.format == VOP3P:
        inst.op_sel_hi = second >> 27 & 3 | first >> 12 & 4
    elif op.name.startswith("v_bitop3"):
        inst.control = inst.neg | inst.abs << 3 | (second >> 27 & 3) << 6
        inst.neg = inst.abs = 0
    else:
        inst.omod = second >> 27 & 3


def _decode_mfma(isa: InstructionSet, inst: Instruction, first: int, second: int) -> None:
    in_agprs = first & 1 << 15 != 0 or not isa.unified_registers
    inst.dst = (AGPR0 if in_agprs else VGPR0) + (first & 255)
    inst.src0 = _code(isa, second & 511, TAKES_AGPR if second & 1 << 27 else TAKES_VGPR)
    inst.src1 = _code(isa, second >> 9 & 511, TAKES_AGPR if second & 1 << 28 else TAKES_VGPR)
    accumulator_in_agprs = in_agprs and not inst.op.flags & READS_DST
    inst.src2 = _code(isa, second >> 18 & 511, TAKES_AGPR if accumulator_in_agprs else TAKES_VGPR)
    inst.control = matrix_control(first >> 8 & 7, first >> 11 & 15, second >> 29)


def _decode_memory(isa: InstructionSet, inst: Instruction, words: list[int]) -> None:
    format = inst.op.format
    flags = 0
    for bit, position in enumerate(isa.flag_positions[format]):
        if position >= 0:
            flags |= (words[position >> 5] >> (position & 31) & 1) << bit
    inst.cache = flags & 31
    inst.addressing = flags >> 5
    if format == SMEM:
        _decode_scalar_memory(isa, inst, words[0], words[1])
    elif format == DS:
        _decode_ds(isa, inst, words[0], words[1])
    elif format >= FLAT:
        _decode_flat(isa, inst, words)
    else:
        _decode_buffer(isa, inst, words)


def _set_vector(inst: Instruction, slot: int, bank: int, bits: int) -> None:
    if slot_size(inst, slot):
        set_operand(inst, slot, bank + (bits & 255))


def _set_result(inst: Instruction, bank: int, bits: int) -> None:
    if returns_data(inst):
        _set_vector(inst, DST, bank, bits)


def _data_bank(isa: InstructionSet, accumulator_bit: int) -> int:
    return AGPR0 if accumulator_bit & 1 and isa.unified_registers else VGPR0


def _decode_scalar_memory(isa: InstructionSet, inst: Instruction, first: int, second: int) -> None:
    generation = isa.generation
    data = first >> (15 if generation <= 7 else 6) & 127
    _set_dst(isa, inst, data)
    _set_source(isa, inst, 2, data)
    _set_source(isa, inst, 0, (first >> (9 if generation <= 7 else 0) & 63) << 1)
    if not inst.op.src_sizes[1]:
        return
    if is_prefetch(inst.op):
        inst.control = data
    if generation <= 7:
        if first & 256 or first & 255 == LITERAL:
            inst.offset = (first & 255 if first & 256 else second) << 2
        else:
            _set_source(isa, inst, 1, first & 255)
    elif generation >= 10 or first & 1 << 17:
        inst.offset = second & 0xFFFFF if generation == 8 else _signed(second, 24 if generation == 12 else 21)
        if second >> 25 != isa.hardware_codes[NULL] if generation >= 10 else first & 1 << 14 != 0:
            _set_source(isa, inst, 1, second >> 25)
    else:
        _set_source(isa, inst, 1, second >> 25 if first & 1 << 14 else second & 127)


def _decode_ds(isa: InstructionSet, inst: Instruction, first: int, second: int) -> None:
    bank = _data_bank(isa, first >> 25)
    if inst.op.flags & TWO_ADDRESSES:
        inst.offset, inst.offset1 = first & 255, first >> 8 & 255
    else:
        inst.offset = first & 0xFFFF
    _set_vector(inst, 0, bank if inst.op.src_kinds[0] & TAKES_AGPR else VGPR0, second)
    _set_vector(inst, 1, bank, second >> 8)
    _set_vector(inst, 2, bank, second >> 16)
    _set_vector(inst, DST, bank, second >> 24)


def _decode_flat(isa: InstructionSet, inst: Instruction, words: list[int]) -> None:
    generation = isa.generation
    first, second = words[0], words[1]
    bank = _data_bank(isa, second >> 23)
    base = (first if generation == 12 else second >> 16) & 127
    if base != 0x7F and (generation < 10 or base != isa.hardware_codes[NULL]):
        _set_source(isa, inst, 2, base)
    if generation == 12:
        address, data, dst = words[2], second >> 23, second
        inst.offset = _signed(words[2] >> 8, 24)
        has_address = second & 1 << 17 != 0
    else:
        address, data, dst = second, second >> 8, second >> 24
        width = 12 if generation == 10 else 13
        if generation >= 9:
            inst.offset = first & (1 << width - 1) - 1 if inst.op.format == FLAT else _signed(first, width)
        if generation == 11 or isa.scoped_cache:
            has_address = (second >> 23 if generation == 11 else first >> 13) & 1 != 0
        else:
            has_address = base == (NULL if generation == 10 else 0x7F)
    if has_address or inst.op.format != SCRATCH:
        _set_vector(inst, 0, VGPR0, address)
    _set_vector(inst, 1, bank, data)
    _set_result(inst, bank, dst)


def _decode_buffer(isa: InstructionSet, inst: Instruction, words: list[int]) -> None:
    first, second = words[0], words[1]
    if isa.generation == 12:
        address, data, resource, offset = words[2], second, second >> 9 & 127, first & 127
        inst.offset, data_format = words[2] >> 8, second >> 23
    else:
        address, data, resource, offset = second, second >> 8, (second >> 16 & 31) << 2, second >> 24
        inst.offset, data_format = first & 4095, first >> 19
    if inst.op.format == MTBUF:
        inst.control = data_format & 127
    bank = _data_bank(isa, second >> 23)
    _set_vector(inst, 0, VGPR0, address)
    _set_vector(inst, 1, bank, data)
    _set_result(inst, bank, data)
    _set_source(isa, inst, 2, resource)
    _set_source(isa, inst, 3, offset)
