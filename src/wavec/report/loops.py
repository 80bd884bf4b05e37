"""The loops of finished machine code, with the instruction mix and the waits of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from wavec.analysis.loops import LoopNest
from wavec.codegen.machine import SCRATCH_MEMORY, Inst
from wavec.ir.cfg import Dominators
from wavec.isa import instruction as i
from wavec.isa.instruction import Instruction
from wavec.isa.table import InstructionSet
from wavec.isa.text import instruction_text
from wavec.report.facts import Loop, Place

SPILL, WAIT = "spill", "wait"
_SPILL_MOVES = {"v_writelane_b32", "v_readlane_b32", "v_accvgpr_write_b32", "v_accvgpr_read_b32"}
_HAZARD_WAITS = {"s_nop", "s_delay_alu", "s_waitcnt_depctr", "s_clause"}


def loop_nest(succs: list[list[int]]) -> LoopNest:
    return LoopNest(succs, Dominators(succs))


def kind_of(inst: Instruction) -> str:
    op = inst.op
    if isinstance(inst, Inst) and inst.position < 0:  # no IR instruction asked for it
        is_scratch = op.format > i.DS and inst.access is not None and inst.access.memory == SCRATCH_MEMORY
        if is_scratch or op.name in _SPILL_MOVES:
            return SPILL
    if op.format > i.DS:
        return "scratch" if op.format == i.SCRATCH else "memory"
    if op.format == i.DS:
        return "LDS"
    if op.format > i.SMEM:
        return "matrix" if op.flags & i.MATRIX else "vector"
    if op.format == i.SMEM:
        return "scalar memory"
    if op.name in _HAZARD_WAITS:
        return "nop and hint"
    if op.name.startswith("s_wait"):
        return WAIT
    return "barrier" if op.name.startswith("s_barrier") else "scalar"


def find_loops(
    function: str,
    isa: InstructionSet,
    blocks: Sequence[Sequence[Instruction]],
    succs: list[list[int]],
    place_of: Callable[[int], Place] = lambda block: Place(),
) -> list[Loop]:
    """The blocks are in address order, and the first is the entry."""
    nest = loop_nest(succs)
    mixes = {loop: Counter[str]() for loop in nest.loops}
    waits = {loop: Counter[str]() for loop in nest.loops}
    starts = [0]
    for block, loop in zip(blocks, nest.loop_of):
        starts.append(starts[-1] + len(block))
        if loop is not None:
            kinds = [kind_of(inst) for inst in block]
            mixes[loop].update(kinds)
            waits[loop].update(instruction_text(isa, inst) for inst, kind in zip(block, kinds) if kind == WAIT)
    for loop in reversed(nest.loops):
        if loop.parent is not None:
            mixes[loop.parent] += mixes[loop]
            waits[loop.parent] += waits[loop]
    return [
        Loop(
            function,
            loop.depth,
            starts[loop.header],
            place_of(loop.header),
            mixes[loop].total(),
            dict(mixes[loop].most_common()),
            dict(waits[loop].most_common()),
        )
        for loop in sorted(nest.loops, key=lambda loop: loop.header)
    ]
