"""Gives stack memory one form: static allocas in the entry block, and copies for `byval`."""

from __future__ import annotations

from wavec.analysis.loops import LoopNest
from wavec.ir import ops, types
from wavec.ir.builder import int_constant
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.types import I1, I32, VOID, pointer_type
from wavec.ir.values import Attributes, Function, Instruction, Module, Value
from wavec.passes.expansion import Expansion, operand
from wavec.passes.promote_allocas import static_size


def place_allocas(function: Function) -> None:
    """An alloca in a loop stays there, since each trip must get new memory. The graph must be reducible."""
    function.number()
    nest: LoopNest | None = None
    hoisted: list[Instruction] = []
    for block in function.blocks[1:]:
        static = [made for made in block.instructions if made.op == ops.ALLOCA and static_size(made) >= 0]
        if static:
            if nest is None:
                succs = successor_lists(function)
                nest = LoopNest(succs, Dominators(succs))
            if nest.loop_of[block.index] is None:
                hoisted.extend(static)
                block.instructions = [kept for kept in block.instructions if kept not in static]
    function.blocks[0].instructions = hoisted + function.blocks[0].instructions


def has_byval(call: Instruction) -> bool:
    return any(byval_attributes(call, place) is not None for place in range(len(call.operands) - 1))


def byval_attributes(call: Instruction, place: int) -> Attributes | None:
    stated = [] if call.call is None else call.call.argument_attributes
    if place < len(stated) and "byval" in stated[place].keywords:
        return stated[place]
    callee = call.callee()
    if callee is not None and place < len(callee.arguments) and "byval" in callee.arguments[place].attributes.keywords:
        return callee.arguments[place].attributes
    return None


def copy_byval_arguments(function: Function, module: Module) -> None:
    """A callee with a body gets the address of a copy, so that it can be inlined."""
    copier = _ByvalCopies(function, module)
    copier.run()
    function.blocks[0].instructions = copier.allocas + function.blocks[0].instructions


class _ByvalCopies(Expansion):
    def __init__(self, function: Function, module: Module) -> None:
        super().__init__(function, module)
        self.allocas: list[Instruction] = []

    def expand(self, instruction: Instruction) -> bool:
        site = instruction.call
        callee = instruction.callee()
        if site is None or callee is None or not callee.blocks or not has_byval(instruction):
            return False
        for place in range(len(site.argument_attributes)):
            attributes = byval_attributes(instruction, place)
            if attributes is not None:
                instruction.operands[place] = self._copied(operand(instruction, place), attributes)
        instruction.flags &= ~(ops.TAIL | ops.MUSTTAIL)
        return False

    def _copied(self, source: Value, attributes: Attributes) -> Value:
        type = attributes.pointee or VOID
        copy = self.alloca(type, attributes.alignment(0))
        self.allocas.append(self.instructions.pop())
        arguments = [copy, source, int_constant(I32, type.size), int_constant(I1, 0)]
        site = self.call_intrinsic("memcpy", [copy.type, source.type, I32], VOID, arguments).call
        if site is not None:
            aligned = Attributes()
            aligned.keywords["align"] = str(copy.align)
            site.argument_attributes[0] = site.argument_attributes[1] = aligned
        private = source.type is pointer_type(types.PRIVATE_SPACE)
        return copy if private else self.cast(ops.ADDRSPACECAST, copy, source.type)
