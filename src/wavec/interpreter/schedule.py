"""The order in which a wave visits the blocks of a function.

Blocks come in topological order, and each cycle is one stretch that repeats while any lane is in it. So lanes that
part at a branch meet again as early as they can, and lanes that leave a loop wait for the others.
"""

from __future__ import annotations

from dataclasses import dataclass

from wavec.ir import cfg, ops
from wavec.ir.values import Block, Function, Instruction


@dataclass(frozen=True)
class Repeat:
    """Goes back to `start` if a lane waits at one of the cycle's blocks."""

    start: int
    blocks: frozenset[Block]


class Schedule:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.size = function.number()
        self.steps: list[Block | Repeat] = []
        self._successors = cfg.successor_lists(function)
        self._predecessors = cfg.predecessors(self._successors)
        self._lay_out(cfg.reverse_postorder(self._successors))
        self.used: set[int] = set()
        self.escaping: set[int] = set()  # used outside their block, perhaps by lanes that have left its loop
        for block in function.blocks:
            for inst in block.instructions:
                for operand in inst.operands:
                    if isinstance(operand, Instruction):
                        self.used.add(operand.id)
                        if operand.block is not block:
                            self.escaping.add(operand.id)
        self.phis = {block: [i for i in block.instructions if i.op == ops.PHI] for block in function.blocks}

    def _lay_out(self, order: list[int]) -> None:
        """Kosaraju's components of the blocks in `order`, each cycle again without its first block."""
        work: list[list[int] | Repeat] = [*reversed(self._components(order))]
        while work:
            item = work.pop()
            if isinstance(item, Repeat):
                self.steps.append(item)
                continue
            if len(item) > 1 or item[0] in self._successors[item[0]]:
                work.append(Repeat(len(self.steps), frozenset(self.function.blocks[node] for node in item)))
                work += reversed(self._components(item[1:]))
            self.steps.append(self.function.blocks[item[0]])

    def _components(self, order: list[int]) -> list[list[int]]:
        rank = {node: place for place, node in enumerate(order)}
        left, components = set(order), []
        for root in order:
            if root in left:
                left.remove(root)
                found = [root]
                for node in found:
                    reached = left.intersection(self._predecessors[node])
                    left -= reached
                    found += reached
                components.append(sorted(found, key=rank.__getitem__))
        return components
