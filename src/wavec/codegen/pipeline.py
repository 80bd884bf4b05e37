"""The passes that make one function's machine code, in order, each with the reason for its place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from wavec.analysis.uniformity import Uniformity
from wavec.codegen.block_layout import lay_out
from wavec.codegen.context import FunctionContext
from wavec.codegen.exec_masks import lower_exec_masks
from wavec.codegen.finish.pipeline import FINISH_PASSES
from wavec.codegen.frame import Frame
from wavec.codegen.graph.bypasses import delay_bypasses
from wavec.codegen.graph.counters import count_to_zero
from wavec.codegen.graph.pairing import pair_floats
from wavec.codegen.graph.scalar_floats import use_scalar_floats
from wavec.codegen.graph.uses import count_uses, mark_whole_wave
from wavec.codegen.graph.vectorize import vectorize
from wavec.codegen.legalize import legalize
from wavec.codegen.liveness import compute_liveness
from wavec.codegen.lower.function import lower_function
from wavec.codegen.machine import VGPR, MachineFunction
from wavec.codegen.prepare import prepare_function
from wavec.codegen.regalloc.banks import assign_sgprs, assign_vgprs, assign_whole_wave
from wavec.codegen.schedule import schedule
from wavec.codegen.select.function import select_function
from wavec.errors import SourceError

_ASSIGNMENT_PASSES: Final[list[tuple[str, Callable[[MachineFunction, Frame], None]]]] = [
    # It adds the copies that the scheduler must see and the webs that the allocator follows.
    ("legalize", lambda function, _: legalize(function)),
    ("liveness", lambda function, _: compute_liveness(function)),
    ("schedule", lambda function, _: schedule(function)),
    # On the program's own graph, where the two sides of a divergent branch can share registers.
    ("assign-vgprs", assign_vgprs),
    # After that, so that copies and spills run with the lanes of their own edge.
    ("exec-masks", lambda function, _: lower_exec_masks(function)),
    ("linear-liveness", lambda function, _: compute_liveness(function, VGPR)),
    ("assign-whole-wave", assign_whole_wave),
    # Last of the three: exec masks and spill code need SGPRs too.
    ("assign-sgprs", assign_sgprs),
    # Only now is it known what must be saved.
    ("frame", lambda _, frame: frame.finish()),
    ("layout", lambda function, _: lay_out(function)),
]


def compile_function(context: FunctionContext) -> MachineFunction:
    uniformity = prepare_function(context)
    held_back = 0
    while True:
        function = _select(context, uniformity)
        _after("select", function)
        frame = Frame(function, held_back)
        for name, assignment_pass in _ASSIGNMENT_PASSES:
            assignment_pass(function, frame)
            if function.vgprs <= context.max_vgprs:  # else this attempt only measures the excess
                _after(name, function)
        # Whole-wave values and spilled SGPRs take VGPRs above the others. If those do not fit, start again.
        excess = function.vgprs - context.max_vgprs
        if excess <= 0:
            break
        held_back += excess
        if held_back > context.max_vgprs - 4:
            message = f"@{context.function.name} cannot be compiled in {context.max_vgprs} VGPRs; raise its budget"
            raise SourceError(message, context.function.position)
    if function.has_assembly:
        from wavec.codegen.assembly.expand import expand_assembly

        expand_assembly(function)  # the registers that it names count, but not against the budget
    for name, finishing_pass in FINISH_PASSES:
        finishing_pass(function)
        _after(name, function)
    return function


def _select(context: FunctionContext, uniformity: Uniformity) -> MachineFunction:
    graph = lower_function(context, uniformity)
    count_uses(graph)  # so that dead loads are not merged
    vectorize(graph)
    count_uses(graph)
    if graph.has_whole_wave:
        mark_whole_wave(graph)
    # Packed arithmetic cannot overlap a matrix instruction, as plain arithmetic can.
    elif graph.pairable > 1 and not graph.has_matrices and context.options.opt_level > 0 and pair_floats(graph):
        count_uses(graph)
    if context.target.has("salu-float") and not graph.has_whole_wave:
        use_scalar_floats(graph)
    count_to_zero(graph)
    delay_bypasses(graph)
    function = select_function(graph)
    graph.release()
    return function


def _after(name: str, function: MachineFunction) -> None:
    function.show(name)
    if function.context.options.verify:
        from wavec.codegen.verify import verify_function

        verify_function(function, name)
