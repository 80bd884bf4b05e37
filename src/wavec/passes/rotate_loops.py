"""Moves a loop's test from its top to its bottom, with a copy before the loop. That saves a branch per trip."""

from __future__ import annotations

from typing import Final

from wavec.analysis.loops import Loop
from wavec.ir import ops
from wavec.ir.builder import Builder
from wavec.ir.values import Block, Function, Instruction
from wavec.passes.cloning import Cloner
from wavec.passes.edges import add_entry, incoming, phis, place_of, remove_entry, retarget
from wavec.passes.loop_forms import Loops
from wavec.passes.ssa import Definitions

_LONGEST_TEST: Final = 16


def rotate_loops(function: Function) -> bool:
    """Needs `normalise_cfg` before, and after if it returns True."""
    loops = Loops(function)
    chosen = [loop for loop in loops.nest.loops if _is_tested_first(loops, loop)]
    if not chosen:
        return False
    definitions = Definitions()
    guards = {loops.header(loop): _rotate(loops, loop, definitions) for loop in chosen}
    function.blocks = []
    for block in loops.blocks:
        if block in guards:
            function.blocks.append(guards[block])
        function.blocks.append(block)
    definitions.repair(function)
    return True


def _is_tested_first(loops: Loops, loop: Loop) -> bool:
    header = loops.header(loop)
    if not loops.leaves(loop, header) or loops.leaves(loop, loops.latch(loop)):
        return False
    test = header.instructions[len(phis(header)) :]
    return len(test) <= _LONGEST_TEST and all(step.op != ops.CALL and step.op != ops.ALLOCA for step in test)


def _rotate(loops: Loops, loop: Loop, definitions: Definitions) -> Block:
    header, preheader = loops.header(loop), loops.preheader(loop)
    _step_at_the_latch(header, loops.latch(loop))
    cloner = Cloner()
    for phi in phis(header):
        cloner.values[phi.id] = remove_entry(phi, preheader)
    guard = cloner.clone([header])[0]
    retarget(preheader, header, guard)
    for successor in header.successors():
        for phi in phis(successor):
            add_entry(phi, guard, cloner.value(incoming(phi, header)))
    for instruction in header.instructions[:-1]:
        definitions.add(instruction, guard, cloner.value(instruction))
        definitions.add(instruction, header, instruction)
    header.instructions[-1].metadata = loops.latch(loop).instructions[-1].metadata  # the new latch
    return guard


def _step_at_the_latch(header: Block, latch: Block) -> None:
    """A counter that is stepped before the test would otherwise be carried twice: as it is, and stepped."""
    branch = latch.instructions.pop()
    for phi in phis(header):
        step = incoming(phi, latch)
        if isinstance(step, Instruction) and step.block is header and step.op == ops.ADD and step.operands[0] is phi:
            again = Builder(latch.instructions, step.position).binary(ops.ADD, phi, step.operands[1], step.flags)
            phi.operands[place_of(phi.targets, latch)] = again
    latch.instructions.append(branch)
