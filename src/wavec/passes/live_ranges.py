"""The compiler's own sinking: moves an instruction down to its users where no more registers stay alive for it.

Offsets and modifiers need no moving here, since the code generator folds them across blocks. Of the loads
only those from LDS move: the others take so long that they are best started early.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import LoopNest
from wavec.ir import ops
from wavec.ir.cfg import Dominators, predecessors, successor_lists
from wavec.ir.types import LDS_SPACE
from wavec.ir.values import Block, Function, Instruction

_UNUSED: Final = -1
_SCATTERED: Final = -2
_SPARE_BITS: Final = 8 * 32  # that each block may keep alive for longer, so that loads overlap
_SHORT_ARM: Final = 16  # instructions
_MOST_PASSED: Final = 8  # blocks that a load moves past


def shorten_live_ranges(function: Function) -> None:
    """The graph must be reducible. Nothing moves into or out of a loop."""
    if len(function.blocks) < 3:
        return
    wanted = [_UNUSED] * function.number()  # by value: a block of its users that dominates all the others
    succs = successor_lists(function)
    dominators = Dominators(succs)
    loop_of = LoopNest(succs, dominators).loop_of
    writes = _Writes(function, succs)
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
            may_move = home >= 0 and home != index and loop_of[home] is loop_of[index]
            if may_move and not ops.ADD <= op < ops.PHI:
                may_move = _is_lds_load(instruction) and not writes.lie_between(instruction, index, home)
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
            if op == ops.CALL and not _is_matrix_product(instruction):
                home = _SCATTERED  # it may read inactive lanes, which must then have computed the value
            for operand in instruction.operands:
                _note_use(operand.id, home, wanted, dominators)
        if moved:
            block.instructions = [kept for kept in block.instructions if kept.block is block]
    for block in function.blocks:
        if arrivals[block.index]:
            top = 0
            while block.instructions[top].op == ops.PHI:
                top += 1
            block.instructions[top:top] = arrivals[block.index][::-1]
    function.number()


def _is_lds_load(instruction: Instruction) -> bool:
    return instruction.op == ops.LOAD and instruction.operands[0].type.addrspace == LDS_SPACE and instruction.is_plain()


def _is_matrix_product(call: Instruction) -> bool:
    return call.intrinsic().startswith(("amdgcn.wmma.", "amdgcn.mfma."))


class _Writes:
    """Where memory may change. Blocks are read only once a load asks."""

    def __init__(self, function: Function, succs: list[list[int]]) -> None:
        self.blocks = function.blocks
        self.succs = succs
        self.preds: list[list[int]] = []
        self.last: dict[int, int] = {}  # by block: the id of its last write, or -1

    def lie_between(self, load: Instruction, start: int, home: int) -> bool:
        """`start` dominates `home`."""
        if self._last_in(start) > load.id:
            return True
        self.preds = self.preds or predecessors(self.succs)
        passed = [home]
        for block in passed:  # which grows meanwhile
            for pred in self.preds[block]:
                if pred != start and pred not in passed:
                    if self._last_in(pred) >= 0 or len(passed) > _MOST_PASSED:
                        return True
                    passed.append(pred)
        return False

    def _last_in(self, block: int) -> int:
        if block not in self.last:
            writes = [each for each in self.blocks[block].instructions if each.may_write()]
            self.last[block] = int(writes[-1].id) if writes else -1
        return self.last[block]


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
    if instruction.op == ops.EXTRACTELEMENT and instruction.operands[1].op == ops.CONST_INT:
        return 0  # each word of a vector lives on its own
    bits = instruction.type.bits
    for operand in instruction.operands:
        if operand.op > ops.ARGUMENT and operand.id >= 0:
            used_in = wanted[operand.id]
            if used_in < 0 or not dominators.dominates(home, used_in):
                bits -= operand.type.bits or 8 * operand.type.size
    return -bits
