"""Buffer resources and the loads, stores and atomics that go through them."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine as m
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import SIGN, MemoryNode, Node
from wavec.codegen.graph.sums import added_constant
from wavec.codegen.lower import layout, memory
from wavec.codegen.lower.addresses import root_of
from wavec.codegen.lower.state import Lowering, immediate
from wavec.codegen.machine import Access
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Instruction, Value
from wavec.isa.instruction import GLC, MUBUF, SLC

_HINT: Final = 7  # the temporal hint's bits of the cache policy, from gfx12 on


def buffer_intrinsic(g: Lowering, call: Instruction, name: str) -> list[Node]:
    operands = call.operands[:-1]
    if name == "make.buffer.rsrc":
        if call.type.addrspace != types.BUFFER_RESOURCE_SPACE or operands[0].type.bits != 64:
            raise SourceError("a buffer resource is made from a 64-bit pointer, and lies in address space 8")
        base = g.get(operands[0])
        high = g.or_(g.mask(base[1], 0xFFFF), g.shl_by(g.word(operands[1]), 16))
        return [base[0], high, g.word(operands[2]), g.word(operands[3])]
    kind, _, action = name.partition("buffer.")
    if kind == "s.":
        if action != "load":
            return n.NO_NODES  # a prefetch
        return _load(g, call.type, _Address(g, [operands[0], operands[1], operands[1], operands[2]], False, True))
    indexed = kind.startswith("struct")
    if kind.endswith("t") or ".format" in action:
        return _formatted(g, call, kind.endswith("t"), indexed)
    if action == "load.lds" or action == "load.async.lds":
        where = _Address(g, operands[:1] + operands[3:-2] + operands[-1:], indexed, False)
        _load_to_lds(g, call, where.node(g, n.STORE, n.NO_NODES, 0, 0), immediate(operands[-2]))
        return n.NO_NODES
    if action.startswith("load"):
        where = _Address(g, operands, indexed, False)
        where.access.volatile = where.access.volatile or ".atom" in kind
        return _load(g, call.type, where)
    type = _plain(operands[0].type)
    data = memory.stored_bits(g, type, g.get(operands[0]))
    if action.startswith("atomic."):
        operation = action[7:]
        if type.bits != 32 and type.bits != 64:
            raise SourceError("a buffer atomic works on 32 or 64 bits")
        if operation == "cmpswap":
            data = data + g.get(operands.pop(1))
        where = _Address(g, operands[1:], indexed, False)
        where.cache &= ~GLC if g.isa.scoped_cache or g.target.generation >= 12 else SLC  # GLC asks for the result
        where.access.ordering = ops.MONOTONIC
        where.access.scope = m.WAVEFRONT  # the intrinsic's own cache bits say how far it reaches
        return memory.finish_atomic(g, where.node(g, n.ATOMIC, data, 0, 0), operation, type)
    where = _Address(g, operands[1:], indexed, False)
    for start, size in _pieces(g, type.store_size):
        where.node(g, n.STORE, layout.piece_of(g, data, start, size), start, size)
    return n.NO_NODES


def _cache_bits(g: Lowering, policy: int) -> int:
    """Those that the target has."""
    positions = g.isa.flag_positions[MUBUF]
    return policy & sum([1 << bit for bit in range(5) if positions[bit] >= 0])


def _plain(type: Type) -> Type:
    if type.kind > types.VECTOR or type.bits == 0:
        raise SourceError("a buffer access moves one scalar or vector; a status result is not supported")
    return type


class _Address:
    """From the operands: resource, index if any, vector offset, scalar offset, cache policy."""

    def __init__(self, g: Lowering, operands: list[Value], indexed: bool, invariant: bool) -> None:
        policy = immediate(operands[-1])
        self.cache = _cache_bits(g, policy)
        self.access = Access(m.GLOBAL_MEMORY)
        self.access.root = root_of(g, operands[0])
        self.access.volatile = policy >= SIGN
        self.access.invariant = invariant
        offset = g.word(operands[-3])
        # The range check sees the sum of both offsets unwrapped, so the vector offset must not be negative.
        constant = added_constant(offset)
        if offset.op == n.CONST and offset.value < SIGN:
            self.access.offset, offset = offset.value, g.zero
        elif constant > 0 and (offset.op != n.ADD or offset.args[0].zeros & SIGN):
            self.access.offset, offset = constant, offset.args[0]
        resource = [g.uniform(word) for word in g.get(operands[0])]
        self.words = [offset, g.zero if invariant else g.uniform(g.word(operands[-2]))] + resource
        if indexed:
            self.words.append(g.word(operands[1]))

    def node(self, g: Lowering, op: int, data: list[Node], start: int, size: int) -> MemoryNode:
        access = self.access.copy()
        access.offset += start
        access.size = size
        node = g.memory(op, n.BUFFER_PATH, self.words, data, access)
        node.cache = self.cache
        if op == n.LOAD and g.target.generation >= 12 and self.cache & _HINT == _HINT:  # only stores have that hint
            node.cache ^= _HINT
        if access.volatile:
            node.flags |= n.KEEP
        return node


def _pieces(g: Lowering, size: int) -> list[tuple[int, int]]:
    pieces: list[tuple[int, int]] = []
    start = 0
    while start < size:
        left = min(16, size - start)
        step = 12 if 12 <= left < 16 and g.target.generation > 6 else 1 << (left.bit_length() - 1)
        pieces.append((start, step))
        start += step
    return pieces


def _formatted(g: Lowering, call: Instruction, is_typed: bool, indexed: bool) -> list[Node]:
    """The unit converts each element, by the format in the resource or else in the instruction."""
    operands = call.operands[:-1]
    format = immediate(operands.pop(-2)) & 127 if is_typed else 0
    stored = operands.pop(0) if call.type is types.VOID else None
    type = _plain(call.type if stored is None else stored.type)
    width = type.element.bits
    if (width != 32 and width != 16) or type.count > 4:
        raise SourceError("a formatted buffer access moves one to four elements of 16 or 32 bits")
    name = f"buffer_{'load' if stored is None else 'store'}_format_{'d16_' * (width == 16)}{'xyzw'[: type.count]}"
    opcode = g.isa.get("t" + name if is_typed else name)
    is_packed = not g.target.has("unpacked-d16-vmem")
    data = n.NO_NODES if stored is None else layout.pack(g, type, g.get(stored)) if is_packed else g.get(stored)
    node = _Address(g, operands, indexed, False).node(g, n.LOAD if stored is None else n.STORE, data, 0, 16)
    node.operation = opcode.name
    node.value = format
    if stored is not None:
        return n.NO_NODES
    words = g.split(node, opcode.dst_size)
    return layout.unpack(g, type, words) if is_packed else words


def _load(g: Lowering, type: Type, where: _Address) -> list[Node]:
    _plain(type)
    words: list[Node] = []
    for start, size in _pieces(g, type.store_size):
        layout.add_piece(g, words, where.node(g, n.LOAD, n.NO_NODES, start, size), start, size)
    return layout.unpack(g, type, words)


def global_load_to_lds(g: Lowering, call: Instruction) -> None:
    operands = call.operands
    if operands[0].type.addrspace > types.GLOBAL_SPACE:
        raise SourceError("loads to LDS through this kind of pointer are not supported")
    node = g.memory(n.STORE, n.GLOBAL_PATH, g.get(operands[0]), n.NO_NODES, Access(m.GLOBAL_MEMORY))
    node.cache = _cache_bits(g, immediate(operands[4]))
    _load_to_lds(g, call, node, immediate(operands[3]))


def _load_to_lds(g: Lowering, call: Instruction, node: MemoryNode, offset: int) -> None:
    """The node's one data word is the LDS address. The instruction's offset counts for both addresses."""
    g.block.nodes.pop()  # its operands must come first
    access = node.access
    if access.offset:
        node.args[0] = g.add(node.args[0], g.const(access.offset))
    node.args.append(g.uniform(g.word(call.operands[1])))
    g.block.nodes.append(node)
    node.operation = "lds"
    access.memory = m.GLOBAL_MEMORY | m.LDS_MEMORY
    access.root = None
    access.size = immediate(call.operands[2])
    access.asynchronous = ".async." in call.intrinsic()
    memory.read_metadata(g, call, access)
    access.offset = n.signed(offset)
