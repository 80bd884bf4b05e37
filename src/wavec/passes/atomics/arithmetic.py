"""Emits the plain form of each atomic operation, in constrained intrinsics where the function is `strictfp`."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops, types
from wavec.ir.builder import float_constant, int_constant
from wavec.ir.types import Type
from wavec.ir.values import Attributes, Constant, Function, Instruction, MetadataOperand, MetadataString, Module, Value
from wavec.passes.editing import LocatedExpansion

_INTEGER_OPERATORS: Final = {
    ops.RMW_ADD: ops.ADD,
    ops.RMW_SUB: ops.SUB,
    ops.RMW_AND: ops.AND,
    ops.RMW_OR: ops.OR,
    ops.RMW_XOR: ops.XOR,
}
_FLOAT_OPERATORS: Final = {"fadd": ops.FADD, "fsub": ops.FSUB, "fmul": ops.FMUL}
_PREDICATES: Final = {ops.RMW_MAX: ops.SGT, ops.RMW_MIN: ops.SLT, ops.RMW_UMAX: ops.UGT, ops.RMW_UMIN: ops.ULT}
_NAMES: Final = {
    ops.RMW_MAX: "smax",
    ops.RMW_MIN: "smin",
    ops.RMW_UMAX: "umax",
    ops.RMW_UMIN: "umin",
    ops.RMW_FADD: "fadd",
    ops.RMW_FSUB: "fsub",
    ops.RMW_FMAX: "maxnum",
    ops.RMW_FMIN: "minnum",
    ops.RMW_FMAXIMUM: "maximum",
    ops.RMW_FMINIMUM: "minimum",
}


def identity(operation: int, type: Type) -> Constant:
    """The value that leaves every other unchanged: for float addition that is -0, and for minnum and maxnum a NaN."""
    sign = 1 << (type.bits - 1)
    if type.kind == types.INTEGER:
        if operation == ops.RMW_MAX or operation == ops.RMW_MIN:
            return int_constant(type, sign if operation == ops.RMW_MAX else sign - 1)
        return int_constant(type, -1 if operation == ops.RMW_AND or operation == ops.RMW_UMIN else 0)
    fraction = 1 << (23 if type is types.F32 else 52)
    infinity = sign - fraction
    if operation == ops.RMW_FMAX or operation == ops.RMW_FMIN:
        return float_constant(type, infinity | fraction >> 1)
    if operation == ops.RMW_FMAXIMUM or operation == ops.RMW_FMINIMUM:
        return float_constant(type, infinity | sign if operation == ops.RMW_FMAXIMUM else infinity)
    return float_constant(type, sign)


class Arithmetic(LocatedExpansion):
    """`tuned` code is the shortest for wavec's code generator; the other is LLVM's, instruction for instruction."""

    def __init__(self, function: Function, module: Module, tuned: bool) -> None:
        super().__init__(function, module)
        self.tuned = tuned
        self.is_strict = "strictfp" in function.attributes.keywords
        self._strict_call = Attributes()
        self._strict_call.keywords["strictfp"] = ""

    def intrinsic(self, name: str, overloads: list[Type], result: Type, arguments: list[Value]) -> Instruction:
        call = self.call_intrinsic(name, overloads, result, arguments)
        if self.is_strict and call.call is not None:
            call.call.attributes = self._strict_call
        return call

    def same_typed(self, name: str, arguments: list[Value]) -> Instruction:
        """An intrinsic that is overloaded on the type of its first argument, and returns that type."""
        return self.intrinsic(name, [arguments[0].type], arguments[0].type, arguments)

    def _constrained(self, name: str, overloads: list[Type], arguments: list[Value], rounds: bool) -> Value:
        for mode in ["round.dynamic", "fpexcept.strict"] if rounds else ["fpexcept.strict"]:
            arguments.append(MetadataOperand(types.METADATA, MetadataString(mode)))
        return self.intrinsic(f"experimental.constrained.{name}", overloads, overloads[0], arguments)

    def float_operation(self, name: str, left: Value, right: Value) -> Value:
        if self.is_strict:
            return self._constrained(name, [left.type], [left, right], name in _FLOAT_OPERATORS)
        if name in _FLOAT_OPERATORS:
            return self.binary(_FLOAT_OPERATORS[name], left, right)
        return self.same_typed(name, [left, right])

    def to_float(self, count: Value, type: Type) -> Value:
        if self.is_strict:
            return self._constrained("uitofp", [type, count.type], [count], True)
        return self.cast(ops.UITOFP, count, type)

    def apply(self, operation: int, left: Value, right: Value) -> Value:
        if operation in _INTEGER_OPERATORS:
            return self.binary(_INTEGER_OPERATORS[operation], left, right)
        if operation not in _PREDICATES:
            return self.float_operation(_NAMES[operation], left, right)
        if self.tuned:
            return self.same_typed(_NAMES[operation], [left, right])
        return self.select(self.icmp(_PREDICATES[operation], left, right), left, right)

    def repeated(self, operation: int, value: Value, count: Value) -> Value:
        """A uniform value, combined with itself by add, fadd or xor. `count` has the value's type."""
        if operation == ops.RMW_FADD:
            return self.float_operation("fmul", value, count)
        if operation == ops.RMW_XOR:
            count = self.with_constant(ops.AND, count, 1)
        is_one = isinstance(value, Constant) and value.op == ops.CONST_INT and value.bits == 1
        return count if is_one else self.binary(ops.MUL, value, count)
