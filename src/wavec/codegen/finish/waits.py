"""Places waits: before each use of a result that may be in flight, for the highest count that is enough."""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.counters import (
    ANY_COUNT,
    COUNTERS,
    DS,
    EXPORT,
    LDS_LOADS,
    LOAD,
    NO_WAIT,
    SCALAR,
    SOFT_WAIT,
    STORE,
    Counters,
    count_of,
    with_count,
)
from wavec.codegen.finish.lds_loads import LdsLoads
from wavec.codegen.finish.pending import READING_LDS, WRITING_LDS, Pending, Snapshot
from wavec.codegen.finish.registers import REGISTER_CODES, end, first, rest
from wavec.codegen.finish.sweep import Sweep, first_branch, last_latch
from wavec.codegen.finish.timing import Timing
from wavec.codegen.machine import ASYNC_MARK, ASYNC_WAIT, LDS_MEMORY, Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import NONE, PSEUDO, READS_DST, STORES, VGPR0
from wavec.isa.operands import slot_size

_SPECIAL: Final = r.BARRIER | r.LEAVES | r.INDEXED
_COUNTED: Final = r.MEMORY | r.MESSAGE | r.CALL
_POSITION_SHIFT: Final = 8 * COUNTERS

# A wait is folded into the one before it if that is at most so many instructions away, and is not expected
# to take more than so many cycles longer for it.
_MERGE_REACH: Final = 24
_MERGE_DELAY: Final = 4


def _lds_use(inst: Inst) -> i64:
    """READING_LDS, WRITING_LDS or 0. Permutes pass through the unit and leave its memory alone."""
    access = inst.access
    if not inst.role & (r.LDS | r.FLAT | r.LOADS_TO_LDS) or (
        access is not None and access.invariant and inst.role & r.LDS
    ):
        return 0
    return WRITING_LDS if inst.op.flags & STORES or inst.role & r.LOADS_TO_LDS else READING_LDS


def _races_past(block: MachineBlock, barrier: i64, in_flight: i64) -> bool:
    """Whether another wave's use of LDS, between this barrier and the next, may meet these of ours."""
    insts = block.insts
    for position in range(barrier + 1, len(insts)):
        inst = insts[position]
        if inst.role & r.BARRIER:
            return False
        use = _lds_use(inst)
        if inst.role & r.LEAVES or (use and (use | in_flight) & WRITING_LDS):
            return True
    return len(block.succs) != 0


class _WaitPlacer(Sweep):
    def __init__(self, function: MachineFunction) -> None:
        super().__init__(function)
        context = function.context
        target = context.target
        self.counters = Counters(context.isa)
        self.is_kernel = context.entry is not None
        self.optimise = context.options.opt_level > 0
        self.ordered_writes = target.has("vmem-write-vgpr-in-order")
        self.flat_for_global = not target.has("flat-global-insts")
        self.stores_hold_data = target.generation == 6
        self.drain_at_barrier = not target.has("back-off-barrier")
        self.timing = Timing(target)
        self.precise = target.has("precise-memory")
        self.pending = Pending()
        self.lds_loads = LdsLoads(self.pending)
        self.has_lds_loads = function.roles & r.LOADS_TO_LDS != 0
        count = len(self.blocks)
        self.assumed: list[Snapshot | None] = [None] * count  # on entry to a loop header
        self.left: list[Snapshot | None] = [None] * count
        self.placed = [vec[i64]() for _ in range(count)]  # position << _POSITION_SHIFT | counts
        self.has_requests = [False] * count
        self.scan_budget: i64 = 1000
        for block in self.blocks:
            self.scan_budget += 4 * len(block.insts)
        self.loaded = vec[i64]()  # by register: the loop scan that last saw it loaded
        self.scans: i64 = 0

        self.wanted: i64 = NO_WAIT
        self.waits = vec[i64]()
        self.clock: i64 = 0  # a rough count of cycles
        self.ready = vec[i64]([0] * (COUNTERS * 64))  # by the low bits of an operation's number
        self.entry_clock: i64 = 0
        self.entry_issued: i64 = 0
        self.last_wait_clock: i64 = 0
        self.last_wait_issued = vec[i64]([0] * COUNTERS)

    def visit(self, block: MachineBlock) -> None:
        self._enter(block)
        insts = block.insts
        pending = self.pending
        branches = first_branch(block)
        for position in range(len(insts)):
            inst = insts[position]
            role = inst.role
            if role & r.WAIT:
                self._request(inst)
                self.has_requests[block.index] = True
            elif position < branches:
                if pending.guarding:
                    self._guard(inst)
                if role & _SPECIAL:
                    self._guard_special(inst, block, position)
                if self.wanted != NO_WAIT:
                    self._place(position)
                self.clock += 8 if role & (r.MFMA | r.WMMA) else 1
                if role & _COUNTED:
                    self._issue(inst)
            elif pending.guarding:
                self._guard(inst)
        self._leave(block, branches)

    def _enter(self, block: MachineBlock) -> None:
        pending = self.pending
        pending.clear()
        for pred in block.preds:
            snapshot = self.left[pred.index]
            if snapshot is not None:
                pending.join(snapshot)
        if block.index == 0 and not self.is_kernel:
            pending.busy |= self.counters.kept_across_calls
            self._want_zero(self.counters.all & ~self.counters.kept_across_calls)
        if last_latch(block) >= 0:
            snapshot = self.assumed[block.index]
            if snapshot is not None:
                pending.join(snapshot)
            self.assumed[block.index] = pending.save()
        self.waits = vec[i64]()
        self.entry_clock = self.clock
        self.entry_issued = pending.issued[0]

    def _leave(self, block: MachineBlock, position: i64) -> None:
        pending = self.pending
        for succ in block.succs:
            if succ.index <= block.index:
                if self.exhausted and not self._suits(succ, pending.save()):
                    self._want_zero(pending.busy)
            elif self.optimise and pending.guarding and last_latch(succ) >= 0:
                self._hoist_from(succ)
        if self.wanted != NO_WAIT:
            self._place(position)
        self.placed[block.index] = self.waits
        if not block.succs:
            return
        snapshot = pending.save()
        old = self.left[block.index]
        changed = old is None or not pending.within(old, snapshot)
        self.left[block.index] = snapshot
        for succ in block.succs:
            if changed if succ.index > block.index else not self._suits(succ, snapshot):
                self.stale[succ.index] = True

    def _suits(self, header: MachineBlock, own: Snapshot) -> bool:
        assumed = self.assumed[header.index]
        return assumed is not None and self.pending.within(assumed, own)

    def _want(self, counter: i64, count: i64) -> None:
        if count < count_of(self.wanted, counter):
            self.wanted = with_count(self.wanted, counter, count)

    def _want_zero(self, counters: i64) -> None:
        for counter in range(COUNTERS):
            if counters >> counter & 1:
                self._want(counter, 0)

    def _want_done(self, counter: i64, number: i64) -> None:
        if number:
            age = i64(0) if self.pending.unordered >> counter & 1 else self.pending.issued[counter] - number
            self._want(counter, min(age, self.counters.limits[counter] - 1))

    def _request(self, inst: Inst) -> None:
        op = inst.op
        if op is SOFT_WAIT:
            self._want_zero(self.counters.physical(inst.offset) & self.pending.busy)
            if inst.offset >> LDS_LOADS & 1:
                self._want_done(LOAD, self.lds_loads.newest())
        elif op is ASYNC_MARK:
            self.lds_loads.mark()
        elif op is ASYNC_WAIT:
            self._want_done(LOAD, self.lds_loads.marked(inst.offset))
        else:
            self.wanted = self.counters.with_instruction(self.wanted, inst)

    def _guard_ranges(self, ranges: i64, counters: i64) -> None:
        pending = self.pending
        while ranges:
            low = first(ranges)
            high = end(ranges)
            if low < VGPR0:
                scalar = self.counters.scalar
                if counters >> scalar & 1:
                    self._want_done(scalar, pending.newest(scalar, low, high))
            else:
                if counters & 1 << LOAD:
                    self._want_done(LOAD, pending.newest(LOAD, low, high))
                if counters & 1 << DS:
                    self._want_done(DS, pending.newest(DS, low, high))
                if counters & 1 << EXPORT:
                    self._want_done(EXPORT, pending.newest(EXPORT, low, high))
            ranges = rest(ranges)

    def _guard(self, inst: Inst) -> None:
        counters = self.pending.guarding
        reads = inst.reads
        if inst.more_reads:
            self._guard_ranges(inst.more_reads, counters)
        in_order = inst.role & r.VMEM != 0 and self.ordered_writes and not self._is_generic(inst)
        if in_order and inst.op.flags & (READS_DST | STORES) == READS_DST:
            reads = rest(reads)  # a 16-bit load keeps the other half without reading it
        self._guard_ranges(reads, counters & ~(1 << EXPORT))
        if in_order:
            counters &= ~(1 << LOAD) | self.pending.unordered
        self._guard_ranges(inst.writes, counters)
        if self.has_lds_loads and inst.role & (r.LDS | r.FLAT):
            self._want_done(LOAD, self.lds_loads.aliasing(inst))

    def _guard_special(self, inst: Inst, block: MachineBlock, position: i64) -> None:
        pending = self.pending
        if inst.role & r.RETURN:
            self._want_zero(pending.busy & ~self.counters.kept_across_calls)
        elif inst.role & r.INDEXED:
            self._want_zero(pending.guarding)
        elif inst.role & r.BARRIER and self.drain_at_barrier:
            self._want_zero(pending.busy)
        elif inst.role & r.BARRIER and pending.busy & (READING_LDS | WRITING_LDS) and count_of(self.wanted, DS):
            # No fence has asked for this wait, but without it the barrier would not order what it stands between.
            self._want_zero(1 << DS if _races_past(block, position, pending.busy) else 0)

    def _is_generic(self, inst: Inst) -> bool:
        """Whether it may go to LDS or to memory. Before gfx9, flat instructions also stand for global ones."""
        access = inst.access
        if not inst.role & r.FLAT:
            return False
        return not self.flat_for_global or access is None or access.memory & LDS_MEMORY != 0

    def _issue(self, inst: Inst) -> None:
        pending = self.pending
        counters = self.counters
        role = inst.role
        if role & r.CALL:
            for counter in range(COUNTERS):
                pending.wait(counter, 0)
            pending.busy |= counters.kept_across_calls
            self.last_wait_issued[0] = -1
            return
        if role & (r.SMEM | r.MESSAGE):
            self._count(counters.scalar, inst.writes, self.timing.near_memory)
            pending.unordered |= 1 << counters.scalar
        elif role & r.LDS:
            self._count(DS, inst.writes, self.timing.near_memory)
            pending.busy |= _lds_use(inst)
        elif not role & r.INVALIDATE:
            counter = i64(LOAD) if inst.dst != NONE or role & r.LOADS_TO_LDS else counters.store
            self._count(counter, inst.writes, self.timing.far_memory)
            if self._is_generic(inst):
                self._count(DS, inst.writes, self.timing.near_memory)
                pending.busy |= _lds_use(inst)
                pending.unordered |= 1 << counter | 1 << DS
            if role & r.LOADS_TO_LDS:
                self.lds_loads.issue(inst)
            if self.stores_hold_data and inst.op.flags & STORES and inst.src1 != NONE:
                number = pending.issue(EXPORT)
                for slot in range(inst.src1, inst.src1 + slot_size(inst, 1)):
                    pending.hold(EXPORT, int(slot), number)
        if self.precise:
            self._want_zero(pending.busy)

    def _count(self, counter: i64, results: i64, latency: i64) -> None:
        number = self.pending.issue(counter)
        self.ready[counter * 64 + (number & 63)] = self.clock + latency
        while results:
            for slot in range(first(results), end(results)):
                self.pending.hold(counter, slot, number)
            results = rest(results)

    def _ready_at(self, counter: i64, count: i64) -> i64:
        number = self.pending.issued[counter] - count
        if number > self.entry_issued:
            return self.ready[counter * 64 + (number & 63)]
        latency = self.timing.far_memory if counter == LOAD or counter == STORE else self.timing.near_memory
        return self.entry_clock + latency + number - self.entry_issued

    def _place(self, position: i64) -> None:
        wanted = self.wanted
        self.wanted = NO_WAIT
        pending = self.pending
        merged = self.optimise and self._merge(wanted, position)
        for counter in range(COUNTERS):
            count = count_of(wanted, counter)
            if count != ANY_COUNT:
                if pending.busy >> counter & 1:
                    self.clock = max(self.clock, self._ready_at(counter, count))
                pending.wait(counter, count)
        if not merged:
            self.waits = append(self.waits, position << _POSITION_SHIFT | wanted)
            self.last_wait_clock = self.clock
            for counter in range(COUNTERS):
                self.last_wait_issued[counter] = pending.issued[counter]

    def _merge(self, wanted: i64, position: i64) -> bool:
        """Strengthens the block's last wait instead of adding one."""
        if not len(self.waits) or self.last_wait_issued[0] < 0:
            return False
        last = self.waits[len(self.waits) - 1]
        if position - (last >> _POSITION_SHIFT) > _MERGE_REACH or self.clock - self.last_wait_clock > 2 * _MERGE_REACH:
            return False
        ready = self.last_wait_clock
        for counter in range(COUNTERS):
            count = count_of(wanted, counter)
            if count != ANY_COUNT:
                earlier_count = count - (self.pending.issued[counter] - self.last_wait_issued[counter])
                # Memory is too erratic to be waited for early, unless the wave stops for it anyway.
                if earlier_count < 0 or (counter != DS and counter != SCALAR and count_of(last, counter) == ANY_COUNT):
                    return False
                if self.pending.busy >> counter & 1:
                    ready = max(ready, self._ready_at(counter, count))
                last = with_count(last, counter, min(earlier_count, count_of(last, counter)))
        if ready > self.last_wait_clock + _MERGE_DELAY:
            return False
        self.clock += ready - self.last_wait_clock
        self.last_wait_clock = ready
        self.waits[len(self.waits) - 1] = last
        return True

    def _hoist_from(self, header: MachineBlock) -> None:
        """Waits now for earlier loads that would otherwise cost the loop a wait of their own on every turn."""
        if self.scan_budget < 0:
            self._want_zero(self.pending.guarding)
            return
        if not self.scans:
            self.loaded = vec[i64]([0] * REGISTER_CODES)
        self.scans += 1
        open_counters = self.pending.guarding  # those that the loop has not waited on for its own loads
        fresh = self.scans * COUNTERS
        users: list[Inst] = []
        masks: list[int] = []
        for index in range(header.index, last_latch(header) + 1):
            insts = self.blocks[index].insts
            self.scan_budget -= len(insts) + 1
            for inst in insts:
                if inst.role & r.WAIT:
                    open_counters &= ~self._drained_by(inst)
                elif open_counters:
                    open_counters &= ~self._loaded_by(inst.reads, fresh)
                    users.append(inst)
                    masks.append(open_counters)
                if inst.role & r.MEMORY and inst.dst != NONE:
                    counter = self.counters.scalar if inst.role & r.SMEM else i64(DS if inst.role & r.LDS else LOAD)
                    for code in range(first(inst.writes), end(inst.writes)):
                        self.loaded[code] = fresh + counter
        for index, inst in enumerate(users):
            counters = masks[index] & ~self._loaded_by(inst.reads, fresh)
            self._guard_ranges(inst.reads, counters)
            self._guard_ranges(inst.more_reads, counters)

    def _drained_by(self, wait: Inst) -> i64:
        if wait.op is SOFT_WAIT:
            return self.counters.physical(wait.offset)
        counts = i64(NO_WAIT) if wait.op.format == PSEUDO else self.counters.with_instruction(NO_WAIT, wait)
        counters: i64 = 0
        for counter in range(COUNTERS):
            counters |= 0 if count_of(counts, counter) else 1 << counter
        return counters

    def _loaded_by(self, ranges: i64, fresh: i64) -> i64:
        counters: i64 = 0
        while ranges:
            if self.loaded[first(ranges)] >= fresh:
                counters |= 1 << (self.loaded[first(ranges)] - fresh)
            ranges = rest(ranges)
        return counters

    def rewrite(self, block: MachineBlock) -> None:
        waits = self.placed[block.index]
        if not len(waits) and not self.has_requests[block.index]:
            return
        insts = block.insts
        out: list[Inst] = []
        start: i64 = 0
        for index in range(len(waits) + 1):
            stop = waits[index] >> _POSITION_SHIFT if index < len(waits) else i64(len(insts))
            for position in range(start, stop):
                inst = insts[position]
                if not inst.role & r.WAIT:
                    out.append(inst)
            if index < len(waits):
                self.counters.emit(waits[index], out)
            start = stop
        block.insts = out


def insert_waits(function: MachineFunction) -> None:
    placer = _WaitPlacer(function)
    placer.run()
    for block in function.blocks:
        placer.rewrite(block)
