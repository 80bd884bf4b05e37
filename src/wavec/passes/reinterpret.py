"""Reads the bytes of a scalar or vector as another type, whole or in part."""

from __future__ import annotations

from math import gcd

from wavec.ir import ops, types
from wavec.ir.builder import Builder, with_element
from wavec.ir.types import Type, integer_type, vector_type
from wavec.ir.values import Constant, Value, is_undefined
from wavec.passes.expansion import resize


def reinterpret(builder: Builder, value: Value, type: Type) -> Value:
    """What a load of `type` finds where `value` was stored. Both have the same store size."""
    source = value.type
    if source is type:
        return value
    if is_undefined(value):
        return Constant(value.op, type)
    if source.element.kind == types.POINTER:
        return reinterpret(builder, builder.cast(ops.PTRTOINT, value, _integer_shape(source)), type)
    if type.element.kind == types.POINTER:
        return builder.cast(ops.INTTOPTR, reinterpret(builder, value, _integer_shape(type)), type)
    if source.bits != type.bits:
        value = resize(builder, reinterpret(builder, value, integer_type(source.bits)), integer_type(type.bits))
    return value if value.type is type else builder.cast(ops.BITCAST, value, type)


def _integer_shape(type: Type) -> Type:
    return with_element(type, integer_type(type.element.bits))


def _grid(whole: Type, offset: int, size: int) -> Type:
    """A vector as large as `whole` in which the part is a run of elements."""
    unit = gcd(whole.store_size, offset, size)
    element = whole.element
    if whole.kind == types.VECTOR and element.bits & 7 == 0 and unit % element.store_size == 0:
        return whole
    unit = min(unit & -unit, 8)
    return vector_type(integer_type(unit * 8), whole.store_size // unit)


def extract_bytes(builder: Builder, whole: Value, offset: int, type: Type) -> Value:
    if type.store_size == whole.type.store_size:
        return reinterpret(builder, whole, type)
    grid = _grid(whole.type, offset, type.store_size)
    elements = reinterpret(builder, whole, grid)
    unit = grid.element.store_size
    first = offset // unit
    if type.store_size == unit:
        return reinterpret(builder, builder.extract_element(elements, first), type)
    mask = list(range(first, first + type.store_size // unit))
    return reinterpret(builder, builder.shuffle(elements, elements, mask), type)


def insert_bytes(builder: Builder, whole: Value, offset: int, part: Value) -> Value:
    """The result is as large as `whole`, but may have another type."""
    size = part.type.store_size
    if size == whole.type.store_size:
        return part
    grid = _grid(whole.type, offset, size)
    elements = reinterpret(builder, whole, grid)
    unit = grid.element.store_size
    if size == unit:
        return builder.insert_element(elements, reinterpret(builder, part, grid.element), offset // unit)
    part = reinterpret(builder, part, vector_type(grid.element, size // unit))
    for place in range(size // unit):
        elements = builder.insert_element(elements, builder.extract_element(part, place), offset // unit + place)
    return elements
