"""The wait states around CDNA's matrix and dot-product instructions: "Dependency Resolution" in its manuals.

They depend on the passes that the first instruction takes, and on its unit: DGEMM for f64, from CDNA3 on SGEMM for
f32 inputs, and else XDL.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from wavec.checks.spacing import Spacing, valu_writes
from wavec.checks.steps import AGPRS, EXEC, VECTORS, VGPRS, Facts
from wavec.target.machine import Target

_WINDOW = 20
_READ_TOO_SOON = "{} is read before the matrix instruction has written it"
_WRITTEN_TOO_SOON = "{} is written before the matrix instruction has written it"
_STILL_READ = "{} is written while a matrix instruction reads it as its accumulator"
_FRESH_INPUT = "a matrix instruction reads {} after a VALU wrote it"


@cache
def _unit_and_passes(target: Target, name: str, narrow: bool) -> tuple[str, int]:
    rows = int(re.findall(r"(\d+)x\d+x", name)[0])
    if name.endswith("f64"):
        return "DGEMM", 4 if rows == 4 else 16 if target.has("gfx950-insts") else 8
    if not target.has("gfx940-insts"):
        return "XDL", rows // 2
    if name.endswith("_f32"):
        return "SGEMM", rows // 2
    slow = re.search(r"_\d+b_", name) or (name.endswith("f8f6f4") and not narrow)
    return "XDL", rows // 2 if slow else rows // 4


def _timing(facts: Facts) -> tuple[str, int]:
    narrow = max(facts.sources[0].bit_count(), facts.sources[1].bit_count()) < 8  # neither input is fp8
    return _unit_and_passes(facts.isa.target, facts.name, narrow)


def _result(facts: Facts) -> int:
    return facts.writes if facts.matrix else 0


def _accumulator(facts: Facts) -> int:
    if not facts.matrix:
        return 0
    return facts.result if facts.name.startswith("v_smfmac") else facts.sources[2]


def _factors(facts: Facts) -> int:
    """A and B, with the index of a sparse instruction and the scales of a scaled one."""
    return facts.sources[0] | facts.sources[1] | facts.reads & ~_accumulator(facts) if facts.matrix else 0


def _accesses_memory(facts: Facts) -> bool:
    return facts.vmem or facts.ds


def _other_reads(facts: Facts) -> int:
    return 0 if facts.matrix else facts.reads


def _other_writes(facts: Facts) -> int:
    return 0 if facts.matrix else facts.writes


def _until_written(first: Facts, second: Facts) -> int:
    (unit, passes), target = _timing(first), first.isa.target
    if unit == "DGEMM":
        if _accesses_memory(second) and second.reads & first.writes:
            return 9 if passes == 4 else 18
        return 6 if passes == 4 else passes + 3
    if unit == "SGEMM":
        return passes + 2
    return passes + 3 + (passes > 2 and target.has("gfx950-insts"))


def _until_accumulated(first: Facts, second: Facts) -> int:
    (unit, passes), (second_unit, _), target = _timing(first), _timing(second), first.isa.target
    cdna3, cdna4 = target.has("gfx940-insts"), target.has("gfx950-insts")
    if _accumulator(second) == first.result:
        if unit == second_unit == "DGEMM" and passes == 4:
            return 4
        return 2 if cdna3 and passes == 2 else 0
    if unit == "DGEMM":
        return 0 if second_unit == "XDL" else 4 if passes == 4 else passes + 1
    if unit == "SGEMM":
        return 0 if second_unit == "XDL" else passes
    if not cdna3:
        return passes + (second_unit == "DGEMM")
    return passes + 1 + (cdna4 and (second_unit == "XDL" or passes > 2))


def _until_read(first: Facts, second: Facts) -> int:
    unit, passes = _timing(first)
    return passes - 1 if unit == "XDL" else 0


def _after_dot(first: Facts, second: Facts) -> int:
    """A chain of one opcode forwards the sum."""
    if first.name != second.name:
        return 3
    return 3 if first.writes & (second.sources[0] | second.sources[1]) else 0


def matrix_rules(target: Target) -> Iterator[Spacing]:
    if target.has("gfx90a-insts"):
        yield from _unified_rules()
    elif target.has("mai-insts"):
        yield from _first_cdna_rules()


def _unified_rules() -> Iterator[Spacing]:
    yield Spacing(
        "matrix-input", _FRESH_INPUT, lambda f: f.valu * _other_writes(f) & VECTORS, lambda f: f.reads * f.matrix, 2
    )
    yield Spacing("matrix-input", _FRESH_INPUT, valu_writes(EXEC), lambda f: EXEC * f.matrix, 4)
    yield Spacing("matrix-result", _READ_TOO_SOON, _result, _accumulator, _WINDOW, _until_accumulated)
    yield Spacing("matrix-result", _READ_TOO_SOON, _result, _factors, _WINDOW, _until_written)
    yield Spacing("matrix-result", _READ_TOO_SOON, _result, _other_reads, _WINDOW, _until_written)
    yield Spacing("matrix-result", _WRITTEN_TOO_SOON, _result, _other_writes, _WINDOW, _until_written)
    yield Spacing("matrix-accumulator", _STILL_READ, _accumulator, _other_writes, _WINDOW, _until_read)
    problem = "{} is used before the dot product has written it"
    yield Spacing(
        "dot-result", problem, lambda f: f.writes * f.name.startswith("v_dot"), lambda f: f.touches, 3, _after_dot
    )
    yield Spacing(
        "matrix-result",
        "an f64 multiply-add follows an f64 matrix instruction",
        lambda f: f.matrix and f.name.endswith("f64"),
        lambda f: f.name in ("v_fma_f64", "v_fmac_f64"),
        2,
    )


def _first_cdna_rules() -> Iterator[Spacing]:
    def moved_in(facts: Facts) -> int:
        return facts.writes if facts.name == "v_accvgpr_write_b32" else 0

    def moved_out(facts: Facts) -> int:
        return facts.reads if facts.name == "v_accvgpr_read_b32" else 0

    def matrix_unit_reads(facts: Facts) -> int:
        return facts.reads | EXEC if facts.matrix or moved_in(facts) else 0

    yield Spacing("matrix-input", _FRESH_INPUT, valu_writes(VGPRS), matrix_unit_reads, 2)
    yield Spacing("matrix-input", _FRESH_INPUT, valu_writes(EXEC), matrix_unit_reads, 4)
    yield Spacing("matrix-input", _FRESH_INPUT, moved_in, _accumulator, 1)
    yield Spacing("matrix-input", _FRESH_INPUT, moved_in, lambda f: _factors(f) | moved_out(f), 3)
    yield Spacing(
        "matrix-result", _READ_TOO_SOON, _result, _accumulator, 2, lambda a, b: 2 * (a.result != _accumulator(b))
    )
    yield Spacing("matrix-result", _READ_TOO_SOON, _result, lambda f: _factors(f) & AGPRS, 4)
    yield Spacing("matrix-result", _READ_TOO_SOON, _result, moved_out, _WINDOW, lambda a, _: _timing(a)[1] + 2)
    yield Spacing("matrix-result", _WRITTEN_TOO_SOON, _result, moved_in, _WINDOW, lambda a, _: _timing(a)[1] - 1)
    yield Spacing("matrix-accumulator", _STILL_READ, _accumulator, moved_in, _WINDOW, lambda a, _: _timing(a)[1] - 3)
    yield Spacing(
        "matrix-result",
        "a memory instruction reads {} after v_accvgpr_read wrote it",
        lambda f: f.writes if moved_out(f) else 0,
        lambda f: f.reads * _accesses_memory(f),
        2,
    )
