"""Instructions to bytes. What the hardware cannot express raises InternalError."""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter

from wavec.isa.constants import constant_width
from wavec.isa.encoder_memory import encode_memory, memory_size
from wavec.isa.fields import dst_field, emit, field, refuse, register_field, source_field
from wavec.isa.formats import DPP8_MARK, DPP_MARK, SDWA_MARK, VOPD_PREFIX
from wavec.isa.instruction import (
    AGPR0,
    BRANCH,
    DPP,
    DPP8,
    DPP8_FETCH_INACTIVE,
    DPP_FETCH_INACTIVE,
    DS,
    DWORD,
    EXEC,
    EXEC_HI,
    FLAT_SCRATCH,
    HAS_CLAMP,
    HAS_DPP,
    HAS_LONG,
    HAS_OMOD,
    HAS_SDWA,
    LANE_MASK,
    LITERAL,
    LONG,
    M0,
    MATRIX,
    NONE,
    NULL,
    PSEUDO,
    READS_DST,
    READS_M0,
    READS_VCC,
    SDWA,
    SMEM,
    SOP1,
    SOP2,
    SOPC,
    SOPK,
    TAKES_LITERAL,
    TAKES_SGPR,
    TAKES_VGPR,
    VCC,
    VGPR0,
    VOP1,
    VOP2,
    VOP3,
    VOP3P,
    VOPC,
    Instruction,
)
from wavec.isa.operands import has_sdwa_dst, operand_code, second_field_slot, short_form_kinds, slot_size
from wavec.isa.table import InstructionSet

_ROW_NEWBCAST: Final = 0x150  # the only DPP patterns for 64-bit operands


def has_literal(inst: Instruction) -> bool:
    return inst.src0 == LITERAL or inst.src1 == LITERAL or inst.src2 == LITERAL


def encoded_size(isa: InstructionSet, inst: Instruction) -> int:
    """In bytes. A literal is always the last four."""
    format = inst.op.format
    if format == SMEM or format >= DS:
        return memory_size(isa, inst)
    pair = inst.pair
    if pair is not None:
        return 16 if format == VOP3P else 12 if has_literal(inst) or has_literal(pair) else 8
    size = 8 if format >= VOP3 or inst.form & LONG else 4
    return size + 4 if inst.form > LONG or has_literal(inst) else size


def encode(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    format = inst.op.format
    if format == SMEM or format >= DS:
        encode_memory(isa, inst, out)
        return
    if format < SMEM:
        _encode_scalar(isa, inst, out)
    else:
        _check_vector(isa, inst)
        pair = inst.pair
        if format == VOP3P:
            _encode_packed(isa, inst, out)
        elif pair is not None:
            _encode_dual(isa, inst, pair, out)
            if has_literal(pair):
                inst = pair
        elif format == VOP3 or inst.form & LONG:
            _encode_long(isa, inst, out)
        elif inst.form & SDWA:
            _encode_sdwa(isa, inst, out)
        else:
            _encode_short(isa, inst, out)
    if has_literal(inst):
        _encode_literal(isa, inst, out)


def _encode_literal(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    literal = inst.literal
    if inst.form > LONG:
        refuse(isa, inst, "DPP and SDWA take no literal")
    if literal < 0 or literal > 0xFFFFFFFF:
        refuse(isa, inst, f"the literal {literal} is not 32 unsigned bits")
    if literal > 0xFFFF:
        narrow = wide = False
        for slot, operand_type in enumerate(inst.op.src_types):
            if operand_code(inst, slot) == LITERAL:
                narrow |= constant_width(isa, operand_type) == 16
                wide |= constant_width(isa, operand_type) != 16
        if narrow:
            if wide or literal < 0xFFFF8000:
                refuse(isa, inst, f"the literal {literal:#x} is wider than its 16-bit operand")
            literal &= 0xFFFF
    emit(out, literal)


def _encode_scalar(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    op = inst.op
    format = op.format
    if format == PSEUDO:
        refuse(isa, inst, "it is a pseudo-instruction")
    if inst.neg | inst.abs | inst.op_sel or inst.form:
        refuse(isa, inst, "a scalar instruction takes no modifiers")
    layout = isa.layouts[format]
    word = layout.prefix | op.number << layout.shift | dst_field(isa, inst) << 16
    if format == SOP1 or format == SOP2 or format == SOPC:
        first = source_field(isa, inst, 0, inst.src0)
        second = source_field(isa, inst, 1, inst.src1)
        if len(op.src_sizes) == 3:
            third = source_field(isa, inst, 2, inst.src2)
            if second_field_slot(op) == 2:
                second = third
        word |= first | second << 8
        if op.immediate:
            if not 0 <= inst.offset <= 255:
                refuse(isa, inst, f"the immediate {inst.offset} is not 8 bits")
            word |= inst.offset if format == SOP1 else inst.offset << 8
    else:
        if not -0x8000 <= inst.offset <= (0x7FFF if op.flags & BRANCH else 0xFFFF):
            refuse(isa, inst, f"the immediate {inst.offset} is not 16 bits")
        word |= inst.offset & 0xFFFF
        if format == SOPK and op.src_sizes and op.src_kinds[0] != TAKES_LITERAL:
            word |= register_field(isa, inst, inst.src0, TAKES_SGPR, op.src_sizes[0]) << 16
        else:
            source_field(isa, inst, 0, inst.src0)
    emit(out, word)


def _uses_bus(code: int) -> bool:
    return (0 <= code <= EXEC_HI and code != NULL) or 208 < code < 240 or 248 < code <= LITERAL or code >= FLAT_SCRATCH


def constant_bus_reads(inst: Instruction) -> int:
    """How many different scalar registers and literals a vector ALU instruction reads."""
    op = inst.op
    first, second, third = inst.src0, inst.src1, inst.src2
    count = 1 if _uses_bus(first) else 0
    if _uses_bus(second) and not (second == M0 and op.name == "v_writelane_b32"):
        count += 1 if second != first or op.src_sizes[1] != op.src_sizes[0] else 0
    if _uses_bus(third):
        size = op.src_sizes[2]
        known = (third == first and size == op.src_sizes[0]) or (third == second and size == op.src_sizes[1])
        count += 0 if known else 1
    if op.flags & (READS_VCC | READS_M0):
        count += 0 if first == M0 and op.flags & READS_M0 else 1
    return count


def constant_bus_limit(isa: InstructionSet, inst: Instruction) -> int:
    op = inst.op
    wide_shift = op.dst_size == 2 and len(op.src_sizes) == 2 and "rev_" in op.name
    return 1 if wide_shift else isa.constant_bus


def _check_vector(isa: InstructionSet, inst: Instruction) -> None:
    op = inst.op
    sources = len(op.src_sizes)
    if (inst.src2 != NONE and sources < 3) or (inst.src1 != NONE and sources < 2):
        refuse(isa, inst, "it has an operand too many")
    if inst.dst == M0:
        refuse(isa, inst, "a vector instruction cannot write m0")
    reads = constant_bus_reads(inst)
    if reads > 1 and reads > constant_bus_limit(isa, inst):
        refuse(isa, inst, "it reads too many scalar values")
    if not (inst.form or inst.clamp or inst.neg | inst.abs | inst.op_sel | inst.omod):
        return
    if (inst.neg | inst.abs) & ~op.neg_mask or (inst.abs and op.dst2_size):
        refuse(isa, inst, "it does not take this neg or abs")
    if inst.op_sel & ~op.op_sel_mask:
        refuse(isa, inst, "it does not take this op_sel")
    scalar_half = (inst.op_sel & 1 != 0 and inst.src0 < VGPR0) or (inst.op_sel & 2 != 0 and inst.src1 < VGPR0)
    if scalar_half and op.name == "v_cndmask_b16":
        refuse(isa, inst, "it takes high halves only of VGPRs")
    if inst.omod and (not op.flags & HAS_OMOD or inst.omod > 3):
        refuse(isa, inst, "it takes no output modifier")
    if inst.form & SDWA:
        if inst.form != SDWA or not op.flags & HAS_SDWA or sources == 0:
            refuse(isa, inst, "it has no such SDWA form")
        return
    if inst.clamp and (not op.flags & HAS_CLAMP or (op.dst2_size and isa.generation <= 7)):
        refuse(isa, inst, "it takes no clamp")
    if inst.form & LONG and op.format < VOP3 and not op.flags & HAS_LONG:
        refuse(isa, inst, "it has no long form")
    if inst.form & (DPP | DPP8):
        needs = 11 if inst.form & LONG else 10 if inst.form & DPP8 else 8
        if inst.form & DPP and inst.control & DPP_FETCH_INACTIVE:
            needs = max(needs, 10)
        wide = (op.dst_size == 2 and op.dst_type != LANE_MASK) or 2 in op.src_sizes[:2]
        if not op.flags & HAS_DPP or isa.generation < needs or (wide and inst.control & 0x1F0 != _ROW_NEWBCAST):
            refuse(isa, inst, "it has no such DPP form")
        if inst.src1 != NONE and inst.src1 < VGPR0 and not isa.scalar_dpp_source:
            refuse(isa, inst, "the second source of a DPP instruction must be a VGPR")


def _masks_are_vcc(inst: Instruction) -> bool:
    op = inst.op
    if op.dst2_size and inst.dst2 != VCC:
        return False
    return len(op.src_types) < 3 or op.src_types[2] != LANE_MASK or inst.src2 == VCC


def fits_short(isa: InstructionSet, inst: Instruction) -> bool:
    """Whether the instruction, with its DPP form if it has one, can do without LONG."""
    op = inst.op
    if not VOP1 <= op.format <= VOPC or inst.clamp or inst.omod or not _masks_are_vcc(inst):
        return False
    if (inst.neg or inst.abs) and not inst.form & DPP:
        return False
    if op.format == VOPC and op.dst_size and inst.dst != VCC:
        return False
    slot = second_field_slot(op)
    second = inst.src1 if slot == 1 else inst.src2
    if second != NONE and not VGPR0 <= second < AGPR0 and op.src_kinds[slot] & TAKES_VGPR:
        return False
    halves = op.halves
    if halves == 0:
        return inst.op_sel == 0
    # llvm-mc has a short spelling for high halves on gfx11 only.
    if inst.op_sel and (isa.generation != 11 or inst.op_sel & ~halves or (inst.op_sel & 1 and inst.src0 < VGPR0)):
        return False
    upper = VGPR0 + 128
    high_source = (halves & 1 != 0 and inst.src0 >= upper) or (halves >> slot & 1 != 0 and second >= upper)
    return not high_source and not (halves & 8 != 0 and inst.dst >= upper)


def _short_sources(isa: InstructionSet, inst: Instruction) -> int:
    """Bits 0 to 16 of the short form."""
    op = inst.op
    if not fits_short(isa, inst):
        refuse(isa, inst, "its operands or modifiers need the long form")
    if not op.src_sizes:
        return 0
    first = field(isa, inst, inst.src0, short_form_kinds(op, 0), op.src_sizes[0])
    slot = second_field_slot(op)
    second = source_field(isa, inst, slot, operand_code(inst, slot)) & 255
    if len(op.src_sizes) == 3:
        source_field(isa, inst, 3 - slot, operand_code(inst, 3 - slot))
    return first | (inst.op_sel & 1) << 7 | second << 9 | (inst.op_sel >> slot & 1) << 16


def _short_head(isa: InstructionSet, inst: Instruction) -> int:
    """The first word of the short form, without its sources."""
    op = inst.op
    layout = isa.layouts[op.format]
    word = layout.prefix | op.number << layout.shift
    return word if op.format == VOPC else word | dst_field(isa, inst) << 17 | (inst.op_sel & 8) << 21


def _dpp_mark(inst: Instruction) -> int:
    return DPP_MARK if inst.form & DPP else DPP8_MARK + (1 if inst.control & DPP8_FETCH_INACTIVE else 0)


def _dpp_word(isa: InstructionSet, inst: Instruction, source: int) -> int:
    if source < VGPR0:
        refuse(isa, inst, "the first source of a DPP instruction must be a VGPR")
    return source & 255 | (inst.control & 0xFFFFFF) << 8


def _encode_short(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    word = _short_sources(isa, inst) | _short_head(isa, inst)
    if inst.form == 0:
        emit(out, word)
        return
    neg, absolute = inst.neg, inst.abs
    modifiers = (neg & 1) << 20 | (absolute & 1) << 21 | (neg & 2) << 21 | (absolute & 2) << 22
    second = _dpp_word(isa, inst, word & 511) | modifiers
    emit(out, word & ~511 | _dpp_mark(inst))
    emit(out, second)


def _sdwa_source(isa: InstructionSet, inst: Instruction, slot: int, bits: int) -> int:
    """One source's byte of the SDWA word."""
    if slot >= len(inst.op.src_sizes):
        return 0
    if bits < VGPR0 and isa.generation == 8:
        refuse(isa, inst, "SDWA takes only VGPRs")
    select = inst.control >> 5 + 3 * slot & 7 | (inst.control >> 11 + slot & 1) << 3
    return select | (inst.neg >> slot & 1) << 4 | (inst.abs >> slot & 1) << 5 | (0 if bits >= VGPR0 else 128)


def _encode_sdwa(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    op = inst.op
    if not _masks_are_vcc(inst) or inst.op_sel or (inst.omod and isa.generation == 8):
        refuse(isa, inst, "its operands or modifiers do not fit the SDWA form")
    first = source_field(isa, inst, 0, inst.src0)
    second = source_field(isa, inst, 1, inst.src1)
    word = first & 255 | _sdwa_source(isa, inst, 0, first) << 16 | _sdwa_source(isa, inst, 1, second) << 24
    if inst.control >> 11 & op.neg_mask:
        refuse(isa, inst, "a source that takes neg cannot be sign-extended")
    if op.flags & READS_DST and inst.control & 7 != DWORD:
        refuse(isa, inst, "it accumulates only into a whole register")
    if op.format != VOPC:
        word |= (
            (inst.control & 31 if has_sdwa_dst(op) else DWORD) << 8 | (1 << 13 if inst.clamp else 0) | inst.omod << 14
        )
    elif isa.generation == 8:
        if inst.dst != VCC:
            refuse(isa, inst, "an SDWA compare writes only VCC")
        word |= 1 << 13 if inst.clamp else 0
    elif inst.clamp:
        refuse(isa, inst, "an SDWA compare takes no clamp")
    elif op.dst_size and inst.dst != VCC:
        word |= dst_field(isa, inst) << 8 | 1 << 15
    emit(out, _short_head(isa, inst) | (second & 255) << 9 | SDWA_MARK)
    emit(out, word)


def _long_sources(isa: InstructionSet, inst: Instruction) -> int:
    first = source_field(isa, inst, 0, inst.src0)
    second = source_field(isa, inst, 1, inst.src1)
    return first | second << 9 | source_field(isa, inst, 2, inst.src2) << 18 | inst.neg << 29


def _emit_long(isa: InstructionSet, inst: Instruction, first: int, second: int, out: BytesWriter) -> None:
    emit(out, first)
    if inst.form > LONG:
        emit(out, second & ~511 | _dpp_mark(inst))
        emit(out, _dpp_word(isa, inst, second & 511))
    else:
        emit(out, second)


def _encode_long(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    op = inst.op
    layout = isa.layouts[VOP3]
    dst = EXEC if op.format == VOPC and op.dst_size == 0 else dst_field(isa, inst)
    first = layout.prefix | op.long_number << layout.shift | dst
    second = _long_sources(isa, inst) | inst.omod << 27
    if op.dst2_size:
        first |= register_field(isa, inst, inst.dst2, TAKES_SGPR, op.dst2_size) << 8
    else:
        first |= inst.abs << 8 | inst.op_sel << 11
    if inst.clamp:
        first |= 1 << 15 if isa.generation >= 8 else 1 << 11
    if inst.control and inst.form <= LONG and op.name.startswith("v_bitop3"):
        first |= (inst.control >> 3 & 7) << 8
        second |= (inst.control & 7) << 29 | (inst.control >> 6 & 3) << 27
    _emit_long(isa, inst, first, second, out)


def _encode_packed(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    op = inst.op
    if op.flags & MATRIX and isa.generation == 9:
        _encode_mfma(isa, inst, out)
    else:
        # The hardware wants the bits set that select nothing.
        used = (1 << len(op.src_sizes)) - 1 if op.op_sel_mask and not op.flags & MATRIX else 0
        _emit_packed(isa, inst, inst.op_sel_hi & used | 7 & ~used, out)


def _emit_packed(isa: InstructionSet, inst: Instruction, high: int, out: BytesWriter) -> None:
    first = isa.layouts[VOP3P].prefix | inst.op.number << 16 | dst_field(isa, inst) | inst.abs << 8
    first |= inst.op_sel << 11 | (high & 4) << 12 | (1 << 15 if inst.clamp else 0)
    _emit_long(isa, inst, first, _long_sources(isa, inst) | (high & 3) << 27, out)


def _encode_mfma(isa: InstructionSet, inst: Instruction, out: BytesWriter) -> None:
    op = inst.op
    scales = inst.pair
    if scales is not None:
        if min(scales.src0, scales.src1) < VGPR0 or scales.form or scales.clamp:
            refuse(isa, inst, "its scales must be plain VGPRs")
        _emit_packed(isa, scales, scales.op_sel_hi & 3, out)
    in_agprs = inst.dst >= AGPR0
    if not op.flags & READS_DST and inst.src2 >= VGPR0:
        if (inst.src2 >= AGPR0) != in_agprs:
            refuse(isa, inst, "the accumulator and the result must be in one bank")
        if op.dst_size > 4 and 0 < abs(inst.dst - inst.src2) < op.dst_size:
            refuse(isa, inst, "the accumulator overlaps the result in part")
    if slot_size(inst, 0) == 0 or slot_size(inst, 1) == 0:
        refuse(isa, inst, "cbsz or blgp names no format")
    first = isa.layouts[VOP3P].prefix | op.number << 16 | dst_field(isa, inst) | (inst.control & 127) << 8
    second = source_field(isa, inst, 2, inst.src2) << 18 | (inst.control >> 7 & 7) << 29
    for slot in range(2):
        code = operand_code(inst, slot)
        second |= field(isa, inst, code, op.src_kinds[slot], slot_size(inst, slot)) << 9 * slot
        second |= (1 if code >= AGPR0 else 0) << 27 + slot
    first |= 0 if scales is None else 1 << 11
    emit(out, first | (1 << 15 if in_agprs and isa.unified_registers else 0))
    emit(out, second)


def can_pair(isa: InstructionSet, x: Instruction, y: Instruction) -> bool:
    """Whether the encoding lets `y` be the `pair` of `x`. Their independence is for the caller to check."""
    if isa.target.wave != 32 or not 0 <= x.op.dual_number < 16 or y.op.dual_number < 0 or x.form or y.form:
        return False
    if (x.dst ^ y.dst) & 1 == 0 or not fits_short(isa, x) or not fits_short(isa, y):
        return False
    if has_literal(x) and has_literal(y) and x.literal != y.literal:
        return False
    two_moves = isa.generation >= 12 and x.op is y.op and x.op.format == VOP1
    for slot in range(1 if two_moves else 0, 3):
        ours = int(x.dst) if slot == 2 and x.op.flags & READS_DST else operand_code(x, slot)
        theirs = int(y.dst) if slot == 2 and y.op.flags & READS_DST else operand_code(y, slot)
        if ours >= VGPR0 and theirs >= VGPR0 and (ours ^ theirs) & (1 if slot == 2 else 3) == 0:
            return False
    scalars = {code for code in (x.src0, x.src1, x.src2, y.src0, y.src1, y.src2) if _uses_bus(code)}
    return len(scalars) <= 2


def _encode_dual(isa: InstructionSet, x: Instruction, y: Instruction, out: BytesWriter) -> None:
    if x.op.format > VOP2 or not can_pair(isa, x, y):
        refuse(isa, x, f"it cannot be issued together with this {y.op.mnemonic}")
    emit(out, VOPD_PREFIX | x.op.dual_number << 22 | y.op.dual_number << 17 | _short_sources(isa, x))
    emit(out, _short_sources(isa, y) | dst_field(isa, y) >> 1 << 17 | dst_field(isa, x) << 24)
