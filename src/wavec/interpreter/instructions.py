"""The instructions that neither branch nor call."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.emu.arrays import Array
from wavec.interpreter import atomics, floating, integers
from wavec.interpreter.lanes import (
    POISON,
    Lanes,
    choose,
    concatenate,
    derived,
    filled,
    from_bytes,
    is_aggregate,
    members,
    regroup,
    settled,
    signed,
    to_bytes,
    wrap,
)
from wavec.interpreter.memory import GAP, flat_address
from wavec.interpreter.state import Rule, State
from wavec.ir import ops, types
from wavec.ir.values import Instruction


def _width(inst: Instruction, operand: int = 0) -> int:
    return inst.operands[operand].type.element.bits


def float_rule(rule: floating.Rule, state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    return rule(floating.Operation(inst, list(operands), state.function.attributes.strings))


def _resize(state: State, inst: Instruction, a: Lanes) -> Lanes:
    return integers.resize(inst.op, inst.flags, a, _width(inst), inst.type.element.bits)


def _null(space: int) -> int:
    return 0xFFFFFFFF if space in (types.LDS_SPACE, types.PRIVATE_SPACE) else 0


def _change_space(state: State, inst: Instruction, a: Lanes) -> Lanes:
    old, new = inst.operands[0].type.element, inst.type.element
    bits = wrap(flat_address(a.bits, old.addrspace), new.bits)
    return derived(np.where(a.bits == _null(old.addrspace), _null(new.addrspace), bits), a)


def _also_doubting(value: Lanes, cause: Lanes) -> Lanes:
    if cause.doubt is None:
        return value
    if value.members:
        return Lanes(members=[_also_doubting(member, cause) for member in value.members])
    return derived(value.bits, value, cause)


def _select(state: State, inst: Instruction, condition: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return _also_doubting(choose(condition.bits != 0, yes, no), condition)


def _element_address(state: State, inst: Instruction, base: Lanes, *indices: Lanes) -> Lanes:
    type, width, bits = inst.source_type, inst.type.element.bits, base.bits
    for place, index in enumerate(indices):
        if place and type.kind == types.STRUCT:
            field = int(index.bits[0, 0])
            type, bits = type.fields[field], bits + type.offsets[field]
        else:
            type = type.element if place else type
            bits = bits + wrap(signed(index.bits, _width(inst, place + 1)), width) * (type.size % (1 << width))
    return derived(bits if bits.shape[1] == inst.type.count else bits.repeat(inst.type.count, axis=1), base, *indices)


def _element_number(index: Lanes, count: int) -> tuple[Array, Array]:
    """The index, and where it is out of range."""
    outside = index.bits >= count
    return np.where(outside, 0, index.bits).astype(np.int64), outside


def _extract_element(state: State, inst: Instruction, vector: Lanes, index: Lanes) -> Lanes:
    number, outside = _element_number(index, vector.bits.shape[1])
    element = vector[np.arange(len(number))[:, None], number]
    return _also_doubting(settled(element), index).doubting(POISON, outside)


def _insert_element(state: State, inst: Instruction, vector: Lanes, element: Lanes, index: Lanes) -> Lanes:
    number, outside = _element_number(index, inst.type.count)
    return _also_doubting(choose(number == np.arange(inst.type.count), element, vector), index).doubting(
        POISON, outside
    )


def _shuffle(state: State, inst: Instruction, a: Lanes, b: Lanes) -> Lanes:
    mask = np.array(inst.indices)
    return settled(concatenate([a, b])[:, mask]).doubting(POISON, mask < 0)


def _extract_value(state: State, inst: Instruction, value: Lanes) -> Lanes:
    for index in inst.indices:
        value = value.members[index]
    return value


def _replaced(whole: Lanes, path: list[int], part: Lanes) -> Lanes:
    if not path:
        return part
    return Lanes(members=[_replaced(m, path[1:], part) if at == path[0] else m for at, m in enumerate(whole.members)])


def allocate(state: State, sizes: Array, align: int) -> Lanes:
    lanes = np.flatnonzero(state.active)
    starts = state.stack_top + -state.stack_top % max(align, 1)
    state.memory.allocate(lanes, starts[lanes], sizes[lanes])
    state.stack_top[lanes] = (starts + sizes + GAP)[lanes]
    return Lanes(wrap(starts[:, None], 32))


def _alloca(state: State, inst: Instruction, count: Lanes | None = None) -> Lanes:
    counts = state.certain(inst, count or filled(types.I32, state.size, 1), "the size")
    return allocate(state, counts.astype(np.int64) * inst.source_type.size, inst.align)


def _load(state: State, inst: Instruction, pointer: Lanes) -> Lanes:
    state.polled |= not inst.is_plain()
    access = state.locate(inst, pointer, inst.operands[0].type.addrspace, inst.type.store_size)
    return from_bytes(access.read(), inst.type)


def _store(state: State, inst: Instruction, value: Lanes, pointer: Lanes) -> None:
    type = inst.operands[0].type
    if not is_aggregate(type) or members(type):
        state.locate(inst, pointer, inst.operands[1].type.addrspace, type.store_size).write(to_bytes(value, type))


RULES: dict[int, Rule] = {
    **dict.fromkeys(
        range(ops.ADD, ops.XOR + 1),
        lambda state, inst, a, b: integers.binary(inst.op, inst.flags, a, b, _width(inst), state.active),
    ),
    **{op: partial(float_rule, rule) for op, rule in floating.INSTRUCTIONS.items()},
    **dict.fromkeys((ops.TRUNC, ops.ZEXT, ops.SEXT, ops.PTRTOINT, ops.PTRTOADDR, ops.INTTOPTR), _resize),
    **dict.fromkeys((ops.UITOFP, ops.SITOFP), lambda state, inst, a: floating.from_integer(inst, a)),
    ops.BITCAST: lambda state, inst, a: regroup(a, _width(inst), inst.type.element.bits, inst.type.count),
    ops.ADDRSPACECAST: _change_space,
    ops.FREEZE: lambda state, inst, a: integers.freeze(a),
    ops.ICMP: lambda state, inst, a, b: integers.compare(inst.predicate, inst.flags, a, b, _width(inst)),
    ops.SELECT: _select,
    ops.GETELEMENTPTR: _element_address,
    ops.EXTRACTELEMENT: _extract_element,
    ops.INSERTELEMENT: _insert_element,
    ops.SHUFFLEVECTOR: _shuffle,
    ops.EXTRACTVALUE: _extract_value,
    ops.INSERTVALUE: lambda state, inst, whole, part: _replaced(whole, inst.indices, part),
    ops.ALLOCA: _alloca,
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.FENCE: lambda state, inst: None,
    ops.ATOMICRMW: atomics.read_modify_write,
    ops.CMPXCHG: atomics.compare_and_swap,
}
