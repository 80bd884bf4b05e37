"""Explains any compiler's code object, as far as its bytes allow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

from wavec.checks.binary import read_code_object
from wavec.checks.program import Function
from wavec.isa.table import instruction_set
from wavec.report.facts import Kernel
from wavec.report.inputs import paid_inputs, untraced_inputs
from wavec.report.listing import Explained, Line
from wavec.report.loops import find_loops, kind_of
from wavec.report.occupancy import Footprint
from wavec.report.places import printable
from wavec.target.budget import hardware

_NOTE = "A code object does not record its budget, its live values or what its callees spill. Explain the IR for those."


def explain_code_object(data: bytes, dynamic_lds: int) -> list[Explained]:
    return [_explain(function, dynamic_lds) for function in read_code_object(data) if function.is_kernel]


def _explain(function: Function, dynamic_lds: int) -> Explained:
    target, metadata, descriptor, steps = function.target, function.metadata, function.descriptor, function.steps
    assert metadata is not None and descriptor is not None
    shape, counted = metadata.get(".reqd_workgroup_size"), metadata.get(".sgpr_count")
    is_exact = isinstance(shape, list) and all(isinstance(size, int) and size > 0 for size in shape)
    if isinstance(counted, int) and 0 < descriptor.sgprs - counted < 8:  # the descriptor counts whole blocks
        descriptor.sgprs = counted
    footprint = Footprint(target, metadata, descriptor, math.prod(shape or []) if is_exact else 1, dynamic_lds)
    blocks = [[], *([step.facts.inst] for step in steps)]  # the first leads to the entries
    succs = [[step.index + 1 for step in following] for following in (function.entries, *(s.next for s in steps))]
    kinds = [argument[".value_kind"] for argument in metadata.get(".args", [])]
    kernel = Kernel(
        function.name,
        target.id,
        target.wave,
        footprint.usage([step.facts.inst for step in steps], 0),
        hardware(target).max_waves,
        footprint.limits(),
        untraced_inputs(paid_inputs(target, descriptor, kinds)),
        find_loops(function.name, instruction_set(target), blocks, succs),
        notes=[_NOTE, *(f"Some code could not be followed: {finding.problem}." for finding in function.findings[:1])],
    )
    return Explained(kernel, footprint, partial(_lines, function))


def _lines(function: Function) -> Iterator[Line]:
    yield Line(printable(function.name) + ":")
    for step in function.steps:
        yield Line(f"  {step.address:06x}  {step.facts}", kind_of(step.facts.inst))
