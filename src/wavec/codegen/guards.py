"""Narrows EXEC round the memory instructions that have a guard. Neighbours share one saved mask."""

from __future__ import annotations

from wavec.codegen.machine import NO_REGS, Inst, Reg
from wavec.codegen.masks import Masks, depends_on_exec


def apply_guards(masks: Masks, insts: list[Inst]) -> list[Inst]:
    out: list[Inst] = []
    saved = applied = NO_REGS
    for inst in insts:
        if inst.guarded:
            guard = _take_guard(inst)
            if not saved:
                saved = masks.emit(out, "s_and_saveexec", masks.new_mask(), guard)
            elif guard[0] is not applied[0]:
                masks.emit(out, "s_and", masks.exec, saved, guard)
            applied = guard
        elif saved and depends_on_exec(inst):
            if inst.op.name != "s_endpgm":
                masks.emit(out, "s_mov", masks.exec, saved)
            saved = NO_REGS
        out.append(inst)
    if saved:
        masks.emit(out, "s_mov", masks.exec, saved)
    return out


def _take_guard(inst: Inst) -> list[Reg]:
    """It follows the four operands of the encoding."""
    start = sum(inst.sizes[:4])
    end = start + inst.sizes[4]
    guard = inst.uses[start:end]
    del inst.uses[start:end]
    inst.sizes[4] = 0
    inst.guarded = False
    return guard
