"""Loads, stores, atomics, fences and stack objects."""

from __future__ import annotations

from typing import Final

from wavec.analysis.access_types import ANY_TYPE
from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.memory_paths import widest_access
from wavec.codegen.graph.nodes import WORD, MemoryNode, Node
from wavec.codegen.graph.sums import split_address
from wavec.codegen.lower import integers, layout
from wavec.codegen.lower.addresses import inbounds_constant, root_of
from wavec.codegen.lower.state import Lowering
from wavec.codegen.machine import Access
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.metadata import node_integers
from wavec.ir.types import Type, alignment_at
from wavec.ir.values import (
    Argument,
    Constant,
    GlobalVariable,
    InlineAsm,
    Instruction,
    Metadata,
    MetadataNode,
    MetadataString,
    Value,
    find_metadata,
)
from wavec.isa.instruction import EXEC
from wavec.passes.atomic_rules import ATOMIC_NAMES

STACK_ALIGN: Final = 16
_SCOPES: Final = {
    "": m.SYSTEM,
    "agent": m.AGENT,
    "cluster": m.AGENT,
    "workgroup": m.WORKGROUP,
    "wavefront": m.WAVEFRONT,
    "singlethread": m.SINGLE_THREAD,
}


class Place:
    """Where an access goes: a path, a base address, and in `access` what is known of it."""

    def __init__(self, path: int, base: list[Node], access: Access) -> None:
        self.path = path
        self.base = base
        self.access = access
        self.guard: Node | None = None  # the condition of the lanes that go there
        self.default = n.NO_NODES  # the dwords that a load gives the others


def place_at(g: Lowering, space: int, address: list[Node], align: int) -> Place:
    if space == types.CONSTANT_32BIT_SPACE:
        high = g.context.function.attributes.strings.get("amdgpu-32bit-address-high-bits", "0")
        address = [address[0], g.const(int(high, 0) & WORD)]
    path, memory = n.GLOBAL_PATH, m.GLOBAL_MEMORY
    if space == types.LDS_SPACE:
        path, memory = n.LDS_PATH, m.LDS_MEMORY
    elif space == types.PRIVATE_SPACE:
        path, memory = n.SCRATCH_PATH, m.SCRATCH_MEMORY
    elif space == types.FLAT_SPACE and g.isa.has("flat_load_dword"):
        path, memory = n.FLAT_PATH, m.ANY_MEMORY
    elif space == types.REGION_SPACE or types.BUFFER_FAT_SPACE <= space <= types.BUFFER_STRIDED_SPACE:
        raise SourceError(f"memory in address space {space} is not supported")
    where = split_address(g, address)
    access = Access(memory)
    access.offset = access.inside = where.constant
    access.invariant = space == types.CONSTANT_SPACE or space == types.CONSTANT_32BIT_SPACE
    low = where.words[0]
    base_align = 1 << min(4, n.trailing_zeros(low))
    known = alignment_at(base_align, access.offset)
    # Code that reads the dispatch packet often overstates the alignment, and a scalar load would miss its field.
    access.align = known if known < base_align and access.invariant else max(align, known)
    return Place(path, where.words, access)


def _place_of(g: Lowering, instruction: Instruction, pointer: Value) -> Place:
    place = place_at(g, pointer.type.addrspace, g.get(pointer), instruction.align)
    access = place.access
    if place.path == n.FLAT_PATH:
        access.inside -= inbounds_constant(pointer)
    access.root = root_of(g, pointer)
    access.volatile = instruction.flags & ops.VOLATILE != 0
    read_metadata(g, instruction, access)
    if instruction.ordering != ops.NOT_ATOMIC:
        _set_ordering(access, instruction)
    elif instruction.metadata:
        access.type_class = _type_class(g, instruction)
    return place


def _type_class(g: Lowering, instruction: Instruction) -> int:
    if not instruction.is_plain() or (instruction.op != ops.LOAD and instruction.op != ops.STORE):
        return ANY_TYPE
    tag = find_metadata(instruction.metadata, "tbaa")
    return ANY_TYPE if tag is None else g.access_types.class_of(tag)


def read_metadata(g: Lowering, instruction: Instruction, access: Access) -> None:
    for kind, node in instruction.metadata:
        if kind == "nontemporal":
            access.nontemporal = True
        elif kind == "invariant.load":
            access.invariant = True
        elif (kind == "noalias" or kind == "alias.scope") and access.memory & m.LDS_MEMORY:
            by_domain: dict[Metadata | None, int] = {}
            for scope in node.operands:
                if isinstance(scope, MetadataNode) and len(scope.operands) > 1:
                    bit = g.scope_bits.setdefault(scope, 1 << len(g.scope_bits))
                    by_domain[scope.operands[1]] = by_domain.get(scope.operands[1], 0) | bit
            if kind == "noalias":
                access.noalias = sum(by_domain.values())
            else:
                access.alias_scopes = tuple(by_domain.values())


def transposed_load(g: Lowering, call: Instruction, name: str) -> list[Node]:
    """Lanes get one another's data, so it may read anywhere in the object."""
    count = g.isa.get(name).dst_size
    place = _place_of(g, call, call.operands[0])
    place.access.size = place.access.align = 4 * int(count)
    node = g.memory(n.LOAD, n.LDS_PATH, place.base, n.NO_NODES, place.access)
    node.operation = name
    return g.split(node, count)


def _set_ordering(access: Access, instruction: Instruction) -> None:
    ordering, failure = instruction.ordering, instruction.failure_ordering
    if failure == ops.ACQUIRE and ordering == ops.RELEASE:
        ordering = ops.ACQ_REL
    access.ordering = max(ordering, failure)
    scope = instruction.scope
    if scope.endswith("one-as"):
        scope = scope[:-6].rstrip("-")
        access.orders = access.memory
    if scope not in _SCOPES:
        raise SourceError(f'unknown syncscope("{instruction.scope}"); use wavefront, workgroup, agent or none')
    access.scope = _SCOPES[scope]


def _piece(whole: Access, offset: int, size: int) -> Access:
    access = whole.copy()
    access.offset += offset
    access.align = alignment_at(whole.align, offset)
    access.size = size
    return access


def load(g: Lowering, instruction: Instruction) -> list[Node]:
    pointer = instruction.operands[0]
    place = _place_of(g, instruction, pointer)
    access = place.access
    if len(instruction.operands) > 1:
        place.guard = g.word(instruction.operands[1])
        if len(instruction.operands) > 2:
            place.default = layout.pack(g, instruction.type, g.get(instruction.operands[2]))
    elif place.path == n.GLOBAL_PATH and not access.volatile and access.ordering == ops.NOT_ATOMIC:
        root = access.root
        if isinstance(root, Argument):
            access.invariant = access.invariant or "readonly" in root.attributes.keywords
        elif isinstance(root, GlobalVariable):
            access.invariant = True
        if not any_vector(place.base) and (access.invariant or _is_unwritten(g, instruction, root)):
            place.path = n.SCALAR_PATH
    words = load_value(g, place, instruction.type)
    if instruction.metadata and len(words) == 1 and instruction.type.kind == types.INTEGER:
        bound = _upper_bound(find_metadata(instruction.metadata, "range"))
        if 0 < bound < 1 << instruction.type.bits and instruction.type is not types.I1:
            return [g.assume_below(g.zero_extend(words[0], instruction.type.bits), bound)]
    return words


def _upper_bound(ranges: MetadataNode | None) -> int:
    bounds = node_integers(ranges)
    return bounds[1] if len(bounds) == 2 and bounds[0] < bounds[1] else 0


def _is_unwritten(g: Lowering, instruction: Instruction, root: Value | None) -> bool:
    """Whether the scalar cache, which stores do not reach, is sure to have the right data."""
    if g.context.entry is None:
        return False
    if not g.written or find_metadata(instruction.metadata, "amdgpu.noclobber") is not None:
        return True
    type_class = _type_class(g, instruction)
    if type_class != ANY_TYPE and not g.written_types & (1 << type_class | 1 << ANY_TYPE):
        return True
    return root is not None and root not in g.written and None not in g.written


def note_write(g: Lowering, instruction: Instruction) -> None:
    """Record what global memory the instruction may change, or show to have changed."""
    op = instruction.op
    pointer: Value | None = None
    if op == ops.STORE:
        pointer = instruction.operands[1]
    elif op == ops.ATOMICRMW or op == ops.CMPXCHG or (op == ops.LOAD and instruction.ordering > ops.UNORDERED):
        pointer = instruction.operands[0]
    elif op == ops.FENCE:  # what other work-groups wrote may now be due
        if instruction.ordering == ops.RELEASE or instruction.scope.startswith(("workgroup", "wavefront", "single")):
            return
    elif op != ops.CALL:
        return
    else:
        name = instruction.intrinsic()
        callee = instruction.operands[-1]
        if isinstance(callee, InlineAsm) and not callee.has_effects():
            return
        if name and ".store" not in name and ".atomic" not in name:
            return
    root: Value | None = None
    if pointer is not None:
        if pointer.type.addrspace == types.LDS_SPACE or pointer.type.addrspace == types.PRIVATE_SPACE:
            return
        root = root_of(g, pointer) if instruction.ordering <= ops.MONOTONIC else None
    g.written_types |= 1 << _type_class(g, instruction)
    if root not in g.written:
        g.written.append(root)


def load_value(g: Lowering, place: Place, type: Type) -> list[Node]:
    if type.kind < types.ARRAY:
        return layout.unpack(g, type, load_bytes(g, place, 0, type.store_size))
    words: list[Node] = []
    for leaf, offset in layout.leaves(type):
        words.extend(layout.unpack(g, leaf, load_bytes(g, place, offset, leaf.store_size)))
    return words


def load_bytes(g: Lowering, place: Place, start: int, size: int) -> list[Node]:
    path = place.path
    if path == n.SCALAR_PATH and alignment_at(place.access.align, start) < 4:
        skipped = (place.access.offset + start) & 3
        if place.base[0].zeros & 3 != 3:
            path = n.GLOBAL_PATH
        else:  # read the whole dwords around it
            around = Place(path, place.base, _piece(place.access, start - skipped, 0))
            around.access.align = 4
            dwords = load_bytes(g, around, 0, skipped + size)
            return [layout.bits_at(g, dwords, 8 * (skipped + k), 8 * min(4, size - k)) for k in range(0, size, 4)]
    if path == n.SCALAR_PATH:
        size = types.align_up(size, 4)
    words: list[Node] = []
    done = 0
    while done < size:
        step = _step(g, path, place.access, start + done, size - done, done)
        access = _piece(place.access, start + done, step)
        default = layout.piece_of(g, place.default, done, step) if place.default else n.NO_NODES
        if default and step < 4:
            default = [g.zero_extend(default[0], 8 * step)]
        node = _access(g, n.LOAD, path, place, default, access)
        if access.volatile or access.ordering > ops.UNORDERED:
            node.flags |= n.KEEP
        layout.add_piece(g, words, node, done, step)
        done += step
    return words


def _access(g: Lowering, op: int, path: int, place: Place, data: list[Node], access: Access) -> MemoryNode:
    if place.guard is None:
        return g.memory(op, path, place.base, data, access)
    node = g.memory(op, path, place.base, data + [place.guard], access)
    node.flags |= n.GUARDED
    return node


def _step(g: Lowering, path: int, access: Access, offset: int, left: int, done: int) -> int:
    step = widest_access(g.context, path, left, alignment_at(access.align, offset))
    if access.ordering != ops.NOT_ATOMIC and step < left:
        raise SourceError("an atomic access must be aligned to its size and at most 16 bytes long")
    return min(step, done & -done) if done & 3 else step


def store(g: Lowering, instruction: Instruction) -> None:
    value = instruction.operands[0]
    place = _place_of(g, instruction, instruction.operands[1])
    place.access.invariant = False
    if len(instruction.operands) > 2:
        place.guard = g.word(instruction.operands[2])
    store_value(g, place, value.type, g.get(value))


def store_value(g: Lowering, place: Place, type: Type, words: list[Node]) -> None:
    start = 0
    for leaf, offset in layout.leaves(type):
        end = start + layout.word_count(leaf)
        store_bytes(g, place, offset, leaf.store_size, stored_bits(g, leaf, words[start:end]))
        start = end


def stored_bits(g: Lowering, leaf: Type, words: list[Node]) -> list[Node]:
    packed = layout.pack(g, leaf, words)
    return integers.extend(g, packed, leaf.bits, len(packed), False) if leaf.bits & 7 else packed


def store_bytes(g: Lowering, place: Place, start: int, size: int, words: list[Node]) -> None:
    done = 0
    while done < size:
        step = _step(g, place.path, place.access, start + done, size - done, done)
        access = _piece(place.access, start + done, step)
        _access(g, n.STORE, place.path, place, layout.piece_of(g, words, done, step), access)
        done += step


def atomic(g: Lowering, instruction: Instruction) -> list[Node]:
    place = _place_of(g, instruction, instruction.operands[0])
    place.access.invariant = False
    value = instruction.operands[-1]
    type = value.type
    data = layout.pack(g, type, g.get(value))
    if type.bits != 32 and type.bits != 64:
        raise SourceError("atomic operations wider than 64 bits are not supported")
    if instruction.op == ops.CMPXCHG:
        expected = g.get(instruction.operands[1])
        old = finish_atomic(
            g, g.memory(n.ATOMIC, place.path, place.base, data + expected, place.access), "cmpswap", type
        )
        return old + [integers.compare(g, ops.EQ, old, expected, type.bits)]
    node = g.memory(n.ATOMIC, place.path, place.base, data, place.access)
    return finish_atomic(g, node, ATOMIC_NAMES[instruction.predicate], type)


def finish_atomic(g: Lowering, node: MemoryNode, operation: str, type: Type) -> list[Node]:
    operation = operation.removesuffix(".u32").replace("sub.clamp", "csub").replace(".", "_")
    if operation == "fadd" and type.element.bits == 16:
        operation = "pk_add_f16" if type.element is types.HALF else "pk_add_bf16"
    node.operation = operation
    node.access.size = type.store_size
    return layout.unpack(g, type, g.split(node, type.bits >> 5))


def fence(g: Lowering, instruction: Instruction) -> None:
    access = Access(m.ANY_MEMORY)
    _set_ordering(access, instruction)
    if instruction.scope.endswith("one-as"):
        access.orders = m.GLOBAL_MEMORY | m.SCRATCH_MEMORY
    tags = find_metadata(instruction.metadata, "mmra")
    if tags is not None:
        pairs = [operand for operand in tags.operands if isinstance(operand, MetadataNode)] or [tags]
        named = 0
        for pair in pairs:
            texts = [operand.text for operand in pair.operands if isinstance(operand, MetadataString)]
            if len(texts) == 2 and (texts[0] == "amdgpu-synchronize-as" or texts[0] == "amdgpu-as"):
                named |= m.LDS_MEMORY if texts[1] == "local" else m.GLOBAL_MEMORY
        access.orders = named or int(access.orders)
    g.memory(n.FENCE, n.FLAT_PATH, n.NO_NODES, n.NO_NODES, access)


def allocate(g: Lowering, instruction: Instruction) -> list[Node]:
    if instruction.type.addrspace != types.PRIVATE_SPACE:
        raise SourceError("an alloca must be in address space 5")
    size = instruction.source_type.size
    align = max(4, instruction.align)
    count = instruction.operands[0] if instruction.operands else None
    if isinstance(count, Constant):
        size *= count.bits
        count = None
    if count is None and g.block is g.entry:
        return [frame_object(g, size, align)]
    amount = g.const(size & WORD)
    if count is not None:
        amount = g.mul(g.unsigned_word(count), amount)
    slack = max(0, align - STACK_ALIGN)
    amount = g.mask(g.add(amount, g.const(slack + STACK_ALIGN - 1)), -STACK_ALIGN & WORD)
    return [_align_address(g, grow_stack(g, _wave_maximum(g, amount)), align)]


def grow_stack(g: Lowering, size: Node) -> Node:
    """Returns its old top."""
    g.dynamic_stack = True
    return g.effect(n.STACK_ALLOCATE, [size])


def _wave_maximum(g: Lowering, word: Node) -> Node:
    """At least every active lane's value: the OR of them, found a bit at a time."""
    if not word.vector:
        return word
    total = g.zero
    for bit in range(4, 21):
        lanes = ballot(g, g.is_set(g.mask(word, 1 << bit)))
        some = integers.compare(g, ops.NE, lanes, [g.zero] * len(lanes), g.target.wave)
        total = g.or_(total, g.select(some, g.const(1 << bit), g.zero))
    return total


def ballot(g: Lowering, condition: Node) -> list[Node]:
    count = g.target.wave >> 5
    if condition is g.zero:
        return [g.zero] * count
    if condition is g.ones:
        return g.native(f"s_mov_b{g.target.wave}", g.special(EXEC, count), n.CONVERGENT).words()
    node = g.pure(n.BALLOT, [condition], 0, n.NO_OPCODE, n.CONVERGENT)
    node.vector = False
    return g.split(node, count)


def frame_object(g: Lowering, size: int, align: int) -> Node:
    exact = align <= STACK_ALIGN or g.context.entry is not None
    offset = types.align_up(g.frame_size, align if exact else STACK_ALIGN)
    g.frame_size = offset + (size if exact else size + align - STACK_ALIGN)
    address = g.frame_address(offset)
    return address if exact else _align_address(g, address, align)


def _align_address(g: Lowering, address: Node, align: int) -> Node:
    return g.mask(g.add(address, g.const(align - 1)), -align & WORD) if align > STACK_ALIGN else address
