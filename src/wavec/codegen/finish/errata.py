"""Rewrites for faults of single generations that no wait cures."""

from __future__ import annotations

from wavec.codegen.finish.counters import SCALAR, soft_wait
from wavec.codegen.finish.registers import covers
from wavec.codegen.finish.roles import SMEM, describe, make
from wavec.codegen.finish.sweep import first_branch
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import VCC, VGPR0
from wavec.isa.table import InstructionSet


def _vccz_is_current(block: MachineBlock) -> bool:
    for inst in reversed(block.insts):
        if covers(inst.writes, VCC, VCC + 2):
            whole = covers(inst.writes, VCC, VCC + 1) and covers(inst.writes, VCC + 1, VCC + 2)
            return whole and not inst.role & SMEM
    return False


def _refresh_vccz(isa: InstructionSet, block: MachineBlock) -> None:
    """Before gfx10 only an ALU write to all of VCC updates VCCZ, and before gfx8 a scalar load may corrupt it."""
    position = first_branch(block)
    if position == len(block.insts) or not covers(block.insts[position].reads, VCC, VCC + 1):
        return
    if isa.generation <= 7 or not _vccz_is_current(block):
        block.insts.insert(position, make(isa, "s_mov_b64", 0, VCC, VCC))
        if isa.generation <= 7:
            block.insts.insert(position, soft_wait(1 << SCALAR))


def _move_shift_amounts(isa: InstructionSet, block: MachineBlock, last: int) -> None:
    """On gfx90a a 64-bit shift misreads an amount in the wave's last VGPR. Its pair trades places for the shift."""
    out: list[Inst] = []
    for inst in block.insts:
        if inst.src0 != last or not inst.op.name.endswith(("rev_b64", "rev_i64")):
            out.append(inst)
            continue
        spare = VGPR0
        while spare == inst.dst or spare == inst.src1:
            spare += 2
        for _ in range(2):
            out += [make(isa, "v_swap_b32", 0, spare + half, last - 1 + half) for half in range(2)]
        out.insert(len(out) - 2, inst)
        inst.src0 = spare + 1
        if inst.src1 == last - 1:
            inst.src1 = spare
        if inst.dst == last - 1:
            inst.dst = spare
        describe(inst, 2)
    block.insts = out


def work_around_errata(function: MachineFunction) -> None:
    isa = function.context.isa
    target = function.context.target
    if target.generation >= 10:
        return
    shifts_fail = target.has("gfx90a-insts") and not target.has("gfx940-insts") and function.vgprs % 8 == 0
    for block in function.blocks:
        _refresh_vccz(isa, block)
        if shifts_fail:
            _move_shift_amounts(isa, block, VGPR0 + function.vgprs - 1)
