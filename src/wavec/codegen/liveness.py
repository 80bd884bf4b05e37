"""Which values are alive where, found by walking up from each use (Brandner and others, 2011)."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import FIXED, SGPR, MachineBlock, MachineFunction, Reg
from wavec.errors import InternalError

LIVE_OUT: Final = 1 << 40  # as `Reg.last`


def compute_liveness(function: MachineFunction, assigned: int = -1) -> None:
    """Set `live_in` of every block, and `block` of every value, leaving out the vector banks up to `assigned`."""
    blocks = function.blocks
    if len(blocks) == 1:
        return
    exposed: list[list[MachineBlock] | None] = [None] * function.register_count
    regs: list[Reg] = []
    for block in blocks:
        index = block.index
        block.live_in = []
        for phi in block.phis:
            phi.reg.block = index
        for inst in block.insts:
            for reg in inst.uses:
                if reg.bank < FIXED and reg.block != index and (reg.bank == SGPR or reg.bank > assigned):
                    _expose(reg, block, exposed, regs)
            for reg in inst.defs:
                reg.block = index
    for block in blocks:
        for phi in block.phis:
            for at, source in enumerate(phi.sources):
                if source.bank < FIXED and source.block != block.preds[at].index:
                    _expose(source, block.preds[at], exposed, regs)
    for reg in regs:
        work = exposed[reg.id]
        while work:
            block = work.pop()
            if block.index != reg.block and (not block.live_in or block.live_in[-1] is not reg):
                block.live_in.append(reg)
                work.extend(block.preds)
    if blocks[0].live_in:
        raise InternalError(f"%{blocks[0].live_in[0].id} can be used before it is defined")


def _expose(reg: Reg, block: MachineBlock, exposed: list[list[MachineBlock] | None], regs: list[Reg]) -> None:
    users = exposed[reg.id]
    if users is None:
        exposed[reg.id] = [block]
        regs.append(reg)
    elif users[-1] is not block:
        users.append(block)


def mark_last_uses(block: MachineBlock, first_position: int) -> None:
    """Set `Reg.last` for the values that the block touches: a position, LIVE_OUT, or -1 if there is no use.

    `Reg.uses` becomes the number of uses in the block; a scheduler counts them off as it places instructions.
    """
    for reg in block.live_in:
        reg.last, reg.uses = -1, 0
    for phi in block.phis:
        phi.reg.last, phi.reg.uses = -1, 0
    position = first_position
    for inst in block.insts:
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


def pressures(block: MachineBlock, bank: int) -> list[int]:
    """How many registers of the bank are in use at the start of the block, then at each instruction."""
    mark_last_uses(block, 0)
    live = 0
    for reg in block.live_in:
        live += reg.bank == bank
    for phi in block.phis:
        live += phi.reg.bank == bank and phi.reg.last >= 0
    counts = [live]
    for position, inst in enumerate(block.insts):
        killed = 0
        for reg in inst.uses:
            if reg.bank == bank and reg.last == position:
                reg.last = -1
                killed += 1
        made = 0
        unused = 0
        for reg in inst.defs:
            if reg.bank == bank:
                made += 1
                unused += reg.last < 0
        counts.append(live + made if inst.early_clobber else live + max(0, made - killed))
        live += made - killed - unused
    return counts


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
