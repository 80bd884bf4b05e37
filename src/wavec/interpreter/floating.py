"""Floating-point instructions and intrinsics. Results are worked out as doubles and rounded once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.emu import floats
from wavec.emu.arrays import Array, as_bits
from wavec.emu.rules import division
from wavec.emu.rules.floating import maximum, minimum
from wavec.interpreter.lanes import (
    ANY_NAN,
    APPROXIMATE,
    ARBITRARY,
    POISON,
    Lanes,
    Unsupported,
    derived,
    settled,
    signed,
    wrap,
)
from wavec.ir import ops
from wavec.ir.types import BFLOAT, F32, F64, HALF, Type
from wavec.ir.values import Instruction, find_metadata

_FRACTION_BITS = {HALF: 10, BFLOAT: 7, F32: 23, F64: 52}
# A predicate has a bit for each outcome that makes it true.
_RELATIONS: list[Callable[[Array, Array], Array]] = [
    np.equal,
    np.greater,
    np.less,
    lambda a, b: np.isnan(a) | np.isnan(b),
]
_LOOSE = ops.ARCP | ops.CONTRACT | ops.AFN | ops.REASSOC


def numbers(bits: Array, type: Type) -> Array:
    if type not in _FRACTION_BITS:
        raise Unsupported(f"the interpreter has no arithmetic for {type.name}")
    narrow = (bits.astype(np.uint32) << 16).view(np.float32) if type is BFLOAT else bits.view(f"f{bits.itemsize}")
    return narrow.astype(np.float64, copy=False)


def rounded(doubles: Array, type: Type) -> Array:
    if type is not BFLOAT:
        return as_bits(doubles.astype(f"f{type.store_size}", copy=False))
    single = floats.narrow_toward_zero(doubles, np.float32)
    odd = as_bits(single) | (single != doubles)
    return np.where(np.isnan(doubles), 0x7FC0, odd + 0x7FFF + (odd >> 16 & 1) >> 16).astype(np.uint16)


def _without_nan_doubt(value: Lanes) -> Lanes:
    """For a use to which all NaNs are alike."""
    return (
        value if value.doubt is None else settled(Lanes(value.bits, np.where(value.doubt == ANY_NAN, 0, value.doubt)))
    )


def _is_denormal(bits: Array, type: Type) -> Array:
    size = bits & (1 << type.bits - 1) - 1
    return np.asarray((size != 0) & (size >> _FRACTION_BITS[type] == 0))


def _is_signalling(bits: Array, type: Type) -> Array:
    signalling: Array = np.isnan(numbers(bits, type)) & (bits >> _FRACTION_BITS[type] - 1 & 1 == 0)
    return signalling


def _denormal_modes(attributes: dict[str, str], type: Type) -> list[str]:
    """That of results first, and that of operands last."""
    general = attributes.get("denormal-fp-math", "ieee")
    return (attributes.get("denormal-fp-math-f32", general) if type in (F32, BFLOAT) else general).split(",")


def _may_flush(attributes: dict[str, str], type: Type) -> bool:
    return set(_denormal_modes(attributes, type)) != {"ieee"}


class Operation:
    """One instruction's operands as doubles, and the freedom that its flags and its function's attributes give."""

    def __init__(self, inst: Instruction, operands: list[Lanes], attributes: dict[str, str]) -> None:
        self.inst, self.operands, self.attributes = inst, operands, attributes
        self.type = inst.operands[0].type.element
        self.floats = [value for value, given in zip(operands, inst.operands) if given.type.element is self.type]
        self.numbers = [self._read(value.bits) for value in self.floats]

    def _read(self, bits: Array) -> Array:
        if _denormal_modes(self.attributes, self.type)[-1] in ("preserve-sign", "positive-zero"):
            bits = np.where(_is_denormal(bits, self.type), bits & 1 << self.type.bits - 1, bits)
        return numbers(bits, self.type)

    def depending(self, bits: Array) -> Lanes:
        result = derived(bits, *map(_without_nan_doubt, self.operands))
        if _may_flush(self.attributes, self.type):
            for operand in self.floats:
                result = result.doubting(APPROXIMATE, _is_denormal(operand.bits, self.type))
        for number in self.numbers:
            result = self._assuming(result, number)
        return result

    def _assuming(self, result: Lanes, number: Array) -> Lanes:
        if self.inst.flags & ops.NNAN:
            result = result.doubting(POISON, np.isnan(number))
        return result.doubting(POISON, np.isinf(number)) if self.inst.flags & ops.NINF else result

    def result(self, doubles: Array, approximate: bool = False) -> Lanes:
        inst = self.inst
        type = inst.type.fields[0].element if inst.type.fields else inst.type.element
        bits = rounded(np.where(np.isnan(doubles), np.nan, doubles), type)
        result = self._assuming(self.depending(bits), doubles).doubting(ANY_NAN, np.isnan(doubles))
        if approximate or inst.flags & _LOOSE or find_metadata(inst.metadata, "fpmath"):
            return result.doubting(APPROXIMATE)
        if inst.flags & ops.NSZ:
            result = result.doubting(APPROXIMATE, doubles == 0)
        return result.doubting(APPROXIMATE, _is_denormal(bits, type)) if _may_flush(self.attributes, type) else result


Rule = Callable[[Operation], Lanes]


def _exact(compute: Callable[..., Array]) -> Rule:
    return lambda operation: operation.result(compute(*operation.numbers))


def _approximate(compute: Callable[..., Array]) -> Rule:
    return lambda operation: operation.result(compute(*operation.numbers), approximate=True)


def _fused(approximate: bool, operation: Operation) -> Lanes:
    a, b, c = operation.numbers
    return operation.result(floats.fma(a, b, c) if operation.type is F64 else floats.sum_to_odd(a * b, c), approximate)


def _compare(operation: Operation) -> Lanes:
    a, b = operation.numbers
    holds = np.zeros(a.shape, bool)
    for bit, relation in enumerate(_RELATIONS):
        if operation.inst.predicate >> bit & 1:
            holds |= relation(a, b)
    return operation.depending(holds.view(np.uint8))


def _big_integers(doubles: Array) -> Array:
    return np.asarray(np.frompyfunc(int, 1, 1)(doubles))


def _to_integer(is_signed: bool, saturates: bool, operation: Operation) -> Lanes:
    width, whole = operation.inst.type.element.bits, np.trunc(operation.numbers[0])
    low = -(1 << width - 1) if is_signed else 0
    below, above = whole < float(low), whole >= float(low + (1 << width))
    outside = below | above | np.isnan(whole)
    inside = np.where(outside, 0, whole)
    bits = wrap(_big_integers(inside) if width > 64 else inside.astype("i8" if is_signed else "u8"), width)
    if not saturates:
        return operation.depending(bits).doubting(POISON, outside)
    bits[below], bits[above] = low % (1 << width), low + (1 << width) - 1
    return operation.depending(bits)


def _to_odd_double(number: int) -> float:
    dropped = max(abs(number).bit_length() - 53, 0)
    return float((number >> dropped | (number % (1 << dropped) != 0)) << dropped)


def from_integer(inst: Instruction, a: Lanes) -> Lanes:
    width, type = inst.operands[0].type.element.bits, inst.type.element
    whole = signed(a.bits, width) if inst.op == ops.SITOFP else a.bits
    if width > 53 and type is not F64:
        whole = np.frompyfunc(_to_odd_double, 1, 1)(whole.astype(object))
    result = derived(rounded(whole.astype(np.float64), type), a)
    return result.doubting(POISON, signed(a.bits, width) < 0) if inst.flags & ops.NNEG else result


def _with_sign(sign: Callable[..., Array], operation: Operation) -> Lanes:
    top, (a, *others) = 1 << operation.type.bits - 1, operation.operands
    result = derived(a.bits & top - 1 | sign(*[value.bits for value in operation.operands]) & top, a, *others)
    return result.doubting(ARBITRARY, others[0].doubts() == ANY_NAN) if others else result


def _extreme(pick: Callable[..., Array], operation: Operation) -> Lanes:
    """minnum and maxnum may or may not treat a signalling NaN as a quiet one."""
    result = operation.result(pick(*operation.numbers))
    for operand in operation.operands:
        result = result.doubting(ARBITRARY, _is_signalling(operand.bits, operation.type))
    return result


def propagating(pick: Callable[..., Array], a: Array, b: Array) -> Array:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, pick(a, b))


def _round_away(a: Array) -> Array:
    whole = np.trunc(a)
    away: Array = whole + np.copysign(np.abs(a - whole) >= 0.5, a)
    return away


def _integer_operand(operation: Operation) -> Array:
    return signed(operation.operands[1].bits, operation.inst.operands[1].type.element.bits)


def _frexp(operation: Operation) -> Lanes:
    (a,) = operation.numbers
    mantissa, exponent = np.frexp(a)
    power = operation.depending(wrap(exponent, operation.inst.type.fields[1].element.bits))
    return Lanes(members=[operation.result(mantissa), power.doubting(ARBITRARY, ~np.isfinite(a))])


def _is_class(operation: Operation) -> Lanes:
    bits = operation.operands[0].bits
    a = numbers(bits, operation.type)
    size = np.select([a == 0, _is_denormal(bits, operation.type), np.isfinite(a)], [0, 1, 2], 3)
    place = np.where(np.isnan(a), ~_is_signalling(bits, operation.type), np.where(np.signbit(a), 5 - size, 6 + size))
    mask = operation.operands[1].bits
    result = derived((mask >> place & 1).astype(np.uint8), *map(_without_nan_doubt, operation.operands))
    return result.doubting(ARBITRARY, (operation.operands[0].doubts() == ANY_NAN) & (mask & 1 != mask >> 1 & 1))


def median(a: Array, b: Array, c: Array) -> Array:
    lower = minimum(a, b)
    return np.where(np.isnan(a + b + c), minimum(lower, c), maximum(lower, minimum(maximum(a, b), c)))


INSTRUCTIONS: dict[int, Rule] = {
    ops.FADD: _exact(np.add),
    ops.FSUB: _exact(np.subtract),
    ops.FMUL: _exact(np.multiply),
    ops.FDIV: _exact(np.divide),
    ops.FREM: _exact(np.fmod),
    ops.FPEXT: _exact(np.positive),
    ops.FPTRUNC: _exact(np.positive),
    ops.FNEG: partial(_with_sign, np.invert),
    ops.FCMP: _compare,
    ops.FPTOSI: partial(_to_integer, True, False),
    ops.FPTOUI: partial(_to_integer, False, False),
}
INTRINSICS: dict[str, Rule] = {
    **{name: _exact(getattr(np, name)) for name in ("sqrt", "floor", "ceil", "trunc")},
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), _exact(np.rint)),
    **{name: _approximate(getattr(np, name)) for name in ("exp", "exp2", "log", "log2", "log10", "sin", "cos", "pow")},
    "exp10": _approximate(lambda a: 10.0**a),
    "round": _exact(_round_away),
    "canonicalize": _exact(np.positive),
    "fma": partial(_fused, False),
    "fmuladd": partial(_fused, True),
    "fabs": partial(_with_sign, np.zeros_like),
    "copysign": partial(_with_sign, lambda _, sign: sign),
    "minnum": partial(_extreme, minimum),
    "maxnum": partial(_extreme, maximum),
    "minimumnum": _exact(minimum),
    "maximumnum": _exact(maximum),
    "minimum": _exact(partial(propagating, minimum)),
    "maximum": _exact(partial(propagating, maximum)),
    "ldexp": lambda it: it.result(np.ldexp(it.numbers[0], _integer_operand(it).astype("i8").clip(-9999, 9999))),
    "powi": lambda it: it.result(it.numbers[0] ** _integer_operand(it), approximate=True),
    "frexp": _frexp,
    "fptosi.sat": partial(_to_integer, True, True),
    "fptoui.sat": partial(_to_integer, False, True),
    **dict.fromkeys(("is.fpclass", "amdgcn.class"), _is_class),
    "amdgcn.rcp": _approximate(np.reciprocal),
    "amdgcn.sqrt": _approximate(np.sqrt),
    "amdgcn.rsq": _approximate(lambda a: 1 / np.sqrt(a)),
    "amdgcn.exp2": _approximate(np.exp2),
    "amdgcn.log": _approximate(np.log2),
    "amdgcn.sin": _approximate(lambda turns: np.sin(2 * np.pi * turns)),
    "amdgcn.cos": _approximate(lambda turns: np.cos(2 * np.pi * turns)),
    "amdgcn.fract": _approximate(lambda a: a - np.floor(a)),
    "amdgcn.fmed3": _exact(median),
    "amdgcn.frexp.mant": _exact(lambda a: np.frexp(a)[0]),
    "amdgcn.frexp.exp": lambda it: it.depending(wrap(np.frexp(it.numbers[0])[1], it.inst.type.bits)),
    "amdgcn.trig.preop": lambda it: it.result(division.trig_preop(it.numbers[0], _integer_operand(it))),
}
