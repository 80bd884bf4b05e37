"""Removes the last pseudo-instructions, and gives every block the branches that its place calls for."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.assembly.statement import ASSEMBLY
from wavec.codegen.indexing import expand_indexed, is_indexed
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa import instruction as i
from wavec.isa.constants import inline_integer

_OPPOSITES: Final = {
    "s_cbranch_scc1": "s_cbranch_scc0",
    "s_cbranch_execz": "s_cbranch_execnz",
    "s_cbranch_execnz": "s_cbranch_execz",
}
_LOOK_BACK: Final = 32  # instructions


def lay_out(function: MachineFunction) -> None:
    for block in function.blocks:
        _clean(function, block)
    for block in reversed(function.blocks):
        block.succs = [
            succ.succs[0] if _only_forwards(succ) and succ.index > block.index else succ for succ in block.succs
        ]
        if len(block.succs) == 2 and block.succs[0] is block.succs[1]:
            block.succs.pop()
            block.insts.pop()
    reached = [False] * len(function.blocks)
    work = function.blocks[:1]
    while work:
        block = work.pop()
        if not reached[block.index]:
            reached[block.index] = True
            block.preds = []
            work.extend(block.succs)
    kept = [block for block in function.blocks if reached[block.index]]
    for block in kept:
        for succ in block.succs:
            succ.preds.append(block)
    function.blocks = kept
    function.number_blocks()
    for block in kept:
        _add_branches(function, block)


def _only_forwards(block: MachineBlock) -> bool:
    return not block.insts and len(block.succs) == 1 and block.succs[0] is not block


def _add_branches(function: MachineFunction, block: MachineBlock) -> None:
    if not block.succs:
        return
    other = block.succs[-1]
    if len(block.succs) == 2:
        branch = block.insts[-1]
        branch.target = block.succs[0]
        if block.succs[0].index == block.index + 1 or other.index <= block.index:  # a loop goes round in one branch
            branch.op = function.context.isa.get(_OPPOSITES[branch.op.name])
            branch.target, other = other, block.succs[0]
    if other.index == block.index + 1:
        return
    if (
        len(block.succs) == 1
        and len(other.insts) == 1
        and other.insts[0].op.name == "s_endpgm"
        and len(other.preds) > 1
    ):
        block.insts.append(function.make("s_endpgm", i.NONE))
        other.preds.remove(block)
        block.succs = []
    else:
        block.insts.append(function.make("s_branch", i.NONE))
        block.insts[-1].target = other


def _clean(function: MachineFunction, block: MachineBlock) -> None:
    isa = function.context.isa
    scalar_move, vector_move = isa.get("s_mov_b32"), isa.get("v_mov_b32")
    out: list[Inst] = []
    for inst in block.insts:
        op = inst.op
        for reg in inst.defs:  # these cycles would leave every value to the collector
            reg.web = reg.phi = reg.spill = None
        inst.defs = inst.uses = m.NO_REGS
        if op.format == i.PSEUDO and op is not m.FENCE and op is not m.ASYNC_MARK and op is not m.ASYNC_WAIT:
            if op is m.SYMBOL_ADDRESS:
                _symbol_address(function, inst, out)
            elif op.name.startswith("p_permlane"):
                out.append(function.make("v" + op.name[1:], inst.dst, inst.dst + 1))
                out[-1].op_sel = inst.op_sel
            elif is_indexed(op):
                expand_indexed(function, inst, out)
            elif op is ASSEMBLY:
                out.append(inst)
            continue
        if op is scalar_move or (op is vector_move and inst.form <= i.LONG):
            if inst.dst == inst.src0 or (out and out[-1].op is op and _joins_earlier_move(function, out, inst)):
                continue
            if inst.src0 == i.LITERAL and op is scalar_move and out and _repeats_pair(function, out, inst):
                continue
        elif op.format == i.SOPP:
            inst.access = None
        out.append(inst)
    block.insts = out


def _joins_earlier_move(function: MachineFunction, out: list[Inst], move: Inst) -> bool:
    """The last one, or the one before it, as when two pairs change places half by half."""
    last = out[-1]
    if _widen_move(function, last, move):
        return True
    if len(out) < 2 or out[-2].op is not move.op or last.form > i.LONG:
        return False
    is_independent = move.dst != last.dst and move.dst != last.src0 and move.src0 != last.dst
    return is_independent and _widen_move(function, out[-2], move)


def _widen_move(function: MachineFunction, first: Inst, second: Inst) -> bool:
    """Make two moves of neighbouring registers one of a pair."""
    wide = function.context.isa.find("s_mov_b64" if first.op.format == i.SOP1 else "v_mov_b64")
    low, high = (first, second) if first.dst < second.dst else (second, first)
    if wide is None or low.dst & 1 or high.dst != low.dst + 1 or first.form > i.LONG or low.dst == i.M0:
        return False
    source = low.src0
    if i.INLINE_ZERO <= source < i.SHARED_BASE:
        if high.src0 != i.INLINE_ZERO + (65 if inline_integer(source) < 0 else 0):
            return False
    elif source & 1 or high.src0 != source + 1 or i.VCC_HI < source < i.VGPR0:
        return False
    first.op, first.dst, first.src0 = wide, low.dst, source
    return True


def _is_constant_pair(low: Inst, high: Inst) -> bool:
    if low.op is not high.op or low.src0 != i.LITERAL or high.src0 != i.LITERAL or low.symbol or high.symbol:
        return False
    return low.dst & 1 == 0 and high.dst == low.dst + 1 and high.dst < i.VCC


def _repeats_pair(function: MachineFunction, out: list[Inst], high: Inst) -> bool:
    """Buffer resources mostly end in the same two constants. Take them from registers that still have them."""
    low = out[-1]
    if not _is_constant_pair(low, high):
        return False
    changed = 0  # a bit for each pair of SGPRs
    for at in range(len(out) - 2, max(0, len(out) - _LOOK_BACK), -1):
        inst, before = out[at], out[at - 1]
        if inst.op is high.op and inst.literal == high.literal and before.literal == low.literal:
            if _is_constant_pair(before, inst) and not changed >> (int(inst.dst) >> 1) & 1:
                if before.dst == low.dst:
                    out.pop()
                else:
                    low.op, low.src0 = function.context.isa.get("s_mov_b64"), before.dst
                return True
        if inst.is_call or inst.op.format == i.PSEUDO:
            break
        changed |= _pairs(inst.dst, inst.op.dst_size) | _pairs(inst.dst2, inst.op.dst2_size)
    return False


def _pairs(code: int, size: int) -> int:
    """A bit for each pair of SGPRs that a result touches."""
    return (2 << (code + max(size, 1) - 1 >> 1)) - (1 << (code >> 1)) if 0 <= code < i.VCC else 0


def _symbol_address(function: MachineFunction, pseudo: Inst, out: list[Inst]) -> None:
    low = pseudo.dst
    out.append(function.make("s_getpc_b64", low))
    distance = 4  # from the address that was read to the first literal
    if function.context.target.generation >= 12:  # it reads only 48 bits
        out.append(function.make("s_sext_i32_i16", low + 1, low + 1))
        distance += 4
    for half in range(2):
        add = function.make("s_addc_u32" if half else "s_add_u32", low + half, low + half, i.LITERAL)
        add.symbol = pseudo.symbol
        add.relocation = pseudo.relocation + half
        add.offset = distance + 8 * half
        out.append(add)
