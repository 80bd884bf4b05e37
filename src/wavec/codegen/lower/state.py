"""The nodes of the IR values lowered so far, and those of constants and globals."""

from __future__ import annotations

from wavec.analysis.access_types import AccessTypes
from wavec.analysis.uniformity import Uniformity
from wavec.codegen.context import FunctionContext
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import NO_NODES, WORD, Named, Node, NodeBlock
from wavec.codegen.graph.pairs import Pairs
from wavec.codegen.lower.layout import word_count
from wavec.errors import InternalError, SourceError
from wavec.ir import ops, types
from wavec.ir.values import (
    Constant,
    ConstantExpression,
    Function,
    GlobalValue,
    GlobalVariable,
    Instruction,
    Metadata,
    Value,
)


class CarriedPointer:
    """A pair of phis that moves by `step` in each trip. `key` and the scalar `origin` say where it starts."""

    def __init__(self, key: list[Node], origin: list[Node], step: list[Node], words: list[Node]) -> None:
        self.key = key
        self.origin = origin
        self.step = step
        self.words = words
        self.distances: set[Node] = set()  # the other origins that are reached from it, by their low words


class Lowering(Pairs):
    def __init__(self, context: FunctionContext, uniformity: Uniformity) -> None:
        super().__init__(context, uniformity.dominators, uniformity.value_count)
        self.uniformity = uniformity
        self.values: list[list[Node]] = [NO_NODES] * uniformity.value_count
        self.roots: list[Value | None] = [None] * uniformity.value_count  # what each pointer points into
        self.written: list[Value | None] = []  # the roots of the global memory that may have changed by now
        self.written_types = 0  # a bit for each class of the writes to it
        self.access_types = AccessTypes()
        self.has_divergent_loop = True in uniformity.flow.divergent_loop
        self.scope_bits: dict[Metadata, int] = {}  # a bit for each alias scope seen
        self.element_addresses: dict[int, list[Node]] = {}  # by element size, base and index; empty if only seen
        self.carried_pointers: dict[int, list[CarriedPointer]] = {}  # by loop header
        self.known_intrinsics: set[Function] = set()
        self._symbols: dict[GlobalValue, list[Node]] = {}

    def lower(self, instruction: Instruction) -> list[Node]:
        raise NotImplementedError

    def phi(self, block: NodeBlock, args: list[Node], vector: bool) -> Node:
        node = Node(n.PHI, args, block, self.count)
        node.position = self.position
        self.count += 1
        node.vector = vector
        block.phis.append(node)
        return node

    def seal(self) -> None:
        super().seal()
        self.values.clear()
        self.element_addresses.clear()

    def get(self, value: Value) -> list[Node]:
        """The value's nodes. The list is shared: do not change it."""
        if value.id < 0:
            return self._constant(value)
        words = self.values[value.id]
        if self.has_divergent_loop:
            for word in words:
                if word.block.uniform_until < self.block.index:
                    return [self._after_loop(each) for each in words]
        return words

    def word(self, value: Value) -> Node:
        if isinstance(value, Constant) and value.op == ops.CONST_INT and 1 < value.type.bits <= 32:
            return self.const(value.bits)
        return self.get(value)[0]

    def unsigned_word(self, value: Value) -> Node:
        """An integer of any width, cut or extended to 32 bits."""
        word = self.word(value)
        return self.as_word(word) if value.type is types.I1 else self.zero_extend(word, value.type.bits)

    def _after_loop(self, word: Node) -> Node:
        """Scalars and masks change under the lanes that have left a loop, so those keep a copy in a VGPR."""
        home = word.block
        if home.uniform_until >= self.block.index or word.op == n.ESCAPE:
            return word
        here, hoists = self.block, self.hoists
        self.block, self.hoists = home, False
        source = self.as_word(word) if word.condition else word
        kept = self.pure(n.ESCAPE, [source])
        kept.vector = True
        kept.zeros = source.zeros
        kept.signs = source.signs
        self.block, self.hoists = here, hoists
        return self.is_set(kept) if word.condition else kept

    def _constant(self, value: Value) -> list[Node]:
        type = value.type
        if isinstance(value, Constant):
            op = value.op
            if op == ops.CONST_INT or op == ops.CONST_FLOAT:
                if type is types.I1:
                    return [self.truth(value.bits != 0)]
                if type.bits <= 32:
                    return [self.const(value.bits)]
                if type.bits == 64:
                    return [self.const(value.bits & WORD), self.const(value.bits >> 32)]
                return self.const_words(value.bits, word_count(type))
            if op == ops.CONST_ZERO:
                return [self.zero] * word_count(type)
            if op == ops.UNDEF or op == ops.POISON:
                return [self.undef] * word_count(type)
            if op == ops.CONST_BYTES:
                return [self.const(byte) for byte in value.data]
            if value.elements is not None:
                words: list[Node] = []
                for element in value.elements:
                    words.extend(self.get(element))
                return words
        if isinstance(value, ConstantExpression):
            return self.lower(value.instruction)
        if isinstance(value, GlobalValue):
            return self.address_of(value)
        raise SourceError("this kind of constant is not supported in GPU code")

    def address_of(self, symbol: GlobalValue) -> list[Node]:
        space = symbol.type.addrspace
        if isinstance(symbol, GlobalVariable) and space == types.LDS_SPACE:
            if symbol not in self.context.lds_addresses:
                raise InternalError(f"@{symbol.name} has no place in LDS")
            return [self.const(self.context.lds_addresses[symbol])]
        if space == types.REGION_SPACE or space == types.PRIVATE_SPACE or space > types.CONSTANT_32BIT_SPACE:
            raise SourceError(f"@{symbol.name}: global variables in address space {space} are not supported")
        words = self._symbols.get(symbol)
        if words is None or not self.reaches(words[0], self.block):
            here = self.block
            while self.hoists and self.block.preheader is not None:
                self.block = self.block.preheader
            node: Named = self.named(n.SYMBOL, NO_NODES, symbol.name)
            self.block = here
            if isinstance(symbol, Function):
                node.defined = len(symbol.blocks) > 0
            else:
                node.defined = not isinstance(symbol, GlobalVariable) or symbol.initializer is not None
            words = self.split(node, 2)
            self._symbols[symbol] = words
        return words[: word_count(symbol.type)]

    def special(self, code: int, count: int) -> list[Node]:
        return [self.leaf(n.SPECIAL, code + index) for index in range(count)]


def immediate(value: Value) -> int:
    if not isinstance(value, Constant) or value.op != ops.CONST_INT:
        raise SourceError("this operand of the intrinsic must be a constant integer")
    return value.bits
