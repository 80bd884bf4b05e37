"""The compiler's own sinking: moves an instruction down to its users where no more registers stay alive for it.

Offsets, modifiers and extracts need no moving here, since the code generator folds them across blocks.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import LoopNest
from wavec.ir import ops
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.values import Function, Instruction

_UNUSED: Final = -1
_SCATTERED: Final = -2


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
        for instruction in reversed(block.instructions):
            op = instruction.op
            if op == ops.PHI:
                break
            home = wanted[instruction.id]
            may_move = ops.ADD <= op < ops.PHI and home >= 0 and home != index and loop_of[home] is loop_of[index]
            if may_move and _frees_registers(instruction, home, wanted, dominators):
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


def _frees_registers(instruction: Instruction, home: int, wanted: list[int], dominators: Dominators) -> bool:
    """Whether the result is at least as large as the operands that would have to live longer."""
    if instruction.op == ops.GETELEMENTPTR:  # neighbouring addresses share one sum, which siblings would each repeat
        return False
    bits = instruction.type.bits
    for operand in instruction.operands:
        if operand.op > ops.ARGUMENT and operand.id >= 0:
            used_in = wanted[operand.id]
            if used_in < 0 or not dominators.dominates(home, used_in):
                bits -= operand.type.bits or 8 * operand.type.size
    return bits >= 0
