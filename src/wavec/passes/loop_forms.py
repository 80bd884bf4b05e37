"""The loops of a function that `normalise_cfg` has shaped, as blocks."""

from __future__ import annotations

from wavec.analysis.loops import Loop, LoopNest
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.values import Block, Function, Instruction, Value


class Loops:
    def __init__(self, function: Function) -> None:
        function.number()
        self.blocks = function.blocks
        succs = successor_lists(function)
        self.dominators = Dominators(succs)
        self.nest = LoopNest(succs, self.dominators)
        self.order = [self.blocks[node] for node in self.dominators.order]

    def header(self, loop: Loop) -> Block:
        return self.blocks[loop.header]

    def latch(self, loop: Loop) -> Block:
        return self.blocks[loop.latches[0]]

    def preheader(self, loop: Loop) -> Block:
        return self.blocks[self.dominators.idom[loop.header]]

    def contains(self, loop: Loop, block: Block) -> bool:
        return loop.contains(self.nest.loop_of[block.index])

    def leaves(self, loop: Loop, block: Block) -> bool:
        """Whether the block can branch out of the loop."""
        return not all(self.contains(loop, successor) for successor in block.successors())

    def is_invariant(self, loop: Loop, value: Value) -> bool:
        return not isinstance(value, Instruction) or value.block is None or not self.contains(loop, value.block)

    def own_blocks(self) -> list[list[Block]]:
        """For each loop, its blocks that are in no inner loop, in reverse postorder."""
        bodies: list[list[Block]] = [[] for _ in self.nest.loops]
        for block in self.order:
            loop = self.nest.loop_of[block.index]
            if loop is not None:
                bodies[loop.index].append(block)
        return bodies
