"""Operators, comparisons and casts, element by element or in packed pairs."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import Node
from wavec.codegen.graph.sums import regrouped_sum
from wavec.codegen.lower import conversions, division, elementary, float_shortcuts, floats, inputs, integers, layout
from wavec.codegen.lower.floats import F16, F32, Format
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.types import I1, Type
from wavec.ir.values import Constant, Instruction, MetadataValue, find_metadata

_PACKED_INTEGER: Final = {
    ops.ADD: "v_pk_add_u16",
    ops.SUB: "v_pk_sub_u16",
    ops.MUL: "v_pk_mul_lo_u16",
    ops.SHL: "v_pk_lshlrev_b16",
    ops.LSHR: "v_pk_lshrrev_b16",
    ops.ASHR: "v_pk_ashrrev_i16",
}


def binary(g: Lowering, instruction: Instruction) -> list[Node]:
    op, type = instruction.op, instruction.type
    a, b = g.get(instruction.operands[0]), g.get(instruction.operands[1])
    if type.kind != types.VECTOR:
        return _scalar_binary(g, instruction, type, a, b)
    element = type.element
    if type.count > 1 and op < ops.FADD and (element.bits == 16 or element.bits == 8):
        if ops.AND <= op <= ops.XOR:
            return layout.unpack(g, type, integers.bitwise(g, op, layout.pack(g, type, a), layout.pack(g, type, b)))
        name = _PACKED_INTEGER.get(op, "")
        if element.bits == 16 and name and g.isa.has(name) and (any_vector(a) or any_vector(b)):
            return packed(g, name, [b, a] if op >= ops.SHL else [a, b], 0)
    elif ops.FADD <= op <= ops.FMUL and has_packed(g, type):
        return _packed_float(g, instruction, a, b)
    second = layout.elements(type, b)
    words: list[Node] = []
    for index, first in enumerate(layout.elements(type, a)):
        words.extend(_scalar_binary(g, instruction, element, first, second[index]))
    return words


def has_packed(g: Lowering, type: Type) -> bool:
    if type.count < 2:
        return False
    return (
        g.isa.has("v_pk_fma_f16")
        if type.element is types.HALF
        else type.element is types.F32 and g.isa.has("v_pk_fma_f32")
    )


def packed(g: Lowering, name: str, operands: list[list[Node]], flags: int) -> list[Node]:
    """A packed instruction over each pair of elements. Its node takes the elements; selection packs them."""
    count = len(operands[0])
    words: list[Node] = []
    for low in range(0, count, 2):
        args: list[Node] = []
        for operand in operands:
            args.append(operand[low])
            args.append(operand[min(low + 1, count - 1)])
        words.extend(packed_pair(g, name, args, flags))
    return words[:count]


def packed_pair(g: Lowering, name: str, args: list[Node], flags: int) -> list[Node]:
    if name.endswith("f32"):
        return g.native(name, args, flags).parts
    result = g.native(name, [g.pack(args[k], args[k + 1], 16) for k in range(0, len(args), 2)], flags)
    return [result, g.lshr_by(result, 16)]


def _packed_float(g: Lowering, instruction: Instruction, a: list[Node], b: list[Node]) -> list[Node]:
    f = floats.format_of(instruction.type)
    contract = contracts(g, instruction)
    if instruction.op == ops.FSUB:
        b = [g.xor(word, g.const(f.sign)) for word in b]
    words: list[Node] = []
    for low in range(0, len(a) - 1, 2):
        x, y = a[low : low + 2], b[low : low + 2]
        if instruction.op == ops.FMUL:
            words.extend(packed_pair(g, "v_pk_mul_" + f.suffix, x + y, n.CONTRACT if contract else 0))
            continue
        factors = _packed_factors(g, f, x) if contract else n.NO_NODES
        if not factors and contract:
            x, y = y, x
            factors = _packed_factors(g, f, x)
        words.extend(packed_pair(g, ("v_pk_fma_" if factors else "v_pk_add_") + f.suffix, (factors or x) + y, 0))
    if len(a) & 1:
        operation = floats.mul if instruction.op == ops.FMUL else floats.add
        words.extend(operation(g, f, a[-1:], b[-1:], contract))
    return words


def _packed_factors(g: Lowering, f: Format, pair: list[Node]) -> list[Node]:
    low, high = pair[0], pair[1]
    negated = low.op == n.XOR and high.op == n.XOR and low.args[1].is_const(f.sign) and high.args[1] is low.args[1]
    if negated:
        low, high = low.args[0], high.args[0]
    if low.op != n.NATIVE or not low.flags & n.CONTRACT or low.block is not g.block:
        return []
    if low.opcode.name != "v_pk_mul_" + f.suffix or high is not (low.parts[1] if f is F32 else g.lshr_by(low, 16)):
        return []
    factors = low.args if f is F32 else [layout.bits_at(g, low.args, 16 * k, 16) for k in range(4)]
    return [g.xor(word, g.const(f.sign)) for word in factors[:2]] + factors[2:] if negated else factors


def contracts(g: Lowering, instruction: Instruction) -> bool:
    return instruction.flags & ops.CONTRACT != 0 or g.context.options.fp_contract


def allowed_error(instruction: Instruction) -> float:
    """In units of the last place, by `!fpmath`."""
    node = find_metadata(instruction.metadata, "fpmath")
    operand = node.operands[0] if node is not None and node.operands else None
    if isinstance(operand, MetadataValue) and isinstance(operand.value, Constant) and operand.value.type is types.F32:
        bits = operand.value.bits
        return (1.0 + (bits & 0x7FFFFF) / 0x800000) * 2.0 ** ((bits >> 23) - 127)
    return 0.0


def _scalar_binary(g: Lowering, instruction: Instruction, type: Type, a: list[Node], b: list[Node]) -> list[Node]:
    op = instruction.op
    width = type.bits
    if op >= ops.FADD:
        f = floats.format_of(type)
        if floats.is_native(g, f):
            return _float_binary(g, instruction, f, a, b, contracts(g, instruction))
        wide = _float_binary(g, instruction, F32, widened(g, f, a), widened(g, f, b), False)
        return conversions.convert(g, F32, f, wide)
    if width == 1:
        if op == ops.AND or op == ops.MUL:
            return [g.both(a[0], b[0])]
        if op == ops.OR:
            return [g.either(a[0], b[0])]
        if op == ops.XOR or op == ops.ADD or op == ops.SUB:
            return [g.logic(n.DIFFER, a[0], b[0])]
        return [g.zero] if op == ops.UREM or op == ops.SREM else a  # only dividing by 1 and shifting by 0 are defined
    if width == 32 and (op == ops.ADD or (op == ops.OR and instruction.flags & ops.DISJOINT)):
        regrouped = regrouped_sum(g, a[0], b[0])
        if regrouped is not None:
            return [regrouped]
    if op == ops.ADD:
        return integers.add(g, a, b)
    if op >= ops.AND:
        return integers.bitwise(g, op, a, b)
    if op >= ops.SHL:
        return integers.shift(g, op, a, g.zero_extend(b[0], width) if width < 5 else b[0], width)
    if op == ops.SUB:
        return integers.sub(g, a, b)
    if op == ops.MUL:
        return integers.mul(g, a, b, width)
    return division.divide(g, op, a, b, width, instruction.flags & ops.EXACT != 0)


def widened(g: Lowering, f: Format, a: list[Node]) -> list[Node]:
    return [conversions.to_single(g, f, a[0])]


def _float_binary(
    g: Lowering, instruction: Instruction, f: Format, a: list[Node], b: list[Node], contract: bool
) -> list[Node]:
    op = instruction.op
    words = n.NO_NODES
    if op == ops.FDIV and instruction.flags & ops.AFN:
        words = float_shortcuts.approximate_quotient(g, instruction, f, a, b)
    elif op <= ops.FMUL and (a[-1].op == n.CONST or b[-1].op == n.CONST) and instruction.id >= 0:  # not constrained
        words = float_shortcuts.identity(g, op, instruction.flags, f, a, b)
    if words:
        return words
    if op == ops.FADD:
        return floats.add(g, f, a, b, contract)
    if op == ops.FSUB:
        return floats.sub(g, f, a, b, contract)
    if op == ops.FMUL:
        return floats.mul(g, f, a, b, contract)
    return elementary.divide(g, f, a, b, instruction.flags, allowed_error(instruction))


def negate(g: Lowering, instruction: Instruction) -> list[Node]:
    type = instruction.type
    f = floats.format_of(type)
    words = g.get(instruction.operands[0])
    if f is F16 and type.count > 1:
        return layout.unpack(g, type, [g.xor(word, g.const(0x80008000)) for word in layout.pack(g, type, words)])
    return [word for member in layout.elements(type, words) for word in floats.negate(g, f, member)]


def compare(g: Lowering, instruction: Instruction) -> list[Node]:
    type = instruction.operands[0].type
    a, b = g.get(instruction.operands[0]), g.get(instruction.operands[1])
    if type.kind != types.VECTOR:
        return [_scalar_compare(g, instruction, type, a, b)]
    second = layout.elements(type, b)
    return [
        _scalar_compare(g, instruction, type.element, first, second[index])
        for index, first in enumerate(layout.elements(type, a))
    ]


def _scalar_compare(g: Lowering, instruction: Instruction, type: Type, a: list[Node], b: list[Node]) -> Node:
    if instruction.op == ops.ICMP:
        if type is I1 and instruction.predicate <= ops.NE:
            differ = g.logic(n.DIFFER, a[0], b[0])
            return differ if instruction.predicate == ops.NE else g.not_(differ)
        if type is I1:
            a, b = [g.as_word(a[0])], [g.as_word(b[0])]
        return integers.compare(g, instruction.predicate, a, b, type.bits)
    f = floats.format_of(type)
    if floats.is_native(g, f):
        return floats.compare(g, f, instruction.predicate, a, b)
    return floats.compare(g, F32, instruction.predicate, widened(g, f, a), widened(g, f, b))


def cast(g: Lowering, instruction: Instruction) -> list[Node]:
    source, result = instruction.operands[0].type, instruction.type
    words = g.get(instruction.operands[0])
    if instruction.op == ops.BITCAST:
        if source.element.bits == result.element.bits:
            return words
        return layout.unpack(g, result, layout.pack(g, source, words))
    if source.kind != types.VECTOR:
        return _scalar_cast(g, instruction, source, result, words)
    cast_words: list[Node] = []
    if instruction.op == ops.FPTRUNC and source.element is types.F32 and len(words) & 1 == 0:
        name = f"v_cvt_pk_{floats.format_of(result).suffix}_f32"
        if g.isa.has(name):
            return layout.unpack(g, result, [g.native(name, words[at : at + 2]) for at in range(0, len(words), 2)])
    for member in layout.elements(source, words):
        cast_words.extend(_scalar_cast(g, instruction, source.element, result.element, member))
    return cast_words


def _scalar_cast(g: Lowering, instruction: Instruction, source: Type, result: Type, a: list[Node]) -> list[Node]:
    op = instruction.op
    if op == ops.FPEXT or op == ops.FPTRUNC:
        return conversions.convert(g, floats.format_of(source), floats.format_of(result), a)
    if op == ops.ADDRSPACECAST:
        if max(source.bits, result.bits) > 64:
            raise SourceError("casts to and from buffer pointers are not supported")
        return inputs.cast_address(g, instruction.operands[0], a, result.addrspace, False)
    is_signed = op == ops.SEXT or op == ops.SITOFP or op == ops.FPTOSI
    width = source.bits
    if source is I1:
        a = [g.select(a[0], g.ones if is_signed else g.one, g.zero)]
        width = 32 if result.bits >= 32 or result.kind == types.FLOAT else result.bits
    if op == ops.UITOFP or op == ops.SITOFP:
        return conversions.from_integer(g, floats.format_of(result), a, width, is_signed)
    if op == ops.FPTOUI or op == ops.FPTOSI:
        words = conversions.to_integer(g, floats.format_of(source), a, result.bits, is_signed)
    else:
        words = integers.resize(g, a, width, result.bits, is_signed)
    return [g.is_set(g.mask(words[0], 1))] if result is I1 else words
