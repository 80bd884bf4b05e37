"""Reorders a block for fewer live VGPRs, where it needs more than the best occupancy allows.

It schedules from the bottom up, so that a value is made as late as it can be. While there is room it keeps the
original order, which is usually the one that the author meant.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.dependences import Unit, build_units, is_boundary
from wavec.codegen.liveness import LIVE_OUT, mark_last_uses, pressures
from wavec.codegen.machine import VGPR, Inst, MachineBlock

_MOST_CANDIDATES: Final = 48


def reduce_pressure(block: MachineBlock, counts: list[int], enough: int) -> list[int]:
    """Returns the pressures of the order that it leaves."""
    original = block.insts
    mark_last_uses(block, 0)
    backwards: list[Inst] = []
    end = len(original)
    for start in range(end - 1, -2, -1):
        if start < 0 or is_boundary(original[start]):
            _reorder(build_units(original, start + 1, end), backwards)
            if start >= 0:
                _place(original[start], backwards)
            end = start
    backwards.reverse()
    block.insts = backwards
    reordered = pressures(block, VGPR)
    if max(reordered) < max(counts):
        return reordered
    block.insts = original
    return counts


def _place(inst: Inst, backwards: list[Inst]) -> None:
    backwards.append(inst)
    for reg in inst.uses:
        if reg.bank == VGPR:
            reg.last = LIVE_OUT


def _growth(unit: Unit) -> int:
    """How many more VGPRs are alive above the unit than below it."""
    growth = -unit.vgprs
    for reg in unit.inst.uses:
        growth += reg.bank == VGPR and reg.last != LIVE_OUT
    return growth


def _reorder(units: list[Unit], backwards: list[Inst]) -> None:
    sources: list[list[Unit]] = [[] for _ in units]
    ready: list[Unit] = []  # in the original order
    for unit in units:
        unit.waiting = len(unit.users) + len(unit.followers)
        for later in unit.users + unit.followers:
            sources[later.index].append(unit)
        if unit.waiting == 0:
            ready.append(unit)
    fresh: list[Unit] = []  # made ready by the last one placed
    while ready:
        best = ready[-1]
        least = min(0, _growth(best))
        for unit in fresh + ready[-_MOST_CANDIDATES:]:
            growth = _growth(unit)
            if growth < least:
                best, least = unit, growth
        ready.remove(best)
        _place(best.inst, backwards)
        fresh = [unit for unit in fresh[-_MOST_CANDIDATES:] if unit is not best]
        for unit in sources[best.index]:
            unit.waiting -= 1
            if unit.waiting == 0:
                at = len(ready)
                while at and ready[at - 1].index > unit.index:
                    at -= 1
                ready.insert(at, unit)
                fresh.append(unit)
