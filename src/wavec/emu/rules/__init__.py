"""What each operation does. Each family has a table from opcode names to the builders of their steps."""

from __future__ import annotations

from wavec.emu.operands import Builder
from wavec.emu.rules import (
    buffer,
    compare,
    control,
    convert,
    dot,
    flat,
    floating,
    integer,
    lanes,
    lds,
    matrix,
    minifloat,
    scalar,
    scalar_memory,
    typed_buffer,
)

_FAMILIES = (
    *(scalar, control, integer, floating, convert, minifloat, compare, dot, lanes),
    *(scalar_memory, lds, flat, buffer, typed_buffer),
)
_RULES: dict[str, Builder] = {name: rule for family in _FAMILIES for name, rule in family.RULES.items()}


def find_rule(name: str) -> Builder | None:
    return _RULES.get(name) or matrix.find_rule(name)
