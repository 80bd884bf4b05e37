"""What the rules for single instructions see: the launch, the running lanes and memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.dispatch import Triple
from wavec.interpreter.lanes import APPROXIMATE, ARBITRARY, POISON, Lanes, Undefined, derived
from wavec.interpreter.memory import Memory, flat_address
from wavec.ir.values import Function, Instruction, Value
from wavec.target.machine import Target


@dataclass
class Launch:
    target: Target
    grid: Triple
    block: Triple
    memory: Memory = field(default_factory=Memory)
    addresses: dict[Value, int] = field(default_factory=dict)  # of variables and functions
    pointers: dict[str, int] = field(default_factory=dict)  # to what the runtime provides, by intrinsic
    stores: list[Instruction] = field(default_factory=list)  # to shared memory, in order
    # The first instruction of each kind after which two correct runs may part.
    ordered_atomic: Instruction | None = None
    approximate_choice: Instruction | None = None

    @cached_property
    def group_lanes(self) -> int:
        return -(-math.prod(self.block) // self.target.wave) * self.target.wave

    @cached_property
    def lanes(self) -> int:
        return math.prod(self.grid) * self.group_lanes

    def ids(self, lane: Array) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        """The work-group and work-item ids of lanes that are numbered through the whole grid."""
        group, item = np.divmod(lane, self.group_lanes)
        width, height, _ = self.block
        return np.unravel_index(group, self.grid, order="F"), (
            item % width,
            item // width % height,
            item // (width * height),
        )


class State:
    """A batch of work-groups. A value has a row for each of its lanes, but only the `active` rows have meaning."""

    def __init__(self, launch: Launch, first_group: int, groups: int) -> None:
        self.launch, self.memory, self.target = launch, launch.memory, launch.target
        self.wave = launch.target.wave
        self.size = groups * launch.group_lanes
        self.numbers = first_group * launch.group_lanes + np.arange(self.size)
        self.active: Array = self.numbers % launch.group_lanes < math.prod(launch.block)
        self.stack_top = np.zeros(self.size, np.int64)
        self.saturates = np.zeros((self.size, 1), bool)  # conversions to 8-bit floats
        self.function: Function
        self.polled = False  # some lane has looked for another's write

    def certain(self, inst: Instruction, value: Lanes, what: str, where: Array | None = None) -> Array:
        """The first column of a value that decides what happens next."""
        if value.doubt is not None:
            doubt = value.doubt[self.active if where is None else where].max(initial=0)
            if doubt >= ARBITRARY:
                raise Undefined(f"{what} is {'poison' if doubt == POISON else 'undefined'}")
            if doubt:
                self.launch.approximate_choice = self.launch.approximate_choice or inst
        return value.bits[:, 0]

    def locate(self, inst: Instruction, pointer: Lanes, space: int, size: int, where: Array | None = None) -> Access:
        lanes = (self.active if where is None else where).nonzero()[0]
        addresses = flat_address(self.certain(inst, pointer, "the address", where)[lanes], space)
        if inst.align > 1 and np.count_nonzero(addresses & inst.align - 1):
            raise Undefined(f"the address is not a multiple of {inst.align}, as the access says it is")
        return Access(self, inst, lanes, self.memory.locate(lanes, addresses, size), pointer)


@dataclass
class Access:
    """The bytes that some lanes are about to read or write."""

    state: State
    inst: Instruction
    lanes: Array
    places: Array
    pointer: Lanes

    def read(self) -> Lanes:
        """Other lanes get zeros."""
        found, shape = self.state.memory.read(self.places), (self.state.size, self.places.shape[1])
        if len(self.lanes) < self.state.size:
            whole = Lanes(np.zeros(shape, np.uint8), None if found.doubt is None else np.zeros(shape, np.uint8))
            whole.bits[self.lanes] = found.bits
            if whole.doubt is not None:
                whole.doubt[self.lanes] = found.doubt
            found = whole
        if self.pointer.doubt is None:
            return found
        return derived(found.bits, found, Lanes(doubt=np.minimum(self.pointer.doubt, APPROXIMATE)))

    def write(self, data: Lanes) -> None:
        """`data` has a row of bytes for every lane of the batch."""
        self.write_rows(data if len(self.lanes) == self.state.size else data[self.lanes])

    def write_rows(self, rows: Lanes) -> None:
        state, launch = self.state, self.state.launch
        if not self.places.size:
            return
        state.memory.write(self.places, rows, len(launch.stores) * launch.lanes + state.numbers[self.lanes])
        if np.count_nonzero(self.places[:, 0] < state.memory.shared_size):
            launch.stores.append(self.inst)


# Takes the instruction's operands after the state and the instruction; a call's callee is left out.
Rule = Callable[..., Lanes | None]
