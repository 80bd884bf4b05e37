"""Provides the wait states that the rules ask for: with an earlier instruction that can run later, or with s_nop."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.lookback import STOP, Lookback
from wavec.codegen.finish.matrix_hazards import MOST_MATRIX_STATES
from wavec.codegen.finish.replay import ReplayedRun
from wavec.codegen.finish.roles import make
from wavec.codegen.finish.wait_state_rules import wait_states
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import FLAT_SCRATCH

_SINK_REACH: Final = 6
_LONGEST_FILLED: Final = 2
_LONGEST_ALU_HAZARD: Final = 5
_IMPASSABLE: Final = r.PINNED & ~(r.WAIT | r.CONTROL) | r.NOP | r.BARRIER | r.JUMP | r.INDEXED | r.WRITES_EXEC


def _can_swap(one: Inst, other: Inst) -> bool:
    if other.role & _IMPASSABLE or other.role & (r.CONTROL | r.WAIT) == r.CONTROL:
        return False
    return not r.conflict(one, other)


class _Padder(Lookback):
    """The state of a walk is the number of wait states passed."""

    def __init__(self, function: MachineFunction) -> None:
        target = function.context.target
        self.isa = function.context.isa
        self.table = wait_states(target)
        self.replayed = ReplayedRun(target)
        self.longest_nop: i64 = 16 if target.generation >= 9 else 8
        self.has_mfma = function.roles & r.MFMA != 0
        # From gfx10 on, other hazards' remedies count on the order as it is.
        optimise = function.context.options.opt_level > 0
        self.may_move = optimise and target.generation < 10 and not function.roles & r.INDEXED
        self.last_mfma: i64 = 0
        self.second = make(self.isa, "s_nop")
        self.padding = self.second  # the last that was inserted
        self.exposure = self.table.exposure(0)
        self.reach: i64 = 0
        self.missing: i64 = 0

    def step(self, earlier: Inst, state: i64) -> i64:
        if earlier.role & self.exposure.firsts and (state < self.exposure.reach or earlier.role & r.MFMA):
            self.missing = max(self.missing, self.table.between(earlier, self.second, self.exposure) - state)
        state += (earlier.offset & 15) + 1 if earlier.role & r.NOP else 1
        return state if state < self.reach else i64(STOP)

    def _missing_before(self, block: MachineBlock, out: list[Inst], inst: Inst) -> i64:
        if not inst.role & self.table.seconds:
            return 0
        self.second = inst
        self.exposure = self.table.exposure(inst.role)
        near_mfma = len(out) - self.last_mfma < MOST_MATRIX_STATES
        self.reach = i64(MOST_MATRIX_STATES) if near_mfma else self.exposure.reach
        self.missing = 0
        return self.missing if self.walk(block, out) else self.reach

    def _sink_one(self, block: MachineBlock, out: list[Inst], inst: Inst, missing: i64, near_end: bool) -> bool:
        """Moves an ALU instruction to the end of `out`, if `inst` then lacks fewer states and no other lacks any."""
        # The top of a loop has been padded for the order in which its last instructions stand now.
        fixed = _IMPASSABLE | r.SALU_WRITES_M0 | (self.table.lasting if near_end else i64(0))
        for at in range(len(out) - 2, max(len(out) - _SINK_REACH, 0), -1):
            mover = out[at]
            if not mover.role & (r.PLAIN_VALU | r.SALU) or mover.role & fixed:
                continue
            joins_runs = out[at - 1].role & out[at + 1].role & self.replayed.units != 0
            passed = out[at + 1 :]
            if joins_runs or mover.dst >= FLAT_SCRATCH or not all(_can_swap(mover, other) for other in passed):
                continue
            order = [*passed, mover]
            # What the mover passes may also take the place of its own padding.
            padded = out[at - 1] is self.padding and not out[at + 1].role & self.replayed.units
            if padded and self._try(block, out, at - 1, self._nops(self.padding.offset) + order, inst, missing):
                return True
            if self._try(block, out, at, order, inst, missing):
                return True
        return False

    def _try(self, block: MachineBlock, out: list[Inst], at: i64, tail: list[Inst], inst: Inst, missing: i64) -> bool:
        old = out[at:]
        del out[at:]
        sound = True
        for other in tail:
            sound = sound and not self._missing_before(block, out, other)
            out.append(other)
        if sound and self._missing_before(block, out, inst) < missing:
            self.replayed.close()
            return True
        out[at:] = old
        return False

    def _nops(self, states: i64) -> list[Inst]:
        nops: list[Inst] = []
        while states > 0:
            nops.append(make(self.isa, "s_nop", min(states, self.longest_nop) - 1))
            states -= self.longest_nop
        return nops

    def run(self, block: MachineBlock) -> None:
        out: list[Inst] = []
        self.last_mfma = 0 if self.has_mfma else -MOST_MATRIX_STATES
        left: i64 = len(block.insts)
        for inst in block.insts:
            missing = self._missing_before(block, out, inst)
            if not missing and self.replayed.must_end_before(inst):
                missing = 1
            while self.may_move and 0 < missing <= _LONGEST_FILLED:
                if not self._sink_one(block, out, inst, missing, left < _LONGEST_ALU_HAZARD):
                    break
                missing = self._missing_before(block, out, inst)
            if missing > 0:
                out += self._nops(missing)
                self.padding = out[-1]
                self.replayed.close()
            left -= 1
            out.append(inst)
            self.replayed.add(inst)
            if inst.role & r.MFMA:
                self.last_mfma = len(out)
        block.insts = out


def insert_wait_states(function: MachineFunction) -> None:
    target = function.context.target
    if target.has("xnack") or function.roles & wait_states(target).seconds & ~r.LEAVES:
        padder = _Padder(function)
        for block in function.blocks:
            padder.run(block)
