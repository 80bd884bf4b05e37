"""Where the lanes of a wave part and meet again.

A wave walks the blocks in one fixed order. Lanes that a branch sends to a later block are parked until the wave
gets there, and the wave always goes on at the first block that may have lanes. This follows Moll and Hack,
"Partial Control-Flow Linearization" (PLDI 2018); divergent loops park their exits instead of being rewritten.
"""

from __future__ import annotations

from wavec.analysis.loops import Loop, LoopNest
from wavec.ir.cfg import Dominators


def compact_order(dominators: Dominators, nest: LoopNest) -> list[int]:
    """The reachable nodes in topological order, with each loop and each dominator subtree in one piece.

    A subtree is broken only where it leaves a loop: that part follows the loop, deeper dominators' parts first.
    """
    order: list[int] = []
    after_loop: list[list[tuple[int, int]]] = [[] for _ in nest.loops]  # sort keys of the parts
    rank = [0] * len(dominators.idom)
    for place, node in enumerate(dominators.order):
        rank[node] = place
    work = [0]
    while work:
        node = work.pop()
        if node >= 0:
            order.append(node)
            work.append(-1 - node)
            loop = nest.loop_of[node]
            for child in reversed(dominators.children[node]):
                if loop is None or loop.contains(nest.loop_of[child]):
                    work.append(child)
            continue
        node = -1 - node
        loop = nest.loop_of[node]
        if loop is not None:
            for child in dominators.children[node]:
                if not loop.contains(nest.loop_of[child]):
                    after_loop[_outermost_left(loop, nest.loop_of[child]).index].append((rank[node], -rank[child]))
            if loop.header == node:
                work.extend([dominators.order[-part[1]] for part in sorted(after_loop[loop.index])])
    return order


def _outermost_left(loop: Loop, destination: Loop | None) -> Loop:
    while loop.parent is not None and not loop.parent.contains(destination):
        loop = loop.parent
    return loop


def _first_member(blocks: int) -> int:
    return (blocks & -blocks).bit_length() - 1


def _members(base: int, blocks: int) -> list[int]:
    members: list[int] = []
    while blocks:
        members.append(base + _first_member(blocks))
        blocks &= blocks - 1
    return members


class Reconvergence:
    """Takes a reducible graph whose nodes are numbered in compact order.

    A set of blocks is the bits of an int, counted from the block that holds the set, so most stay small.
    """

    def __init__(self, succs: list[list[int]]) -> None:
        count = len(succs)
        self.succs = succs
        self.pred_count = [0] * count
        self.loop_end = [-1] * count  # by header: the loop's last block
        self.loop_of = [-1] * count  # the header of the innermost loop
        self.outer_loop = [-1] * count  # by header
        self.exits = [0] * count  # by header
        self.divergent_loop = [False] * count  # by header: lanes may leave in different iterations
        self.waiting = [0] * count  # the blocks that may have parked lanes while this one runs
        self.parked = [False] * count  # the block collects its lanes from a mask
        for block, targets in enumerate(succs):
            for target in targets:
                self.pred_count[target] += 1
                if target <= block:
                    self.loop_end[target] = block
        loop = -1
        for block, targets in enumerate(succs):
            while loop >= 0 and self.loop_end[loop] < block:
                loop = self.outer_loop[loop]
            if self.loop_end[block] >= 0:
                self.outer_loop[block] = loop
                loop = block
            self.loop_of[block] = loop
            for target in targets:
                left = loop
                while left >= 0 and target > self.loop_end[left]:
                    self.exits[left] |= 1 << target - left
                    left = self.outer_loop[left]

    def solve(self, divergent: list[bool]) -> None:
        again = True
        while again:
            again = False
            self.restart()
            for block in range(len(self.succs)):
                again = self.visit(block, divergent[block]) or again

    def restart(self) -> None:
        self.waiting = [0] * len(self.succs)

    def first_waiting(self, block: int) -> int:
        """The first block that may have parked lanes while this one runs; past the last if there is none."""
        waiting = self.waiting[block]
        return block + _first_member(waiting) if waiting else len(self.succs)

    def exit_blocks(self, header: int) -> list[int]:
        return _members(header, self.exits[header])

    def visit(self, block: int, divergent: bool) -> bool:
        """Pass on the parked lanes of one block, in order. True if a loop turned out to be divergent."""
        waiting = self.waiting[block]
        if self.divergent_loop[block]:
            for exit in _members(block, self.exits[block] & ~waiting):
                self.parked[exit] = True
            waiting = self.waiting[block] = waiting | self.exits[block]
        first = self._pass_on(block, waiting) if waiting else len(self.succs)
        changed = False
        together = waiting
        for target in self.succs[block]:
            if target > block:
                if divergent:
                    together |= 1 << target - block
                elif self._pass_on(block, waiting | 1 << target - block) != target:
                    self.parked[target] = True
            changed = self._leave_loops(block, target, divergent, first) or changed
        if divergent:
            for target in self.succs[block]:
                if target > block and (self._pass_on(block, together) != target or self.pred_count[target] > 1):
                    self.parked[target] = True
        return changed

    def _pass_on(self, block: int, blocks: int) -> int:
        """The wave goes on at the first of them, which is returned, while the others wait."""
        distance = _first_member(blocks)
        self.waiting[block + distance] |= blocks >> distance ^ 1
        return block + distance

    def _leave_loops(self, block: int, target: int, divergent: bool, first_waiting: int) -> bool:
        changed = False
        loop = self.loop_of[block]
        while loop >= 0 and (target > self.loop_end[loop] or target < loop):
            divergent = divergent or self.divergent_loop[loop] or first_waiting <= self.loop_end[loop]
            if divergent and not self.divergent_loop[loop]:
                self.divergent_loop[loop] = True
                changed = True
            loop = self.outer_loop[loop]
        return changed

    def uniform_until(self) -> list[int]:
        """For each block, the last block in which its values are still what every lane saw last.

        That is the end of the innermost divergent loop around it.
        """
        last = [len(self.succs)] * len(self.succs)
        for block, loop in enumerate(self.loop_of):
            if self.divergent_loop[block]:
                last[block] = self.loop_end[block]
            elif loop == block:
                if self.outer_loop[block] >= 0:
                    last[block] = last[self.outer_loop[block]]
            elif loop >= 0:
                last[block] = last[loop]
        return last
