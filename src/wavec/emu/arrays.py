"""Names for the arrays that the emulator passes around."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# A value has a row per wave and a column per lane. Along an axis where it does not vary, its length may be 1.
Array = NDArray[Any]
Index = slice | Array

ALL = slice(None)


def junk(*shape: int) -> Array:
    """Dwords for whatever is undefined: never zero, different from their neighbours, the same on every run."""
    serial = np.arange(1, int(np.prod(shape)) + 1, dtype=np.uint32)
    return (serial * np.uint32(0x9E3779B1) | np.uint32(0x40010001)).reshape(shape)


def join(low: Array, high: Array) -> Array:
    """Two dwords of the same shape as one 64-bit value."""
    pair = np.empty((*low.shape, 2), np.uint32)
    pair[..., 0] = low
    pair[..., 1] = high
    return pair.view(np.uint64)[..., 0]


def split(value: Array) -> tuple[Array, Array]:
    """The low and high halves of every element."""
    halves = value[..., None].view(f"u{value.itemsize // 2}")
    return halves[..., 0], halves[..., 1]


def as_bits(value: Array) -> Array:
    return value.view(f"u{value.itemsize}")


def fields(value: Array, width: int, signed: bool = False) -> list[Array]:
    """The bit fields of each dword, lowest first."""
    whole = value.view(np.int32 if signed else np.uint32)
    return [whole << (32 - width - at) >> (32 - width) for at in range(0, 32, width)]


def pack(parts: list[Array]) -> Array:
    """The dword that has these equally wide bit fields, lowest first."""
    width = 32 // len(parts)
    result: Array = np.zeros((1, 1), np.uint32)
    for at, part in enumerate(parts):
        result = result | (as_bits(part).astype(np.uint32) & (1 << width) - 1) << at * width
    return result


def signed16(immediate: int) -> int:
    return ((immediate & 0xFFFF) ^ 0x8000) - 0x8000
