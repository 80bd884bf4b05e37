"""The natural loops of a reducible graph, found innermost first with union-find (Tarjan 1974)."""

from __future__ import annotations

from wavec.ir.cfg import Dominators


class Loop:
    def __init__(self, header: int, latches: list[int]) -> None:
        self.header = header
        self.latches = latches  # the nodes that branch back to the header
        self.parent: Loop | None = None
        self.depth = 1  # 1 for an outermost loop
        self.index = 0  # place in `LoopNest.loops`
        self.size = 1  # loops in this one, itself included; they follow it in `LoopNest.loops`

    def contains(self, other: Loop | None) -> bool:
        """Whether `other` is this loop or lies inside it."""
        return other is not None and self.index <= other.index < self.index + self.size


class LoopNest:
    def __init__(self, succs: list[list[int]], dominators: Dominators) -> None:
        self.loops: list[Loop] = []  # outer before inner
        self.loop_of: list[Loop | None] = [None] * len(succs)  # the innermost loop of each node
        if not any(dominators.dominates(target, node) for node in dominators.order for target in succs[node]):
            return
        preds: list[list[int]] = [[] for _ in succs]
        for node in dominators.order:
            for successor in succs[node]:
                preds[successor].append(node)
        leaders = list(range(len(succs)))
        inner_first: list[Loop] = []
        for header in reversed(dominators.order):
            latches: list[int] = []
            for pred in preds[header]:
                if dominators.dominates(header, pred) and (not latches or latches[-1] != pred):
                    latches.append(pred)
            if latches:
                loop = Loop(header, latches)
                self._collect_body(loop, preds, leaders)
                inner_first.append(loop)
        self._number(inner_first)

    def _collect_body(self, loop: Loop, preds: list[list[int]], leaders: list[int]) -> None:
        """Walk back from the latches; a loop found earlier is stepped over as its header."""
        self.loop_of[loop.header] = loop
        work = loop.latches.copy()
        while work:
            node = find_leader(leaders, work.pop())
            if node == loop.header:
                continue
            leaders[node] = loop.header
            inner = self.loop_of[node]
            if inner is None:
                self.loop_of[node] = loop
            else:
                inner.parent = loop
                loop.size += inner.size
            work.extend(preds[node])

    def _number(self, inner_first: list[Loop]) -> None:
        self.loops = inner_first.copy()
        next_child = [0] * len(inner_first)
        next_outermost = 0
        for loop in reversed(inner_first):
            parent = loop.parent
            if parent is None:
                loop.index = next_outermost
                next_outermost += loop.size
            else:
                loop.depth = parent.depth + 1
                loop.index = next_child[parent.index]
                next_child[parent.index] += loop.size
            next_child[loop.index] = loop.index + 1
            self.loops[loop.index] = loop


def find_leader(leaders: list[int], node: int) -> int:
    """The root of a union-find tree, with path halving."""
    while leaders[node] != node:
        leaders[node] = leaders[leaders[node]]
        node = leaders[node]
    return node
