"""Which atomic operations the hardware performs itself, by target, address space, scope and metadata."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops, types
from wavec.ir.builder import clone_instruction
from wavec.ir.types import BFLOAT, F32, F64, HALF, Type
from wavec.ir.values import Constant, Function, Instruction, MetadataNode, MetadataValue, find_metadata
from wavec.target.machine import Target

PROMISES: Final = ["amdgpu.no.fine.grained.memory", "amdgpu.ignore.denormal.mode"]  # that make more atomics native
# As the buffer intrinsics spell them.
ATOMIC_NAMES: Final = {
    ops.RMW_XCHG: "swap",
    ops.RMW_ADD: "add",
    ops.RMW_SUB: "sub",
    ops.RMW_AND: "and",
    ops.RMW_OR: "or",
    ops.RMW_XOR: "xor",
    ops.RMW_MAX: "smax",
    ops.RMW_MIN: "smin",
    ops.RMW_UMAX: "umax",
    ops.RMW_UMIN: "umin",
    ops.RMW_FADD: "fadd",
    ops.RMW_FMAX: "fmax",
    ops.RMW_FMIN: "fmin",
    ops.RMW_UINC_WRAP: "inc",
    ops.RMW_UDEC_WRAP: "dec",
    ops.RMW_USUB_COND: "cond.sub.u32",
    ops.RMW_USUB_SAT: "sub.clamp.u32",
}


def is_native(rmw: Instruction, function: Function, target: Target, result_used: bool = True) -> bool:
    """Whether one instruction performs this atomicrmw. False for less than a dword and for private memory."""
    space = rmw.operands[0].type.addrspace
    type = rmw.type
    operation = rmw.predicate
    if (type.bits != 32 and type.bits != 64) or space == types.PRIVATE_SPACE:
        return False
    in_lds = space == types.LDS_SPACE or space == types.REGION_SPACE
    if operation == ops.RMW_XCHG or operation == ops.RMW_ADD:  # PCIe has these too
        return True
    if operation == ops.RMW_FADD:
        if in_lds:
            return _has_lds_fadd(type, target)
        if type is F32 and not target.has("memory-atomic-fadd-f32-denormal-support") and not _may_flush(rmw, function):
            return False
        return _has_memory_fadd(type, space, target, result_used) and _reaches_memory(rmw, function, target)
    if operation == ops.RMW_FMIN or operation == ops.RMW_FMAX:
        if type is not F32 and type is not F64:
            return False
        feature = f"atomic-fmin-fmax-{'flat' if space == types.FLAT_SPACE else 'global'}-f{type.bits}"
        return in_lds or (target.has(feature) and _reaches_memory(rmw, function, target))
    if type.kind != types.INTEGER or operation == ops.RMW_NAND:
        return False
    if operation == ops.RMW_USUB_COND or operation == ops.RMW_USUB_SAT:
        has_csub = operation == ops.RMW_USUB_SAT and space == types.GLOBAL_SPACE and target.has("gfx10-3-insts")
        if type.bits != 32 or not (has_csub or target.has("gfx12-insts")):
            return False
    return in_lds or _promises(rmw, function, "amdgpu.no.remote.memory") or _reaches_memory(rmw, function, target)


def why_not_native(rmw: Instruction, function: Function, target: Target, result_used: bool) -> str:
    promised = clone_instruction(rmw)
    for kinds in (PROMISES[:1], PROMISES[1:], PROMISES):
        promised.metadata = rmw.metadata + [(kind, MetadataNode()) for kind in kinds]
        if is_native(promised, function, target, result_used):
            return f"the instruction is safe only with !{' and !'.join(kinds)}"
    return f"{target.name} has no instruction for this operation, type and memory"


def _has_lds_fadd(type: Type, target: Target) -> bool:
    if type is F32:
        return target.has("gfx8-insts")
    if type is F64:
        return target.has("gfx90a-insts")
    return type.bits == 32 and target.has("atomic-ds-pk-add-16-insts")


def _has_memory_fadd(type: Type, space: int, target: Target, result_used: bool) -> bool:
    if type is F64:
        return target.has("flat-buffer-global-fadd-f64-inst")
    if type.bits != 32:
        return False
    if space == types.FLAT_SPACE:
        return target.has("flat-atomic-fadd-f32-inst" if type is F32 else "atomic-flat-pk-add-16-insts")
    if type.element is BFLOAT:
        in_buffer = space == types.BUFFER_FAT_SPACE
        return target.has("atomic-buffer-pk-add-bf16-inst" if in_buffer else "atomic-global-pk-add-bf16-inst")
    if type.element is HALF:
        if target.has("atomic-buffer-global-pk-add-f16-insts"):
            return True
        return not result_used and target.has("atomic-buffer-global-pk-add-f16-no-rtn-insts")
    return target.has("atomic-fadd-rtn-insts" if result_used else "atomic-fadd-no-rtn-insts")


def _promises(rmw: Instruction, function: Function, kind: str) -> bool:
    if find_metadata(rmw.metadata, kind) is not None:
        return True
    is_float = rmw.type.element.kind == types.FLOAT
    return is_float and function.attributes.strings.get("amdgpu-unsafe-fp-atomics") == "true"


def _reaches_memory(rmw: Instruction, function: Function, target: Target) -> bool:
    """PCIe lacks most operations, so they fail on fine-grained host memory unless the cache performs them."""
    if _promises(rmw, function, "amdgpu.no.fine.grained.memory"):
        return True
    if not target.has("agent-scope-fine-grained-remote-memory-atomics"):
        return False
    return rmw.scope not in ("", "one-as") or _promises(rmw, function, "amdgpu.no.remote.memory")


def _may_flush(rmw: Instruction, function: Function) -> bool:
    strings = function.attributes.strings
    mode = strings.get("denormal-fp-math-f32", strings.get("denormal-fp-math", ""))
    return mode in ("preserve-sign", "preserve-sign,preserve-sign") or _promises(
        rmw, function, "amdgpu.ignore.denormal.mode"
    )


def may_be_dropped_in_scratch(atomic: Instruction) -> bool:
    """The hardware ignores a 64-bit flat atomic whose address turns out to be private."""
    if atomic.operands[0].type.addrspace != types.FLAT_SPACE or atomic.operands[1].type.bits != 64:
        return False
    excluded = find_metadata(atomic.metadata, "noalias.addrspace")
    if excluded is None:
        return True
    bounds: list[int] = []
    for bound in excluded.operands:
        if isinstance(bound, MetadataValue) and isinstance(bound.value, Constant):
            bounds.append(bound.value.bits)
    return not any(bounds[i] <= types.PRIVATE_SPACE < bounds[i + 1] for i in range(0, len(bounds) - 1, 2))
