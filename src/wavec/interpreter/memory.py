"""All memory of a launch in one array of bytes, with a degree of doubt for each."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from wavec.emu.arrays import ALL, Array
from wavec.emu.memory import BUFFER_START, FIRST_SLOT, PRIVATE_APERTURE, SHARED_APERTURE, SLOT_BITS
from wavec.interpreter.lanes import ARBITRARY, POISON, Lanes, Undefined, Unsupported, settled
from wavec.ir import types

LDS_BASE = SHARED_APERTURE << 32
PRIVATE_BASE = PRIVATE_APERTURE << 32
UNALLOCATED = POISON + 1  # the doubt of the bytes between two variables
GAP = 64  # such bytes after each variable
LARGEST_STACK = 1 << 18

_LDS, _PRIVATE = LDS_BASE >> SLOT_BITS, PRIVATE_BASE >> SLOT_BITS
_NOWHERE = _PRIVATE + 1


def flat_address(pointer: Array, space: int) -> Array:
    if space in (types.LDS_SPACE, types.PRIVATE_SPACE):
        return pointer.astype(np.uint64) + (LDS_BASE if space == types.LDS_SPACE else PRIVATE_BASE)
    if space not in (types.FLAT_SPACE, types.GLOBAL_SPACE, types.CONSTANT_SPACE):
        raise Unsupported(f"the interpreter has no address space {space}")
    return pointer


class Memory:
    """As in the emulator, each region has a slot of the address space, and buffers get the same addresses as there."""

    def __init__(self) -> None:
        self.names = {_LDS: "LDS", _PRIVATE: "the stack"}
        self.data, self.doubt = np.zeros(0, np.uint8), np.zeros(0, np.uint8)
        self.shared_size = 0  # the bytes that outlive a work-group; LDS and the stacks come after them
        # By slot. Byte `n` of a region lies at `starts + n * steps`, plus the lane's own offset in LDS and the stack.
        self.addresses, self.sizes, self.starts = (np.zeros(_NOWHERE + 1, np.int64) for _ in range(3))
        self.steps = np.ones(_NOWHERE + 1, np.int64)
        self.addresses[[_LDS, _PRIVATE]] = LDS_BASE, PRIVATE_BASE
        self.lds_offsets = np.zeros(0, np.int64)

    @cached_property
    def last_store(self) -> Array:
        """For each shared byte, a number of the caller's choice. All regions must have been added."""
        return np.full(self.shared_size, -1)

    def add(self, name: str, data: Array) -> int:
        """Maps a copy of the bytes, and returns their address."""
        slot = FIRST_SLOT + len(self.names) - 1
        self.names[slot] = name
        self.addresses[slot] = (slot << SLOT_BITS) + BUFFER_START
        self.starts[slot], self.sizes[slot] = self.shared_size, data.size
        self.data = np.concatenate([self.data, data])
        self.shared_size = self.data.size
        self.doubt = np.zeros(self.shared_size, np.uint8)
        return int(self.addresses[slot])

    def span(self, address: int) -> slice:
        """Where the region at this address lies in `data`."""
        start = int(self.starts[address >> SLOT_BITS])
        return slice(start, start + int(self.sizes[address >> SLOT_BITS]))

    def start_groups(self, groups: int, group_lanes: int, lds_doubt: Array) -> None:
        """Gives a new batch of work-groups its LDS and empty stacks."""
        lanes, size = groups * group_lanes, lds_doubt.size
        self.data = np.concatenate([self.data[: self.shared_size], np.zeros(groups * size, np.uint8)])
        self.doubt = np.concatenate([self.doubt[: self.shared_size], np.tile(lds_doubt, groups)])
        self.lds_offsets = np.arange(lanes) // group_lanes * size
        self.starts[_LDS], self.sizes[_LDS] = self.shared_size, size
        self.starts[_PRIVATE], self.sizes[_PRIVATE], self.steps[_PRIVATE] = self.data.size, 0, lanes

    def allocate(self, lanes: Array, starts: Array, sizes: Array) -> None:
        """Makes a new variable on the stacks of these lanes."""
        end, width = int((starts + sizes).max()) + GAP, len(self.lds_offsets)
        if end > LARGEST_STACK:
            raise Unsupported(f"the stack grows past {LARGEST_STACK} bytes, which is all that the interpreter has")
        if end > self.sizes[_PRIVATE]:
            more = max(end - self.sizes[_PRIVATE], self.sizes[_PRIVATE] // 2)
            self.data = np.concatenate([self.data, np.zeros(more * width, np.uint8)])
            self.doubt = np.concatenate([self.doubt, np.full(more * width, UNALLOCATED, np.uint8)])
            self.sizes[_PRIVATE] += more
        places = np.arange(starts.min(), end)[:, None]
        rows = self.doubt[self.starts[_PRIVATE] :].reshape(-1, width)[starts.min() : end]
        rows[:, lanes] = np.where(
            places < starts, rows[:, lanes], np.where(places < starts + sizes, ARBITRARY, UNALLOCATED)
        )

    def locate(self, lanes: Array, addresses: Array, size: int) -> Array:
        """The place in `data` of each byte that each of these lanes accesses."""
        if addresses.size:  # most accesses stay within one buffer, which has no gaps
            low, high = int(addresses[addresses.argmin()]), int(addresses[addresses.argmax()])
            if (slot := low >> SLOT_BITS) < _LDS:
                base = int(self.addresses[slot])
                if base <= low and high + size <= base + int(self.sizes[slot]):
                    return addresses.view(np.int64)[:, None] + (np.arange(size) + (int(self.starts[slot]) - base))
        slots = np.minimum(addresses >> SLOT_BITS, _NOWHERE)
        offsets = addresses.view(np.int64) - self.addresses[slots]
        outside = (offsets < 0) | (offsets > self.sizes[slots] - size)
        if not outside.any():
            steps = self.steps[slots]
            first = self.starts[slots] + offsets * steps + (slots == _LDS) * self.lds_offsets[lanes]
            places: Array = (first + (slots == _PRIVATE) * lanes)[:, None] + steps[:, None] * np.arange(size)
            outside = (self.doubt[places] == UNALLOCATED).any(axis=1)
            if not outside.any():
                return places
        at = outside.argmax()
        name = self.names.get(int(slots[at]))
        if name is None:
            raise Undefined(f"{size}-byte access outside every buffer, at address {addresses[at]:#x}")
        if slots[at] in (_LDS, _PRIVATE):
            raise Undefined(f"{size}-byte access outside every variable in {name}")
        raise Undefined(f"{size}-byte access outside {name}: at byte {offsets[at]} of {self.sizes[slots[at]]}")

    def read(self, places: Array) -> Lanes:
        return settled(Lanes(self.data[places], self.doubt[places]))

    def write(self, places: Array, data: Lanes, stamps: Array) -> None:
        self.data[places] = data.bits
        self.doubt[places] = 0 if data.doubt is None else data.doubt
        shared = places[:, 0] < self.shared_size
        rows = ALL if np.count_nonzero(shared) == shared.size else shared
        self.last_store[places[rows]] = stamps[rows, None]
