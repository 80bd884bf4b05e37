"""Rewrites `base[a + b + 3]` as `((base + a) + b) + 3`, where the sum cannot wrap.

Neighbouring accesses then share all but a constant, and the terms that a loop does not change can leave it.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.addresses import gep_offset
from wavec.ir import ops, types
from wavec.ir.builder import int_constant
from wavec.ir.types import I8, I32, I64, array_type
from wavec.ir.values import Constant, Function, Instruction, Module, Value
from wavec.passes.edges import incoming, phis
from wavec.passes.expansion import Expansion, operand, resize
from wavec.passes.loop_forms import Loops
from wavec.passes.trip_counts import count_trips

_UNBOUNDED: Final = 1 << 31
_LAST_WORKITEM: Final = 1023
_MOST_PARTS: Final = 24  # of one index


def split_indices(function: Function, module: Module) -> None:
    """Needs `fold_constants` and `normalise_cfg` before, and leaves dead code."""
    _Splitter(function, module).run()


class _Splitter(Expansion):
    def __init__(self, function: Function, module: Module) -> None:
        super().__init__(function, module)
        self.loops = Loops(function)
        self.bounds: dict[Value, int] = {}  # the most that a value which is never negative can be
        for loop in self.loops.nest.loops:
            header, latch, preheader = self.loops.header(loop), self.loops.latch(loop), self.loops.preheader(loop)
            trips = count_trips(preheader, header, latch) if self.loops.leaves(loop, latch) else 0
            for phi in phis(header) if trips else []:
                step = incoming(phi, latch)
                if isinstance(step, Instruction) and step.op == ops.ADD and step.operands[0] is phi:
                    self._note(phi, self._bound(incoming(phi, preheader)) + (trips - 1) * self._bound(step.operands[1]))
        for block in self.loops.order:
            for instruction in block.instructions:
                if instruction.type.kind == types.INTEGER and instruction.op != ops.PHI:
                    self._note(instruction, self._derive_bound(instruction))

    def _note(self, value: Instruction, bound: int) -> None:
        if bound < _UNBOUNDED and value.type.bits >= 32:
            self.bounds[value] = bound
            if value.op == ops.ADD or value.op == ops.MUL or value.op == ops.SHL:
                value.flags |= ops.NSW | ops.NUW

    def _bound(self, value: Value) -> int:
        if isinstance(value, Constant) and value.op == ops.CONST_INT:
            return min(value.bits, _UNBOUNDED)
        return self.bounds.get(value, _UNBOUNDED)

    def _derive_bound(self, instruction: Instruction) -> int:
        op = instruction.op
        operands = instruction.operands
        if op == ops.CALL:
            return _LAST_WORKITEM if instruction.intrinsic().startswith("amdgcn.workitem.id.") else _UNBOUNDED
        if op == ops.ZEXT and operands[0].type.bits < 32:
            return (1 << operands[0].type.bits) - 1
        if op == ops.ZEXT or op == ops.SEXT or op == ops.TRUNC:
            return self._bound(operands[0]) if operands[0].type.bits >= 32 else _UNBOUNDED
        if not ops.ADD <= op <= ops.XOR:
            return _UNBOUNDED
        left, right = self._bound(operands[0]), self._bound(operands[1])
        if op == ops.AND or op == ops.UREM:
            return min(left, right)
        if left == _UNBOUNDED or right == _UNBOUNDED or op == ops.SUB:
            return _UNBOUNDED
        if op == ops.MUL or op == ops.SHL:
            return left * right if op == ops.MUL else left << min(right, 31)
        if op == ops.ADD or op == ops.OR or op == ops.XOR:
            return left + right
        return left >> min(right, 31) if op >= ops.LSHR and operands[1].op == ops.CONST_INT else left

    def expand(self, instruction: Instruction) -> bool:
        space = instruction.type.addrspace  # a flat address on the way could lie in another aperture
        if instruction.op != ops.GETELEMENTPTR or (space != types.GLOBAL_SPACE and space != types.CONSTANT_SPACE):
            return False
        pending: list[tuple[Value, int]] = []
        constant = stated = gep_offset(instruction, pending)
        terms: list[tuple[int, int, int]] = []  # loop depth, id and place in `pending`
        for place, (value, scale) in enumerate(pending):
            if isinstance(value, Constant):
                constant += value.signed() * scale
            elif len(pending) > _MOST_PARTS or not _take_apart(value, scale, pending):
                terms.append((self._depth(value), value.id, place))
        terms.sort()
        if not terms or (constant == stated and not self._is_worth_splitting(terms, pending)):
            return False
        address = operand(instruction, 0)
        for _, _, place in terms:
            address = self._add_term(address, pending[place][0], pending[place][1])
        instruction.replacement = self.byte_offset(address, int_constant(I64, constant)) if constant else address
        return True

    def _depth(self, value: Value) -> int:
        block = value.block if isinstance(value, Instruction) else None
        loop = None if block is None else self.loops.nest.loop_of[block.index]
        return 0 if loop is None else loop.depth

    def _is_worth_splitting(self, terms: list[tuple[int, int, int]], parts: list[tuple[Value, int]]) -> bool:
        """Small terms add up to one lane offset, but each of the others can cost a 64-bit addition."""
        return sum(1 for _, _, place in terms if parts[place][0] not in self.bounds) <= 2

    def _add_term(self, address: Value, index: Value, scale: int) -> Value:
        if 0 < self._bound(index) * scale < _UNBOUNDED:
            offset = self.binary(ops.MUL, resize(self, index, I32), int_constant(I32, scale), ops.NSW | ops.NUW)
            return self.byte_offset(address, resize(self, offset, I64))
        if scale > 0:
            return self.gep(array_type(I8, scale), address, [index])
        return self.byte_offset(address, self.with_constant(ops.MUL, resize(self, index, I64, ops.SEXT), scale))


def _take_apart(value: Value, scale: int, parts: list[tuple[Value, int]]) -> bool:
    """Indices are signed, so a sum may be extended term by term unless it overflows as a signed one."""
    if not isinstance(value, Instruction):
        return False
    op = value.op
    if op == ops.SEXT or (op == ops.ZEXT and value.flags & ops.NNEG):
        parts.append((value.operands[0], scale))
        return True
    if op == ops.OR and value.flags & ops.DISJOINT:
        op = ops.ADD
    elif not ops.ADD <= op <= ops.SHL or not (value.flags & ops.NSW or value.type.bits >= 64):
        return False
    left, right = value.operands[0], value.operands[1]
    if op == ops.ADD or op == ops.SUB:
        parts.append((left, scale))
        parts.append((right, scale if op == ops.ADD else -scale))
    elif isinstance(right, Constant) and (op == ops.MUL or (op == ops.SHL and right.bits < 31)):
        parts.append((left, scale * right.signed() if op == ops.MUL else scale << right.bits))
    else:
        return False
    return True
