"""Folds a compare and the scalar instruction that applies its mask to EXEC into v_cmpx."""

from __future__ import annotations

from typing import Final

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.registers import ALL_SCALARS, SCC_BIT, VCC_BITS, covers, scalar_bits
from wavec.codegen.finish.roles import describe, make
from wavec.codegen.finish.shrink import shorten
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import EXEC, LONG, NONE, VOPC

_REACH: Final = 16
_MOST_SWEEPS: Final = 6
_EXEC_STATES: Final = 5

# By opcode without its width: whether it takes the mask inverted.
_APPLIES_MASK: Final = {"s_and": False, "s_andn2": True, "s_and_saveexec": False, "s_andn1_saveexec": True}
_INTEGER_OPPOSITES: Final = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}
_FLOAT_OPPOSITES: Final = {"o": "u", "u": "o"}


def _exec_form(name: str, inverted: bool) -> str:
    _, _, relation, kind = name.split("_")
    if inverted and kind[0] != "f":
        relation = _INTEGER_OPPOSITES.get(relation, "")
    elif inverted:
        relation = _FLOAT_OPPOSITES.get(relation, relation[1:] if relation[0] == "n" else "n" + relation)
    return f"v_cmpx_{relation}_{kind}"


def _live_before(inst: Inst, live: int) -> int:
    role = inst.role
    if role & r.LEAVES:
        return ALL_SCALARS & ~(VCC_BITS | SCC_BIT)
    if role & (r.SALU | r.SMEM | r.VALU_WRITES_SCALAR):
        live &= ~scalar_bits(inst.writes)
    return live | scalar_bits(inst.reads) if role & (r.READS_SCALAR | r.SALU | r.JUMP) else live


def _live_after(block: MachineBlock, live_in: list[int]) -> int:
    live = 0
    for succ in block.succs:
        live |= live_in[succ.index]
    return live


def _scalar_liveness(blocks: list[MachineBlock]) -> list[int]:
    """The scalar registers live into each block; all of them where a deep nest keeps that from settling soon."""
    live_in = [0] * len(blocks)
    stale = [True] * len(blocks)
    for _ in range(_MOST_SWEEPS):
        for block in reversed(blocks):
            if stale[block.index]:
                stale[block.index] = False
                live = _live_after(block, live_in)
                for inst in reversed(block.insts):
                    live = _live_before(inst, live)
                if live != live_in[block.index]:
                    live_in[block.index] = live
                    for pred in block.preds:
                        stale[pred.index] = True
        if True not in stale:
            return live_in
    return [ALL_SCALARS] * len(blocks)


def _compare_for(insts: list[Inst], position: int, mask: int) -> int:
    """The position of the compare that made the mask, if it can move down to `position`; else -1."""
    for at in range(position - 1, max(position - _REACH, 0) - 1, -1):
        inst = insts[at]
        if inst.dst == mask and inst.op.format == VOPC and inst.form <= LONG and not inst.role & r.WRITES_EXEC:
            return -1 if any(r.conflict(inst, other) for other in insts[at + 1 : position]) else at
        if inst.role & (r.WRITES_EXEC | r.LEAVES | r.SETREG | r.CONTROL):
            break
    return -1


def _needs_exec_soon(block: MachineBlock, position: int) -> bool:
    """Before gfx10, some instructions must keep their distance from a vector write to EXEC."""
    following = block.insts[position + 1 : position + 1 + _EXEC_STATES]
    for succ in block.succs:
        following += succ.insts[: max(0, _EXEC_STATES + position + 1 - len(block.insts))]
    return any(inst.role & (r.VMEM | r.DPP | r.MFMA | r.READS_LANE | r.SELECTS_LANE) for inst in following)


class _Folder:
    def __init__(self, function: MachineFunction) -> None:
        target = function.context.target
        self.isa = function.context.isa
        self.blocks = function.blocks
        self.width = f"_b{target.wave}"
        self.mask_size = target.wave // 32
        self.keeps_mask = not target.has("no-sdst-cmpx")
        # Saving EXEC takes an instruction either way, and the shorter path is only there from gfx10.3 on.
        self.folds_saves = target.has("gfx10-3-insts")
        self.live_in: list[int] = []

    def _live_after(self, block: MachineBlock, position: int) -> int:
        if not self.live_in:
            self.live_in = _scalar_liveness(self.blocks)
        live = _live_after(block, self.live_in)
        for at in range(len(block.insts) - 1, position, -1):
            live = _live_before(block.insts[at], live)
        return live

    def fold(self, block: MachineBlock, position: int) -> None:
        insts = block.insts
        user = insts[position]
        inverted = _APPLIES_MASK.get(user.op.name.removesuffix(self.width))
        saves = user.src1 == NONE
        if inverted is None or (not self.folds_saves if saves else user.src0 != EXEC or user.dst != EXEC):
            return
        at = _compare_for(insts, position, user.src0 if saves else user.src1)
        if at < 0 or (self.isa.generation < 10 and _needs_exec_soon(block, position)):
            return
        compare = insts[at]
        op = self.isa.find(_exec_form(compare.op.name, inverted))
        if op is None or (saves and covers(compare.reads, user.dst, user.dst + self.mask_size)):
            return
        lost = SCC_BIT
        if (inverted or not self.keeps_mask) and not (saves and user.dst == compare.dst):
            lost |= scalar_bits(compare.writes)
        if self._live_after(block, position) & lost:
            return
        compare.op = op
        if not self.keeps_mask:
            compare.dst = NONE
            if compare.form:
                shorten(self.isa, compare)
        describe(compare, self.mask_size)
        insts[position] = compare
        if saves:
            insts.insert(position, make(self.isa, "s_mov" + self.width, 0, user.dst, EXEC))
        del insts[at]


def form_exec_compares(function: MachineFunction) -> None:
    if function.context.options.opt_level == 0 or function.roles & (r.WRITES_EXEC | r.INDEXED) != r.WRITES_EXEC:
        return
    folder = _Folder(function)
    for block in function.blocks:
        # Masks are applied for a branch or the block that follows, so the end of the block is where to look.
        position = len(block.insts) - 1
        for at in range(position, max(position - _REACH, 0), -1):
            if block.insts[at].role & (r.SALU | r.WRITES_EXEC) == r.SALU | r.WRITES_EXEC:
                folder.fold(block, at)
    function.roles |= r.VALU_WRITES_EXEC
