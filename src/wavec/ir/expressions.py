"""Constant expressions as the readers make them: checked, and folded where LLVM's reader folds them."""

from __future__ import annotations

from wavec.ir import ops, types
from wavec.ir.builder import aggregate, is_zero
from wavec.ir.type_rules import check_types
from wavec.ir.types import Type
from wavec.ir.values import Constant, ConstantExpression, Instruction, Value


def constant_expression(instruction: Instruction) -> Value:
    check_types(instruction)
    op = instruction.op
    first = instruction.operands[0]
    if first.type is instruction.type:
        if op == ops.BITCAST or (op == ops.GETELEMENTPTR and all(is_zero(x) for x in instruction.operands[1:])):
            return first
    elif op == ops.BITCAST and isinstance(first, Constant) and first.type.count == instruction.type.count:
        folded = _reinterpret(first, instruction.type)
        if folded is not None:
            return folded
    return ConstantExpression(instruction)


def _reinterpret(constant: Value, type: Type) -> Value | None:
    if not isinstance(constant, Constant) or constant.type.kind == types.POINTER:
        return None
    if constant.op <= ops.CONST_FLOAT and type.kind != types.VECTOR:
        return Constant(ops.CONST_INT if type.kind == types.INTEGER else ops.CONST_FLOAT, type, constant.bits)
    if constant.elements is None or type.kind != types.VECTOR:
        return None
    elements: list[Value] = []
    for element in constant.elements:
        folded = _reinterpret(element, type.element)
        if folded is None:
            return None
        elements.append(folded)
    return aggregate(type, elements)
