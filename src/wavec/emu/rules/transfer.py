"""Loads, stores and atomics, whatever the address space: how data moves between memory and registers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wavec.emu import memory
from wavec.emu.arrays import Array, split
from wavec.emu.memory import Piece
from wavec.emu.operands import HIGH_HALF, LOW_HALF, Builder, Operands
from wavec.emu.rules.atomics import ATOMICS, Atomic
from wavec.emu.waits import Request, counter_names
from wavec.emu.waves import Reader, Step, Waves
from wavec.isa.instruction import DS, FLAT, M0, NONE, TO_LDS

# From the waves, the size in bytes and whether it is a write, to the places accessed.
Locator = Callable[[Waves, int, bool], list[Piece]]
Addressing = Callable[[Operands], Locator]


@dataclass(frozen=True)
class Width:
    size: int  # bytes
    signed: bool = False
    half: int | None = None  # the shift of the register's half, if only that is used

    @property
    def dwords(self) -> int:
        return -(-self.size // 4)


DWORDS = {f"dword{f'x{n}' if n > 1 else ''}": Width(4 * n) for n in (1, 2, 3, 4, 8, 16)}
NARROW = {"ubyte": Width(1), "sbyte": Width(1, True), "ushort": Width(2), "sshort": Width(2, True)}
HALVES = (("_d16", 0), ("_d16_hi", 16))
LOADS = {
    **DWORDS,
    **NARROW,
    **{
        name + suffix: Width(size, signed, half)
        for name, size, signed in (("ubyte", 1, False), ("sbyte", 1, True), ("short", 2, False))
        for suffix, half in HALVES
    },
}
STORES = {
    **DWORDS,
    **{name: Width(size) for name, size in (("byte", 1), ("short", 2))},
    **{f"{name}_d16_hi": Width(size, half=16) for name, size in (("byte", 1), ("short", 2))},
}


def announcer(operands: Operands, fills_lds: bool = False) -> Callable[[Waves, list[Piece]], None]:
    """Counts the instruction as in flight. Call it once the destination's writer has been made."""
    target, form = operands.target, operands.inst.op.format
    names = counter_names(target)
    vector = Request(names.vector, True, operands.writes, operands.address, fills_lds)
    local = vector._replace(counter=names.lds)
    if form == DS:
        operands.follows = names.lds
        return lambda waves, pieces: waves.in_flight.record(local)
    operands.follows = names.vector if target.has("vmem-write-vgpr-in-order") else ""
    counts = bool(operands.writes) or fills_lds or not target.has("vscnt")

    def announce(waves: Waves, pieces: list[Piece]) -> None:
        if counts:
            waves.in_flight.record(vector)

    def announce_flat(waves: Waves, pieces: list[Piece]) -> None:
        """The result comes by the path that the addresses lead to. Before gfx10, the other path may overtake."""
        in_lds = [piece.region is waves.lds.region for piece in pieces]
        for request, is_used in ((vector, not all(in_lds) or not in_lds), (local, any(in_lds))):
            if (counts or request is local) and (is_used or target.generation >= 10):
                waves.in_flight.record(request if is_used else request._replace(registers=0))

    return announce_flat if form == FLAT else announce


def widen(data: Array, width: Width) -> Array:
    if width.size >= 4:
        return data
    return data.view(f"{'i' if width.signed else 'u'}{width.size}").astype(np.uint32)


def fetch(waves: Waves, pieces: list[Piece], width: Width) -> Array:
    """Each lane's dwords, along a last axis."""
    count, lanes = waves.shape
    return widen(memory.read(pieces, count * lanes, width.size), width).reshape(count, lanes, -1)


def loader(operands: Operands, width: Width, code: int) -> Callable[[Waves, Array], None]:
    """Writes what `fetch` gives to registers."""
    if width.half is None:
        store = operands.set_dwords(code, width.dwords)
    elif operands.target.has("sramecc"):  # the whole register is written, to keep its check bits right
        whole, shift = operands.set_dwords(code), width.half
        return lambda waves, data: whole(waves, (data[..., 0] & 0xFFFF) << shift)
    else:
        store = operands.set_field(code, width.half, 16)
    if width.dwords == 1:
        return lambda waves, data: store(waves, data[..., 0])
    return lambda waves, data: store(waves, data.transpose(2, 0, 1))


def data_reader(operands: Operands, width: Width, code: int) -> Reader:
    """Reads registers into the form that `memory.write` takes."""
    if width.size >= 4:
        stack = operands.dwords(code, width.dwords)

        def interleave(waves: Waves) -> Array:
            registers = stack(waves)
            data = np.empty((*registers.shape[1:], width.dwords), np.uint32)
            for at, register in enumerate(registers):
                data[..., at] = register
            return data.reshape(-1, width.dwords)

        return interleave
    high = bool(width.half)
    read = operands.dword(code, halves=HIGH_HALF if high else LOW_HALF)
    return lambda waves: split(read(waves))[high].astype(f"u{width.size}").reshape(-1, 1)


def load(addressing: Addressing, width: Width, operands: Operands) -> Step:
    if operands.inst.addressing & TO_LDS:
        return load_to_lds(addressing, width, operands)
    locate, finish = addressing(operands), loader(operands, width, operands.inst.dst)
    announce, bypasses_cache = announcer(operands), operands.inst.cache != 0

    def step(waves: Waves) -> None:
        pieces = locate(waves, width.size, False)
        finish(waves, fetch(waves, pieces, width))
        announce(waves, pieces)
        waves.polled |= bypasses_cache

    return step


def load_to_lds(addressing: Addressing, width: Width, operands: Operands) -> Step:
    """The lanes' data lands side by side, from the address in M0 plus the instruction's offset."""
    locate, base, announce = addressing(operands), operands.dword(M0), announcer(operands, fills_lds=True)
    stride = 4 if width.dwords == 1 else 16
    offsets = (np.arange(operands.target.wave) * stride + operands.inst.offset).astype(np.uint32)

    def step(waves: Waves) -> None:
        pieces = locate(waves, width.size, False)
        data = fetch(waves, pieces, width).reshape(-1, width.dwords)
        targets = waves.locate_lds((base(waves) & 0x3FFFF) + offsets, waves.live, 4 * width.dwords, True)
        memory.write(targets, data)
        waves.note_lds_fill(targets, 4 * width.dwords)
        announce(waves, pieces)
        waves.changes += 1

    return step


def store(addressing: Addressing, width: Width, operands: Operands) -> Step:
    locate, data, announce = addressing(operands), data_reader(operands, width, operands.inst.src1), announcer(operands)

    def step(waves: Waves) -> None:
        pieces = locate(waves, width.size, True)
        memory.write(pieces, data(waves))
        announce(waves, pieces)
        waves.changes += 1

    return step


def perform(waves: Waves, operation: Atomic, pieces: list[Piece], data: list[Array]) -> Array:
    """Each of `data` has an element for every lane. Returns a row of dwords for each lane: what it found."""
    size = data[0].itemsize
    found = np.zeros_like(data[0])
    memory.watch_reads(pieces, size)
    for region, offsets, places, _ in pieces:
        if region.address:
            if (misaligned := offsets % size != 0).any():
                problem = f"{size}-byte atomic at a misaligned address in {region.name}"
                raise memory.fault_at(problem, places, int(misaligned.argmax()), len(found) // len(waves.numbers))
            waves.memory.atomics += len(offsets)
        found[places], changed = operation.apply(region.items(size), offsets, [part[places] for part in data])
        region.written()
        waves.changes += changed
    return found[:, None].view(np.uint32)


def atomic(addressing: Addressing, operation: Atomic, size: int, codes: list[int], operands: Operands) -> Step:
    """`codes` are the first registers of the operation's operands."""
    width, returns = Width(size), operands.inst.dst != NONE
    locate, finish = addressing(operands), loader(operands, width, operands.inst.dst)
    readers = [operands.dword(code) if size == 4 else operands.qword(code) for code in codes]
    announce = announcer(operands)

    def step(waves: Waves) -> None:
        pieces = locate(waves, size, True)
        found = perform(waves, operation, pieces, [read(waves).reshape(-1) for read in readers])
        finish(waves, found.reshape(*waves.shape, -1))
        announce(waves, pieces)
        waves.polled |= returns

    return step


def _vector_atomic(addressing: Addressing, operation: Atomic, size: int, operands: Operands) -> Step:
    codes = [operands.inst.src1 + at * size // 4 for at in range(operation.operands)]
    return atomic(addressing, operation, size, codes, operands)


def sized_atomics() -> dict[str, tuple[Atomic, int]]:
    return {
        **{name: (operation, 8 if name.endswith("64") else 4) for name, operation in ATOMICS.items()},
        **{f"{name}_x2": (operation, 8) for name, operation in ATOMICS.items()},
    }


def family(prefix: str, addressing: Addressing) -> dict[str, Builder]:
    """The loads, stores and atomics that every kind of vector memory instruction has."""
    return {
        **{f"{prefix}_load_{name}": partial(load, addressing, width) for name, width in LOADS.items()},
        **{f"{prefix}_load_lds_{name}": partial(load_to_lds, addressing, width) for name, width in LOADS.items()},
        **{f"{prefix}_store_{name}": partial(store, addressing, width) for name, width in STORES.items()},
        **{f"{prefix}_atomic_{name}": partial(_vector_atomic, addressing, *a) for name, a in sized_atomics().items()},
    }


def cache_control(counts_as_load: bool, operands: Operands) -> Step:
    """Memory is coherent here, so all that is left of these is their place in the counter."""
    request = Request(counter_names(operands.target).vector, True, 0, operands.address)

    def step(waves: Waves) -> None:
        if counts_as_load:
            waves.in_flight.record(request)

    return step
