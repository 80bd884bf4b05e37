"""The three memories: global buffers, LDS and scratch. Each turns addresses into checked places in a `Region`."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from wavec.emu.arrays import ALL, Array, Index, junk
from wavec.emu.faults import LaunchError, MemoryFault

# Each region has a slot of the address space to itself, so a stray address hits nothing.
SLOT_BITS = 36
FIRST_SLOT = 16
ADDRESS_MASK = (1 << 48) - 1
SLOT_COUNT = 2048
# Buffers start just below a multiple of 4 GiB, so code that drops the carry of an address goes wrong.
BUFFER_START = (1 << 32) - 256
IMAGE_START = 1 << 32
SCRATCH_ADDRESS = 8 << SLOT_BITS
SHARED_APERTURE = 0x10000  # the high dword of a flat address
PRIVATE_APERTURE = 0x20000
LARGEST_STACK = 128 * 1024


class Watcher(Protocol):
    """Is told of each access to a region before it happens."""

    def read(self, piece: Piece, size: int) -> None: ...

    def write(self, piece: Piece, data: Array) -> None: ...


class Host(Protocol):
    """Answers the requests that waves leave in memory."""

    last_error: str  # that a kernel printed

    def serve(self) -> bool: ...


class Region:
    """Bytes that can be read and written at many offsets at once."""

    def __init__(self, name: str, data: Array, address: int = 0) -> None:
        self.name = name
        self.data = data
        self.address = address
        self.watcher: Watcher | None = None
        self._views: dict[int, Array] = {}

    def items(self, size: int) -> Array:
        """Overlapping items of `size` bytes, one starting at every byte."""
        if size not in self._views:
            count = max(self.data.size - size + 1, 0)
            self._views[size] = np.ndarray(count, f"V{size}", self.data, strides=(1,))
        return self._views[size]

    def written(self) -> None:
        """Follows each write through `items`."""


class LastDword(Region):
    """The dword in which a buffer ends. An atomic on fewer bytes reads all of it, and writes back what it found."""

    PADDING = 0x4B  # a normal number as half and as bfloat, so adding zero to it changes nothing

    def __init__(self, owner: Region, overrun: MemoryFault) -> None:
        super().__init__(owner.name, np.full(4, self.PADDING, np.uint8), owner.address)
        self.inside = owner.data[owner.data.size & -4 :]
        self.overrun = overrun

    def items(self, size: int) -> Array:
        self.data[: self.inside.size] = self.inside
        return super().items(size)

    def written(self) -> None:
        if (self.data[self.inside.size :] != self.PADDING).any():
            raise self.overrun
        self.inside[:] = self.data[: self.inside.size]


class Piece(NamedTuple):
    """The part of an access that falls in one region."""

    region: Region
    offsets: Array
    places: Index  # the lanes that take part, numbered on through all waves
    dword: int | None = None  # set when only this dword of each lane's data is meant


def select(values: Array, live: Array | None) -> tuple[Array, Index]:
    """The values of the live lanes, and the places of those lanes."""
    places = ALL if live is None else live.ravel().nonzero()[0]
    return values.reshape(-1)[places], places


def fault_place(places: Index, item: int, lanes: int) -> tuple[int, int | None]:
    """The row and lane of one of the places. A scalar access has no lane."""
    row, lane = divmod(item if isinstance(places, slice) else int(places[item]), lanes)
    return row, lane if lanes > 1 else None


def fault_at(problem: str, places: Index, item: int, lanes: int) -> MemoryFault:
    return MemoryFault(problem, *fault_place(places, item, lanes))


def _among(places: Index, chosen: Array) -> Array:
    return np.flatnonzero(chosen) if isinstance(places, slice) else places[chosen]


class GlobalMemory:
    """The launch's buffers, which are the caller's own arrays, and the loaded code object."""

    def __init__(self) -> None:
        self.regions: dict[int, Region] = {}
        self.atomics = 0
        self.host: Host | None = None

    def next_address(self, start: int = BUFFER_START) -> int:
        return (FIRST_SLOT + len(self.regions) << SLOT_BITS) + start

    def add(self, name: str, data: Array, start: int = BUFFER_START) -> int:
        """Maps an array of bytes and returns its address."""
        address = self.next_address(start)
        if address >> SLOT_BITS >= SLOT_COUNT or start + data.size >= 1 << SLOT_BITS:
            raise LaunchError(f"{name} does not fit in the emulator's address space; pass fewer or smaller buffers")
        self.regions[address >> SLOT_BITS] = Region(name, data, address)
        return address

    def locate(self, addresses: Array, live: Array | None, size: int, writes: bool) -> list[Piece]:
        chosen, places = select(addresses, live)
        if not chosen.size:
            return []
        lanes = addresses.shape[1]
        low, high = int(chosen[chosen.argmin()]), int(chosen[chosen.argmax()])  # quicker than `min` and `max`
        if low >> SLOT_BITS == high >> SLOT_BITS:
            return self._pieces(chosen, places, low, high, size, writes, lanes)
        slots = chosen >> SLOT_BITS
        parts = [(chosen[slots == slot], _among(places, slots == slot)) for slot in np.unique(slots)]
        return [
            piece
            for part, at in parts
            for piece in self._pieces(part, at, int(part.min()), int(part.max()), size, writes, lanes)
        ]

    def _pieces(
        self, chosen: Array, places: Index, low: int, high: int, size: int, writes: bool, lanes: int
    ) -> list[Piece]:
        region = self.regions.get(low >> SLOT_BITS)
        access = f"{size}-byte {'write' if writes else 'read'}"
        if region is None:
            where = "through a null pointer" if 0 <= low < 1 << 32 else "outside every buffer"
            raise fault_at(f"{access} {where}, at address {int(chosen[0]) % 2**64:#x}", places, 0, lanes)
        if writes and not region.data.flags.writeable:
            raise fault_at(f"{access} to {region.name}, which is read-only", places, 0, lanes)
        offsets, end = chosen - region.address, region.data.size
        if low >= region.address and high - region.address <= end - size:
            return [Piece(region, offsets, places)]
        outside = (offsets < 0) | (offsets > end - size)
        stray = outside & (offsets != end & -4) if size == 4 and end % 4 else outside
        item = int(np.argmax(stray if stray.any() else outside))
        fault = fault_at(f"{access} outside {region.name}: at byte {offsets[item]} of {end}", places, item, lanes)
        if stray.any():
            raise fault
        last = Piece(LastDword(region, fault), offsets[outside] % 4, _among(places, outside))
        return [last] if outside.all() else [Piece(region, offsets[~outside], _among(places, ~outside)), last]

    def bytes_left(self, addresses: Array) -> Array:
        """How far each address is from the end of its region; 0 outside every region."""
        left: Array = np.zeros_like(addresses)
        for slot in np.unique(addresses >> SLOT_BITS):
            if region := self.regions.get(int(slot)):
                left = np.where(addresses >> SLOT_BITS == slot, region.address + region.data.size - addresses, left)
        return np.where(left > 0, left, 0)


def scratch_wave_offset(waves: Array) -> Array:
    """What each wave must add to the base of scratch. It differs by wave only so that code cannot do without it."""
    offsets: Array = waves + 1 << 16
    return offsets


def _junk_bytes(copies: int, size: int) -> Array:
    return np.tile(junk(size // 4).view(np.uint8), copies)


class LocalMemory:
    """The LDS of the resident work-groups. As on the hardware, reads out of range give 0 and writes are dropped."""

    def __init__(self, groups: int, size: int) -> None:
        self.size = size
        self.region = Region("LDS", _junk_bytes(groups, size))

    def locate(self, groups: Array, addresses: Array, live: Array | None, size: int) -> list[Piece]:
        """`addresses` are unsigned."""
        if int(addresses.max()) + size > self.size:
            inside = addresses.astype(np.int64) + size <= self.size
            live = inside if live is None else live & inside
        offsets, places = select(addresses + groups * self.size, live)
        return [Piece(self.region, offsets, places)] if offsets.size else []


class ScratchMemory:
    """The private memory of the resident lanes. A dynamic stack grows as it is touched."""

    def __init__(self, lanes: int, fixed_size: int, dynamic: bool) -> None:
        self.lanes = lanes
        self.size = -(-fixed_size // 4) * 4
        self.limit = max(self.size, LARGEST_STACK) if dynamic else self.size
        self.region = Region("scratch", _junk_bytes(lanes, self.size))

    def locate(self, waves: Array, addresses: Array, live: Array | None, size: int) -> list[Piece]:
        """`addresses` are unsigned, with a row for each of the numbered waves."""
        owners = waves[:, None] * addresses.shape[1] + np.arange(addresses.shape[1])
        chosen, places = select(addresses, live)
        if not chosen.size:
            return []
        end = int(chosen.max()) + size
        if end > self.limit:
            item = int(np.argmax(chosen.astype(np.int64) + size > self.limit))
            problem = f"{size}-byte access outside scratch: at byte {chosen.view(np.int32)[item]} of {self.limit}"
            raise fault_at(problem, places, item, addresses.shape[1])
        if end > self.size:
            self._grow(min(max(1 << end.bit_length(), 4), self.limit))
        return [Piece(self.region, owners.reshape(-1)[places] * self.size + chosen, places)]

    def _grow(self, size: int) -> None:
        data = _junk_bytes(self.lanes, size)
        data.reshape(self.lanes, size)[:, : self.size] = self.region.data.reshape(self.lanes, self.size)
        self.region, self.size = Region("scratch", data), size


def watch_reads(pieces: list[Piece], size: int) -> None:
    for piece in pieces:
        if piece.region.watcher:
            piece.region.watcher.read(piece, size)


def read(pieces: list[Piece], count: int, size: int) -> Array:
    """A row for each of `count` lanes: dwords, or one narrower item. Lanes in no piece read 0."""
    unit = f"u{min(size, 4)}"
    watch_reads(pieces, size)
    if len(pieces) == 1 and pieces[0].places is ALL and pieces[0].dword is None:
        return pieces[0].region.items(size)[pieces[0].offsets].view(unit).reshape(count, -1)
    whole = np.zeros(count, f"V{size}")
    data = whole.view(unit).reshape(count, -1)
    for region, offsets, places, dword in pieces:
        if dword is None:
            whole[places] = region.items(size)[offsets]
        else:
            data[places, dword] = region.items(4)[offsets].view(np.uint32)
    return data


def write(pieces: list[Piece], data: Array) -> None:
    """`data` is contiguous, in the form that `read` gives."""
    size = data.itemsize * data.shape[1]
    for piece in pieces:
        region, offsets, places, dword = piece
        if region.watcher:
            region.watcher.write(piece, data.view(np.uint8)[places])
        if dword is None:
            region.items(size)[offsets] = data.view(f"V{size}")[:, 0][places]
        else:
            region.items(4)[offsets] = data[places, dword].view("V4")
        region.written()
