"""Slots for spilled values, and the instructions that reach them: scratch or AGPRs for VGPRs, lanes for SGPRs."""

from __future__ import annotations

from wavec.codegen import machine as m
from wavec.codegen.frame import Frame
from wavec.codegen.machine import Inst, MachineFunction, Spill
from wavec.codegen.regalloc.distances import Distances
from wavec.isa import instruction as i


def assign_slots(function: MachineFunction) -> int:
    """Values whose times in memory do not overlap share a slot. Returns the number of slots."""
    import heapq  # most kernels do not spill

    layout = Distances(function)
    homes: list[Spill] = []
    for block in function.blocks:
        position = int(layout.starts[int(block.index)])
        for inst in block.insts:
            home = inst.spill
            if home is not None:
                if home.start < 0:
                    home.start = position
                    if home.phi_block is not None:  # an edge that brings an undefined value stores nothing
                        home.start = min(position, int(layout.starts[int(home.phi_block.index)]) - 1)
                    homes.append(home)
                home.end = max(home.end, position)
                header = layout.loop_of[block.index]
                while header >= 0 and layout.starts[header] > home.start:  # it must last for all rounds
                    home.end = max(home.end, layout.starts[layout.loop_end[header] + 1])
                    header = layout.loop_of[function.blocks[header].preds[0].index]
            position += 1
    count = 0
    free: list[list[int]] = [[] for _ in range(5)]  # by the number of slots in a row
    active: list[tuple[int, int, int]] = []
    groups = [_group(home) for home in homes if not home.follows]
    order = sorted([(min([home.start for home in group]), index) for index, group in enumerate(groups)])
    for start, index in order:
        group = groups[index]
        while active and active[0][0] < start:
            _, slot, size = heapq.heappop(active)
            free[size].append(slot)
        size = len(group)
        fitting = [larger for larger in range(size, 5) if free[larger]]
        if fitting:
            slot = free[fitting[0]].pop()
            if fitting[0] > size:
                free[fitting[0] - size].append(slot + size)
        else:
            slot = count
            count += size
        for offset, home in enumerate(group):
            home.slot = slot + offset
        heapq.heappush(active, (max([home.end for home in group]), slot, size))
    return count


def _group(first: Spill) -> list[Spill]:
    group = [first]
    while group[-1].following is not None:
        group.append(group[-1].following)
    return group


def lower_vector_spills(function: MachineFunction, frame: Frame, slots: int) -> None:
    context = function.context
    first_agpr = i.AGPR0 + function.agprs  # inline assembly uses those below
    in_agprs = 0
    if context.entry is not None and not function.has_calls:
        in_agprs = max(0, min(slots, context.max_agprs - function.agprs))
    function.agprs += in_agprs
    base = frame.reserve(4 * (slots - in_agprs)) - 4 * in_agprs
    even = context.target.has("vgpr-align2")
    for block in function.blocks:
        insts = block.insts
        out: list[Inst] = []
        index = 0
        while index < len(insts):
            inst = insts[index]
            home = inst.spill
            count = 1
            if home is None:
                out.append(inst)
            elif home.slot < in_agprs:
                if inst.op is m.SPILL:
                    out.append(function.make("v_accvgpr_write_b32", first_agpr + home.slot, inst.src0))
                else:
                    out.append(function.make("v_accvgpr_read_b32", inst.dst, first_agpr + home.slot))
            else:
                code = max(inst.dst, inst.src0)
                while count < frame.widest and index + count < len(insts) and not (even and code & 1):
                    other = insts[index + count]
                    if other.op is not inst.op or max(other.dst, other.src0) != code + count:
                        break
                    if other.spill is None or other.spill.slot != home.slot + count:
                        break
                    count += 1
                frame.access(out, inst.op is m.SPILL, code, count, base + 4 * home.slot)
                function.vgpr_spills += count if inst.op is m.SPILL else 0
            index += count
        block.insts = out


def lower_scalar_spills(function: MachineFunction, frame: Frame, slots: int) -> None:
    first = frame.reserve_lanes(slots)
    for block in function.blocks:
        for index, inst in enumerate(block.insts):
            home = inst.spill
            if home is not None:
                block.insts[index] = frame.lane_access(inst.op is m.SPILL, max(inst.dst, inst.src0), first + home.slot)
                function.sgpr_spills += inst.op is m.SPILL
