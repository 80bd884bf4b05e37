"""Instructions whose register numbers depend on M0. For each value of M0 they stand for an ordinary instruction."""

from __future__ import annotations

from collections.abc import Callable

from wavec.emu.operands import RegisterCounts, is_vector
from wavec.isa.instruction import VGPR0, VOP1, VOP3P, Instruction

Offsets = Callable[[int], dict[str, int]]  # from M0 to what is added to the register in each slot


def _source(m0: int) -> dict[str, int]:
    return {"src0": m0}


def _destination(m0: int) -> dict[str, int]:
    return {"dst": m0}


def _each_its_own(m0: int) -> dict[str, int]:
    return {"src0": m0 & 0x3FF, "dst": m0 >> 16 & 0x3FF}


# The operation that each stands for, and its offsets.
_RELATIVE: dict[str, tuple[str, Offsets]] = {
    **{f"{u}_movrels_b{n}": (f"{u}_mov_b{n}", _source) for u in "sv" for n in (32, 64)},
    **{f"{u}_movreld_b{n}": (f"{u}_mov_b{n}", _destination) for u in "sv" for n in (32, 64)},
    **{f"{u}_movrelsd_2_b32": (f"{u}_mov_b32", _each_its_own) for u in "sv"},
    "v_movrelsd_b32": ("v_mov_b32", lambda m0: _source(m0) | _destination(m0)),
    "v_swaprel_b32": ("v_swap_b32", _each_its_own),
}


def relative_form(inst: Instruction, indexing_is_on: bool) -> tuple[str, Offsets] | None:
    if not indexing_is_on or not VOP1 <= inst.op.format <= VOP3P:
        return _RELATIVE.get(inst.op.name)
    slots = [
        (bit, slot) for bit, slot in enumerate(("src0", "src1", "src2", "dst"), 12) if is_vector(getattr(inst, slot))
    ]
    return inst.op.name, lambda m0: {slot: m0 & 0xFF for bit, slot in slots if m0 >> bit & 1}


def resolve(inst: Instruction, offsets: dict[str, int], counts: RegisterCounts) -> Instruction | None:
    """As on the hardware, a source out of range is register 0, and a destination out of range cancels the move."""
    resolved = inst.copy()
    for slot, offset in offsets.items():
        code = getattr(inst, slot)
        first, count = (VGPR0, counts.vgprs) if is_vector(code) else (0, counts.sgprs)
        inside = code + offset + inst.op.dst_size <= first + count
        if slot == "dst" and not inside:
            return None
        setattr(resolved, slot, code + offset if inside else first)
    return resolved
