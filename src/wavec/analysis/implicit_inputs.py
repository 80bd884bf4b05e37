"""Which implicit inputs each function needs, found from what it and its callees really do."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs
from wavec.analysis.callgraph import CallGraph, constant_parts
from wavec.analysis.hidden_arguments import HiddenArgumentReads
from wavec.ir import ops
from wavec.ir.types import LDS_SPACE, PRIVATE_SPACE, REGION_SPACE
from wavec.ir.values import ConstantExpression, Function, GlobalVariable, Instruction, Module, Value
from wavec.target.machine import Target

# The attribute by which a function says that it does without an input.
DENIALS: Final = {
    "amdgpu-no-dispatch-ptr": inputs.DISPATCH_PTR,
    "amdgpu-no-queue-ptr": inputs.QUEUE_PTR,
    "amdgpu-no-implicitarg-ptr": inputs.IMPLICITARG_PTR,
    "amdgpu-no-dispatch-id": inputs.DISPATCH_ID,
    "amdgpu-no-workgroup-id-x": inputs.WORKGROUP_ID_X,
    "amdgpu-no-workgroup-id-y": inputs.WORKGROUP_ID_Y,
    "amdgpu-no-workgroup-id-z": inputs.WORKGROUP_ID_Z,
    "amdgpu-no-workitem-id-x": inputs.WORKITEM_ID_X,
    "amdgpu-no-workitem-id-y": inputs.WORKITEM_ID_Y,
    "amdgpu-no-workitem-id-z": inputs.WORKITEM_ID_Z,
    "amdgpu-no-lds-kernel-id": inputs.LDS_KERNEL_ID,
    "amdgpu-no-flat-scratch-init": inputs.FLAT_SCRATCH_INIT,
    "amdgpu-no-hostcall-ptr": inputs.HOSTCALL_PTR,
    "amdgpu-no-heap-ptr": inputs.HEAP_PTR,
    "amdgpu-no-multigrid-sync-arg": inputs.MULTIGRID_SYNC_ARG,
    "amdgpu-no-default-queue": inputs.DEFAULT_QUEUE,
    "amdgpu-no-completion-action": inputs.COMPLETION_ACTION,
    "amdgpu-no-cluster-id-x": inputs.CLUSTER_ID_X,
    "amdgpu-no-cluster-id-y": inputs.CLUSTER_ID_Y,
    "amdgpu-no-cluster-id-z": inputs.CLUSTER_ID_Z,
}

_READERS: Final = {
    "amdgcn.dispatch.ptr": inputs.DISPATCH_PTR,
    "amdgcn.dispatch.id": inputs.DISPATCH_ID,
    "amdgcn.lds.kernel.id": inputs.LDS_KERNEL_ID,
    "amdgcn.workgroup.id.x": inputs.WORKGROUP_ID_X,
    "amdgcn.workgroup.id.y": inputs.WORKGROUP_ID_Y,
    "amdgcn.workgroup.id.z": inputs.WORKGROUP_ID_Z,
    "amdgcn.workitem.id.x": inputs.WORKITEM_ID_X,
    "amdgcn.workitem.id.y": inputs.WORKITEM_ID_Y,
    "amdgcn.workitem.id.z": inputs.WORKITEM_ID_Z,
    "amdgcn.cluster.id.x": inputs.CLUSTER_ID_X,
    "amdgcn.cluster.id.y": inputs.CLUSTER_ID_Y,
    "amdgcn.cluster.id.z": inputs.CLUSTER_ID_Z,
    "r600.read.tgid.y": inputs.WORKGROUP_ID_Y,
    "r600.read.tgid.z": inputs.WORKGROUP_ID_Z,
    "r600.read.tidig.y": inputs.WORKITEM_ID_Y,
    "r600.read.tidig.z": inputs.WORKITEM_ID_Z,
}


def denied_inputs(function: Function) -> int:
    """The inputs that the function's attributes say it does without."""
    denied = 0
    for name in function.attributes.strings:
        denied |= DENIALS.get(name, 0)
    return denied


class OwnInputs:
    """What one function's body needs, its callees left out."""

    def __init__(self, function: Function, target: Target, hidden: HiddenArgumentReads) -> None:
        self.bits = 0
        self.causes: list[tuple[int, Instruction]] = []  # the instruction that first needed these bits
        self.makes_calls = False
        self.lds_user: Instruction | None = None  # an instruction that names an LDS variable
        self._target = target
        self._hidden = hidden
        # The runtime's queue holds the apertures; from code object 5 on, the hidden arguments repeat them.
        self.queue_data = inputs.IMPLICITARG_PTR if hidden.code_object_version >= 5 else inputs.QUEUE_PTR
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.op == ops.CALL:
                    self._call(function, instruction)
                elif instruction.op == ops.ADDRSPACECAST:
                    self._cast(instruction.operands[0], instruction)
                for operand in instruction.operands:
                    if ops.CONST_AGGREGATE <= operand.op <= ops.GLOBAL_ALIAS:
                        self._constant(operand, instruction)

    def need(self, bits: int, cause: Instruction) -> None:
        if bits & ~self.bits:
            self.causes.append((bits & ~self.bits, cause))
            self.bits |= bits

    def _call(self, function: Function, call: Instruction) -> None:
        name = call.intrinsic()
        if not name:
            self.makes_calls = self.makes_calls or call.operands[-1].op != ops.INLINE_ASM
        elif name in _READERS:
            self.need(_READERS[name], call)
        elif name == "amdgcn.implicitarg.ptr":
            self.need(inputs.IMPLICITARG_PTR | self._hidden.inputs_read(function, call), call)
        elif name == "amdgcn.queue.ptr":
            self.need(inputs.QUEUE_PTR | self.queue_data, call)
        elif name == "amdgcn.is.shared" or name == "amdgcn.is.private":
            self._aperture(call)
        elif name == "amdgcn.addrspacecast.nonnull":
            self._cast(call.operands[0], call)
        elif (name == "trap" or name == "debugtrap" or name == "ubsantrap") and self._target.generation < 9:
            self.need(inputs.QUEUE_PTR | self.queue_data, call)  # later trap handlers find the queue themselves

    def _aperture(self, cause: Instruction) -> None:
        if not self._target.has("aperture-regs"):
            self.need(self.queue_data, cause)

    def _cast(self, source: Value, cause: Instruction) -> None:
        space = source.type.element.addrspace
        if space == PRIVATE_SPACE:
            self.need(inputs.FLAT_SCRATCH_INIT, cause)
        if space == PRIVATE_SPACE or space == LDS_SPACE:
            self._aperture(cause)

    def _constant(self, constant: Value, user: Instruction) -> None:
        for part in constant_parts(constant):
            if isinstance(part, GlobalVariable):
                if part.type.addrspace == LDS_SPACE or part.type.addrspace == REGION_SPACE:
                    self.lds_user = user
            elif isinstance(part, ConstantExpression) and part.instruction.op == ops.ADDRSPACECAST:
                self._cast(part.instruction.operands[0], user)


def spread_to_callers(graph: CallGraph, needed: dict[Function, int], denied: dict[Function, int]) -> None:
    """Add to each function's bits those of its callees, but for the ones that it is trusted to do without."""
    pending = list(needed)
    while pending:
        callee = pending.pop()
        bits = needed[callee]
        for caller in graph.callers[callee]:
            new = bits & ~needed[caller] & ~denied.get(caller, 0)
            if new:
                needed[caller] |= new
                pending.append(caller)


def infer_inputs(module: Module, target: Target, code_object_version: int) -> dict[Function, int]:
    """The bits of `inputs` for every function, callees included. `code_object_version` is 4, 5 or 6.

    Only declarations are taken at their word: Triton marks kernels `amdgpu-no-workitem-id-x` and then reads that id.
    """
    hidden = HiddenArgumentReads(code_object_version)
    needed: dict[Function, int] = {}
    makes_calls = False
    for function in module.functions:
        if function.blocks:
            own = OwnInputs(function, target, hidden)
            needed[function] = own.bits
            makes_calls = makes_calls or own.makes_calls
        else:
            needed[function] = 0 if function.intrinsic else inputs.ALL_INPUTS & ~denied_inputs(function)
    if makes_calls:
        graph = CallGraph(module)
        for function in graph.calls_unknown:
            needed[function] = inputs.ALL_INPUTS
        spread_to_callers(graph, needed, {})
    return needed
