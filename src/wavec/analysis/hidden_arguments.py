"""Follows the implicit-argument pointer to the bytes that are read through it."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs
from wavec.analysis.addresses import gep_offset
from wavec.errors import Error
from wavec.ir import ops
from wavec.ir.metadata import module_flag
from wavec.ir.types import CONSTANT_SPACE, FLAT_SPACE, POINTER
from wavec.ir.values import (
    Constant,
    Function,
    Instruction,
    Module,
    Value,
    constant_integer,
)

# Where the optional eight-byte fields lie, from AMDGPUUsage's tables of hidden arguments.
_FIELDS_V4: Final = {
    24: inputs.HOSTCALL_PTR,
    32: inputs.DEFAULT_QUEUE,
    40: inputs.COMPLETION_ACTION,
    48: inputs.MULTIGRID_SYNC_ARG,
}
_FIELDS_V5: Final = {
    80: inputs.HOSTCALL_PTR,
    88: inputs.MULTIGRID_SYNC_ARG,
    96: inputs.HEAP_PTR,
    104: inputs.DEFAULT_QUEUE,
    112: inputs.COMPLETION_ACTION,
    200: inputs.QUEUE_PTR,
}
_MOST_OFFSETS: Final = 16  # of one pointer; a loop would make more without end


def stated_version(module: Module, default: int) -> int:
    """The code object version, which settles where the hidden arguments lie: 4, 5 or 6."""
    number = module_flag(module, "amdhsa_code_object_version")
    if number is None:
        return default
    if number not in (400, 500, 600):
        raise Error(f"amdhsa_code_object_version {number} is not supported; use 400, 500 or 600")
    return number // 100


def _gep_steps(gep: Instruction) -> list[int] | None:
    """The bytes that a getelementptr can add, if each index is a constant or a choice between constants."""
    scaled: list[tuple[Value, int]] = []
    steps = [gep_offset(gep, scaled)]
    for index, stride in scaled:
        if not isinstance(index, Instruction) or (index.op != ops.SELECT and index.op != ops.PHI):
            return None
        choices = index.operands[1:] if index.op == ops.SELECT else index.operands
        numbers = [each.signed() for each in choices if isinstance(each, Constant) and each.op == ops.CONST_INT]
        if len(numbers) < len(choices) or len(steps) > _MOST_OFFSETS:
            return None
        steps = [step + number * stride for step in steps for number in numbers]
    return steps


def _is_followed(value: Value) -> bool:
    type = value.type
    return type.kind == POINTER and (type.addrspace == CONSTANT_SPACE or type.addrspace == FLAT_SPACE)


class HiddenArgumentReads:
    def __init__(self, code_object_version: int) -> None:
        self.code_object_version = code_object_version
        self._fields = _FIELDS_V5 if code_object_version >= 5 else _FIELDS_V4
        self._users: dict[Value, list[Instruction]] = {}
        self._indexed: set[Function] = set()

    def inputs_read(self, function: Function, pointer: Value) -> int:
        """The optional fields that can be read through the pointer, here or in callees; all, if it escapes."""
        self._index(function)
        everything = self._overlapping(0, 1 << 16)
        bits = 0
        offsets: dict[Value, list[int]] = {}
        pending = [(pointer, 0)]
        while pending:
            value, offset = pending.pop()
            known = offsets.setdefault(value, [])
            if offset in known:
                continue
            if len(known) == _MOST_OFFSETS or not _is_followed(value):
                return everything
            known.append(offset)
            for user in self._users.get(value, []):
                size = self._follow(user, value, offset, pending)
                if size < 0:
                    return everything
                if size:
                    bits |= self._overlapping(offset, size)
        return bits

    def _follow(self, user: Instruction, pointer: Value, offset: int, pending: list[tuple[Value, int]]) -> int:
        """Queue the pointers that `user` derives. Return how many bytes it reads, or -1 if that is unknown."""
        op = user.op
        if op == ops.LOAD:
            return user.type.store_size
        if op == ops.GETELEMENTPTR:
            steps = _gep_steps(user)
            if steps is None:
                return -1
            for step in steps:
                pending.append((user, offset + step))
        elif op == ops.PHI or op == ops.SELECT or op == ops.BITCAST or op == ops.ADDRSPACECAST or op == ops.FREEZE:
            pending.append((user, offset))
        elif op == ops.STORE:
            place = user.operands[1].op
            return 0 if place == ops.POISON or place == ops.UNDEF else -1
        elif op == ops.CALL:
            return self._follow_call(user, pointer, offset, pending)
        elif op != ops.ICMP:
            return -1
        return 0

    def _follow_call(self, call: Instruction, pointer: Value, offset: int, pending: list[tuple[Value, int]]) -> int:
        callee = call.callee()
        if callee is None:
            return -1
        if callee.intrinsic in ("memcpy", "memcpy.inline", "memmove"):
            return constant_integer(call.operands[2])
        if not callee.blocks or len(callee.arguments) != len(call.operands) - 1:
            return -1
        self._index(callee)
        for argument in callee.arguments:
            if call.operands[argument.index] is pointer:
                pending.append((argument, offset))
        return 0

    def _overlapping(self, start: int, size: int) -> int:
        bits = 0
        for place, field in self._fields.items():
            if start < place + 8 and place < start + size:
                bits |= field
        return bits

    def _index(self, function: Function) -> None:
        if function in self._indexed:
            return
        self._indexed.add(function)
        for block in function.blocks:
            for instruction in block.instructions:
                for operand in instruction.operands:
                    if operand.op >= ops.ARGUMENT and _is_followed(operand):
                        self._users.setdefault(operand, []).append(instruction)
