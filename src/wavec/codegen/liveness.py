"""Which values are alive where, found by walking up from each use (Brandner and others, 2011)."""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from wavec.codegen.machine import FIXED, SGPR, VGPR, MachineBlock, MachineFunction, Reg
from wavec.errors import InternalError

LIVE_OUT: Final = 1 << 30  # as `Reg.last`


def compute_liveness(function: MachineFunction, assigned: i32 = -1) -> None:
    """Set `live_in` of every block, and `block` of every value, leaving out the vector banks up to `assigned`."""
    blocks = function.blocks
    if len(blocks) == 1:
        return
    uses = _ExposedUses(function)
    for block in blocks:
        index = block.index
        block.live_in = []
        for phi in block.phis:
            phi.reg.block = index
        for inst in block.insts:
            if inst.only_vgprs and assigned >= VGPR:
                continue
            for reg in inst.uses:
                if reg.bank < FIXED and reg.block != index and (reg.bank == SGPR or reg.bank > assigned):
                    uses.add(reg, index)
            for reg in inst.defs:
                reg.block = index
    for block in blocks:
        for phi in block.phis:
            for at, source in enumerate(phi.sources):
                if source.bank < FIXED and source.block != block.preds[at].index:
                    uses.add(source, block.preds[at].index)
    uses.walk_up(blocks)
    if blocks[0].live_in:
        raise InternalError(f"%{blocks[0].live_in[0].id} can be used before it is defined")


class _ExposedUses:
    """For each value, a linked list of the blocks that use it and do not define it."""

    def __init__(self, function: MachineFunction) -> None:
        self.regs: list[Reg] = []
        self.latest = vec[i64]([0] * int(function.register_count))  # by value: its last link
        self.blocks = vec[i32]([-1])  # by link; the first one ends every list
        self.earlier = vec[i64]([0])

    def add(self, reg: Reg, block: i32) -> None:
        link = self.latest[i64(reg.id)]
        if self.blocks[link] != block:
            if not link:
                self.regs.append(reg)
            self.latest[i64(reg.id)] = len(self.blocks)
            self.blocks = append(self.blocks, block)
            self.earlier = append(self.earlier, link)

    def walk_up(self, blocks: list[MachineBlock]) -> None:
        reached = vec[i32]([-1] * len(blocks))  # by the last value that is alive at its start
        stack = vec[i64]([0] * len(blocks))
        for reg in self.regs:
            id = reg.id
            reached[i64(reg.block)] = id
            depth: i64 = 0
            link = self.latest[i64(id)]
            while link or depth:
                if depth:
                    depth -= 1
                    index = stack[depth]
                else:
                    index = i64(self.blocks[link])
                    link = self.earlier[link]
                    if reached[index] == id:
                        continue
                    reached[index] = id
                block = blocks[index]
                block.live_in.append(reg)
                for pred in block.preds:
                    index = i64(pred.index)
                    if reached[index] != id:
                        reached[index] = id
                        stack[depth] = index
                        depth += 1


def mark_last_uses(block: MachineBlock, first_position: i32, bank: i32 = VGPR) -> None:
    """Set `Reg.last` for the values that the block touches: a position, LIVE_OUT, or -1 if there is no use.

    `Reg.uses` becomes the number of uses in the block; a scheduler counts them off as it places instructions.
    With another `bank`, VGPRs may be left out.
    """
    for reg in block.live_in:
        reg.last, reg.uses = -1, 0
    for phi in block.phis:
        phi.reg.last, phi.reg.uses = -1, 0
    position = first_position
    for inst in block.insts:
        if bank == VGPR or not inst.only_vgprs:
            for reg in inst.uses:
                if reg.bank < FIXED:
                    reg.last = position
                    reg.uses += 1
            for reg in inst.defs:
                reg.last, reg.uses = -1, 0
        position += 1
    for succ in block.succs:
        for reg in succ.live_in:
            reg.last = LIVE_OUT
        if succ.phis:
            at = succ.preds.index(block)
            for phi in succ.phis:
                if phi.sources[at].bank < FIXED:
                    phi.sources[at].last = LIVE_OUT


class Pressures:
    """How many registers of a bank are in use at the start of a block, then at each instruction."""

    def __init__(self, block: MachineBlock, bank: i32) -> None:
        mark_last_uses(block, 0, bank)
        live: i32 = 0
        for reg in block.live_in:
            if reg.bank == bank:
                live += 1
        for phi in block.phis:
            if phi.reg.bank == bank and phi.reg.last >= 0:
                live += 1
        counts = vec[i32]([live] * (len(block.insts) + 1))
        peak = live
        position: i32 = 0
        for inst in block.insts:
            killed: i32 = 0
            for reg in inst.uses:
                if reg.last == position and reg.bank == bank:
                    reg.last = -1
                    killed += 1
            made: i32 = 0
            unused: i32 = 0
            for reg in inst.defs:
                if reg.bank == bank:
                    made += 1
                    if reg.last < 0:
                        unused += 1
            count = live + made
            if not inst.early_clobber:
                count -= min(made, killed)
            position += 1
            counts[i64(position)] = count
            peak = max(peak, count)
            live += made - killed - unused
        self.counts = counts
        self.peak = peak


def mark_call_crossings(function: MachineFunction) -> None:
    for block in function.blocks:
        if any(inst.is_call for inst in block.insts):
            mark_last_uses(block, 0)
            alive = block.live_in + [phi.reg for phi in block.phis]
            for position, inst in enumerate(block.insts):
                if inst.is_call:
                    for reg in alive:
                        reg.crosses_call = reg.crosses_call or reg.last > position
                    alive = []
                alive.extend(inst.defs)
