"""Forward dataflow over the blocks, in address order, with a bound on the work."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import MachineBlock, MachineFunction

_VISITS: Final = 6  # of the average instruction, before the analysis must settle


class Sweep:
    def __init__(self, function: MachineFunction) -> None:
        self.blocks = function.blocks
        self.stale = [True] * len(self.blocks)
        self.exhausted = False  # from now on, `visit` must not leave a loop header stale more than once

    def visit(self, block: MachineBlock) -> None:
        """Works out the state after the block, and marks as stale each successor that has not seen it."""
        raise NotImplementedError

    def run(self) -> None:
        budget = 1000
        for block in self.blocks:
            budget += _VISITS * (len(block.insts) + 4)
        while True in self.stale:
            for block in self.blocks:
                if self.stale[block.index]:
                    self.stale[block.index] = False
                    budget -= len(block.insts) + 4
                    self.visit(block)
            budget -= len(self.blocks) // 8
            self.exhausted = budget < 0


def last_latch(block: MachineBlock) -> int:
    """The index of the last block that branches back to this one, or -1."""
    last = -1
    for pred in block.preds:
        if pred.index >= block.index:
            last = max(last, pred.index)
    return last


def first_branch(block: MachineBlock) -> int:
    """The position of the block's first branch, or its length."""
    position = len(block.insts)
    while position and block.insts[position - 1].target is not None:
        position -= 1
    return position
