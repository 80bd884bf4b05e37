"""Gives every block the branches that its place calls for."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import MachineBlock, MachineFunction
from wavec.codegen.pseudo import remove_pseudo_instructions
from wavec.isa import instruction as i

_OPPOSITES: Final = {
    "s_cbranch_scc1": "s_cbranch_scc0",
    "s_cbranch_execz": "s_cbranch_execnz",
    "s_cbranch_execnz": "s_cbranch_execz",
}


def lay_out(function: MachineFunction) -> None:
    for block in function.blocks:
        remove_pseudo_instructions(function, block)
    for block in reversed(function.blocks):
        block.succs = [
            succ.succs[0] if _only_forwards(succ) and succ.index > block.index else succ for succ in block.succs
        ]
        if len(block.succs) == 2 and block.succs[0] is block.succs[1]:
            block.succs.pop()
            block.insts.pop()
    reached = [False] * len(function.blocks)
    work = function.blocks[:1]
    while work:
        block = work.pop()
        if not reached[block.index]:
            reached[block.index] = True
            block.preds = []
            work.extend(block.succs)
    kept = [block for block in function.blocks if reached[block.index]]
    for block in kept:
        for succ in block.succs:
            succ.preds.append(block)
    function.blocks = kept
    function.number_blocks()
    for block in kept:
        _add_branches(function, block)


def _only_forwards(block: MachineBlock) -> bool:
    return not block.insts and len(block.succs) == 1 and block.succs[0] is not block


def _add_branches(function: MachineFunction, block: MachineBlock) -> None:
    if not block.succs:
        return
    other = block.succs[-1]
    if len(block.succs) == 2:
        branch = block.insts[-1]
        branch.target = block.succs[0]
        if block.succs[0].index == block.index + 1 or other.index <= block.index:  # a loop goes round in one branch
            branch.op = function.context.isa.get(_OPPOSITES[branch.op.name])
            branch.target, other = other, block.succs[0]
    if other.index == block.index + 1:
        return
    if (
        len(block.succs) == 1
        and len(other.insts) == 1
        and other.insts[0].op.name == "s_endpgm"
        and len(other.preds) > 1
    ):
        block.insts.append(function.make("s_endpgm", i.NONE))
        other.preds.remove(block)
        block.succs = []
    else:
        block.insts.append(function.make("s_branch", i.NONE))
        block.insts[-1].target = other
