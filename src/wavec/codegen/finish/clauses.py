"""s_clause, which keeps other waves from cutting into a run of loads that are likely to share cache lines."""

from __future__ import annotations

from typing import Final

from wavec.codegen.finish.roles import VMEM, make
from wavec.codegen.machine import Inst, MachineFunction
from wavec.isa.instruction import LOADS, STORES

_SHORTEST: Final = 4  # a shorter run gains less than the instruction costs
_LONGEST: Final = 32


def _is_load(inst: Inst) -> bool:
    return inst.role & VMEM != 0 and inst.op.flags & (LOADS | STORES) == LOADS


def _same_stream(one: Inst, other: Inst) -> bool:
    """Whether the two have their base in the same registers."""
    return one.op.format == other.op.format and one.src2 == other.src2 and (one.src2 >= 0 or one.src0 == other.src0)


def form_clauses(function: MachineFunction) -> None:
    context = function.context
    # Under XNACK a clause is replayed as a whole, which nothing here checks for.
    if context.target.generation < 10 or context.target.has("xnack") or context.options.opt_level == 0:
        return
    for block in function.blocks:
        out: list[Inst] = []
        run = 0
        for inst in block.insts:
            if not _is_load(inst):
                run = 0
            elif 0 < run < _LONGEST and _same_stream(out[-1], inst):
                run += 1
                if run == _SHORTEST:
                    out.insert(len(out) - run + 1, make(context.isa, "s_clause"))
                if run >= _SHORTEST:
                    out[-run].offset = run - 1
            else:
                run = 1
            out.append(inst)
        block.insts = out
