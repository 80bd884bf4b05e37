"""What a load from a constant variable gives."""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from wavec.analysis.addresses import gep_offset
from wavec.ir import ops, types
from wavec.ir.builder import int_constant, zero
from wavec.ir.types import Type
from wavec.ir.values import Constant, GlobalVariable, Instruction, Value, computation

_MOST_STEPS: Final = 8  # from the variable to the address


def fixed_contents(pointer: Value) -> Value | None:
    """The initializer of a constant variable, unless the linker or the host may put another in its place."""
    if not isinstance(pointer, GlobalVariable) or not pointer.constant or pointer.externally_initialized:
        return None
    return None if pointer.is_replaceable() else pointer.initializer


def loaded_constant(load: Instruction) -> Value | None:
    """The number, if the load reads exactly one that stands in the initializer."""
    kind = load.type.kind
    if (kind != types.INTEGER and kind != types.FLOAT) or not load.is_plain():
        return None
    pointer = load.operands[0]
    steps: list[Instruction] = []
    while (step := computation(pointer)) is not None:
        if (step.op != ops.GETELEMENTPTR and step.op != ops.ADDRSPACECAST) or len(steps) == _MOST_STEPS:
            return None
        steps.append(step)
        pointer = step.operands[0]
    contents = fixed_contents(pointer)
    if contents is None:
        return None
    scaled: list[tuple[Value, int]] = []
    offset = sum([gep_offset(step, scaled) for step in steps if step.op == ops.GETELEMENTPTR])
    return None if scaled else _number_at(contents, offset, load.type)


def _number_at(value: Value, offset: int, type: Type) -> Value | None:
    while isinstance(value, Constant) and 0 <= offset <= value.type.store_size - type.store_size:
        if value.op == ops.CONST_ZERO and value.type.kind != types.POINTER:
            return zero(type)
        if value.op == ops.CONST_BYTES:
            return int_constant(type, value.data[offset]) if type is types.I8 else None
        if value.elements is None or value.type.kind == types.VECTOR:
            return value if value.type is type else None
        if value.type.kind == types.STRUCT:
            index = bisect_right(value.type.offsets, offset) - 1
            offset -= value.type.offsets[index]
        else:
            index, offset = divmod(offset, value.type.element.size)
        value = value.elements[index]
    return None
