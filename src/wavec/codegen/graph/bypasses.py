"""Puts the way round a loop that never runs after the loop.

The first edge into a block decides the registers of its phis. An edge that brings only constants can fill any
registers, so it should come last and leave the choice to the edge that brings the accumulators.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import Graph
from wavec.codegen.graph.nodes import NodeBlock

_LEAST_CONSTANTS: Final = 8  # for fewer, the jump over the moved block costs more than it saves


def delay_bypasses(g: Graph) -> None:
    """The last change to the graph: what it knew of blocks by their numbers no longer holds."""
    delayed: dict[NodeBlock, NodeBlock] = {}  # by the block that it now stands before
    for join in g.blocks:
        if len(join.phis) >= _LEAST_CONSTANTS and join.preds[-1].index < join.index and _starts_with_constants(join):
            bypass = _own_block(g, join.preds[0], join)
            if bypass is not None:
                delayed[join] = bypass
                join.preds = join.preds[1:] + [bypass]
                for phi in join.phis:
                    phi.args = phi.args[1:] + phi.args[:1]
    if not delayed:
        return
    moved = set(delayed.values())
    blocks: list[NodeBlock] = []
    for block in g.blocks:
        if block in delayed:
            blocks.append(delayed[block])
        if block not in moved:
            blocks.append(block)
    for index, block in enumerate(blocks):
        block.index = index
    g.blocks = blocks


def _starts_with_constants(join: NodeBlock) -> bool:
    count = 0
    for phi in join.phis:
        count += phi.vector and phi.args[0].op <= n.UNDEF and phi.args[-1].op > n.UNDEF
    return count >= _LEAST_CONSTANTS


def _dominates(g: Graph, branch: NodeBlock, join: NodeBlock) -> bool:
    """The blocks that a branch dominates must stay side by side, for the exec masks rely on that."""
    for block in g.blocks[branch.index + 1 : join.index + 1]:
        for pred in block.preds:
            if pred.index < branch.index:
                return False
    return True


def _own_block(g: Graph, first: NodeBlock, join: NodeBlock) -> NodeBlock | None:
    """A block that lies only on the way from a uniform branch to the join, made if need be."""
    if first.preheader is not join.preheader or first.divergent:
        return None
    if len(first.succs) == 1:
        branch = first.preds[0] if len(first.preds) == 1 else first
        is_side = len(branch.succs) == 2 and not branch.divergent and branch.preheader is join.preheader
        return first if is_side and _dominates(g, branch, join) else None
    if not _dominates(g, first, join):
        return None
    middle = NodeBlock(first.index)
    middle.preds, middle.succs, middle.preheader = [first], [join], join.preheader
    first.succs[first.succs.index(join)] = middle
    return middle
