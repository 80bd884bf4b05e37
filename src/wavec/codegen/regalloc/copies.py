"""Copies that happen at once, put in an order that overwrites nothing too early."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.machine import Inst, Reg, Spill
from wavec.codegen.regalloc.file import RESERVED, RegisterFile, reload, spill
from wavec.isa.instruction import NONE

_MEMORY: Final = 1024  # a location is a register's code, this plus a spill's id, or -1 minus a constant


class ParallelCopy:
    def __init__(self, file: RegisterFile) -> None:
        self.file = file
        self.sources: dict[int, int] = {}  # by destination
        self.busy: list[int] = []  # every location that is read, written or kept
        self.avoided: list[int] = []
        self.homes: dict[int, Spill | None] = {}
        self.out: list[Inst] = []

    def location(self, home: Spill | None) -> int:
        assert home is not None
        self.homes[_MEMORY + home.id] = home
        return _MEMORY + home.id

    def add(self, destination: int, reg: Reg) -> None:
        self.busy.append(destination)
        if reg.bank < m.FIXED and reg.code == destination:
            return
        if reg.spill is not None and destination == _MEMORY + reg.spill.id:
            return
        constant = reg if reg.bank > m.FIXED else reg.constant
        if constant is None:
            source = reg.code if reg.code != NONE else self.location(reg.spill)
            self.sources[destination] = source
            self.busy.append(source)
        elif constant.bank == m.LITERAL_BANK:
            self.sources[destination] = -1 - constant.code

    def is_empty(self) -> bool:
        return not self.sources

    def can_precede(self, other: ParallelCopy) -> bool:
        """Whether the copies can be made before a branch whose other edge is `other`. That then loses those of both."""
        mentions: dict[int, int] = {}
        for location in other.busy:
            mentions[location] = mentions.get(location, 0) + 1
        common = [d for d, source in self.sources.items() if other.sources.get(d) == source and mentions[d] == 1]
        for destination in common:
            del mentions[destination]
        if any(destination >= _MEMORY or destination in mentions for destination in self.sources):
            return False
        for destination in common:
            del other.sources[destination]
        self.avoided = other.busy
        return True

    def instructions(self) -> list[Inst]:
        sources = self.sources
        readers: dict[int, int] = {}
        for source in sources.values():
            readers[source] = readers.get(source, 0) + 1
        spare = self._spare_register()
        ready = [destination for destination in sources if destination not in readers]
        # Stores first, since they free registers; then copies within memory, through a register yet to be filled.
        ranks = [(d < _MEMORY, not 0 <= sources[d] < _MEMORY, d) for d in ready]
        ranks.sort(reverse=True)
        ready = [rank[2] for rank in ranks]
        unblocked: list[int] = []
        while sources:
            if not ready:
                ready = unblocked
                unblocked = []
            if not ready:
                self._break_cycle(spare, readers, ready)
                continue
            destination = ready.pop()
            source = sources.pop(destination)
            through = spare
            if spare == NONE and destination >= _MEMORY:
                waiting = [location for location in unblocked[:8] + ready[:8] if location < _MEMORY]
                through = waiting[len(sources) % len(waiting)] if waiting else NONE
            self._copy(destination, source, through)
            readers[source] -= 1
            if readers[source] == 0 and source in sources:
                unblocked.append(source)
        return self.out

    def _spare_register(self) -> int:
        file = self.file
        taken = set(self.busy + self.avoided)
        for code in range(file.first, file.soft_end):
            if code not in taken and file.held[code] is not RESERVED:
                return code
        return NONE

    def _break_cycle(self, spare: int, readers: dict[int, int], ready: list[int]) -> None:
        """Only cycles are left, so every location has one reader."""
        file = self.file
        sources = self.sources
        destination = next(iter(sources))
        source = sources[destination]
        if max(source, destination) < _MEMORY and sources[source] == destination and file.bank == m.VGPR:
            if file.function.context.isa.has("v_swap_b32"):
                self.out.append(file.function.make("v_swap_b32", destination, source))
                del sources[source], sources[destination]
                return
        through_memory = any(location >= _MEMORY for location in sources)
        parked = self.location(file.function.new_spill()) if spare == NONE or through_memory else spare
        self._copy(parked, source, spare)
        sources[destination] = parked
        readers[parked] = 1
        ready.append(source)

    def _copy(self, destination: int, source: int, spare: int) -> None:
        file = self.file
        out = self.out
        if destination < _MEMORY:
            file.note_use(destination)
            if source < 0:
                out.append(file.constant_move(destination, -1 - source))
            elif source < _MEMORY:
                out.append(file.function.make(file.move_name, destination, source))
            else:
                out.append(reload(destination, self.homes[source]))
        elif 0 <= source < _MEMORY:
            out.append(spill(source, self.homes[destination]))
        elif spare != NONE:
            self._copy(spare, source, NONE)
            self._copy(destination, spare, NONE)
        else:
            borrowed = file.end - 1
            kept = self.location(file.function.new_spill())
            self._copy(kept, borrowed, NONE)
            self._copy(destination, source, borrowed)
            self._copy(borrowed, kept, NONE)
