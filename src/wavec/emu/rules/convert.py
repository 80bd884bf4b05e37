"""Conversions between the types of 16 bits and more, and packing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wavec.emu import floats
from wavec.emu.alu import KINDS, Rule
from wavec.emu.arrays import Array, as_bits, pack
from wavec.emu.operands import Builder

Function = Callable[..., Array]


def _conversion(result: str, source: str) -> Rule:
    dtype = KINDS[result].dtype
    if source[0] == "f" and result[0] != "f":
        return Rule(f"{result} = {source}", partial(floats.to_integer, dtype=dtype.type))
    return Rule(f"{result} = {source}", lambda value: value.astype(dtype), exact=lambda value: value)


def _pair(source: str, convert: Function) -> Rule:
    return Rule(f"u32 = {source} {source}", lambda low, high: pack([convert(low), convert(high)]))


def _normalised(dtype: type[np.integer], value: Array) -> Array:
    return floats.to_integer(np.rint(value.astype(np.float64).clip(-1, 1) * np.iinfo(dtype).max), dtype)


def _byte(index: int, value: Array) -> Array:
    return (value >> 8 * index & 0xFF).astype(np.float32)


def _insert_byte(value: Array, index: Array, old: Array) -> Array:
    shift = (index & 3) * 8
    result: Array = old & ~(0xFF << shift) | floats.to_integer(np.rint(value), np.uint8) << shift
    return result


def _rounded_down(offset: float, value: Array) -> Array:
    return floats.to_integer(np.floor(value.astype(np.float64) + offset), np.int32)


def stochastic(dtype: np.dtype[Any], value: Array, seed: Array) -> Array:
    """The float with the seed's top bits added below the last place of `dtype`, and then cut off there."""
    dropped = 23 - floats.limits(dtype).nmant
    moved = (as_bits(value) + (seed >> 32 - dropped) >> dropped << dropped).view(np.float32)
    return np.where(np.isfinite(value), moved, value)


def _at_random(kind: str, value: Array, seed: Array) -> Array:
    return stochastic(KINDS[kind].dtype, value, seed).astype(KINDS[kind].dtype)


_PAIRS = (
    *(("f32", t) for t in ("i32", "u32", "f16", "f64", "bf16")),
    *(("f64", t) for t in ("i32", "u32", "f32")),
    *(("f16", t) for t in ("i16", "u16", "f32")),
    *((t, source) for t in ("i32", "u32") for source in ("f32", "f64")),
    *(("i16", "f16"), ("u16", "f16"), ("i32", "i16"), ("u32", "u16")),
)
_TOWARD_ZERO = _pair("f32", partial(floats.narrow_toward_zero, dtype=np.float16))
_NORMALISED = {"i16": partial(_normalised, np.int16), "u16": partial(_normalised, np.uint16)}

RULES: dict[str, Builder] = {
    **{f"{unit}_cvt_{result}_{source}": _conversion(result, source) for result, source in _PAIRS for unit in "vs"},
    **{f"v_cvt_f32_ubyte{index}": Rule("f32 = u32", partial(_byte, index)) for index in range(4)},
    **{f"v_cvt_norm_{t}_f16": Rule(f"{t} = f16", convert) for t, convert in _NORMALISED.items()},
    **{f"v_cvt_pknorm_{t}_{s}": _pair(s, convert) for t, convert in _NORMALISED.items() for s in ("f16", "f32")},
    "s_cvt_hi_f32_f16": Rule("f32 = u32", lambda a: (a >> 16).astype(np.uint16).view(np.float16).astype(np.float32)),
    "s_cvt_pk_rtz_f16_f32": _TOWARD_ZERO,
    "v_cvt_pkrtz_f16_f32": _TOWARD_ZERO,
    "v_cvt_flr_i32_f32": Rule("i32 = f32", partial(_rounded_down, 0)),
    "v_cvt_rpi_i32_f32": Rule("i32 = f32", partial(_rounded_down, 0.5)),
    "v_cvt_off_f32_i4": Rule("f32 = i32", lambda a: (a << 28 >> 28).astype(np.float32) / 16),
    "v_cvt_pk_u8_f32": Rule("u32 = f32 u32 u32", _insert_byte),
    "v_cvt_pkaccum_u8_f32": Rule("u32 = f32 u32 u32@dst", _insert_byte),
    "v_cvt_pk_u16_u32": _pair("u32", lambda a: np.minimum(a, 0xFFFF)),
    "v_cvt_pk_i16_i32": _pair("i32", lambda a: a.clip(-0x8000, 0x7FFF)),
    "v_cvt_pk_u16_f32": _pair("f32", partial(floats.to_integer, dtype=np.uint16)),
    "v_cvt_pk_i16_f32": _pair("f32", partial(floats.to_integer, dtype=np.int16)),
    "v_cvt_pk_f16_f32": _pair("f32", lambda a: a.astype(np.float16)),
    "v_cvt_pk_bf16_f32": _pair("f32", lambda a: a.astype(KINDS["bf16"].dtype)),
    **{f"v_cvt_sr_{t}_f32": Rule(f"{t} = f32 u32", partial(_at_random, t)) for t in ("f16", "bf16")},
    "v_pack_b32_f16": _pair("f16", as_bits),
}
