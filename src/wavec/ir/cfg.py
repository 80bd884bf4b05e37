"""Orders and dominators of a graph whose nodes are dense ints, with node 0 as its entry."""

from __future__ import annotations

from wavec.ir.values import Function


def successor_lists(function: Function) -> list[list[int]]:
    """The function's graph by `Block.index`. An edge appears once for each time the terminator names it."""
    return [[target.index for target in block.instructions[-1].targets] for block in function.blocks]


def predecessors(succs: list[list[int]]) -> list[list[int]]:
    preds: list[list[int]] = [[] for _ in range(len(succs))]
    for node, targets in enumerate(succs):
        for target in targets:
            preds[target].append(node)
    return preds


class _DepthFirst:
    """A depth-first walk from node 0 that tries successors in their order."""

    def __init__(self, succs: list[list[int]]) -> None:
        count = len(succs)
        number = [-1] * count
        parent = [-1] * count
        preorder: list[int] = []
        postorder: list[int] = []
        tried = [0] * count
        node = -1
        if count:
            node = 0
            number[0] = 0
            preorder.append(0)
        while node >= 0:
            targets = succs[node]
            edge = tried[node]
            if edge == len(targets):
                postorder.append(node)
                node = parent[node]
                continue
            tried[node] = edge + 1
            target = targets[edge]
            if number[target] < 0:
                number[target] = len(preorder)
                preorder.append(target)
                parent[target] = node
                node = target
        self.number = number  # place in `preorder`; -1 if unreachable
        self.parent = parent
        self.preorder = preorder
        self.postorder = postorder


def reverse_postorder(succs: list[list[int]]) -> list[int]:
    """The reachable nodes, each before its successors but along back edges."""
    order = _DepthFirst(succs).postorder
    order.reverse()
    return order


def _immediate_dominators(succs: list[list[int]], walk: _DepthFirst) -> list[int]:
    """Lengauer and Tarjan's algorithm with path compression. It works on preorder numbers."""
    preds = predecessors(succs)
    number = walk.number
    count = len(walk.preorder)
    semi = list(range(count))
    best = semi.copy()  # the node of least semidominator on the compressed path above each node
    ancestor = [-1] * count
    dominator = [0] * count
    first_waiting = [-1] * count  # linked lists of the nodes that share a semidominator
    next_waiting = [-1] * count
    path: list[int] = []
    for current in range(count - 1, 0, -1):
        node = walk.preorder[current]
        parent = number[walk.parent[node]]
        least = parent
        for pred in preds[node]:
            if number[pred] >= 0:
                least = min(least, semi[_evaluate(number[pred], ancestor, best, semi, path)])
        semi[current] = least
        next_waiting[current] = first_waiting[least]
        first_waiting[least] = current
        ancestor[current] = parent
        waiting = first_waiting[parent]
        first_waiting[parent] = -1
        while waiting >= 0:
            lowest = _evaluate(waiting, ancestor, best, semi, path)
            dominator[waiting] = lowest if semi[lowest] < semi[waiting] else parent
            waiting = next_waiting[waiting]
    idom = [-1] * len(succs)
    for current in range(1, count):
        if dominator[current] != semi[current]:
            dominator[current] = dominator[dominator[current]]
        idom[walk.preorder[current]] = walk.preorder[dominator[current]]
    return idom


def _evaluate(start: int, ancestor: list[int], best: list[int], semi: list[int], path: list[int]) -> int:
    node = start
    while ancestor[node] >= 0 and ancestor[ancestor[node]] >= 0:
        path.append(node)
        node = ancestor[node]
    while path:
        node = path.pop()
        above = ancestor[node]
        if semi[best[above]] < semi[best[node]]:
            best[node] = best[above]
        ancestor[node] = ancestor[above]
    return best[start]


class Dominators:
    def __init__(self, succs: list[list[int]]) -> None:
        count = len(succs)
        walk = _DepthFirst(succs)
        idom = _immediate_dominators(succs, walk)
        size = [1] * count
        for node in walk.postorder:
            if idom[node] >= 0:
                size[idom[node]] += size[node]
        order = walk.postorder
        order.reverse()
        children: list[list[int]] = [[] for _ in range(count)]
        start = [-1] * count
        end = [-1] * count
        for node in order:
            parent = idom[node]
            first = 0
            if parent >= 0:
                children[parent].append(node)
                first = end[parent]
                end[parent] = first + size[node]
            start[node] = first
            end[node] = first + 1
        self.order = order  # reverse postorder of the reachable nodes
        self.idom = idom  # -1 for the entry and for unreachable nodes
        self.children = children  # each list in reverse postorder
        self._start = start  # each subtree is an interval of the tree's preorder
        self._end = end

    def is_reachable(self, node: int) -> bool:
        return self._start[node] >= 0

    def dominates(self, a: int, b: int) -> bool:
        """Whether every path from the entry to `b` passes `a`. False if either is unreachable."""
        return self._start[a] <= self._start[b] < self._end[a]
