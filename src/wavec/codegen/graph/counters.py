"""A scalar counter that only ends its loop counts up to zero instead, so that its addition's carry is the test."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, SIGN, WORD, Node, NodeBlock, trailing_zeros
from wavec.codegen.graph.words import Words
from wavec.ir import ops


def count_to_zero(g: Words) -> None:
    """Needs use counts, and keeps them."""
    for latch in g.blocks:
        test = latch.condition
        if test is not None and test.op == n.ICMP and test.uses == 1 and not (test.vector or latch.divergent):
            header = min(latch.succs[0].index, latch.succs[1].index)
            if header <= latch.index and len(g.blocks[header].preds) == 2:
                _convert(g, g.blocks[header], latch, test)


def _convert(g: Words, header: NodeBlock, latch: NodeBlock, test: Node) -> None:
    tested, bound = test.args[0], test.args[1]
    if test.value <= ops.NE and tested.block.index < header.index:
        tested, bound = bound, tested
    phi = tested.args[0] if tested.op == n.ADD else tested
    if phi.op != n.PHI or phi.block is not header or bound.block.index >= header.index or phi.args[0].vector:
        return
    start, step = phi.args[0], phi.args[1]
    if step.op != n.ADD or step.args[0] is not phi or step.args[1].op != CONST or phi.uses + step.uses != 3:
        return
    if tested is not phi and tested is not step:
        return
    amount = n.signed(step.args[1].value)
    size = abs(amount)
    repeats_if_true = latch.succs[0] is header
    g.forget()
    g.block = header.preds[0]
    made = len(g.block.nodes)
    if test.value == (ops.NE if repeats_if_true else ops.EQ):
        if size & (size - 1) or 1 << min(trailing_zeros(start), trailing_zeros(bound)) < size:
            return  # it could step over zero
        distance = g.sub(start, bound) if amount > 0 else g.sub(bound, start)
        first = distance if tested is step else g.sub(distance, g.const(size))
    elif repeats_if_true and (test.value == ops.ULT or test.value == ops.SLT) and tested is step:
        if start.op != CONST or bound.op != CONST or amount < 0 or not start.value < bound.value < SIGN - amount:
            return
        first, size = g.const((start.value - bound.value) // amount & WORD), 1
    else:
        return
    for node in g.block.nodes[made:]:  # nothing may take them for used once, or for dead
        node.visit, node.uses = g.visits, 2
        for arg in node.args:
            arg.uses += 1
    first.visit, first.uses = g.visits, first.uses + 2
    phi.args[0] = first
    step.args = [phi, g.const(size)]
    step.block = latch
    latch.condition = Node(n.CARRY, [step], latch, -1)
    if repeats_if_true:
        latch.succs.reverse()
