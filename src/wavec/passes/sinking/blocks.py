"""The few changes that LLVM's `codegenprepare` makes to the graph; its output is matched block for block."""

from __future__ import annotations

from wavec.analysis.loops import LoopNest
from wavec.ir import ops
from wavec.ir.builder import poison
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.values import Block, Constant, Function, Instruction, Value, resolve
from wavec.passes import edges


def _predecessors(function: Function) -> dict[Block, list[Block]]:
    found: dict[Block, list[Block]] = {block: [] for block in function.blocks}
    for block in function.blocks:
        for successor in block.successors():
            found[successor].append(block)
    return found


def _absorb(block: Block, successor: Block, preds: dict[Block, list[Block]]) -> None:
    phis = edges.phis(successor)
    for phi in phis:
        phi.replacement = poison(phi.type) if resolve(phi.operands[0]) is phi else phi.operands[0]
    block.instructions.pop()
    block.instructions.extend(successor.instructions[len(phis) :])
    block.name = block.name or successor.name
    edges.move_outgoing_edges(successor, block)
    for target in block.successors():
        preds[target][edges.place_of(preds[target], successor)] = block
    del preds[successor]


def merge_straight_lines(function: Function) -> None:
    preds = _predecessors(function)
    for block in function.blocks:
        while block in preds and block.instructions[-1].op == ops.BR and len(block.successors()) == 1:
            successor = block.successors()[0]
            if len(preds[successor]) > 1 or successor is block:
                break
            _absorb(block, successor, preds)
    function.blocks = [block for block in function.blocks if block in preds]
    function.apply_replacements()


def _preheaders(function: Function, preds: dict[Block, list[Block]]) -> set[Block]:
    succs = successor_lists(function)
    found: set[Block] = set()
    for loop in LoopNest(succs, Dominators(succs)).loops:
        outside = [pred for pred in preds[function.blocks[loop.header]] if pred.index not in loop.latches]
        if len(outside) == 1:
            found.add(outside[0])
    return found


def _value_from(phi: Instruction, block: Block, pred: Block) -> Value:
    """What a phi receives from `pred` by way of `block`."""
    value = edges.incoming(phi, block)
    return edges.incoming(value, pred) if isinstance(value, Instruction) and value in edges.phis(block) else value


def _can_bypass(block: Block, target: Block, preds: list[Block], use_counts: dict[Value, int]) -> bool:
    for own in edges.phis(block):
        if use_counts.get(own, 0) != sum([edges.incoming(phi, block) is own for phi in edges.phis(target)]):
            return False
    for pred in preds:
        if edges.place_of(pred.successors(), target) >= 0:
            for phi in edges.phis(target):
                if not edges.same_value(edges.incoming(phi, pred), _value_from(phi, block, pred)):
                    return False
    return True


def bypass_empty_blocks(function: Function) -> bool:
    """Remove blocks that only pass control on, but for those that give copies a cheaper place to stand."""
    function.number()
    preds = _predecessors(function)
    preheaders = _preheaders(function, preds)
    use_counts: dict[Value, int] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            for operand in instruction.operands:
                if operand.op == ops.PHI:
                    use_counts[operand] = use_counts.get(operand, 0) + 1
    for block in function.blocks[1:]:
        last = block.instructions[-1]
        if block not in preds or last.op != ops.BR or last.operands or last.targets[0] is block:
            continue
        target = last.targets[0]
        sources = preds[block]
        if len(edges.phis(block)) + 1 < len(block.instructions) or not _can_bypass(block, target, sources, use_counts):
            continue
        ways = len(sources[0].successors()) if len(sources) == 1 else 0
        if (block in preheaders and ways != 1) or (ways > 2 and edges.phis(target)):
            continue
        if len(preds[target]) == 1:
            _absorb(block, target, preds)
            continue
        for phi in edges.phis(target):
            for pred in reversed(sources):
                value = _value_from(phi, block, pred)
                use_counts[value] = use_counts.get(value, 0) + 1
                edges.add_entry(phi, pred, value)
            removed = edges.remove_entry(phi, block)
            use_counts[removed] = use_counts.get(removed, 0) - 1
        for pred in sources:
            edges.retarget(pred, block, target)
        preds[target].remove(block)
        preds[target].extend(preds.pop(block))
    return _keep(function, [block for block in function.blocks if block in preds])


def _keep(function: Function, blocks: list[Block]) -> bool:
    changed = len(blocks) < len(function.blocks)
    function.blocks = blocks
    function.apply_replacements()
    return changed


def _only_target(branch: Instruction) -> Block | None:
    """Where a conditional branch or switch always goes."""
    if all(target is branch.targets[0] for target in branch.targets):
        return branch.targets[0]
    condition = branch.operands[0]
    if not isinstance(condition, Constant) or condition.op != ops.CONST_INT:
        return None
    if branch.op == ops.BR:
        return branch.targets[1 - condition.bits]
    for place in range(1, len(branch.operands)):
        if edges.same_value(condition, branch.operands[place]):
            return branch.targets[place]
    return branch.targets[0]


def _drop_edge(block: Block, successor: Block, preds: dict[Block, list[Block]]) -> None:
    preds[successor].remove(block)
    for phi in edges.phis(successor):
        edges.remove_entry(phi, block)
        if phi.replacement is None:
            phi.replacement = edges.only_value(phi) if phi.operands else poison(phi.type)


def fold_constant_branches(function: Function, conditions: list[Value]) -> bool:
    """Also removes the blocks that this cuts off. The conditions that were dropped are added to the list."""
    preds = _predecessors(function)
    cut_off: list[Block] = []
    count = len(conditions)
    for block in function.blocks:
        branch = block.instructions[-1]
        taken = _only_target(branch) if branch.op in (ops.BR, ops.SWITCH) and branch.operands else None
        if taken is not None:
            others = branch.targets.copy()
            others.remove(taken)
            for other in others:
                _drop_edge(block, other, preds)
            cut_off.extend(others)
            conditions.append(branch.operands[0])
            edges.make_unconditional(block, taken)
            branch.metadata = [(kind, node) for kind, node in branch.metadata if kind != "prof"]
    while cut_off:
        block = cut_off.pop()
        if block in preds and not preds[block]:
            del preds[block]
            for instruction in block.instructions:
                instruction.replacement = poison(instruction.type)
            for successor in block.successors():
                _drop_edge(block, successor, preds)
                cut_off.append(successor)
    _keep(function, [block for block in function.blocks if block in preds])
    return len(conditions) > count
