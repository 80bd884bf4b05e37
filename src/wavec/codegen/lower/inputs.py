"""Implicit inputs, which a kernel finds where its descriptor put them and a function where its caller did."""

from __future__ import annotations

from wavec.analysis import inputs as needs
from wavec.codegen import convention
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import WORD, Node
from wavec.codegen.graph.sums import offset_address
from wavec.codegen.lower import layout, memory
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.types import alignment_at
from wavec.ir.values import Value
from wavec.isa.instruction import PRIVATE_BASE, SHARED_BASE, TTMP0, VGPR0


def _pair(g: Lowering, code: int, align: int) -> list[Node]:
    if code < 0:
        return [g.zero, g.zero]
    low = g.input(code)
    low.zeros = align - 1
    return [low, g.input(code + 1)]


def kernarg_pointer(g: Lowering) -> list[Node]:
    entry = g.context.entry
    return _pair(g, -1 if entry is None else entry.kernarg_ptr, 16)


def pointer(g: Lowering, which: int) -> list[Node]:
    """DISPATCH_PTR, QUEUE_PTR, IMPLICITARG_PTR or DISPATCH_ID."""
    entry = g.context.entry
    if which == needs.IMPLICITARG_PTR:
        if entry is None:
            return _pair(g, convention.IMPLICITARG_PTR, 4)
        return offset_address(g, kernarg_pointer(g), entry.implicit_offset)
    if which == needs.DISPATCH_PTR:
        return _pair(g, convention.DISPATCH_PTR if entry is None else entry.dispatch_ptr, 4)
    if which == needs.QUEUE_PTR:
        return _pair(g, convention.QUEUE_PTR if entry is None else entry.queue_ptr, 4)
    return _pair(g, convention.DISPATCH_ID if entry is None else entry.dispatch_id, 1)


def workgroup_id(g: Lowering, axis: int) -> Node:
    entry = g.context.entry
    if g.target.has("architected-sgprs"):
        register = g.leaf(n.SPECIAL, TTMP0 + (7 if axis else 9))
        return g.mask(register, 0xFFFF) if axis == 1 else g.lshr_by(register, 8 * axis)
    code = convention.WORKGROUP_ID + axis if entry is None else entry.workgroup_ids[axis]
    return g.input(code) if code >= 0 else g.zero


def workitem_id(g: Lowering, axis: int) -> Node:
    context = g.context
    entry = context.entry
    bound = context.workgroup_shape[axis]
    if bound == 1 or (entry is not None and axis >= entry.workitem_dimensions):
        return g.zero
    if entry is not None and (entry.workitem_dimensions == 1 or not g.target.has("packed-tid")):
        return g.assume_below(g.input(VGPR0 + axis), bound)
    packed = g.input(convention.WORKITEM_IDS if entry is None else VGPR0)
    return g.assume_below(g.mask(g.lshr_by(packed, 10 * axis), 0x3FF), bound)


def packed_workitem_ids(g: Lowering) -> Node:
    if g.context.entry is None:
        return g.input(convention.WORKITEM_IDS)
    if g.target.has("packed-tid"):
        return g.input(VGPR0)
    return g.or_(g.or_(workitem_id(g, 0), g.shl_by(workitem_id(g, 1), 10)), g.shl_by(workitem_id(g, 2), 20))


def kernel_arguments(g: Lowering) -> None:
    entry = g.context.entry
    assert entry is not None
    for argument in g.context.function.arguments:
        offset = entry.argument_offsets[argument.index]
        type = argument.type
        if "byref" in argument.attributes.keywords:
            address = offset_address(g, kernarg_pointer(g), offset)
            words = address[: layout.word_count(type)]
        elif offset + type.store_size <= 4 * entry.preload_dwords and type.kind < types.ARRAY:
            dwords = [g.input(entry.preload + k) for k in range(offset >> 2, (offset + type.store_size + 3) >> 2)]
            words = layout.unpack(g, type, [layout.bits_at(g, dwords, 8 * (offset & 3), 8)] if offset & 3 else dwords)
        else:
            place = memory.place_at(g, types.CONSTANT_SPACE, kernarg_pointer(g), 1)
            place.path = n.SCALAR_PATH
            place.access.offset = offset
            place.access.align = alignment_at(16, offset)
            words = memory.load_value(g, place, type)
        g.values[argument.id] = words


def aperture(g: Lowering, space: int) -> Node:
    """The high word of the flat addresses of LDS or scratch."""
    is_lds = space == types.LDS_SPACE
    if g.target.has("aperture-regs"):
        return g.native("s_mov_b64", g.special(SHARED_BASE if is_lds else PRIVATE_BASE, 2)).parts[1]
    if g.context.code_object_version >= 5:
        address = offset_address(g, pointer(g, needs.IMPLICITARG_PTR), 196 if is_lds else 192)
    else:
        address = offset_address(g, pointer(g, needs.QUEUE_PTR), 64 if is_lds else 68)
    place = memory.place_at(g, types.CONSTANT_SPACE, address, 4)
    place.path = n.SCALAR_PATH
    return memory.load_bytes(g, place, 0, 4)[0]


def cast_address(g: Lowering, pointer: Value, address: list[Node], result: int, never_null: bool) -> list[Node]:
    """Null is all ones in LDS and scratch, where zero is a real address."""
    source = pointer.type.element.addrspace
    if source == types.LDS_SPACE or source == types.PRIVATE_SPACE:
        if result != types.FLAT_SPACE:
            return [g.undef] * layout.word_count(types.pointer_type(result))
        if not g.target.has("flat-address-space"):  # its flat accesses are global ones
            raise SourceError(
                f"{g.target.name} has no flat addresses of LDS or scratch; keep this pointer in its address space"
            )
        flat = [address[0], aperture(g, source)]
        if never_null:
            return flat
        return g.select_words(g.icmp(ops.NE, address[0], g.const(WORD)), flat, [g.zero, g.zero])
    if result == types.LDS_SPACE or result == types.PRIVATE_SPACE:
        if never_null or len(address) != 2:
            return address[:1]
        return [g.select(g.icmp64(ops.NE, address, [g.zero, g.zero]), address[0], g.ones)]
    count = layout.word_count(types.pointer_type(result))
    return (address + [g.zero] * count)[:count]
