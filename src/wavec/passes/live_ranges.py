"""The compiler's own sinking: moves an instruction down to its users where no more registers stay alive for it.

Offsets, modifiers and extracts need no moving here, since the code generator folds them across blocks.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import LoopNest
from wavec.ir import ops
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.values import Block, Function, Instruction

_UNUSED: Final = -1
_SCATTERED: Final = -2
_SPARE_BITS: Final = 8 * 32  # that each block may keep alive for longer, so that loads overlap
_SHORT_ARM: Final = 16  # instructions


def shorten_live_ranges(function: Function) -> None:
    """The graph must be reducible. Nothing moves into or out of a loop."""
    if len(function.blocks) < 3:
        return
    wanted = [_UNUSED] * function.number()  # by value: a block of its users that dominates all the others
    succs = successor_lists(function)
    dominators = Dominators(succs)
    loop_of = LoopNest(succs, dominators).loop_of
    arrivals: list[list[Instruction]] = [[] for _ in succs]
    for block in function.blocks:
        for phi in block.instructions:
            if phi.op != ops.PHI:
                break
            for place, operand in enumerate(phi.operands):
                _note_use(operand.id, phi.targets[place].index, wanted, dominators)
    for index in reversed(dominators.order):
        block = function.blocks[index]
        moved = False
        spare = _SPARE_BITS
        for instruction in reversed(block.instructions):
            op = instruction.op
            if op == ops.PHI:
                break
            home = wanted[instruction.id]
            may_move = ops.ADD <= op < ops.PHI and home >= 0 and home != index and loop_of[home] is loop_of[index]
            growth = _growth(instruction, home, wanted, dominators) if may_move else 0
            if growth > 0:
                may_move = growth <= spare and _delays_a_load(instruction, block, home)
                spare -= growth if may_move else 0
            if may_move:
                instruction.block = function.blocks[home]
                arrivals[home].append(instruction)
                moved = True
            else:
                home = index
            for operand in instruction.operands:
                # A call may read other lanes, which must then have computed the value.
                _note_use(operand.id, _SCATTERED if op == ops.CALL else home, wanted, dominators)
        if moved:
            block.instructions = [kept for kept in block.instructions if kept.block is block]
    for block in function.blocks:
        if arrivals[block.index]:
            top = 0
            while block.instructions[top].op == ops.PHI:
                top += 1
            block.instructions[top:top] = arrivals[block.index][::-1]
    function.number()


def _note_use(value: int, block: int, wanted: list[int], dominators: Dominators) -> None:
    if value < 0:
        return
    known = wanted[value]
    if known == block or known == _SCATTERED:
        return
    if known == _UNUSED or block == _SCATTERED or dominators.dominates(block, known):
        wanted[value] = block
    elif not dominators.dominates(known, block):
        wanted[value] = _SCATTERED


def _delays_a_load(instruction: Instruction, block: Block, home: int) -> bool:
    """Whether it waits for memory just before a branch round another load, and is wanted only after that."""
    if not any(isinstance(operand, Instruction) and operand.op == ops.LOAD for operand in instruction.operands):
        return False
    for arm in block.successors():
        ends = arm.successors()
        if len(ends) == 1 and ends[0].index == home and len(arm.instructions) <= _SHORT_ARM:
            return any(each.op == ops.LOAD for each in arm.instructions)
    return False


def _growth(instruction: Instruction, home: int, wanted: list[int], dominators: Dominators) -> int:
    """The bits of the operands that would have to live longer, less those of the result."""
    if instruction.op == ops.GETELEMENTPTR:  # neighbouring addresses share one sum, which siblings would each repeat
        return _SPARE_BITS + 1
    bits = instruction.type.bits
    for operand in instruction.operands:
        if operand.op > ops.ARGUMENT and operand.id >= 0:
            used_in = wanted[operand.id]
            if used_in < 0 or not dominators.dominates(home, used_in):
                bits -= operand.type.bits or 8 * operand.type.size
    return -bits
