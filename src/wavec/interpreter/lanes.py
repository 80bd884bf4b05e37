"""The value of an IR expression in every lane, and how far the IR pins it down."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from wavec.emu.arrays import Array
from wavec.errors import SourceError
from wavec.ir import types
from wavec.ir.types import Type

# Degrees of doubt. A result is as doubtful as the most doubtful of its operands.
EXACT = 0
ANY_NAN = 1  # a NaN whose sign and payload are the target's choice
APPROXIMATE = 2  # correct code may round it differently
ARBITRARY = 3  # undef, frozen poison, or memory that was never written
POISON = 4

_NOTHING = np.zeros((0, 0), np.uint8)
_WHOLE_WIDTHS = (8, 16, 32, 64)


class Undefined(SourceError):
    """The IR does not say what this launch does."""


class Unsupported(SourceError):
    """The interpreter has no rule for something that the kernel does."""


class Lanes:
    """`bits` has a row for each lane and a column for each element; `doubt` has the same shape, or is None.

    The bits are unsigned, in the narrowest type that holds them. An aggregate has `members` instead.
    """

    __slots__ = ("bits", "doubt", "members")

    def __init__(self, bits: Array = _NOTHING, doubt: Array | None = None, members: Sequence[Lanes] = ()) -> None:
        self.bits, self.doubt, self.members = bits, doubt, members

    def doubts(self) -> Array:
        return np.zeros(self.bits.shape, np.uint8) if self.doubt is None else self.doubt

    def __getitem__(self, index: Any) -> Lanes:
        return Lanes(self.bits[index], None if self.doubt is None else self.doubt[index])

    def doubting(self, degree: int, where: Array | bool = True) -> Lanes:
        if not np.count_nonzero(where):
            return self
        return Lanes(self.bits, np.maximum(self.doubts(), np.multiply(where, degree, dtype=np.uint8)))


@cache
def container(width: int) -> np.dtype[Any]:
    """Integers of more than 64 bits are Python's own."""
    return np.dtype(object if width > 64 else "u8" if width > 32 else "u4" if width > 16 else f"u{(width + 7) // 8}")


def wrap(numbers: Array, width: int) -> Array:
    """Any integers, modulo 2 to the `width`."""
    dtype = container(width)
    if numbers.dtype.hasobject or dtype.hasobject:
        whole: Array = numbers.astype(object) % (1 << width)
        return whole.astype(dtype)
    bits = numbers.astype(dtype, copy=False)
    return bits if width == 8 * dtype.itemsize else bits & (1 << width) - 1


def signed(bits: Array, width: int) -> Array:
    spare, dtype = 8 * bits.itemsize - width, f"i{bits.itemsize}"
    if not spare and width <= 64:
        return bits.view(dtype)
    numbers: Array = bits - (bits >> width - 1 << width) if width > 64 else (bits << spare).view(dtype) >> spare
    return numbers


def derived(bits: Array, *operands: Lanes) -> Lanes:
    """A result that depends, element by element, on all the operands."""
    doubt = None
    for operand in operands:
        if operand.doubt is not None:
            doubt = operand.doubt if doubt is None else np.maximum(doubt, operand.doubt)
    return Lanes(bits, doubt if doubt is None or doubt.shape == bits.shape else np.broadcast_to(doubt, bits.shape))


def choose(condition: Array, yes: Lanes, no: Lanes) -> Lanes:
    """`condition` has one column, or one for each element."""
    if yes.bits is _NOTHING:
        return Lanes(members=[choose(condition, a, b) for a, b in zip(yes.members, no.members)])
    bits = np.where(condition, yes.bits, no.bits)
    if yes.doubt is None and no.doubt is None:
        return Lanes(bits)
    return Lanes(bits, _unless_exact(np.where(condition, yes.doubts(), no.doubts())))


def concatenate(parts: Sequence[Lanes]) -> Lanes:
    bits = np.concatenate([part.bits for part in parts], axis=1)
    if all(part.doubt is None for part in parts):
        return Lanes(bits)
    return Lanes(bits, np.concatenate([part.doubts() for part in parts], axis=1))


def settled(value: Lanes) -> Lanes:
    """The same value, without a table of doubts if it has none."""
    return value if value.doubt is None else Lanes(value.bits, _unless_exact(value.doubt))


def _unless_exact(doubt: Array) -> Array | None:
    return doubt if np.count_nonzero(doubt) else None


def is_aggregate(type: Type) -> bool:
    return type.kind in (types.ARRAY, types.STRUCT)


def members(type: Type) -> list[tuple[Type, int]]:
    """An aggregate's members, each with its offset in bytes."""
    if type.kind == types.STRUCT:
        return list(zip(type.fields, type.offsets))
    return [(type.element, index * type.element.size) for index in range(type.count)]


def filled(type: Type, lanes: int, bits: int = 0, doubt: int = EXACT) -> Lanes:
    if is_aggregate(type):
        return Lanes(members=[filled(member, lanes, bits, doubt) for member, _ in members(type)])
    shape = lanes, type.count
    return Lanes(np.full(shape, bits, container(type.element.bits)), np.full(shape, doubt, np.uint8) if doubt else None)


def regroup(value: Lanes, width: int, new_width: int, count: int) -> Lanes:
    """The same bits as `count` elements of another width. Bits are dropped, or zeros added, at the high end."""
    lanes, total = len(value.bits), new_width * count
    if width == new_width and value.bits.shape[1] == count:
        return value
    if width in _WHOLE_WIDTHS and new_width in _WHOLE_WIDTHS and width * value.bits.shape[1] == total:
        bits = np.ascontiguousarray(value.bits).view(container(new_width))
        unit = min(width, new_width)
    else:
        spread = _resized(_to_single_bits(value.bits, width).reshape(lanes, -1), total)
        bits, unit = _from_single_bits(spread.reshape(lanes, count, new_width)), 1
    if value.doubt is None:
        return Lanes(bits)
    doubt = _resized(value.doubt.repeat(width // unit, axis=1), total // unit)
    return Lanes(bits, doubt.reshape(lanes, count, -1).max(axis=2))


def _resized(rows: Array, length: int) -> Array:
    return rows[:, :length] if rows.shape[1] >= length else np.pad(rows, ((0, 0), (0, length - rows.shape[1])))


def _to_single_bits(bits: Array, width: int) -> Array:
    words = bits[..., None]
    if width > 64:
        words = np.stack([wrap(bits >> start, 64) for start in range(0, width, 64)], axis=-1)
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, count=width, bitorder="little")


def _from_single_bits(spread: Array) -> Array:
    width = spread.shape[-1]
    if width > 64:
        parts = [_from_single_bits(spread[..., at : at + 64]).astype(object) << at for at in range(0, width, 64)]
        total: Array = np.add.reduce(parts)
        return total
    dtype = container(width)
    packed = np.zeros((*spread.shape[:-1], dtype.itemsize), np.uint8)
    packed[..., : (width + 7) // 8] = np.packbits(spread, axis=-1, bitorder="little")
    return packed.view(dtype)[..., 0]


def to_bytes(value: Lanes, type: Type) -> Lanes:
    """As memory holds it. Padding is arbitrary."""
    if not is_aggregate(type):
        data = regroup(value, type.element.bits, 8, type.store_size)
        return (
            data.doubting(ARBITRARY, np.arange(type.store_size) >= type.bits // 8)
            if type.bits % 8 and type.count > 1
            else data
        )
    parts = [(to_bytes(member, kind), offset) for member, (kind, offset) in zip(value.members, members(type))]
    shape = max((len(part.bits) for part, _ in parts), default=1), type.store_size
    bits, doubt = np.zeros(shape, np.uint8), np.full(shape, ARBITRARY, np.uint8)
    for part, offset in parts:
        place = np.s_[:, offset : offset + part.bits.shape[1]]
        bits[place], doubt[place] = part.bits, part.doubts()
    return Lanes(bits, doubt)


def from_bytes(data: Lanes, type: Type) -> Lanes:
    if is_aggregate(type):
        return Lanes(members=[from_bytes(data[:, at : at + kind.store_size], kind) for kind, at in members(type)])
    return settled(regroup(data, 8, type.element.bits, type.count))
