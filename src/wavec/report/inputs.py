"""The implicit inputs that a kernel pays for, each traced to the instruction that needs it."""

from __future__ import annotations

from wavec.analysis import inputs
from wavec.analysis.callgraph import CallGraph
from wavec.analysis.hidden_arguments import HiddenArgumentReads
from wavec.analysis.implicit_inputs import DENIALS, OwnInputs
from wavec.codegen.context import FunctionContext
from wavec.ir.values import Function, Module
from wavec.objfile.descriptor import Descriptor
from wavec.report.facts import Input, Place
from wavec.report.places import Places, symbol
from wavec.target.machine import Target

_NAMES = {bit: name.removeprefix("amdgpu-no-") for name, bit in DENIALS.items()}
_HIDDEN_FIELDS = {
    "hidden_hostcall_buffer": inputs.HOSTCALL_PTR,
    "hidden_heap_v1": inputs.HEAP_PTR,
    "hidden_multigrid_sync_arg": inputs.MULTIGRID_SYNC_ARG,
    "hidden_default_queue": inputs.DEFAULT_QUEUE,
    "hidden_completion_action": inputs.COMPLETION_ACTION,
}


def paid_inputs(target: Target, descriptor: Descriptor, argument_kinds: list[str]) -> dict[int, str]:
    """With the cost of each. Every kernel gets the ids in x."""
    group_id = "a trap register" if target.has("architected-sgprs") else "1 SGPR"
    item_id = "10 bits of v0" if target.has("packed-tid") else "1 VGPR"
    rows = [
        (inputs.DISPATCH_PTR, descriptor.dispatch_ptr, "2 SGPRs"),
        (inputs.QUEUE_PTR, descriptor.queue_ptr, "2 SGPRs"),
        (inputs.DISPATCH_ID, descriptor.dispatch_id, "2 SGPRs"),
        (inputs.FLAT_SCRATCH_INIT, descriptor.flat_scratch_init, "2 SGPRs and a prologue"),
        (inputs.WORKGROUP_ID_Y, descriptor.workgroup_id_y, group_id),
        (inputs.WORKGROUP_ID_Z, descriptor.workgroup_id_z, group_id),
        (inputs.WORKITEM_ID_Y, descriptor.workitem_dimensions > 1, item_id),
        (inputs.WORKITEM_ID_Z, descriptor.workitem_dimensions > 2, item_id),
        (inputs.IMPLICITARG_PTR, any(kind.startswith("hidden_") for kind in argument_kinds), "hidden arguments"),
        *((bit, kind in argument_kinds, "set-up by the runtime") for kind, bit in _HIDDEN_FIELDS.items()),
    ]
    return {bit: cost for bit, is_paid, cost in rows if is_paid}


def untraced_inputs(paid: dict[int, str]) -> list[Input]:
    return [Input(_NAMES[bit], cost, [], "", Place()) for bit, cost in paid.items()]


class Needs:
    """Taken from the prepared module, before its functions are released."""

    def __init__(self, module: Module, context: FunctionContext) -> None:
        hidden = HiddenArgumentReads(context.code_object_version)
        self._graph = CallGraph(module)
        self._causes = {f: OwnInputs(f, context.target, hidden).causes for f in module.functions if f.blocks}
        self._needed = context.inputs

    def chains(self, kernel: Function) -> dict[Function, list[str]]:
        """The shortest chain of calls to each function that the kernel may reach, the nearest first."""
        chains = {kernel: [kernel.name]}
        work = [kernel]
        for caller in work:
            callees = self._graph.callees[caller]
            if caller in self._graph.calls_unknown:
                callees = [*callees, *(f for f in self._causes if f in self._graph.address_taken and not f.is_kernel())]
            for callee in callees:
                if callee not in chains:
                    chains[callee] = [*chains[caller], callee.name]
                    work.append(callee)
        return chains

    def trace(self, kernel: Function, paid: dict[int, str], places: Places) -> list[Input]:
        chains = self.chains(kernel)
        found = []
        for bit, cost in paid.items():
            function, reason, position = self._cause(list(chains), bit)
            found.append(Input(_NAMES[bit], cost, chains[function], reason, places.at(position)))
        return found

    def _cause(self, functions: list[Function], bit: int) -> tuple[Function, str, int]:
        for function in functions:
            for bits, cause in self._causes.get(function, []):
                if bits & bit:
                    return function, "", cause.position
        for function in functions:
            if function in self._graph.calls_unknown:
                position = self._graph.indirect_calls[function][0].position
                return function, "an indirect call, whose target may need anything", position
            if function not in self._causes and self._needed[function] & bit:
                return function, f"{symbol(function.name)} is only declared, so it may need anything", -1
        reason = "z cannot be had without it" if bit == inputs.WORKITEM_ID_Y else "the target needs it"
        return functions[0], reason, -1
