"""Comparisons, logic on lane masks, and selects."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, WORD, Node
from wavec.codegen.graph.pairs import unsigned_predicate
from wavec.codegen.machine import Reg, literal
from wavec.codegen.select.integers import step_where
from wavec.codegen.select.operands import vector_instruction
from wavec.codegen.select.selector import Selector
from wavec.ir import ops
from wavec.ir.predicates import inverse_predicate, swapped_predicate

_RELATIONS: Final = "eq_u ne_u gt_u ge_u lt_u le_u gt_i ge_i lt_i le_i".split()
_VECTOR_32: Final = [f"v_cmp_{relation}32" for relation in _RELATIONS]
_VECTOR_64: Final = [f"v_cmp_{relation}64" for relation in _RELATIONS]
_SCALAR: Final = [f"s_cmp_{relation.replace('ne', 'lg')}32" for relation in _RELATIONS]


def set_scc(s: Selector, condition: Node) -> None:
    """For a uniform condition. Comparing again is cheaper than keeping a mask, unless it keeps two values alive."""
    if condition.op == n.CARRY:
        step = condition.args[0]
        s.emit("s_add_u32", [s.reg(step)], s.regs(step.args))
        step.needed = False
    elif condition.vector:
        s.emit("s_and" + s.mask_suffix, s.temporary_mask(), s.mask(condition) + s.exec_mask())
    elif (condition.op == n.ICMP or condition.op == n.ICMP64) and (
        condition.block is s.node.block or condition.args[-1].op == CONST or condition.uses == 1
    ):
        _scalar_compare(s, condition, condition.value)
    else:
        s.emit("s_cmp_lg_u32", m.NO_REGS, [s.reg(condition), literal(0)])


def _scalar_compare(s: Selector, node: Node, predicate: int) -> None:
    args = node.args
    if node.op == n.ICMP:
        bit = args[0].args[1].value if args[0].op == n.AND and args[0].args[1].op == CONST else 0
        if bit and bit & (bit - 1) == 0 and args[1].is_const(0) and predicate <= ops.NE and args[0].uses == 1:
            name = "s_bitcmp1_b32" if predicate == ops.NE else "s_bitcmp0_b32"
            s.emit(name, m.NO_REGS, [s.reg(args[0].args[0]), literal(bit.bit_length() - 1)])
        else:
            s.emit(_SCALAR[predicate - ops.EQ], m.NO_REGS, s.regs(args))
    elif predicate <= ops.NE:
        s.emit("s_cmp_eq_u64" if predicate == ops.EQ else "s_cmp_lg_u64", m.NO_REGS, s.regs(args))
    else:
        s.emit("s_sub_u32", [s.temporary(m.SGPR)], s.regs([args[0], args[2]]))
        s.emit("s_subb_u32", [s.temporary(m.SGPR)], s.regs([args[1], args[3]]))


def _compare(s: Selector, node: Node, result: list[Reg], inverted: bool) -> None:
    if not node.vector:
        _scalar_compare(s, node, node.value)
        both = [literal(WORD)] * len(result), [literal(0)] * len(result)
        s.emit("s_cselect" + s.mask_suffix, result, both[1] + both[0] if inverted else both[0] + both[1])
        return
    predicate = inverse_predicate(node.value) if inverted else node.value
    args = node.args
    half = len(args) // 2
    if not args[-1].vector:  # the short encoding wants a VGPR second
        args = args[half:] + args[:half]
        predicate = swapped_predicate(predicate)
    if half == 1 and s.target.generation >= 8 and _compare_halves(s, predicate, result, args[0], args[1]):
        return
    s.emit((_VECTOR_32 if half == 1 else _VECTOR_64)[predicate - ops.EQ], result, s.regs(args))


def _compare_halves(s: Selector, predicate: int, result: list[Reg], a: Node, b: Node) -> bool:
    """A 16-bit compare spares the extension of its operands."""
    if b.uses != 1 or (b.op != n.AND and b.op != n.FIELD_S) or n.low_bits(b, 0xFFFF) is b:
        return False
    if (a.zeros & b.zeros) >> 16 == 0xFFFF:
        predicate = unsigned_predicate(predicate)
    elif a.signs <= 16 or b.signs <= 16:
        return False
    vector_instruction(s, s.isa.get(f"v_cmp_{_RELATIONS[predicate - ops.EQ]}16"), result, [a, b])
    return True


def select_condition(s: Selector, node: Node) -> None:
    op = node.op
    result = s.mask(node)
    a, b = node.args[0], node.args[-1]
    if op == n.ICMP or op == n.ICMP64:
        _compare(s, node, result, False)
    elif op == n.NOT:
        inverse = inverse_float_compare(a.opcode.name) if s.absorbs(a, n.NATIVE) else ""
        if inverse:
            vector_instruction(s, s.isa.get(inverse), result, a.args)
        elif s.absorbs(a, n.ICMP) or s.absorbs(a, n.ICMP64):
            _compare(s, a, result, True)
        else:
            s.emit("s_not" + s.mask_suffix, result, s.mask(a))
    elif op == n.DIFFER:
        s.emit("s_xor" + s.mask_suffix, result, s.mask(a) + s.mask(b))
    else:
        if a.op == n.NOT:
            a, b = b, a
        name = "s_and" if op == n.BOTH else "s_or"
        if b.op == n.NOT:
            name += "n2"
            b = b.args[0]
        s.emit(name + s.mask_suffix, result, s.mask(a) + s.mask(b))


def inverse_float_compare(name: str) -> str:
    """The compare that holds where this one does not; "" for any other instruction."""
    parts = name.split("_")
    if len(parts) != 4 or parts[2] not in n.FLOAT_RELATIONS or parts[3][0] != "f":
        return ""
    return f"v_cmp_{n.FLOAT_RELATIONS[15 - n.FLOAT_RELATIONS.index(parts[2])]}_{parts[3]}"


def select_choice(s: Selector, node: Node) -> None:
    condition, a, b = node.args[0], node.args[1], node.args[2]
    if a.op == n.ADD and a.args[0] is b and s.absorbs(a, n.ADD) and (a.args[1].is_const(1) or a.args[1].is_const(WORD)):
        if node.vector:
            step_where(s, condition, b, a.args[1].is_const(1))
            return
    if node.vector:
        vector_instruction(s, s.isa.get("v_cndmask_b32"), [s.reg(node)], [b, a, condition])
    else:
        set_scc(s, condition)
        s.define("s_cselect_b32", [a, b])


def select_ballot(s: Selector, node: Node) -> None:
    """A compare writes zero for inactive lanes; any other mask may hold anything there."""
    condition = node.args[0]
    result = s.results(node)
    if condition.vector and condition.uses == 1 and condition.block is node.block:
        if condition.op == n.ICMP or condition.op == n.ICMP64:
            _compare(s, condition, result, False)
            return
        if condition.op == n.NATIVE:
            vector_instruction(s, condition.opcode, result, condition.args)
            return
    s.emit("s_and" + s.mask_suffix, result, s.mask(condition) + s.exec_mask())
