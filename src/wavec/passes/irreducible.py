"""Makes a function reducible: a cycle with several entries gets one header that dispatches to them.

Every edge into an entry is sent to the new header, with a selector that names the entry. No block is cloned, and
every definition still dominates its uses; only the entries' phis must move.
"""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.builder import Builder, int_constant, undef
from wavec.ir.types import I32
from wavec.ir.values import Block, Function, Value
from wavec.passes.edges import add_entry, make_unconditional, phis, retarget


def fix_irreducible(function: Function) -> None:
    """The function must have no switch and no unreachable block."""
    graph = _Cycles(function)
    regions = [function.blocks.copy()]
    while regions:
        for cycle in graph.find(regions.pop()):
            entries = graph.entries(cycle)
            if len(entries) > 1:
                graph.dispatch(entries)
                regions.append(cycle)
            else:
                regions.append([block for block in cycle if block is not entries[0]])


class _Cycles:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.preds: dict[Block, list[Block]] = {block: [] for block in function.blocks}
        for block in function.blocks:
            for successor in block.successors():
                self.preds[successor].append(block)

    def find(self, region: list[Block]) -> list[list[Block]]:
        """The strongly connected components of more than one block (Kosaraju)."""
        unvisited = set(region)
        finished: list[Block] = []
        work = [(block, False) for block in reversed(region)]
        while work:
            block, leaving = work.pop()
            if leaving:
                finished.append(block)
            elif block in unvisited:
                unvisited.remove(block)
                work.append((block, True))
                for successor in block.successors():
                    work.append((successor, False))
        unplaced = set(region)
        cycles: list[list[Block]] = []
        for root in reversed(finished):
            if root in unplaced:
                unplaced.remove(root)
                members = [root]
                for member in members:
                    for pred in self.preds[member]:
                        if pred in unplaced:
                            unplaced.remove(pred)
                            members.append(pred)
                if len(members) > 1:
                    cycles.append(members)
        return cycles

    def entries(self, cycle: list[Block]) -> list[Block]:
        members = set(cycle)
        return [block for block in cycle if not members.issuperset(self.preds[block])]

    def dispatch(self, entries: list[Block]) -> None:
        header = Block()
        builder = Builder(header.instructions, entries[0].instructions[0].position)
        numbers: dict[Block, Value] = {entry: int_constant(I32, number) for number, entry in enumerate(entries)}
        sources = list({pred: None for entry in entries for pred in self.preds[entry]})
        for entry in entries:
            for phi in phis(entry):
                known = dict(zip(phi.targets, phi.operands))
                phi.operands = [known.get(source, undef(phi.type)) for source in sources]
                phi.targets = sources.copy()
                header.instructions.append(entry.instructions.pop(0))
        selector = builder.phi(I32, [], [])
        for source in sources:
            add_entry(selector, source, _redirect(source, numbers, header))
        self.preds[header] = sources
        self._branch(header, selector, entries, 0, len(entries))

    def _branch(self, block: Block, selector: Value, entries: list[Block], start: int, end: int) -> None:
        """End a new block with a binary search among `entries[start:end]`."""
        self.function.blocks.append(block)
        middle = (start + end) // 2
        sides: list[Block] = []
        for low, high in ((start, middle), (middle, end)):
            side = entries[low]
            if high - low > 1:
                side = Block()
                self._branch(side, selector, entries, low, high)
            self.preds[side] = [block]
            sides.append(side)
        builder = Builder(block.instructions, entries[start].instructions[0].position)
        builder.cond_br(builder.icmp(ops.ULT, selector, int_constant(I32, middle)), sides[0], sides[1])


def _redirect(source: Block, numbers: dict[Block, Value], header: Block) -> Value:
    """Send the block's edges into the cycle to `header`; return the number of the entry that was meant."""
    meant = [target for target in source.successors() if target in numbers]
    if len(meant) == 1:
        retarget(source, meant[0], header)
        return numbers[meant[0]]
    branch = source.instructions.pop()
    chosen = Builder(source.instructions, branch.position).select(
        branch.operands[0], numbers[meant[0]], numbers[meant[1]]
    )
    source.instructions.append(branch)
    make_unconditional(source, header)
    return chosen
