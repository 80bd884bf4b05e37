"""The memory operations that a wave may have in flight, and the registers that they have yet to fill.

Each counter numbers its operations as they issue. A slot, which is a register or a stand-in for some LDS, holds
the number of the last operation that it waits for. Between blocks only the slots still waiting are kept, as ages.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from wavec.codegen.finish.counters import COUNTERS, DS

SLOTS: Final = 832  # for each counter
_OLDEST: Final = 63  # no counter can tell greater ages apart

# In `busy`, beside the counters: the kinds of access to LDS since its counter was last at zero.
READING_LDS: Final = 1 << COUNTERS
WRITING_LDS: Final = 2 << COUNTERS


class Snapshot:
    def __init__(self, ages: vec[i64], busy: i64, unordered: i64) -> None:
        self.ages = ages  # slot << 8 | age
        self.busy = busy
        self.unordered = unordered


class Pending:
    def __init__(self) -> None:
        self.issued = vec[i64]([0] * COUNTERS)
        self.done = vec[i64]([0] * COUNTERS)  # operations up to this number are complete
        self.awaited = vec[i64]([0] * COUNTERS)  # the last operation that some slot waits for
        self.busy: i64 = 0  # a bit for each counter that may be above zero
        self.guarding: i64 = 0  # ... that some slot waits for
        self.unordered: i64 = 0  # ... whose operations may complete in any order
        self._numbers = vec[i64]([0] * (COUNTERS * SLOTS))
        self._used = vec[i64]()
        self._start: i64 = 0  # slots with numbers above this are in `_used`

    def clear(self) -> None:
        newest: i64 = 0
        for counter in range(COUNTERS):
            newest = max(newest, self.issued[counter])
        self._start = newest
        for counter in range(COUNTERS):
            self.done[counter] = newest + 1
            self.awaited[counter] = newest + 1
            self.issued[counter] = newest + 1 + _OLDEST
        self.busy = self.guarding = self.unordered = 0
        if len(self._used):
            self._used = vec[i64]()

    def number(self, counter: i64, slot: i64) -> i64:
        """Of the operation that the slot waits for, or 0."""
        number = self._numbers[counter * SLOTS + slot]
        return number if number > self.done[counter] else i64(0)

    def newest(self, counter: i64, low: i64, high: i64) -> i64:
        """The highest `number` in a range of slots."""
        number: i64 = 0
        for index in range(counter * SLOTS + low, counter * SLOTS + high):
            number = max(number, self._numbers[index])
        return number if number > self.done[counter] else i64(0)

    def issue(self, counter: i64) -> i64:
        self.issued[counter] += 1
        self.busy |= 1 << counter
        return self.issued[counter]

    def hold(self, counter: i64, slot: i64, number: i64) -> None:
        """Makes the slot wait for an operation, unless it waits for a later one."""
        index = counter * SLOTS + slot
        old = self._numbers[index]
        if number > old:
            if old <= self._start:
                self._used = append(self._used, index)
            self._numbers[index] = number
            self.awaited[counter] = max(self.awaited[counter], number)
            self.guarding |= 1 << counter

    def release(self, counter: i64, slot: i64) -> None:
        index = counter * SLOTS + slot
        if self._numbers[index] > self._start:
            self._numbers[index] = self._start + 1

    def wait(self, counter: i64, count: i64) -> None:
        bit = 1 << counter
        if count == 0:
            self.busy &= ~(bit | READING_LDS | WRITING_LDS) if counter == DS else ~bit
            self.unordered &= ~bit
        elif self.unordered & bit:
            return
        self.done[counter] = max(self.done[counter], self.issued[counter] - count)
        if self.done[counter] >= self.awaited[counter]:
            self.guarding &= ~bit

    def save(self) -> Snapshot:
        ages = vec[i64]()
        if self.guarding:
            for index in self._used:
                counter = index // SLOTS
                if self._numbers[index] > self.done[counter]:
                    ages = append(ages, index << 8 | min(self.issued[counter] - self._numbers[index], _OLDEST - 1))
        return Snapshot(ages, self.busy, self.unordered)

    def join(self, snapshot: Snapshot) -> None:
        """Adds another path's operations. Only straight after `clear` or another `join`."""
        self.busy |= snapshot.busy
        self.unordered |= snapshot.unordered
        for entry in snapshot.ages:
            counter = (entry >> 8) // SLOTS
            self.hold(counter, (entry >> 8) - counter * SLOTS, self.issued[counter] - (entry & 0xFF))

    def within(self, snapshot: Snapshot, own: Snapshot) -> bool:
        """Whether every wait that suits `snapshot` also suits this state, of which `own` is the snapshot."""
        if self.busy & ~snapshot.busy or self.unordered & ~snapshot.unordered:
            return False
        matched = 0
        for entry in snapshot.ages:
            counter = (entry >> 8) // SLOTS
            number = self._numbers[entry >> 8]
            if number > self.done[counter] and entry & 0xFF <= self.issued[counter] - number:
                matched += 1
        return matched == len(own.ages)
