"""Removes the blocks, edges and phis that do nothing, and turns tiny branches into selects."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.cfg import reverse_postorder, successor_lists
from wavec.ir.values import Block, Constant, Function, resolve
from wavec.passes.edges import (
    add_entry,
    incoming,
    is_dead_end,
    make_unconditional,
    move_outgoing_edges,
    only_value,
    phis,
    place_of,
    remove_entry,
    retarget,
    same_value,
)
from wavec.passes.if_conversion import SPECULATION_BUDGET, Diamond


def simplify_cfg(function: Function, make_selects: bool) -> None:
    """The function must have no switch."""
    simplifier = _Simplifier(function, make_selects)
    while simplifier.changed:
        simplifier.run_once()
    if simplifier.replaced:
        function.apply_replacements()


def number_blocks(function: Function) -> None:
    for index, block in enumerate(function.blocks):
        block.index = index


class _Simplifier:
    """A block that has been removed has no instructions."""

    def __init__(self, function: Function, make_selects: bool) -> None:
        self.function = function
        self.make_selects = make_selects
        self.changed = True
        self.replaced = False
        self.preds: list[list[Block]] = []
        self.is_header: list[bool] = []

    def run_once(self) -> None:
        self.changed = False
        order = self._analyse()
        if not self._fold_branches(order):  # else a loop may have been cut off, which only `_analyse` can see
            self._join_blocks(order)
        if self.changed:
            self.function.blocks = [block for block in self.function.blocks if block.instructions]

    def _fold_branches(self, order: list[Block]) -> bool:
        """One walk follows a whole chain of branches that each make the next one's condition constant."""
        folded = False
        for block in order:
            if block.index and not self.preds[block.index]:
                for successor in block.successors():
                    self._remove_edge(block, successor)
                block.instructions = []
                continue
            self._remove_trivial_phis(block)
            if len(block.successors()) == 2 and self._fold_branch(block):
                folded = self.changed = True
        return folded

    def _remove_edge(self, block: Block, successor: Block) -> None:
        for phi in phis(successor):
            remove_entry(phi, block)
        self._forget_pred(successor, block)

    def _join_blocks(self, order: list[Block]) -> None:
        for block in order:
            while block.instructions and self._absorb_successor(block, False):
                pass
        for block in reversed(order):
            if block.instructions:
                self._bypass_successors(block)
                if self.make_selects and self._convert_to_selects(block):
                    self._absorb_successor(block, True)

    def _fold_branch(self, block: Block) -> bool:
        branch = block.instructions[-1]
        condition = resolve(branch.operands[0])
        kept = branch.targets[0]
        dropped = branch.targets[1]
        if isinstance(condition, Constant):
            swap = condition.bits == 0
        elif kept is dropped or is_dead_end(dropped):
            swap = False
        elif is_dead_end(kept):
            swap = True
        else:
            return False
        if swap:
            kept, dropped = dropped, kept
        self._remove_edge(block, dropped)
        make_unconditional(block, kept)
        return True

    def _analyse(self) -> list[Block]:
        """Remove unreachable blocks, find predecessors and loop headers, and return the reverse postorder."""
        blocks = self.function.blocks
        number_blocks(self.function)
        order = [blocks[node] for node in reverse_postorder(successor_lists(self.function))]
        self.preds = [[] for _ in range(len(blocks))]
        self.is_header = [False] * len(blocks)
        seen = [False] * len(blocks)
        for block in order:
            seen[block.index] = True
            for successor in block.successors():
                self.preds[successor.index].append(block)
                if seen[successor.index]:
                    self.is_header[successor.index] = True
        if len(order) < len(blocks):
            for block in blocks:
                if not seen[block.index]:
                    for successor in block.successors():
                        if seen[successor.index]:
                            for phi in phis(successor):
                                remove_entry(phi, block)
                    block.instructions = []
            self.changed = True
        return order

    def _remove_trivial_phis(self, block: Block) -> None:
        if block.instructions[0].op != ops.PHI:
            return
        found = False
        for phi in phis(block):
            phi.replacement = only_value(phi)
            found = found or phi.replacement is not None
        if found:
            block.instructions = [kept for kept in block.instructions if kept.replacement is None]
            self.changed = self.replaced = True

    def _absorb_successor(self, block: Block, only_if_short: bool) -> bool:
        """Walking backwards, long blocks are left for the next round: they would be copied again and again."""
        targets = block.successors()
        if len(targets) != 1:
            return False
        successor = targets[0]
        if len(self.preds[successor.index]) != 1 or successor.index == 0:
            return False
        if only_if_short and len(successor.instructions) > 2 * SPECULATION_BUDGET:
            return False
        self._remove_trivial_phis(successor)
        block.instructions.pop()
        block.instructions.extend(successor.instructions)
        successor.instructions = []
        move_outgoing_edges(successor, block)
        for target in block.successors():
            preds = self.preds[target.index]
            preds[place_of(preds, successor)] = block
        self.changed = True
        return True

    def _bypass_successors(self, block: Block) -> None:
        """Step over empty blocks. Those before a loop header stay: they keep nested loops apart."""
        for place in range(len(block.successors())):
            targets = block.successors()
            if place < len(targets):
                empty = targets[place]
                if len(empty.instructions) == 1 and len(empty.successors()) == 1 and not self.is_header[empty.index]:
                    self._bypass(block, empty, empty.successors()[0])

    def _bypass(self, block: Block, empty: Block, target: Block) -> None:
        if self.is_header[target.index]:
            return
        target_phis = phis(target)
        if place_of(block.successors(), target) >= 0:
            for phi in target_phis:
                if not same_value(incoming(phi, block), incoming(phi, empty)):
                    return
            make_unconditional(block, target)
        else:
            for phi in target_phis:
                add_entry(phi, block, incoming(phi, empty))
            retarget(block, empty, target)
            self.preds[target.index].append(block)
        self._forget_pred(empty, block)
        if not self.preds[empty.index]:
            self._remove_edge(empty, target)
            empty.instructions = []
        self.changed = True

    def _forget_pred(self, block: Block, pred: Block) -> None:
        preds = self.preds[block.index]
        preds.pop(place_of(preds, pred))

    def _arm_end(self, block: Block) -> Block:
        """Where a side of a branch leads: past `block` if that has one way in and one way out."""
        targets = block.successors()
        return targets[0] if len(targets) == 1 and len(self.preds[block.index]) == 1 else block

    def _convert_to_selects(self, block: Block) -> bool:
        branch = block.instructions[-1]
        if len(branch.targets) != 2:
            return False
        join = self._arm_end(branch.targets[0])
        if join is not self._arm_end(branch.targets[1]):
            return False
        diamond = Diamond(block, join)
        if diamond.cost(SPECULATION_BUDGET) > SPECULATION_BUDGET:
            return False
        diamond.flatten()
        for side in diamond.sides:
            self._forget_pred(join, side)
        self.preds[join.index].append(block)
        self.changed = True
        return True
