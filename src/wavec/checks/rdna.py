"""The hazards of gfx10 and later. Time alone does not end them: each lasts until an instruction of a certain kind.

The WMMA rule and gfx12's SGPR rule are in the manuals. The others are errata that llc works around.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import or_
from typing import NamedTuple

from wavec.checks.program import Function, nearest_before
from wavec.checks.steps import (
    EXEC,
    NUMBERED_SGPRS,
    SCALARS,
    VCC,
    VGPRS,
    Facts,
    Step,
    registers_text,
    slot_registers,
    span,
)
from wavec.isa import instruction as codes
from wavec.isa.operands import DST
from wavec.target.machine import Target

_GUARDED = NUMBERED_SGPRS | VCC
_EVEN = sum(span(code, 1) for code in range(0, codes.VCC + 2, 2))


class Latch(NamedTuple):
    """There is a hazard where the two functions give sets that meet, and no step that ends it lies between."""

    name: str
    problem: str  # {} stands for the registers
    first: Callable[[Facts], int]
    second: Callable[[Facts], int]
    ends: Callable[[Facts], object]
    fix: str


def _dependency_wait(target: Target, counter: str) -> str:
    return f"insert `{'s_wait_alu' if target.generation >= 12 else 's_waitcnt_depctr'} depctr_{counter}(0)` before it"


def check_rdna(function: Function) -> None:
    target = function.target
    for latch in _latches(target):
        _check_latch(function, latch)
    if target.has("lds-branch-vmem-war-hazard"):
        _check_lds_branches(function)
    if target.has("valu-trans-use-hazard"):
        _check_transcendentals(function)
    if target.generation == 11 and target.wave == 64:
        _check_partial_forwarding(function)


def _check_latch(function: Function, latch: Latch) -> None:
    def advance(marks: int, step: Step) -> int:
        facts = step.facts
        if marks and (latch.ends(facts) or marks & latch.second(facts)):
            marks = 0
        return marks | latch.first(facts)

    distinct = {step.facts for step in function.steps}
    if not any(map(latch.first, distinct)) or not any(map(latch.second, distinct)):
        return
    for step, marks in function.flow(0, advance, or_):
        if marks and (shared := marks & latch.second(step.facts)):
            first = nearest_before(step, lambda facts: latch.first(facts) & shared, latch.ends)
            function.report(latch.name, latch.problem.format(registers_text(shared)), latch.fix, first, step)


def _latches(target: Target) -> Iterator[Latch]:
    if target.has("vmem-to-scalar-write-hazard"):
        yield Latch(
            "vmem-sgpr-overwrite",
            "{} is overwritten while a vector memory or LDS instruction may still read it",
            lambda f: (f.reads & SCALARS | EXEC) * (f.vmem or f.ds),
            lambda f: f.result * (f.salu or f.smem),
            lambda f: f.valu or f.drains("vm_vsrc") or (f.name == "s_waitcnt" and f.inst.offset == 0),
            _dependency_wait(target, "vm_vsrc"),
        )
    if target.has("smem-to-vector-write-hazard"):
        yield Latch(
            "smem-sgpr-overwrite",
            "a VALU overwrites {} while a scalar load may still read it",
            lambda f: f.reads * f.smem,
            lambda f: f.writes * f.valu,
            lambda f: f.drains("lgkmcnt") or (f.salu and f.inst.op.format != codes.SOPP and "s_wait" not in f.name),
            "insert `s_mov_b32 null, 0` before it",
        )
    if target.has("vcmpx-exec-war-hazard"):
        yield Latch(
            "exec-overwrite",
            "a VALU overwrites {} while another unit may still read it",
            lambda f: EXEC if f.vmem or f.ds or f.name.startswith("s_cbranch_exec") else f.reads & EXEC * (not f.valu),
            lambda f: f.writes * f.valu,
            lambda f: f.drains("sa_sdst") or (f.valu and f.writes & SCALARS),
            _dependency_wait(target, "sa_sdst"),
        )
    if target.has("vcmpx-permlane-hazard"):
        yield Latch(
            "permlane",
            "v_permlane is the first VALU after v_cmpx",
            lambda f: f.valu and bool(f.writes & EXEC),
            lambda f: f.name.startswith("v_permlane"),
            lambda f: f.valu and f.name != "v_nop",
            "insert a VALU other than v_nop before it, such as a v_mov_b32 of a register to itself",
        )
    if target.generation >= 11:
        yield Latch(
            "matrix-result",
            "{} is a factor or an index, and the result of the matrix instruction just before",
            lambda f: f.writes * f.matrix,
            lambda f: (f.sources[0] | f.sources[1] | f.sources[2] * f.name.startswith("v_swmmac")) * f.matrix,
            lambda f: f.valu,
            "insert `v_nop` before it",
        )


def _check_lds_branches(function: Function) -> None:
    """An LDS instruction and a vector memory instruction, in either order, must not have a branch between them."""
    branched = 2  # the shift from the mark of a kind to the mark that a branch has followed it

    def kind(facts: Facts) -> int:
        return 1 if facts.ds else 2 if facts.vmem and not facts.flat else 0

    def advance(marks: int, step: Step) -> int:
        facts = step.facts
        if facts.is_branch:
            return marks | (marks & 3) << branched
        return 0 if facts.drains("vscnt") else kind(facts) or marks

    for step, marks in function.flow(0, advance, or_):
        if (own := kind(step.facts)) and marks >> branched & ~own:
            first = nearest_before(step, lambda facts: kind(facts) == 3 - own, kind)
            problem = "a branch lies between an access to LDS and one to memory"
            function.report("lds-branch", problem, "insert `s_waitcnt_vscnt null, 0` before it", first, step)


def _settles_valus(facts: Facts) -> bool:
    """Memory instructions wait for all VALUs before them."""
    return facts.vmem or facts.ds or facts.drains("va_vdst")


def _halves(facts: Facts, slots: Iterable[int]) -> int:
    """The VGPRs in these slots, with their high halves shifted up as a second set."""
    found = 0
    for inst in filter(None, (facts.inst, facts.inst.pair)):
        for slot in slots:
            registers, bit = slot_registers(inst, slot) & VGPRS, 8 if slot == DST else 1 << slot
            low, high = (not inst.op_sel & bit, bool(inst.op_sel & bit)) if inst.op.halves & bit else (True, True)
            found |= registers * low | (registers << 256) * high
    return found


def _reads_result(facts: Facts, writer: Facts) -> bool:
    if not (facts.valu and facts.reads & writer.writes):
        return False
    accumulates = any(inst.op.flags & codes.READS_DST for inst in filter(None, (facts.inst, facts.inst.pair)))
    return bool(_halves(writer, [DST]) & _halves(facts, [0, 1, 2, *[DST] * accumulates]))


def _check_transcendentals(function: Function) -> None:
    """A result is stale for up to five VALUs after it, with at most one transcendental among them."""
    late: dict[Step, Step] = {}
    for first in function.steps:
        if first.facts.transcendental:
            seen = {(step, 0, 0) for step in first.next}
            work = list(seen)
            for step, valus, transcendentals in work:
                facts = step.facts
                if _reads_result(facts, first.facts):
                    late[step] = first
                    continue
                valus, transcendentals = valus + facts.valu, transcendentals + facts.transcendental
                if valus <= 5 and transcendentals <= 1 and not _settles_valus(facts):
                    fresh = {(successor, valus, transcendentals) for successor in step.next} - seen
                    seen |= fresh
                    work += fresh
    for step, first in late.items():
        problem = f"{registers_text(first.facts.writes)} is read too soon after a transcendental wrote it"
        function.report("transcendental", problem, _dependency_wait(function.target, "va_vdst"), first, step)


class _Forwarded(NamedTuple):
    """A recent VALU result, on the way to the partial forwarding hazard."""

    writer: Step
    old: int  # those of its registers that still hold it
    valus_left: int  # before it is safe
    exec_changed: bool = False
    new: int = 0  # the result of a VALU after the change of EXEC


def _check_partial_forwarding(function: Function) -> None:
    """In wave64, a VALU must not take one source from a VALU just before a change of EXEC and one from just after.

    At most two VALUs lie between those two, and at most four between the second and the reader.
    """

    def advance(recent: frozenset[_Forwarded], step: Step) -> frozenset[_Forwarded]:
        facts = step.facts
        if _settles_valus(facts):
            return frozenset()
        if not facts.valu:
            return frozenset(item._replace(exec_changed=True) for item in recent) if facts.writes & EXEC else recent
        written = facts.writes & VGPRS
        kept = [_Forwarded(step, written, 2)] if written else []
        for writer, old, valus_left, exec_changed, new in recent:
            if old := old & ~written:
                if valus_left and (not new or new & ~written):
                    kept.append(_Forwarded(writer, old, valus_left - 1, exec_changed, new & ~written))
                if exec_changed and written and not new:
                    kept.append(_Forwarded(writer, old, 4, True, written))
        return frozenset(kept)

    for step, recent in function.flow(frozenset[_Forwarded](), advance, or_):
        reads = step.facts.reads * step.facts.valu
        if writers := [item.writer for item in recent if item.new & reads and item.old & reads]:
            problem = "a VALU has sources written just before and just after a change of EXEC"
            fix = _dependency_wait(function.target, "va_vdst")
            function.report("partial-forwarding", problem, fix, min(writers, key=lambda writer: writer.index), step)


class _Guards(NamedTuple):
    """Sets of SGPRs: those that a VALU has read, and those of them written since, by the counter that guards them."""

    watched: int = 0
    sa_sdst: int = 0
    va_sdst: int = 0
    va_vcc: int = 0


def _last_write(step: Step, registers: int, by_salu: bool) -> Step | None:
    return nearest_before(step, lambda facts: facts.writes & registers and facts.salu == by_salu)


def check_sgpr_writes(function: Function) -> None:
    """An SGPR that a VALU has read and that is then written must be waited for before it is read again.

    On gfx12 that holds for any read and both SGPRs of a pair, for good; on gfx11 for a lane mask, and one write.
    """
    pairs = function.target.generation >= 12
    if not pairs and (function.target.generation, function.target.wave) != (11, 64):
        return

    def stale(guards: _Guards, step: Step) -> dict[str, int]:
        facts = step.facts
        reads = _GUARDED if step.leaves_function() else facts.reads if facts.salu or facts.valu or not pairs else 0
        if not reads or not (guards.sa_sdst or guards.va_sdst or guards.va_vcc):
            return {}
        counters = ["sa_sdst"] if pairs and facts.salu and not step.leaves_function() else _Guards._fields[1:]
        return {counter: late for counter in counters if (late := getattr(guards, counter) & reads)}

    def advance(guards: _Guards, step: Step) -> _Guards:
        facts = step.facts
        if facts.is_call:
            return _Guards(_GUARDED * pairs)
        if pairs and (facts.smem or (facts.vmem and facts.inst.op.format < codes.FLAT)):
            return _Guards(guards.watched)
        if done := [name for name in _Guards._fields if facts.drains(name)] if facts.counts else stale(guards, step):
            guards = guards._replace(**dict.fromkeys(done, 0))
        if not facts.touches & _GUARDED:
            return guards
        watched, sa_sdst, va_sdst, va_vcc = guards
        if facts.salu and pairs:  # a SALU that reads an SGPR waits by itself for the VALUs that write any
            va_sdst, va_vcc = va_sdst * (not facts.reads & NUMBERED_SGPRS), va_vcc * (not facts.reads & VCC)
        if facts.valu and pairs:
            even = (facts.reads | facts.reads >> 1) & _EVEN
            watched |= even | even << 1
        written = facts.writes & watched
        if not pairs:
            watched = watched & ~written | facts.lane_masks & _GUARDED
        if facts.salu:
            sa_sdst |= written
        elif facts.valu:
            va_sdst, va_vcc = va_sdst | written & ~VCC, va_vcc | written & VCC
        return _Guards(watched, sa_sdst, va_sdst, va_vcc)

    start = _Guards(_GUARDED if pairs and not function.is_kernel else 0)
    for step, guards in function.flow(start, advance, lambda one, other: _Guards(*map(or_, one, other))):
        for counter, late in stale(guards, step).items():
            first = _last_write(step, late, by_salu=counter == "sa_sdst")
            use = "may be read by another function" if step.leaves_function() else "is read"
            problem = f"{registers_text(late)} {use} with no wait for a write that followed a VALU's read of it"
            function.report("sgpr-rewrite", problem, _dependency_wait(function.target, counter), first, step)
