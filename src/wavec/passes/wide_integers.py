"""Expands division, and conversions to and from floats, of integers wider than 64 bits."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.builder import float_constant, int_constant
from wavec.ir.types import F32, F64, I1, I32, I64, Type
from wavec.ir.values import Block, Constant, Function, Instruction, Module, Value
from wavec.passes.edges import add_entry
from wavec.passes.expansion import ElementExpansion, operand, resize


def is_too_wide(instruction: Instruction) -> bool:
    op = instruction.op
    if op == ops.UITOFP or op == ops.SITOFP:
        return instruction.operands[0].type.element.bits > 64
    if ops.UDIV <= op <= ops.SREM or op == ops.FPTOUI or op == ops.FPTOSI:
        return instruction.type.element.bits > 64
    if op == ops.CALL and instruction.type.element.bits > 64:
        return instruction.intrinsic() in ("fptoui.sat", "fptosi.sat")
    return False


def expand_wide_integers(function: Function, module: Module) -> None:
    _WideExpansion(function, module).run()


class _WideExpansion(ElementExpansion):
    def expand(self, instruction: Instruction) -> bool:
        if not is_too_wide(instruction):
            return False
        count = 2 if ops.UDIV <= instruction.op <= ops.SREM else 1
        self.replace_by_elements(instruction, [operand(instruction, place) for place in range(count)])
        return True

    def scalar(self, instruction: Instruction, operands: list[Value]) -> Value:
        op = instruction.op
        value = operands[0]
        type = instruction.type.element
        if op == ops.UDIV or op == ops.UREM:
            return self._divide(value, operands[1], op == ops.UREM)
        if op == ops.SDIV or op == ops.SREM:
            result = self._divide(self._magnitude(value), self._magnitude(operands[1]), op == ops.SREM)
            signs = value if op == ops.SREM else self.binary(ops.XOR, value, operands[1])
            return self._negated_if(self.compare_with(ops.SLT, signs, 0), result)
        if op == ops.UITOFP:
            return self._to_float(value, type)
        if op == ops.SITOFP:
            result = self._to_float(self._magnitude(value), type)
            return self.select(self.compare_with(ops.SLT, value, 0), self.unary(ops.FNEG, result), result)
        double = value if value.type is F64 else self.cast(ops.FPEXT, value, F64)
        result = self._to_integer(double, type)
        return self._saturate(double, result, instruction.intrinsic() == "fptosi.sat") if op == ops.CALL else result

    def _negated_if(self, condition: Value, value: Value) -> Value:
        return self.select(condition, self.binary(ops.SUB, int_constant(value.type, 0), value), value)

    def _magnitude(self, value: Value) -> Value:
        if isinstance(value, Constant):
            return int_constant(value.type, abs(value.signed()))
        return self._negated_if(self.compare_with(ops.SLT, value, 0), value)

    def _leading_zeros(self, value: Value) -> Value:
        """As an i32, and one less than the width at most."""
        nonzero = self.with_constant(ops.OR, value, 1)
        return resize(self, self.call_intrinsic("ctlz", [value.type], value.type, [nonzero, int_constant(I1, 1)]), I32)

    def _divide(self, dividend: Value, divisor: Value, remainder_wanted: bool) -> Value:
        """Long division, a bit per trip from the dividend's highest set bit down."""
        type = dividend.type
        if isinstance(divisor, Constant) and divisor.bits and divisor.bits & (divisor.bits - 1) == 0:
            if remainder_wanted:
                return self.with_constant(ops.AND, dividend, divisor.bits - 1)
            return self.with_constant(ops.LSHR, dividend, divisor.bits.bit_length() - 1)
        dividend = self.unary(ops.FREEZE, dividend)
        skipped = self._leading_zeros(dividend)
        aligned = self.binary(ops.SHL, dividend, resize(self, skipped, type))
        before, body, done = self.block, Block(), Block()
        self.br(body)
        self.enter(body)
        step = self.phi(I32, [skipped], [before])
        bits = self.phi(type, [aligned], [before])  # the dividend leaves at the top as the quotient enters below
        partial = self.phi(type, [int_constant(type, 0)], [before])
        top_bit = self.with_constant(ops.LSHR, bits, type.bits - 1)
        widened = self.binary(ops.OR, self.with_constant(ops.SHL, partial, 1), top_bit)
        fits = self.icmp(ops.UGE, widened, divisor)
        remainder = self.select(fits, self.binary(ops.SUB, widened, divisor), widened)
        quotient = self.binary(ops.OR, self.with_constant(ops.SHL, bits, 1), resize(self, fits, type))
        next_step = self.with_constant(ops.ADD, step, 1)
        add_entry(step, body, next_step)
        add_entry(bits, body, quotient)
        add_entry(partial, body, remainder)
        self.cond_br(self.compare_with(ops.ULT, next_step, type.bits), body, done)
        self.enter(done)
        return remainder if remainder_wanted else quotient

    def _to_float(self, value: Value, type: Type) -> Value:
        """Convert the 64 leading bits, the last of them set if any lower one is, and scale the result."""
        excess = self.binary(ops.SUB, int_constant(I32, value.type.bits - 64), self._leading_zeros(value))
        excess = self.select(self.compare_with(ops.SGT, excess, 0), excess, int_constant(I32, 0))
        shift = resize(self, excess, value.type)
        leading = self.binary(ops.LSHR, value, shift)
        inexact = self.icmp(ops.NE, self.binary(ops.SHL, leading, shift), value)
        sticky = self.binary(ops.OR, resize(self, leading, I64), resize(self, inexact, I64))
        rounded = self.cast(ops.UITOFP, sticky, type)
        if type.bits >= 32:
            return self.call_intrinsic("ldexp", [type, I32], type, [rounded, excess])
        scaled = self.call_intrinsic("ldexp", [F32, I32], F32, [self.cast(ops.FPEXT, rounded, F32), excess])
        return self.cast(ops.FPTRUNC, scaled, type)

    def _to_integer(self, double: Value, type: Type) -> Value:
        bits = self.cast(ops.BITCAST, double, I64)
        exponent = self.with_constant(ops.AND, self.with_constant(ops.LSHR, bits, 52), 0x7FF)
        mantissa = self.with_constant(ops.OR, self.with_constant(ops.AND, bits, (1 << 52) - 1), 1 << 52)
        left = self.with_constant(ops.SUB, exponent, 1075)
        large = self.binary(ops.SHL, resize(self, mantissa, type), resize(self, left, type))
        small = self.binary(ops.LSHR, mantissa, self.binary(ops.SUB, int_constant(I64, 1075), exponent))
        small = self.select(self.compare_with(ops.ULT, exponent, 1023), int_constant(I64, 0), small)
        magnitude = self.select(self.compare_with(ops.SLT, left, 0), resize(self, small, type), large)
        return self._negated_if(self.compare_with(ops.SLT, bits, 0), magnitude)

    def _saturate(self, double: Value, result: Value, signed: bool) -> Value:
        type = result.type
        width = type.bits - int(signed)
        limit = min(1023 + width, 0x7FF) << 52
        too_large = self.fcmp(ops.OGE, double, float_constant(F64, limit))
        result = self.select(too_large, int_constant(type, (1 << width) - 1), result)
        if signed:
            too_small = self.fcmp(ops.OLE, double, float_constant(F64, limit | 1 << 63))
            result = self.select(too_small, int_constant(type, 1 << width), result)
        gives_zero = self.fcmp(ops.UNO if signed else ops.FULT, double, float_constant(F64, 0))
        return self.select(gives_zero, int_constant(type, 0), result)
