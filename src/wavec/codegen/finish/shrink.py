"""Picks the shortest encoding of each ALU instruction."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import Inst, MachineFunction
from wavec.isa.encoder import fits_short
from wavec.isa.instruction import (
    LITERAL,
    LONG,
    NONE,
    SOP1,
    SOP2,
    SOPC,
    VGPR0,
    VOP1,
    VOP3,
    VOPC,
    Opcode,
)
from wavec.isa.table import InstructionSet

_COMMUTATIVE: Final = ("add", "addc", "mul", "min", "max", "and", "or", "xor", "xnor", "fmac", "mac")
_REVERSIBLE: Final = ("sub", "subb", "lshl", "lshr", "ashr")
_MIRRORED: Final = {
    "lt": "gt",
    "gt": "lt",
    "le": "ge",
    "ge": "le",
    "nlt": "ngt",
    "ngt": "nlt",
    "nle": "nge",
    "nge": "nle",
}
# The forms that accumulate into `dst`, add a literal, and multiply by a literal.
_MULTIPLY_ADDS: Final = {
    "v_fma_f16": "v_fmac_f16 v_fmaak_f16 v_fmamk_f16",
    "v_fma_f32": "v_fmac_f32 v_fmaak_f32 v_fmamk_f32",
    "v_fma_f64": "v_fmac_f64 - -",
    "v_mad_f32": "v_mac_f32 v_madak_f32 v_madmk_f32",
}
_WITH_IMMEDIATE: Final = {"s_mov_b32": "s_movk_i32", "s_add_i32": "s_addk_i32", "s_mul_i32": "s_mulk_i32"}


def _swapped_name(name: str) -> str:
    """Of the opcode that gives the same result with the first two sources swapped."""
    words = name.split("_")
    if words[1].startswith("cmp"):
        if words[2] == "class":
            return ""
        words[2] = _MIRRORED.get(words[2], words[2])
    elif words[1] in _REVERSIBLE:
        words[1] += "rev"
    elif words[1].endswith("rev") and words[1][:-3] in _REVERSIBLE:
        words[1] = words[1][:-3]
    elif words[1] not in _COMMUTATIVE or (words[1].startswith("m") and words[1] != "mul" and "legacy" in words):
        return ""
    return "_".join(words)


class _Relatives:
    def __init__(self, isa: InstructionSet, op: Opcode) -> None:
        self.swapped = isa.find(_swapped_name(op.name))
        names = _MULTIPLY_ADDS.get(op.name, "- - -").split()
        self.accumulating = isa.find(names[0])
        self.adding_literal = isa.find(names[1])
        self.scaling_by_literal = isa.find(names[2])


_relatives: Final[dict[Opcode, _Relatives]] = {}


def _relatives_of(isa: InstructionSet, op: Opcode) -> _Relatives:
    found = _relatives.get(op)
    if found is None:
        found = _relatives[op] = _Relatives(isa, op)
    return found


def _swap_bits(bits: int) -> int:
    return bits & ~3 | (bits & 1) << 1 | bits >> 1 & 1


def commute(isa: InstructionSet, inst: Inst) -> bool:
    """Swaps the first two sources of an instruction without neg or abs, if some opcode allows it."""
    swapped = _relatives_of(isa, inst.op).swapped
    if swapped is None:
        return False
    inst.op = swapped
    inst.src0, inst.src1 = inst.src1, inst.src0
    inst.op_sel = _swap_bits(inst.op_sel)
    return True


def shorten(isa: InstructionSet, inst: Inst) -> None:
    if fits_short(isa, inst):
        inst.form &= ~LONG
    elif inst.form == LONG and inst.src0 >= VGPR0 > inst.src1 >= 0 and not inst.neg | inst.abs and commute(isa, inst):
        if fits_short(isa, inst):
            inst.form = 0
        else:
            commute(isa, inst)


def _shorten_multiply_add(isa: InstructionSet, inst: Inst) -> None:
    relatives = _relatives_of(isa, inst.op)
    op, first, second, addend = inst.op, inst.src0, inst.src1, inst.src2
    if second == LITERAL or first == LITERAL:
        short = relatives.accumulating if addend == inst.dst else relatives.scaling_by_literal
    else:
        short = (
            relatives.accumulating if addend == inst.dst else relatives.adding_literal if addend == LITERAL else None
        )
    if short is None:
        return
    if (first == LITERAL) if short is relatives.scaling_by_literal else (second < VGPR0):
        inst.src0, inst.src1 = second, first
    inst.op = short
    if short is relatives.accumulating:
        inst.src2 = NONE
    if fits_short(isa, inst):
        inst.form = 0
    else:
        inst.op, inst.src0, inst.src1, inst.src2 = op, first, second, addend


def _shorten_scalar(isa: InstructionSet, inst: Inst) -> None:
    """Moves a literal that fits in 16 bits into the instruction."""
    literal = inst.literal
    signed = literal < 0x8000 or literal >= 0xFFFF8000
    name = inst.op.name
    register = inst.src1 if inst.src0 == LITERAL else inst.src0
    if inst.op.format != SOPC:
        short = isa.find(_WITH_IMMEDIATE.get(name, "")) if signed and register in (NONE, inst.dst) else None
        register = NONE
    elif register < 128 and name.startswith("s_cmp_") and name.endswith(("_i32", "_u32")):
        relation = name[6:-4] if inst.src1 == LITERAL else _MIRRORED.get(name[6:-4], name[6:-4])
        kind = name[-3:] if relation != "eq" and relation != "lg" else "i32" if signed else "u32"
        fits = signed if kind == "i32" else literal <= 0xFFFF
        short = isa.find(f"s_cmpk_{relation}_{kind}") if fits else None
    else:
        return
    if short is not None:
        inst.op = short
        inst.src0 = register
        inst.src1 = NONE
        inst.offset = literal & 0xFFFF
        inst.literal = 0


def shrink(function: MachineFunction) -> None:
    isa = function.context.isa
    for block in function.blocks:
        for inst in block.insts:
            format = inst.op.format
            if VOP1 <= format <= VOPC:
                if inst.form & LONG:
                    shorten(isa, inst)
            elif format == VOP3:
                if inst.form <= LONG and inst.src2 != NONE and not inst.neg | inst.abs | inst.op_sel:
                    _shorten_multiply_add(isa, inst)
            elif format in (SOP1, SOP2, SOPC) and LITERAL in (inst.src0, inst.src1) and not inst.symbol:
                _shorten_scalar(isa, inst)
