"""How far away the next use of a value is, counted in instructions along the order of the blocks."""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from wavec.codegen.machine import FIXED, MachineFunction, Reg

AFTER_LOOP: Final = 1 << 24  # added to a distance that leaves the current loop


class Distances:
    """The end of each block has a position of its own, where the phis of its successors use their sources."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.original = [block.insts for block in function.blocks]
        self.starts = vec[i32]([0] * (len(self.original) + 1))
        for index, insts in enumerate(self.original):
            self.starts[index + 1] = self.starts[index] + len(insts) + 1
        self.loop_end = [-1] * len(self.original)  # by header: its last block
        self.loop_of = [-1] * len(self.original)
        self._loops = vec[i32]([-1] * (3 * len(self.original)))  # by block: its loop's header, start and end
        self._first_use = vec[i64]()  # by value: where its positions start in `_uses`
        self._uses = vec[i32]()
        open_loops: list[int] = []
        for block in function.blocks:
            while open_loops and self.loop_end[open_loops[-1]] < block.index:
                open_loops.pop()
            if block.is_loop_header():
                self.loop_end[block.index] = block.preds[-1].index
                open_loops.append(block.index)
            if open_loops:
                header = self.loop_of[block.index] = open_loops[-1]
                at = 3 * i64(block.index)
                self._loops[at] = header
                self._loops[at + 1] = self.starts[header]
                self._loops[at + 2] = self.starts[self.loop_end[header] + 1]

    def _find_uses(self) -> None:
        users = vec[i64]()
        positions = vec[i32]()
        for index, insts in enumerate(self.original):
            position = self.starts[index]
            for inst in insts:
                for reg in inst.uses:
                    if reg.bank < FIXED:
                        users, positions = append(users, i64(reg.id)), append(positions, position)
                position += 1
            block = self.function.blocks[index]
            for succ in block.succs:
                at = succ.preds.index(block) if succ.phis else 0
                for phi in succ.phis:
                    source = phi.sources[at]
                    if source.bank < FIXED:
                        users, positions = append(users, i64(source.id)), append(positions, position)
        first = vec[i64]([0] * (int(self.function.register_count) + 2))  # a counting sort
        for id in users:
            first[id + 2] += 1
        for id in range(1, len(first)):
            first[id] += first[id - 1]
        uses = vec[i32]([0] * len(users))
        for use in range(len(users)):
            id = users[use]
            uses[first[id + 1]] = positions[use]
            first[id + 1] += 1
        self._first_use, self._uses = first, uses

    def next_use(self, reg: Reg, position: i32) -> i32:
        """The first use from `position` on, or -1."""
        if not len(self._first_use):
            self._find_uses()
        low, end = self._first_use[i64(reg.id)], self._first_use[i64(reg.id) + 1]
        high = end
        while low < high:
            middle = (low + high) >> 1
            if self._uses[middle] < position:
                low = middle + 1
            else:
                high = middle
        return self._uses[low] if low < end else i32(-1)

    def to_next_use(self, reg: Reg, block: i32, position: i32) -> int:
        following = reg.next_use
        if position < reg.next_use_from or position > following >= 0:
            following = reg.next_use = self.next_use(reg, position)
            reg.next_use_from = position
        at = 3 * i64(block)
        header = self._loops[at]
        if header >= 0:
            start, end = self._loops[at + 1], self._loops[at + 2]
            if following < 0 or following >= end:
                if reg.block < header:
                    again = self.next_use(reg, start)
                    if 0 <= again < end:
                        return end - position + again - start
                return AFTER_LOOP + max(i32(0), following - position)
        return following - position if following >= 0 else i32(AFTER_LOOP)
