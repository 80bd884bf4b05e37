"""Conversions between float formats, and between floats and integers, each rounded once."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node, is_sign_of
from wavec.codegen.graph.pairs import Pairs
from wavec.codegen.lower import floats, integers
from wavec.codegen.lower.floats import BF16, F16, F32, F64, Format, number
from wavec.errors import SourceError
from wavec.ir import ops


def to_single(g: Pairs, f: Format, a: Node) -> Node:
    """From half or bfloat."""
    if f is BF16:
        return g.shl_by(a, 16)
    exponent = a.value >> 10 & 31
    if a.op == CONST and (0 < exponent < 31 or a.value & 0x7FFF == 0):
        magnitude = ((a.value & 0x7FFF) << 13) + (112 << 23 if exponent else 0)
        return g.const((a.value & 0x8000) << 16 | magnitude)
    return g.native("v_cvt_f32_f16", [a])


def from_single(g: Pairs, f: Format, a: Node) -> Node:
    if f is F16:
        return g.native("v_cvt_f16_f32", [a])
    if g.isa.has("v_cvt_pk_bf16_f32"):
        return g.native("v_cvt_pk_bf16_f32", [a, a])
    rounded = g.add(g.add(a, g.mask(g.lshr_by(a, 16), 1)), g.const(0x7FFF))
    return g.lshr_by(g.select(floats.compare(g, F32, ops.UNO, [a], [a]), g.const(0x7FC00000), rounded), 16)


def bfloat_fma(g: Pairs, a: Node, b: Node, c: Node) -> Node:
    """Rounding to float first errs only if that gives a tie between bfloats. Then the sign of its error decides."""
    x, y, z = [g.shl_by(a, 16)], [g.shl_by(b, 16)], [g.shl_by(c, 16)]
    total = floats.fma(g, F32, x, y, z)
    product = floats.absolute(g, F32, floats.mul(g, F32, x, y))
    error = g.select_words(  # the larger term cancels exactly
        floats.compare(g, F32, ops.OGT, product, floats.absolute(g, F32, z)),
        floats.add(g, F32, floats.fma(g, F32, x, y, floats.negate(g, F32, total)), z),
        floats.fma(g, F32, x, y, floats.sub(g, F32, z, total)),
    )
    is_tie = g.icmp(ops.EQ, g.mask(total[0], 0xFFFF), g.const(0x8000))
    moved = g.add(total[0], g.or_(g.ashr_by(g.xor(error[0], total[0]), 31), g.one))
    return from_single(
        g, BF16, g.select(g.both(is_tie, floats.compare(g, F32, ops.ONE, error, [g.zero])), moved, total[0])
    )


def convert(g: Pairs, source: Format, result: Format, a: list[Node]) -> list[Node]:
    if source is result:
        return a
    if source is F64:
        word = g.native("v_cvt_f32_f64", a) if result is F32 else _round_to_odd(g, a)
    else:
        word = a[0] if source is F32 else to_single(g, source, a[0])
    if result is F64:
        return g.native("v_cvt_f64_f32", [word]).words()
    return [word if result is F32 else from_single(g, result, word)]


def _round_to_odd(g: Pairs, a: list[Node]) -> Node:
    """A float that rounds to any narrower format as the double itself would (Boldo and Melquiond 2008)."""
    nearest = g.native("v_cvt_f32_f64", a)
    back = floats.absolute(g, F64, g.native("v_cvt_f64_f32", [nearest]).words())
    size = floats.absolute(g, F64, a)
    toward_zero = g.sub(nearest, g.as_word(floats.compare(g, F64, ops.OGT, back, size)))
    return g.or_(toward_zero, g.as_word(floats.compare(g, F64, ops.ONE, back, size)))


def _refuse_wide(width: int) -> None:
    """The plain casts have been expanded by now."""
    if width > 64:
        raise SourceError("this conversion is supported for integers of up to 64 bits; use a plain cast")


def from_integer(g: Pairs, f: Format, a: list[Node], width: int, is_signed: bool) -> list[Node]:
    _refuse_wide(width)
    a = integers.extend(g, a, width, len(a), is_signed)
    if len(a) == 2:
        if a[1] is g.zero:
            return from_integer(g, f, a[:1], 32, False)
        if is_signed and is_sign_of(a[1], a[0]):
            return from_integer(g, f, a[:1], 32, True)
    kind = "i32" if is_signed and a[-1].zeros & SIGN == 0 else "u32"
    if f is F64 or (f is BF16 and (len(a) == 2 or a[0].signs < 9 or (not is_signed and a[0].zeros < SIGN))):
        value = g.native("v_cvt_f64_" + kind, a[-1:]).words()
        if len(a) == 2:
            low = a[0]
            if f is BF16:  # keep the sum exact: bits that a double cannot hold only count as set or not
                sticky = g.mask(g.or_(low, g.add(g.mask(low, 0x7FF), g.const(0x7FF))), WORD ^ 0x7FF)
                small = g.icmp(ops.ULT, g.add(a[1], g.const(1 << 20 if is_signed else 0)), g.const(1 << 21))
                low = g.select(small, low, sticky)
            value = floats.fma(g, F64, value, number(g, F64, 2.0**32), g.native("v_cvt_f64_u32", [low]).words())
        return convert(g, F64, f, value)
    if f is F16 and len(a) == 1 and floats.is_native(g, f):
        if a[0].zeros >> 16 == 0xFFFF or (is_signed and a[0].signs > 16):
            return [g.native("v_cvt_f16_u16" if kind == "u32" else "v_cvt_f16_i16", a)]
    if len(a) == 1:
        word = g.native("v_cvt_f32_ubyte0" if a[0].zeros >> 8 == 0xFFFFFF else "v_cvt_f32_" + kind, a)
    else:
        magnitude = integers.absolute(g, a, 64) if kind == "i32" else a
        shift = g.extreme(n.UMIN, g.leading_zeros_or_minus_one(magnitude[1]), g.const(32))
        top = g.shift64(n.SHL64, magnitude, shift)
        word = g.native("v_cvt_f32_u32", [g.or_(top[1], g.extreme(n.UMIN, top[0], g.one))])
        word = g.native("v_ldexp_f32", [word, g.sub(g.const(32), shift)])
        if kind == "i32":
            word = floats.copy_sign(g, F32, [word], a)[0]
    return convert(g, F32, f, [word])


def to_integer(g: Pairs, f: Format, a: list[Node], width: int, is_signed: bool) -> list[Node]:
    _refuse_wide(width)
    kind = "i32" if is_signed else "u32"
    narrow = width <= 32 or f is F16
    if f.bits == 16:
        a = [to_single(g, f, a[0])]
        f = F32
    if narrow:
        word = g.native(f"v_cvt_{kind}_{f.suffix}", a)
        return integers.resize(g, [word], 32, width, is_signed)
    # A float has too few bits for the low word of a negative number, so its sign is put back afterwards.
    by_magnitude = is_signed and f is F32
    whole = floats.round_to_integer(g, f, "trunc", floats.absolute(g, f, a) if by_magnitude else a)
    high = floats.round_to_integer(g, f, "floor", floats.mul(g, f, whole, number(g, f, 2.0**-32)))
    low = floats.fma(g, f, high, number(g, f, -(2.0**32)), whole)
    high_kind = "u32" if by_magnitude else kind
    words = [g.native("v_cvt_u32_" + f.suffix, low), g.native(f"v_cvt_{high_kind}_{f.suffix}", high)]
    return integers.negate_if(g, words, integers.sign_mask(g, a, 32) * 2) if by_magnitude else words


def to_integer_saturating(g: Pairs, f: Format, a: list[Node], width: int, is_signed: bool) -> list[Node]:
    if f.bits == 16:
        a = [to_single(g, f, a[0])]
        f = F32
    words = to_integer(g, f, a, width, is_signed)
    if width == 32:  # the instruction saturates
        return words
    limit = 1 << (width - 1 if is_signed else width)
    least = -limit if is_signed else 0
    count = len(words)
    for predicate, bound, result in ((ops.OGE, limit, limit - 1), (ops.OLT, least, least), (ops.UNO, 0, 0)):
        beyond = floats.compare(g, f, predicate, a, number(g, f, float(bound)))
        words = g.select_words(beyond, g.const_words(result, count), words)
    return words
