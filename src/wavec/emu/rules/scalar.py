"""The scalar ALU's integer operations. Its floating-point ones are in `floating`, its compares in `compare`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.emu.alu import Rule
from wavec.emu.arrays import Array, as_bits
from wavec.emu.operands import Builder
from wavec.emu.rules import bits

Function = Callable[..., Array]


def _sets_scc(result: str, sources: str, compute: Function) -> Rule:
    """SCC tells whether the result is not zero."""

    def both(*values: Array) -> tuple[Array, Array]:
        value = compute(*values)
        return value, value != 0

    return Rule(f"{result} scc = {sources}", both)


def _add_signed(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    return total, (a ^ total) & (b ^ total) < 0


def _subtract_signed(a: Array, b: Array) -> tuple[Array, Array]:
    difference = a - b
    return difference, (a ^ b) & (a ^ difference) < 0


def _shift_add(shift: int, a: Array, b: Array) -> tuple[Array, Array]:
    total = (a.astype(np.uint64) << shift) + b
    return total.astype(np.uint32), total >> 32 != 0


def _save_exec(compute: Function, source: Array, old: Array) -> tuple[Array, Array, Array]:
    new = compute(source, old)
    return old, new, new != 0


def _write_exec(compute: Function, source: Array, old: Array) -> tuple[Array, Array, Array]:
    new = compute(source, old)
    return new, new, new != 0


def _any_in_quad(value: Array) -> Array:
    """Bit 0 of each group of four tells whether any of the four is set."""
    result: Array = (value | value >> 1 | value >> 2 | value >> 3) & np.iinfo(value.dtype).max // 15
    return result


def _quad_mask(value: Array) -> Array:
    quads = _any_in_quad(value)
    result: Array = np.bitwise_or.reduce([(quads >> 4 * at & 1) << at for at in range(bits.width(value) // 4)])
    return result


def _replicate(value: Array) -> Array:
    result: Array = np.bitwise_or.reduce([(value.astype(np.uint64) >> at & 1) * 3 << 2 * at for at in range(32)])
    return result


def _bit(index: Array, like: Array) -> Array:
    return bits.shift_left(np.ones_like(like), index)


def _extract(value: Array, field: Array) -> Array:
    return bits.extract(value, field, field >> 16 & 0x7F)


_LOGIC: dict[str, Function] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "andn1": lambda a, b: ~a & b,
    "orn1": lambda a, b: ~a | b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}


def _of_width(n: int) -> dict[str, Builder]:
    u, i = f"u{n}", f"i{n}"
    rules: dict[str, Builder] = {
        f"s_mov_b{n}": Rule(f"{u} = {u}", bits.same),
        f"s_cmov_b{n}": Rule(f"{u} = scc {u} {u}@dst", np.where),
        f"s_cselect_b{n}": Rule(f"{u} = scc {u} {u}", np.where),
        f"s_not_b{n}": _sets_scc(u, u, np.invert),
        f"s_lshl_b{n}": _sets_scc(u, f"{u} u32", bits.shift_left),
        f"s_lshr_b{n}": _sets_scc(u, f"{u} u32", bits.shift_right),
        f"s_ashr_i{n}": _sets_scc(i, f"{i} u32", bits.shift_right),
        f"s_bfe_u{n}": _sets_scc(u, f"{u} u32", _extract),
        f"s_bfe_i{n}": _sets_scc(i, f"{i} u32", _extract),
        f"s_bfm_b{n}": Rule(f"{u} = u32 u32", partial(bits.field_mask, dtype=np.uint32 if n == 32 else np.uint64)),
        f"s_brev_b{n}": Rule(f"{u} = {u}", bits.reverse),
        f"s_bcnt0_i32_b{n}": _sets_scc("u32", u, lambda a: bits.ones(~a)),
        f"s_bcnt1_i32_b{n}": _sets_scc("u32", u, bits.ones),
        f"s_ff0_i32_b{n}": Rule(f"u32 = {u}", lambda a: bits.first_one(~a)),
        f"s_ff1_i32_b{n}": Rule(f"u32 = {u}", bits.first_one),
        f"s_flbit_i32_b{n}": Rule(f"u32 = {u}", bits.leading_zeros),
        f"s_bitset0_b{n}": Rule(f"{u} = u32 {u}@dst", lambda at, old: old & ~_bit(at, old)),
        f"s_bitset1_b{n}": Rule(f"{u} = u32 {u}@dst", lambda at, old: old | _bit(at, old)),
        f"s_bitcmp0_b{n}": Rule(f"scc = {u} u32", lambda a, at: bits.shift_right(a, at) & 1 == 0),
        f"s_bitcmp1_b{n}": Rule(f"scc = {u} u32", lambda a, at: bits.shift_right(a, at) & 1 == 1),
        f"s_wqm_b{n}": _sets_scc(u, u, lambda a: _any_in_quad(a) * 15),
        f"s_quadmask_b{n}": _sets_scc(u, u, _quad_mask),
    }
    with_exec = f"{u} {u}@exec scc = {u} {u}@exec"
    for name, compute in _LOGIC.items():
        rules[f"s_{name}_b{n}"] = _sets_scc(u, f"{u} {u}", compute)
        rules[f"s_{name}_saveexec_b{n}"] = Rule(with_exec, partial(_save_exec, compute))
        rules[f"s_{name}_wrexec_b{n}"] = Rule(with_exec, partial(_write_exec, compute))
    return rules


RULES: dict[str, Builder] = {
    **_of_width(32),
    **_of_width(64),
    "s_add_u32": Rule("u32 scc = u32 u32", bits.add),
    "s_sub_u32": Rule("u32 scc = u32 u32", bits.subtract),
    "s_addc_u32": Rule("u32 scc = u32 u32 scc", bits.add_with_carry),
    "s_subb_u32": Rule("u32 scc = u32 u32 scc", bits.subtract_with_borrow),
    "s_add_i32": Rule("i32 scc = i32 i32", _add_signed),
    "s_sub_i32": Rule("i32 scc = i32 i32", _subtract_signed),
    "s_add_nc_u64": Rule("u64 = u64 u64", np.add),
    "s_sub_nc_u64": Rule("u64 = u64 u64", np.subtract),
    "s_mul_u64": Rule("u64 = u64 u64", np.multiply),
    "s_mul_i32": Rule("u32 = u32 u32", np.multiply),
    "s_mul_hi_u32": Rule("u32 = u32 u32", bits.multiply_high),
    "s_mul_hi_i32": Rule("i32 = i32 i32", bits.multiply_high),
    **{f"s_min_{t}": Rule(f"{t} scc = {t} {t}", lambda a, b: (np.minimum(a, b), a < b)) for t in ("i32", "u32")},
    **{f"s_max_{t}": Rule(f"{t} scc = {t} {t}", lambda a, b: (np.maximum(a, b), a > b)) for t in ("i32", "u32")},
    **{f"s_lshl{n}_add_u32": Rule("u32 scc = u32 u32", partial(_shift_add, n)) for n in (1, 2, 3, 4)},
    "s_abs_i32": _sets_scc("i32", "i32", np.abs),
    "s_absdiff_i32": _sets_scc("i32", "i32 i32", lambda a, b: np.abs(a - b)),
    "s_flbit_i32": Rule("u32 = i32", bits.leading_sign_bits),
    "s_flbit_i32_i64": Rule("u32 = i64", bits.leading_sign_bits),
    "s_sext_i32_i8": Rule("i32 = i32", lambda a: a << 24 >> 24),
    "s_sext_i32_i16": Rule("i32 = i32", lambda a: a << 16 >> 16),
    "s_bitreplicate_b64_b32": Rule("u64 = u32", _replicate),
    "s_pack_ll_b32_b16": Rule("u32 = u32 u32", lambda a, b: a & 0xFFFF | b << 16),
    "s_pack_lh_b32_b16": Rule("u32 = u32 u32", lambda a, b: a & 0xFFFF | b & 0xFFFF0000),
    "s_pack_hl_b32_b16": Rule("u32 = u32 u32", lambda a, b: a >> 16 | b << 16),
    "s_pack_hh_b32_b16": Rule("u32 = u32 u32", lambda a, b: a >> 16 | b & 0xFFFF0000),
    "s_movk_i32": Rule("u32 = imm", as_bits),
    "s_cmovk_i32": Rule("i32 = scc imm i32@dst", np.where),
    "s_addk_i32": Rule("i32 scc = i32@dst imm", _add_signed),
    "s_mulk_i32": Rule("i32 = i32@dst imm", np.multiply),
}
