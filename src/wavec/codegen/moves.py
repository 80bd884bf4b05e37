"""Joins moves of neighbouring registers, once registers are assigned."""

from __future__ import annotations

from typing import Final

from wavec.codegen.machine import Inst, MachineFunction
from wavec.isa import instruction as i
from wavec.isa.constants import inline_integer

_LOOK_BACK: Final = 32  # instructions


def joins_earlier_move(function: MachineFunction, out: list[Inst], move: Inst) -> bool:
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


def repeats_pair(function: MachineFunction, out: list[Inst], high: Inst) -> bool:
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
