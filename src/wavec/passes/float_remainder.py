"""Expands `frem` to a loop that gives the exact remainder: long division, many bits of the quotient per trip."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.builder import float_constant, int_constant
from wavec.ir.types import F32, F64, I32, struct_type
from wavec.ir.values import Block, Function, Instruction, Module, Value
from wavec.passes.edges import add_entry
from wavec.passes.expansion import ElementExpansion, operand


def is_remainder(instruction: Instruction) -> bool:
    if instruction.op == ops.CALL:
        return instruction.intrinsic() == "experimental.constrained.frem"
    return instruction.op == ops.FREM


def expand_float_remainders(function: Function, module: Module) -> None:
    _Remainders(function, module).run()


class _Remainders(ElementExpansion):
    def expand(self, instruction: Instruction) -> bool:
        if not is_remainder(instruction) or instruction.type.element.bits > 64:
            return False
        self.replace_by_elements(instruction, [operand(instruction, 0), operand(instruction, 1)])
        return True

    def scalar(self, instruction: Instruction, operands: list[Value]) -> Value:
        type = operands[0].type
        if type.bits >= 32:
            return self._remainder(operands[0], operands[1])
        wide = self._remainder(self.cast(ops.FPEXT, operands[0], F32), self.cast(ops.FPEXT, operands[1], F32))
        return self.cast(ops.FPTRUNC, wide, type)

    def _apply(self, name: str, arguments: list[Value]) -> Value:
        type = arguments[0].type
        return self.call_intrinsic(name, [type, I32] if name == "ldexp" else [type], type, arguments)

    def _split(self, value: Value) -> tuple[Value, Value]:
        parts = self.call_intrinsic("frexp", [value.type, I32], struct_type([value.type, I32]), [value])
        return self.extract_value(parts, [0]), self.extract_value(parts, [1])

    def _remainder(self, x: Value, y: Value) -> Value:
        type = x.type
        fraction_bits = 52 if type is F64 else 23
        infinity = (1 << (type.bits - 1)) - (1 << fraction_bits)
        zero = float_constant(type, 0)
        dividend, divisor = self._apply("fabs", [x]), self._apply("fabs", [y])
        first, top = self._split(dividend)
        unit, bottom = self._split(divisor)
        one = float_constant(type, (infinity >> 1) & infinity)
        inverse = self.binary(ops.FDIV, one, unit, ops.AFN if type is F32 else 0)
        gap = self._apply("smax", [self.binary(ops.SUB, top, bottom), int_constant(I32, 0)])
        before, body, done = self.block, Block(), Block()
        self.br(body)
        self.enter(body)
        left = self.phi(I32, [gap], [before])
        partial = self.phi(type, [first], [before])
        # So few bits that the estimated quotient is within one of the true one. Then the fma does not round.
        step = self._apply("umin", [left, int_constant(I32, fraction_bits - 5)])
        scaled = self._apply("ldexp", [partial, step])
        quotient = self._apply("rint", [self.binary(ops.FMUL, scaled, inverse)])
        rest = self._apply("fma", [self.unary(ops.FNEG, quotient), unit, scaled])
        still_left = self.binary(ops.SUB, left, step)
        add_entry(left, body, still_left)
        add_entry(partial, body, rest)
        self.cond_br(self.compare_with(ops.NE, still_left, 0), body, done)
        self.enter(done)
        positive = self.select(self.fcmp(ops.OLT, rest, zero), self.binary(ops.FADD, rest, unit), rest)
        result = self._apply("copysign", [self._apply("ldexp", [positive, bottom]), x])
        result = self.select(self.fcmp(ops.OLT, dividend, divisor), x, result)
        is_finite = self.fcmp(ops.OLT, dividend, float_constant(type, infinity))
        is_defined = self.binary(ops.AND, is_finite, self.fcmp(ops.OGT, divisor, zero))
        return self.select(is_defined, result, float_constant(type, infinity | 1 << (fraction_bits - 1)))
