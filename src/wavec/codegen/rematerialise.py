"""Computes addresses again where they are used, so that they need no registers meanwhile.

An optimiser hoists whole families of `base ^ constant` out of loops. Keeping only the base alive trades a load from
scratch for one integer instruction. A family that only waits for a loop to end is computed again to gain a wave.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import VGPR, Inst, MachineFunction, Reg
from wavec.isa.instruction import LONG

_CHEAP: Final = frozenset(
    "v_or_b32 v_xor_b32 v_and_b32 v_add_u32 v_lshlrev_b32 v_lshl_or_b32 v_lshl_add_u32 v_add_lshl_u32 v_and_or_b32 "
    "v_or3_b32 v_xor3_b32 v_add3_u32 v_xad_u32".split()
)
_SMALLEST_FAMILY: Final = 3
_REUSE_DISTANCE: Final = 24  # instructions


def rematerialise(function: MachineFunction, recipes: dict[Reg, Inst]) -> None:
    """Leaves liveness stale."""
    kept: set[Reg] = set()
    for block in function.blocks:
        for phi in block.phis:
            kept.update(phi.sources)
        fresh: dict[Reg, tuple[Reg, int]] = {}
        out: list[Inst] = []
        for inst in block.insts:
            for at, reg in enumerate(inst.uses):
                if reg not in recipes:
                    continue
                if reg.block == block.index or inst.whole_wave:
                    kept.add(reg)
                    continue
                if reg not in fresh or len(out) - fresh[reg][1] > _REUSE_DISTANCE:
                    out.append(_repeat(function, recipes[reg], block.index))
                    fresh[reg] = (out[-1].defs[0], len(out))
                inst.uses[at] = fresh[reg][0]
            out.append(inst)
        block.insts = out
    unused = {recipe for reg, recipe in recipes.items() if reg not in kept}
    for block in function.blocks:
        block.insts = [inst for inst in block.insts if inst not in unused]


def find_recipes(function: MachineFunction, only_idle: bool) -> dict[Reg, Inst]:
    """Needs liveness. Only outside loops, where a scalar operand is sure to be the same later."""
    crossing = {reg for block in function.blocks if block.is_loop_header() for reg in block.live_in}
    if not crossing:
        return {}
    for block in function.blocks:
        if only_idle and block.depth:
            for inst in block.insts:
                for reg in inst.uses:
                    crossing.discard(reg)
    candidates = [
        inst
        for block in function.blocks
        if block.depth == 0
        for inst in block.insts
        if inst.defs and inst.defs[0] in crossing and inst.op.name in _CHEAP and inst.form <= LONG and not inst.clamp
        if inst.defs[0].bank == VGPR and inst.defs[0].web is None
    ]
    children: dict[Reg, int] = {}
    for inst in candidates:
        for reg in inst.uses:
            children[reg] = children.get(reg, 0) + 1
    return {
        inst.defs[0]: inst
        for inst in candidates
        if children.get(inst.defs[0], 0) < _SMALLEST_FAMILY
        if all(reg.bank != VGPR or children[reg] >= _SMALLEST_FAMILY for reg in inst.uses)
    }


def _repeat(function: MachineFunction, recipe: Inst, block: int) -> Inst:
    inst = Inst(recipe.op, [function.new_reg(VGPR)], recipe.uses.copy())
    inst.defs[0].block = block
    inst.form, inst.literal, inst.position = recipe.form, recipe.literal, recipe.position
    inst.src0, inst.src1, inst.src2 = recipe.src0, recipe.src1, recipe.src2
    return inst
