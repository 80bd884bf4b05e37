"""Reorders a block for fewer live VGPRs, where it needs more than the best occupancy allows.

The rule is to finish what has been started. Whatever frees registers goes first. When nothing does, the next goal
is the user of a live value that needs the least new work, and only what that goal lacks is computed.

That can widen a whole tile of operands before the first is used. The second order, on demand, takes the stores and
matrix instructions as they come, and computes only what each of them lacks.

Both can run one sum of products far ahead of others that share its factors. The third order moves the sums in step.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.codegen.dependences import NO_UNITS, Unit, build_units, growth, is_boundary
from wavec.codegen.liveness import Pressures, mark_last_uses
from wavec.codegen.machine import VGPR, Inst, MachineBlock
from wavec.isa.instruction import LOADS, MATRIX, STORES

THRIFTY: Final = 0
ON_DEMAND: Final = 1
IN_STEP: Final = 2

_MOST_GOALS: Final = 48  # that are compared, the earliest in the original order
_LARGEST_COST: Final = 96  # of a goal; beyond it the original order decides


def reduce_pressure(block: MachineBlock, counts: Pressures, order: int) -> Pressures:
    """Returns the pressures of the order that it leaves."""
    original = block.insts
    mark_last_uses(block, 0)
    out: list[Inst] = []
    start = 0
    for end in range(len(original) + 1):
        if end == len(original) or is_boundary(original[end]):
            _Region(build_units(original, start, end), out).run(order)
            for boundary in original[end : end + 1]:
                _emit(boundary, out)
            start = end + 1
    block.insts = out
    reordered = Pressures(block, VGPR)
    if reordered.peak < counts.peak:
        return reordered
    block.insts = original
    return counts


def _emit(inst: Inst, out: list[Inst]) -> None:
    out.append(inst)
    for reg in inst.uses:
        reg.uses -= 1


def _is_goal(unit: Unit) -> bool:
    """Else it only prepares for its users: it would add to the live values."""
    return not unit.users or (growth(unit) <= 0 and unit.inst.op.flags & LOADS == 0)


def _is_step(inst: Inst) -> bool:
    """Of a sum of products, most likely: it makes one value of more than two."""
    if inst.op.flags & (LOADS | STORES):
        return False
    return len([reg for reg in inst.uses if reg.bank == VGPR]) > 2 * len(inst.defs) > 0 or inst.op.flags & MATRIX != 0


def _steps_by_height(units: list[Unit]) -> list[Unit]:
    """First those that the longest chain of steps must follow."""
    levels: list[list[Unit]] = []
    for unit in reversed(units):
        height = unit.height
        if _is_step(unit.inst):
            if height == len(levels):
                levels.append([])
            levels[height].append(unit)
            height += 1
        for source in unit.sources:
            source.height = max(source.height, height)
    return [unit for level in reversed(levels) for unit in reversed(level)]


class _Region:
    def __init__(self, units: list[Unit], out: list[Inst]) -> None:
        self.units = units
        self.out = out
        for unit in units:
            for later in unit.users + unit.followers if unit.followers else unit.users:
                if not later.sources:
                    later.sources = [unit]
                elif later.sources[-1] is not unit:
                    later.sources.append(unit)
        self.visits: i32 = 0
        self.goals: list[Unit] = []  # in the original order

    def run(self, order: int) -> None:
        if order == ON_DEMAND:
            for unit in self.units:
                if unit.inst.op.flags & (STORES | MATRIX):
                    self._reach(unit)
        elif order == IN_STEP:
            for unit in _steps_by_height(self.units):
                self._reach(unit)
        for unit in self.units:
            if not unit.placed and unit.waiting == 0 and growth(unit) < 0:
                self._add_goal(unit)
        for unit in self.units:
            if not unit.placed and _is_goal(unit) and (unit.vgprs or unit.inst.op.flags & STORES):
                while not unit.placed:
                    self._reach(self._cheapest_goal() or unit)
        for unit in self.units:
            while not unit.placed:
                self._reach(self._cheapest_goal() or unit)

    def _add_goal(self, unit: Unit) -> None:
        while not unit.is_seen and not _is_goal(unit):
            unit.is_seen = True
            unit = unit.users[0]
        if unit.is_seen:
            return
        unit.is_seen = unit.is_listed = True
        at = len(self.goals)
        while at and self.goals[at - 1].index > unit.index:
            at -= 1
        self.goals.insert(at, unit)

    def _cheapest_goal(self) -> Unit | None:
        best: Unit | None = None
        least: i32 = _LARGEST_COST
        for goal in self.goals[:_MOST_GOALS]:
            own = growth(goal)
            cost = own + self._lacking(goal, least - own) if goal.waiting else own
            if cost < least:
                best, least = goal, cost
                if cost < 0:
                    break
        return best

    def _lacking(self, goal: Unit, enough: i32) -> i32:
        """The registers that the goal's unplaced ancestors define, counted no further than `enough`."""
        self.visits += 1
        total: i32 = 0
        work = [goal]
        for unit in work:  # which grows meanwhile
            if total >= enough:
                break
            for source in unit.sources:
                if not source.placed and source.visited != self.visits:
                    source.visited = self.visits
                    total += max(i32(1), source.vgprs)
                    work.append(source)
        return total

    def _reach(self, goal: Unit) -> None:
        work = [goal]
        while work:
            unit = work[-1]
            if unit.placed:
                work.pop()
            elif unit.waiting == 0:
                self._place(work.pop())
            else:
                work.extend([source for source in reversed(unit.sources) if not source.placed])

    def _place(self, first: Unit) -> None:
        """With the users that it lets free at least as many registers as they take."""
        work = [first]
        while work:
            unit = work.pop()
            unit.placed = True
            unit.sources = NO_UNITS  # they form cycles with `users`
            if unit.is_listed:
                self.goals.remove(unit)
            _emit(unit.inst, self.out)
            for follower in unit.followers:
                follower.waiting -= 1
            for user in unit.users:
                user.waiting -= 1
                if user.waiting == 0 and growth(user) < min(i32(1), user.vgprs):
                    work.append(user)
                elif unit.vgprs and not user.is_seen:
                    self._add_goal(user)
