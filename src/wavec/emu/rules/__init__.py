"""What each operation does: a module for each family, and in each a table from opcode name to the builder of its step."""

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
)

_FAMILIES = (
    *(scalar, control, integer, floating, convert, minifloat, compare, dot, lanes),
    *(scalar_memory, lds, flat, buffer),
)
_RULES: dict[str, Builder] = {name: rule for family in _FAMILIES for name, rule in family.RULES.items()}


def find_rule(name: str) -> Builder | None:
    return _RULES.get(name) or matrix.find_rule(name)
