"""Hazards on SGPRs from gfx10 on. Distance does not cure them, so their state flows along every path."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.convention import RETURN_ADDRESS
from wavec.codegen.finish import roles as r
from wavec.codegen.finish.dependency_waits import (
    MEMORY_SOURCES,
    SALU_SGPR,
    VALU_SGPR,
    VALU_VCC,
    add_dependency_wait,
    waits_for,
)
from wavec.codegen.finish.registers import (
    ALL_SCALARS,
    EXEC_BITS,
    M0_BITS,
    NUMBERED_BITS,
    SCC_BIT,
    VCC_BITS,
    scalar_bits,
    with_range,
)
from wavec.codegen.finish.roles import make
from wavec.codegen.finish.sweep import Sweep, first_branch, last_latch
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import INLINE_ZERO, NULL
from wavec.isa.waits import unpack_waitcnt

_ALL: Final = ALL_SCALARS & ~SCC_BIT
_SGPRS_AND_VCC: Final = _ALL & ~(EXEC_BITS | M0_BITS)
_NUMBERED_AND_VCC: Final = NUMBERED_BITS | VCC_BITS
_EVEN: Final = ALL_SCALARS // 3


class _Tracker(Sweep):
    """The state is three sets, whose meaning is the subclass's. Paths join by union."""

    def __init__(self, function: MachineFunction) -> None:
        super().__init__(function)
        self.isa = function.context.isa
        self.is_called = function.context.entry is None
        self.has_addresses = function.roles & r.PC_RELATIVE != 0
        self.looped = [0] * (3 * len(self.blocks))  # what has ever come back to each loop header
        self.exits = [0] * (3 * len(self.blocks))
        self.results: list[list[Inst]] = [block.insts for block in self.blocks]
        self.first = 0
        self.second = 0
        self.third = 0

    def after_caller(self) -> None:
        """Sets the state at the start of a function that is called."""

    def after_callee(self) -> None:
        raise NotImplementedError

    def step(self, inst: Inst, out: list[Inst]) -> None:
        """Appends the instruction and its remedies."""
        raise NotImplementedError

    def before_loop(self, header: MachineBlock, out: list[Inst]) -> None:
        """A chance to apply a remedy once, instead of on every turn of the loop that the block falls into."""

    def visit(self, block: MachineBlock) -> None:
        self.first = self.second = self.third = 0
        if block.index == 0 and self.is_called:
            self.after_caller()
        self._join(self.looped, 3 * int(block.index))
        for pred in block.preds:
            if pred.index < block.index:
                self._join(self.exits, 3 * int(pred.index))
        out: list[Inst] = []
        for inst in block.insts:
            self.step(inst, out)
            if inst.role & r.CALL:
                self.after_callee()
        if len(block.succs) == 1 and first_branch(block) == len(block.insts) and last_latch(block.succs[0]) >= 0:
            self.before_loop(block.succs[0], out)
        self.results[block.index] = out
        self._leave(block)

    def _join(self, states: list[int], at: int) -> None:
        self.first |= states[at]
        self.second |= states[at + 1]
        self.third |= states[at + 2]

    def _leave(self, block: MachineBlock) -> None:
        exits, looped = self.exits, self.looped
        at = 3 * int(block.index)
        changed = self.first != exits[at] or self.second != exits[at + 1] or self.third != exits[at + 2]
        exits[at], exits[at + 1], exits[at + 2] = self.first, self.second, self.third
        for succ in block.succs:
            at = 3 * int(succ.index)
            if succ.index > block.index:
                self.stale[succ.index] = self.stale[succ.index] or changed
            elif self.first & ~looped[at] or self.second & ~looped[at + 1] or self.third & ~looped[at + 2]:
                looped[at] |= _ALL if self.exhausted else self.first
                looped[at + 1] |= _ALL if self.exhausted else self.second
                looped[at + 2] |= _ALL if self.exhausted else self.third
                self.stale[succ.index] = True

    def apply(self) -> None:
        self.run()
        for block in self.blocks:
            if self.has_addresses:
                _correct_addends(block.insts, self.results[block.index])
            block.insts = self.results[block.index]


def _correct_addends(old: list[Inst], new: list[Inst]) -> None:
    """A remedy between s_getpc_b64 and the additions moves their literals away from the address that was read."""
    old_positions = [position for position, inst in enumerate(old) if inst.role & r.PC_RELATIVE]
    new_positions = [position for position, inst in enumerate(new) if inst.role & r.PC_RELATIVE]
    shift = 0
    for before, after in zip(old_positions, new_positions):
        if new[after].symbol:
            new[after].offset += 4 * (after - before - shift)
        else:
            shift = after - before


def _scalar_reads(inst: Inst) -> int:
    if not inst.role & r.READS_SCALAR:
        return 0
    return (scalar_bits(inst.reads) | scalar_bits(inst.more_reads)) & ~SCC_BIT


def _calls(inst: Inst) -> bool:
    """A tail call too."""
    return inst.role & r.LEAVES != 0 and (inst.role & r.CALL != 0 or inst.src0 != RETURN_ADDRESS)


class _EarlyOverwrite(_Tracker):
    """gfx10.1 lets a write overtake another unit's read of the same SGPR.

    `first`: read by vector memory, exposed to scalar writes until a vector ALU instruction issues.
    `second`: read by scalar memory, exposed to vector writes until a scalar ALU instruction issues.
    `third`: EXEC, if read outside the vector ALU; exposed to v_cmpx until a vector instruction writes an SGPR.

    A function starts clear: its wait on entry ends the first two, and its caller has ended the third.
    """

    def after_callee(self) -> None:
        self.first = _ALL
        self.third = EXEC_BITS

    def step(self, inst: Inst, out: list[Inst]) -> None:
        role = inst.role
        if role & r.VALU:
            self.first = 0
            if role & r.VALU_WRITES_SCALAR:
                if self.second & scalar_bits(inst.writes):
                    out.append(make(self.isa, "s_mov_b32", 0, NULL, INLINE_ZERO))
                    self.second = 0
                if self.third and role & r.VALU_WRITES_EXEC:
                    add_dependency_wait(self.isa, out, SALU_SGPR)
                self.third = 0
        elif role & r.WAIT:
            if inst.op.name == "s_waitcnt" and unpack_waitcnt(10, inst.offset)[2] == 0:
                self.first = self.first if inst.offset else 0
                self.second = 0
        else:
            reads = _scalar_reads(inst)
            if role & (r.SALU | r.SMEM) and self.first & scalar_bits(inst.writes):
                add_dependency_wait(self.isa, out, MEMORY_SOURCES)
                self.first = 0
            if self.third and _calls(inst):
                add_dependency_wait(self.isa, out, SALU_SGPR)
            if role & r.SALU:
                self.second = 0
            elif role & r.SMEM:
                self.second |= reads
            elif role & r.VECTOR_MEMORY:
                self.first |= reads | EXEC_BITS
            if role & r.VECTOR_MEMORY or reads & EXEC_BITS or (role & r.JUMP and "_exec" in inst.op.name):
                self.third = EXEC_BITS
        out.append(inst)


class _LdsBranchMemory(_Tracker):
    """gfx10.1: LDS and other vector memory on either side of a branch. The remedy is a wait for stores.

    `first`: the kind of the last access. `second`: the same, if a branch has followed it. A caller leaves neither.
    """

    def after_callee(self) -> None:
        self.first = self.second = r.VECTOR_MEMORY

    def step(self, inst: Inst, out: list[Inst]) -> None:
        role = inst.role
        kind = 0 if role & r.FLAT else int(role & r.VECTOR_MEMORY)
        if (kind and self.second & ~kind) or (self.first and _calls(inst)):
            out.append(make(self.isa, "s_waitcnt_vscnt", 0, src0=NULL))
        if kind or (role & r.WAIT and inst.op.name == "s_waitcnt_vscnt" and inst.offset == 0):
            self.first = kind
            self.second = 0
        elif role & r.JUMP:
            self.second |= self.first
        out.append(inst)


def _valu_fields(registers: int) -> i64:
    return (VALU_VCC if registers & VCC_BITS else 0) | (VALU_SGPR if registers & ~VCC_BITS else 0)


def _valu_registers(fields: i64) -> int:
    return (VCC_BITS if fields & VALU_VCC else 0) | (_ALL & ~VCC_BITS if fields & VALU_SGPR else 0)


class _Rewrites(_Tracker):
    """A new value in an SGPR that the vector ALU has read is not seen without a wait.

    `first`: the registers so exposed. `second`, `third`: those written by the scalar and the vector ALU since.
    """

    def __init__(self, function: MachineFunction) -> None:
        super().__init__(function)
        self.last_wait: Inst | None = None  # in this block
        self.since_wait = 0  # the registers written after it

    def visit(self, block: MachineBlock) -> None:
        self.last_wait = None
        super().visit(block)

    def note(self, inst: Inst) -> None:
        written = self.first & scalar_bits(inst.writes)
        self.since_wait |= written
        if inst.role & r.VALU:
            self.third |= written
        else:
            self.second |= written

    def guard(self, by_salu: int, by_valu: int, out: list[Inst]) -> None:
        """Waits for the two kinds of writes to these registers; by widening the last wait, if that follows them."""
        by_salu &= self.second
        by_valu &= self.third
        if not by_salu and not by_valu:
            return
        fields = (SALU_SGPR if by_salu else 0) | _valu_fields(by_valu)
        wait = self.last_wait
        if wait is None or (by_salu | by_valu) & self.since_wait:
            add_dependency_wait(self.isa, out, fields)
            self.last_wait = out[-1]
            self.since_wait = 0
        else:
            wait.offset &= ~fields
        self.settle(fields, self.since_wait)

    def settle(self, fields: i64, but: int = 0) -> None:
        if fields & SALU_SGPR:
            self.second &= but
        if self.third and fields:
            self.third &= but | ~_valu_registers(fields)


class _MaskWrite(_Rewrites):
    """gfx11 in wave64: a read as a lane mask exposes a register to the next write."""

    def after_caller(self) -> None:
        self.first |= VCC_BITS

    def after_callee(self) -> None:
        self.first |= VCC_BITS

    def step(self, inst: Inst, out: list[Inst]) -> None:
        role = inst.role
        if self.second or self.third:
            reads = _ALL if role & r.LEAVES else _scalar_reads(inst)
            self.guard(reads, reads, out)
            self.settle(waits_for(inst))
        if role & (r.SALU | r.VALU_WRITES_SCALAR) and not role & r.LEAVES:
            self.note(inst)
            self.first &= ~scalar_bits(inst.writes)
        if role & r.READS_MASK:
            self.first |= VCC_BITS if role & r.DIV_FMAS else scalar_bits(with_range(0, inst.src2, 2)) & _SGPRS_AND_VCC
        out.append(inst)


class _StaleRead(_Rewrites):
    """gfx12: any read exposes both registers of a pair, for good."""

    def after_caller(self) -> None:
        self.first = _SGPRS_AND_VCC

    def after_callee(self) -> None:
        self.first = _SGPRS_AND_VCC

    def step(self, inst: Inst, out: list[Inst]) -> None:
        role = inst.role
        if role & r.MEMORY:
            if role & (r.SMEM | r.BUFFER):
                self.second = self.third = 0
        elif role & r.LEAVES:
            self.guard(_ALL, _ALL, out)
        elif role & r.VALU:
            if role & r.READS_SCALAR:
                reads = _scalar_reads(inst)
                self.guard(reads, reads, out)
                if reads & ~self.first:
                    pairs = (reads | reads >> 1) & _EVEN
                    self.first |= (pairs | pairs << 1) & _SGPRS_AND_VCC
            if role & r.VALU_WRITES_SCALAR:
                self.note(inst)
        elif role & (r.READS_SCALAR | r.SALU):
            reads = _scalar_reads(inst)
            self.guard(reads, 0, out)
            # To read any SGPR, or VCC, the scalar ALU waits by itself for all the vector ALU's writes of that kind.
            self.settle(_valu_fields(reads & _NUMBERED_AND_VCC))
            self.note(inst)
        elif role & r.CONTROL:
            self.settle(waits_for(inst))
        out.append(inst)

    def before_loop(self, header: MachineBlock, out: list[Inst]) -> None:
        by_salu, by_valu = self.second, self.third
        own_salu = own_valu = 0  # the loop's own writes, whose wait on every turn can cover ours too
        for inst in header.insts:
            if (not by_salu and not by_valu) or inst.role & (r.SMEM | r.BUFFER):
                return
            if not inst.role & r.MEMORY:
                reads = _scalar_reads(inst)
                if reads & own_salu or (inst.role & r.VALU and reads & own_valu):
                    return
                if not inst.role & r.VALU:
                    by_valu &= ~_valu_registers(_valu_fields(reads & _NUMBERED_AND_VCC))
                self.guard(reads & by_salu, reads & by_valu, out)
                by_salu &= self.second
                by_valu &= self.third
                if inst.role & r.VALU:
                    own_valu |= self.first & scalar_bits(inst.writes)
                else:
                    own_salu |= self.first & scalar_bits(inst.writes)


def avoid_scalar_hazards(function: MachineFunction) -> None:
    target = function.context.target
    if target.has("vmem-to-scalar-write-hazard"):
        _EarlyOverwrite(function).apply()
    if target.has("lds-branch-vmem-war-hazard") and function.roles & (r.LDS | r.LEAVES):
        _LdsBranchMemory(function).apply()
    if target.generation == 11 and target.wave == 64:
        _MaskWrite(function).apply()
    if target.generation >= 12:
        _StaleRead(function).apply()
