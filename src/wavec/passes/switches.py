"""Turns each switch into a balanced tree of comparisons."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.builder import Builder, int_constant
from wavec.ir.values import Block, Constant, Function, Value
from wavec.passes.edges import add_entry, is_dead_end, phis, remove_entry


class _Range:
    def __init__(self, low: int, high: int, target: Block) -> None:
        self.low = low
        self.high = high
        self.target = target


def lower_switches(function: Function) -> None:
    blocks: list[Block] = []
    for block in function.blocks:
        blocks.append(block)
        if block.instructions[-1].op == ops.SWITCH:
            blocks.extend(_SwitchLowering(block).run())
    function.blocks = blocks


class _SwitchLowering:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.switch = block.instructions[-1]
        self.value = self.switch.operands[0]
        self.default = self.switch.targets[0]
        self.exhaustive = is_dead_end(self.default)  # values that no case names never occur
        self.ranges: list[_Range] = []
        self.new_blocks: list[Block] = []

    def run(self) -> list[Block]:
        self._find_ranges()
        values: dict[Block, list[Value]] = {}
        for target in self.switch.targets:
            values[target] = [remove_entry(phi, self.block) for phi in phis(target)]
        self.block.instructions.pop()
        half = 1 << (self.value.type.bits - 1)
        self._branch(self.block, 0, len(self.ranges), -half, half - 1)
        for pred in [self.block, *self.new_blocks]:
            for target in pred.successors():
                for place, value in enumerate(values.get(target, [])):
                    add_entry(target.instructions[place], pred, value)
        return self.new_blocks

    def _find_ranges(self) -> None:
        cases: dict[int, Block] = {}
        for place in range(1, len(self.switch.operands)):
            case = self.switch.operands[place]
            target = self.switch.targets[place]
            if isinstance(case, Constant) and target is not self.default and not is_dead_end(target):
                cases[case.signed()] = target
        ranges = self.ranges
        for number in sorted(cases):
            if ranges and ranges[-1].target is cases[number] and (self.exhaustive or ranges[-1].high == number - 1):
                ranges[-1].high = number
            else:
                ranges.append(_Range(number, number, cases[number]))

    def _covers(self, only: _Range, low: int, high: int) -> bool:
        return self.exhaustive or (only.low == low and only.high == high)

    def _subtree(self, start: int, end: int, low: int, high: int) -> Block:
        if end - start == 1 and self._covers(self.ranges[start], low, high):
            return self.ranges[start].target
        block = Block()
        self.new_blocks.append(block)
        self._branch(block, start, end, low, high)
        return block

    def _branch(self, block: Block, start: int, end: int, low: int, high: int) -> None:
        """End `block` with the choice among `ranges[start:end]`, for a value known to lie from `low` to `high`."""
        builder = Builder(block.instructions, self.switch.position)
        if start == end:
            builder.br(self.default)
            return
        first = self.ranges[start]
        if end - start == 1 and self._covers(first, low, high):
            builder.br(first.target)
        elif end - start == 1:
            builder.cond_br(self._is_within(builder, first, low, high), first.target, self.default)
        elif end - start == 2:  # two tests in a row are one fewer than a tree
            rest = self._subtree(start + 1, end, first.high + 1 if first.low == low else low, high)
            builder.cond_br(self._is_within(builder, first, low, high), first.target, rest)
        else:
            middle = (start + end) // 2
            pivot = self.ranges[middle].low
            below = builder.icmp(ops.SLT, self.value, int_constant(self.value.type, pivot))
            builder.cond_br(
                below, self._subtree(start, middle, low, pivot - 1), self._subtree(middle, end, pivot, high)
            )

    def _is_within(self, builder: Builder, wanted: _Range, low: int, high: int) -> Value:
        value = self.value
        if wanted.low == wanted.high:
            return builder.icmp(ops.EQ, value, int_constant(value.type, wanted.low))
        if wanted.low == low:
            return builder.icmp(ops.SLE, value, int_constant(value.type, wanted.high))
        if wanted.high == high:
            return builder.icmp(ops.SGE, value, int_constant(value.type, wanted.low))
        if wanted.low:
            value = builder.binary(ops.SUB, value, int_constant(value.type, wanted.low))
        return builder.icmp(ops.ULE, value, int_constant(value.type, wanted.high - wanted.low))
