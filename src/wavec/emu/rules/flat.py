"""FLAT, GLOBAL and SCRATCH instructions: addresses without a resource."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.emu.arrays import Array, join, split
from wavec.emu.faults import MemoryFault
from wavec.emu.memory import PRIVATE_APERTURE, SCRATCH_ADDRESS, SHARED_APERTURE, Piece, scratch_wave_offset
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import transfer
from wavec.emu.rules.transfer import Locator
from wavec.emu.waves import FLAT_SCRATCH_ROW, Waves
from wavec.isa.instruction import NONE, NULL
from wavec.target.machine import Target


def _global(operands: Operands) -> Locator:
    inst = operands.inst
    offset = inst.offset
    if inst.src2 in (NONE, NULL) and inst.src0 != NONE:
        pointer = operands.qword(inst.src0)
        return lambda waves, size, writes: waves.memory.locate(
            pointer(waves).view(np.int64) + offset, waves.live, size, writes
        )
    base = operands.qword(inst.src2)
    lane_offsets = np.arange(0, 4 * operands.target.wave, 4)  # of the `addtid` forms
    index = operands.dword(inst.src0) if inst.src0 != NONE else lambda waves: lane_offsets
    return lambda waves, size, writes: waves.memory.locate(
        waves.spread(base(waves).view(np.int64) + offset + index(waves)), waves.live, size, writes
    )


def _private(target: Target, waves: Waves, addresses: Array, live: Array | None, size: int) -> list[Piece]:
    """Where the hardware does not set FLAT_SCRATCH, the kernel's prologue must have."""
    if not target.has("architected-flat-scratch") and (live is None or live.any()):
        low, high = waves.scalars[FLAT_SCRATCH_ROW : FLAT_SCRATCH_ROW + 2, waves.rows, 0]
        offset = high << 8 if target.generation < 9 else join(low, high) - SCRATCH_ADDRESS
        if (wrong := offset != scratch_wave_offset(waves.numbers)).any():
            raise MemoryFault("FLAT_SCRATCH does not point to this wave's scratch", int(wrong.argmax()))
    return waves.scratch.locate(waves.numbers, addresses, live, size)


def _scratch(operands: Operands) -> Locator:
    inst, target = operands.inst, operands.target
    vector, scalar, offset = operands.dword(inst.src0), operands.dword(inst.src2), inst.offset % 2**32
    return lambda waves, size, writes: _private(
        target, waves, waves.spread(scalar(waves) + offset + vector(waves)), waves.live, size
    )


def _flat(operands: Operands) -> Locator:
    pointer, offset, target = operands.qword(operands.inst.src0), operands.inst.offset, operands.target

    def locate(waves: Waves, size: int, writes: bool) -> list[Piece]:
        base = pointer(waves).view(np.int64)
        aperture, addresses = split(base)[1], base + offset  # the offset has no part in choosing the memory
        shared, private = (waves.active & (aperture == which) for which in (SHARED_APERTURE, PRIVATE_APERTURE))
        if not (shared.any() or private.any()):
            return waves.memory.locate(addresses, waves.live, size, writes)
        low = addresses.astype(np.uint32)
        return [
            *waves.memory.locate(addresses, waves.active & ~shared & ~private, size, writes),
            *waves.locate_lds(low, shared, size, writes),
            *_private(target, waves, low, private, size),
        ]

    return locate


RULES: dict[str, Builder] = {
    **transfer.family("global", _global),
    **transfer.family("scratch", _scratch),
    **transfer.family("flat", _flat),
    "global_load_dword_addtid": partial(transfer.load, _global, transfer.Width(4)),
    "global_store_dword_addtid": partial(transfer.store, _global, transfer.Width(4)),
    "global_inv": partial(transfer.cache_control, True),
    "global_wb": partial(transfer.cache_control, False),
    "global_wbinv": partial(transfer.cache_control, False),
}
