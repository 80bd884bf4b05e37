"""What each function's body refers to, and which kernels can reach it."""

from __future__ import annotations

from wavec.analysis.callgraph import CallGraph, constant_parts
from wavec.ir import ops
from wavec.ir.types import LDS_SPACE
from wavec.ir.values import Function, GlobalVariable, InlineAsm, Module


class Usage:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.lds: dict[GlobalVariable, None] = {}  # an ordered set
        self.agprs = 0  # that its inline assembly needs
        self.makes_calls = False
        self.calls_unknown = False  # through a pointer whose targets are not all known
        self.calls_outside = False  # to a function that the module only declares
        self.callees: list[Usage] = []
        self.kernels = 0  # a bit for each kernel that can reach it, by place in `ModuleUsage.kernels`
        self.is_recursive = False
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.op == ops.CALL:
                    callee = instruction.operands[-1]
                    if isinstance(callee, InlineAsm):
                        from wavec.passes.attributor.agprs import assembly_need  # seldom needed

                        self.agprs = max(self.agprs, assembly_need(instruction, callee))
                    elif not (isinstance(callee, Function) and callee.intrinsic):
                        self.makes_calls = True
                for operand in instruction.operands:
                    if ops.CONST_AGGREGATE <= operand.op <= ops.GLOBAL_VARIABLE:
                        for part in constant_parts(operand):
                            if isinstance(part, GlobalVariable) and part.type.addrspace == LDS_SPACE:
                                self.lds[part] = None


class ModuleUsage:
    def __init__(self, module: Module) -> None:
        self.functions = [Usage(function) for function in module.functions if function.blocks]
        self.kernels = [usage for usage in self.functions if usage.function.is_kernel()]
        self.components = [[usage] for usage in self.functions]  # of the call graph, callees first
        self.address_taken: list[Usage] = []
        for i, kernel in enumerate(self.kernels):
            kernel.kernels = 1 << i
        if any(usage.makes_calls for usage in self.functions):
            self._follow_calls(CallGraph(module))

    def _follow_calls(self, graph: CallGraph) -> None:
        usages = {usage.function: usage for usage in self.functions}
        for function, usage in usages.items():
            usage.calls_unknown = function in graph.calls_unknown
            usage.callees = [usages[callee] for callee in graph.callees[function] if callee.blocks]
            usage.calls_outside = len(usage.callees) < len(graph.callees[function])
            if function in graph.address_taken and not function.is_kernel():
                self.address_taken.append(usage)
        self.components = []
        for component in graph.components():
            if component[0].blocks:
                self.components.append([usages[function] for function in component])
                for usage in self.components[-1]:
                    usage.is_recursive = graph.is_recursive(component)
        self._spread_kernels()
        escaping = 0
        for usage in self.functions:
            if usage.calls_unknown or usage.calls_outside:
                escaping |= usage.kernels
        if escaping and self.address_taken:
            for usage in self.address_taken:
                usage.kernels |= escaping
            self._spread_kernels()

    def _spread_kernels(self) -> None:
        for component in reversed(self.components):
            kernels = 0
            for usage in component:
                kernels |= usage.kernels
            for usage in component:
                for callee in usage.callees:
                    callee.kernels |= kernels


def set_bits(mask: int) -> list[int]:
    places: list[int] = []
    while mask:
        place = mask.bit_length() - 1
        places.append(place)
        mask ^= 1 << place
    return places
