"""Making nodes: value numbering, and placement outside the loops that a node does not depend on."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32, i64

from wavec.codegen.context import FunctionContext
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import NO_NODES, NO_OPCODE, WORD, MemoryNode, Named, Node, NodeBlock
from wavec.codegen.machine import Access
from wavec.ir.cfg import Dominators
from wavec.isa import instruction as i
from wavec.isa.instruction import Opcode

_SMALL: Final = 65


class Graph:
    def __init__(self, context: FunctionContext, dominators: Dominators, size_hint: int) -> None:
        self.context = context
        self.isa = context.isa
        self.target = context.target
        self.dominators = dominators
        self.blocks: list[NodeBlock] = []
        self.entry = NodeBlock(0)
        self.block = self.entry
        self.position: i32 = -1
        self.count: i32 = 0
        self.visits: i32 = 0
        self.frame_size = 0
        self.has_calls = False
        self.has_whole_wave = False
        self.dynamic_stack = False
        self.packs_singles = self.isa.has("v_pk_fma_f32")
        self.pairable = 0  # float operations of a type that has packed instructions
        self.has_matrices = False
        self.hoists = context.options.opt_level > 0
        self.inputs: dict[int, Node] = {}
        self._wholes: list[Node] = []  # the nodes with several results
        self.products: dict[int, Node] = {}  # of two vector words, by their ids: a MUL or a wide product
        self._constants: dict[int, Node] = {}
        self._small_constants: list[Node | None] = [None] * _SMALL  # quicker to find
        self._hash_mask: i64 = (2 << size_hint.bit_length()) - 1
        self._table: list[Node | None] = [None] * (self._hash_mask + 1)
        self._oldest_reusable: i32 = 0
        self.zero = self.const(0)
        self.one = self.const(1)
        self.ones = self.const(WORD)
        self.undef = self.leaf(n.UNDEF, 0)

    def leaf(self, op: int, value: int) -> Node:
        node = Node(op, NO_NODES, self.entry, self.count)
        self.count += 1
        node.value = value
        return node

    def const(self, value: int) -> Node:
        is_small = 0 <= value < _SMALL
        node = self._small_constants[value] if is_small else self._constants.get(value)
        if node is None:
            node = self.leaf(n.CONST, value)
            node.zeros = value ^ WORD
            node.signs = 32 - (value ^ WORD if value >= n.SIGN else value).bit_length()
            if is_small:
                self._small_constants[value] = node
            else:
                self._constants[value] = node
        return node

    def const_words(self, value: int, count: int) -> list[Node]:
        return [self.const(value >> (32 * k) & WORD) for k in range(count)]

    def input(self, code: int) -> Node:
        """What the register holds when the function starts."""
        node = self.inputs.get(code)
        if node is None:
            node = self.leaf(n.INPUT, code)
            node.vector = code >= i.VGPR0
            self.inputs[code] = node
        return node

    def frame_address(self, offset: int) -> Node:
        if self.context.entry is not None:
            return self.const(offset)
        node = self.pure(n.FRAME, NO_NODES, offset)
        node.zeros = n.SIGN | ((offset | 16) & -(offset | 16)) - 1
        return node

    def seal(self) -> None:
        """Drop the tables that find nodes, so that each node lives only as long as its block and its users hold it."""
        self.forget()
        self._hash_mask = 0
        self._table = [None]

    def release(self) -> None:
        """Break the cycles, so that the memory is free for the next passes and not left to the collector."""
        for node in self._wholes:
            node.parts = NO_NODES
        for block in self.blocks:
            for phi in block.phis:
                phi.args = NO_NODES
            block.nodes = block.phis = NO_NODES
            block.preds.clear()
            block.succs.clear()
            block.condition = None

    def forget(self) -> None:
        """Reuse no node made so far, for a pass that adds nodes in the middle of finished blocks."""
        self._oldest_reusable = self.count
        self.hoists = False
        self.products.clear()

    def pure(self, op: i32, args: list[Node], value: int = 0, opcode: Opcode = NO_OPCODE, flags: i32 = 0) -> Node:
        """An operation with no effect. It is new if its id is `count - 1`."""
        key = i64(op) + i64(value & 0xFFFF) * 7
        latest: i32 = 0
        vector = False
        for arg in args:
            key = (key * 61 + i64(arg.id)) & 0xFFFFFF
            vector = vector or arg.vector
            if arg.block.index > latest:
                latest = arg.block.index
        block = self.block
        found = self._table[key & self._hash_mask]
        while found is not None and found.id >= self._oldest_reusable:
            if found.op == op and found.value == value and found.opcode is opcode and found.flags == flags:
                if _same_nodes(found.args, args) and self.reaches(found, block):
                    return found
            found = found.same_hash
        if self.hoists and not flags & n.CONVERGENT:
            while block.preheader is not None and block.preheader.index >= latest:
                block = block.preheader
        node = Node(op, args, block, self.count)
        self.count += 1
        node.value = value
        node.opcode = opcode
        node.flags = flags
        node.vector = vector
        node.position = self.position
        node.key = i32(key)
        if i64(self.count) > 4 * self._hash_mask:
            self._grow_table()
        self._enter(node)
        block.nodes.append(node)
        return node

    def _enter(self, node: Node) -> None:
        at = i64(node.key) & self._hash_mask
        first = self._table[at]
        node.same_hash = first if first is not None and first.id >= self._oldest_reusable else None
        self._table[at] = node

    def _grow_table(self) -> None:
        """One instruction on a long vector makes thousands of nodes."""
        entries: list[Node] = []
        for found in self._table:
            while found is not None:
                entries.append(found)
                found = found.same_hash
        self._hash_mask = 8 * self._hash_mask + 7
        self._table = [None] * (self._hash_mask + 1)
        for node in reversed(entries):  # each chain keeps its newest first
            self._enter(node)

    def reaches(self, node: Node, block: NodeBlock) -> bool:
        home = node.block
        if home is block:
            return True
        if node.flags & n.CONVERGENT or block.index > home.uniform_until:
            return False
        return self.dominators.dominates(home.source_index, block.source_index)

    def place(self, node: Node) -> None:
        self.count += 1
        node.position = self.position
        self.block.nodes.append(node)

    def effect(self, op: int, args: list[Node], value: int = 0) -> Node:
        node = Node(op, args, self.block, self.count)
        node.value = value
        self.place(node)
        return node

    def instruction(self, name: str, args: list[Node], immediate: int = 0) -> Node:
        """A machine instruction that keeps its place among all effects."""
        node = self.effect(n.EFFECT, args, immediate)
        node.opcode = self.isa.get(name)
        self.split(node, node.opcode.dst_size)
        return node

    def named(self, op: int, args: list[Node], name: str) -> Named:
        node = Named(op, args, self.block, self.count)
        node.name = name
        self.place(node)
        return node

    def memory(self, op: int, path: int, address: list[Node], data: list[Node], access: Access) -> MemoryNode:
        node = MemoryNode(op, address + data, self.block, self.count, access)
        node.path = path
        node.address_words = len(address)
        node.vector = path != n.SCALAR_PATH
        self.place(node)
        return node

    def split(self, node: Node, count: int) -> list[Node]:
        """The node's `count` results."""
        if count > 1 and not node.parts:
            parts = [node]
            whole = [node]
            for index in range(1, count):
                part = Node(n.PART, whole, node.block, self.count)
                self.count += 1
                part.value = index
                part.vector = node.vector
                parts.append(part)
            node.parts = parts
            self._wholes.append(node)
        return node.words()

    def make_second_result(self, whole: Node, node: Node) -> None:
        node.op, node.opcode, node.flags, node.value, node.args = n.PART, NO_OPCODE, 0, 1, [whole]
        whole.parts = [whole, node]
        self._wholes.append(whole)

    def native(self, name: str, args: list[Node], flags: int = 0, control: int = 0) -> Node:
        """A machine instruction with no effect. `args` has the words of all its sources."""
        opcode = self.isa.get(name)
        node = self.pure(n.NATIVE, args, control, opcode, flags)
        if node.id == self.count - 1:
            node.condition = opcode.format == i.VOPC
            if node.condition:
                node.vector = True
            elif opcode.format >= i.VOP1:
                node.vector = opcode.flags & i.SCALAR_DST == 0
                if opcode.flags & i.MATRIX:
                    self.has_matrices = True
                elif len(args) > 1 and (opcode.dst_type == i.F16 or (opcode.dst_type == i.F32 and self.packs_singles)):
                    self.pairable += 1
            if not node.condition and (opcode.dst_size > 1 or opcode.dst2_size):
                parts = self.split(node, opcode.dst_size + (1 if opcode.dst2_size else 0))
                parts[-1].condition = opcode.dst2_size > 0
        return node

    def either_unit(self, vector_name: str, scalar_name: str, args: list[Node]) -> Node:
        """The scalar instruction if there is one and all sources are scalar."""
        if any_vector(args) or not self.isa.has(scalar_name):
            return self.native(vector_name, args)
        return self.native(scalar_name, args)


def any_vector(args: list[Node]) -> bool:
    return any(arg.vector for arg in args)


def _same_nodes(a: list[Node], b: list[Node]) -> bool:
    if len(a) != len(b):
        return False
    return all(node is b[index] for index, node in enumerate(a))
