"""The vector ALU's integer and bitwise operations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wavec.emu.alu import Rule, packed
from wavec.emu.arrays import Array, fields, pack
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import bits
from wavec.emu.waves import Step


def _reversed(compute: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b, *rest: compute(b, a, *rest)


def _u24(value: Array) -> Array:
    return value & 0xFFFFFF


def _i24(value: Array) -> Array:
    return (value & 0xFFFFFF ^ 0x800000) - 0x800000


def _multiply_add(a: Array, b: Array, c: Array) -> Array:
    result: Array = a.astype(c.dtype, copy=False) * b + c
    return result


def _mad_u64(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    return bits.add(c, a.astype(c.dtype) * b)


def _mad_i64(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The carry is bit 64 of the exact sum."""
    product = a.astype(c.dtype) * b
    total = product + c
    return total, np.where((product < 0) == (c < 0), c < 0, total < 0)


def _align(high: Array, low: Array, shift: Array) -> Array:
    count = shift & 31
    result: Array = low >> count | high << 1 << (31 - count)
    return result


def _permute(high: Array, low: Array, selectors: Array) -> Array:
    def byte(selector: int) -> Array:
        if selector >= 12:
            return np.full((1, 1), 0xFF if selector > 12 else 0, np.uint32)
        if selector >= 8:
            return ((low, high)[selector >= 10] >> 15 + 16 * (selector & 1) & 1) * 0xFF
        return (low, high)[selector >= 4] >> 8 * (selector & 3)

    first = int(selectors.flat[0])
    if (selectors == first).all():
        return pack([byte(first >> at & 0xFF) for at in (0, 8, 16, 24)])
    choices = [byte(selector) for selector in range(14)]
    return pack([np.choose(np.minimum(selector, 13), choices) for selector in fields(selectors, 8)])


def _median(a: Array, b: Array, c: Array) -> Array:
    result: Array = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return result


def _distance(a: Array, b: Array) -> Array:
    result: Array = np.maximum(a, b) - np.minimum(a, b)
    return result


def _sad(a: Array, b: Array, total: Array, width: int = 8, masked: bool = False, shift: int = 0) -> Array:
    """Adds the absolute differences of the fields; if `masked`, not where the field of `b` is zero."""
    for x, y in zip(fields(a.astype(np.uint32), width), fields(b.astype(np.uint32), width)):
        total = total + (_distance(x, y) * (y != 0 if masked else 1) << shift)
    return total


def _quad_sad(masked: bool, window: Array, reference: Array, totals: Array) -> Array:
    sums = [_sad(window >> 8 * at, reference, totals >> 16 * at, masked=masked) & 0xFFFF for at in range(4)]
    result: Array = sums[0] | sums[1] << 16 | sums[2] << 32 | sums[3] << 48
    return result


def _quad_sad_u32(window: Array, reference: Array, totals: Array) -> Array:
    return np.stack([_sad(window >> 8 * at, reference, totals[at], masked=True) for at in range(4)])


def _average_bytes(a: Array, b: Array, rounding: Array) -> Array:
    return pack([x + y + (z & 1) >> 1 for x, y, z in zip(fields(a, 8), fields(b, 8), fields(rounding, 8))])


def _lanes_below(first: int, mask: Array, total: Array, lane: Array) -> Array:
    below = (1 << (lane.astype(np.int64) - first).clip(0, 32)) - 1
    result: Array = bits.ones(mask & below.astype(np.uint32)) + total
    return result


def _truth_table(kind: str, operands: Operands) -> Step:
    table = operands.inst.control & 0xFF

    def compute(a: Array, b: Array, c: Array) -> Array:
        result = np.zeros((1, 1), a.dtype)
        for row in range(8):
            if table >> row & 1:
                result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        return result

    return Rule(f"{kind} = {kind} {kind} {kind}", compute)(operands)


def _saturated_bytes(low: int, high: int, a: Array, b: Array) -> Array:
    both: Array = a.clip(low, high) & 0xFF | b.clip(low, high) << 8
    return both.astype(np.uint16)


def _shift_and_pack(low: int, high: int, a: Array, b: Array, shift: Array) -> Array:
    return _saturated_bytes(low, high, bits.shift_right(a, shift), bits.shift_right(b, shift))


def _move_pair(operands: Operands) -> Step:
    """v_pk_mov_b32: `op_sel` picks a dword of each source."""
    low, high = (32 * (operands.inst.op_sel >> slot & 1) for slot in (0, 1))
    return Rule("u64 = u64 u64", lambda a, b: a >> low & 0xFFFFFFFF | b >> high << 32, modifiers=False)(operands)


def _of_type(t: str) -> dict[str, Rule]:
    two, three = f"{t} = {t} {t}", f"{t} = {t} {t} {t}"
    return {
        f"v_add_{t}": Rule(two, np.add, saturates=True),
        f"v_sub_{t}": Rule(two, np.subtract, saturates=True),
        f"v_subrev_{t}": Rule(two, _reversed(np.subtract), saturates=True),
        f"v_mul_lo_{t}": Rule(two, np.multiply),
        f"v_mad_{t}": Rule(three, _multiply_add, saturates=True),
        f"v_mad_legacy_{t}": Rule(three, _multiply_add, saturates=True),
        f"v_min_{t}": Rule(two, np.minimum),
        f"v_max_{t}": Rule(two, np.maximum),
        f"v_min3_{t}": Rule(three, lambda a, b, c: np.minimum(np.minimum(a, b), c)),
        f"v_max3_{t}": Rule(three, lambda a, b, c: np.maximum(np.maximum(a, b), c)),
        f"v_minmax_{t}": Rule(three, lambda a, b, c: np.maximum(np.minimum(a, b), c)),
        f"v_maxmin_{t}": Rule(three, lambda a, b, c: np.minimum(np.maximum(a, b), c)),
        f"v_med3_{t}": Rule(three, _median),
    }


def _of_width(n: int) -> dict[str, Rule]:
    u, i, count = f"u{n}", f"i{n}", "u16" if n == 16 else "u32"
    return {
        f"v_mov_b{n}": Rule(f"{u} = {u}", bits.same),
        f"v_cndmask_b{n}": Rule(f"{u} = {u} {u} mask", lambda a, b, mask: np.where(mask, b, a)),
        f"v_not_b{n}": Rule(f"{u} = {u}", np.invert),
        f"v_and_b{n}": Rule(f"{u} = {u} {u}", np.bitwise_and),
        f"v_or_b{n}": Rule(f"{u} = {u} {u}", np.bitwise_or),
        f"v_xor_b{n}": Rule(f"{u} = {u} {u}", np.bitwise_xor),
        f"v_lshl_b{n}": Rule(f"{u} = {u} {count}", bits.shift_left),
        f"v_lshr_b{n}": Rule(f"{u} = {u} {count}", bits.shift_right),
        f"v_ashr_i{n}": Rule(f"{i} = {i} {count}", bits.shift_right),
        f"v_lshlrev_b{n}": Rule(f"{u} = {count} {u}", _reversed(bits.shift_left)),
        f"v_lshrrev_b{n}": Rule(f"{u} = {count} {u}", _reversed(bits.shift_right)),
        f"v_ashrrev_i{n}": Rule(f"{i} = {count} {i}", _reversed(bits.shift_right)),
    }


_BY_TYPE = {
    **{name: rule for t in ("u16", "i16", "u32", "i32") for name, rule in _of_type(t).items()},
    **{name: rule for n in (16, 32, 64) for name, rule in _of_width(n).items()},
}
_CARRY, _CARRY_IN = "u32 mask = u32 u32", "u32 mask = u32 u32 mask"
_TWO, _THREE = "u32 = u32 u32", "u32 = u32 u32 u32"

RULES: dict[str, Builder] = {
    **_BY_TYPE,
    **{f"v_pk_{name[2:]}": packed(rule) for name, rule in _BY_TYPE.items() if name.endswith("16")},
    "v_pk_mov_b32": _move_pair,
    **{f"v_accvgpr_{how}_b32": replace(_BY_TYPE["v_mov_b32"], modifiers=False) for how in ("read", "write", "mov")},
    "v_add_co_u32": Rule(_CARRY, bits.add, saturates=True),
    "v_sub_co_u32": Rule(_CARRY, bits.subtract, saturates=True),
    "v_subrev_co_u32": Rule(_CARRY, _reversed(bits.subtract), saturates=True),
    "v_addc_co_u32": Rule(_CARRY_IN, bits.add_with_carry, saturates=True),
    "v_subb_co_u32": Rule(_CARRY_IN, bits.subtract_with_borrow, saturates=True),
    "v_subbrev_co_u32": Rule(_CARRY_IN, _reversed(bits.subtract_with_borrow), saturates=True),
    "v_mul_hi_u32": Rule(_TWO, bits.multiply_high),
    "v_mul_hi_i32": Rule("i32 = i32 i32", bits.multiply_high),
    "v_mul_u32_u24": Rule(_TWO, lambda a, b: _u24(a) * _u24(b), saturates=True),
    "v_mul_i32_i24": Rule("i32 = i32 i32", lambda a, b: _i24(a) * _i24(b), saturates=True),
    "v_mul_hi_u32_u24": Rule(_TWO, lambda a, b: bits.multiply_high(_u24(a), _u24(b))),
    "v_mul_hi_i32_i24": Rule("i32 = i32 i32", lambda a, b: bits.multiply_high(_i24(a), _i24(b))),
    "v_mad_u32_u24": Rule(_THREE, lambda a, b, c: _u24(a) * _u24(b) + c, saturates=True),
    "v_mad_i32_i24": Rule("i32 = i32 i32 i32", lambda a, b, c: _i24(a) * _i24(b) + c, saturates=True),
    "v_mad_u32_u16": Rule("u32 = u16 u16 u32", _multiply_add, saturates=True),
    "v_mad_i32_i16": Rule("i32 = i16 i16 i32", _multiply_add, saturates=True),
    "v_mad_u64_u32": Rule("u64 mask = u32 u32 u64", _mad_u64, saturates=True),
    "v_mad_i64_i32": Rule("i64 mask = i32 i32 i64", _mad_i64, saturates=True),
    "v_add3_u32": Rule(_THREE, lambda a, b, c: a + b + c),
    "v_xad_u32": Rule(_THREE, lambda a, b, c: (a ^ b) + c),
    "v_lshl_add_u32": Rule(_THREE, lambda a, b, c: bits.shift_left(a, b) + c),
    "v_lshl_add_u64": Rule("u64 = u64 u32 u64", lambda a, b, c: bits.shift_left(a, b & 7) + c),
    "v_add_lshl_u32": Rule(_THREE, lambda a, b, c: bits.shift_left(a + b, c)),
    "v_lshl_or_b32": Rule(_THREE, lambda a, b, c: bits.shift_left(a, b) | c),
    "v_and_or_b32": Rule(_THREE, lambda a, b, c: a & b | c),
    "v_or3_b32": Rule(_THREE, lambda a, b, c: a | b | c),
    "v_xor3_b32": Rule(_THREE, lambda a, b, c: a ^ b ^ c),
    "v_xnor_b32": Rule(_TWO, lambda a, b: ~(a ^ b)),
    "v_bitop3_b32": partial(_truth_table, "u32"),
    "v_bitop3_b16": partial(_truth_table, "u16"),
    "v_bfe_u32": Rule(_THREE, lambda a, offset, count: bits.extract(a, offset, count & 31)),
    "v_bfe_i32": Rule("i32 = i32 u32 u32", lambda a, offset, count: bits.extract(a, offset, count & 31)),
    "v_bfi_b32": Rule(_THREE, lambda mask, a, b: mask & a | ~mask & b),
    "v_bfm_b32": Rule(_TWO, partial(bits.field_mask, dtype=np.uint32)),
    "v_bfrev_b32": Rule("u32 = u32", bits.reverse),
    "v_bcnt_u32_b32": Rule(_TWO, lambda a, b: bits.ones(a) + b),
    "v_ffbl_b32": Rule("u32 = u32", bits.first_one),
    "v_ffbh_u32": Rule("u32 = u32", bits.leading_zeros),
    "v_ffbh_i32": Rule("u32 = i32", bits.leading_sign_bits),
    "v_alignbit_b32": Rule("u32 = u32 u32 u16", _align),
    "v_alignbyte_b32": Rule("u32 = u32 u32 u16", lambda a, b, count: _align(a, b, count * 8)),
    "v_perm_b32": Rule(_THREE, _permute),
    "v_mbcnt_lo_u32_b32": Rule(f"{_TWO} lane", partial(_lanes_below, 0)),
    "v_mbcnt_hi_u32_b32": Rule(f"{_TWO} lane", partial(_lanes_below, 32)),
    "v_prng_b32": Rule("u32 = u32", bits.next_random),
    "v_lerp_u8": Rule(_THREE, _average_bytes),
    "v_sad_u8": Rule(_THREE, _sad, saturates=True),
    "v_sad_hi_u8": Rule(_THREE, partial(_sad, shift=16), saturates=True),
    "v_sad_u16": Rule(_THREE, partial(_sad, width=16), saturates=True),
    "v_sad_u32": Rule(_THREE, lambda a, b, c: _distance(a, b) + c, saturates=True),
    "v_msad_u8": Rule(_THREE, partial(_sad, masked=True), saturates=True),
    "v_qsad_pk_u16_u8": Rule("u64 = u64 u32 u64", partial(_quad_sad, False)),
    "v_mqsad_pk_u16_u8": Rule("u64 = u64 u32 u64", partial(_quad_sad, True)),
    "v_mqsad_u32_u8": Rule("x4 = u64 u32 x4", _quad_sad_u32),
    "v_sat_pk_u8_i16": Rule("u16 = u32", lambda a: _saturated_bytes(0, 255, *fields(a, 16, signed=True))),
    "v_ashr_pk_i8_i32": Rule("u16 = i32 i32 u32", partial(_shift_and_pack, -128, 127)),
    "v_ashr_pk_u8_i32": Rule("u16 = i32 i32 u32", partial(_shift_and_pack, 0, 255)),
}
