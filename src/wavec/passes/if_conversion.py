"""Runs both sides of a short branch for every lane, and chooses between their values with selects."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.builder import Builder
from wavec.ir.values import Block, Instruction
from wavec.passes.edges import add_entry, incoming, phis, remove_entry, same_value

# What may run for lanes that do not need it, in machine instructions: about the cost of masking those lanes off.
SPECULATION_BUDGET: Final = 6
UNSAFE: Final = 1 << 10  # the cost of what must not run for them


class Diamond:
    """A branch whose sides meet again at once. `sides` are the blocks that enter `join`, the true side first."""

    def __init__(self, block: Block, join: Block) -> None:
        self.block = block
        self.join = join
        targets = block.successors()
        self.arms = [arm for arm in targets if arm is not join]
        self.sides = [block if arm is join else arm for arm in targets]

    def cost(self, budget: int, exempt: Instruction | None = None) -> int:
        """Counted no further than the budget."""
        cost = 0
        for arm in self.arms:
            for place in range(len(arm.instructions) - 1):
                if arm.instructions[place] is not exempt:
                    cost += speculation_cost(arm.instructions[place])
                    if cost > budget:
                        return cost
        for phi in phis(self.join):
            value, other = incoming(phi, self.sides[0]), incoming(phi, self.sides[1])
            if not same_value(value, other) and value is not exempt and other is not exempt:
                cost += (phi.type.store_size + 3) >> 2
        return cost

    def flatten(self) -> None:
        """Leaves the arms empty, and the block with a plain branch to the join."""
        block = self.block
        branch = block.instructions.pop()
        builder = Builder(block.instructions, branch.position)
        for arm in self.arms:
            block.instructions.extend(arm.instructions[:-1])
            arm.instructions = []
        for phi in phis(self.join):
            value = remove_entry(phi, self.sides[0])
            other = remove_entry(phi, self.sides[1])
            add_entry(
                phi, block, value if same_value(value, other) else builder.select(branch.operands[0], value, other)
            )
        builder.br(self.join)


def speculation_cost(instruction: Instruction) -> int:
    op = instruction.op
    dwords = (instruction.type.store_size + 3) >> 2
    if op == ops.BITCAST or op == ops.TRUNC or op == ops.FREEZE or op == ops.FNEG or op == ops.EXTRACTVALUE:
        return 0
    if op == ops.EXTRACTELEMENT or op == ops.INSERTELEMENT:
        return 0 if instruction.operands[-1].op == ops.CONST_INT else UNSAFE
    if op == ops.SHUFFLEVECTOR:
        return 0
    if op == ops.MUL:
        return dwords * dwords
    if ops.UDIV <= op <= ops.SREM or op == ops.FDIV or op == ops.FREM or op > ops.GETELEMENTPTR:
        return UNSAFE
    if ops.FPTOUI <= op <= ops.SITOFP and (dwords > 1 or instruction.operands[0].type.bits > 32):
        return UNSAFE
    return max(dwords, instruction.type.count)
