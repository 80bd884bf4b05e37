"""Bit operations that the scalar and vector units share."""

from __future__ import annotations

import numpy as np

from wavec.emu.arrays import Array, as_bits

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def width(value: Array) -> int:
    return value.itemsize * 8


def amount(shift: Array, value: Array) -> Array:
    """Only as many bits of a shift count matter as it takes to number the value's bits."""
    return (shift & width(value) - 1).astype(value.dtype, copy=False)


def shift_left(value: Array, shift: Array) -> Array:
    return value << amount(shift, value)


def shift_right(value: Array, shift: Array) -> Array:
    return value >> amount(shift, value)


def ones(value: Array) -> Array:
    count: Array = np.bitwise_count(value).astype(np.uint32)
    return count


def reverse(value: Array) -> Array:
    return _REVERSED_BYTES[value[..., None].view(np.uint8)].view(value.dtype)[..., 0].byteswap()


def first_one(value: Array) -> Array:
    """Counted from the least significant bit; all ones if there is none."""
    return np.where(value == 0, np.uint32(0xFFFFFFFF), ones(~value & value - 1))


def leading_zeros(value: Array) -> Array:
    return first_one(reverse(value))


def leading_sign_bits(value: Array) -> Array:
    return leading_zeros(as_bits(value ^ value >> width(value) - 1))


def extract(value: Array, offset: Array, count: Array) -> Array:
    """A bit field, extended as the value's type is."""
    unused = width(value) - np.minimum(count, width(value)).astype(value.dtype)
    return np.where(count == 0, 0, shift_right(value, offset) << unused >> unused)


def field_mask(count: Array, offset: Array, dtype: type[np.integer]) -> Array:
    return shift_left(shift_left(np.ones((1, 1), dtype), count) - 1, offset)


def multiply_high(a: Array, b: Array) -> Array:
    product: Array = np.multiply(a, b, dtype=f"{a.dtype.kind}8")
    return (product >> 32).astype(a.dtype)


def add(a: Array, b: Array) -> tuple[Array, Array]:
    """The sum and the carry."""
    total = a + b
    return total, total < a


def add_with_carry(a: Array, b: Array, carry: Array) -> tuple[Array, Array]:
    partial = a + b
    total = partial + carry
    return total, (partial < a) | (total < partial)


def subtract(a: Array, b: Array) -> tuple[Array, Array]:
    return a - b, a < b


def subtract_with_borrow(a: Array, b: Array, borrow: Array) -> tuple[Array, Array]:
    partial = a - b
    return partial - borrow, (a < b) | (partial < borrow)


def same(value: Array) -> Array:
    return value


def next_random(state: Array) -> Array:
    """One step of the hardware's linear-feedback shift register."""
    result: Array = state << 1 ^ (state >> 31) * 197
    return result
