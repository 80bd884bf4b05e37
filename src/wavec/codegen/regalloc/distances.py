"""How far away the next use of a value is, counted in instructions along the order of the blocks."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import FIXED, MachineFunction, Reg

AFTER_LOOP: Final = 1 << 24  # added to a distance that leaves the current loop


class Distances:
    """The end of each block has a position of its own, where the phis of its successors use their sources."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.original = [block.insts for block in function.blocks]
        self.starts = [0]
        for insts in self.original:
            self.starts.append(self.starts[-1] + len(insts) + 1)
        self.loop_end = [-1] * len(self.original)  # by header: its last block
        self.loop_of = [-1] * len(self.original)
        self._uses: list[list[int]] = []
        open_loops: list[int] = []
        for block in function.blocks:
            while open_loops and self.loop_end[open_loops[-1]] < block.index:
                open_loops.pop()
            if block.preds and block.preds[-1].index >= block.index:
                self.loop_end[block.index] = block.preds[-1].index
                open_loops.append(block.index)
            self.loop_of[block.index] = open_loops[-1] if open_loops else -1

    def _find_uses(self) -> None:
        uses: list[list[int]] = [[] for _ in range(self.function.register_count)]
        for index, insts in enumerate(self.original):
            position = self.starts[index]
            for inst in insts:
                for reg in inst.uses:
                    if reg.bank < FIXED:
                        uses[reg.id].append(position)
                position += 1
            block = self.function.blocks[index]
            for succ in block.succs:
                for phi in succ.phis:
                    source = phi.sources[succ.preds.index(block)]
                    if source.bank < FIXED:
                        uses[source.id].append(position)
        self._uses = uses

    def next_use(self, id: int, position: int) -> int:
        """The first use from `position` on, or -1."""
        if not self._uses:
            self._find_uses()
        uses = self._uses[id]
        low, high = 0, len(uses)
        while low < high:
            middle = (low + high) >> 1
            if uses[middle] < position:
                low = middle + 1
            else:
                high = middle
        return uses[low] if low < len(uses) else -1

    def to_next_use(self, reg: Reg, block: int, position: int) -> int:
        following = reg.next_use
        if not reg.next_use_from <= position <= following:
            following = reg.next_use = self.next_use(reg.id, position)
            reg.next_use_from = position
        header = self.loop_of[block]
        if header >= 0:
            start, end = self.starts[header], self.starts[self.loop_end[header] + 1]
            if following < 0 or following >= end:
                again = self.next_use(reg.id, start) if reg.block < header else -1
                if 0 <= again < end:
                    return end - position + again - start
                return AFTER_LOOP + max(0, following - position)
        return following - position if following >= 0 else AFTER_LOOP
