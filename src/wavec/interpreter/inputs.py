"""Makes up arguments for a kernel that comes without any."""

from __future__ import annotations

import numpy as np

from wavec.emu.arrays import Array
from wavec.interpreter import floating
from wavec.interpreter.compare import TOLERANCES
from wavec.interpreter.lanes import Lanes, is_aggregate, members, to_bytes, wrap
from wavec.interpreter.launch import passed_type
from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Function, Value

BUFFER_BYTES = 1 << 20
LDS_BYTES = 16384  # for each argument that points to LDS
LARGEST_INTEGER = 63  # in buffers, where it may well be an index or a count


def _read_types(kernel: Function) -> dict[Value, Type]:
    """For each pointer argument, the type that is first loaded through it."""
    origins: dict[Value, Value] = {argument: argument for argument in kernel.arguments}
    found: dict[Value, Type] = {}
    for block in kernel.blocks:
        for inst in block.instructions:
            origin = next(
                (
                    origins[operand]
                    for operand in inst.operands
                    if operand in origins and operand.type.kind == types.POINTER
                ),
                None,
            )
            if origin is None or inst.type is types.VOID:
                continue
            if inst.type.kind == types.POINTER and inst.op != ops.LOAD:
                origins[inst] = origin
            elif inst.op in (ops.LOAD, ops.ATOMICRMW, ops.CALL):
                found.setdefault(origin, inst.type.element)
    return found


def _numbers(rng: np.random.Generator, type: Type, count: int) -> Array:
    if type in TOLERANCES:
        return floating.rounded(rng.uniform(-1, 1, count), type)
    return wrap(rng.integers(0, LARGEST_INTEGER, count, endpoint=True), type.bits)


def _value(rng: np.random.Generator, type: Type, integer: int) -> Lanes:
    if is_aggregate(type):
        return Lanes(members=[_value(rng, member, integer) for member, _ in members(type)])
    if type.element in TOLERANCES:
        return Lanes(floating.rounded(rng.uniform(0.5, 2, (1, type.count)), type.element))
    return Lanes(
        wrap(np.full((1, type.count), integer if type.element.kind == types.INTEGER else 0), type.element.bits)
    )


def generate_arguments(kernel: Function, work_items: int, seed: int) -> list[object]:
    """Buffers hold small random numbers. An integer may be a size, so it is the number of work-items."""
    rng, read_types = np.random.default_rng(seed), _read_types(kernel)
    args: list[object] = []
    for argument in kernel.arguments:
        type = passed_type(argument)
        if type.kind != types.POINTER:
            args.append(to_bytes(_value(rng, type, work_items), type).bits.tobytes().ljust(type.size, b"\0"))
        elif type.addrspace == types.LDS_SPACE:
            args.append(LDS_BYTES)
        else:
            element = read_types.get(argument, types.I32)
            element = element if element.kind != types.POINTER and element.bits in (8, 16, 32, 64) else types.I32
            args.append(_numbers(rng, element, BUFFER_BYTES // element.size))
    return args
