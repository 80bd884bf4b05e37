"""Intrinsics that look at other lanes."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONVERGENT, NO_OPCODE, Node
from wavec.codegen.lower import floats, integers, layout
from wavec.codegen.lower.memory import ballot
from wavec.codegen.lower.state import Lowering, immediate
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.values import Instruction
from wavec.isa.instruction import dpp_control
from wavec.isa.symbols import dpp_pattern_text

NAMES: Final = frozenset(
    "ballot inverse.ballot icmp fcmp mbcnt.lo mbcnt.hi readfirstlane readlane writelane update.dpp mov.dpp "
    "permlane16 permlanex16 permlane64 ds.bpermute ds.permute ds.swizzle set.inactive strict.wwm wwm wqm "
    "softwqm strict.wqm mov.dpp8 permlane16.var permlanex16.var".split()
)


def lane_intrinsic(g: Lowering, call: Instruction, name: str) -> list[Node]:
    operands = call.operands
    if name == "ballot" or name == "icmp" or name == "fcmp":
        lanes = ballot(g, g.word(operands[0]) if name == "ballot" else _comparison(g, call, name))
        size = layout.word_count(call.type)
        return (lanes + [g.zero] * size)[:size]
    if name == "inverse.ballot":
        return [lane_bit(g, g.get(operands[0]))]
    if name == "mbcnt.lo" or name == "mbcnt.hi":
        mask_word, start = g.word(operands[0]), g.word(operands[1])
        if mask_word is g.zero or (name == "mbcnt.hi" and g.target.wave == 32):
            return [start]
        count = g.native("v_mbcnt_lo_u32_b32" if name == "mbcnt.lo" else "v_mbcnt_hi_u32_b32", [mask_word, start])
        return [g.assume_below(count, (start.zeros ^ n.WORD) + 33)]
    type = call.type
    if type.bits == 0 or type.kind > types.VECTOR:
        raise SourceError(f"llvm.amdgcn.{name} takes scalars and vectors only")
    data = [layout.pack(g, type, g.get(operand)) for operand in operands[:-1] if operand.type is type]
    words = [_one_word(g, call, name, [each[index] for each in data]) for index in range(len(data[0]))]
    return layout.unpack(g, type, words)


def lane_bit(g: Lowering, mask: list[Node]) -> Node:
    node = g.test(n.LANE_BIT, [g.uniform(word) for word in (mask + [g.zero])[: g.target.wave >> 5]])
    node.vector = True
    return node


def _comparison(g: Lowering, call: Instruction, name: str) -> Node:
    type = call.operands[0].type
    if type.kind == types.VECTOR:
        raise SourceError(f"llvm.amdgcn.{name} compares scalars only")
    a, b, predicate = g.get(call.operands[0]), g.get(call.operands[1]), immediate(call.operands[2])
    if name == "fcmp":
        return floats.compare(g, floats.format_of(type), predicate, a, b) if predicate <= ops.FCMP_TRUE else g.undef
    if type is types.I1:
        a, b = [g.as_word(a[0])], [g.as_word(b[0])]
    return integers.compare(g, predicate, a, b, type.bits) if ops.EQ <= predicate <= ops.SLE else g.undef


def _convergent(g: Lowering, op: int, args: list[Node], value: int, flags: int = 0) -> Node:
    node = g.pure(op, args, value, NO_OPCODE, CONVERGENT | flags)
    node.vector = True
    return node


def _one_word(g: Lowering, call: Instruction, name: str, data: list[Node]) -> Node:
    """`data` has this word of each operand that has the result's type."""
    operands = call.operands
    first = data[0]
    if name == "readfirstlane" or name == "readlane":
        if not first.vector:
            return first
        if name == "readlane":
            read = g.native("v_readlane_b32", [first, g.uniform(g.word(operands[1]))], CONVERGENT)
        else:
            read = g.native("v_readfirstlane_b32", [first], CONVERGENT)
            read.zeros, read.signs = first.zeros, first.signs
        return read
    if name == "writelane":
        return g.native("v_writelane_b32", [g.uniform(first), g.uniform(g.word(operands[1])), data[-1]], CONVERGENT)
    if name == "update.dpp" or name == "mov.dpp":
        pattern, rows, banks, bound = [immediate(operand) for operand in operands[-5:-1]]
        if not g.target.has("dpp") or not dpp_pattern_text(g.isa, pattern & 0x1FF):
            raise SourceError(f"{g.target.name} has no DPP pattern {pattern:#x}")
        source = data[1] if name == "update.dpp" else first
        writes_all = bound != 0 and rows & 15 == 15 and banks & 15 == 15
        old = g.undef if writes_all or name == "mov.dpp" else first
        return _convergent(
            g, n.DPP_MOVE, [source, old], dpp_control(pattern & 0x1FF, rows & 15, banks & 15, bound != 0)
        )
    if name == "mov.dpp8":
        if g.target.generation < 10:
            raise SourceError(f"{g.target.name} has no DPP8 instructions")
        return _convergent(g, n.DPP_MOVE, [first, g.undef], immediate(operands[1]) & 0xFFFFFF, n.AS_GIVEN)
    if name == "permlane16" or name == "permlanex16":
        selects = [g.uniform(g.word(operand)) for operand in operands[2:4]]
        options = immediate(operands[4]) | immediate(operands[5]) << 1
        return g.native(f"v_{name}_b32", [data[1]] + selects + [g.undef if options else first], CONVERGENT, options)
    if name.endswith(".var"):
        options = immediate(operands[3]) | immediate(operands[4]) << 1
        args = data[1:] + [g.undef if options else first]
        return g.native(f"v_{name[:-4]}_var_b32", args, CONVERGENT, options)
    if name == "permlane64":
        return g.native("v_permlane64_b32", [first], CONVERGENT)
    if name == "ds.swizzle":
        return g.native("ds_swizzle_b32", [first], CONVERGENT, immediate(operands[1]) & 0xFFFF)
    if name == "ds.bpermute" or name == "ds.permute":
        return g.native(f"ds_{name[3:]}_b32", data, CONVERGENT)
    if name == "set.inactive":
        g.has_whole_wave = True
        return _convergent(g, n.SET_INACTIVE, data, 0)
    if name == "strict.wwm" or name == "wwm":
        g.has_whole_wave = True
        left = _convergent(g, n.LEAVE_WHOLE_WAVE, [first], 0)
        left.vector = first.vector
        return left
    return first  # whole-quad mode changes nothing outside pixel shaders
