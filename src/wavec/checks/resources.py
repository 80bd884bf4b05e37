"""A kernel's descriptor against its code and its metadata, and the registers that hold nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import or_

from wavec.checks.program import Function
from wavec.checks.steps import AGPRS, NUMBERED_SGPRS, VCC, VECTORS, VGPRS, registers_text, span
from wavec.isa import instruction as codes
from wavec.objfile.descriptor import Descriptor
from wavec.target import budget

USER_SGPRS = {
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
    "preload_length": 1,
}
_SAME_IN_METADATA = {
    ".group_segment_fixed_size": "lds_size",
    ".private_segment_fixed_size": "scratch_size",
    ".kernarg_segment_size": "kernarg_size",
    ".uses_dynamic_stack": "dynamic_stack",
}


def check_descriptors(functions: list[Function]) -> None:
    by_name = {function.name: function for function in functions}
    used = {function: reduce(or_, (step.facts.touches for step in function.steps), 0) for function in functions}
    callees = {
        function: [by_name[name] for name in sorted(function.references) if name in by_name]
        for function in functions
        if any(step.leaves_function() and not step.facts.is_return for step in function.steps)
    }
    for kernel in functions:
        if descriptor := kernel.descriptor:
            reached, seen = [kernel], {kernel}
            for function in reached:
                fresh = [callee for callee in callees.get(function, []) if callee not in seen and not callee.is_kernel]
                seen.update(fresh)
                reached += fresh
            _check_registers(kernel, descriptor, {function: used[function] for function in reached})
            for problem in _inconsistencies(kernel, descriptor):
                kernel.report("descriptor", problem, "correct the descriptor")
            for problem in _disagreements(kernel, descriptor):
                kernel.report("metadata", problem, "make the metadata and the descriptor agree")


def _limits(kernel: Function, descriptor: Descriptor, used: int) -> Iterator[tuple[int, int, int, str]]:
    """For each bank: its first code, its set, the registers allocated, and the field of the descriptor."""
    target = kernel.target
    if budget.hardware(target).unified:
        if "accum_offset" not in kernel.unknown_fields:
            # VGPRs above the offset are the AGPRs under another name.
            vgprs = min(descriptor.accum_offset, descriptor.vgprs) if used & AGPRS else descriptor.vgprs
            yield codes.VGPR0, VGPRS, vgprs, "vgprs"
            yield codes.AGPR0, AGPRS, descriptor.vgprs - descriptor.accum_offset, "vgprs"
    else:
        yield codes.VGPR0, VGPRS, descriptor.vgprs, "vgprs"
        yield codes.AGPR0, AGPRS, descriptor.vgprs, "vgprs"
    if target.generation < 10:
        special = budget.special_sgprs(target, bool(used & VCC), bool(used & span(codes.FLAT_SCRATCH, 2)))
        yield 0, NUMBERED_SGPRS, descriptor.sgprs - special, "sgprs"


def _check_registers(kernel: Function, descriptor: Descriptor, used: dict[Function, int]) -> None:
    for first, bank, count, field in _limits(kernel, descriptor, reduce(or_, used.values())):
        beyond = bank & ~span(first, min(max(count, 0), 256))
        function = max(used, key=lambda function: used[function] & beyond)
        if used[function] & beyond and field not in kernel.unknown_fields:
            highest = span((used[function] & beyond).bit_length() - 1, 1)
            step = next(step for step in function.steps if step.facts.touches & highest)
            where = "" if function is kernel else f" in {function.name}"
            problem = f"{registers_text(highest)} is used{where}, and the descriptor provides only {max(count, 0)}"
            kernel.report("register-count", problem, f"raise .amdhsa_next_free_{field[:-1]}", None, step)


def _inconsistencies(kernel: Function, descriptor: Descriptor) -> Iterator[str]:
    unknown = kernel.unknown_fields
    enabled = sum(size * getattr(descriptor, name) for name, size in USER_SGPRS.items())
    if descriptor.user_sgprs < enabled and "user_sgprs" not in unknown:
        yield f"the descriptor enables {enabled} user SGPRs and counts {descriptor.user_sgprs}"
    if descriptor.scratch_size and not descriptor.private_segment and "private_segment" not in unknown:
        yield f"the descriptor asks for {descriptor.scratch_size} bytes of scratch and does not enable it"


def _disagreements(kernel: Function, descriptor: Descriptor) -> Iterator[str]:
    metadata = kernel.metadata or {}
    numbers = {key: value for key, value in metadata.items() if isinstance(value, int)}
    expected = {
        key: getattr(descriptor, name) for key, name in _SAME_IN_METADATA.items() if name not in kernel.unknown_fields
    }
    expected[".wavefront_size"] = kernel.target.wave
    if not descriptor.kernarg_size:  # zero means that it is not stated
        expected.pop(".kernarg_segment_size", None)
    for key, value in expected.items():
        if numbers.get(key, value) != value:
            yield f"{key} is {numbers[key]:d} in the metadata and {value:d} in the descriptor"
    for key, name in [(".vgpr_count", "vgprs"), (".sgpr_count", "sgprs")][: 2 if kernel.target.generation < 10 else 1]:
        if numbers.get(key, 0) > getattr(descriptor, name) and name not in kernel.unknown_fields:
            yield f"{key} is {numbers[key]} in the metadata, and the descriptor provides {getattr(descriptor, name)}"


def check_defined(kernel: Function) -> None:
    """Reports the first read of each register that no path has written."""
    descriptor, target = kernel.descriptor, kernel.target
    if descriptor is None or "user_sgprs" in kernel.unknown_fields:
        return
    sgprs = descriptor.user_sgprs + descriptor.workgroup_info
    sgprs += descriptor.workgroup_id_x + descriptor.workgroup_id_y + descriptor.workgroup_id_z
    sgprs += descriptor.private_segment and not target.has("architected-flat-scratch")
    given = span(0, min(sgprs, codes.VCC))
    given |= span(codes.VGPR0, 1 if target.has("packed-tid") else descriptor.workitem_dimensions)
    tracked = NUMBERED_SGPRS | VCC | VECTORS
    indexed = ("v_movreld", "v_movrelsd", "s_movreld", "s_set_gpr_idx_on")
    for step, written in kernel.flow(
        given,
        lambda known, step: (
            -1 if step.facts.is_call or step.facts.name.startswith(indexed) else known | step.facts.writes
        ),
        or_,
    ):
        facts = step.facts
        inputs = facts.sources[0] | facts.sources[1] if facts.name == "v_writelane_b32" else facts.reads
        if unwritten := inputs & tracked & ~written:
            tracked &= ~unwritten
            problem = f"{registers_text(unwritten)} is read, and no path has written it"
            kernel.report("undefined", problem, "write it first, unless its value does not matter", None, step)
