"""Keeps phis right while edges move."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.values import Block, Constant, Instruction, Value, resolve


def phis(block: Block) -> list[Instruction]:
    instructions = block.instructions
    count = 0
    while instructions[count].op == ops.PHI:
        count += 1
    return instructions[:count]


def place_of(blocks: list[Block], block: Block) -> int:
    """Like `list.index`, but by identity alone, and -1 for none."""
    for place, candidate in enumerate(blocks):
        if candidate is block:
            return place
    return -1


def incoming(phi: Instruction, pred: Block) -> Value:
    return resolve(phi.operands[place_of(phi.targets, pred)])


def add_entry(phi: Instruction, pred: Block, value: Value) -> None:
    phi.operands.append(value)
    phi.targets.append(pred)


def remove_entry(phi: Instruction, pred: Block) -> Value:
    """Remove the entry for one edge from `pred`, and return its value."""
    place = place_of(phi.targets, pred)
    phi.targets.pop(place)
    return resolve(phi.operands.pop(place))


def move_outgoing_edges(old: Block, new: Block) -> None:
    """Tell the successors of `new` that it has taken over the terminator of `old`."""
    for successor in new.successors():
        for phi in phis(successor):
            phi.targets[place_of(phi.targets, old)] = new


def retarget(block: Block, old: Block, new: Block) -> None:
    """Change the terminator only."""
    targets = block.successors()
    for place, target in enumerate(targets):
        if target is old:
            targets[place] = new


def make_unconditional(block: Block, target: Block) -> None:
    """Change the terminator only."""
    branch = block.instructions[-1]
    branch.op = ops.BR
    branch.operands = []
    branch.targets = [target]


def is_dead_end(block: Block) -> bool:
    """Whether the block does nothing but declare that it is never reached."""
    instructions = block.instructions
    return instructions[-1].op == ops.UNREACHABLE and (len(instructions) == 1 or instructions[-2].op == ops.PHI)


def same_value(a: Value, b: Value) -> bool:
    """Equal constants need not be one object."""
    if a is b:
        return True
    if a.op != b.op or a.op > ops.POISON or a.type is not b.type:
        return False
    return isinstance(a, Constant) and isinstance(b, Constant) and a.bits == b.bits


def only_value(phi: Instruction) -> Value | None:
    """The one value that a phi merges beside itself, if there is just one."""
    found: Value | None = None
    for operand in phi.operands:
        value = resolve(operand)
        if value is not phi:
            if found is not None and not same_value(found, value):
                return None
            found = value
    return found
