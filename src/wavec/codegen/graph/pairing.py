"""Joins two like float operations into one packed instruction, where that needs no moves.

It follows Larsen and Amarasinghe's superword parallelism (2000), but only upward: from the words that a store or a
packed operand wants side by side, to what computes them. One backward walk does it. The earlier node of a pair moves
down to the later, which is safe once all its users in the block have been passed.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import SIGN, MemoryNode, Node, NodeBlock, low_bits, shift_of
from wavec.codegen.graph.words import Words
from wavec.isa import instruction as i

_PACKED: Final = {
    f"v_{stem}": f"v_pk_{stem}" for stem in "add_f32 mul_f32 fma_f32 add_f16 mul_f16 fma_f16 min_f16 max_f16".split()
}
_MOST_UNPACKED: Final = 8  # steps that a pair is followed through operations with no packed form
_IMMOVABLE: Final = n.CONVERGENT | n.IN_WHOLE_WAVE | n.AS_GIVEN


class _Pair:
    def __init__(self, low: Node, high: Node, distance: int) -> None:
        self.low = low
        self.high = high
        self.distance = distance  # from the nearest user that needs both in one operand
        self.open = True  # the walk has reached neither
        self.packs: list[Node] = []


def pair_floats(g: Words) -> bool:
    """Needs use counts. True if they must be made again."""
    pairer = _Pairer(g)
    for block in reversed(g.blocks):
        pairer.run(block)
    return pairer.joined_halves


def _unsigned(node: Node, sign: int) -> Node:
    return node.args[0] if n.is_negation(node, sign) else node


def _register_of(half: Node) -> Node:
    half = low_bits(half, 0xFFFF)
    return half.args[0] if shift_of(half, 0xFFFF) == 16 else half


def _is_free_operand(node: Node) -> bool:
    """One that a plain instruction would absorb and a packed one cannot."""
    if node.op == n.NATIVE:
        return node.uses == 1 and node.opcode.name == "v_cvt_f32_f16"
    return node.op == n.DPP_MOVE or (node.op == n.AND and node.args[1].is_const(SIGN - 1))


class _Pairer:
    def __init__(self, g: Words) -> None:
        self.g = g
        self.pairs: list[_Pair | None] = [None] * g.count
        self.waiting = [0] * g.count  # users in the block that the walk has not passed; -1 once it is placed
        self.kept: list[Node] = []  # backwards
        self.stored = g.zero  # the word of the last store of one word that the walk passed
        self.counted = False
        self.joined_halves = False

    def run(self, block: NodeBlock) -> None:
        g = self.g
        nodes = block.nodes
        self.kept = []
        self.counted = False
        g.block = block
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            if node.visit != g.visits or self.waiting[node.id] < 0:
                continue
            self.waiting[node.id] = -1
            pair = self.pairs[node.id]
            if pair is not None and pair.open:
                pair.open = False
                if self._brings_together(pair, nodes, index):
                    self._join(pair)
                    continue
            self._pass(node)
            self.kept.append(node)
            if node.op == n.PACK and node.value == 16:
                self._want_halves(node)
            elif g.packs_singles and node.op >= n.NATIVE:
                self._want_operands(node)
        self.kept.reverse()
        block.nodes = self.kept

    def _pass(self, node: Node) -> None:
        if self.counted:
            for arg in node.args:
                if arg.block is node.block and arg.op >= n.ADD:
                    self.waiting[arg.id] -= 1

    def _want_operands(self, node: Node) -> None:
        start = end = len(node.args) - (1 if node.flags & n.GUARDED else 0)
        if node.op == n.NATIVE and node.opcode.dst_type == i.PACKED_F32:
            start = 0
        elif node.op == n.NATIVE and node.opcode.name == "v_add_f32":
            self._want_terms(node)
        elif node.op == n.STORE and isinstance(node, MemoryNode):
            if node.second_offset == n.NO_SECOND or node.access.size == 16:
                start = node.address_words
            if end == node.address_words + 1:
                self._want_alike(node.args[end - 1], self.stored)
                self.stored = node.args[end - 1]
        for at in range(start, end - 1, 2):
            low, high = node.args[at], node.args[at + 1]
            self._want(_unsigned(low, SIGN), _unsigned(high, SIGN), 0)
            if low.op == n.XOR:
                self._want(low, high, 0)

    def _want_terms(self, total: Node) -> None:
        """The last two of a sum of many."""
        rest, last = total.args[0], total.args[1]
        if last.opcode is total.opcode:
            rest, last = last, rest
        if rest.opcode is total.opcode:
            rest = rest.args[1] if rest.args[1].opcode is last.opcode else rest.args[0]
        self._want_alike(rest, last)

    def _want_alike(self, low: Node, high: Node) -> None:
        """Nothing needs these side by side, but what they come from may pack."""
        if low.op == high.op and low.opcode is high.opcode and low.block is high.block:
            self._want(low, high, 1)

    def _want_halves(self, pack: Node) -> None:
        low, high = _unsigned(pack.args[0], 0x8000), _unsigned(pack.args[1], 0x8000)
        if low.opcode.dst_type == i.F16 and self._can_pair(low, high):
            self._want(low, high, 0)
            pair = self.pairs[low.id]
            if pair is not None and low is pack.args[0] and high is pack.args[1]:
                pair.packs.append(pack)
        elif self.g.packs_singles:
            self._want_alike(low, high)

    def _can_pair(self, low: Node, high: Node) -> bool:
        if low is high or not (low.vector and high.vector):
            return False
        if n.is_in_tuple(low) or n.is_in_tuple(high) or max(low.id, high.id) >= len(self.pairs):
            return False
        pair = self.pairs[low.id]
        return self.pairs[high.id] is pair and (pair is None or pair.low is low)

    def _want(self, low: Node, high: Node, distance: int) -> None:
        if self._can_pair(low, high) and self.pairs[low.id] is None:
            self.pairs[low.id] = self.pairs[high.id] = _Pair(low, high, distance)
            if low.op == n.PHI and high.op == n.PHI and low.block is high.block:
                for at, arg in enumerate(low.args):
                    if arg.op != n.PHI:
                        self._want(arg, high.args[at], distance)

    def _brings_together(self, pair: _Pair, nodes: list[Node], index: int) -> bool:
        low, high = pair.low, pair.high
        if low.op != high.op or low.opcode is not high.opcode or low.value != high.value or low.block is not high.block:
            return False
        if not n.ADD <= low.op <= n.NATIVE or (low.flags | high.flags) & _IMMOVABLE or pair.distance > _MOST_UNPACKED:
            return False
        if low.parts or low.op == n.PACK or (low.flags ^ high.flags) & n.CLAMP:
            return False
        if not self.counted:
            self.counted = True
            for node in nodes[: index + 1]:
                if node.visit == self.g.visits:
                    for arg in node.args:
                        if arg.block is node.block and arg.op >= n.ADD:
                            self.waiting[arg.id] += 1
        earlier = high if nodes[index] is low else low
        return self.waiting[earlier.id] == 0

    def _join(self, pair: _Pair) -> None:
        low, high = pair.low, pair.high
        self._pass(low)
        self._pass(high)
        self.waiting[low.id] = self.waiting[high.id] = -1
        packed = self.g.isa.find(_PACKED.get(low.opcode.name, ""))
        if packed is not None and low.opcode.dst_type == i.F32 and self._singles_fit(low, high):
            low.args = [side.args[at] for at in range(len(low.args)) for side in (low, high)]
            low.opcode = packed
            self.g.make_second_result(low, high)
            self.kept.append(low)
            self._want_operands(low)
        elif packed is not None and low.opcode.dst_type == i.F16 and self._halves_fit(pair):
            self._join_halves(pair, packed)
        else:
            self.kept += [high, low]
            for at, arg in enumerate(low.args):
                self._want(arg, high.args[at], pair.distance + 1)

    def _singles_fit(self, low: Node, high: Node) -> bool:
        for at, arg in enumerate(low.args):
            a, b = _unsigned(arg, SIGN), _unsigned(high.args[at], SIGN)
            if not (a is b or n.are_neighbours(a, b) or n.are_neighbours(b, a) or self._can_pair(a, b)):
                return False
            if _is_free_operand(a) or _is_free_operand(b):
                return False
        return True

    def _halves_fit(self, pair: _Pair) -> bool:
        """The result can pay for packing one operand, if it had to be packed itself."""
        spare = 1 if pair.distance == 0 else 0
        for at, arg in enumerate(pair.low.args):
            a, b = _unsigned(arg, 0x8000), _unsigned(pair.high.args[at], 0x8000)
            if _register_of(a) is not _register_of(b):
                if not self._can_pair(a, b) or a.op == n.AND:
                    return False
                if a.opcode is not b.opcode or a.opcode.name not in _PACKED:
                    spare -= 1
        return spare >= 0

    def _join_halves(self, pair: _Pair, packed: i.Opcode) -> None:
        g = self.g
        low, high = pair.low, pair.high
        self.joined_halves = True
        g.forget()
        g.position = low.position
        made: list[Node] = []
        low.block.nodes = made
        low.args = [g.pack(arg, high.args[at], 16) for at, arg in enumerate(low.args)]
        low.opcode = packed
        high.op, high.opcode, high.flags, high.args = n.LSHR, n.NO_OPCODE, 0, [low, g.const(16)]
        for pack in pair.packs:
            pack.replacement = low
        self.kept += [high, low]
        for node in reversed(made):
            self.kept.append(node)
            if node.op == n.PACK:
                self._want_halves(node)
