"""Finds how often a loop's body runs, where a counter with constant bounds decides that at the latch."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.predicates import inverse_predicate
from wavec.ir.values import Block, Constant, Instruction, Value
from wavec.passes.edges import incoming
from wavec.passes.fold import compare, evaluate

_MOST_SIMULATED: Final = 64


def count_trips(preheader: Block, header: Block, latch: Block) -> int:
    """0 if unknown. A counter that provably does not wrap is marked so. Constants must be on the right."""
    branch = latch.instructions[-1]
    test = branch.operands[0] if branch.operands else branch
    if not isinstance(test, Instruction) or test.op != ops.ICMP:
        return 0
    tested, bound = test.operands[0], test.operands[1]
    if not isinstance(tested, Instruction) or not isinstance(bound, Constant) or bound.op != ops.CONST_INT:
        return 0
    counter = tested if tested.op == ops.PHI or not tested.operands else tested.operands[0]
    if not isinstance(counter, Instruction) or counter.op != ops.PHI or counter.block is not header:
        return 0
    start, step = incoming(counter, preheader), incoming(counter, latch)
    if not isinstance(start, Constant) or not isinstance(step, Instruction) or not _steps(step, counter):
        return 0
    if tested is not counter and tested is not step:
        return 0
    predicate = int(test.predicate) if branch.targets[0] is header else inverse_predicate(test.predicate)
    amount = step.operands[1]
    assert isinstance(amount, Constant)
    if step.op == ops.ADD:
        first = start.signed() + (amount.signed() if tested is step else 0)
        trips = _count_linear(first, amount.signed(), predicate, bound)
        if trips:
            last = start.signed() + trips * amount.signed()
            if amount.signed() > 0 and start.signed() >= 0 and last < 1 << (start.type.bits - 1):
                step.flags |= ops.NSW | ops.NUW
            return trips
    value = start.bits
    for trip in range(1, _MOST_SIMULATED + 1):
        following = evaluate(step.op, value, amount.bits, start.type.bits)
        if following < 0:
            break
        if not compare(predicate, following if tested is step else value, bound.bits, start.type.bits):
            return trip
        value = following
    return 0


def _steps(step: Instruction, counter: Value) -> bool:
    return ops.ADD <= step.op <= ops.XOR and step.operands[0] is counter and step.operands[1].op == ops.CONST_INT


def _count_linear(first: int, amount: int, predicate: int, bound: Constant) -> int:
    """The test changes its answer where the counter meets the bound, if the counter stays non-negative till then."""
    width = bound.type.bits
    if amount == 0 or first < 0 or bound.signed() < 0 or not compare(predicate, first, bound.bits, width):
        return 0
    near = max((bound.bits - first) // amount, 0)
    for steps in (near, near + 1):
        value = first + steps * amount
        if 0 <= value < 1 << (width - 1) and not compare(predicate, value, bound.bits, width):
            return steps + 1
    return 0
