"""Use counts, which also find the dead nodes and apply replacements."""

from __future__ import annotations

from mypy_extensions import i32

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph
from wavec.codegen.graph.nodes import Node


def resolved(node: Node) -> Node:
    while node.replacement is not None:
        node = node.replacement
    return node


def count_uses(g: Graph) -> None:
    """Afterwards a node is alive if its `visit` is `g.visits`."""
    g.visits += 1
    visit = g.visits
    work: list[Node] = []
    for block in g.blocks:
        for node in block.nodes:
            if node.op >= n.STORE or node.flags & n.KEEP:
                node.visit = visit
                node.uses = 0
                work.append(node)
    for block in g.blocks:
        if block.condition is not None:
            _use(block.condition, visit, work)
    for node in work:  # which grows meanwhile
        args = node.args
        if node.op == n.PART:
            _use(args[0], visit, work)
            args[0].uses -= 1  # which counts the uses of the first result only
            continue
        for index, arg in enumerate(args):
            if arg.replacement is not None:
                arg = resolved(arg)
                args[index] = arg
            _use(arg, visit, work)


def _use(node: Node, visit: i32, work: list[Node]) -> None:
    if node.visit == visit:
        node.uses += 1
    else:
        node.visit = visit
        node.uses = 1
        work.append(node)


def mark_whole_wave(g: Graph) -> None:
    """Flag what is computed in all lanes: everything between a set.inactive and a strict.wwm."""
    for block in g.blocks:
        for node in reversed(block.nodes):
            inside = node.flags & n.IN_WHOLE_WAVE != 0 and node.op != n.SET_INACTIVE
            if node.visit == g.visits and (inside or node.op == n.LEAVE_WHOLE_WAVE):
                for arg in node.args:
                    whole = arg.args[0] if arg.op == n.PART else arg
                    if whole.block is block and n.ADD <= whole.op <= n.SET_INACTIVE:
                        for part in whole.words():
                            part.flags |= n.IN_WHOLE_WAVE
            if node.op == n.SET_INACTIVE:
                node.flags |= n.IN_WHOLE_WAVE
