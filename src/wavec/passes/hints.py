"""Removes the intrinsics that only inform an optimiser or a debugger."""

from __future__ import annotations

from typing import Final

from wavec.ir.builder import int_constant, is_zero, poison
from wavec.ir.values import Constant, Function, Instruction, Value

_DROPPED: Final = 1
_IDENTITY: Final = 2
_TRUE: Final = 3
_IS_CONSTANT: Final = 4
_OBJECT_SIZE: Final = 5


def _hint_table() -> dict[str, int]:
    dropped = """lifetime.start lifetime.end assume experimental.noalias.scope.decl dbg.declare dbg.value dbg.label
        dbg.assign dbg.addr sideeffect donothing invariant.start invariant.end var.annotation codeview.annotation
        pseudoprobe fake.use"""
    identity = """expect expect.with.probability annotation ptr.annotation launder.invariant.group
        strip.invariant.group ssa.copy"""
    table = dict.fromkeys(dropped.split(), _DROPPED) | dict.fromkeys(identity.split(), _IDENTITY)
    table["allow.runtime.check"] = table["allow.ubsan.check"] = _TRUE
    table["is.constant"] = _IS_CONSTANT
    table["objectsize"] = _OBJECT_SIZE
    return table


HINTS: Final = _hint_table()


def remove_hints(function: Function) -> None:
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.call is not None:
                kind = HINTS.get(instruction.intrinsic(), 0)
                if kind:
                    instruction.replacement = _result(instruction, kind)
    function.apply_replacements()


def _result(call: Instruction, kind: int) -> Value:
    if kind == _IDENTITY:
        return call.operands[0]
    if kind == _TRUE:
        return int_constant(call.type, 1)
    if kind == _IS_CONSTANT:
        return int_constant(call.type, int(isinstance(call.operands[0], Constant)))
    if kind == _OBJECT_SIZE:  # "unknown" is the largest size, or 0 where a least size is asked for
        return int_constant(call.type, -1 if is_zero(call.operands[1]) else 0)
    return poison(call.type)
