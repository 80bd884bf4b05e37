"""Hazards between vector ALU instructions from gfx10 on. They fade only as other vector ALU instructions issue."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.dependency_waits import VALU_VGPR, add_dependency_wait, waits_for
from wavec.codegen.finish.lookback import STOP, Lookback
from wavec.codegen.finish.registers import covers, end, first, rest, vectors
from wavec.codegen.finish.roles import make, reads_any
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import READS_DST, VOPC
from wavec.isa.operands import slot_size
from wavec.isa.table import InstructionSet

_FURTHER_DWORDS: Final = 1 << 12


class _Hazard(Lookback):
    """`cause` is the role that starts it, `victims` the roles that suffer, `reach` in vector ALU instructions."""

    def __init__(self, isa: InstructionSet, cause: i64, victims: i64, reach: i64) -> None:
        self.isa = isa
        self.cause = cause
        self.victims = victims
        self.reach = reach
        self.found = False
        self.victim = make(isa, "s_nop")

    def strikes(self, block: MachineBlock, before: list[Inst], victim: Inst) -> bool:
        self.found = False
        self.victim = victim
        return not self.walk(block, before) or self.found

    def remedy(self, out: list[Inst]) -> None:
        add_dependency_wait(self.isa, out, VALU_VGPR)

    def feeds_victim(self, earlier: Inst) -> bool:
        written = vectors(earlier.writes)
        return written != 0 and (self.victim.role & r.LEAVES != 0 or reads_any(self.victim, written))


def _drains_valu(inst: Inst) -> bool:
    return inst.role & r.VECTOR_MEMORY != 0 or waits_for(inst) & VALU_VGPR != 0


class _TransUse(_Hazard):
    """A transcendental result is read within five vector instructions, at most one of them transcendental."""

    def __init__(self, isa: InstructionSet) -> None:
        super().__init__(isa, r.TRANS, r.VALU | r.LEAVES, 6)

    def step(self, earlier: Inst, state: i64) -> i64:
        if not earlier.role & r.VALU:
            return i64(STOP) if _drains_valu(earlier) else state
        if earlier.role & r.TRANS:
            if self.feeds_victim(earlier):
                self.found = True
                return STOP
            if state & 8:
                return STOP
            state |= 8
        return i64(STOP) if state & 7 == 5 else state + 1


class _PartialForwarding(_Hazard):
    """In wave64, two sources were written shortly before, on either side of a scalar write to EXEC.

    At most two vector instructions lie between the two writes, and at most four between the second and the victim.
    """

    def __init__(self, isa: InstructionSet) -> None:
        super().__init__(isa, r.WRITES_EXEC, r.VALU | r.LEAVES, 8)

    def strikes(self, block: MachineBlock, before: list[Inst], victim: Inst) -> bool:
        sources = vectors(victim.reads)
        several = rest(sources) != 0 or end(sources) > first(sources) + 1
        return (several or victim.role & r.LEAVES != 0) and super().strikes(block, before, victim)

    def _fed(self, earlier: Inst) -> i64:
        """A bit for each dword of the victim's sources that is written. The last bit stands for all further ones."""
        if not self.feeds_victim(earlier):
            return 0
        fed: i64 = _FURTHER_DWORDS if self.victim.role & r.LEAVES else 0
        bit: i64 = 1
        sources = vectors(self.victim.reads)
        while sources:
            for code in range(first(sources), end(sources)):
                fed |= bit if covers(earlier.writes, code, code + 1) else i64(0)
                bit = min(2 * bit, _FURTHER_DWORDS)
            sources = rest(sources)
        return fed

    def step(self, earlier: Inst, state: i64) -> i64:
        passed = state & 15  # vector instructions
        second = state >> 4 & 3  # how many more of them can pair with a write that has been passed
        armed = state >> 6 & 3  # the same, once a write to EXEC has been passed as well
        written = state >> 8  # the sources whose last write has been passed
        if not earlier.role & r.VALU:
            if earlier.role & r.WRITES_EXEC:
                return state & ~0xC0 | max(armed, second) << 6
            return i64(STOP) if _drains_valu(earlier) else state
        fed = self._fed(earlier) & ~written
        # Another function may start with the write to EXEC and the second write.
        if fed and (armed or (self.victim.role & r.LEAVES and passed < 3)):
            self.found = True
            return STOP
        second = i64(3) if fed and passed <= 4 else max(second - 1, 0)
        armed = max(armed - 1, 0)
        if passed >= 4 and not second and not armed:
            return STOP
        return (written | fed & ~_FURTHER_DWORDS) << 8 | armed << 6 | second << 4 | passed + 1


class _CompareBeforePermute(_Hazard):
    """v_permlane straight after v_cmpx. A v_nop is dropped too early to help, so the remedy is an idle move."""

    def __init__(self, isa: InstructionSet, is_called: bool) -> None:
        super().__init__(isa, r.VALU_WRITES_EXEC | r.CALL, r.PERMLANE, 1)
        self.is_called = is_called

    def step(self, earlier: Inst, state: i64) -> i64:
        if earlier.role & r.CALL:  # it may have ended with one
            self.found = True
            return STOP
        if not earlier.role & r.VALU or earlier.op.name == "v_nop":
            return state
        self.found = self.found or (earlier.op.format == VOPC and earlier.role & r.VALU_WRITES_EXEC != 0)
        return STOP

    def at_entry(self) -> None:
        self.found = self.found or self.is_called

    def remedy(self, out: list[Inst]) -> None:
        out.append(make(self.isa, "v_mov_b32", 0, self.victim.src0, self.victim.src0))


class _MatrixChain(_Hazard):
    """A WMMA takes the result of the one just before it as A, B or the index. The remedy is v_nop."""

    def __init__(self, isa: InstructionSet) -> None:
        super().__init__(isa, r.WMMA, r.WMMA | r.LEAVES, 1)

    def step(self, earlier: Inst, state: i64) -> i64:
        if not earlier.role & r.VALU:
            return state
        victim = self.victim
        result = earlier.writes
        if earlier.role & r.WMMA and (
            victim.role & r.LEAVES
            or covers(result, victim.src0, victim.src0 + slot_size(victim, 0))
            or covers(result, victim.src1, victim.src1 + slot_size(victim, 1))
            or (victim.op.flags & READS_DST and covers(result, victim.src2, victim.src2 + 1))
        ):
            self.found = True
        return STOP

    def remedy(self, out: list[Inst]) -> None:
        out.append(make(self.isa, "v_nop"))


def _avoid(function: MachineFunction, hazard: _Hazard) -> None:
    for block in function.blocks:
        out: list[Inst] = []
        since_cause: i64 = 0
        for inst in block.insts:
            role = inst.role
            exposed = since_cause < hazard.reach or role & r.LEAVES != 0
            if exposed and role & hazard.victims and hazard.strikes(block, out, inst):
                hazard.remedy(out)
            out.append(inst)
            if role & hazard.cause:
                since_cause = 0
            elif role & r.VALU and inst.writes:
                since_cause += 1
        block.insts = out


def avoid_forwarding_hazards(function: MachineFunction) -> None:
    target = function.context.target
    isa = function.context.isa
    roles = function.roles
    if roles & r.PERMLANE and roles & (r.VALU_WRITES_EXEC | r.LEAVES) and target.has("vcmpx-permlane-hazard"):
        _avoid(function, _CompareBeforePermute(isa, function.context.entry is None))
    if roles & r.WMMA:
        _avoid(function, _MatrixChain(isa))
    if roles & r.TRANS and target.has("valu-trans-use-hazard"):
        _avoid(function, _TransUse(isa))
    if roles & (r.WRITES_EXEC | r.LEAVES) and target.generation == 11 and target.wave == 64:
        _avoid(function, _PartialForwarding(isa))
