"""Moves a computation down to the block that needs it, where that shortens the lives of registers.

Nothing moves into a loop. Paths that do not need the value are also spared the work.
"""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph
from wavec.codegen.graph.nodes import Node, NodeBlock


def sink(g: Graph) -> None:
    """Needs use counts."""
    blocks = g.blocks
    by_source = {block.source_index: block.index for block in blocks}
    dominators = [by_source.get(g.dominators.idom[block.source_index], 0) for block in blocks]
    needed_in = [-1] * g.count  # the closest block that dominates all uses
    arrivals: list[list[Node]] = [[] for _ in blocks]
    for block in blocks:
        for phi in block.phis:
            if phi.visit == g.visits:
                for at, arg in enumerate(phi.args):
                    _need(arg, block.preds[at].index, needed_in, dominators)
    for block in reversed(blocks):
        if block.condition is not None:
            _need(block.condition, block.index, needed_in, dominators)
        kept: list[Node] = []
        for node in reversed(block.nodes):
            if node.visit != g.visits:
                continue
            home = block
            if needed_in[node.id] > block.index and _is_worth_moving(node):
                home = _outside_loops(blocks[needed_in[node.id]], block)
                for word in node.words():
                    word.block = home
            (kept if home is block else arrivals[home.index]).append(node)
            for arg in node.args:
                _need(arg, home.index, needed_in, dominators)
        block.nodes = kept
    for block in blocks:
        block.nodes.extend(arrivals[block.index])
        block.nodes.reverse()


def _need(node: Node, block: int, needed_in: list[int], dominators: list[int]) -> None:
    id = node.args[0].id if node.op == n.PART else node.id
    other = needed_in[id]
    if other >= 0 and node.op >= n.PART:
        while other != block:
            block, other = min(block, other), dominators[max(block, other)]
    needed_in[id] = block


def _outside_loops(block: NodeBlock, origin: NodeBlock) -> NodeBlock:
    while block.preheader is not None and block.preheader.index >= origin.index:
        block = block.preheader
    return block


def _is_worth_moving(node: Node) -> bool:
    """It must not keep more VGPRs alive than it frees. An operand with other uses is taken to be alive anyway."""
    if not n.FRAME <= node.op <= n.NATIVE or node.flags & (n.CONVERGENT | n.IN_WHOLE_WAVE):
        return False
    room = 0 if node.condition or not node.vector else max(1, len(node.parts))
    shared = 0
    for arg in node.args:
        if arg.vector and not arg.condition:
            if arg.uses == 1:
                room -= 1
            else:
                shared += 1
    return room >= 0 and shared <= 2
