"""Turns a branch round one load or store into a guard on that access.

Front ends mask every element of a ragged tile this way. As one block, the accesses can be in flight together.
A guarded access has its condition as a further operand; after that, a load may have the value for the other lanes.
That is no longer LLVM's IR, so only the code generator sees it.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.uniformity import Uniformity
from wavec.ir import ops, types
from wavec.ir.builder import Builder, int_constant
from wavec.ir.values import Block, Function, Instruction, Value, is_undefined, resolve
from wavec.passes.edges import incoming, move_outgoing_edges, phis, place_of
from wavec.passes.if_conversion import Diamond

_BUDGET: Final = 10  # instructions that then run for every lane; most are the address


def guard_accesses(function: Function, uniformity: Uniformity) -> bool:
    """If it returns True, the uniformity is out of date."""
    pred_counts = uniformity.flow.pred_count
    changed = False
    for block in uniformity.blocks:
        in_row = False
        while block.instructions:
            diamond = _triangle(block, uniformity)
            if diamond is None:
                break
            # A uniform branch is cheaper than a guard, but it would keep its neighbours apart.
            in_row = in_row or uniformity.divergent[block.instructions[-1].id] or _leads_to_another(diamond, uniformity)
            if not in_row or not _guard(diamond, uniformity):
                break
            changed = True
            join = diamond.join
            diamond.flatten()
            pred_counts[uniformity.place[join.index]] -= 1
            if pred_counts[uniformity.place[join.index]] == 1:
                _absorb(block, join)
    if changed:
        function.blocks = [block for block in function.blocks if block.instructions]
        function.apply_replacements()
    return changed


def _triangle(block: Block, uniformity: Uniformity) -> Diamond | None:
    branch = block.instructions[-1]
    if len(branch.targets) == 2:
        for side, arm in enumerate(branch.targets):
            ends = arm.successors()
            if len(ends) == 1 and ends[0] is branch.targets[1 - side]:
                is_private = uniformity.flow.pred_count[uniformity.place[arm.index]] == 1
                return Diamond(block, ends[0]) if is_private else None
    return None


def _leads_to_another(diamond: Diamond, uniformity: Uniformity) -> bool:
    following = _triangle(diamond.join, uniformity)
    return following is not None and _access_to_guard(following, uniformity) is not None


def _guard(diamond: Diamond, uniformity: Uniformity) -> bool:
    arm = diamond.arms[0]
    access = _access_to_guard(diamond, uniformity)
    if access is None:
        return False
    block = diamond.block
    condition = block.instructions[-1].operands[0]
    if diamond.sides[0] is block:
        made: list[Instruction] = []
        condition = Builder(made, access.position).binary(ops.XOR, condition, int_constant(types.I1, 1))
        arm.instructions[:0] = made
    access.operands.append(condition)
    for phi in phis(diamond.join):
        if incoming(phi, arm) is access:
            _give_default(access, incoming(phi, block))
            phi.operands[place_of(phi.targets, block)] = access
            break
    return True


def _access_to_guard(diamond: Diamond, uniformity: Uniformity) -> Instruction | None:
    for access in diamond.arms[0].instructions:
        if access.op == ops.LOAD or access.op == ops.STORE:
            return access if _can_guard(access, uniformity) and diamond.cost(_BUDGET, access) <= _BUDGET else None
    return None


def _can_guard(access: Instruction, uniformity: Uniformity) -> bool:
    if access.op == ops.LOAD and not uniformity.divergent[access.id]:  # it is better left to the scalar unit
        return False
    type = access.type if access.op == ops.LOAD else access.operands[0].type
    return access.is_plain() and type.kind < types.ARRAY and type.store_size <= 16


def _give_default(load: Instruction, value: Value) -> None:
    load.metadata = [entry for entry in load.metadata if entry[0] != "range"]
    if not is_undefined(value):
        load.operands.append(value)


def _absorb(block: Block, join: Block) -> None:
    block.instructions.pop()
    for instruction in join.instructions:
        if instruction.op == ops.PHI:
            instruction.replacement = resolve(instruction.operands[0])
        block.instructions.append(instruction)
    join.instructions = []
    move_outgoing_edges(join, block)
