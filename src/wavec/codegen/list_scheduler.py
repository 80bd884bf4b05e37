"""A list scheduler that hides latency within a given number of registers.

It looks only at a window from the earliest instruction not yet placed. An instruction may overtake others only if
the pressure at each of them stays within the limit, so the original order is always a way to finish.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

from wavec.codegen.dependences import Unit, build_units, growth, is_boundary
from wavec.codegen.liveness import LIVE_OUT, Pressures, mark_last_uses
from wavec.codegen.machine import SGPR, Inst, MachineBlock, MachineFunction
from wavec.isa import instruction as i
from wavec.target import budget

_WINDOW: Final = 256
_COARSENESS: Final = 2  # low bits of a height that do not count, so that near ties keep the original order
_PLACED: Final = -(1 << 30)  # as a pressure
_LONGEST_REGION: Final = 2000  # so that its dependences stay in the cache
FRAGMENTATION: Final = 4  # registers left for the allocator to align tuples with
_GUARD_LEAD: Final = 32  # added to the height of their operands, so that guarded accesses come in rows
_LOOP_WEIGHT: Final = 16
_SPARE_SGPRS: Final = 16  # for exec masks, which come later


class Scheduler:
    def __init__(self, function: MachineFunction, step: int) -> None:
        """`step` is the most VGPRs of its occupancy."""
        target = function.context.target
        self.blocks = function.blocks
        self.limit: i32 = step - (3 * FRAGMENTATION if function.has_matrices else FRAGMENTATION)
        self.waves = min(function.context.max_waves, budget.waves_for_vgprs(target, step))
        self.weight = 1  # of the block, by its depth
        self.issued = 0  # these two are weighted sums over the regions
        self.cycles = 0
        self.scalar_limit: i32 = function.context.max_sgprs - _SPARE_SGPRS
        self.scalars: i32 = 0
        self.peak: i32 = 0
        self.registers = function.context.max_vgprs
        self.window: i32 = _WINDOW
        self.coarseness: i32 = _COARSENESS
        self.pressures = vec[i32]()  # at each instruction of the block, in the original order
        self.first: i64 = 0  # the region's place in them
        self.pipelined = target.generation >= 10  # a wave issues every cycle, but results take several
        self.masks_lag = target.has("gfx940-insts")

    def latency(self, inst: Inst) -> i32:
        """In issue slots."""
        op = inst.op
        format = op.format
        if format <= i.SOPP:
            return 2 if self.pipelined else 1
        if format > i.DS:
            return 320 if self.pipelined else 100
        if format == i.SMEM or format == i.DS:
            return 40 if self.pipelined else 20
        if op.flags & i.MATRIX:
            return i32(32) if self.pipelined else 2 + op.dst_size
        if self.pipelined:
            return 22 if op.dst_type == i.F64 else 10 if op.flags & i.TRANSCENDENTAL else 5
        if op.flags & i.TRANSCENDENTAL:
            return 4
        return 3 if self.masks_lag and (op.flags & i.SCALAR_DST or op.dst2_size) else 1

    def cost(self) -> float:
        """Issue slots for each wave, when all the waves share a SIMD."""
        return max(float(self.issued), self.cycles / self.waves)

    def run_all(self, counts: list[Pressures]) -> None:
        for block in self.blocks:
            if len(block.insts) > 2:
                self.weight = _LOOP_WEIGHT if block.depth else 1
                self._run(block, counts[block.index])

    def _run(self, block: MachineBlock, counts: Pressures) -> None:
        mark_last_uses(block, 0)
        insts = block.insts
        self.scalars = 0
        for reg in block.live_in:
            if reg.bank == SGPR:
                self.scalars += 1
        block.insts = []
        self.peak = block.pressure
        spills = block.pressure > self.registers  # then more reordering only adds spills
        self.window = _WINDOW // 4 if spills else _WINDOW
        self.coarseness = _COARSENESS + 1 if spills else _COARSENESS
        start = 0
        for end, inst in enumerate(insts):
            if is_boundary(inst) or end - start >= _LONGEST_REGION:
                self._region(insts, start, end, counts, block.insts)
                self._place(inst, block.insts)
                start = end + 1
        self._region(insts, start, len(insts), counts, block.insts)
        block.pressure = self.peak

    def _place(self, inst: Inst, out: list[Inst]) -> None:
        out.append(inst)
        for reg in inst.uses:
            reg.uses -= 1
            if reg.bank == SGPR and reg.uses == 0 and reg.last != LIVE_OUT:
                self.scalars -= 1
        for reg in inst.defs:
            if reg.bank == SGPR and reg.last >= 0:
                self.scalars += 1

    def _region(self, insts: list[Inst], start: int, end: int, counts: Pressures, out: list[Inst]) -> None:
        if end - start < 3:
            for index in range(start, end):
                self._place(insts[index], out)
            return
        units = build_units(insts, start, end)
        for unit in reversed(units):
            unit.latency = self.latency(unit.inst)
            height = unit.latency if unit.inst.defs else i32(0)
            for user in unit.users:
                height = max(height, user.height + unit.latency + (_GUARD_LEAD if user.inst.guarded else 0))
            for follower in unit.followers:
                height = max(height, follower.height)
            unit.height = height
        self.pressures = counts.counts
        self.first = start + 1
        ready = [unit for unit in units[: self.window] if unit.waiting == 0]  # in the original order
        admitted = min(i32(len(units)), self.window)
        cycle: i32 = 0
        while ready:
            at = self._choose(ready, cycle)
            head = ready[0].index
            unit = ready.pop(at)
            self._overtake(unit, head)
            self._place(unit.inst, out)
            cycle = max(cycle, unit.ready) + 1
            done = cycle + unit.latency - 1
            for user in unit.users:
                user.ready = max(user.ready, done)
                _release(user, ready, admitted)
            for follower in unit.followers:
                _release(follower, ready, admitted)
            while admitted < len(units) and (not ready or admitted < ready[0].index + self.window):
                if units[admitted].waiting == 0:
                    ready.append(units[admitted])
                admitted += 1
        self.issued += self.weight * len(units)
        self.cycles += self.weight * int(cycle)

    def _overtake(self, unit: Unit, head: i32) -> None:
        pressures = self.pressures
        own = self.first + i64(unit.index)
        if unit.index == head:
            self.peak = max(self.peak, pressures[own])
        elif change := growth(unit):
            for at in range(self.first + i64(head), own):
                pressures[at] += change
        pressures[own] = _PLACED

    def _choose(self, ready: list[Unit], cycle: i32) -> i64:
        """What can start soonest; of those, what is furthest from the end; of those, the first."""
        best: i64 = 0
        at: i64 = 0
        first = ready[0]
        best_start = max(cycle, first.ready)
        best_height = first.height >> self.coarseness
        pressures = self.pressures
        passed = self.first + i64(first.index)
        peak: i32 = 0  # of the instructions before `passed`
        for unit in ready:
            if unit.ready <= best_start:
                height = unit.height >> self.coarseness
                if (unit.ready < best_start and best_start > cycle) or height > best_height:
                    while unit.vgprs and passed < self.first + i64(unit.index):
                        peak = max(peak, pressures[passed])
                        passed += 1
                    fits = peak + unit.vgprs <= self.limit or unit.vgprs == 0 or self._fits(unit, peak)
                    if fits and (unit.sgprs == 0 or self.scalars + unit.sgprs <= self.scalar_limit):
                        best, best_start, best_height = at, max(cycle, unit.ready), height
            at += 1
        return best

    def _fits(self, unit: Unit, peak: i32) -> bool:
        change = growth(unit)
        return change <= 0 or peak + change <= self.limit


def _release(unit: Unit, ready: list[Unit], admitted: i32) -> None:
    unit.waiting -= 1
    if unit.waiting == 0 and unit.index < admitted:
        at: i64 = 0
        for earlier in ready:
            if earlier.index > unit.index:
                break
            at += 1
        ready.insert(at, unit)
