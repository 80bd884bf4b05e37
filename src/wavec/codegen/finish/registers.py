"""Sets of registers, as up to four ranges packed into one machine word, lowest first."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.isa.instruction import M0, SCC, VCC, VGPR0

RANGE_BITS: Final = 16  # ten for the first operand code, six for the size
SCALAR_CODES: Final = 128
REGISTER_CODES: Final = 772

# In `scalar_bits`.
VCC_BITS: Final = 0b11
M0_BITS: Final = 0b1100
EXEC_BITS: Final = 0b110000
SCC_BIT: Final = 0b1000000
NUMBERED_BITS: Final = (1 << VCC) - 1 << 8
ALL_SCALARS: Final = (1 << SCALAR_CODES + 8) - 1


def with_range(ranges: i64, code: int, size: int) -> i64:
    return ranges << RANGE_BITS | i64(size) << 10 | code


def first(ranges: i64) -> i64:
    return ranges & 0x3FF


def end(ranges: i64) -> i64:
    return (ranges & 0x3FF) + (ranges >> 10 & 0x3F)


def rest(ranges: i64) -> i64:
    return ranges >> RANGE_BITS & 0xFFFF_FFFF_FFFF


def covers(ranges: i64, low: int, high: int) -> bool:
    """Whether any register from `low` up to, but not including, `high` is in the set."""
    while ranges:
        if first(ranges) < high and low < end(ranges):
            return True
        ranges = rest(ranges)
    return False


def overlap(ranges: i64, others: i64) -> bool:
    while others:
        if covers(ranges, first(others), end(others)):
            return True
        others = rest(others)
    return False


def _within(ranges: i64, low: i64, high: i64) -> i64:
    kept: i64 = 0
    while ranges:
        if low <= first(ranges) < high:
            kept = kept << RANGE_BITS | ranges & 0xFFFF
        ranges = rest(ranges)
    return kept


def scalars(ranges: i64) -> i64:
    """SGPRs, VCC, M0 and EXEC."""
    return _within(ranges, 0, SCALAR_CODES)


def vectors(ranges: i64) -> i64:
    return _within(ranges, VGPR0, VGPR0 + 512)


def scalar_bits(ranges: i64) -> int:
    """A bit for SCC and each scalar register. The named ones come first, which keeps most of these numbers small."""
    bits = 0
    while ranges:
        code = first(ranges)
        if code < SCALAR_CODES:
            place = code - M0 + 2 if code >= M0 else code - VCC if VCC <= code <= VCC + 1 else code + 8
            bits |= ((1 << int(end(ranges) - code)) - 1) << int(place)
        elif code == SCC:
            bits |= SCC_BIT
        ranges = rest(ranges)
    return bits
