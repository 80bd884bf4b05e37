"""Fills stalls and hazard slots with independent instructions from a short window, and forms dual-issue pairs.

The order stays as it is wherever the next instruction can issue at once. Memory instructions keep their order.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.registers import REGISTER_CODES, covers, end, first, overlap, rest
from wavec.codegen.finish.replay import ReplayedRun
from wavec.codegen.finish.roles import describe, reads_any
from wavec.codegen.finish.shrink import commute
from wavec.codegen.finish.timing import Timing
from wavec.codegen.finish.wait_state_rules import wait_states
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.encoder import can_pair
from wavec.isa.instruction import EXEC, FLAT_SCRATCH, VGPR0

_WINDOW: Final = 32
_SELF: Final = 1 << _WINDOW - 1  # in a set of instructions relative to one; the earlier ones are the lower bits
_PAIRING_DELAY: Final = 4  # cycles that an instruction may wait for its partner

_MEMORY_ORDER: Final = REGISTER_CODES  # a register that every memory instruction writes
_UNKNOWN: Final = -1


def _earlier(insts: i64, distance: i64) -> i64:
    """A set of instructions, as seen from one so much later."""
    return insts >> distance if distance < _WINDOW else i64(0)


class _Reorderer:
    def __init__(self, function: MachineFunction) -> None:
        target = function.context.target
        self.isa = function.context.isa
        self.timing = Timing(target)
        self.pairs = target.has("vopd") and target.wave == 32
        self.has_wait_states = not target.has("no-data-dep-hazard")
        self.late_scalars = target.has("gfx940-insts")
        self.replayed = ReplayedRun(target)
        self.matrix = wait_states(target).matrix

        # By register. Instructions are numbered in their old order, through the whole function.
        self.writer = vec[i64]([0] * (REGISTER_CODES + 1))
        self.last_reader = vec[i64]([0] * (REGISTER_CODES + 1))
        self.readers = vec[i64]([0] * (REGISTER_CODES + 1))  # relative to `last_reader`
        self.available = vec[i64]([0] * REGISTER_CODES)
        self.numbered: i64 = _WINDOW

        # By position in the block, modulo the window.
        self.needs = vec[i64]([0] * _WINDOW)
        self.ready = vec[i64]([0] * _WINDOW)
        self.waiting: i64 = 0  # a bit for each instruction in the window that has not issued, from the head up
        self.head: i64 = 0

        self.clock: i64 = 0
        self.matrix_free: i64 = 0
        self.last_mfma: Inst | None = None
        self.store_data: i64 = 0  # of the last wide store
        self.store_clock: i64 = 0

    def _read(self, code: i64) -> i64:
        number = self.numbered
        self.readers[code] = _earlier(self.readers[code], number - self.last_reader[code]) | _SELF
        self.last_reader[code] = number
        return _earlier(_SELF, number - self.writer[code])

    def _write(self, code: i64) -> i64:
        number = self.numbered
        needs = _earlier(_SELF, number - self.writer[code])
        self.writer[code] = number
        return needs | _earlier(self.readers[code], number - self.last_reader[code])

    def _dependences(self, inst: Inst) -> i64:
        self.numbered += 1
        needs = self._read(EXEC) if inst.role & (r.VALU | r.VECTOR_MEMORY) else i64(0)
        ranges = inst.reads
        while ranges:
            for code in range(first(ranges), end(ranges)):
                needs |= self._read(code)
            ranges = rest(ranges)
        ranges = inst.writes
        while ranges:
            for code in range(first(ranges), end(ranges)):
                needs |= self._write(code)
            ranges = rest(ranges)
        if inst.role & r.WRITES_EXEC:
            needs |= self._write(EXEC)
        if inst.role & (r.MEMORY | r.SALU_WRITES_M0) or inst.dst >= FLAT_SCRATCH:
            needs |= self._write(_MEMORY_ORDER)
        return needs & _SELF - 1

    def _operands_ready(self, inst: Inst) -> i64:
        role = inst.role
        ready: i64 = 0
        ranges = inst.reads
        last_mfma = self.last_mfma
        while ranges:
            code = first(ranges)
            time = max(self.available[code], self.available[end(ranges) - 1])
            if self.has_wait_states:
                if code < VGPR0:
                    time += self._scalar_states(role)
                elif role & r.MFMA and last_mfma is not None and code == last_mfma.dst:
                    time = 0
                elif role & (r.DPP | r.MFMA | r.PERMLANE | r.READS_LANE):
                    time += 1 if role & r.READS_LANE else 2
            ready = max(ready, time)
            ranges = rest(ranges)
        if inst.writes:
            # Overwriting the target of a load means waiting for the load.
            ready = max(ready, self.available[first(inst.writes)] - self.timing.double)
            if self.store_clock > self.clock and overlap(inst.writes, self.store_data):
                ready = max(ready, self.store_clock)
        return ready

    def _scalar_states(self, role: i64) -> i64:
        """The wait states before an instruction can read an SGPR that the vector ALU wrote."""
        if role & (r.VMEM | r.DIV_FMAS):
            return 5 if role & r.VMEM else 4
        return 2 if self.late_scalars and role & r.VALU else 0

    def _ready(self, insts: list[Inst], place: i64) -> i64:
        """When the instruction at this place in the window can issue; _UNKNOWN while it depends on a waiting one."""
        slot = self.head + place & _WINDOW - 1
        ready = self.ready[slot]
        if ready == _UNKNOWN and not self.needs[slot] >> _WINDOW - 1 - place & self.waiting:
            ready = self.ready[slot] = self._operands_ready(insts[self.head + place])
        return ready

    def _choose(self, insts: list[Inst]) -> i64:
        best: i64 = 0
        best_time: i64 = 1 << 60
        place: i64 = 0
        others = self.waiting
        while others:
            if others & 1:
                time = self._ready(insts, place)
                if time != _UNKNOWN and time < best_time:
                    inst = insts[self.head + place]
                    if inst.role & r.MFMA:
                        time = max(time, self.matrix_free)
                    elif inst.role & r.MEMORY and self.replayed.must_end_before(inst):
                        time = max(time, self.clock + 1)
                    if time <= self.clock:
                        return place
                    if time < best_time:
                        best = place
                        best_time = time
            others >>= 1
            place += 1
        self.clock = best_time
        return best

    def _issue(self, inst: Inst) -> None:
        role = inst.role
        latency = self.timing.latency(role)
        if role & r.MEMORY and self.replayed.must_end_before(inst):
            self.replayed.close()
        self.replayed.add(inst)
        if self.has_wait_states:
            if role & r.MFMA:
                timing = self.matrix.timing(inst)
                latency = timing.result + 1
                self.matrix_free = self.clock + timing.passes
                self.last_mfma = inst
            elif role & r.WIDE_STORE:
                self.store_data = inst.reads
                self.store_clock = self.clock + 3
            elif role & r.SALU:
                # Readers allow for a vector ALU's write to an SGPR; this needs none of that.
                latency = -3 if role & r.SALU_WRITES_M0 else -4
            elif self.late_scalars and role & (r.PARTIAL_DST | r.DOT):
                latency = max(latency, 2 if role & r.PARTIAL_DST else 4)
        ranges = inst.writes
        while ranges:
            for code in range(first(ranges), end(ranges)):
                self.available[code] = self.clock + latency
            ranges = rest(ranges)
        self.clock += 1

    def _paired(self, insts: list[Inst], inst: Inst) -> Inst:
        """The dual-issue instruction that `inst` forms with the first suitable one in the window, or `inst`."""
        place: i64 = 0
        others = self.waiting
        while others:
            if others & 1:
                other = insts[self.head + place]
                if other.op.dual_number >= 0 and not other.form and (other.dst ^ inst.dst) & 1:
                    time = i64(_UNKNOWN) if reads_any(other, inst.writes) else self._ready(insts, place)
                    if time != _UNKNOWN and time <= self.clock + _PAIRING_DELAY:
                        dual = self._pair(inst, other)
                        if dual is not None:
                            self.waiting ^= 1 << place
                            self.clock = max(self.clock, time)
                            return dual
            others >>= 1
            place += 1
        return inst

    def _pair(self, one: Inst, other: Inst) -> Inst | None:
        # From gfx12 on, the first half must not overwrite a source of the second.
        may_lead = self.isa.generation < 12 or not covers(one.reads, other.dst, other.dst + 1)
        x, y = (one, other) if one.op.dual_number < 16 else (other, one)
        if x is other and not may_lead:
            return None
        if not can_pair(self.isa, x, y) and not (self._commutes(other, x, y) or self._commutes(one, x, y)):
            return None
        x.pair = y
        describe(x, 1)
        return x

    def _commutes(self, half: Inst, x: Inst, y: Inst) -> bool:
        """Swaps the sources of one half, if that clears a conflict of register banks."""
        if half.src0 < VGPR0 or half.src1 < VGPR0 or not commute(self.isa, half):
            return False
        return can_pair(self.isa, x, y) or not commute(self.isa, half)

    def run(self, block: MachineBlock) -> None:
        insts = block.insts
        count: i64 = len(insts)
        out: list[Inst] = []
        self.head = 0
        tail: i64 = 0
        while self.head < count:
            while tail < count and tail - self.head < _WINDOW and _is_movable(insts[tail]):
                self.needs[tail & _WINDOW - 1] = self._dependences(insts[tail])
                self.ready[tail & _WINDOW - 1] = _UNKNOWN
                self.waiting |= 1 << tail - self.head
                tail += 1
            if not self.waiting:
                inst = insts[tail]
                tail += 1
            else:
                place = self._choose(insts)
                self.waiting ^= 1 << place
                inst = insts[self.head + place]
                if self.pairs and inst.op.dual_number >= 0 and not inst.form and inst.pair is None:
                    inst = self._paired(insts, inst)
            self._issue(inst)
            out.append(inst)
            while self.head < tail and not self.waiting & 1:
                self.waiting >>= 1
                self.head += 1
        block.insts = out


def _is_movable(inst: Inst) -> bool:
    return inst.role & (r.VALU | r.SALU | r.MEMORY) != 0 and not inst.role & r.PINNED and inst.pair is None


def reorder(function: MachineFunction) -> None:
    if function.context.options.opt_level == 0:
        return
    reorderer = _Reorderer(function)
    for block in function.blocks:
        if block.insts and not (function.roles & r.INDEXED and any(inst.role & r.INDEXED for inst in block.insts)):
            reorderer.run(block)
