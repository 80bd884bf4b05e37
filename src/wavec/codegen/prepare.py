"""The last changes to a function's IR, which need its uniformity or serve only the code generator."""

from __future__ import annotations

from wavec.analysis.uniformity import Uniformity
from wavec.codegen.context import FunctionContext
from wavec.codegen.guard_accesses import guard_accesses
from wavec.ir import ops
from wavec.ir.builder import Builder, int_constant, poison
from wavec.ir.types import I1, VOID
from wavec.ir.values import Block, Function
from wavec.passes.edges import add_entry, phis
from wavec.passes.waterfall import make_operands_uniform


def prepare_function(context: FunctionContext) -> Uniformity:
    function = context.function
    while True:
        uniformity = Uniformity(function, context.target.wave, context.workgroup_shape)
        if _end_endless_loops(function, uniformity) or make_operands_uniform(function, uniformity):
            continue
        if context.options.opt_level > 0 and guard_accesses(function, uniformity):
            return Uniformity(function, context.target.wave, context.workgroup_shape)
        return uniformity


def _end_endless_loops(function: Function, uniformity: Uniformity) -> bool:
    """Give each loop with no exit one that is never taken, so that the function's exit is its last block."""
    flow = uniformity.flow
    blocks = uniformity.blocks
    latches = [blocks[last] for header, last in enumerate(flow.loop_end) if last >= 0 and not flow.exits[header]]
    if not latches:
        return False
    exits = [block for block in blocks if not block.successors()]
    if not exits:
        exits.append(Block())
        function.blocks.append(exits[0])
        Builder(exits[0].instructions).emit(ops.UNREACHABLE, VOID, [])
    old_exit = exits[0]
    last = old_exit.instructions[-1]
    new_exit = Block()
    function.blocks.append(new_exit)
    builder = Builder(new_exit.instructions, last.position)
    last.operands = [builder.phi(value.type, [value], [old_exit]) for value in last.operands]
    new_exit.instructions.append(old_exit.instructions.pop())
    Builder(old_exit.instructions).br(new_exit)
    for latch in latches:
        branch = latch.instructions[-1]
        branch.operands = [int_constant(I1, 1)]
        branch.targets = [branch.targets[0], new_exit]
        for phi in phis(new_exit):
            add_entry(phi, latch, poison(phi.type))
    return True
