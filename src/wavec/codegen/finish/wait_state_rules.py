"""Hazards that time cures: "Manually Inserted Wait States" in the GCN and CDNA manuals."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.convention import RETURN_ADDRESS, is_callee_saved
from wavec.codegen.finish import roles as r
from wavec.codegen.finish.matrix_hazards import MOST_MATRIX_STATES, MatrixHazards, after_dot
from wavec.codegen.finish.registers import covers, end, first, overlap, rest, scalars, vectors
from wavec.codegen.finish.roles import reads_any
from wavec.codegen.machine import Inst
from wavec.isa.instruction import NONE, VCC, dpp_control
from wavec.isa.operands import slot_size
from wavec.target.machine import Target

# How the second instruction must depend on the first.
_ALWAYS: Final = 0
_READS_SCALAR: Final = 1
_READS_VECTOR: Final = 2
_TOUCHES_VECTOR: Final = 3
_SELECTS_LANE: Final = 4
_WRITES_DATA: Final = 5  # an SGPR offset delays the store by one state
_READS_OUTSIDE_TRANS: Final = 6
_AFTER_MFMA: Final = 7
_AFTER_DOT: Final = 8
_FEEDS_DPP: Final = 9  # its destination counts, if some lanes may keep their old value
_READS_VCC: Final = 10

_EVERY_LANE: Final = dpp_control(0, 15, 15, True)
_JUMP_STATES: Final = 2  # a jump, and the fetch after it
_VECTOR: Final = r.VALU | r.VECTOR_MEMORY
_LANE: Final = r.READS_LANE | r.SELECTS_LANE


class _Rule:
    def __init__(self, name: str, first: i64, second: i64, dependence: i64, states: i64) -> None:
        self.name = name
        self.first = first
        self.second = second
        self.dependence = dependence
        self.states = states


def _rules(target: Target) -> list[_Rule]:
    generation = target.generation
    if target.has("no-data-dep-hazard"):
        return [_Rule("float atomic, mode", r.FLOAT_ATOMIC, r.DENORM_MODE, _ALWAYS, 3)] if generation == 10 else []
    rules = [
        _Rule("SGPR to memory", r.VALU_WRITES_SCALAR, r.VMEM, _READS_SCALAR, 5),
        _Rule("EXEC to memory or DPP", r.VALU_WRITES_EXEC, r.VMEM | r.DPP, _ALWAYS, 5),
        _Rule("VGPR to DPP", r.VALU, r.DPP, _FEEDS_DPP, 2),
        _Rule("VCC to div_fmas", r.VALU_WRITES_VCC, r.DIV_FMAS, _READS_VCC, 4),
        _Rule("lane select", r.VALU_WRITES_SCALAR, r.SELECTS_LANE, _SELECTS_LANE, 4),
        _Rule("hardware register", r.SETREG, r.SETREG | r.GETREG, _ALWAYS, 2),
        _Rule("M0", r.SALU_WRITES_M0, r.READS_M0_EARLY, _ALWAYS, 1),
    ]
    if generation == 6:
        rules.append(_Rule("SGPR to scalar load", r.VALU_WRITES_SCALAR, r.SMEM, _READS_SCALAR, 4))
        rules.append(_Rule("descriptor to scalar load", r.SALU, r.SCALAR_BUFFER, _READS_SCALAR, 4))
    elif not target.has("gfx940-insts"):
        rules.append(_Rule("store data", r.WIDE_STORE, r.VALU, _WRITES_DATA, 1))
    else:
        rules += [
            _Rule("store data", r.WIDE_STORE, r.VALU, _WRITES_DATA, 2),
            _Rule("trans forwarding", r.TRANS, r.VALU, _READS_OUTSIDE_TRANS, 1),
            _Rule("dst_sel forwarding", r.PARTIAL_DST, r.VALU, _TOUCHES_VECTOR, 1),
            _Rule("SGPR to VALU", r.VALU_WRITES_SCALAR, r.VALU, _READS_SCALAR, 2),
            _Rule("EXEC to lane access", r.VALU_WRITES_EXEC, _LANE | r.PERMLANE, _ALWAYS, 4),
            _Rule("VGPR to readlane", r.VALU, r.READS_LANE, _READS_VECTOR, 1),
            _Rule("VGPR to permlane", r.VALU, r.PERMLANE, _READS_VECTOR, 2),
        ]
    if target.has("mai-insts"):
        rules += [
            _Rule("MFMA", r.MFMA, _VECTOR | r.INDEXED, _AFTER_MFMA, MOST_MATRIX_STATES),
            _Rule("VGPR to MFMA", r.PLAIN_VALU, r.MFMA, _READS_VECTOR, 2),
            _Rule("EXEC to MFMA", r.VALU_WRITES_EXEC, r.MFMA | r.ACC_WRITE, _ALWAYS, 4),
        ]
    if target.has("gfx90a-insts"):
        rules += [
            _Rule("dot", r.DOT, _VECTOR, _AFTER_DOT, 3),
            _Rule("f64 MFMA to FMA", r.DOUBLE_MFMA, r.DOUBLE_FMA, _ALWAYS, 2),
        ]
        if not target.has("gfx940-insts"):
            rules.append(_Rule("f64 MFMA to memory", r.DOUBLE_MFMA, r.VECTOR_MEMORY, _ALWAYS, 2))
    elif target.has("mai-insts"):
        rules += [
            _Rule("VGPR to AGPR", r.VALU, r.ACC_WRITE, _READS_VECTOR, 2),
            _Rule("AGPR write", r.ACC_WRITE, r.MFMA | r.ACC_READ, _READS_VECTOR, 3),
            _Rule("AGPR move to memory", r.ACC_READ | r.ACC_WRITE, r.VECTOR_MEMORY, _ALWAYS, 2),
        ]
    return rules


def _hands_over_scalars(writer: Inst, jump: Inst) -> bool:
    """Whether the function that is called, or returned to, may read an SGPR that `writer` has written."""
    returns = jump.role & r.RETURN != 0 and jump.src0 == RETURN_ADDRESS
    ranges = writer.writes
    while ranges:
        if first(ranges) < VCC and (not returns or is_callee_saved(first(ranges)) or is_callee_saved(end(ranges) - 1)):
            return True
        ranges = rest(ranges)
    return False


class Exposure:
    """The rules under which one role comes second."""

    def __init__(self, rules: list[_Rule], role: i64) -> None:
        self.rules = [rule for rule in rules if rule.second & role or role & r.LEAVES]
        self.firsts: i64 = 0
        self.reach: i64 = 0  # without the rule for MFMA
        for rule in self.rules:
            self.firsts |= rule.first
            if rule.dependence != _AFTER_MFMA:
                self.reach = max(self.reach, rule.states)


class WaitStates:
    """One target's rules."""

    def __init__(self, target: Target) -> None:
        self.rules = _rules(target)
        self.matrix = MatrixHazards(target)
        self.exposures: dict[int, Exposure] = {}
        self.seconds: i64 = r.LEAVES
        self.lasting: i64 = 0  # the roles whose hazards can outlast the next instruction and a branch
        for rule in self.rules:
            self.seconds |= rule.second
            self.lasting |= rule.first if rule.states > 2 else i64(0)

    def exposure(self, role: i64) -> Exposure:
        key = role & self.seconds
        exposure = self.exposures.get(key)
        if exposure is None:
            exposure = self.exposures[key] = Exposure(self.rules, key)
        return exposure

    def between(self, first: Inst, second: Inst, exposure: Exposure) -> i64:
        """The wait states that must lie between the two."""
        needed: i64 = 0
        for rule in exposure.rules:
            if rule.first & first.role and rule.states > needed:
                needed = max(needed, self._under(rule, first, second))
        return needed

    def _under(self, rule: _Rule, first: Inst, second: Inst) -> i64:
        dependence = rule.dependence
        if dependence == _AFTER_MFMA:
            return self.matrix.after_mfma(first, second)
        if second.role & r.LEAVES:
            # Anything may follow that the calling convention allows.
            on_scalars = dependence == _READS_SCALAR or dependence == _SELECTS_LANE
            if dependence == _READS_VCC or (on_scalars and not _hands_over_scalars(first, second)):
                return 0
            return rule.states - _JUMP_STATES
        if dependence == _AFTER_DOT:
            return after_dot(first, second)
        if dependence == _WRITES_DATA:
            if not covers(second.writes, first.src1, first.src1 + slot_size(first, 1)):
                return 0
            return rule.states - 1 if NONE < first.src3 < 128 else rule.states
        if dependence == _ALWAYS or dependence == _READS_VCC:
            found = True
        elif dependence == _READS_SCALAR:
            found = reads_any(second, scalars(first.writes))
        elif dependence == _SELECTS_LANE:
            found = covers(first.writes, second.src1, second.src1 + 1)
        else:
            written = vectors(first.writes)
            found = reads_any(second, written)
            if dependence == _TOUCHES_VECTOR or (dependence == _FEEDS_DPP and ~second.control & _EVERY_LANE):
                found = found or overlap(second.writes, written)
            elif dependence == _READS_OUTSIDE_TRANS:
                found = found and not second.role & r.TRANS
        return rule.states if found else i64(0)


_tables: Final[dict[Target, WaitStates]] = {}


def wait_states(target: Target) -> WaitStates:
    table = _tables.get(target)
    if table is None:
        table = _tables[target] = WaitStates(target)
    return table
