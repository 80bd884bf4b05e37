"""MUBUF instructions: addresses from a buffer resource, with its range check and swizzle."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.emu.arrays import Array, join
from wavec.emu.faults import MemoryFault
from wavec.emu.memory import ADDRESS_MASK, SCRATCH_ADDRESS, SLOT_BITS, Piece, scratch_wave_offset
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import transfer
from wavec.emu.rules.transfer import Locator
from wavec.emu.waves import Waves
from wavec.isa.instruction import ADDR64, IDXEN, NONE, OFFEN

_ADD_LANE = 1 << 23


class Resource:
    """The fields of each wave's buffer resource."""

    def __init__(self, words: Array, generation: int) -> None:
        self.generation = generation
        self.base = join(words[0], words[1] & 0xFFFF).view(np.int64)
        self.stride = (words[1] >> 16 & 0x3FFF).astype(np.int64)
        self.records = words[2].astype(np.int64)
        self.swizzle = words[1] >> (30 if generation >= 11 else 31)
        self.flags = words[3]

    def offset(self, index: Array, offset: Array) -> Array:
        linear: Array = index * self.stride + offset
        if not self.swizzle.any():
            return linear
        size_field = self.swizzle if self.generation >= 11 else self.flags >> 19 & 3 if self.generation < 9 else 1
        element, rows = 2 << size_field, 8 << (self.flags >> 21 & 3)
        tile = index // rows * self.stride + offset // element * element
        return np.where(self.swizzle, tile * rows + index % rows * element + offset % element, linear)

    def holds(self, index: Array, end: Array, scalar_offset: Array, indexed: bool) -> Array:
        """The range check of an access that ends at offset `end`."""
        raw: Array = end <= self.records - (0 if self.generation == 9 else scalar_offset)
        if self.generation < 10:
            structured = (self.stride != 0) & (indexed or self.swizzle != 0)
            return np.where(self.flags & _ADD_LANE, True, np.where(structured, index < self.records, raw))
        method = self.flags >> 28 & 3
        if (method == 3).all() and not self.swizzle.any():
            return raw
        in_record = (index < self.records) & (end <= self.stride)
        swizzled = (self.swizzle != 0) & (self.stride != 0)
        checks = [in_record, index < self.records, self.records != 0, np.where(swizzled, in_record, raw)]
        chosen: Array = np.choose(method, checks)
        return chosen


def _scratch(waves: Waves, resource: Resource, wave_offset: Array, offset: Array, size: int) -> list[Piece]:
    """The private segment buffer interleaves the lanes, so its scalar offset counts bytes of the whole wave."""
    interleaves = (resource.flags & _ADD_LANE != 0) & (8 << (resource.flags >> 21 & 3) == waves.lanes)
    start = (resource.base + wave_offset - SCRATCH_ADDRESS - scratch_wave_offset(waves.numbers)[:, None]).astype(
        np.int32
    )
    if (wrong := ~interleaves | (resource.swizzle == 0) | (start % (4 * waves.lanes) != 0)).any():
        raise MemoryFault("the scratch resource or offset does not fit this wave's scratch", int(wrong.argmax()))
    addresses = waves.spread((start // waves.lanes + offset).astype(np.uint32))
    return waves.scratch.locate(waves.numbers, addresses, waves.live, size)


def buffer_locator(operands: Operands) -> Locator:
    inst, generation = operands.inst, operands.target.generation
    words, scalar = operands.dwords(inst.src2, 4), operands.dword(inst.src3)
    if inst.addressing & ADDR64:
        pointer = operands.qword(inst.src0)

        def without_check(waves: Waves, size: int, writes: bool) -> list[Piece]:
            start = Resource(words(waves), generation).base + scalar(waves) + inst.offset
            return waves.memory.locate(start + pointer(waves).view(np.int64) & ADDRESS_MASK, waves.live, size, writes)

        return without_check
    indexed = bool(inst.addressing & IDXEN)
    read_index = operands.dword(inst.src0 if indexed else NONE)
    read_offset = operands.dword(inst.src0 + indexed if inst.addressing & OFFEN else NONE)
    all_or_nothing, immediate = "atomic" in inst.op.name or "format" in inst.op.name, inst.offset % 2**32

    def locate(waves: Waves, size: int, writes: bool) -> list[Piece]:
        resource, scalar_offset = Resource(words(waves), generation), scalar(waves)
        index, offset = read_index(waves).astype(np.int64), (read_offset(waves) + immediate).astype(np.int64)
        if (resource.base >> SLOT_BITS == SCRATCH_ADDRESS >> SLOT_BITS).all():
            return _scratch(waves, resource, scalar_offset, offset, size)
        if (adds_lane := resource.flags & _ADD_LANE != 0).any():
            index = index + adds_lane * np.arange(waves.lanes)

        def inside(end: int) -> Array:
            return waves.active & resource.holds(index, offset + end, scalar_offset, indexed)

        def pieces(start: int, count: int, live: Array) -> list[Piece]:
            addresses = waves.spread(resource.base + scalar_offset + resource.offset(index, offset + start))
            return waves.memory.locate(addresses, None if live.all() else live, count, writes)

        whole = inside(size)
        if size <= 4 or all_or_nothing or (not resource.swizzle.any() and np.array_equal(whole, inside(4))):
            return pieces(0, size, whole)
        return [p._replace(dword=at) for at in range(size // 4) for p in pieces(4 * at, 4, inside(4 * at + 4))]

    return locate


RULES: dict[str, Builder] = {
    **transfer.family("buffer", buffer_locator),
    **{f"buffer_{name}": partial(transfer.cache_control, False) for name in ("gl0_inv", "gl1_inv")},
    **{
        f"buffer_{name}": partial(transfer.cache_control, True)
        for name in ("wbinvl1", "wbinvl1_vol", "wbinvl1_sc", "wbl2", "invl2", "inv")
    },
}
