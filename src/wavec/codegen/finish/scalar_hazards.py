"""Hazards on SGPRs from gfx10 on. Distance does not cure them, so their state flows along every path."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.dependency_waits import (
    MEMORY_SOURCES,
    SALU_SGPR,
    VALU_SGPR,
    VALU_VCC,
    add_dependency_wait,
    waits_for,
)
from wavec.codegen.finish.registers import ALL_SCALARS, EXEC_BITS, M0_BITS, SCC_BIT, VCC_BITS, scalar_bits, with_range
from wavec.codegen.finish.roles import make
from wavec.codegen.finish.sweep import Sweep, first_branch, last_latch
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import INLINE_ZERO, NULL, VCC

_ALL: Final = ALL_SCALARS & ~SCC_BIT
_SGPRS_AND_VCC: Final = _ALL & ~(EXEC_BITS | M0_BITS)
_EVEN: Final = ALL_SCALARS // 3


class _Tracker(Sweep):
    """The state is three sets, whose meaning is the subclass's. Paths join by union."""

    def __init__(self, function: MachineFunction) -> None:
        super().__init__(function)
        self.isa = function.context.isa
        self.has_addresses = function.roles & r.PC_RELATIVE != 0
        self.entries = [0] * (3 * len(self.blocks))
        self.results: list[list[Inst]] = [block.insts for block in self.blocks]
        self.first = 0
        self.second = 0
        self.third = 0
        if function.context.entry is None:
            self.after_other_code()
            self._flow_into(self.blocks[0], False)

    def after_other_code(self) -> None:
        """Sets the state at the start of a function that is called, and after a call."""
        raise NotImplementedError

    def step(self, inst: Inst, out: list[Inst]) -> None:
        """Appends the instruction and its remedies."""
        raise NotImplementedError

    def before_loop(self, header: MachineBlock, out: list[Inst]) -> None:
        """A chance to apply a remedy once, instead of on every turn of the loop that the block falls into."""

    def visit(self, block: MachineBlock) -> None:
        self.first = self.entries[3 * int(block.index)]
        self.second = self.entries[3 * int(block.index) + 1]
        self.third = self.entries[3 * int(block.index) + 2]
        out: list[Inst] = []
        for inst in block.insts:
            self.step(inst, out)
            if inst.role & r.CALL:
                self.after_other_code()
        if len(block.succs) == 1 and first_branch(block) == len(block.insts) and last_latch(block.succs[0]) >= 0:
            self.before_loop(block.succs[0], out)
        self.results[block.index] = out
        for succ in block.succs:
            self._flow_into(succ, self.exhausted and succ.index <= block.index)

    def _flow_into(self, block: MachineBlock, widen: bool) -> None:
        at = 3 * int(block.index)
        entries = self.entries
        if self.first & ~entries[at] or self.second & ~entries[at + 1] or self.third & ~entries[at + 2]:
            entries[at] |= _ALL if widen else self.first
            entries[at + 1] |= _ALL if widen else self.second
            entries[at + 2] |= _ALL if widen else self.third
            self.stale[block.index] = True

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


class _EarlyOverwrite(_Tracker):
    """gfx10.1 lets a write overtake another unit's read of the same SGPR.

    `first`: read by vector memory, exposed to scalar writes until a vector ALU instruction issues.
    `second`: read by scalar memory, exposed to vector writes until a scalar ALU instruction issues.
    `third`: EXEC, if read outside the vector ALU; exposed to v_cmpx until a vector instruction writes an SGPR.
    """

    def after_other_code(self) -> None:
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
        else:
            reads = _scalar_reads(inst)
            if role & (r.SALU | r.SMEM) and self.first & scalar_bits(inst.writes):
                add_dependency_wait(self.isa, out, MEMORY_SOURCES)
                self.first = 0
            if role & r.SALU:
                self.second = 0
            elif role & r.SMEM:
                self.second |= reads
            elif role & r.VECTOR_MEMORY:
                self.first |= reads | EXEC_BITS
            if role & (r.VECTOR_MEMORY | r.JUMP) or reads & EXEC_BITS:
                self.third = EXEC_BITS
        out.append(inst)


class _LdsBranchMemory(_Tracker):
    """gfx10.1: LDS and other vector memory on either side of a branch. The remedy is a wait for stores.

    `first`: the kind of the last access. `second`: the same, if a branch has followed it.
    """

    def after_other_code(self) -> None:
        self.first = self.second = r.VECTOR_MEMORY

    def step(self, inst: Inst, out: list[Inst]) -> None:
        kind = inst.role & r.VECTOR_MEMORY
        if kind and not inst.role & r.FLAT:
            if self.second & ~kind:
                out.append(make(self.isa, "s_waitcnt_vscnt", 0, src0=NULL))
            self.first = kind
            self.second = 0
        elif inst.role & r.JUMP:
            self.second |= self.first
        out.append(inst)


class _MaskWrite(_Tracker):
    """gfx11 in wave64: a register that was read as a lane mask is written. The write must be waited for.

    `first`: the registers read as masks since they were last written.
    """

    def after_other_code(self) -> None:
        self.first |= VCC_BITS

    def step(self, inst: Inst, out: list[Inst]) -> None:
        role = inst.role
        out.append(inst)
        if role & r.READS_MASK:
            self.first |= scalar_bits(with_range(0, VCC if role & r.DIV_FMAS else inst.src2, 2)) & _SGPRS_AND_VCC
        if role & (r.SALU | r.VALU_WRITES_SCALAR) and not role & r.LEAVES:
            written = self.first & scalar_bits(inst.writes)
            if written:
                self.first &= ~written
                add_dependency_wait(self.isa, out, SALU_SGPR if role & r.SALU else _valu_fields(written))


def _valu_fields(registers: int) -> i64:
    return (VALU_VCC if registers & VCC_BITS else 0) | (VALU_SGPR if registers & ~VCC_BITS else 0)


class _StaleRead(_Tracker):
    """gfx12: once the vector ALU has read an SGPR pair, a new value in it is not seen without a wait.

    `first`: the pairs ever read. `second`, `third`: those of their registers written by the scalar and the vector
    ALU since the last wait.
    """

    def after_other_code(self) -> None:
        self.first = _SGPRS_AND_VCC

    def step(self, inst: Inst, out: list[Inst]) -> None:
        role = inst.role
        if role & r.MEMORY:
            if role & (r.SMEM | r.BUFFER):
                self.second = self.third = 0
        elif role & (r.READS_SCALAR | r.SALU | r.VALU_WRITES_SCALAR):
            reads = _ALL if role & r.LEAVES else _scalar_reads(inst)
            if reads & self.second or (role & (r.VALU | r.LEAVES) and reads & self.third):
                self._wait(out)
            if role & r.VALU:
                if reads & ~self.first:
                    pairs = (reads | reads >> 1) & _EVEN
                    self.first |= (pairs | pairs << 1) & _SGPRS_AND_VCC
                if role & r.VALU_WRITES_SCALAR:
                    self.third |= self.first & scalar_bits(inst.writes)
            else:
                # The scalar ALU has an interlock, and vector results arrive in order.
                if reads & self.third:
                    self._settle(_valu_fields(reads & self.third))
                if not role & r.LEAVES:
                    self.second |= self.first & scalar_bits(inst.writes)
        elif role & r.CONTROL:
            self._settle(waits_for(inst))
        out.append(inst)

    def before_loop(self, header: MachineBlock, out: list[Inst]) -> None:
        pending = self.second | self.third
        for inst in header.insts:
            if not pending or inst.role & (r.SMEM | r.BUFFER):
                return
            if _scalar_reads(inst) & pending:
                self._wait(out)
                return

    def _wait(self, out: list[Inst]) -> None:
        """For every write in flight: they are a few cycles apart, and most are about to be read."""
        add_dependency_wait(self.isa, out, (SALU_SGPR if self.second else 0) | _valu_fields(self.third))
        self.second = self.third = 0

    def _settle(self, fields: i64) -> None:
        if fields & SALU_SGPR:
            self.second = 0
        if fields & VALU_VCC:
            self.third &= ~VCC_BITS
        if fields & VALU_SGPR:
            self.third &= VCC_BITS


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
