"""Reloads in batches. One wait then serves many loads, and neighbours in memory come back in one instruction."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import VGPR, Inst, Reg
from wavec.codegen.regalloc.file import RegisterFile
from wavec.isa.instruction import NONE

_HORIZON: Final = 48  # instructions
_SHARE: Final = 4  # a batch takes at most one register in so many


def reload_ahead(file: RegisterFile, insts: list[Inst], start: int) -> None:
    """Bring back what the next instructions need, as far as values needed later can make room."""
    wanted: list[list[Reg]] = []
    seen: set[Reg] = set()
    end = start
    while end < min(len(insts), start + _HORIZON) and len(seen) < (file.end - file.first) // _SHARE:
        inst = insts[end]
        if inst.places:
            break
        at = 0
        for size in inst.sizes:
            if size and _is_in_memory(inst.uses[at]):
                parts = inst.uses[at : at + size]
                if all(_is_in_memory(part) and part not in seen for part in parts) and len(set(parts)) == size:
                    seen.update(parts)
                    wanted.append(parts)
            at += size
        end += 1
    missing = len(seen) - file.count_free() + 2  # and room for the first results
    if file.soft_end == file.end:
        missing -= file.evict_furthest(missing, 2 * (end - start))
    while missing > 0 and wanted:
        missing -= len(wanted.pop())
    align = 2 if file.function.context.target.has("vgpr-align2") else 1
    for run in _runs(wanted):
        code = file.find(len(run), align if len(run) > 1 else 1, False)
        for index, reg in enumerate(run):
            own = code + index if code != NONE else file.find(1, 1, False) if reg.web is None or len(run) <= 4 else NONE
            if own != NONE:
                file.move(reg, own)


def _is_in_memory(reg: Reg) -> bool:
    return reg.bank == VGPR and reg.code == NONE and reg.spill is not None


def _runs(operands: list[list[Reg]]) -> list[list[Reg]]:
    """The tuples, and the single values joined where their homes follow one another; longest first."""
    runs = [parts for parts in operands if len(parts) > 1]
    by_home = {parts[0].spill: parts[0] for parts in operands if len(parts) == 1}
    followers = {home.following for home in by_home if home is not None}
    for first in by_home:
        if first not in followers:
            run: list[Reg] = []
            home = first
            while home is not None and home in by_home:
                run.append(by_home[home])
                home = home.following
            runs.append(run)
    runs.sort(key=len, reverse=True)
    return runs
