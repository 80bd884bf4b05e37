"""How many AGPRs a function must be given: those that inline assembly and register intrinsics name."""

from __future__ import annotations

from typing import Final

from wavec.analysis.callgraph import CallGraph
from wavec.ir import ops
from wavec.ir.types import STRUCT, align_up
from wavec.ir.values import Function, InlineAsm, Instruction, MetadataNode, MetadataOperand, MetadataString
from wavec.passes.attributor.conventions import has_final_body, is_left_alone
from wavec.passes.attributor.findings import Findings, describe
from wavec.passes.attributor.needs import may_call_back
from wavec.passes.options import PassOptions
from wavec.target.budget import NAMED_VGPRS, integers_attribute

_ATTRIBUTE: Final = "amdgpu-agpr-alloc"
_UNKNOWN: Final = NAMED_VGPRS + 1


def _named_end(register: str) -> int:
    """One past the last AGPR of a name such as a4 or a[4:7]; 0 for any other register."""
    last = register[1:].strip("[]").rpartition(":")[2]
    return int(last) + 1 if register.startswith("a") and last.isdecimal() else 0


def assembly_need(call: Instruction, assembly: InlineAsm) -> int:
    """Named registers, and above them room for the larger of the inputs and the outputs."""
    outputs = call.type.fields.copy() if call.type.kind == STRUCT else [call.type]
    inputs = [operand.type for operand in call.operands]
    named = 0
    written = 0
    read = 0
    for constraint in assembly.constraints.split(","):
        is_output = constraint.startswith("=") and "*" not in constraint
        types = outputs if is_output else inputs
        bits = types.pop(0).store_size * 8 if types and not constraint.startswith(("~", "!")) else 0
        code = constraint.lstrip("=&*%~")
        if code.startswith("{"):
            named = max(named, _named_end(code.strip("{}")))
        elif "a" in code and bits:
            count = (bits + 31) // 32
            if is_output:
                written = align_up(written, count) + count
            if not is_output or "&" in constraint:
                read = align_up(read, count) + count
    return min(NAMED_VGPRS, named + max(written, read))


def _call_need(call: Instruction) -> int:
    """What a call needs by itself, whatever its callee does."""
    callee = call.operands[-1]
    if isinstance(callee, InlineAsm):
        return assembly_need(call, callee)
    if call.intrinsic() in ("read_register", "read_volatile_register", "write_register"):
        operand = call.operands[0]
        if isinstance(operand, MetadataOperand) and isinstance(operand.metadata, MetadataNode):
            for name in operand.metadata.operands:
                if isinstance(name, MetadataString):
                    return min(NAMED_VGPRS, _named_end(name.text))
    return _UNKNOWN if may_call_back(call) else 0


def infer_agprs(graph: CallGraph, options: PassOptions, findings: Findings) -> None:
    # Only a unified register file is split by this attribute, but LLVM 20 writes its form of it for every processor.
    wanted = [
        function
        for function in graph.functions
        if options.llvm_version < 21 or options.target_of(function).has("gfx90a-insts")
    ]
    if not wanted:
        return
    needs: dict[Function, int] = {}
    reasons: dict[Function, tuple[str, Instruction | None]] = {}
    promised: set[Function] = set()
    for function in graph.functions:
        if integers_attribute(function, _ATTRIBUTE, 1, 2)[:1] == [0]:
            promised.add(function)
            needs[function] = 0
        elif not has_final_body(function) or function in graph.calls_unknown:
            needs[function] = _UNKNOWN
        else:
            needs[function] = 0
            for block in function.blocks:
                for instruction in block.instructions:
                    if instruction.op == ops.CALL and _call_need(instruction) > needs[function]:
                        needs[function] = _call_need(instruction)
                        reasons[function] = (f"from {describe(instruction)}", instruction)
    pending = list(needs)
    while pending:
        callee = pending.pop()
        for caller in graph.callers[callee]:
            if needs[callee] > needs[caller] and caller not in promised:
                needs[caller] = needs[callee]
                reasons[caller] = (f"from its callee @{callee.name}", None)
                pending.append(caller)
    for function in wanted:
        if (
            needs[function] != _UNKNOWN
            and _ATTRIBUTE not in function.attributes.strings
            and not is_left_alone(function)
        ):
            findings.assign(function, _ATTRIBUTE, str(needs[function]))
            reason, cause = reasons.get(function, ("since nothing in it names an AGPR", None))
            findings.remark(function, f'inferred "{_ATTRIBUTE}"="{needs[function]}" {reason}', cause)
