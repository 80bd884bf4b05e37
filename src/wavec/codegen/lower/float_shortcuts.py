"""Cheaper ways to a float result, where constants or fast-math flags allow them. Each gives NO_NODES otherwise."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, NO_NODES, WORD, Node
from wavec.codegen.graph.pairs import Pairs
from wavec.codegen.lower import floats
from wavec.codegen.lower.floats import F32, F64, Format, fma, mul, negate, number
from wavec.codegen.lower.state import Lowering
from wavec.ir import ops
from wavec.ir.values import Instruction


def identity(g: Pairs, op: int, flags: int, f: Format, a: list[Node], b: list[Node]) -> list[Node]:
    """A sum with zero, or a product with 1 or -1. One operand's last word is a constant."""
    if b[-1].op != CONST:
        if op == ops.FSUB:
            return negate(g, f, b) if _is_neutral(g, f, a, flags) else NO_NODES
        a, b = b, a
    if op != ops.FMUL:
        return a if _is_neutral(g, f, negate(g, f, b) if op == ops.FSUB else b, flags) else NO_NODES
    one = (f.sign >> 1) - (1 << (f.fraction & 31))
    if b[-1].value & (f.sign - 1) != one or (f.count == 2 and b[0] is not g.zero):
        return NO_NODES
    return negate(g, f, a) if b[-1].value & f.sign else a


def _is_neutral(g: Pairs, f: Format, term: list[Node], flags: int) -> bool:
    if f.count == 2 and term[0] is not g.zero:
        return False
    return term[-1].value == f.sign or (term[-1] is g.zero and flags & ops.NSZ != 0)


def approximate_quotient(g: Lowering, division: Instruction, f: Format, a: list[Node], b: list[Node]) -> list[Node]:
    """For a division with `afn`."""
    if f is F64 and b[-1].op != CONST:
        inverse = floats.apply(g, f, "rcp", b)
        minus_b = negate(g, f, b)
        for _ in range(2):
            inverse = fma(g, f, fma(g, f, minus_b, inverse, number(g, f, 1.0)), inverse, inverse)
        quotient = mul(g, f, a, inverse)
        # Newton's steps make NaN of a zero or infinite operand.
        return floats.apply(g, f, "div_fixup", fma(g, f, fma(g, f, minus_b, quotient, a), inverse, quotient) + b + a)
    root = division.operands[1]
    if division.type.bits != 32 or f is not F32 or not isinstance(root, Instruction) or root.intrinsic() != "sqrt":
        return NO_NODES
    x = g.get(root.operands[0])
    if len(x) != 1 or root.type.count > 1 or root.block is not division.block:
        return NO_NODES
    if root.flags & ops.AFN or g.context.flush_f32_denormals:
        inverse = floats.apply(g, f, "rsq", x)
    else:  # as close as the reciprocal of the exact root, for denormals too
        tiny = floats.compare(g, f, ops.OLT, x, number(g, f, 2.0**-126))
        inverse = floats.apply(g, f, "rsq", floats.scale(g, f, x, g.select(tiny, g.const(24), g.zero)))
        inverse = floats.scale(g, f, inverse, g.select(tiny, g.const(12), g.zero))
    return inverse if a[0] is floats.single(g, 1.0) else mul(g, f, a, inverse, division.flags & ops.CONTRACT != 0)


def extreme(g: Pairs, flags: int, condition: Node, a: Node, b: Node) -> list[Node]:
    """A select between the two floats that its condition compares, as a minimum or maximum."""
    words = condition.opcode.name.split("_")
    if condition.op != n.NATIVE or len(words) != 4 or words[3] != "f32" or condition.flags:
        return NO_NODES
    relation = words[2]
    if relation[-2:] not in ("lt", "le", "gt", "ge"):
        return NO_NODES
    if relation[0] == "n":
        a, b = b, a
    # Now `a` is chosen where the ordered relation holds, and `b` for NaNs.
    first, second = condition.args[0], condition.args[1]
    if not ((a is first and b is second) or (a is second and b is first)):
        return NO_NODES
    is_max = (relation[-2] == "g") == (a is first)
    if flags & (ops.NNAN | ops.NSZ) != ops.NNAN | ops.NSZ:
        magnitude = b.value & WORD >> 1
        if b.op != CONST or magnitude > F32.infinity or not _is_computed(a):
            return NO_NODES
        # The instructions put -0 below +0, so a tie between zeros must go to the constant, and it must be the winner.
        if magnitude < 1 << F32.fraction and (relation[-1] == "e" or b.value != (0 if is_max else F32.sign)):
            return NO_NODES
    return [g.native("v_max_f32" if is_max else "v_min_f32", [a, b])]


def _is_computed(a: Node) -> bool:
    """Then it is no signalling NaN, which a minimum would pass on, and no denormal that it would flush."""
    return a.op == n.NATIVE and a.opcode.name in ("v_add_f32", "v_mul_f32", "v_fma_f32", "v_cvt_f32_f16")
