"""Writes an `amdgpu-no-*` attribute for each implicit input that a function does without.

Unlike the compiler, this takes attributes that are already there at their word, as LLVM does.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs
from wavec.analysis.callgraph import CallGraph
from wavec.analysis.hidden_arguments import HiddenArgumentReads
from wavec.analysis.implicit_inputs import DENIALS, OwnInputs, denied_inputs, spread_to_callers
from wavec.ir import ops
from wavec.ir.values import Function, Instruction
from wavec.passes.attributor.conventions import has_final_body, is_entry, is_graphics, is_left_alone
from wavec.passes.attributor.findings import Findings, describe
from wavec.passes.options import PassOptions

_ALWAYS_GIVEN_TO_KERNELS: Final = inputs.WORKITEM_ID_X | inputs.WORKGROUP_ID_X | inputs.CLUSTER_ID_X
_SANITIZER_INPUTS: Final = inputs.IMPLICITARG_PTR | inputs.HOSTCALL_PTR | inputs.FLAT_SCRATCH_INIT
_SANITIZERS: Final = ["sanitize_address", "sanitize_thread", "sanitize_memory", "sanitize_hwaddress", "sanitize_memtag"]


def may_call_back(call: Instruction) -> bool:
    """Whether this calls an intrinsic that may run code of the module."""
    callee = call.callee()
    if callee is None or not callee.intrinsic or callee.intrinsic in ("trap", "debugtrap", "ubsantrap"):
        return False
    return "nocallback" not in callee.attributes.keywords


def _is_sanitized(function: Function) -> bool:
    return any(keyword in function.attributes.keywords for keyword in _SANITIZERS)


def _own_inputs(function: Function, options: PassOptions, hidden: HiddenArgumentReads) -> OwnInputs:
    own = OwnInputs(function, options.target_of(function), hidden)
    if own.lds_user is not None and not is_entry(function):
        own.need(own.queue_data, own.lds_user)  # LLVM traps here if no kernel allocates the variable
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.op == ops.CALL and may_call_back(instruction):
                own.need(inputs.ALL_INPUTS, instruction)
            elif instruction.op == ops.CALL and instruction.intrinsic() == "amdgcn.addrspacecast.nonnull":
                own.need(inputs.FLAT_SCRATCH_INIT, instruction)
    if is_entry(function) and own.bits != inputs.ALL_INPUTS:
        own.bits &= ~_ALWAYS_GIVEN_TO_KERNELS
    return own


class Needs:
    """What each function needs. It never needs more than it did in `earlier`, a view from before a rewrite."""

    def __init__(self, graph: CallGraph, version: int, options: PassOptions, earlier: Needs | None) -> None:
        hidden = HiddenArgumentReads(version)
        self.graph = graph
        self.needed: dict[Function, int] = {}
        self.bodies: dict[Function, OwnInputs] = {}
        denied: dict[Function, int] = {}
        for function in graph.functions:
            if function.intrinsic:
                continue
            forced = _SANITIZER_INPUTS if _is_sanitized(function) else 0
            denied[function] = denied_inputs(function) & ~forced if earlier is None else ~earlier.needed[function]
            bits = inputs.ALL_INPUTS
            if has_final_body(function) and not is_graphics(function) and function not in graph.calls_unknown:
                self.bodies[function] = _own_inputs(function, options, hidden)
                bits = self.bodies[function].bits | forced
            self.needed[function] = bits & ~denied[function]
        spread_to_callers(graph, self.needed, denied)

    def write(self, findings: Findings) -> None:
        for function, bits in self.needed.items():
            if is_left_alone(function):
                continue
            new = inputs.ALL_INPUTS & ~bits & ~denied_inputs(function)
            if new:
                findings.deny(function, new)
            if findings.remarks is not None and function.blocks:
                if new:
                    findings.remark(function, f"inferred amdgpu-no-* for {_names(new)}")
                if bits:
                    self._explain(function, findings)

    def _explain(self, function: Function, findings: Findings) -> None:
        left = self.needed[function]
        own = self.bodies.get(function)
        if own is None:
            unknown_call = function in self.graph.calls_unknown
            reason = "an indirect call with unknown targets" if unknown_call else "its linkage or calling convention"
            findings.remark(function, f"keeps {_names(left)} because of {reason}")
            return
        for bits, cause in own.causes:
            if bits & left & own.bits:
                findings.remark(function, f"needs {_names(bits & left & own.bits)} for {describe(cause)}", cause)
        left &= ~own.bits
        for callee in self.graph.callees[function]:
            inherited = self.needed[callee] & left
            if inherited and callee is not function:
                findings.remark(function, f"needs {_names(inherited)} for its callee @{callee.name}")
                left &= ~inherited
        if left:
            findings.remark(function, f"needs {_names(left)} for its sanitizer")


def _names(bits: int) -> str:
    if bits == inputs.ALL_INPUTS:
        return "every implicit input"
    return ", ".join([name.removeprefix("amdgpu-no-") for name, bit in DENIALS.items() if bits & bit])
