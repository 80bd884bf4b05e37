"""Faults of single processors, and the rule for memory instructions that may be replayed."""

from __future__ import annotations

from operator import or_

from wavec.checks.program import Function, nearest_before, within
from wavec.checks.steps import VCC, Facts, Step, registers_text
from wavec.isa.instruction import VGPR0

_DEALLOCATE_VGPRS = 3
_STALE_FLAG, _LOADING = 1, 2


def check_errata(function: Function) -> None:
    target = function.target
    if target.has("xnack"):
        _check_replay(function)
    if target.generation < 10:
        _check_vccz(function)
    for step in function.steps:
        _check_step(function, step)


def _check_replay(function: Function) -> None:
    """After a page fault a run of scalar or of vector memory instructions starts over, so its inputs must survive."""
    reads = writes = 0
    run: list[Step] = []
    for step in function.steps:
        facts = step.facts
        if not (facts.smem or (facts.vmem and function.target.generation < 10)):
            continue
        if not run or run[-1] not in step.before or run[-1].facts.smem != facts.smem:
            reads, writes, run = 0, 0, []
        shared = (reads | facts.reads) & (writes | facts.writes)
        if writes and (shared or facts.stores):
            first = next((other for other in reversed(run) if other.facts.touches & (shared or writes)), run[-1])
            problem = f"overwrites its input {registers_text(shared)}" if shared else "stores after it has loaded"
            problem = f"a run of memory instructions {problem}, and cannot be replayed after a page fault"
            function.report("replay", problem, "insert `s_nop 0` before it, or build for xnack-", first, step)
            reads, writes, run = 0, 0, []
        reads, writes = reads | facts.reads, writes | facts.writes
        run.append(step)


def _check_vccz(function: Function) -> None:
    """Only an ALU write of all of VCC updates its zero flag, and before gfx8 a returning scalar load can spoil it."""
    old = function.target.generation < 8

    def spoils(facts: Facts) -> bool:
        return (old and facts.smem) or facts.writes & VCC not in ((0,) if facts.smem else (0, VCC))

    def advance(marks: int, step: Step) -> int:
        facts = step.facts
        if spoils(facts):
            return marks | _STALE_FLAG | _LOADING * (old and facts.smem)
        if facts.name.startswith("s_cbranch_vcc"):  # one finding is enough
            return marks & ~_STALE_FLAG
        if facts.drains("lgkmcnt") or facts.is_call:
            return marks & ~_LOADING
        return 0 if facts.writes & VCC and not marks & _LOADING else marks

    if any(step.facts.name.startswith("s_cbranch_vcc") for step in function.steps):
        for step, marks in function.flow(0, advance, or_):
            if marks & _STALE_FLAG and step.facts.name.startswith("s_cbranch_vcc"):
                fix = f"insert {'`s_waitcnt lgkmcnt(0)` and ' * old}`s_mov_b64 vcc, vcc` before it"
                first = nearest_before(step, spoils)
                function.report("vccz", "the branch tests a flag that may not match VCC", fix, first, step)


def _denorm_states(facts: Facts) -> int:
    return 3 if facts.valu or facts.counts or facts.is_call else facts.wait_states


def _check_step(function: Function, step: Step) -> None:
    facts, target, descriptor = step.facts, function.target, function.descriptor
    inst = facts.inst
    if facts.is_branch and inst.offset == 0x3F and target.has("offset-3f-bug"):
        problem = "a branch over 63 dwords goes wrong on this processor"
        function.report("branch-offset", problem, "insert `s_nop 0` after it", None, step)
    elif facts.name in ("v_mad_u64_u32", "v_mad_i64_i32") and target.has("mad-intra-fwd-bug"):
        if shared := facts.result & (facts.sources[0] | facts.sources[1]):
            problem = f"{registers_text(shared)} is both a factor and the result, which goes wrong on this processor"
            function.report("mad-overlap", problem, "give the result registers of its own", None, step)
    elif facts.name in ("v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64") and descriptor:
        last = "vgprs" not in function.unknown_fields and inst.src0 == VGPR0 + descriptor.vgprs - 1
        if last and target.has("gfx90a-insts") and not target.has("gfx940-insts"):
            problem = "the amount of a 64-bit shift is in the last allocated VGPR, which goes wrong on this processor"
            function.report("shift-amount", problem, "keep the amount in another register", None, step)
    elif facts.name == "s_sendmsg" and inst.offset == _DEALLOCATE_VGPRS and target.generation >= 11:
        for first in [other for other in step.before if other.facts.name != "s_nop"][:1]:
            function.report(
                "release-vgprs", "the VGPRs are released too soon", "insert `s_nop 0` before it", first, step
            )
    elif target.generation == 10 and facts.vmem and "atomic_f" in facts.name:
        for second, _ in within(step, 3, _denorm_states):
            if second.facts.name == "s_denorm_mode":
                problem = "the denormal mode changes before a float atomic has read it"
                function.report("denorm-mode", problem, "insert `s_nop 2` before it", step, second)
