"""Hazards that need wait states between two instructions: one for each instruction, and N + 1 for `s_nop N`.

The rules are those of "Manually Inserted Wait States" in the Vega and CDNA manuals.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from wavec.checks.program import Function, within
from wavec.checks.steps import EXEC, M0, SCALARS, VCC, VECTORS, Facts, Step, registers_text
from wavec.isa import instruction as codes
from wavec.target.machine import Target

_MODE, _TRAP_STATUS = 1, 3  # hardware registers
_VSKIP_BIT = 28


class Spacing(NamedTuple):
    """There is a hazard where the two functions give sets that meet. Most give registers."""

    name: str
    problem: str  # {} stands for the registers
    first: Callable[[Facts], int]
    second: Callable[[Facts], int]
    states: int  # the most that any pair needs
    refine: Callable[[Facts, Facts], int] | None = None  # what one pair needs


def check_spacing(function: Function, rules: list[Spacing]) -> None:
    started: dict[Facts, tuple[int, list[tuple[Spacing, int]]]] = {}
    starters = {rule.first: [other for other in rules if other.first is rule.first] for rule in rules}
    worst: dict[Step, tuple[int, int, Spacing, int, Step]] = {}  # for each step, the hazard that lacks the most
    for first in function.steps:
        if first.facts not in started:
            active = [(rule, marks) for test in starters if (marks := test(first.facts)) for rule in starters[test]]
            started[first.facts] = max((rule.states for rule, _ in active), default=0), active
        window, active = started[first.facts]
        if not active:
            continue
        for second, between in within(first, window, lambda facts: facts.wait_states):
            for rule, marks in active:
                if between < rule.states and (shared := marks & rule.second(second.facts)):
                    needed = rule.refine(first.facts, second.facts) if rule.refine else rule.states
                    if needed > between and (second not in worst or needed - between > worst[second][0]):
                        worst[second] = (needed - between, needed, rule, shared, first)
    for second, (missing, needed, rule, shared, first) in worst.items():
        problem = rule.problem.format(registers_text(shared))
        problem += f": that needs {needed} wait state{'s' * (needed > 1)}, and has {needed - missing}"
        nops = [f"`s_nop {min(left, 8) - 1}`" for left in range(missing, 0, -8)]
        function.report(rule.name, problem, f"insert {' and '.join(nops)} before it", first, second)


@cache
def valu_writes(registers: int) -> Callable[[Facts], int]:
    return lambda facts: facts.writes & registers if facts.valu else 0


@cache
def _salu_writes(registers: int) -> Callable[[Facts], int]:
    return lambda facts: facts.writes & registers if facts.salu else 0


def _hardware_register(*names: str) -> Callable[[Facts], int]:
    return lambda facts: 1 << (facts.inst.offset & 63) if facts.name.startswith(names) else 0


def _sets_vskip(facts: Facts) -> int:
    field = facts.inst.offset
    first, last = field >> 6 & 31, (field >> 6 & 31) + (field >> 11 & 31)
    return (
        facts.name.startswith("s_setreg") and field & 63 == _MODE and first <= _VSKIP_BIT <= last and last - first < 31
    )


def _wide_store_data(facts: Facts) -> int:
    """A buffer instruction with an SGPR offset takes long enough anyway."""
    data = facts.sources[1]
    return data if facts.vmem and data.bit_count() > 2 and not facts.sources[3] else 0


def _lane_select(facts: Facts) -> int:
    return facts.sources[1] if facts.name in ("v_readlane_b32", "v_writelane_b32") else 0


def _zero_flags(facts: Facts) -> int:
    sources = (facts.inst.src0, facts.inst.src1, facts.inst.src2) if facts.valu else ()
    return VCC * (codes.SCC - 2 in sources) | EXEC * (codes.SCC - 1 in sources)


def _dpp_inputs(facts: Facts) -> int:
    """The destination counts where some lanes may keep their old value."""
    if not facts.inst.form & codes.DPP:
        return 0
    writes_all = facts.inst.control & codes.dpp_control(0, 15, 15, True) == codes.dpp_control(0, 15, 15, True)
    return facts.reads | (0 if writes_all else facts.result)


def _shifted_result(facts: Facts) -> int:
    """The register of a result that is moved to another bit position on its way out."""
    inst = facts.inst
    if not facts.valu or inst.op.format == codes.VOP3P:
        return 0
    if inst.form & codes.SDWA:
        shifted = inst.op.format != codes.VOPC and inst.control & 7 != codes.DWORD
    else:
        picks_byte = facts.name.startswith("v_cvt_") and inst.op.flags & codes.READS_DST
        shifted = bool(inst.op_sel & (12 if picks_byte else 8))
    return facts.result & VECTORS if shifted else 0


def _partial_inputs(facts: Facts) -> int:
    """With the destination, if part of it is kept."""
    inst = facts.inst
    if not facts.valu:
        return 0
    keeps = inst.control >> 3 & 3 == 2 if inst.form & codes.SDWA else inst.op.op_sel_mask & 8
    return facts.reads | (facts.result if keeps else 0)


def _m0_readers(target: Target) -> Callable[[Facts], int]:
    def reads_early(facts: Facts) -> int:
        if facts.gds or facts.name.startswith(("s_sendmsg", "s_ttracedata")):
            return M0
        late = facts.fills_lds or "addtid" in facts.name or facts.name.startswith("s_movrel")
        return M0 if late and target.generation == 9 else 0

    return reads_early


def gcn_rules(target: Target) -> Iterator[Spacing]:
    """For gfx6 to gfx9."""
    generation = target.generation
    setreg = _hardware_register("s_setreg")
    problem = "a hardware register is used after s_setreg"
    yield Spacing("setreg", problem, setreg, _hardware_register("s_getreg"), 2)
    yield Spacing("setreg", problem, setreg, setreg, 2 if generation >= 8 else 1)
    yield Spacing("setreg", problem, setreg, lambda f: f.name.startswith("s_rfe") << _TRAP_STATUS, generation >= 8)
    yield Spacing("setreg", "VSKIP is set before a vector instruction", _sets_vskip, lambda f: not f.salu | f.smem, 2)
    yield Spacing("lane-select", "{} selects a lane after a VALU wrote it", valu_writes(SCALARS), _lane_select, 4)
    problem = "v_div_fmas reads {} after a VALU wrote it"
    yield Spacing("div-fmas", problem, valu_writes(VCC), lambda f: VCC * f.name.startswith("v_div_fmas"), 4)
    yield Spacing(
        "zero-flag", "the zero flag of {} is read after a VALU wrote it", valu_writes(VCC | EXEC), _zero_flags, 5
    )
    if generation == 6:
        problem = "a scalar load reads {} after an ALU wrote it"
        yield Spacing("smem-sgpr", problem, valu_writes(SCALARS), lambda f: f.reads * f.smem, 4)
        yield Spacing("smem-sgpr", problem, _salu_writes(SCALARS), lambda f: f.reads * f.name.startswith("s_buffer"), 4)
    else:
        problem = "{} is overwritten while a wide store reads it"
        yield Spacing("store-data", problem, _wide_store_data, valu_writes(VECTORS), 1 + target.has("gfx940-insts"))
    problem = "a vector memory instruction reads {} after a VALU wrote it"
    yield Spacing("vmem-sgpr", problem, valu_writes(SCALARS), lambda f: (f.reads | EXEC) * f.vmem, 5)
    if generation >= 8:
        yield Spacing("m0", "{} is used after a SALU wrote it", _salu_writes(M0), _m0_readers(target), 1)
        problem = "DPP reads {} after a VALU wrote it"
        yield Spacing("dpp", problem, valu_writes(VECTORS), _dpp_inputs, 2)
        yield Spacing("dpp", problem, valu_writes(EXEC), lambda f: EXEC if f.inst.form & codes.DPP else 0, 5)
    if target.has("gfx940-insts"):
        yield from _forwarding_rules(target)


def _forwarding_rules(target: Target) -> Iterator[Spacing]:
    """From CDNA3 on."""
    lane_reads = ("v_readlane", "v_readfirstlane")
    # The manuals exempt a carry-in, but llc does not.
    yield Spacing(
        "valu-sgpr", "a VALU reads {} after a VALU wrote it", valu_writes(SCALARS), lambda f: f.reads * f.valu, 2
    )
    problem = "a lane instruction reads {} after a VALU wrote it"
    yield Spacing(
        "lane-access", problem, valu_writes(VECTORS), lambda f: f.sources[0] * f.name.startswith(lane_reads), 1
    )
    yield Spacing(
        "lane-access", problem, valu_writes(EXEC), lambda f: EXEC * f.name.startswith((*lane_reads, "v_writelane")), 4
    )
    yield Spacing(
        "transcendental",
        "an ordinary VALU reads {}, the result of a transcendental one",
        lambda f: f.writes * f.transcendental,
        lambda f: f.reads * (f.valu and not f.transcendental),
        1,
    )
    yield Spacing(
        "shifted-result", "a VALU reads {} after a write to a part of it", _shifted_result, _partial_inputs, 1
    )
    if target.has("permlane16-swap"):
        problem = "v_permlane reads {} after a VALU wrote it"
        yield Spacing("permlane", problem, valu_writes(VECTORS), lambda f: f.reads * f.name.startswith("v_permlane"), 2)
        yield Spacing("permlane", problem, valu_writes(EXEC), lambda f: EXEC * f.name.startswith("v_permlane"), 4)
