"""Byte offsets: of a getelementptr, and of an aggregate's members."""

from __future__ import annotations

from wavec.ir import types
from wavec.ir.types import Type
from wavec.ir.values import Constant, Instruction, Value, resolve


def gep_offset(gep: Instruction, scaled: list[tuple[Value, int]]) -> int:
    """The constant part of the offset in bytes. Each other index is added to `scaled`, with its stride."""
    offset = 0
    type = gep.source_type
    for place in range(1, len(gep.operands)):
        index = resolve(gep.operands[place])
        if place > 1 and type.kind == types.STRUCT:
            field = index.bits if isinstance(index, Constant) else 0
            offset += type.offsets[field]
            type = type.fields[field]
            continue
        if place > 1:
            type = type.element
        if isinstance(index, Constant):
            offset += index.signed() * type.size
        elif type.size:
            scaled.append((index, type.size))
    return offset


def is_aggregate(type: Type) -> bool:
    return type.kind == types.STRUCT or type.kind == types.ARRAY


def members(type: Type) -> list[tuple[int, Type]]:
    """The offset and type of each member of a struct or array; none for an array of no bytes."""
    if type.kind == types.STRUCT:
        return list(zip(type.offsets, type.fields))
    return [(index * type.element.size, type.element) for index in range(type.count if type.size else 0)]
