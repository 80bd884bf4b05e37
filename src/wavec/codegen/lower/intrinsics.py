"""The one entry to all intrinsics, and the rules for LLVM's target-independent ones."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import Node
from wavec.codegen.lower import arithmetic, conversions, division, elementary, environment, floats, integers, layout
from wavec.codegen.lower.amdgcn import amdgcn_intrinsic, is_newer_intrinsic
from wavec.codegen.lower.floats import BF16, F16, F32, F64, Format
from wavec.codegen.lower.state import Lowering, immediate
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.intrinsics import find_intrinsic
from wavec.ir.keywords import FLOAT_PREDICATES, OPCODES
from wavec.ir.types import Type
from wavec.ir.values import Function, Instruction, MetadataOperand, MetadataString

_OPCODE_NUMBERS: Final = {word: number for number, word in OPCODES.items()}
_PREDICATE_NUMBERS: Final = {word: number for number, word in FLOAT_PREDICATES.items()}
_EXTREMES: Final = {"umin": n.UMIN, "umax": n.UMAX, "smin": n.SMIN, "smax": n.SMAX}
_ARITHMETIC: Final = {"add": ops.ADD, "sub": ops.SUB, "mul": ops.MUL, "shl": ops.SHL}
_ROUNDINGS: Final = {
    "trunc": "trunc",
    "floor": "floor",
    "ceil": "ceil",
    "rint": "rndne",
    "nearbyint": "rndne",
    "roundeven": "rndne",
}
_LOG2_OF_BASES: Final = {"": 1.4426950408889634, "2": 1.0, "10": 3.321928094887362}
_PACKED_HALVES: Final = {
    "umin": "v_pk_min_u16",
    "umax": "v_pk_max_u16",
    "smin": "v_pk_min_i16",
    "smax": "v_pk_max_i16",
    "uadd.sat": "v_pk_add_u16",
    "usub.sat": "v_pk_sub_u16",
    "sadd.sat": "v_pk_add_i16",
    "ssub.sat": "v_pk_sub_i16",
    "minnum": "v_pk_min_f16",
    "maxnum": "v_pk_max_f16",
}
_CONSTRAINED: Final = "experimental.constrained."
_FLOAT_REDUCTIONS: Final = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}


def intrinsic(g: Lowering, call: Instruction, callee: Function) -> list[Node]:
    name = callee.intrinsic
    if callee not in g.known_intrinsics:
        if find_intrinsic(callee.name) is None and not is_newer_intrinsic(call, name):
            raise unsupported(callee.name[5:])
        g.known_intrinsics.add(callee)
    if name.startswith("amdgcn."):
        return amdgcn_intrinsic(g, call, callee)
    if name.startswith(_CONSTRAINED):
        return _constrained(g, call, name[len(_CONSTRAINED) :])
    if name in environment.NAMES:
        return environment.environment_intrinsic(g, call, name)
    return _generic(g, call, name)


def _constrained(g: Lowering, call: Instruction, name: str) -> list[Node]:
    """The plain operation, kept where it stands: the rounding mode may be another elsewhere."""
    hoists, start = g.hoists, len(g.block.nodes)
    g.forget()
    operands = [operand for operand in call.operands[:-1] if operand.op != ops.METADATA_OPERAND]
    op = ops.CALL if name == "trunc" else _OPCODE_NUMBERS.get("fcmp" if name == "fcmps" else name, ops.CALL)
    plain = Instruction(op, call.type, operands)
    if plain.op == ops.FCMP:
        relation = call.operands[2]
        text = relation.metadata if isinstance(relation, MetadataOperand) else None
        if not isinstance(text, MetadataString) or text.text not in _PREDICATE_NUMBERS:
            raise SourceError('a constrained comparison needs a predicate such as !"olt"')
        plain.predicate = _PREDICATE_NUMBERS[text.text]
    words = _generic(g, call, name) if plain.op == ops.CALL else g.lower(plain)
    for node in g.block.nodes[start:]:
        node.flags = node.flags & ~n.CONTRACT | n.CONVERGENT
    g.hoists = hoists
    return words


def _generic(g: Lowering, call: Instruction, name: str) -> list[Node]:
    operands = [g.get(operand) for operand in call.operands[:-1] if operand.op != ops.METADATA_OPERAND]
    if name == "trap" or name == "debugtrap" or name == "ubsantrap":
        g.instruction("s_trap", [], 3 if name == "debugtrap" else 2)
        return n.NO_NODES
    if name == "prefetch":
        return n.NO_NODES
    if name == "stepvector":
        count = layout.word_count(call.type.element)
        return [word for lane in range(call.type.count) for word in g.const_words(lane, count)]
    if not operands or call.operands[0].type.kind > types.VECTOR or call.type is types.VOID:
        raise unsupported(name)
    if name == "arithmetic.fence":
        for word in operands[0]:
            word.flags &= ~n.CONTRACT
        return operands[0]
    if name.startswith("vector.reduce."):
        return _reduce(g, call, name[14:].split(".")[0], operands)
    type = call.operands[0].type
    if name.startswith("vector."):
        return _rearrange(g, call, name, layout.elements(type, operands[0]))
    if type.kind != types.VECTOR:
        return _scalar(g, call, name, type, operands)
    if (name == "fma" or name == "fmuladd") and arithmetic.has_packed(g, type):
        f = floats.format_of(type)
        even = type.count & ~1
        words = arithmetic.packed(g, "v_pk_fma_" + f.suffix, [operand[:even] for operand in operands], 0)
        return (
            words + floats.fma(g, f, operands[0][-1:], operands[1][-1:], operands[2][-1:]) if type.count & 1 else words
        )
    if type.count > 1 and (type.element is types.I16 or type.element is types.HALF):
        opcode = _PACKED_HALVES.get(name, "")
        if opcode and g.isa.has(opcode) and (any_vector(operands[0]) or any_vector(operands[1])):
            return arithmetic.packed(g, opcode, operands, n.CLAMP if name.endswith(".sat") else 0)
    return _each_element(g, call, name, type, operands)


def unsupported(name: str) -> SourceError:
    return SourceError(f"the intrinsic llvm.{name} is not supported")


def _rearrange(g: Lowering, call: Instruction, name: str, members: list[list[Node]]) -> list[Node]:
    if name == "vector.reverse":
        members.reverse()
    elif name == "vector.extract":
        members = members[immediate(call.operands[1]) :][: call.type.count]
    elif name == "vector.insert":
        start, part = immediate(call.operands[2]), call.operands[1]
        members[start : start + part.type.count] = layout.elements(part.type, g.get(part))
    else:
        raise unsupported(name)
    words = [word for member in members for word in member]
    if len(words) != layout.word_count(call.type):
        raise SourceError(f"the part that llvm.{name} names must lie within its vector")
    return words


def _each_element(g: Lowering, call: Instruction, name: str, type: Type, operands: list[list[Node]]) -> list[Node]:
    members = [
        layout.elements(call.operands[index].type, words)
        if call.operands[index].type.kind == types.VECTOR
        else [words] * type.count
        for index, words in enumerate(operands)
    ]
    # A result that is a pair of vectors has the first words of every element, then the others.
    first = layout.word_count(call.type.fields[0].element if call.type.fields else call.type.element)
    words: list[Node] = []
    rest: list[Node] = []
    for lane in range(type.count):
        result = _scalar(g, call, name, type.element, [member[lane] for member in members])
        words.extend(result[:first])
        rest.extend(result[first:])
    return words + rest


def _reduce(g: Lowering, call: Instruction, name: str, operands: list[list[Node]]) -> list[Node]:
    type = call.operands[len(operands) - 1].type
    members = operands[:-1] + layout.elements(type, operands[-1])
    total = members[0]
    for member in members[1:]:
        total = _scalar(g, call, _FLOAT_REDUCTIONS.get(name, name), type.element, [total, member])
    return total


def _scalar(g: Lowering, call: Instruction, name: str, type: Type, operands: list[list[Node]]) -> list[Node]:
    if type.kind == types.FLOAT:
        return _float(g, call, name, floats.format_of(type), operands)
    if type is not types.I1:
        return _integer(g, call, name, type.bits, operands)
    result = _integer(g, call, name, 1, [[g.as_word(operand[0])] for operand in operands])
    return result if name.endswith("cmp") else [g.is_set(g.mask(result[0], 1))] + result[1:]


def _integer(g: Lowering, call: Instruction, name: str, width: int, operands: list[list[Node]]) -> list[Node]:
    a, b = operands[0], operands[-1]
    if name in _EXTREMES:
        return integers.extreme(g, _EXTREMES[name], a, b, width)
    if name == "fshl" or name == "fshr":
        amount = b[0] if width == 32 else division.modulo_width(g, b, width)
        return integers.funnel(g, name == "fshl", a, operands[1], amount, width)
    if name == "ctpop":
        return [integers.count_ones(g, a, width)] + [g.zero] * (len(a) - 1)
    if name == "ctlz" or name == "cttz":
        count = integers.count_zeros(g, a, width, name == "ctlz", b[0].op == n.CONST and b[0].value != 0)
        return [count] + [g.zero] * (len(a) - 1)
    if name == "abs":
        return integers.absolute(g, a, width)
    if name == "bitreverse":
        return integers.reverse_bits(g, a, width)
    if name == "bswap":
        return integers.reverse_bytes(g, a, width)
    if name[1:4] in _ARITHMETIC and name[4:] == ".sat":
        return integers.saturating(g, _ARITHMETIC[name[1:4]], a, b, width, name[0] == "s")
    if name[1:4] in _ARITHMETIC and name[4:] == ".with.overflow":
        return integers.with_overflow(g, _ARITHMETIC[name[1:4]], a, b, width, name[0] == "s")
    if name == "scmp" or name == "ucmp":
        above = ops.SGT if name == "scmp" else ops.UGT
        order = g.as_word(integers.compare(g, above, a, b, width))
        order = g.select(integers.compare(g, above, b, a, width), g.ones, order)
        return integers.resize(g, [order], 32, call.type.element.bits, True)
    if name == "ptrmask":
        return integers.bitwise(g, ops.AND, a, (b + [g.ones] * len(a))[: len(a)])
    if name == "convert.from.fp16":
        return conversions.convert(g, F16, floats.format_of(call.type), a)
    if name == "add":  # this and the rest are steps of reductions
        return integers.add(g, a, b)
    if name == "mul":
        return integers.mul(g, a, b, width)
    if name == "and" or name == "or" or name == "xor":
        return integers.bitwise(g, ops.AND if name == "and" else ops.OR if name == "or" else ops.XOR, a, b)
    raise unsupported(name)


def _float(g: Lowering, call: Instruction, name: str, f: Format, operands: list[list[Node]]) -> list[Node]:
    """The intrinsics that need no arithmetic in the format itself."""
    a, b = operands[0], operands[-1]
    if name == "fabs":
        return floats.absolute(g, f, a)
    if name == "copysign":
        return floats.copy_sign(g, f, a, b)
    if name == "is.fpclass":
        return [floats.is_class(g, f, a, b[0])]
    if name == "convert.to.fp16":
        return conversions.convert(g, f, F16, a)
    if name == "fptosi.sat" or name == "fptoui.sat":
        words = conversions.to_integer_saturating(g, f, a, call.type.element.bits, name == "fptosi.sat")
        return [g.is_set(words[0])] if call.type.element is types.I1 else words
    if name in ("lround", "llround", "lrint", "llrint"):
        whole = _float(g, call, name.lstrip("l"), f, operands)
        return conversions.to_integer(g, f, whole, call.type.element.bits, True)
    if name == "ldexp" or name == "powi":
        exponent = call.operands[1].type.element.bits
        b = integers.extend(g, b, exponent, len(b), True)
        if len(b) > 1:
            b = integers.extreme(g, n.SMAX, b, g.const_words(-(1 << 31), len(b)), exponent)
            b = integers.extreme(g, n.SMIN, b, g.const_words((1 << 31) - 1, len(b)), exponent)
        operands = [a, b[:1]]
    if floats.is_native(g, f):
        return _native_float(g, call, name, f, operands)
    if name == "fma" and f is BF16 and not call.flags & (ops.CONTRACT | ops.AFN):
        return [conversions.bfloat_fma(g, a[0], operands[1][0], b[0])]
    wide = F64 if name == "fma" and f is F16 else F32  # it has room for an exact enough sum
    count = 1 if name == "ldexp" or name == "powi" else len(operands)
    operands = [conversions.convert(g, f, wide, operand) for operand in operands[:count]] + operands[count:]
    result = _native_float(g, call, name, wide, operands)
    if name == "sincos" or name == "modf":
        return [conversions.from_single(g, f, word) for word in result]
    return conversions.convert(g, wide, f, result[: wide.count]) + result[wide.count :]


def _native_float(g: Lowering, call: Instruction, name: str, f: Format, operands: list[list[Node]]) -> list[Node]:
    a, b = operands[0], operands[-1]
    if name == "fma" or (name == "fmuladd" and floats.has_fast_fma(g, f)):
        return floats.fma(g, f, a, operands[1], b)
    if name == "fmuladd":
        return floats.add(g, f, floats.mul(g, f, a, operands[1]), b)
    if name == "minnum" or name == "maxnum":
        return floats.apply(g, f, name[:3], a + b)
    if name == "minimumnum" or name == "maximumnum":
        return floats.apply(g, f, name[:3], floats.canonicalize(g, f, a) + floats.canonicalize(g, f, b))
    if name == "minimum" or name == "maximum":
        return floats.propagating_extreme(g, f, name[:3], a, b, call.flags & ops.NNAN != 0)
    if name in _ROUNDINGS:
        return floats.round_to_integer(g, f, _ROUNDINGS[name], a)
    if name == "sqrt":
        return elementary.square_root(g, f, a, call.flags, arithmetic.allowed_error(call))
    if name[3:] in _LOG2_OF_BASES and name[:3] == "exp":
        return elementary.exponential(g, f, a, _LOG2_OF_BASES[name[3:]], call.flags)
    if name[3:] in _LOG2_OF_BASES and name[:3] == "log":
        return elementary.logarithm(g, f, a, _LOG2_OF_BASES[name[3:]], call.flags)
    if name == "sin" or name == "cos":
        return elementary.trigonometric(g, f, name, a)
    if name == "sincos":
        return elementary.trigonometric(g, f, "sin", a) + elementary.trigonometric(g, f, "cos", a)
    if name == "modf":
        return floats.split_fraction(g, f, a)
    if name == "round":
        return floats.round_half_away(g, f, a)
    if name == "canonicalize":
        return floats.canonicalize(g, f, a)
    if name == "ldexp":
        return floats.scale(g, f, a, b[0])
    if name == "frexp":
        words = floats.split_exponent(g, f, a)
        return words[:-1] + integers.resize(g, words[-1:], 32, call.type.fields[1].element.bits, True)
    if name == "pow":
        return elementary.power(g, f, a, b, call.flags)
    if name == "powi":
        return elementary.integer_power(g, f, a, b[0])
    if name == "fadd" or name == "fmul":  # steps of reductions
        return floats.add(g, f, a, b) if name == "fadd" else floats.mul(g, f, a, b)
    raise unsupported(name)
