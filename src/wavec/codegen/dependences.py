"""The order that the instructions between two boundaries must keep."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.codegen import machine as m
from wavec.codegen.liveness import LIVE_OUT
from wavec.codegen.machine import FIXED, SGPR, VGPR, Access, Inst, Reg
from wavec.isa import instruction as i

_MOST_COMPARED: Final = 24  # accesses that a new one is checked against; older ones simply stay ahead of it
_STEP_WINDOW: Final = 64  # instructions; the scheduler moves nothing further


class Unit:
    def __init__(self, inst: Inst, index: i32) -> None:
        self.inst = inst
        self.index: i32 = index
        self.users = NO_UNITS  # of its results
        self.followers = NO_UNITS  # those that only must not pass it
        self.waiting: i32 = 0  # edges into it from units not yet placed
        self.vgprs: i32 = 0  # that it defines
        self.sgprs: i32 = 0
        self.latency: i32 = 1
        self.height: i32 = 0
        self.ready: i32 = 0
        self.sources = NO_UNITS  # these five are for `pressure`
        self.visited: i32 = 0
        self.placed = False
        self.is_seen = False
        self.is_listed = False


NO_UNITS: Final[list[Unit]] = []


def is_boundary(inst: Inst) -> bool:
    return inst.pinned or inst.op is m.DIVERGENT_BRANCH or inst.op is m.UNIFORM_BRANCH


def growth(unit: Unit) -> i32:
    """In the number of live VGPRs, if the unit were placed now."""
    change = unit.vgprs
    for reg in unit.inst.uses:
        if reg.uses == 1 and reg.bank == VGPR and reg.last != LIVE_OUT:
            change -= 1
    return change


def _holds(regs: list[Reg], reg: Reg) -> bool:
    """`in` would call each one's `__eq__`."""
    return any(each is reg for each in regs)


def _order(first: Unit, second: Unit) -> None:
    if first.followers:
        first.followers.append(second)
    else:
        first.followers = [second]
    second.waiting += 1


def build_units(insts: list[Inst], start: int, end: int) -> list[Unit]:
    units: list[Unit] = []
    memory = _MemoryOrder()
    scc_writers: list[Unit] = []  # since the last reader
    scc_reader: Unit | None = None
    index: i32 = 0
    for inst in insts[start:end]:
        unit = Unit(inst, index)
        for reg in inst.uses:
            at = reg.mark
            if reg.bank < FIXED and 0 <= at < index:
                source = units[at]
                if not _holds(source.inst.defs, reg):
                    continue
                if not source.users:
                    source.users = [unit]
                elif source.users[-1] is unit:
                    continue
                else:
                    source.users.append(unit)
                unit.waiting += 1
        for reg in inst.defs:
            reg.mark = index
            if reg.bank == VGPR:
                unit.vgprs += 1
            elif reg.bank == SGPR:
                unit.sgprs += 1
        if inst.defs and inst.defs[0].phi is not None:
            _follow_readers(units, unit, inst.defs[0].phi.reg)
        flags = inst.op.flags
        if flags & i.READS_SCC or inst.writes_scc():
            if scc_reader is not None:
                _order(scc_reader, unit)
            if flags & i.READS_SCC:
                if scc_writers:
                    _keep_last(scc_writers)
                    _order(scc_writers[-1], unit)
                    scc_writers = []
                scc_reader = unit
            else:
                scc_writers.append(unit)
        access = inst.access
        if access is not None and not access.invariant:
            memory.add(unit, access)
        units.append(unit)
        index += 1
    if scc_writers and end < len(insts) and insts[end].op.flags & i.READS_SCC:
        _keep_last(scc_writers)
    return units


def _follow_readers(units: list[Unit], step: Unit, old: Reg) -> None:
    """A counter or pointer steps after its old value has been read, or else it would need a copy."""
    if old.uses > 1 and _holds(step.inst.uses, old):
        for unit in units[-_STEP_WINDOW:]:
            if _holds(unit.inst.uses, old):
                _order(unit, step)


def _keep_last(writers: list[Unit]) -> None:
    """Most scalar instructions write SCC for no reader, and need only stay out of the way of those that have one."""
    for index in range(len(writers) - 1):
        _order(writers[index], writers[-1])


class _MemoryOrder:
    """Stores and ordered accesses keep their order among themselves; loads move between them where they can."""

    def __init__(self) -> None:
        self.stores: list[Unit] = []
        self.loads: list[Unit] = []  # that no store follows yet

    def add(self, unit: Unit, access: Access) -> None:
        stores = self.stores
        if not unit.inst.op.flags & i.STORES and access.is_plain():
            for index in range(len(stores) - 1, -1, -1):
                if len(stores) - index >= _MOST_COMPARED or _conflict(stores[index], access):
                    _order(stores[index], unit)
                    break
            self.loads.append(unit)
            return
        if stores:
            _order(stores[-1], unit)
        stores.append(unit)
        free: list[Unit] = []
        for index, load in enumerate(self.loads):
            if len(self.loads) - index > _MOST_COMPARED or _conflict(load, access):
                _order(load, unit)
            else:
                free.append(load)
        self.loads = free


def _conflict(unit: Unit, access: Access) -> bool:
    other = unit.inst.access
    if other is None or max(other.ordering, access.ordering) > m.RELAXED:
        return True
    return other.may_overlap(access)
