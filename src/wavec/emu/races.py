"""Finds LDS accesses by two waves of a work-group that no barrier puts in order.

An access comes before another if its wave has since signalled a barrier that the other wave has waited for. A write of
what the byte already holds is harmless. Atomics count as reads: they race with plain writes, but not with each other,
nor with plain reads, since an atomic load is a plain read in machine code.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.memory import Piece
from wavec.emu.program import Program
from wavec.emu.waves import Waves

_SEVERAL = -1  # in place of a wave's number


@dataclass(frozen=True)
class Race:
    """Two instructions, in the order in which they happened to run."""

    earlier: str
    later: str
    kinds: str  # such as "read after write"
    byte: int
    group: int  # counted through the whole grid
    wave: int  # that ran the later one, within its work-group

    def __str__(self) -> str:
        return (
            f"LDS race, {self.kinds}: wave {self.wave} of work-group {self.group} runs {self.later} on byte "
            f"{self.byte}, with no barrier since another wave ran {self.earlier}"
        )


class _LastAccess:
    """For each byte: which wave, at which address, after signalling how many barriers."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.wave = np.zeros(size, np.int32)
        self.address = np.zeros(size, np.int64)
        self.signals = np.full(size, -1, np.int32)


class RaceWatcher:
    def __init__(
        self, waves: Waves, program: Program, first_group: int, barriers: tuple[Array, Array], found: dict[object, Race]
    ) -> None:
        self.waves, self.program, self.first_group, self.found = waves, program, first_group, found
        self.signals, self.awaited = barriers
        self.reads, self.writes = (_LastAccess(name, waves.lds.region.data.size) for name in ("read", "write"))
        self.address = 0  # of the instruction being run

    def _bytes(self, piece: Piece, size: int) -> tuple[Array, Array]:
        """Each byte accessed, and the wave that accesses it."""
        numbers = self.waves.numbers.repeat(self.waves.lanes)[piece.places]
        return (piece.offsets[:, None] + np.arange(size)).reshape(-1), numbers.repeat(size)

    def read(self, piece: Piece, size: int) -> None:
        places, numbers = self._bytes(piece, size)
        unordered = self._unordered(self.writes, places, numbers) & (self.writes.wave[places] != _SEVERAL)
        self._report(self.writes, "read", places, numbers, unordered)
        self._record(self.reads, places, numbers, self._unordered(self.reads, places, numbers))

    def write(self, piece: Piece, data: Array) -> None:
        """`data` has a row of bytes for each of the piece's lanes."""
        places, numbers = self._bytes(piece, data.shape[1])
        data, held = data.reshape(-1), piece.region.data
        changes = held[places] != data
        unordered = self._unordered(self.writes, places, numbers)
        self._report(self.writes, "write", places, numbers, unordered & changes)
        self._report(self.reads, "write", places, numbers, self._unordered(self.reads, places, numbers) & changes)
        self._record(self.writes, places, numbers, unordered)
        if (shared := self.writes.wave[places] == _SEVERAL).any():
            self._check_rivals(places[shared], numbers[shared], data[shared])

    def _check_rivals(self, places: Array, numbers: Array, data: Array) -> None:
        """Of waves that write one byte in the same step. Within a wave, the last lane wins."""
        _, last = np.unique((places * self.waves.count + numbers)[::-1], return_index=True)
        places, numbers, data = (part[::-1][last] for part in (places, numbers, data))
        self._report(self.writes, "write", places[1:], numbers[1:], (np.diff(places) == 0) & (np.diff(data) != 0))

    def _unordered(self, last: _LastAccess, places: Array, numbers: Array) -> Array:
        unordered: Array = (last.signals[places] >= self.awaited[numbers]) & (last.wave[places] != numbers)
        return unordered

    def _record(self, last: _LastAccess, places: Array, numbers: Array, joins_another: Array) -> None:
        last.wave[places], last.address[places], last.signals[places] = numbers, self.address, self.signals[numbers]
        last.wave[places[joins_another | (last.wave[places] != numbers)]] = _SEVERAL

    def _report(self, last: _LastAccess, kind: str, places: Array, numbers: Array, races: Array) -> None:
        if races.any():
            place, number = int(places[races.argmax()]), int(numbers[races.argmax()])
            earlier, (group, wave) = int(last.address[place]), divmod(number, self.waves.group_waves)
            if (earlier, self.address) not in self.found:
                first, second = map(self.program.describe, (earlier, self.address))
                where = place % self.waves.lds.size, self.first_group + group, wave
                self.found[earlier, self.address] = Race(first, second, f"{kind} after {last.name}", *where)
