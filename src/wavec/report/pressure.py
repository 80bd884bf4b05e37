"""Register pressure in scheduled machine SSA, and the values that are live where it is highest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from wavec.codegen.machine import SGPR, VGPR, Inst, MachineBlock, MachineFunction, Reg
from wavec.isa.instruction import MATRIX
from wavec.report.facts import Group, Peak, Value
from wavec.report.loops import loop_nest
from wavec.report.places import Places

BANK_NAMES = {VGPR: "VGPR", SGPR: "SGPR"}


def note_origins(function: MachineFunction, origins: dict[Reg, int]) -> None:
    """Give each new value the position of its IR instruction. A copy made since the last call has its source's."""
    is_first = not origins
    for block in function.blocks:
        for phi in block.phis:
            origins.setdefault(phi.reg, phi.position)
        for inst in block.insts:
            for reg in inst.defs:
                if reg not in origins:
                    is_copy = not is_first and len(inst.uses) == 1
                    origins[reg] = origins.get(inst.uses[0], inst.position) if is_copy else inst.position


def _walk_back(block: MachineBlock, bank: int) -> Iterator[tuple[Inst, set[Reg]]]:
    """Each instruction with its results and what lives past it, then with what lives before it. The set is reused.

    `liveness.pressures` counts the same, but it writes to fields that the allocator reads.
    """
    leaving = [reg for succ in block.succs for reg in succ.live_in]
    leaving += [phi.sources[succ.preds.index(block)] for succ in block.succs for phi in succ.phis]
    live = {reg for reg in leaving if reg.bank == bank}
    for inst in reversed(block.insts):
        uses = [reg for reg in inst.uses if reg.bank == bank]
        live.update([reg for reg in inst.defs if reg.bank == bank], uses if inst.early_clobber else ())
        yield inst, live
        live.difference_update(inst.defs)
        live.update(uses)
        yield inst, live


class _Point(NamedTuple):
    block: MachineBlock
    inst: Inst
    live: set[Reg]


class Pressure:
    """`peaks` has the highest point and, where that is in no loop, the highest in a loop if it exceeds the budget."""

    def __init__(self, function: MachineFunction, bank: int, origins: dict[Reg, int], places: Places) -> None:
        self.at: dict[Inst, int] = {}
        highest: dict[bool, _Point] = {}  # by whether it is in a loop
        for block in function.blocks:
            in_loop = block.depth > 0
            for inst, live in _walk_back(block, bank):
                self.at[inst] = max(self.at.get(inst, 0), len(live))
                if in_loop not in highest or len(live) >= len(highest[in_loop].live):
                    highest[in_loop] = _Point(block, inst, live.copy())
        budget = function.context.max_vgprs if bank == VGPR else function.context.max_sgprs
        points = sorted(highest.values(), key=lambda point: (-len(point.live), -point.block.depth))
        points[1:] = [point for point in points[1:] if point.block.depth and len(point.live) > budget]
        positions = nearest_positions(function)
        self.peaks = [
            Peak(
                function.context.function.name,
                BANK_NAMES[bank],
                len(point.live),
                budget,
                places.at(positions[point.inst]),
                point.block.depth,
                _group(_roles(function, point.block, point.live), origins, places),
            )
            for point in points
        ]


def nearest_positions(function: MachineFunction) -> dict[Inst, int]:
    """An instruction that the compiler added takes the position of the next in its block, else of the last before."""
    positions = {}
    last = -1
    for block in function.blocks:
        position = last = next((inst.position for inst in reversed(block.insts) if inst.position >= 0), last)
        for inst in reversed(block.insts):
            position = positions[inst] = inst.position if inst.position >= 0 else position
    return positions


def _roles(function: MachineFunction, block: MachineBlock, live: set[Reg]) -> dict[Reg, str]:
    """What each value has to do with the innermost loop around the block."""
    nest = loop_nest([[succ.index for succ in each.succs] for each in function.blocks])
    loop = nest.loop_of[block.index]
    if loop is None:
        return dict.fromkeys(live, "")
    body = [each for each in function.blocks if loop.contains(nest.loop_of[each.index])]
    header = function.blocks[loop.header]
    carried = {reg for phi in header.phis for reg in (phi.reg, *phi.sources)}
    for inst in reversed([inst for each in body for inst in each.insts if inst.op.flags & MATRIX]):
        if not carried.isdisjoint(inst.defs):  # an accumulator between two of its products
            carried.update(inst.uses[-len(inst.defs) :])
    read = {reg for each in body for inst in each.insts for reg in inst.uses}
    read.update(reg for each in body for phi in each.phis for reg in phi.sources)
    from_outside = set(header.live_in)

    def role(reg: Reg) -> str:
        if reg in from_outside:
            return "made before the loop, read in it" if reg in read else "idle until the loop ends"
        return "carried from round to round" if reg in carried else "made in this round"

    return {reg: role(reg) for reg in live}


def _group(roles: dict[Reg, str], origins: dict[Reg, int], places: Places) -> list[Group]:
    members: dict[tuple[Hashable, str], Counter[int]] = defaultdict(Counter)
    for reg in sorted(roles, key=lambda reg: (origins.get(reg, -1), reg.id)):
        position = origins.get(reg, -1)
        members[places.origin(position), "constant" if reg.constant else roles[reg]][position] += 1
    groups = [
        Group(counts.total(), role, [Value(places.at(position), count) for position, count in counts.items()])
        for (_, role), counts in members.items()
    ]
    return sorted(groups, key=lambda group: -group.registers)
