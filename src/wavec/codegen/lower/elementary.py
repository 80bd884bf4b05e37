"""Division, square root, exponentials and logarithms, from the hardware's approximations.

Division and square root are correctly rounded unless the instruction allows less. The approximations flush
denormals, so operands near zero are scaled first.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node
from wavec.codegen.graph.pairs import Pairs, is_constant
from wavec.codegen.lower import floats
from wavec.codegen.lower.conversions import from_single, to_single
from wavec.codegen.lower.floats import F16, F32, F64, Format, compare, fma, mul, negate, number, single
from wavec.errors import SourceError
from wavec.ir import ops

_MODE_F32_DENORMALS: Final = 1 | 4 << 6 | 1 << 11  # hwreg(MODE, 4, 2)

_PI: Final = 3.141592653589793  # `math` is slow to load


def _is_one(g: Pairs, f: Format, a: list[Node]) -> bool:
    return is_constant(a) and a[-1] is number(g, f, 1.0)[-1] and (f.count == 1 or a[0] is g.zero)


def divide(g: Pairs, f: Format, a: list[Node], b: list[Node], flags: int, ulps: float) -> list[Node]:
    inverse = _exact_inverse(g, f, b)
    if inverse:
        return mul(g, f, a, inverse)
    if f is F16:
        return _divide_half(g, a[0], b[0], flags)
    if f is F32:
        is_one = _is_one(g, f, a)
        if flags & ops.AFN or (ulps >= 1.0 and is_one and g.context.flush_f32_denormals):
            inverse = [g.native("v_rcp_f32", b)]
            return inverse if is_one else mul(g, f, a, inverse)
        if ulps >= (1.0 if is_one else 2.5):
            below = floats.split_exponent(g, f, b)
            quotient = [g.native("v_rcp_f32", below[:1])]
            above = [g.zero, g.zero] if is_one else floats.split_exponent(g, f, a)
            return floats.scale(g, f, quotient if is_one else mul(g, f, above[:1], quotient), g.sub(above[1], below[1]))
    return _divide_exactly(g, f, a, b)


def _exact_inverse(g: Pairs, f: Format, b: list[Node]) -> list[Node]:
    """1 / b, if b is a constant power of two and both are normal."""
    if not is_constant(b) or (f.count == 2 and b[0].value):
        return []
    unit = 1 << (f.fraction & 31)
    magnitude = b[-1].value & (f.sign - 1)
    inverse = f.sign - 2 * unit - magnitude
    if magnitude & (unit - 1) or magnitude == 0 or inverse <= 0:
        return []
    return floats.with_last(b, g.const(inverse | b[-1].value & f.sign))


def _divide_half(g: Pairs, a: Node, b: Node, flags: int) -> list[Node]:
    if flags & (ops.AFN | ops.ARCP):
        return mul(g, F16, [a], [g.native("v_rcp_f16", [b])])
    x, y = [to_single(g, F16, a)], [to_single(g, F16, b)]
    inverse = [g.native("v_rcp_f32", y)]
    quotient = mul(g, F32, x, inverse)
    # One correction leaves exact quotients exact, and the rest far closer than any half's rounding boundary.
    quotient = fma(g, F32, fma(g, F32, negate(g, F32, y), quotient, x), inverse, quotient)
    return [g.native("v_div_fixup_f16", [from_single(g, F16, quotient[0]), b, a])]


def _divide_exactly(g: Pairs, f: Format, a: list[Node], b: list[Node]) -> list[Node]:
    count = f.count
    divisor = floats.apply(g, f, "div_scale", b + b + a)[:count]
    dividend = floats.apply(g, f, "div_scale", a + b + a)
    scaled = dividend[count]
    dividend = dividend[:count]
    if f is F64 and g.target.generation == 6:  # its v_div_scale_f64 sets no usable condition
        scaled = g.logic(n.DIFFER, g.icmp(ops.EQ, a[1], dividend[1]), g.icmp(ops.EQ, b[1], divisor[1]))
    inverse = floats.apply(g, f, "rcp", divisor)
    minus_divisor = negate(g, f, divisor)
    # The residuals can be denormal, so the steps are pinned between two changes of mode.
    pinned = n.CONVERGENT if f is F32 and g.context.flush_f32_denormals else 0
    if pinned:
        _allow_denormals(g, True)
    for _ in range(count):
        error = g.native(f.fma, minus_divisor + inverse + number(g, f, 1.0), pinned).words()
        inverse = g.native(f.fma, error + inverse + inverse, pinned).words()
    quotient = g.native(f.mul, dividend + inverse, pinned).words()
    error = g.native(f.fma, minus_divisor + quotient + dividend, pinned).words()
    if f is F32:
        quotient = [g.native(f.fma, error + inverse + quotient, pinned)]
        error = [g.native(f.fma, minus_divisor + quotient + dividend, pinned)]
    if pinned:
        _allow_denormals(g, False)
    return floats.apply(
        g, f, "div_fixup", floats.apply(g, f, "div_fmas", error + inverse + quotient + [scaled]) + b + a
    )


def _allow_denormals(g: Pairs, allow: bool) -> None:
    mode = 3 if allow else 0
    if g.isa.has("s_denorm_mode"):
        g.instruction("s_denorm_mode", [], mode | (0 if g.context.flush_f64_f16_denormals else 12))
    else:
        g.instruction("s_setreg_imm32_b32", [g.const(mode)], _MODE_F32_DENORMALS)


def square_root(g: Pairs, f: Format, a: list[Node], flags: int, ulps: float) -> list[Node]:
    if f is F16 or (f is F32 and (flags & ops.AFN or (ulps >= 1.0 and g.context.flush_f32_denormals))):
        return floats.apply(g, f, "sqrt", a)
    if f is F32 and ulps >= 1.0:
        tiny = compare(g, f, ops.OLT, a, number(g, f, 2.0**-126))
        return _scale_if(g, f, tiny, floats.apply(g, f, "sqrt", _scale_if(g, f, tiny, a, 32)), -16)
    exponent = 32 if f is F32 else 256
    tiny = compare(g, f, ops.OLT, a, number(g, f, 2.0**-96 if f is F32 else 2.0**-767))
    x = _scale_if(g, f, tiny, a, exponent)
    if f is F32 and not g.context.flush_f32_denormals:
        # The estimate is within one unit, so the answer is it or a neighbour: the residuals' signs say which.
        estimate = g.native("v_sqrt_f32", x)
        root = [estimate]
        for step, predicate in ((WORD, ops.OLE), (1, ops.OGT)):
            neighbour = [g.add(estimate, g.const(step))]
            residual = fma(g, f, negate(g, f, neighbour), [estimate], x)
            root = g.select_words(compare(g, f, predicate, residual, [g.zero]), neighbour, root)
    else:  # Goldschmidt's iteration
        inverse = floats.apply(g, f, "rsq", x)
        half = number(g, f, 0.5)
        root, half_inverse = mul(g, f, x, inverse), mul(g, f, inverse, half)
        error = fma(g, f, negate(g, f, half_inverse), root, half)
        root, half_inverse = fma(g, f, root, error, root), fma(g, f, half_inverse, error, half_inverse)
        for _ in range(f.count):
            root = fma(g, f, fma(g, f, negate(g, f, root), root, x), half_inverse, root)
    unchanged = floats.is_class(g, f, x, g.const(floats.ZERO | floats.POSITIVE_INFINITY))
    return g.select_words(unchanged, x, _scale_if(g, f, tiny, root, -exponent // 2))


def _scale_if(g: Pairs, f: Format, condition: Node, a: list[Node], exponent: int) -> list[Node]:
    return floats.scale(g, f, a, g.select(condition, g.const(exponent & WORD), g.zero))


def _two_terms(g: Pairs, x: Node, factor: float) -> list[Node]:
    """x * factor as a rounded product and what it lacks."""
    high = single(g, factor)
    exact = float(high.value & 0x7FFFFF | 0x800000) / float(1 << 150 - (high.value >> 23))
    product = g.native("v_mul_f32", [x, high])
    error = g.native("v_fma_f32", [x, high, g.xor(product, g.const(SIGN))])
    return [product, g.native("v_fma_f32", [x, single(g, factor - exact), error])]


def exponential(g: Pairs, f: Format, a: list[Node], log2_base: float, flags: int) -> list[Node]:
    _refuse_double(f, "an exponential")
    if f is F16:
        if log2_base == 1.0:
            return [g.native("v_exp_f16", a)]
        power = g.native("v_mul_f32", [to_single(g, f, a[0]), single(g, log2_base)])
        return [from_single(g, f, g.native("v_exp_f32", [power]))]
    if log2_base == 1.0 or flags & ops.AFN:
        x = a if log2_base == 1.0 else mul(g, f, a, number(g, f, log2_base))
        if g.context.flush_f32_denormals:
            return [g.native("v_exp_f32", x)]
        if floats.has_fast_fma(g, f):
            # 1.0 below -126, where floats are 2**-17 apart, and else 0.0: arithmetic packs and needs no lane mask.
            low = [g.native(f.fma, x + [single(g, -(2.0**17)), single(g, -126 * 2.0**17)], n.CLAMP)]
            factor = fma(g, f, low, number(g, f, 2.0**-24 - 1), number(g, f, 1.0))
            return mul(g, f, [g.native("v_exp_f32", fma(g, f, low, number(g, f, 24.0), x))], factor)
        tiny = compare(g, f, ops.OLT, x, number(g, f, -126.0))
        shift = g.select(tiny, g.const(-64 & WORD), g.zero)
        raised = floats.add(g, f, x, [g.select(tiny, single(g, 64.0), g.zero)])
        return floats.scale(g, f, [g.native("v_exp_f32", raised)], shift)
    terms = _two_terms(g, a[0], log2_base)
    whole = [g.native("v_rndne_f32", terms[:1])]
    fraction = floats.add(g, f, floats.sub(g, f, terms[:1], whole), terms[1:])
    result = floats.scale(g, f, [g.native("v_exp_f32", fraction)], g.native("v_cvt_i32_f32", whole))
    # Far outside the range the terms mean nothing; near its ends the scaling overflows or underflows by itself.
    result = g.select_words(compare(g, f, ops.FUGE, a, number(g, f, -128.0)), result, [g.zero])
    return g.select_words(compare(g, f, ops.FULE, a, number(g, f, 128.0)), result, [g.const(f.infinity)])


def logarithm(g: Pairs, f: Format, a: list[Node], log2_base: float, flags: int) -> list[Node]:
    _refuse_double(f, "a logarithm")
    factor = 1.0 / log2_base
    if f is F16:
        if log2_base == 1.0:
            return [g.native("v_log_f16", a)]
        return [
            from_single(g, f, mul(g, F32, [g.native("v_log_f32", [to_single(g, f, a[0])])], [single(g, factor)])[0])
        ]
    flushes = g.context.flush_f32_denormals
    tiny = g.zero if flushes else compare(g, f, ops.OLT, a, number(g, f, 2.0**-126))
    result = [g.native("v_log_f32", a if flushes else _scale_if(g, f, tiny, a, 32))]
    if log2_base != 1.0 and flags & ops.AFN:
        result = mul(g, f, result, number(g, f, factor))
    elif log2_base != 1.0:
        terms = _two_terms(g, result[0], factor)
        finite = compare(g, f, ops.OLT, floats.absolute(g, f, result), [g.const(f.infinity)])
        result = g.select_words(finite, floats.add(g, f, terms[:1], terms[1:]), result)
    if tiny.op == CONST:
        return result
    return floats.sub(g, f, result, [g.select(tiny, single(g, 32.0 * factor), g.zero)])


def trigonometric(g: Pairs, f: Format, stem: str, a: list[Node]) -> list[Node]:
    _refuse_double(f, "a sine or cosine")
    turns = mul(g, f, a, number(g, f, 0.5 / _PI))
    return floats.apply(g, f, stem, turns if g.target.generation >= 10 else floats.apply(g, f, "fract", turns))


def power(g: Pairs, f: Format, a: list[Node], b: list[Node], flags: int) -> list[Node]:
    """Only for a base that is not negative, as in llc: the device library has the whole function."""
    _refuse_double(f, "a power")
    if f is F16:
        return [from_single(g, f, power(g, F32, [to_single(g, f, a[0])], [to_single(g, f, b[0])], flags)[0])]
    return exponential(g, f, [g.native("v_mul_legacy_f32", logarithm(g, f, a, 1.0, flags) + b)], 1.0, flags)


def _refuse_double(f: Format, what: str) -> None:
    if f is F64:
        raise SourceError(f"the hardware cannot compute {what} in double; call the device library instead")


def integer_power(g: Pairs, f: Format, a: list[Node], exponent: Node) -> list[Node]:
    """By squaring; for a constant exponent the selects fold away."""
    magnitude = g.extreme(n.SMAX, exponent, g.sub(g.zero, exponent))
    one = number(g, f, 1.0)
    result = one
    for bit in range((magnitude.zeros ^ WORD).bit_length()):
        result = g.select_words(
            g.is_set(g.mask(magnitude, 1 << bit)), a if result is one else mul(g, f, result, a), result
        )
        a = mul(g, f, a, a)
    return g.select_words(g.icmp(ops.SLT, exponent, g.zero), divide(g, f, one, result, 0, 0.0), result)
