"""Which loads each wave still has in flight.

Data moves at once in the emulator, so a missing wait would go unseen without this. A wave's outstanding requests
are a state of an automaton that is built as it is walked. Waves that took the same path share a state, so that
checking an instruction is one integer AND however many waves there are.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavec.emu.arrays import Array, Index
from wavec.isa import waits
from wavec.isa.instruction import Instruction
from wavec.target.machine import Target

# A counter stalls the wave rather than count past this, so older in-order requests are done.
LARGEST_COUNT = 63


class Request(NamedTuple):
    """A memory instruction in flight."""

    counter: str
    ordered: bool  # it returns before every later ordered request of its counter
    registers: int  # a bit for each 16-bit half that it will write
    address: int
    fills_lds: bool = False


class Wait(NamedTuple):
    counter: str
    at_most: int


class Counters(NamedTuple):
    """The names of the counters of each kind of load."""

    vector: str
    lds: str
    scalar: str


def counter_names(target: Target) -> Counters:
    return Counters("loadcnt", "dscnt", "kmcnt") if target.generation >= 12 else Counters("vmcnt", "lgkmcnt", "lgkmcnt")


def waits_of(inst: Instruction, target: Target) -> list[Wait]:
    """What a wait instruction says about loads."""
    names, generation, value = counter_names(target), target.generation, inst.offset & 0xFFFF
    counts = {inst.op.name.rpartition("_")[2]: value}
    if inst.op.name == "s_waitcnt":
        counts[names.vector], _, counts[names.lds] = waits.unpack_waitcnt(generation, value)
    elif inst.op.name.endswith("cnt_dscnt"):
        counts[inst.op.name.split("_")[2]], counts[names.lds] = waits.unpack_with_dscnt(value)
    elif inst.op.name == "s_wait_idle":
        counts = dict.fromkeys(names, 0)
    no_wait = {
        names.scalar: waits.KM_MAXIMUM,
        names.lds: waits.lgkm_maximum(generation),
        names.vector: waits.vm_maximum(generation),
    }
    return [Wait(name, count) for name, count in counts.items() if count < no_wait.get(name, 0)]


class State:
    """Requests in flight, oldest first."""

    def __init__(self, requests: tuple[Request, ...], known: dict[tuple[Request, ...], State]) -> None:
        self.requests = requests
        self.registers = 0
        for request in requests:
            self.registers |= request.registers
        self.lds_fills = [request for request in requests if request.fills_lds]
        self._known = known
        self._next: dict[Request | Wait, State] = {}
        known[requests] = self

    def after(self, event: Request | Wait) -> State:
        if event not in self._next:
            if isinstance(event, Wait):
                requests = _unfinished(self.requests, event.counter, event.at_most)
            else:
                requests = _unfinished((*self.requests, event), event.counter, LARGEST_COUNT)
            self._next[event] = self._known.get(requests) or State(requests, self._known)
        return self._next[event]


def _unfinished(requests: tuple[Request, ...], counter: str, count: int) -> tuple[Request, ...]:
    """What may still be in flight once the counter is down to `count`, less what can no longer matter."""
    ordered = [at for at, request in enumerate(requests) if request.counter == counter and request.ordered]
    recent = ordered[max(len(ordered) - count, 0) :]
    while recent and not (requests[recent[0]].registers or requests[recent[0]].fills_lds):
        del recent[0]
    return tuple(
        request
        for at, request in enumerate(requests)
        if request.counter != counter or (at in recent if request.ordered else count and request.registers)
    )


class InFlight:
    """The state of every resident wave, with those of the waves being stepped kept at hand."""

    def __init__(self, count: int, idle: State) -> None:
        self.states: Array = np.full(count, idle, object)
        self.registers = 0
        self._rows: Index = slice(0)
        self._current: list[tuple[State, State]] = []  # what `states` holds, and what it stands for by now

    def select(self, rows: Index) -> None:
        self.settle()
        self._rows = rows
        self._set([(state, state) for state in dict.fromkeys(self.states[rows].tolist())])

    def settle(self) -> None:
        """Brings `states` up to date."""
        if len(self._current) == 1:
            self.states[self._rows] = self._current[0][1]
        elif self._current:
            now = dict(self._current)
            self.states[self._rows] = [now[state] for state in self.states[self._rows]]
        self._current = [(state, state) for state in dict.fromkeys(state for _, state in self._current)]

    def record(self, event: Request | Wait) -> None:
        self._set([(stored, state.after(event)) for stored, state in self._current])

    def _set(self, current: list[tuple[State, State]]) -> None:
        self._current = current
        self.registers = 0
        for _, state in current:
            self.registers |= state.registers

    def writing(self, registers: int) -> Iterator[tuple[int, Request]]:
        """The requests that will write any of these registers, each with the row of a wave that has it."""
        for stored, state in self._current:
            for request in state.requests:
                if request.registers & registers:
                    yield self.states[self._rows].tolist().index(stored), request
