"""Inline constants and literals: which bits an operand code stands for at each operand type."""

from __future__ import annotations

from typing import Final

from wavec.isa.instruction import (
    B16,
    B64,
    BF16,
    F16,
    F64,
    INLINE_HALF,
    INLINE_ZERO,
    LANE_MASK,
    PACKED_BF16,
    PACKED_F16,
)
from wavec.isa.table import InstructionSet

INLINE_MINUS_ONE: Final = 193
INLINE_INVERSE_TWO_PI: Final = 248

# The codes from INLINE_HALF on.
FLOAT_NAMES: Final = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"]
_F16: Final = [0x3800, 0xB800, 0x3C00, 0xBC00, 0x4000, 0xC000, 0x4400, 0xC400, 0x3118]
_BF16: Final = [0x3F00, 0xBF00, 0x3F80, 0xBF80, 0x4000, 0xC000, 0x4080, 0xC080, 0x3E22]
_F32: Final = [bits << 16 for bits in _BF16[:8]] + [0x3E22F983]
_F64: Final = [bits << 48 for bits in [0x3FE0, 0xBFE0, 0x3FF0, 0xBFF0, 0x4000, 0xC000, 0x4010, 0xC010]] + [
    0x3FC45F306DC9C882
]


def constant_width(isa: InstructionSet, operand_type: int) -> int:
    """In bits. A constant of a packed type is one dword: it fills both halves only through `op_sel_hi`."""
    if operand_type == B64 or operand_type == F64:
        return 64
    if operand_type == B16 or operand_type == F16 or operand_type == BF16:
        return 16
    return isa.target.wave if operand_type == LANE_MASK else 32


def _floats(operand_type: int, width: int) -> list[int]:
    if operand_type == F16 or operand_type == PACKED_F16:
        return _F16
    if operand_type == BF16 or operand_type == PACKED_BF16:
        return _BF16
    return _F64 if width == 64 else _F32


def inline_code(isa: InstructionSet, bits: int, operand_type: int) -> int:
    """The code of the inline constant with these bits, signed or unsigned, or -1."""
    if -16 <= bits <= 64:
        return INLINE_ZERO + bits if bits >= 0 else INLINE_MINUS_ONE - 1 - bits
    width = constant_width(isa, operand_type)
    ones = 0xFFFFFFFF if width == 32 else 0xFFFF if width == 16 else 0xFFFFFFFFFFFFFFFF
    if bits < 0:
        bits += ones + 1
    if ones - 16 < bits <= ones:
        return INLINE_MINUS_ONE + ones - bits
    if operand_type != B16:
        for at, candidate in enumerate(_floats(operand_type, width)):
            if candidate == bits and (at < 8 or isa.generation >= 8):
                return INLINE_HALF + at
    return -1


def inline_bits(isa: InstructionSet, code: int, operand_type: int) -> int:
    """The unsigned bits that an inline constant gives. A B16 operand reads the low half of an F32 constant."""
    width = constant_width(isa, operand_type)
    value = _floats(operand_type, width)[code - INLINE_HALF] if code >= INLINE_HALF else inline_integer(code)
    return value & (1 << width) - 1


def inline_integer(code: int) -> int:
    return code - INLINE_ZERO if code < INLINE_MINUS_ONE else INLINE_MINUS_ONE - 1 - code
