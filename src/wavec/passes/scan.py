"""One quick look at a function, to find the passes that it needs."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.types import I64, PTR
from wavec.ir.values import Function, Instruction
from wavec.passes.buffer_pointers import FAT_POINTER
from wavec.passes.constant_loads import fixed_contents
from wavec.passes.float_remainder import is_remainder
from wavec.passes.hints import HINTS
from wavec.passes.masked_memory import MASKED_INTRINSICS
from wavec.passes.memory_intrinsics import MEMORY_INTRINSICS
from wavec.passes.stack import has_byval
from wavec.passes.variadics import LIST_INTRINSICS
from wavec.passes.wide_integers import is_too_wide

WAVE_REDUCE: Final = "amdgcn.wave.reduce."
WAVE_SIZE: Final = "amdgcn.wavefrontsize"

HAS_CALLS: Final = 1 << 0  # of functions with a body
HAS_BYVAL: Final = 1 << 1
HAS_HINTS: Final = 1 << 2
HAS_MEMORY_INTRINSICS: Final = 1 << 3
HAS_ALLOCAS: Final = 1 << 4
HAS_FLAT_ACCESSES: Final = 1 << 5
HAS_ATOMICS: Final = 1 << 6
HAS_WIDE_INTEGERS: Final = 1 << 7
HAS_BUFFER_POINTERS: Final = 1 << 8
HAS_REMAINDERS: Final = 1 << 9
HAS_WAVE_REDUCTIONS: Final = 1 << 10
HAS_VARIADICS: Final = 1 << 11
HAS_MASKED_MEMORY: Final = 1 << 12
HAS_LONG_DIVISIONS: Final = 1 << 13
HAS_SETTINGS: Final = 1 << 14  # reads of the wave size, or of a whole constant variable


def scan(function: Function) -> int:
    found = 0
    for block in function.blocks:
        for instruction in block.instructions:
            op = instruction.op
            if instruction.type is FAT_POINTER:
                found |= HAS_BUFFER_POINTERS
            if op < ops.ALLOCA:
                if (ops.UDIV <= op <= ops.SREM or ops.FPTOUI <= op <= ops.SITOFP) and is_too_wide(instruction):
                    found |= HAS_WIDE_INTEGERS
                elif ops.UDIV <= op <= ops.SREM and instruction.type is I64:
                    dividend = instruction.operands[0].op
                    if instruction.operands[1].op != ops.CONST_INT and dividend != ops.SEXT and dividend != ops.ZEXT:
                        found |= HAS_LONG_DIVISIONS
                elif op == ops.ADDRSPACECAST and instruction.operands[0].type is PTR:
                    found |= HAS_FLAT_ACCESSES
                elif op == ops.FREM:
                    found |= HAS_REMAINDERS
            elif op == ops.VA_ARG:
                found |= HAS_VARIADICS
            elif op == ops.CALL:
                found |= _scan_call(instruction)
            elif op == ops.ALLOCA:
                found |= HAS_ALLOCAS
            elif op <= ops.ATOMICRMW and op != ops.FENCE:
                pointer = instruction.operands[1 if op == ops.STORE else 0].type
                found |= HAS_FLAT_ACCESSES if pointer is PTR else HAS_BUFFER_POINTERS if pointer is FAT_POINTER else 0
                if instruction.ordering != ops.NOT_ATOMIC:
                    found |= HAS_ATOMICS
                elif op == ops.LOAD and _is_setting(instruction):
                    found |= HAS_SETTINGS
    return found


def _is_setting(load: Instruction) -> bool:
    contents = fixed_contents(load.operands[0])
    return contents is not None and contents.op == ops.CONST_INT


def _scan_call(call: Instruction) -> int:
    callee = call.callee()
    if callee is None or not callee.intrinsic:
        found = HAS_CALLS if callee is not None and callee.blocks else 0
        found |= HAS_VARIADICS if call.source_type.vararg else 0
        return found | HAS_BYVAL if has_byval(call) else found
    name = callee.intrinsic
    if name.startswith("amdgcn."):
        if name.startswith(WAVE_REDUCE):
            return HAS_WAVE_REDUCTIONS
        if name == WAVE_SIZE:
            return HAS_SETTINGS
        return HAS_ATOMICS if "atomic" in name else HAS_FLAT_ACCESSES if name.startswith("amdgcn.is.") else 0
    if name in HINTS:
        return HAS_HINTS
    if name in MEMORY_INTRINSICS:
        return HAS_MEMORY_INTRINSICS
    if name in MASKED_INTRINSICS:
        return HAS_MASKED_MEMORY
    if name in LIST_INTRINSICS:
        return HAS_VARIADICS
    return HAS_WIDE_INTEGERS if is_too_wide(call) else HAS_REMAINDERS if is_remainder(call) else 0
