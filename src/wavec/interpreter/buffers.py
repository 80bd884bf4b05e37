"""Raw buffer intrinsics, and loads straight to LDS."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.interpreter import atomics
from wavec.interpreter.amdgcn import immediate
from wavec.interpreter.lanes import Lanes, Unsupported, concatenate, derived, from_bytes, to_bytes, wrap
from wavec.interpreter.state import Access, Rule, State
from wavec.ir import ops
from wavec.ir.types import GLOBAL_SPACE, LDS_SPACE
from wavec.ir.values import Instruction

_ADD_LANE = 1 << 23  # in a resource's last dword


def _make_resource(state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    base, stride, size, flags = (operand.bits.astype(object) for operand in operands)
    return derived(base % 2**48 | stride << 48 | size % 2**32 << 64 | flags << 96, *operands)


def _accesses(
    state: State, inst: Instruction, resource: Lanes, offset: Lanes, scalar_offset: Lanes, size: int, unit: int = 4
) -> list[Access]:
    """One for each dword, since each is checked on its own. Lanes that are out of range take no part."""
    low, high = (wrap(resource.bits >> shift, 64) for shift in (0, 64))
    if (low >> 48 | high >> 32 & _ADD_LANE)[state.active].any():
        raise Unsupported("the interpreter has no strided or swizzled buffers")
    state.certain(inst, offset, "the offset")
    found, step = [], min(size, unit)
    for start in range(0, size, step):
        place = offset.bits.astype(np.uint64) + scalar_offset.bits + start
        inside = state.active & (place + step <= high & 0xFFFFFFFF)[:, 0]
        found.append(state.locate(inst, derived(low + place, resource, scalar_offset), GLOBAL_SPACE, step, inside))
    return found


def _read(state: State, inst: Instruction, size: int, resource: Lanes, offset: Lanes, scalar_offset: Lanes) -> Lanes:
    return concatenate([access.read() for access in _accesses(state, inst, resource, offset, scalar_offset, size)])


def _load(state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    state.polled |= immediate(operands[3]) != 0
    return from_bytes(_read(state, inst, inst.type.store_size, *operands[:3]), inst.type)


def _store(state: State, inst: Instruction, value: Lanes, resource: Lanes, offset: Lanes, *rest: Lanes) -> None:
    data = to_bytes(value, inst.operands[0].type)
    for at, access in enumerate(_accesses(state, inst, resource, offset, rest[0], data.bits.shape[1])):
        access.write(data[:, 4 * at : 4 * at + 4])


def _atomic(
    op: int, state: State, inst: Instruction, value: Lanes, resource: Lanes, offset: Lanes, *rest: Lanes
) -> Lanes:
    (access,) = _accesses(state, inst, resource, offset, rest[0], inst.type.store_size, unit=8)
    return atomics.update(access, op, inst.type, value)


def _fill_lds(state: State, inst: Instruction, base: Lanes, offset: int, data: Lanes) -> None:
    """The lanes' data lands side by side."""
    size = max(data.bits.shape[1], 4)
    data = concatenate([data, Lanes(np.zeros((state.size, size - data.bits.shape[1]), np.uint8))])
    places = wrap(base.bits + offset + np.arange(state.size)[:, None] % state.wave * (4 if size == 4 else 16), 32)
    state.locate(inst, derived(places, base), LDS_SPACE, size).write(data)


def _buffer_to_lds(state: State, inst: Instruction, resource: Lanes, base: Lanes, size: Lanes, *rest: Lanes) -> None:
    offset, scalar_offset, constant, _ = rest
    data = _read(state, inst, immediate(size), resource, derived(offset.bits + constant.bits, offset), scalar_offset)
    _fill_lds(state, inst, base, immediate(constant), data)


def _global_to_lds(state: State, inst: Instruction, pointer: Lanes, base: Lanes, size: Lanes, *rest: Lanes) -> None:
    offset = int(rest[0].bits.view(np.int32)[0, 0])
    source = derived(pointer.bits + offset % 2**64, pointer)
    _fill_lds(state, inst, base, offset, state.locate(inst, source, GLOBAL_SPACE, immediate(size)).read())


_ATOMICS = {
    "swap": ops.RMW_XCHG,
    "smin": ops.RMW_MIN,
    "smax": ops.RMW_MAX,
    "inc": ops.RMW_UINC_WRAP,
    "dec": ops.RMW_UDEC_WRAP,
    **{name: getattr(ops, f"RMW_{name.upper()}") for name in "add sub and or xor umin umax fadd fmin fmax".split()},
}
RULES: dict[str, Rule] = {
    "make.buffer.rsrc": _make_resource,
    "raw.ptr.buffer.load": _load,
    "raw.ptr.buffer.store": _store,
    **{f"raw.ptr.buffer.atomic.{name}": partial(_atomic, op) for name, op in _ATOMICS.items()},
    **dict.fromkeys(("raw.ptr.buffer.load.lds", "raw.ptr.buffer.load.async.lds"), _buffer_to_lds),
    **dict.fromkeys(("global.load.lds", "global.load.async.lds", "load.to.lds"), _global_to_lds),
}
