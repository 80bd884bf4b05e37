"""Atomic operations. Lanes that meet at one address take their turns in the order of their numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.rules.atomics import ATOMICS, Atomic
from wavec.emu.rules.floating import maximum, minimum
from wavec.interpreter import floating
from wavec.interpreter.lanes import APPROXIMATE, Lanes, Unsupported, derived, from_bytes, to_bytes
from wavec.interpreter.state import Access, State
from wavec.ir import ops
from wavec.ir.types import Type
from wavec.ir.values import Instruction

_INTEGER = {
    ops.RMW_XCHG: ATOMICS["swap"],
    ops.RMW_ADD: ATOMICS["add"],
    ops.RMW_SUB: ATOMICS["sub"],
    ops.RMW_AND: ATOMICS["and"],
    ops.RMW_NAND: Atomic(lambda old, data: ~(old & data)),
    ops.RMW_OR: ATOMICS["or"],
    ops.RMW_XOR: ATOMICS["xor"],
    ops.RMW_MAX: ATOMICS["smax"],
    ops.RMW_MIN: ATOMICS["smin"],
    ops.RMW_UMAX: ATOMICS["umax"],
    ops.RMW_UMIN: ATOMICS["umin"],
    ops.RMW_UINC_WRAP: ATOMICS["inc"],
    ops.RMW_UDEC_WRAP: ATOMICS["dec"],
    ops.RMW_USUB_COND: ATOMICS["cond_sub_u32"],
    ops.RMW_USUB_SAT: ATOMICS["csub"],
}
_FLOAT: dict[int, Callable[..., Array]] = {
    ops.RMW_FADD: np.add,
    ops.RMW_FSUB: np.subtract,
    ops.RMW_FMAX: maximum,
    ops.RMW_FMIN: minimum,
    ops.RMW_FMAXIMUM: partial(floating.propagating, maximum),
    ops.RMW_FMINIMUM: partial(floating.propagating, minimum),
}


def _on_floats(compute: Callable[..., Array], type: Type, old: Array, data: Array) -> Array:
    a, b = (floating.numbers(bits[:, None].view(f"u{type.store_size}"), type) for bits in (old, data))
    return floating.rounded(compute(a, b), type).view(old.dtype)[:, 0]


def _perform(access: Access, operation: Atomic, type: Type, operands: list[Lanes], doubt: int = 0) -> Lanes:
    """What each lane found."""
    state, size = access.state, type.store_size
    if size not in (1, 2, 4, 8):
        raise Unsupported(f"the interpreter has no atomics of {size} bytes")
    found = access.read()
    if len(access.lanes):
        _, first, cells = np.unique(access.places[:, 0], return_index=True, return_inverse=True)
        held = state.memory.read(access.places[first])
        data = [to_bytes(operand, type)[access.lanes] for operand in operands]
        words = [np.ascontiguousarray(part.bits).view(f"u{size}")[:, 0] for part in (held, *data)]
        before, _ = operation.apply(words[0], cells, words[1:])
        doubts = np.maximum(held.doubts().max(axis=1), doubt)
        for part in data:
            np.maximum.at(doubts, cells, part.doubts().max(axis=1))
        after = words[0][cells, None].view(np.uint8)
        access.write_rows(derived(after, Lanes(doubt=doubts[cells, None])))
        found.bits[access.lanes] = before[:, None].view(np.uint8)
        state.polled = True
    return from_bytes(found.doubting(doubt), type)


def update(access: Access, operation: int, type: Type, value: Lanes) -> Lanes:
    if operation in _INTEGER:
        return _perform(access, _INTEGER[operation], type, [value])
    doubt = APPROXIMATE if operation in (ops.RMW_FADD, ops.RMW_FSUB) else 0  # the order of a sum is open
    return _perform(access, Atomic(partial(_on_floats, _FLOAT[operation], type.element)), type, [value], doubt)


def read_modify_write(state: State, inst: Instruction, pointer: Lanes, value: Lanes) -> Lanes:
    access = state.locate(inst, pointer, inst.operands[0].type.addrspace, inst.type.store_size)
    return update(access, inst.predicate, inst.type, value)


def compare_and_swap(state: State, inst: Instruction, pointer: Lanes, expected: Lanes, new: Lanes) -> Lanes:
    type = inst.operands[1].type
    access = state.locate(inst, pointer, inst.operands[0].type.addrspace, type.store_size)
    found = _perform(access, ATOMICS["cmpswap"], type, [new, expected])
    return Lanes(members=[found, derived((found.bits == expected.bits).view(np.uint8), found, expected)])
