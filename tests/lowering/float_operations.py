"""Every floating-point instruction and intrinsic, with references in exact arithmetic."""

import math
import operator as python
from dataclasses import replace
from fractions import Fraction

import numpy as np
from integer_operations import RELATIONS
from operations import DOUBLE, FORMATS, I1, I32, Float, Int, Near, Operation, cast, intrinsic, operator


def _on_values(type, function, result=None):
    """From a function of Python floats to one of bits."""

    def reference(*operands):
        number = function(*map(type.value, operands))
        return number if number is None or result is not None else type.nearest(number)

    return reference


def _exactly(function):
    """Doubles settle zeros, infinities and NaN, and fractions the rest."""

    def compute(*values):
        with np.errstate(all="ignore"):
            plain = float(function(*map(np.float64, values)))
        if not all(map(math.isfinite, values)) or (function is python.truediv and values[1] == 0):
            return plain
        return function(*map(Fraction, values)) or plain

    return compute


def _fma(a, b, c):
    return (
        c if math.isinf(c) and math.isfinite(a) and math.isfinite(b) else _exactly(lambda x, y, z: x * y + z)(a, b, c)
    )


def _square_root(a):
    if not 0 < a < math.inf:
        return math.nan if a < 0 else a
    scaled = int(Fraction(a) * 4**700)
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2**701)


def _remainder(a, b):
    return math.fmod(a, b) if math.isfinite(a) and b else math.nan


def _rounding(function):
    return lambda a: math.copysign(function(a), a) if math.isfinite(a) else a


def _half_away(a):
    return math.floor(abs(Fraction(a)) + Fraction(1, 2))


def _extreme(choose, propagates):
    def compute(a, b):
        if math.isnan(a) or math.isnan(b):
            return math.nan if propagates else b if math.isnan(a) else a
        return choose(a, b, key=lambda number: (number, math.copysign(1, number)))

    return compute


def class_of(type, bits):
    magnitude = bits & type.sign - 1
    if magnitude > type.infinity:
        return bits >> type.fraction - 1 & 1
    positive = 6 + (magnitude > 0) + (magnitude >= 1 << type.fraction) + (magnitude == type.infinity)
    return 11 - positive if bits & type.sign else positive


def arithmetic(type):
    functions = {"fadd": python.add, "fsub": python.sub, "fmul": python.mul, "fdiv": python.truediv}
    return [
        *[operator(name, type, _on_values(type, _exactly(function))) for name, function in functions.items()],
        operator("frem", type, _on_values(type, _remainder)),
        intrinsic("fma", type, [type] * 3, _on_values(type, _fma)),
        intrinsic("sqrt", type, [type], _on_values(type, _square_root)),
    ]


def sign_operations(type):
    return [
        Operation("%r = fneg $A %a", type, (type,), lambda a: a ^ type.sign),
        intrinsic("fabs", type, [type], lambda a: a & type.sign - 1),
        intrinsic("copysign", type, [type] * 2, lambda a, b: a & type.sign - 1 | b & type.sign),
        Operation("%r = select $C %c, $A %a, $B %b", type, (type, type, I1), lambda a, b, c: a if c else b),
    ]


def comparisons(type):
    def compare(relation, unordered):
        return _on_values(type, lambda a, b: unordered if math.isnan(a) or math.isnan(b) else relation(a, b), I1)

    def is_in(classes):
        return intrinsic("is.fpclass", I1, [type], lambda a: classes >> class_of(type, a) & 1, more=f", i32 {classes}")

    return [
        *[
            operator(f"fcmp {kind}{name}", type, compare(test, kind == "u"))
            for kind in "ou"
            for name, test in RELATIONS.items()
        ],
        operator("fcmp ord", type, compare(lambda a, b: True, False)),
        operator("fcmp uno", type, compare(lambda a, b: False, True)),
        *map(is_in, (0x3, 0x204, 0x155, 0x0F0, 0x2AA)),
    ]


def roundings(type):
    functions = {"trunc": math.trunc, "floor": math.floor, "ceil": math.ceil, "round": _half_away}
    functions |= dict.fromkeys(("rint", "nearbyint", "roundeven"), round)
    found = [
        intrinsic(name, type, [type], _on_values(type, _rounding(function))) for name, function in functions.items()
    ]
    return [*found, intrinsic("canonicalize", type, [type], int)]


def extremes(type):
    return [
        intrinsic(choose.__name__ + suffix, type, [type] * 2, _on_values(type, _extreme(choose, suffix == "imum")))
        for choose in (min, max)
        for suffix in ("num", "imum", "imumnum")
    ]


def exponent_operations(type):
    def scale(exponent_type):
        def reference(a, b):
            number, exponent = type.value(a), max(-3000, min(3000, exponent_type.signed(b)))
            return type.nearest(Fraction(number) * Fraction(2) ** exponent) if math.isfinite(number) and number else a

        return intrinsic("ldexp", type, [type, exponent_type], reference)

    def part(name, other, index, function):
        text = f"%both = call {{$A, {other}}} @llvm.{name}($A %a)\n%r = extractvalue {{$A, {other}}} %both, {index}"
        result = other if index else type
        return Operation(text, result, (type,), _on_values(type, function, None if result is type else result))

    return [
        *map(scale, (I32, Int(8), Int(64))),
        part("frexp", I32, 0, lambda a: math.frexp(a)[0]),
        part("frexp", I32, 1, lambda a: math.frexp(a)[1] if math.isfinite(a) else None),
        part("modf", type, 0, lambda a: math.modf(a)[0]),
        part("modf", type, 1, lambda a: math.modf(a)[1]),
    ]


def format_conversions(type):
    def convert(other):
        return cast(
            "fpext" if other.bits > type.bits else "fptrunc", type, other, lambda a: other.nearest(type.value(a))
        )

    return [convert(other) for other in FORMATS if other.bits != type.bits]


def integer_conversions(type, integer):
    def conversions(letter, read, least, greatest):
        def plain(a):
            return math.trunc(a) if math.isfinite(a) and least <= math.trunc(a) <= greatest else None

        def saturating(a):
            return 0 if math.isnan(a) else math.trunc(min(max(a, least), greatest))

        return [
            cast(f"{letter}itofp", integer, type, lambda a: type.nearest(read(a))),
            cast(f"fpto{letter}i", type, integer, _on_values(type, plain, integer)),
            intrinsic(f"fpto{letter}i.sat", integer, [type], _on_values(type, saturating, integer)),
        ]

    half = 1 << integer.bits - 1
    return conversions("u", int, 0, 2 * half - 1) + conversions("s", integer.signed, -half, half - 1)


def rounding_conversions(type):
    def convert(name, integer, function):
        whole = _on_values(
            type, lambda a: int(_rounding(function)(a)) if abs(a) < 2 ** (integer.bits - 2) else None, integer
        )
        return intrinsic(name, integer, [type], whole)

    return [convert("lround", I32, _half_away), convert("llrint", Int(64), round)]


def approximations(type):
    """With OpenCL's bounds."""

    def near(function, ulps):
        def reference(*operands):
            with np.errstate(all="ignore"):
                return Near(float(function(*[np.float64(type.value(operand)) for operand in operands])), ulps)

        return reference

    functions = {
        "exp": np.exp,
        "exp2": np.exp2,
        "exp10": lambda a: 10**a,
        "log": np.log,
        "log2": np.log2,
        "log10": np.log10,
    }
    ulps = 2 if type.bits == 16 else 3
    return [
        *[intrinsic(name, type, [type], near(function, ulps)) for name, function in functions.items()],
        Operation("%r = fdiv $A %a, %b, !fpmath !{float 2.5}", type, (type, type), near(python.truediv, 2)),
        intrinsic("sqrt", type, [type], near(np.sqrt, 3), more="), !fpmath !{float 3.0} ;"),
    ]


def exact_operations(type):
    groups = (arithmetic, sign_operations, comparisons, roundings, extremes, exponent_operations, format_conversions)
    return [operation for group in (*groups, rounding_conversions) for operation in group(type)]


def avoiding_denormals(operation):
    """The operation where denormals are flushed: only what has none among its operands and result is certain."""

    def is_tiny(type, bits):
        if isinstance(bits, Near):
            bits = type.nearest(bits.value / 2 if type is not DOUBLE else bits.value)
        return isinstance(type, Float) and bits is not None and type.is_denormal(bits)

    def reference(*operands):
        result = operation.reference(*operands)
        return None if any(map(is_tiny, (*operation.operands, operation.result), (*operands, result))) else result

    return replace(operation, reference=reference)
