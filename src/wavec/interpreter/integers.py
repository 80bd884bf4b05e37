"""Integer instructions and intrinsics, at any width."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.emu.arrays import Array
from wavec.interpreter.lanes import ARBITRARY, POISON, Lanes, Undefined, choose, derived, regroup, signed, wrap
from wavec.ir import ops

_PLAIN = {
    ops.ADD: operator.add,
    ops.SUB: operator.sub,
    ops.MUL: operator.mul,
    ops.AND: operator.and_,
    ops.OR: operator.or_,
    ops.XOR: operator.xor,
}
_RELATIONS = (operator.gt, operator.ge, operator.lt, operator.le)


def _number(value: Lanes, width: int, is_signed: bool) -> Array:
    return signed(value.bits, width) if is_signed else value.bits


def _overflows(op: int, is_signed: bool, a: Lanes, b: Lanes, result: Array, width: int) -> Array:
    x, y, got = (_number(value, width, is_signed) for value in (a, b, Lanes(result)))
    if op != ops.MUL:
        return np.asarray((got < x if op == ops.ADD else got > x) != (y < 0))
    wide = object if width > 32 else np.int64 if is_signed else np.uint64
    return np.asarray(x.astype(wide) * y.astype(wide) != got.astype(wide))


def binary(op: int, flags: int, a: Lanes, b: Lanes, width: int, active: Array) -> Lanes:
    if op in (ops.SHL, ops.LSHR, ops.ASHR):
        return _shift(op, flags, a, b, width)
    if op not in _PLAIN:
        return _divide(op, flags, a, b, width, active)
    result = derived(wrap(_PLAIN[op](a.bits, b.bits), width), a, b)
    for flag in (ops.NUW, ops.NSW):
        if flags & flag:
            result = result.doubting(POISON, _overflows(op, flag == ops.NSW, a, b, result.bits, width))
    if flags & ops.DISJOINT:
        result = result.doubting(POISON, a.bits & b.bits != 0)
    if result.doubt is not None and op in (ops.AND, ops.OR, ops.MUL):
        absorbing = (1 << width) - 1 if op == ops.OR else 0
        for operand in (a, b):
            result = choose(
                (operand.bits == absorbing) & (operand.doubts() == 0) & (result.doubts() < POISON), operand, result
            )
    return result


def _shift(op: int, flags: int, a: Lanes, b: Lanes, width: int) -> Lanes:
    poison = b.bits >= width
    amount = np.where(poison, 0, b.bits)

    def right(bits: Array, is_signed: bool) -> Array:
        number = _number(Lanes(bits), width, is_signed)
        return wrap(number >> amount.astype(number.dtype), width)

    bits = wrap(a.bits << amount, width) if op == ops.SHL else right(a.bits, op == ops.ASHR)
    for flag in (ops.NUW, ops.NSW):
        if flags & flag:
            poison |= right(bits, flag == ops.NSW) != a.bits
    if flags & ops.EXACT:
        poison |= wrap(bits << amount, width) != a.bits
    return derived(bits, a, b).doubting(POISON, poison)


def _divide(op: int, flags: int, a: Lanes, b: Lanes, width: int, active: Array) -> Lanes:
    is_signed = op in (ops.SDIV, ops.SREM)
    undefined = (b.bits == 0) | (b.doubts() == POISON)
    if is_signed:
        undefined |= (a.bits == 1 << width - 1) & (b.bits == (1 << width) - 1)
    if undefined[active].any():
        raise Undefined("the divisor is zero or poison, or the quotient overflows")
    x, y = (magnitude(value.bits, width) if is_signed else value.bits for value in (a, b))
    y = np.where(undefined, 1, y)
    bits = x // y if op in (ops.UDIV, ops.SDIV) else x % y
    if is_signed:
        bits = np.where(signed(a.bits ^ b.bits if op == ops.SDIV else a.bits, width) < 0, wrap(-bits, width), bits)
    return derived(bits, a, b).doubting(POISON, bool(flags & ops.EXACT) and x % y != 0)


def magnitude(bits: Array, width: int) -> Array:
    return np.where(signed(bits, width) < 0, wrap(-bits, width), bits)


def compare(predicate: int, flags: int, a: Lanes, b: Lanes, width: int) -> Lanes:
    if predicate <= ops.NE:
        holds = a.bits == b.bits if predicate == ops.EQ else a.bits != b.bits
    else:
        x, y = (_number(value, width, predicate >= ops.SGT) for value in (a, b))
        holds = _RELATIONS[predicate - ops.UGT & 3](x, y)
    result = derived(holds.view(np.uint8), a, b)
    return result.doubting(POISON, signed(a.bits ^ b.bits, width) < 0) if flags & ops.SAMESIGN else result


def resize(op: int, flags: int, a: Lanes, width: int, new_width: int) -> Lanes:
    result = Lanes(wrap(_number(a, width, op == ops.SEXT), new_width), a.doubt)
    for flag in (ops.NUW, ops.NSW):
        if flags & flag:
            restored = wrap(_number(result, new_width, flag == ops.NSW), width)
            result = result.doubting(POISON, restored != a.bits)
    return result.doubting(POISON, signed(a.bits, width) < 0) if flags & ops.NNEG else result


def _with_overflow(op: int, is_signed: bool, width: int, a: Lanes, b: Lanes) -> Lanes:
    bits = wrap(_PLAIN[op](a.bits, b.bits), width)
    overflows = _overflows(op, is_signed, a, b, bits, width).view(np.uint8)
    return Lanes(members=[derived(bits, a, b), derived(overflows, a, b)])


def _saturating(compute: Callable[..., Array], is_signed: bool, width: int, a: Lanes, b: Lanes) -> Lanes:
    x, y = (_number(value, width, is_signed).astype(object if width > 32 else np.int64) for value in (a, b))
    low = -(1 << width - 1) if is_signed else 0
    return derived(wrap(compute(x, y).clip(low, low + (1 << width) - 1), width), a, b)


def _saturating_shift(is_signed: bool, width: int, a: Lanes, b: Lanes) -> Lanes:
    amount = np.minimum(b.bits, width).astype(object)
    return _saturating(lambda x, _: x.astype(object) << amount, is_signed, width, a, b).doubting(
        POISON, amount == width
    )


def _extreme(pick: Callable[..., Array], is_signed: bool, width: int, a: Lanes, b: Lanes) -> Lanes:
    return derived(wrap(pick(_number(a, width, is_signed), _number(b, width, is_signed)), width), a, b)


def _funnel(left: bool, width: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    amount = c.bits % width
    up = amount if left else width - amount
    return derived(wrap(a.bits << up | b.bits >> width - up, width), a, b, c)


def _units(a: Lanes, width: int, unit: int) -> Array:
    """The bits or bytes of each element, along a last axis."""
    lanes, count = a.bits.shape
    return regroup(Lanes(a.bits), width, unit, count * width // unit).bits.reshape(lanes, count, -1)


def _reverse(unit: int, width: int, a: Lanes) -> Lanes:
    units = Lanes(_units(a, width, unit)[..., ::-1].reshape(len(a.bits), -1))
    return derived(regroup(units, unit, width, a.bits.shape[1]).bits, a)


def _count_zeros(direction: int, width: int, a: Lanes, zero_is_poison: Lanes) -> Lanes:
    count = np.where(a.bits == 0, width, _units(a, width, 1)[..., ::direction].argmax(axis=-1))
    return derived(wrap(count, width), a).doubting(POISON, (a.bits == 0) & (zero_is_poison.bits != 0))


def _absolute(width: int, a: Lanes, least_is_poison: Lanes) -> Lanes:
    poison = (a.bits == 1 << width - 1) & (least_is_poison.bits != 0)
    return derived(magnitude(a.bits, width), a).doubting(POISON, poison)


def freeze(a: Lanes) -> Lanes:
    doubt = None if a.doubt is None else np.minimum(a.doubt, ARBITRARY)
    return Lanes(a.bits, doubt, [freeze(member) for member in a.members])


_SIGNS = (("u", False), ("s", True))
# Each takes the width of its first operand, then the operands.
INTRINSICS: dict[str, Callable[..., Lanes]] = {
    **{
        f"{sign}{name}.with.overflow": partial(_with_overflow, op, is_signed)
        for sign, is_signed in _SIGNS
        for name, op in (("add", ops.ADD), ("sub", ops.SUB), ("mul", ops.MUL))
    },
    **{
        f"{sign}{name}": partial(rule, is_signed)
        for sign, is_signed in _SIGNS
        for name, rule in (
            ("add.sat", partial(_saturating, operator.add)),
            ("sub.sat", partial(_saturating, operator.sub)),
            ("shl.sat", _saturating_shift),
            ("min", partial(_extreme, np.minimum)),
            ("max", partial(_extreme, np.maximum)),
        )
    },
    "fshl": partial(_funnel, True),
    "fshr": partial(_funnel, False),
    "bswap": partial(_reverse, 8),
    "bitreverse": partial(_reverse, 1),
    "ctlz": partial(_count_zeros, -1),
    "cttz": partial(_count_zeros, 1),
    "ctpop": lambda width, a: derived(wrap(_units(a, width, 1).sum(axis=-1), width), a),
    "abs": _absolute,
}
