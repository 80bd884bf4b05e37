"""The state of the resident waves."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property

import numpy as np

from wavec.emu.arrays import Array, Index, junk
from wavec.emu.lds_fills import LdsFills
from wavec.emu.memory import GlobalMemory, LocalMemory, Piece, ScratchMemory
from wavec.emu.waits import InFlight, State
from wavec.isa.instruction import EXEC

FLAT_SCRATCH_ROW = 128  # in `Waves.scalars`, after the registers whose operand code is their row
SCALAR_ROWS = 130

# Bits of the MODE register.
DENORMAL_SHIFT = 4
DX10_CLAMP = 1 << 8
IEEE = 1 << 9
FP16_OVERFLOW = 1 << 23
GPR_INDEXING = 1 << 27


class Signal(Enum):
    """What a step asks of the scheduler, beyond a jump."""

    END = auto()
    BARRIER = auto()
    BARRIER_SIGNAL = auto()
    BARRIER_SIGNAL_IS_FIRST = auto()
    BARRIER_WAIT = auto()
    MODE_CHANGED = auto()


class Waves:
    """Registers and memories of some work-groups. Instructions act on the selected waves, which share one MODE."""

    def __init__(
        self,
        groups: int,
        group_waves: int,
        lanes: int,
        vector_registers: int,
        memory: GlobalMemory,
        lds: LocalMemory,
        scratch: ScratchMemory,
        idle: State,
    ) -> None:
        self.count = count = groups * group_waves
        self.group_waves = group_waves
        self.lanes = lanes
        self.vectors = np.repeat(junk(vector_registers, 1, lanes), count, axis=1)
        self.scalars = np.repeat(junk(SCALAR_ROWS, 1, 1), count, axis=1)
        self.scc = np.ones((count, 1), bool)
        self.modes = np.zeros((count, 1), np.uint32)
        self.memory = memory
        self.lds = lds
        self.scratch = scratch
        self.in_flight = InFlight(count, idle)
        self.lds_fills: LdsFills | None = None  # made by the first load straight to LDS
        self.clock = 0
        self.changes = 0  # goes up whenever memory may have changed
        self.polled = False  # the selected waves looked for another wave's write since their last jump back
        self.rows: Index = slice(0)
        self.numbers: Array = np.zeros(0, np.int64)
        self.mode = 0

    def select(self, numbers: Array) -> None:
        """Chooses the waves to step, in ascending order."""
        first, last = int(numbers[0]), int(numbers[-1])
        self.rows = slice(first, last + 1) if last - first + 1 == len(numbers) else numbers
        self.numbers = numbers
        self.mode = int(self.modes[first, 0])
        self.in_flight.select(self.rows)
        self.exec_changed()

    def exec_changed(self) -> None:
        for name in ("active", "live"):
            self.__dict__.pop(name, None)

    @cached_property
    def active(self) -> Array:
        return self.lane_mask(EXEC)

    @cached_property
    def live(self) -> Array | None:
        """`active`, or None when all lanes are."""
        return None if np.count_nonzero(self.active) == self.active.size else self.active

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.numbers), self.lanes

    @property
    def groups(self) -> Array:
        return self.numbers[:, None] // self.group_waves

    def spread(self, value: Array) -> Array:
        """The value with an element for every lane."""
        shape = self.shape
        if value.shape == shape:
            return value
        whole = np.empty(shape, value.dtype)
        whole[...] = value
        return whole

    def locate_lds(self, addresses: Array, live: Array | None, size: int, writes: bool) -> list[Piece]:
        pieces = self.lds.locate(self.groups, addresses, live, size)
        if self.lds_fills and not writes:
            self.lds_fills.check(pieces, size)
        return pieces

    def note_lds_fill(self, pieces: list[Piece], size: int) -> None:
        self.lds_fills = self.lds_fills or LdsFills(self.count, self.lanes, self.lds.region.data.size, self.in_flight)
        self.lds_fills.note(self.numbers, pieces, size)

    def read_clock(self) -> Array:
        self.changes += 1  # a loop that watches the clock is not stuck
        return np.array([[self.clock]], np.uint64)

    def lane_mask(self, row: int) -> Array:
        return lanes_of(self.scalars[row : row + self.lanes // 32, self.rows, 0].T)

    def write_vector(self, row: int | slice, value: Array) -> None:
        live = self.live
        if live is None:
            self.vectors[row, self.rows] = value
        elif isinstance(self.rows, slice):
            np.copyto(self.vectors[row, self.rows], value, where=live)
        else:
            self.vectors[row, self.rows] = np.where(live, value, self.vectors[row, self.rows])


def lanes_of(mask: Array) -> Array:
    """The bits of each row, as booleans."""
    return np.unpackbits(np.ascontiguousarray(mask).view(np.uint8), axis=1, bitorder="little").view(bool)


def mask_of(lanes: Array) -> Array:
    """Rows of booleans as rows of dwords."""
    return np.packbits(lanes.reshape(-1), bitorder="little").view(np.uint32).reshape(len(lanes), -1)


Reader = Callable[[Waves], Array]
Writer = Callable[[Waves, Array], None]
# A step returns None to fall through, the address to jump to, an address for each wave, or a signal.
Step = Callable[[Waves], "int | Array | Signal | None"]
