"""Chooses a function's occupancy step: lowers its pressure where that gains waves, then hides latency in the step."""

from __future__ import annotations

from typing import Final

from wavec.codegen.list_scheduler import FRAGMENTATION, Scheduler
from wavec.codegen.liveness import Pressures, compute_liveness
from wavec.codegen.machine import VGPR, Inst, MachineBlock, MachineFunction
from wavec.codegen.pressure import IN_STEP, ON_DEMAND, THRIFTY, reduce_pressure
from wavec.codegen.rematerialise import find_recipes, rematerialise
from wavec.target import budget

_LITTLE_ROOM: Final = 8  # VGPRs
_WORTH_A_WAVE: Final = 0.75  # of the cost


def vgprs_in_step(function: MachineFunction, needed: int) -> int:
    """The most VGPRs that allow as many waves as `needed` do."""
    context = function.context
    waves = min(context.max_waves, budget.waves_for_vgprs(context.target, needed))
    return min(context.max_vgprs, budget.vgprs_for_waves(context.target, waves))


def _lower_pressure(function: MachineFunction, reorders: bool) -> list[Pressures]:
    free = vgprs_in_step(function, 1)
    counts: list[Pressures] = []
    for block in function.blocks:
        own = Pressures(block, VGPR)
        if reorders and own.peak > free - FRAGMENTATION:
            own = reduce_pressure(block, own, THRIFTY)
        counts.append(own)
        block.pressure = own.peak
    if reorders:
        _try_order(function, counts, free - FRAGMENTATION, ON_DEMAND)
        _try_order(function, counts, free - FRAGMENTATION, IN_STEP)
    return counts


def _try_order(function: MachineFunction, counts: list[Pressures], enough: int, order: int) -> None:
    """That order hides less latency, so a block keeps it only where the function gains waves or spills less."""
    highest = sorted([(-block.pressure, block.index) for block in function.blocks if block.pressure > enough])
    tried: list[tuple[MachineBlock, list[Inst], Pressures]] = []
    peak = enough
    for _, index in highest:
        block = function.blocks[index]
        if block.pressure <= peak:
            break
        tried.append((block, block.insts, counts[index]))
        counts[index] = reduce_pressure(block, counts[index], order)
        block.pressure = counts[index].peak
        peak = max(peak, int(block.pressure))
    room = vgprs_in_step(function, peak) - FRAGMENTATION if tried else 0
    for block, insts, before in tried:
        if before.peak <= room:
            block.insts, block.pressure, counts[block.index] = insts, before.peak, before


def _recompute_addresses(function: MachineFunction, peak: int) -> bool:
    spills = peak > function.context.max_vgprs
    if not spills and peak <= vgprs_in_step(function, 1):
        return False
    recipes = find_recipes(function, not spills)
    gains_wave = vgprs_in_step(function, peak - len(recipes)) < peak
    if recipes and (spills or gains_wave):
        rematerialise(function, recipes)
        return True
    return False


def schedule(function: MachineFunction) -> None:
    reorders = function.context.options.opt_level > 0
    counts = _lower_pressure(function, reorders)
    peak = max([block.pressure for block in function.blocks])
    if reorders and _recompute_addresses(function, peak):
        compute_liveness(function)
        counts = _lower_pressure(function, peak <= function.context.max_vgprs)
        peak = max([block.pressure for block in function.blocks])
    function.show("reduce-pressure")
    if reorders:
        step = vgprs_in_step(function, peak)
        scheduler = Scheduler(function, step)
        scheduler.run_all(counts)
        if scheduler.limit - peak < _LITTLE_ROOM and step < function.context.max_vgprs:
            _try_fewer_waves(function, scheduler, vgprs_in_step(function, step + 1))


def _try_fewer_waves(function: MachineFunction, cramped: Scheduler, step: int) -> None:
    """With no registers to spare, each load waits for the one before, and one more wave cannot make up for that."""
    if cramped.cost() * _WORTH_A_WAVE <= cramped.issued:
        return
    before = [(block.insts, block.pressure) for block in function.blocks]
    roomy = Scheduler(function, step)
    roomy.run_all([Pressures(block, VGPR) for block in function.blocks])
    if cramped.cost() * _WORTH_A_WAVE <= roomy.cost():
        for block in function.blocks:
            block.insts, block.pressure = before[block.index]
