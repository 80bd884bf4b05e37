"""Traces values back through casts, selects, phis, arguments and returns, as far as a fixed budget reaches."""

from __future__ import annotations

from typing import Final

from wavec.analysis.callgraph import CallGraph
from wavec.ir import ops
from wavec.ir.builder import is_zero, poison, undef, zero
from wavec.ir.types import POINTER, Type
from wavec.ir.values import (
    Argument,
    Constant,
    ConstantExpression,
    Function,
    Instruction,
    Value,
    computation,
    is_undefined,
    resolve,
)
from wavec.passes.attributor.conventions import has_final_body
from wavec.passes.edges import same_value

_MOST_STEPS: Final = 256  # keeps the pass linear


def _keeps_address(made: Instruction) -> bool:
    if made.op == ops.GETELEMENTPTR:
        return all(is_zero(index) for index in made.operands[1:])
    return made.op == ops.ADDRSPACECAST or made.op == ops.BITCAST


def _cast_constant(constant: Value, type: Type) -> Value:
    if constant.op == ops.POISON:
        return poison(type)
    if constant.op == ops.UNDEF:
        return undef(type)
    if is_zero(constant):
        return zero(type)
    return ConstantExpression(Instruction(ops.ADDRSPACECAST, type, [constant]))


def without_casts(value: Value) -> Value:
    """The same pointer in the same type with round trips of casts dropped, and casts of globals made constant."""
    if value.type.kind != POINTER or not isinstance(value, Instruction):
        return value
    root: Value = value
    for _ in range(_MOST_STEPS):
        made = computation(root)
        if made is None or not _keeps_address(made) or made.operands[0].type.kind != POINTER:
            break
        root = resolve(made.operands[0])
    if root.type is value.type:
        return root
    # A null pointer's bits differ between address spaces, so its cast is no null pointer.
    return _cast_constant(root, value.type) if root.op < ops.ARGUMENT and not is_zero(root) else value


def same_constant(first: Value, second: Value) -> bool:
    """`same_value`, also for casts of one constant."""
    if isinstance(first, ConstantExpression) and isinstance(second, ConstantExpression):
        left = first.instruction
        right = second.instruction
        if left.op == right.op == ops.ADDRSPACECAST and left.type is right.type:
            return same_value(left.operands[0], right.operands[0])
    return same_value(first, second)


class Origins:
    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        self._owners: dict[Value, Function] = {}
        self._passed: dict[Value, list[Value] | None] = {}
        self._returned: dict[Function, list[Value]] = {}
        self._constants: dict[Value, list[Value] | None] = {}
        for function in graph.functions:
            for argument in function.arguments:
                self._owners[argument] = function

    def is_kernel_argument(self, value: Value) -> bool:
        return isinstance(value, Argument) and self._owners[value].is_kernel() and value.attributes.pointee is None

    def passed_values(self, argument: Argument) -> list[Value] | None:
        """What each call passes for an argument, if all calls are known."""
        if argument not in self._passed:
            self._passed[argument] = self._find_passed(argument)
        return self._passed[argument]

    def _find_passed(self, argument: Argument) -> list[Value] | None:
        function = self._owners[argument]
        if self.graph.has_unknown_callers(function) or not has_final_body(function) or function.is_kernel():
            return None
        if argument.attributes.pointee is not None:  # byval and its like pass a copy
            return None
        passed: list[Value] = []
        for call in self.graph.call_sites[function]:
            if argument.index >= len(call.operands) - 1 or call.operands[argument.index].type is not argument.type:
                return None
            passed.append(resolve(call.operands[argument.index]))
        return passed or None

    def returned_values(self, call: Instruction) -> list[Value] | None:
        callee = call.callee()
        if callee is None or not has_final_body(callee) or callee.value_type.element is not call.type:
            return None
        if callee not in self._returned:
            ends = [block.instructions[-1] for block in callee.blocks]
            self._returned[callee] = [end.operands[0] for end in ends if end.op == ops.RET]
        return self._returned[callee] or None

    def choices(self, value: Value) -> list[Value] | None:
        """The values that a select or phi can take."""
        if not isinstance(value, Instruction):
            return None
        if value.op == ops.SELECT:
            condition = resolve(value.operands[0])
            if isinstance(condition, Constant) and condition.op == ops.CONST_INT:
                return [value.operands[2 - condition.bits]]
            return value.operands[1:]
        return value.operands if value.op == ops.PHI else None

    def constants(self, start: Value) -> list[Value] | None:
        """All that the value can be, undefined values left out; None unless these are constants."""
        if start not in self._constants:
            self._constants[start] = self._find_constants(start)
        return self._constants[start]

    def _find_constants(self, start: Value) -> list[Value] | None:
        found: list[Value] = []
        seen: set[Value] = set()
        pending = [start]
        while pending:
            value = without_casts(resolve(pending.pop()))
            if value in seen or is_undefined(value):
                continue
            if value.op < ops.ARGUMENT:
                if not any(same_constant(value, other) for other in found):
                    found.append(value)
                sources: list[Value] | None = []
            else:
                seen.add(value)
                sources = self._sources(value)
            if sources is None or len(seen) + len(found) > _MOST_STEPS:
                return None
            pending.extend(sources)
        return found

    def _sources(self, value: Value) -> list[Value] | None:
        if value in self._constants:
            return self._constants[value]
        if isinstance(value, Argument):
            return self.passed_values(value)
        if isinstance(value, Instruction) and value.op == ops.CALL:
            return self.returned_values(value)
        return self.choices(value)

    def objects(self, pointer: Value) -> list[Value] | None:
        """The objects that a pointer can point into; None if they are too far to find."""
        found: list[Value] = []
        seen: set[Value] = set()
        pending = [pointer]
        while pending:
            value = resolve(pending.pop())
            if value in seen or is_undefined(value):
                continue
            seen.add(value)
            if len(seen) > _MOST_STEPS:
                return None
            made = computation(value)
            if made is not None and made.op in (ops.GETELEMENTPTR, ops.ADDRSPACECAST, ops.BITCAST):
                pending.append(made.operands[0])
                continue
            sources = self.choices(value)
            if sources is None and value.op >= ops.ARGUMENT:
                sources = self.constants(value)
            if sources is None:
                found.append(value)
            else:
                pending.extend(sources)
        return found
