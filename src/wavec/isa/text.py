"""Instructions as text, in LLVM's syntax. llvm-mc turns the text into the bytes that the encoder gives."""

from __future__ import annotations

from typing import Final

from librt.strings import read_f64_le
from mypy_extensions import i32

from wavec.isa.constants import FLOAT_NAMES, INLINE_INVERSE_TWO_PI, constant_width, inline_code, inline_integer
from wavec.isa.instruction import (
    ADDR64,
    AGPR0,
    DPP,
    DPP8,
    DPP8_FETCH_INACTIVE,
    DPP_FETCH_INACTIVE,
    DS,
    EXEC,
    F16,
    F64,
    FLAT,
    FLAT_SCRATCH,
    GDS,
    IDXEN,
    INLINE_HALF,
    INLINE_ZERO,
    LITERAL,
    LONG,
    M0,
    MATRIX,
    MTBUF,
    NONE,
    NULL,
    OFFEN,
    SCC,
    SDWA,
    SHARED_BASE,
    SHOWS_E32,
    SHOWS_E64,
    SMEM,
    SOPK,
    TAKES_LITERAL,
    TFE,
    TO_LDS,
    TTMP0,
    TWO_ADDRESSES,
    VCC,
    VGPR0,
    VOP3,
    VOP3P,
    VOPC,
    XNACK_MASK,
    Instruction,
    Opcode,
)
from wavec.isa.operands import DST, has_sdwa_dst, is_prefetch, needs_gds, operand_code, repeats_dst_half, slot_size
from wavec.isa.symbols import (
    DEFAULT_BUFFER_FORMAT,
    SCOPES,
    SDWA_SELECTORS,
    SDWA_UNUSED,
    buffer_format_text,
    cache_bit_names,
    dpp_pattern_text,
    immediate_text,
    swizzle_text,
    temporal_hint_text,
)
from wavec.isa.table import InstructionSet

REGISTER_PAIRS: Final = {VCC: "vcc", EXEC: "exec", FLAT_SCRATCH: "flat_scratch", XNACK_MASK: "xnack_mask"}
NAMED_OPERANDS: Final = {
    NONE: "off",
    M0: "m0",
    NULL: "null",
    SHARED_BASE: "src_shared_base",
    SHARED_BASE + 1: "src_shared_limit",
    SHARED_BASE + 2: "src_private_base",
    SHARED_BASE + 3: "src_private_limit",
    SCC - 2: "src_vccz",
    SCC - 1: "src_execz",
    SCC: "src_scc",
}
OUTPUT_MODIFIERS: Final = ["", " mul:2", " mul:4", " div:2"]
ADDRESSING_NAMES: Final = {IDXEN: "idxen", OFFEN: "offen", ADDR64: "addr64", TO_LDS: "lds", GDS: "gds", TFE: "tfe"}


def register_text(code: int, size: int) -> str:
    """A register, a tuple of `size` dwords, or an inline constant."""
    if VGPR0 <= code < FLAT_SCRATCH:
        bank, first = "v" if code < AGPR0 else "a", code & 255
    elif 0 <= code < VCC:
        bank, first = "s", code
    elif TTMP0 <= code < M0:
        bank, first = "ttmp", code - TTMP0
    elif code in NAMED_OPERANDS:
        return NAMED_OPERANDS[code]
    elif code & ~1 in REGISTER_PAIRS:
        return REGISTER_PAIRS[code & ~1] + ("" if size == 2 else "_hi" if code & 1 else "_lo")
    else:
        return str(inline_integer(code)) if code < INLINE_HALF else FLOAT_NAMES[code - INLINE_HALF]
    return f"{bank}{first}" if size <= 1 else f"{bank}[{first}:{first + size - 1}]"


def instruction_text(isa: InstructionSet, inst: Instruction, label: str = "", literal_text: str = "") -> str:
    """`label` stands for a branch's distance, and `literal_text` for the literal."""
    op = inst.op
    mnemonic = op.mnemonic
    pair = inst.pair
    modifiers = ""
    if op.format == SMEM or op.format >= DS:
        operands = _memory_operands(isa, inst)
        modifiers = _memory_modifiers(isa, inst)
    elif op.format < SMEM:
        operands = _scalar_operands(isa, inst, label, literal_text)
    elif pair is not None and op.format != VOP3P:
        return f"{_dual_text(isa, inst, literal_text)} :: {_dual_text(isa, pair, literal_text)}"
    else:
        operands = _alu_operands(isa, inst, literal_text)
        mnemonic += _suffix(isa, inst)
        if pair is not None:
            mnemonic = mnemonic.replace("mfma", "mfma_scale")
            operands += _alu_operands(isa, pair, "")
            modifiers = _bits_text("op_sel", pair.op_sel, 3, 0) + _bits_text("op_sel_hi", pair.op_sel_hi & 3, 3, -1)
        modifiers += _vector_modifiers(isa, inst)
    return f"{mnemonic} {', '.join(operands)}{modifiers}" if operands else mnemonic + modifiers


def _suffix(isa: InstructionSet, inst: Instruction) -> str:
    op = inst.op
    long = inst.form & LONG != 0 or op.format >= VOP3
    if op.format == VOPC and inst.form and not long and (isa.generation == 8 or not inst.form & SDWA):
        return ""
    if inst.form & SDWA:
        return "_sdwa"
    if inst.form > LONG:
        return "_e64_dpp" if long else "_dpp"
    if long:
        return "_e64" if op.flags & SHOWS_E64 or not op.src_sizes else ""
    return "_e32" if op.flags & SHOWS_E32 else ""


def _literal_text(isa: InstructionSet, inst: Instruction, slot: int) -> str:
    operand_type = inst.op.src_types[slot]
    literal = inst.literal
    if constant_width(isa, operand_type) == 16:
        literal &= 0xFFFF
    text = hex(literal)
    if inst.op.src_kinds[slot] == TAKES_LITERAL:
        code = inline_code(isa, literal, operand_type) if inst.op.format == SOPK else -1
        return register_text(code, 1) if 0 <= code < INLINE_HALF else text
    # llvm-mc takes the integer operand of these for a float.
    like_float = inst.op.name.endswith(("_ldexp_f16", "_class_f16", "_pk_f32_fp8", "_pk_f32_bf8"))
    inlined = inline_code(isa, literal, operand_type) >= 0 or (like_float and inline_code(isa, literal, F16) >= 0)
    if operand_type == F64 and not inlined:
        inlined = inline_code(isa, literal << 32, F64) >= 0
        if (inst.neg | inst.abs) >> slot & 1:
            # llvm-mc puts modifiers only on a 64-bit literal that is written as a float.
            text = f"{read_f64_le((literal << 32).to_bytes(8, 'little'), 0):.17e}"
    return f"lit({text})" if inlined else text


def _half(isa: InstructionSet, inst: Instruction, bit: int, code: int) -> str:
    if not inst.op.halves & bit or code < VGPR0:
        return ""
    # llvm-mc names halves on gfx11 only, but other compilers' gfx12 code can use them too.
    listed = inst.op.op_sel_mask if inst.form & LONG or inst.op.format == VOP3 else 0
    if isa.generation == 11 or inst.op_sel & ~listed or inst.op.name in ("v_mov_b16", "v_swap_b16"):
        return ".h" if inst.op_sel & bit else ".l"
    return ""


def _source_text(isa: InstructionSet, inst: Instruction, slot: int, literal_text: str) -> str:
    op = inst.op
    code = operand_code(inst, slot)
    if code == LITERAL:
        text = literal_text or _literal_text(isa, inst, slot)
    elif code == INLINE_INVERSE_TWO_PI and constant_width(isa, op.src_types[slot]) == 64:
        text = "0.15915494309189532"
    else:
        text = register_text(code, slot_size(inst, slot)) + _half(isa, inst, 1 << slot, code)
    if inst.form & SDWA and inst.control >> 11 + slot & 1:
        return f"sext({text})"
    if (inst.neg | inst.abs) >> slot & 1 == 0 or has_packed_modifiers(op):
        return text
    if inst.abs >> slot & 1:
        return f"-|{text}|" if inst.neg >> slot & 1 else f"|{text}|"
    return f"neg({text})" if INLINE_ZERO <= code <= LITERAL and code not in NAMED_OPERANDS else f"-{text}"


def has_packed_modifiers(op: Opcode) -> bool:
    """Whether `neg` and `abs` are neg_lo and neg_hi."""
    return op.format == VOP3P and "_mix" not in op.name


def _alu_operands(isa: InstructionSet, inst: Instruction, literal_text: str) -> list[str]:
    op = inst.op
    operands = [register_text(inst.dst, op.dst_size) + _half(isa, inst, 8, inst.dst)] if op.dst_size else []
    if op.dst2_size:
        operands.append(register_text(inst.dst2, op.dst2_size))
    for slot in range(len(op.src_sizes)):
        operands.append(_source_text(isa, inst, slot, literal_text))
    return operands


def _scalar_operands(isa: InstructionSet, inst: Instruction, label: str, literal_text: str) -> list[str]:
    op = inst.op
    operands = _alu_operands(isa, inst, literal_text)
    if op.immediate or (inst.offset and not literal_text):
        first = op.immediate == "hwreg" and op.dst_size == 0
        operands.insert(0 if first else len(operands), label or immediate_text(isa, inst))
    return operands


def _dual_text(isa: InstructionSet, inst: Instruction, literal_text: str) -> str:
    operands = _alu_operands(isa, inst, literal_text)
    return f"v_dual_{inst.op.mnemonic[2:]} {', '.join(operands[:3] if inst.src2 == VCC else operands)}"


def _bits_text(name: str, bits: int, count: int, default: int) -> str:
    if bits == default:
        return ""
    return f" {name}:[{','.join([str(bits >> at & 1) for at in range(count)])}]"


def op_sel_sources(op: Opcode) -> int:
    """How many entries of a VOP3 op_sel list come before that of `dst`."""
    return 3 if op.op_sel_mask & 4 or repeats_dst_half(op) else len(op.src_sizes)


def _op_sel_text(isa: InstructionSet, inst: Instruction) -> str:
    op = inst.op
    bits = inst.op_sel
    if bits == 0 or (op.format < VOP3 and not inst.form & LONG):
        return ""
    if op.name == "v_cndmask_b16":
        return ""  # its halves are only written as .l and .h
    if op.name.endswith("_swap_b32"):
        return (" bound_ctrl:1" if bits & 2 else "") + (" fi:1" if bits & 1 else "")
    if op.name.startswith("v_permlane"):
        return _bits_text("op_sel", bits, 2, 0)
    if isa.generation == 12 and op.name.startswith("v_cvt_sr_"):
        return f" byte_sel:{bits >> 2}"
    if isa.generation == 12 and op.name in ("v_cvt_f32_fp8", "v_cvt_f32_bf8"):
        return f" byte_sel:{bits >> 1 | (bits & 1) << 1}"
    count = op_sel_sources(op)
    if repeats_dst_half(op):
        bits |= bits >> 1 & 4
    has_dst = op.dst_size != 0 and not (op.format == VOPC and inst.form > LONG)
    return _bits_text("op_sel", bits & 7 | bits >> 3 << count, count + 1 if has_dst else count, 0)


def _mfma_modifiers(isa: InstructionSet, inst: Instruction) -> str:
    cbsz, abid, blgp = inst.control & 7, inst.control >> 3 & 15, inst.control >> 7
    text = (f" cbsz:{cbsz}" if cbsz else "") + (f" abid:{abid}" if abid else "")
    if isa.scoped_cache and inst.op.dst_type == F64:
        return text + _bits_text("neg", blgp, 3, 0)
    return f"{text} blgp:{blgp}" if blgp else text


def _packed_modifiers(inst: Instruction) -> str:
    op = inst.op
    count = len(op.src_sizes)
    used = (1 << count) - 1
    if op.name.startswith("v_swmmac"):
        text = f" index_key:{inst.op_sel}" if inst.op_sel else ""
    else:
        text = _bits_text("op_sel", inst.op_sel, count, 0)
    if op.op_sel_mask and not op.flags & MATRIX:
        text += _bits_text("op_sel_hi", inst.op_sel_hi & used, count, used if has_packed_modifiers(op) else 0)
    if has_packed_modifiers(op):
        text += _bits_text("neg_lo", inst.neg, count, 0) + _bits_text("neg_hi", inst.abs, count, 0)
    return text


def _vector_modifiers(isa: InstructionSet, inst: Instruction) -> str:
    op = inst.op
    control = inst.control
    if op.flags & MATRIX and isa.generation == 9:
        return _mfma_modifiers(isa, inst)
    text = _packed_modifiers(inst) if op.format == VOP3P else _op_sel_text(isa, inst)
    if control and op.name.startswith("v_bitop3"):
        text = f" bitop3:{control if control <= 10 else hex(control)}{text}"
    text += (" clamp" if inst.clamp else "") + OUTPUT_MODIFIERS[inst.omod]
    if inst.form & DPP:
        text += f" {dpp_pattern_text(isa, control & 511)} row_mask:{control >> 20:#x} bank_mask:{control >> 16 & 15:#x}"
        text += (" bound_ctrl:1" if control >> 11 & 1 else "") + (" fi:1" if control & DPP_FETCH_INACTIVE else "")
    elif inst.form & DPP8:
        text += f" dpp8:[{','.join([str(control >> 3 * lane & 7) for lane in range(8)])}]"
        text += " fi:1" if control & DPP8_FETCH_INACTIVE else ""
    elif inst.form & SDWA:
        if has_sdwa_dst(op):
            text += f" dst_sel:{SDWA_SELECTORS[min(control & 7, 6)]} dst_unused:{SDWA_UNUSED[(control >> 3 & 3) % 3]}"
        for slot in range(min(len(op.src_sizes), 2)):
            text += f" src{slot}_sel:{SDWA_SELECTORS[min(control >> 5 + 3 * slot & 7, 6)]}"
    return text


def _slot_text(inst: Instruction, slot: int) -> str:
    return register_text(operand_code(inst, slot), slot_size(inst, slot))


def memory_slots(op: Opcode) -> list[int]:
    """The slots of a memory instruction in the order of the text. A `dst` that is NONE is not written."""
    if op.format == SMEM:
        order = [2, 0, 1]
    elif op.format == DS or op.format >= FLAT:
        order = [0, 1, 2]
    else:
        order = [1, 0, 2, 3]
        if op.src_sizes[1]:
            return order
    return ([DST] if op.dst_size else []) + [slot for slot in order if op.src_sizes[slot]]


def _memory_operands(isa: InstructionSet, inst: Instruction) -> list[str]:
    op = inst.op
    operands = [_slot_text(inst, slot) for slot in memory_slots(op) if slot != DST or inst.dst != NONE]
    if op.src_sizes[3] and (inst.src3 == NONE or inst.src3 == INLINE_ZERO):
        operands[-1] = "null" if isa.generation == 12 else "0"
    elif is_prefetch(op):
        operands[-1:] = [hex(inst.offset), "null" if inst.src1 == NONE else operands[-1], str(inst.control)]
    elif op.format == SMEM and op.src_sizes[1] and (inst.src1 == NONE or inst.src1 == NULL):
        operands[-1] = hex(inst.offset >> 2 if isa.generation <= 7 else inst.offset)
    return operands


def _addressing_text(bits: int) -> str:
    return "".join([f" {name}" for bit, name in ADDRESSING_NAMES.items() if bits & bit]) if bits else ""


def _memory_modifiers(isa: InstructionSet, inst: Instruction) -> str:
    op = inst.op
    text = ""
    if op.format == MTBUF and inst.control != DEFAULT_BUFFER_FORMAT:
        text = f" format:{buffer_format_text(isa, inst.control)}"
    text += _addressing_text(inst.addressing & (IDXEN | OFFEN | ADDR64))
    if op.format == SMEM:
        if inst.src1 != NONE and inst.src1 != NULL and (inst.offset or isa.generation == 12) and not is_prefetch(op):
            text += f" offset:{hex(inst.offset)}"
    elif op.flags & TWO_ADDRESSES:
        text += f" offset0:{inst.offset}" if inst.offset else ""
        text += f" offset1:{inst.offset1}" if inst.offset1 else ""
    elif inst.offset:
        text += f" offset:{swizzle_text(isa, inst.offset) if op.name == 'ds_swizzle_b32' else str(inst.offset)}"
    if inst.cache and isa.generation < 12:
        text += "".join([f" {name}" for bit, name in cache_bit_names(isa, op) if inst.cache & bit])
    elif inst.cache:
        text += f" th:{temporal_hint_text(op, inst.cache)}" if inst.cache & 7 else ""
        text += f" scope:{SCOPES[inst.cache >> 3]}" if inst.cache >> 3 else ""
    return text + _addressing_text(i32(GDS) if needs_gds(op) else inst.addressing & (TO_LDS | GDS | TFE))
