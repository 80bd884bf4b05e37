"""Floating-point arithmetic that the hardware has, in whichever format it has it."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node
from wavec.codegen.graph.pairs import Pairs
from wavec.codegen.lower import integers
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.floats import float_bits
from wavec.ir.types import Type

# Classes, as v_cmp_class and llvm.is.fpclass number them.
ZERO: Final = 0x060
POSITIVE_INFINITY: Final = 0x200


class Format:
    def __init__(self, suffix: str, type: Type, fraction: int) -> None:
        bits = type.bits
        self.suffix = suffix
        self.bits = bits
        self.fraction = fraction  # stored bits of the significand
        self.type = type
        self.count = (bits + 31) >> 5
        self.sign = 1 << ((bits - 1) & 31)  # in the last word
        self.infinity = (1 << (bits - 1)) - (1 << fraction)
        self.add = "v_add_" + suffix
        self.mul = "v_mul_" + suffix
        self.fma = "v_fma_" + suffix


F16: Final = Format("f16", types.HALF, 10)
BF16: Final = Format("bf16", types.BFLOAT, 7)
F32: Final = Format("f32", types.F32, 23)
F64: Final = Format("f64", types.F64, 52)


def format_of(type: Type) -> Format:
    element = type.element
    if element is types.F32:
        return F32
    if element is types.HALF:
        return F16
    if element is types.F64:
        return F64
    if element is types.BFLOAT:
        return BF16
    raise SourceError(f"arithmetic on {element.name} is not supported; use half, bfloat, float or double")


def is_native(g: Pairs, f: Format) -> bool:
    """Else the format is computed as float."""
    return f.bits > 16 or (f is F16 and g.target.has("16-bit-insts"))


def number(g: Pairs, f: Format, value: float) -> list[Node]:
    return g.const_words(float_bits(value, f.type), f.count)


def single(g: Pairs, value: float) -> Node:
    return number(g, F32, value)[0]


def apply(g: Pairs, f: Format, stem: str, args: list[Node]) -> list[Node]:
    return g.native(f"v_{stem}_{f.suffix}", args).words()


def with_last(a: list[Node], last: Node) -> list[Node]:
    return [last] if len(a) == 1 else [a[0], last]


def negate(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    return with_last(a, g.xor(a[-1], g.const(f.sign)))


def absolute(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    return with_last(a, g.mask(a[-1], f.sign - 1))


def copy_sign(g: Pairs, f: Format, a: list[Node], sign: list[Node]) -> list[Node]:
    last = sign[-1]
    if last.vector and a[-1] is not g.zero:
        return with_last(a, g.native("v_bfi_b32", [g.const(f.sign - 1), a[-1], last]))
    return with_last(a, g.or_(g.mask(a[-1], f.sign - 1), g.mask(last, f.sign)))


def mul(g: Pairs, f: Format, a: list[Node], b: list[Node], contract: bool = False) -> list[Node]:
    return g.native(f.mul, a + b, n.CONTRACT if contract else 0).words()


def fma(g: Pairs, f: Format, a: list[Node], b: list[Node], c: list[Node]) -> list[Node]:
    return g.native(f.fma, a + b + c).words()


def has_fast_fma(g: Pairs, f: Format) -> bool:
    return f is not F32 or g.target.generation >= 9 or g.target.has("fast-fmaf")


def add(g: Pairs, f: Format, a: list[Node], b: list[Node], contract: bool = False) -> list[Node]:
    if contract and has_fast_fma(g, f):
        factors = _factors(g, f, a)
        if factors:
            return g.native(f.fma, factors + b).words()
        factors = _factors(g, f, b)
        if factors:
            return g.native(f.fma, factors + a).words()
    return g.native(f.add, a + b).words()


def sub(g: Pairs, f: Format, a: list[Node], b: list[Node], contract: bool = False) -> list[Node]:
    return add(g, f, a, negate(g, f, b), contract)


def _factors(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    """The factors of a product that may be fused into the sum being made."""
    last = a[-1]
    negated = last.op == n.XOR and last.args[1].is_const(f.sign)
    if negated:
        last = last.args[0]
    product = last if f.count == 1 else a[0]
    if product.op != n.NATIVE or not product.flags & n.CONTRACT or product.opcode.name != f.mul:
        return []
    if product.block is not g.block or product.words()[-1] is not last:
        return []
    return negate(g, f, product.args[: f.count]) + product.args[f.count :] if negated else product.args


def compare(g: Pairs, f: Format, predicate: int, a: list[Node], b: list[Node]) -> Node:
    if predicate == ops.FCMP_FALSE or predicate == ops.FCMP_TRUE:
        return g.truth(predicate == ops.FCMP_TRUE)
    if b[-1].op == CONST:  # the short encoding takes a constant only as its first source
        a, b = b, a
        predicate = predicate & 9 | (predicate & 2) << 1 | (predicate & 4) >> 1
    return g.native(f"v_cmp_{n.FLOAT_RELATIONS[predicate]}_{f.suffix}", a + b)


def is_class(g: Pairs, f: Format, a: list[Node], classes: Node) -> Node:
    if is_native(g, f):
        return g.native("v_cmp_class_" + f.suffix, a + [classes])
    magnitude = g.mask(a[0], 0x7FFF)
    index = g.const(6)  # of the positive class; the negative ones mirror them
    for least, above in ((1, 7), (1 << f.fraction, 8), (f.infinity, 9)):
        index = g.select(g.icmp(ops.UGE, magnitude, g.const(least)), g.const(above), index)
    index = g.select(g.is_set(g.mask(a[0], 0x8000)), g.sub(g.const(11), index), index)
    quiet = g.mask(g.lshr_by(a[0], f.fraction - 1), 1)
    index = g.select(g.icmp(ops.UGT, magnitude, g.const(f.infinity)), quiet, index)
    return g.is_set(g.mask(g.shift(n.LSHR, classes, index), 1))


def canonicalize(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    if g.target.generation >= 9:
        return apply(g, f, "max", a + a)
    return mul(g, f, number(g, f, 1.0), a)  # older minima and maxima do not flush denormals


def propagating_extreme(g: Pairs, f: Format, stem: str, a: list[Node], b: list[Node], no_nans: bool) -> list[Node]:
    """IEEE 754-2019's minimum or maximum: NaN if either operand is."""
    if g.isa.has(f"v_{stem}imum_{f.suffix}"):
        return apply(g, f, stem + "imum", a + b)
    result = apply(g, f, stem, a + b)
    if no_nans:
        return result
    nan = g.const_words(f.infinity | 1 << (f.fraction - 1), f.count)
    return g.select_words(compare(g, f, ops.ORD, a, b), result, nan)


def round_to_integer(g: Pairs, f: Format, stem: str, a: list[Node]) -> list[Node]:
    """`stem` is trunc, floor, ceil or rndne."""
    if f is not F64 or g.isa.has("v_trunc_f64"):
        return apply(g, f, stem, a)
    if stem == "rndne":
        big = copy_sign(g, f, number(g, f, 2.0**52), a)
        rounded = copy_sign(g, f, sub(g, f, add(g, f, a, big), big), a)
        return g.select_words(compare(g, f, ops.OLT, absolute(g, f, a), number(g, f, 2.0**52)), rounded, a)
    exponent = g.sub(g.mask(g.lshr_by(a[1], 20), 0x7FF), g.const(1023))
    dropped = g.shift64(n.LSHR64, g.const_words((1 << 52) - 1, 2), g.extreme(n.SMIN, exponent, g.const(52)))
    whole = integers.bitwise(g, ops.AND, a, integers.invert(g, dropped))
    whole = g.select_words(g.icmp(ops.SLT, exponent, g.zero), [g.zero, g.mask(a[1], SIGN)], whole)
    if stem == "trunc":
        return whole
    moved = add(g, f, whole, number(g, f, 1.0 if stem == "ceil" else -1.0))
    return g.select_words(compare(g, f, ops.OGT if stem == "ceil" else ops.OLT, a, whole), moved, whole)


def round_half_away(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    whole = round_to_integer(g, f, "trunc", a)
    far = compare(g, f, ops.OGE, absolute(g, f, sub(g, f, a, whole)), number(g, f, 0.5))
    return add(g, f, whole, copy_sign(g, f, g.select_words(far, number(g, f, 1.0), number(g, f, 0.0)), a))


def split_fraction(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    """The words of modf's fraction, then those of the whole part."""
    whole = round_to_integer(g, f, "trunc", a)
    fraction = g.select_words(compare(g, f, ops.OEQ, a, whole), number(g, f, 0.0), sub(g, f, a, whole))
    return copy_sign(g, f, fraction, a) + whole


def scale(g: Pairs, f: Format, a: list[Node], exponent: Node) -> list[Node]:
    if f is F16:
        exponent = g.extreme(n.SMIN, g.extreme(n.SMAX, exponent, g.const(-64 & WORD)), g.const(64))
    return apply(g, f, "ldexp", a + [exponent])


def split_exponent(g: Pairs, f: Format, a: list[Node]) -> list[Node]:
    """The words of frexp's fraction, then its exponent."""
    fraction = apply(g, f, "frexp_mant", a)
    if f is F16:
        return fraction + [g.sign_extend(g.native("v_frexp_exp_i16_f16", a), 16)]
    exponent = apply(g, f, "frexp_exp_i32", a)
    if g.target.generation > 6:
        return fraction + exponent
    finite = compare(g, f, ops.OLT, absolute(g, f, a), g.const_words(f.infinity, f.count))
    return g.select_words(finite, fraction + exponent, a + [g.zero])
