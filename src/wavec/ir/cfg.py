"""Orders and dominators of a graph whose nodes are dense ints, with node 0 as its entry."""

from __future__ import annotations

from librt.vecs import append, vec
from mypy_extensions import i64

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


def _numbers(count: i64, value: i64) -> vec[i64]:
    return vec[i64]([value] * count)


class _DepthFirst:
    """A depth-first walk from node 0 that tries successors in their order. It names nodes by their place in it."""

    def __init__(self, succs: list[list[int]]) -> None:
        count: i64 = len(succs)
        number = _numbers(count, -1)
        tried = _numbers(count, 0)
        nodes = _numbers(count, 0)
        parent = _numbers(count, -1)
        last_edge = _numbers(count, -1)
        edges = vec[i64](capacity=4 * count)
        postorder = vec[i64](capacity=count)
        reached = min(count, i64(1))
        here = reached - 1
        if count:
            number[0] = 0
        while here >= 0:
            targets = succs[nodes[here]]
            edge = tried[here]
            if edge == len(targets):
                postorder = append(postorder, here)
                here = parent[here]
                continue
            tried[here] = edge + 1
            target: i64 = targets[edge]
            there = number[target]
            if there < 0:
                number[target] = reached
                nodes[reached] = target
                parent[reached] = here
                here = reached
                reached += 1
            else:
                edges = append(append(edges, here), last_edge[there])
                last_edge[there] = len(edges) - 2
        self.nodes = nodes
        self.parent = parent
        self.postorder = postorder
        self.last_edge = last_edge  # the start of a linked list of the other edges into a node
        self.edges = edges  # pairs of a source and the next link

    def reverse_postorder(self) -> list[int]:
        order: list[int] = [self.nodes[number] for number in self.postorder]
        order.reverse()
        return order


def reverse_postorder(succs: list[list[int]]) -> list[int]:
    """The reachable nodes, each before its successors but along back edges."""
    return _DepthFirst(succs).reverse_postorder()


def _immediate_dominators(walk: _DepthFirst) -> vec[i64]:
    """Lengauer and Tarjan's algorithm with path compression."""
    count = len(walk.postorder)
    semi = vec[i64](range(count))
    best = semi[:]  # the node of least semidominator on the compressed path above each node
    ancestor = _numbers(count, -1)
    dominator = _numbers(count, 0)
    first_waiting = _numbers(count, -1)  # linked lists of the nodes that share a semidominator
    next_waiting = _numbers(count, -1)
    path = _numbers(count, 0)
    for current in range(count - 1, 0, -1):
        least = parent = walk.parent[current]
        edge = walk.last_edge[current]
        while edge >= 0:
            least = min(least, semi[_evaluate(walk.edges[edge], ancestor, best, semi, path)])
            edge = walk.edges[edge + 1]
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
    for current in range(1, count):
        if dominator[current] != semi[current]:
            dominator[current] = dominator[dominator[current]]
    return dominator


def _evaluate(start: i64, ancestor: vec[i64], best: vec[i64], semi: vec[i64], path: vec[i64]) -> i64:
    node = start
    depth: i64 = 0
    while ancestor[node] >= 0 and ancestor[ancestor[node]] >= 0:
        path[depth] = node
        depth += 1
        node = ancestor[node]
    while depth:
        depth -= 1
        node = path[depth]
        above = ancestor[node]
        if semi[best[above]] < semi[best[node]]:
            best[node] = best[above]
        ancestor[node] = ancestor[above]
    return best[start]


class Dominators:
    def __init__(self, succs: list[list[int]]) -> None:
        walk = _DepthFirst(succs)
        nodes = walk.nodes
        dominator = _immediate_dominators(walk)
        size = _numbers(len(dominator), 1)
        for number in range(len(dominator) - 1, 0, -1):
            size[dominator[number]] += size[number]
        idom = [-1] * len(succs)
        start = _numbers(len(succs), -1)
        end = _numbers(len(succs), -1)
        for number in range(len(dominator)):
            node = nodes[number]
            first: i64 = 0
            if number:
                parent = nodes[dominator[number]]
                idom[node] = parent
                first = end[parent]
                end[parent] = first + size[number]
            start[node] = first
            end[node] = first + 1
        self.order = walk.reverse_postorder()  # of the reachable nodes
        self.idom = idom  # -1 for the entry and for unreachable nodes
        self._start = start  # each subtree is an interval of the tree's preorder
        self._end = end
        self._children: list[list[int]] = []

    @property
    def children(self) -> list[list[int]]:
        """Each list in reverse postorder."""
        if not self._children:
            self._children = [[] for _ in self.idom]
            for node in self.order[1:]:
                self._children[self.idom[node]].append(node)
        return self._children

    def is_reachable(self, node: int) -> bool:
        return self._start[node] >= 0

    def dominates(self, a: int, b: int) -> bool:
        """Whether every path from the entry to `b` passes `a`. False if either is unreachable."""
        return self._start[a] <= self._start[b] < self._end[a]
