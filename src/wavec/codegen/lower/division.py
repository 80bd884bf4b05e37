"""Integer division up to 64 bits. The hardware has none.

Constant divisors follow Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994).
The rest follow Rodeheffer, "Software Integer Division" (2008): a float reciprocal from below, Newton steps in
integers, and at most two corrections of the quotient.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import SIGN, Node, is_sign_of, leading_zeros
from wavec.codegen.graph.pairs import Pairs, constant_value, is_constant
from wavec.codegen.lower import integers
from wavec.codegen.lower.integers import add, compare, negate_if, shift_by, sub
from wavec.ir import ops

_JUST_UNDER_2_TO_32: Final = 0x4F7FFFFE
_JUST_UNDER_2_TO_64: Final = 0x5F7FFFFC
_HALF: Final = 0x3F000000
_TWO_TO_32: Final = 0x4F800000
_TWO_TO_MINUS_32: Final = 0x2F800000


def divide(g: Pairs, op: int, a: list[Node], b: list[Node], width: int, exact: bool) -> list[Node]:
    is_signed = op == ops.SDIV or op == ops.SREM
    remainder = op >= ops.UREM
    count = len(a)
    a, b = integers.extend(g, a, width, count, is_signed), integers.extend(g, b, width, count, is_signed)
    if not is_signed or a[-1].zeros & b[-1].zeros & SIGN:
        return _unsigned(g, a, b, remainder)
    bits = 32 * count
    if is_constant(b) and b[-1].value < SIGN and constant_value(b):
        quotient = _signed_by_constant(g, a, constant_value(b), exact)
        return sub(g, a, integers.mul(g, quotient, b, bits)) if remainder else quotient
    sign = integers.sign_mask(g, a, bits)
    if not remainder:
        sign = integers.bitwise(g, ops.XOR, sign, integers.sign_mask(g, b, bits))
    return negate_if(g, _unsigned(g, _magnitude(g, a), _magnitude(g, b), remainder), sign)


def modulo_width(g: Pairs, a: list[Node], width: int) -> Node:
    """The amount of a funnel shift, at any width."""
    if width & (width - 1) == 0:
        return g.mask(a[0], width - 1)
    rest = g.zero
    for word in reversed(integers.extend(g, a, width, len(a), False)):
        rest = _unsigned(g, [word, rest], g.const_words(width, 2), True)[0]
    return rest


def _magnitude(g: Pairs, a: list[Node]) -> list[Node]:
    if len(a) == 2 and is_sign_of(a[1], a[0]):
        return _magnitude(g, a[:1]) + [g.zero]
    magnitude = integers.absolute(g, a, 32 * len(a))
    g.assume_below(magnitude[-1], (1 << (32 - int(a[-1].signs))) + 1)
    return magnitude


def _high_product(g: Pairs, a: list[Node], b: list[Node]) -> list[Node]:
    return [g.mulhi(a[0], b[0], False)] if len(a) == 1 else g.mulhi64(a, b)


def _signed_by_constant(g: Pairs, a: list[Node], divisor: int, exact: bool) -> list[Node]:
    count = len(a)
    bits = 32 * count
    sign = integers.sign_mask(g, a, bits)
    log = (divisor - 1).bit_length()
    if divisor == 1 << log:
        if not exact and log:
            a = add(g, a, shift_by(g, ops.LSHR, sign, bits - log, bits))
        return shift_by(g, ops.ASHR, a, log, bits)
    shift = 0
    while (divisor - (1 << (bits + shift)) % divisor) > 2 << shift:
        shift += 1
    magic = g.const_words((1 << (bits + shift)) // divisor + 1, count)
    if count == 1:
        high = [g.mulhi(a[0], magic[0], True)]
        if magic[0].value >= SIGN:
            high = add(g, high, a)
    else:
        high = sub(g, g.mulhi64(a, magic), integers.bitwise(g, ops.AND, magic, sign))
    return sub(g, shift_by(g, ops.ASHR, high, shift, bits), sign)


def _unsigned_by_constant(g: Pairs, a: list[Node], divisor: int) -> list[Node]:
    count = len(a)
    bits = 32 * count
    used = bits - leading_zeros(a[-1])
    log = (divisor - 1).bit_length()
    if count == 1 and a[0].vector and 2 * used < 32 and used + log < 32:
        magic = (1 << (used + log)) // divisor + 1  # a full-rate 24-bit product is enough
        return [g.lshr_by(g.mul(a[0], g.const(magic)), used + log)]
    for shift in range(log):
        if divisor - (1 << (bits + shift)) % divisor <= 1 << (bits + shift - used):
            high = _high_product(g, a, g.const_words((1 << (bits + shift)) // divisor + 1, count))
            return shift_by(g, ops.LSHR, high, shift, bits)
    if divisor & 1 == 0:
        return _unsigned_by_constant(g, shift_by(g, ops.LSHR, a, 1, bits), divisor >> 1)
    high = _high_product(g, a, g.const_words((1 << (bits + log)) // divisor + 1, count))
    return shift_by(g, ops.LSHR, add(g, shift_by(g, ops.LSHR, sub(g, a, high), 1, bits), high), log - 1, bits)


def _unsigned(g: Pairs, a: list[Node], b: list[Node], remainder: bool) -> list[Node]:
    count = len(a)
    bits = 32 * count
    if count == 2 and a[1] is g.zero:
        is_larger = g.is_set(b[1])
        return [g.select(is_larger, a[0] if remainder else g.zero, _unsigned(g, a[:1], b[:1], remainder)[0]), g.zero]
    if is_constant(b):
        divisor = constant_value(b)
        if divisor == 0:
            return [g.undef] * count
        if divisor & (divisor - 1) == 0:
            if remainder:
                return integers.bitwise(g, ops.AND, a, g.const_words(divisor - 1, count))
            return shift_by(g, ops.LSHR, a, divisor.bit_length() - 1, bits)
        quotient = _unsigned_by_constant(g, a, divisor)
        if not remainder:
            return quotient
        rest = sub(g, a, integers.mul(g, quotient, b, bits))
        g.assume_below(rest[-1], b[-1].value + 1)
        return rest
    if count == 1 and leading_zeros(a[0]) >= 11:
        small = _small_quotient(g, a[0], b[0])
        return [g.assume_below(g.sub(a[0], g.mul(small, b[0])), 1 << 32 - leading_zeros(a[0])) if remainder else small]
    inverse = _inverse(g, b)
    quotient = _high_product(g, a, inverse)
    rest = sub(g, a, integers.mul(g, quotient, b, bits))
    one = g.const_words(1, count)
    for _ in range(2):
        too_small = compare(g, ops.UGE, rest, b, bits)
        quotient = g.select_words(too_small, add(g, quotient, one), quotient)
        if count == 1:
            rest = [g.extreme(n.UMIN, rest[0], g.sub(rest[0], b[0]))]
        else:
            rest = g.select_words(too_small, sub(g, rest, b), rest)
    return rest if remainder else quotient


def _small_quotient(g: Pairs, a: Node, b: Node) -> Node:
    """(a + 1/2) / b is at least 1 / 2b from any integer. For a below 2**21, floats miss it by less than that."""
    above = g.native("v_add_f32", [g.native("v_cvt_f32_u32", [a]), g.const(_HALF)])
    inverse = g.native("v_rcp_iflag_f32", [g.native("v_cvt_f32_u32", [b])])
    quotient = g.native("v_cvt_u32_f32", [g.native("v_mul_f32", [above, inverse])])
    return g.assume_below(quotient if a.vector or b.vector else g.uniform(quotient), 1 << 32 - leading_zeros(a))


def _inverse(g: Pairs, b: list[Node]) -> list[Node]:
    """Nearly 2**bits / b, and never more."""
    count = len(b)
    low = g.native("v_cvt_f32_u32", [b[0]])
    if count == 1:
        scaled = g.native("v_mul_f32", [g.native("v_rcp_iflag_f32", [low]), g.const(_JUST_UNDER_2_TO_32)])
        inverse = [g.native("v_cvt_u32_f32", [scaled])]
    else:
        whole = g.native("v_fma_f32", [g.native("v_cvt_f32_u32", [b[1]]), g.const(_TWO_TO_32), low])
        scaled = g.native("v_mul_f32", [g.native("v_rcp_f32", [whole]), g.const(_JUST_UNDER_2_TO_64)])
        upper = g.native("v_trunc_f32", [g.native("v_mul_f32", [scaled, g.const(_TWO_TO_MINUS_32)])])
        lower = g.native("v_fma_f32", [upper, g.const(_TWO_TO_32 | SIGN), scaled])
        inverse = [g.native("v_cvt_u32_f32", [lower]), g.native("v_cvt_u32_f32", [upper])]
    if not any_vector(b) and g.isa.has("s_mul_hi_u32"):
        inverse = [g.uniform(word) for word in inverse]
    negated = sub(g, [g.zero] * count, b)
    for _ in range(count):
        inverse = add(g, inverse, _high_product(g, inverse, integers.mul(g, negated, inverse, 32 * count)))
    return inverse
