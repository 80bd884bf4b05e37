"""Gives 64-bit divisions a 32-bit path, which is several times shorter, for when both operands are small."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.builder import int_constant
from wavec.ir.types import I32, I64
from wavec.ir.values import Block, Constant, Function, Instruction, Module, Value, constant_integer
from wavec.passes.editing import LocatedExpansion, remove_unused
from wavec.passes.expansion import operand

_SHORT: Final = 0
_UNKNOWN: Final = 1
_LONG: Final = 2


def _length(value: Value) -> int:
    if isinstance(value, Constant) and value.op == ops.CONST_INT:
        return _LONG if value.bits >> 32 else _SHORT
    if not isinstance(value, Instruction) or not ops.MUL <= value.op <= ops.ZEXT:
        return _UNKNOWN
    last = value.operands[-1]
    if value.op == ops.ZEXT:
        return _SHORT if last.type.bits <= 32 else _UNKNOWN
    number = constant_integer(last)
    if (value.op == ops.AND and number >> 32 == 0) or (value.op == ops.LSHR and number >= 32):
        return _SHORT
    looks_like_hash = value.op == ops.XOR or (value.op == ops.MUL and 1 << 31 <= number < (1 << 64) - (1 << 31))
    return _LONG if looks_like_hash or (value.op == ops.OR and number >> 32 > 0) else _UNKNOWN


def bypass_long_divisions(function: Function, module: Module) -> bool:
    function.number()
    bypass = _Bypass(function, module)
    changed = bypass.run()
    remove_unused(function, [value for pair in bypass.results.values() for value in pair])
    return changed


class _Bypass(LocatedExpansion):
    """Quotient and remainder are made together, so that a block that needs both branches once."""

    def __init__(self, function: Function, module: Module) -> None:
        super().__init__(function, module)
        self.results: dict[tuple[Block | None, bool, Value, Value], list[Value]] = {}

    def expand(self, instruction: Instruction) -> bool:
        op = instruction.op
        if not ops.UDIV <= op <= ops.SREM or instruction.type is not I64:
            return False
        left = operand(instruction, 0)
        right = operand(instruction, 1)
        lengths = [_length(left), _length(right)]
        if _LONG in lengths or (right.op == ops.CONST_INT and _UNKNOWN in lengths):
            return False
        is_signed = op == ops.SDIV or op == ops.SREM
        key = (instruction.block, is_signed, left, right)
        if key not in self.results:
            self.locate_at(instruction)
            self.results[key] = self._divide(left, right, is_signed)
        instruction.replacement = self.results[key][op == ops.UREM or op == ops.SREM]
        return True

    def _cut(self, value: Value) -> Value:
        return int_constant(I32, value.bits) if isinstance(value, Constant) else self.cast(ops.TRUNC, value, I32)

    def _short(self, left: Value, right: Value) -> list[Value]:
        halves = [self.binary(op, left, right) for op in (ops.UDIV, ops.UREM)]
        return [self.cast(ops.ZEXT, half, I64) for half in halves]

    def _divide(self, left: Value, right: Value, is_signed: bool) -> list[Value]:
        doubtful = [value for value in (left, right) if _length(value) != _SHORT]
        if not doubtful:
            return self._short(self._cut(left), self._cut(right))
        fast = Block()
        end = Block()
        # A short dividend is divided either by a short divisor or by a larger one, which leaves it whole.
        slow = self.block if _length(left) == _SHORT and not is_signed else Block()
        is_trivial = slow is self.block
        if is_trivial:
            self.cond_br(self.icmp(ops.UGE, left, right), fast, end)
        else:
            both = doubtful[0] if len(doubtful) == 1 else self.binary(ops.OR, left, right)
            self.cond_br(self.compare_with(ops.EQ, self.with_constant(ops.AND, both, -1 << 32), 0), fast, slow)
        self.enter(fast)
        divisor = self._cut(right)
        short = self._short(self._cut(left), divisor)
        self.br(end)
        long: list[Value] = [int_constant(I64, 0), left]
        if not is_trivial:
            self.enter(slow)
            long = [
                self.binary(op, left, right) for op in ([ops.SDIV, ops.SREM] if is_signed else [ops.UDIV, ops.UREM])
            ]
            self.br(end)
        self.enter(end)
        return [self.phi(I64, [short[place], long[place]], [fast, slow]) for place in range(2)]
