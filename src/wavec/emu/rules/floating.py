"""Floating-point arithmetic, scalar and vector.

Where the hardware approximates (reciprocal, root, exponential, sine), the result here is the nearest to the true one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from wavec.emu import floats
from wavec.emu.alu import Rule, packed, with_sign
from wavec.emu.arrays import Array, as_bits, split
from wavec.emu.operands import HIGH_HALF, LOW_HALF, Builder, Operands
from wavec.emu.rules import division
from wavec.emu.waves import DENORMAL_SHIFT, IEEE, Reader, Step, Waves
from wavec.isa.instruction import F16, F32

Function = Callable[..., Array]


def _extreme(largest: bool, a: Array, b: Array, mode: int = 0) -> Array:
    """The larger or smaller number, with -0 below +0. In IEEE mode a signalling NaN wins."""
    tie = as_bits(a) & as_bits(b) if largest else as_bits(a) | as_bits(b)
    result = np.where(a == b, tie.view(a.dtype), np.maximum(a, b) if largest else np.minimum(a, b))
    if np.isnan(result).any():
        result = np.where(np.isnan(a), np.where(np.isnan(b), floats.quiet(a), b), np.where(np.isnan(b), a, result))
        if mode & IEEE:
            for operand in (b, a):
                result = np.where(floats.is_signalling(operand), floats.quiet(operand), result)
    return result


minimum, maximum = partial(_extreme, False), partial(_extreme, True)


def _propagating(pick: Function, a: Array, b: Array) -> Array:
    return np.where(np.isnan(a), floats.quiet(a), np.where(np.isnan(b), floats.quiet(b), pick(a, b)))


def _nested(inner: Function, outer: Function) -> Function:
    return lambda a, b, c, *mode: outer(inner(a, b, *mode), c, *mode)


def _median(a: Array, b: Array, c: Array, mode: int) -> Array:
    any_nan = np.isnan(a) | np.isnan(b) | np.isnan(c)
    lower = minimum(a, b, mode)
    return np.where(any_nan, minimum(lower, c, mode), maximum(lower, minimum(maximum(a, b), c)))


def _mad(a: Array, b: Array, c: Array) -> Array:
    result: Array = floats.flush(a * b) + c
    return result


def _zero_wins(compute: Function) -> Function:
    """The DX9 rule: zero times anything is zero."""

    def legacy(a: Array, b: Array, *rest: Array) -> Array:
        zero = (a == 0) | (b == 0)
        return compute(np.where(zero, 0, a), np.where(zero, 0, b), *rest)

    return legacy


def _fract(value: Array) -> Array:
    result: Array = np.minimum(value - np.floor(value), 1 - np.finfo(value.dtype).epsneg)
    return result


def _in_doubles(function: Function) -> Function:
    return lambda value: function(value.astype(np.float64)).astype(value.dtype)


def _sine(turns: Array) -> Array:
    halves = np.rint(2 * turns)
    result = np.sin(2 * np.pi * (turns - halves / 2)) * (1 - 2 * (halves % 2))
    return np.where(turns == 0, turns, result + 0.0)


def _cosine(turns: Array) -> Array:
    return _sine(0.25 - np.abs(turns - np.rint(turns)))


def _ldexp(value: Array, exponent: Array) -> Array:
    result: Array = np.ldexp(value.astype(np.float64), exponent).astype(value.dtype)
    return result


def _exact_ldexp(value: Fraction, exponent: Fraction) -> Fraction:
    return value * Fraction(2) ** max(-4000, min(int(exponent), 4000))


def _exponent(value: Array) -> Array:
    return np.where(np.isfinite(value), np.frexp(value)[1], 0).astype(np.int16 if value.itemsize == 2 else np.int32)


def _cube(choices: Callable[[Array, Array, Array], tuple[Array, Array, Array]]) -> Rule:
    """`choices` gives the result for when x, y and z is the major axis."""

    def compute(x: Array, y: Array, z: Array) -> Array:
        along_x, along_y, along_z = choices(x, y, z)
        z_major = (np.abs(z) >= np.abs(x)) & (np.abs(z) >= np.abs(y))
        return np.where(z_major, along_z, np.where(np.abs(y) >= np.abs(x), along_y, along_x)).astype(np.float32)

    return Rule("f32 = f32 f32 f32", compute)


def _lighting(a: Array, b: Array, c: Array) -> Array:
    lowest = np.finfo(np.float32).min
    return np.where((b > lowest) & (c > 0), _zero_wins(np.multiply)(a, b), lowest)


_APPROXIMATED: dict[str, Function] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsq": _in_doubles(lambda a: 1 / np.sqrt(a)),
    "exp": _in_doubles(np.exp2),
    "log": _in_doubles(np.log2),
}
_PROPAGATING: dict[str, Function] = {
    "minimum": partial(_propagating, minimum),
    "maximum": partial(_propagating, maximum),
}


def _of_type(t: str) -> dict[str, Rule]:
    """By the part of the name between the unit's prefix and the type."""
    one, two, three = f"{t} = {t}", f"{t} = {t} {t}", f"{t} = {t} {t} {t}"
    integer = "i16" if t == "f16" else "i32"
    fused = Rule(three, floats.fma, exact=lambda a, b, c: a * b + c, sums=True)
    unfused = Rule(three, _mad, denormals="flushed")
    least, greatest = _PROPAGATING.values()
    return {
        "add": Rule(two, np.add, exact=operator.add, sums=True),
        "sub": Rule(two, np.subtract, exact=operator.sub, sums=True),
        "subrev": Rule(two, lambda a, b: b - a, exact=lambda a, b: b - a, sums=True),
        "mul": Rule(two, np.multiply, exact=operator.mul),
        **dict.fromkeys(("fma", "fmaak", "fmamk"), fused),
        **dict.fromkeys(("mad", "madak", "madmk"), unfused),
        "fmac": fused.accumulating(),
        "mac": unfused.accumulating(),
        "min": Rule(f"{two} mode", minimum),
        "max": Rule(f"{two} mode", maximum),
        "min3": Rule(f"{three} mode", _nested(minimum, minimum)),
        "max3": Rule(f"{three} mode", _nested(maximum, maximum)),
        "minmax": Rule(f"{three} mode", _nested(minimum, maximum)),
        "maxmin": Rule(f"{three} mode", _nested(maximum, minimum)),
        "med3": Rule(f"{three} mode", _median),
        "minimum": Rule(two, least),
        "maximum": Rule(two, greatest),
        "minimum3": Rule(three, _nested(least, least)),
        "maximum3": Rule(three, _nested(greatest, greatest)),
        "minimummaximum": Rule(three, _nested(least, greatest)),
        "maximumminimum": Rule(three, _nested(greatest, least)),
        "trunc": Rule(one, np.trunc),
        "ceil": Rule(one, np.ceil),
        "floor": Rule(one, np.floor),
        "rndne": Rule(one, np.rint),
        "fract": Rule(one, _fract),
        "ldexp": Rule(f"{one} {integer}", _ldexp, exact=_exact_ldexp),
        "frexp_mant": Rule(one, lambda a: np.frexp(a)[0]),
        f"frexp_exp_{integer}": Rule(f"{integer} = {t}", _exponent),
        **{name: Rule(one, f, denormals="flushed" if t == "f32" else "by mode") for name, f in _APPROXIMATED.items()},
        "sin": Rule(one, _in_doubles(_sine)),
        "cos": Rule(one, _in_doubles(_cosine)),
        "div_scale": Rule(f"{t} mask = {t} {t} {t}", division.scale),
        "div_fmas": Rule(f"{three} mask@vcc", division.fused_scale, denormals="kept"),
        "div_fixup": Rule(three, division.fix_up),
    }


def _mixed(rule: Rule, destination: int | None, operands: Operands) -> Step:
    """v_fma_mix and v_mad_mix: each source is a float or either half; the result is a float, or goes to a half."""
    inst = operands.inst

    def source(slot: int, code: int) -> Reader:
        is_half, high = inst.op_sel_hi >> slot & 1, inst.op_sel >> slot & 1
        whole = operands.dword(code, F16, HIGH_HALF if high else LOW_HALF) if is_half else operands.dword(code, F32)

        def widen(waves: Waves) -> Array:
            return as_bits(split(whole(waves))[high].view(np.float16).astype(np.float32))

        read = with_sign(widen if is_half else whole, 32, inst.abs >> slot & 1, inst.neg >> slot & 1)
        return lambda waves: read(waves).view(np.float32)

    evaluate = rule.evaluator(operands, [source(slot, code) for slot, code in enumerate(operands.sources()[:3])])
    if destination is None:
        store = operands.set_dwords(inst.dst)
        return lambda waves: store(waves, as_bits(evaluate(waves)))
    set_half = operands.set_field(inst.dst, destination, 16)

    def step(waves: Waves) -> None:
        result = evaluate(waves).astype(np.float16)
        set_half(waves, as_bits(result if waves.mode & 8 << DENORMAL_SHIFT else floats.flush(result)))

    return step


def _then(rule: Rule, finish: Function) -> Rule:
    return replace(rule, compute=lambda value: finish(rule.compute(value)))


def _finite(value: Array) -> Array:
    limit = np.finfo(value.dtype).max
    return value.clip(-limit, limit)


def _infinity_to_zero(value: Array) -> Array:
    return np.where(np.isinf(value), np.copysign(0, value), value)


_BY_TYPE = {f"{name}_{t}": rule for t in ("f16", "f32", "f64") for name, rule in _of_type(t).items()}
_CLAMPED = ("rcp_f32", "rcp_f64", "rsq_f32", "rsq_f64", "log_f32")

RULES: dict[str, Builder] = {
    **{f"{unit}_{name}": rule for unit in ("v", "s", "v_s") for name, rule in _BY_TYPE.items()},
    **{f"v_pk_{name}": packed(rule) for name, rule in _BY_TYPE.items() if not name.endswith("f64")},
    **{f"v_{name}_legacy_f16": _BY_TYPE[f"{name}_f16"] for name in ("mad", "fma", "div_fixup")},
    **{f"v_{name}_legacy_f32": _BY_TYPE[f"{name}_f32"] for name in ("exp", "log")},
    **{
        f"v_{name}_legacy_f32": replace(_BY_TYPE[f"{name}_f32"], compute=_zero_wins(_BY_TYPE[f"{name}_f32"].compute))
        for name in ("mul", "mad", "mac", "fma", "fmac")
    },
    **{f"v_{name}_legacy_f32": _then(_BY_TYPE[f"{name}_f32"], _infinity_to_zero) for name in ("rcp", "rsq")},
    **{f"v_{name.replace('_', '_clamp_')}": _then(_BY_TYPE[name], _finite) for name in _CLAMPED},
    **{
        f"v_{name}_{form}": partial(_mixed, _BY_TYPE[f"{name}_f32"], shift)
        for name in ("mad", "fma")
        for form, shift in (("mix_f32", None), ("mixlo_f16", 0), ("mixhi_f16", 16))
    },
    "v_min_legacy_f32": Rule("f32 = f32 f32", lambda a, b: np.where(a < b, a, b)),
    "v_max_legacy_f32": Rule("f32 = f32 f32", lambda a, b: np.where(a >= b, a, b)),
    "v_rcp_iflag_f32": _BY_TYPE["rcp_f32"],
    "v_trig_preop_f64": Rule("f64 = f64 i32", division.trig_preop),
    "v_mullit_f32": Rule("f32 = f32 f32 f32", _lighting),
    "v_cubeid_f32": _cube(lambda x, y, z: (0 + (x < 0), 2 + (y < 0), 4 + (z < 0))),
    "v_cubesc_f32": _cube(lambda x, y, z: (np.where(x < 0, z, -z), x, np.where(z < 0, -x, x))),
    "v_cubetc_f32": _cube(lambda x, y, z: (-y, np.where(y < 0, -z, z), -y)),
    "v_cubema_f32": _cube(lambda x, y, z: (2 * x, 2 * y, 2 * z)),
}
