"""SMEM instructions: one access for the whole wave, whatever EXEC is."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.emu import memory
from wavec.emu.arrays import Array, junk
from wavec.emu.faults import MemoryFault
from wavec.emu.memory import Piece
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import transfer
from wavec.emu.rules.atomics import Atomic
from wavec.emu.rules.buffer import Resource
from wavec.emu.rules.transfer import Addressing, Locator, Width
from wavec.emu.waits import Request, counter_names
from wavec.emu.waves import Step, Waves


def _by_dword(waves: Waves, addresses: Array, left: Array, size: int, writes: bool) -> list[Piece]:
    """The dwords of an access that lie within the `left` bytes from each address."""
    return [
        piece._replace(dword=at if size > 4 else None)
        for at in range(-(-size // 4))
        for piece in waves.memory.locate(addresses + 4 * at, left >= min(4 * at + 4, size), min(size, 4), writes)
    ]


def _aligned(addresses: Array, size: int) -> Array:
    return addresses & -min(size, 4)


def _address(operands: Operands) -> Callable[[Waves, int], Array]:
    base, extra, offset = operands.qword(operands.inst.src0), operands.dword(operands.inst.src1), operands.inst.offset
    return lambda waves, size: _aligned(base(waves).view(np.int64) + extra(waves) + offset, size)


def _pointer(operands: Operands) -> Locator:
    address = _address(operands)
    return lambda waves, size, writes: waves.memory.locate(address(waves, size), None, size, writes)


def _resource(operands: Operands) -> Locator:
    inst, generation = operands.inst, operands.target.generation
    words, extra = operands.dwords(inst.src0, 4), operands.dword(inst.src1)

    def locate(waves: Waves, size: int, writes: bool) -> list[Piece]:
        resource = Resource(words(waves), generation)
        offset = _aligned((extra(waves) + inst.offset % 2**32).astype(np.int64), size)
        left = resource.records * np.maximum(resource.stride, 1) - offset
        if (left >= size).all():
            return waves.memory.locate(resource.base + offset, None, size, writes)
        return _by_dword(waves, resource.base + offset, left, size, writes)

    return locate


def _destination(operands: Operands, count: int) -> Callable[[Waves, Array], None]:
    store = operands.set_dwords(operands.inst.dst, count)
    request = Request(counter_names(operands.target).scalar, False, operands.writes, operands.address)

    def finish(waves: Waves, data: Array) -> None:
        store(waves, data if count == 1 else data.T[..., None])
        waves.in_flight.record(request)

    return finish


def _past_the_end(waves: Waves, addresses: Array, size: int) -> Array | None:
    """Compilers widen an aligned scalar load, as no page can end within it. What lies past the buffer is junk."""
    left = np.minimum(waves.memory.bytes_left(addresses), size)
    if not ((left == size) | ((left > 0) & (addresses % min(size, 16) == 0))).all():
        return None
    data = np.tile(junk(size).view(np.uint8)[:size], (len(left), 1))
    for at in range(size):
        for region, offsets, places, _ in waves.memory.locate(addresses + at, left > at, 1, False):
            data[places, at] = region.data[offsets]
    return data.view(f"u{min(size, 4)}")


def _load(addressing: Addressing, width: Width, operands: Operands) -> Step:
    locate, finish = addressing(operands), _destination(operands, width.dwords)
    address, bypasses_cache = _address(operands) if addressing is _pointer else None, operands.inst.cache != 0

    def step(waves: Waves) -> None:
        try:
            data = memory.read(locate(waves, width.size, False), len(waves.numbers), width.size)
        except MemoryFault:
            if not address or (widened := _past_the_end(waves, address(waves, width.size), width.size)) is None:
                raise
            data = widened
        finish(waves, transfer.widen(data, width))
        waves.polled |= bypasses_cache

    return step


def _store(addressing: Addressing, width: Width, operands: Operands) -> Step:
    locate, data = addressing(operands), transfer.data_reader(operands, width, operands.inst.src2)

    def step(waves: Waves) -> None:
        memory.write(locate(waves, width.size, True), data(waves))
        waves.changes += 1

    return step


def _atomic(addressing: Addressing, operation: Atomic, size: int, operands: Operands) -> Step:
    locate, finish = addressing(operands), _destination(operands, size // 4)
    codes = [operands.inst.src2 + at * size // 4 for at in range(operation.operands)]
    readers = [operands.dword(code) if size == 4 else operands.qword(code) for code in codes]

    def step(waves: Waves) -> None:
        data = [read(waves).reshape(-1) for read in readers]
        finish(waves, transfer.perform(waves, operation, locate(waves, size, True), data))
        waves.polled = True

    return step


def _clock(operands: Operands) -> Step:
    """The time is the number of steps so far."""
    count = operands.inst.op.dst_size
    finish = _destination(operands, count)
    return lambda waves: finish(waves, waves.read_clock().view(np.uint32)[:, :count])


_WIDTHS = {**transfer.DWORDS, **{f"{t}{8 * n}": Width(n, t == "i") for t in "iu" for n in (1, 2)}}


def _family(prefix: str, addressing: Addressing) -> dict[str, Builder]:
    return {
        **{f"{prefix}_load_{name}": partial(_load, addressing, width) for name, width in _WIDTHS.items()},
        **{f"{prefix}_store_{name}": partial(_store, addressing, width) for name, width in transfer.DWORDS.items()},
        **{f"{prefix}_atomic_{name}": partial(_atomic, addressing, *a) for name, a in transfer.sized_atomics().items()},
    }


RULES: dict[str, Builder] = {
    **_family("s", _pointer),
    **_family("s_buffer", _resource),
    **dict.fromkeys(("s_memtime", "s_memrealtime", "s_sendmsg_rtn_b32", "s_sendmsg_rtn_b64"), _clock),
}
