"""Loads straight into LDS. No register shows when they are needed, so stand-in slots of the LOAD counter do."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish.counters import LOAD
from wavec.codegen.finish.pending import Pending
from wavec.codegen.finish.registers import REGISTER_CODES
from wavec.codegen.machine import LDS_MEMORY, Access, Inst

_UNKNOWN: Final = REGISTER_CODES  # a load that may write any LDS
_REGIONS: Final = _UNKNOWN + 1  # loads by their alias facts
_MOST_REGIONS: Final = 24
_ASYNC: Final = _REGIONS + _MOST_REGIONS  # loads that only marks wait for
_MARKS: Final = _ASYNC + 1  # the newest mark first; the last slot stands for all older ones too
_MOST_MARKS: Final = 16


class LdsLoads:
    def __init__(self, pending: Pending) -> None:
        self.pending = pending
        self.regions: list[Access] = []

    def issue(self, inst: Inst) -> None:
        self.pending.hold(LOAD, self._slot(inst.access), self.pending.issued[LOAD])

    def _slot(self, access: Access | None) -> i64:
        if access is None:
            return _UNKNOWN
        if access.asynchronous:
            return _ASYNC
        for index, region in enumerate(self.regions):
            if (
                region.root is access.root
                and region.alias_scopes == access.alias_scopes
                and region.noalias == access.noalias
            ):
                return _REGIONS + index
        if len(self.regions) == _MOST_REGIONS:
            return _UNKNOWN
        # The other facts are about the memory that is read.
        written = Access(LDS_MEMORY)
        written.root, written.alias_scopes, written.noalias = access.root, access.alias_scopes, access.noalias
        self.regions.append(written)
        return _REGIONS + len(self.regions) - 1

    def newest(self) -> i64:
        """The number of the last load that is not asynchronous, if it may be in flight."""
        return self.pending.newest(LOAD, _UNKNOWN, _ASYNC)

    def aliasing(self, inst: Inst) -> i64:
        """The same, among the loads that may write what `inst` touches."""
        access = inst.access
        if access is None:
            return self.newest()
        number = self.pending.number(LOAD, _UNKNOWN)
        for index, region in enumerate(self.regions):
            if region.may_overlap(access):
                number = max(number, self.pending.number(LOAD, _REGIONS + index))
        return number

    def mark(self) -> None:
        """Each mark moves up a slot, and the new one stands after the last asynchronous load."""
        pending = self.pending
        for slot in range(_MARKS + _MOST_MARKS - 1, _ASYNC, -1):
            number = pending.number(LOAD, slot - 1)
            pending.release(LOAD, slot)
            if number:
                pending.hold(LOAD, slot, number)

    def marked(self, newer_marks: i64) -> i64:
        """The number of the last load before the mark that has so many after it."""
        return self.pending.newest(LOAD, _MARKS + min(newer_marks, _MOST_MARKS - 1), _MARKS + _MOST_MARKS)
