"""Constants as values in every lane, and as the bytes of a variable."""

from __future__ import annotations

import numpy as np

from wavec.interpreter import instructions
from wavec.interpreter.lanes import (
    ARBITRARY,
    POISON,
    Lanes,
    Unsupported,
    concatenate,
    filled,
    from_bytes,
    is_aggregate,
    members,
    to_bytes,
)
from wavec.interpreter.state import State
from wavec.ir import ops
from wavec.ir.values import Constant, ConstantExpression, GlobalAlias, Value


def evaluate(state: State, value: Value) -> Lanes:
    type = value.type
    if isinstance(value, GlobalAlias):
        return evaluate(state, value.aliasee)
    if value in state.launch.addresses:
        return filled(type, state.size, state.launch.addresses[value])
    if isinstance(value, ConstantExpression):
        inst = value.instruction
        return instructions.RULES[inst.op](state, inst, *[evaluate(state, part) for part in inst.operands]) or Lanes()
    if not type.sized:
        return Lanes()
    if not isinstance(value, Constant) or value.op == ops.CONST_OTHER:
        raise Unsupported(
            f"the interpreter has no value for @{value.name}"
            if value.name
            else "the interpreter has no value for this constant"
        )
    if value.op == ops.CONST_BYTES:
        return from_bytes(Lanes(np.tile(np.frombuffer(value.data, np.uint8), (state.size, 1))), type)
    if value.elements is None:
        return filled(type, state.size, value.bits, {ops.UNDEF: ARBITRARY, ops.POISON: POISON}.get(value.op, 0))
    parts = [evaluate(state, element) for element in value.elements]
    return Lanes(members=parts) if is_aggregate(type) else concatenate(parts)


def initialise(state: State, value: Value, start: int) -> None:
    """Writes a variable's initial value to memory, which is zero so far."""
    memory = state.memory
    if isinstance(value, Constant) and is_aggregate(value.type):
        memory.data[start : start + len(value.data)] = np.frombuffer(value.data, np.uint8)
        for element, (_, offset) in zip(value.elements, members(value.type)) if value.elements else ():
            initialise(state, element, start + offset)
    else:
        memory.data[start : start + value.type.store_size] = to_bytes(evaluate(state, value)[:1], value.type).bits[0]
