"""Carries alignment both ways through `llvm.amdgcn.make.buffer.rsrc`, whose result has its operand's address."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.values import Argument, Attributes, Block, Function, GlobalValue, Instruction, Value
from wavec.passes.attributor.findings import Findings
from wavec.passes.editing import address_place


def _raised(attributes: Attributes, align: int) -> Attributes:
    if align <= attributes.alignment():
        return attributes
    made = attributes.copy()
    made.keywords["align"] = str(align)
    return made


def _own_alignment(pointer: Value) -> int:
    if isinstance(pointer, Argument):
        return pointer.attributes.alignment()
    if isinstance(pointer, GlobalValue):
        return pointer.align
    if isinstance(pointer, Instruction) and pointer.call is not None:
        return pointer.call.result_attributes.alignment()
    return pointer.align if isinstance(pointer, Instruction) and pointer.op == ops.ALLOCA else 1


def _stretches(function: Function) -> list[list[Instruction]]:
    """Runs of instructions of which all execute if one does. The first starts at the function's entry."""
    stretches: list[list[Instruction]] = []
    for block in function.blocks:
        stretches.extend(_split_at_calls(block))
    return stretches


def _split_at_calls(block: Block) -> list[list[Instruction]]:
    stretches: list[list[Instruction]] = [[]]
    for instruction in block.instructions:
        stretches[-1].append(instruction)
        if instruction.op == ops.CALL and "willreturn" not in _callee_keywords(instruction):
            stretches.append([])
    return stretches


def _callee_keywords(call: Instruction) -> dict[str, str]:
    callee = call.callee()
    return {} if callee is None else callee.attributes.keywords


def infer_alignment(function: Function, may_change_signature: bool, findings: Findings) -> None:
    accesses: dict[Value, list[Instruction]] = {}
    stretches = _stretches(function)
    for stretch in stretches:
        for instruction in stretch:
            if address_place(instruction) >= 0:
                accesses.setdefault(instruction.operands[address_place(instruction)], []).append(instruction)
    known: dict[Value, int] = {}  # of arguments, everywhere in the function
    resources: list[tuple[Instruction, int]] = []
    for stretch in stretches:
        promised: dict[Value, int] = {}
        for instruction in stretch:
            if address_place(instruction) >= 0:
                pointer = instruction.operands[address_place(instruction)]
                promised[pointer] = max(promised.get(pointer, 1), instruction.align)
        for call in stretch:
            if call in accesses and call.intrinsic() == "amdgcn.make.buffer.rsrc":
                base = call.operands[0]
                align = max(_own_alignment(base), _own_alignment(call), promised.get(base, 1), promised.get(call, 1))
                resources.append((call, align))
                if stretch is stretches[0] and isinstance(base, Argument):
                    known[base] = max(known.get(base, 1), align)
    for call, align in resources:
        known[call] = max(align, known.get(call.operands[0], 1))
    for pointer, align in known.items():
        for access in accesses.get(pointer, []):
            access.align = max(access.align, align)
        if align > _own_alignment(pointer):
            if isinstance(pointer, Instruction) and pointer.call is not None:
                pointer.call.result_attributes = _raised(pointer.call.result_attributes, align)
                findings.remark(function, f"inferred align {align} for this buffer resource", pointer)
            elif isinstance(pointer, Argument) and may_change_signature:
                pointer.attributes = _raised(pointer.attributes, align)
