"""Replaces calls by the callee's body, from the leaves of the call graph up."""

from __future__ import annotations

from typing import Final

from wavec.analysis.callgraph import CallGraph
from wavec.ir import ops
from wavec.ir.builder import Builder, poison
from wavec.ir.types import VOID, same_type
from wavec.ir.values import Block, Function, Instruction, Module, Value
from wavec.passes.cloning import Cloner
from wavec.passes.expansion import Expansion, operand
from wavec.passes.promote_allocas import static_size
from wavec.passes.symbols import is_discardable

# In instructions. A call costs much on a GPU: it pins registers and hides uniformity and address spaces.
_SMALL: Final = 250
_MAX_GROWTH: Final = 20000  # of one caller, by callees that are merely small
_MODES: Final = ("denormal-fp-math", "denormal-fp-math-f32", "amdgpu-ieee", "amdgpu-dx10-clamp")


def inline_calls(module: Module, opt_level: int) -> list[Function]:
    """Return the callers that changed. `byval` arguments must have been copied."""
    graph = CallGraph(module)
    sizes: dict[Function, int] = {}  # of the functions that can be inlined
    changed: list[Function] = []
    for component in graph.components():
        for function in component:
            if any(callee in sizes for callee in graph.callees[function]):
                inliner = _Inliner(function, module, graph, sizes, opt_level)
                if inliner.run():
                    function.blocks[0].instructions = inliner.allocas + function.blocks[0].instructions
                    changed.append(function)
        function = component[0]
        if not graph.is_recursive(component) and graph.call_sites[function] and _can_be_inlined(function):
            sizes[function] = function.number()
    return changed


def _can_be_inlined(function: Function) -> bool:
    keywords = function.attributes.keywords
    if not function.blocks or function.is_kernel() or function.value_type.vararg:
        return False
    if "alwaysinline" not in keywords and not is_discardable(function):
        return False
    for block in function.blocks:
        for instruction in block.instructions:
            # The caller would never give such memory back.
            if instruction.op == ops.ALLOCA and (block is not function.blocks[0] or static_size(instruction) < 0):
                return False
    return "noinline" not in keywords


class _Inliner(Expansion):
    def __init__(
        self, function: Function, module: Module, graph: CallGraph, sizes: dict[Function, int], opt_level: int
    ) -> None:
        super().__init__(function, module)
        self.graph = graph
        self.sizes = sizes
        self.opt_level = opt_level
        self.growth = 0
        self.allocas: list[Instruction] = []

    def expand(self, instruction: Instruction) -> bool:
        callee = instruction.callee()
        if callee is None or callee not in self.sizes or not self._is_wanted(instruction, callee):
            return False
        self.growth += self.sizes[callee]
        self._inline(instruction, callee)
        return True

    def _is_wanted(self, call: Instruction, callee: Function) -> bool:
        if not same_type(call.source_type, callee.value_type):
            return False
        if call.call is not None and "noinline" in call.call.attributes.keywords:
            return False
        if "alwaysinline" in callee.attributes.keywords:
            return True
        if self.opt_level == 0 or "strictfp" in callee.attributes.keywords:
            return False
        for mode in _MODES:
            wanted = callee.attributes.strings.get(mode, "")
            if wanted != self.function.attributes.strings.get(mode, "") and not wanted.startswith("dynamic"):
                return False
        if len(self.graph.call_sites[callee]) == 1 and callee not in self.graph.address_taken:
            return True
        return self.sizes[callee] <= _SMALL and self.growth < _MAX_GROWTH

    def _inline(self, call: Instruction, callee: Function) -> None:
        cloner = Cloner()
        for argument in callee.arguments:
            cloner.values[argument.id] = operand(call, argument.index)
        body = cloner.clone(callee.blocks)
        self.allocas.extend([made for made in body[0].instructions if made.op == ops.ALLOCA])
        body[0].instructions = [made for made in body[0].instructions if made.op != ops.ALLOCA]
        self.br(body[0])
        after = Block()
        returning: list[Block] = []
        results: list[Value] = []
        for block in body:
            self.function.blocks.append(block)
            for made in block.instructions:
                if made.op == ops.CALL:
                    made.flags &= ~(ops.TAIL | ops.MUSTTAIL)
            if block.instructions[-1].op == ops.RET:
                ret = block.instructions.pop()
                Builder(block.instructions, ret.position).br(after)
                returning.append(block)
                results.extend(ret.operands)
        self.enter(after)
        if call.type is not VOID:
            call.replacement = self.phi(call.type, results, returning) if results else poison(call.type)
