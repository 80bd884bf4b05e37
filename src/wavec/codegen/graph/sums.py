"""Addresses as sums, arranged as the addressing modes want them: (uniform base + lane offset) + constant."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import CONST, WORD, Node, is_pair, signed
from wavec.codegen.graph.pairs import Pairs


class Sum:
    """`words` + `constant`."""

    def __init__(self, words: list[Node], constant: int) -> None:
        self.words = words
        self.constant = constant


def added_constant(word: Node) -> int:
    """c, if the word is `args[0] + c`; else 0."""
    op = word.op
    if (op == n.ADD or op == n.OR or op == n.XOR) and word.args[1].op == CONST:
        constant = word.args[1].value
        if op == n.ADD or constant & word.args[0].zeros == constant:
            return signed(constant)
    return 0


def regrouped_sum(g: Pairs, a: Node, b: Node) -> Node | None:
    """`(lane + 3) + counter` as `(lane + counter) + 3`, so that a loop keeps one register for all such sums."""
    preheader = g.block.preheader
    if preheader is None or not g.hoists or not g.isa.has("v_add3_u32"):
        return None
    if a.block.index > preheader.index:
        a, b = b, a
    constant = added_constant(a) if a.vector and a.block.index <= preheader.index < b.block.index else 0
    return g.add(g.add(a.args[0], b), g.const(constant & WORD)) if constant else None


def split_address(g: Pairs, address: list[Node]) -> Sum:
    low = address[0]
    if len(address) == 1:
        if low.op == CONST:
            return Sum([g.zero], signed(low.value))
        constant = added_constant(low)
        return Sum(low.args[:1] if constant else address, constant)
    if is_pair(low, address[1], n.ADD64) and low.args[2].op == CONST and low.args[3].op == CONST:
        return Sum(low.args[:2], low.args[2].value + (signed(low.args[3].value) << 32))
    constant = added_constant(low)
    if constant > 0 and (constant & low.args[0].zeros == constant or (low.args[0].zeros ^ WORD) + constant <= WORD):
        return Sum([low.args[0], address[1]], constant)  # a sum that needed no carry
    return Sum(address, 0)


def add_to(g: Pairs, a: list[Node], b: list[Node]) -> list[Node]:
    return [g.add(a[0], b[0])] if len(a) == 1 else g.add64(a, b)


def offset_address(g: Pairs, address: list[Node], offset: int) -> list[Node]:
    return add_to(g, address, g.const_words(offset, len(address))) if offset else address


def has_lane_offset(address: list[Node]) -> bool:
    """Whether it is the sum of a scalar pair and one unsigned vector word, in that order."""
    low = address[0]
    if len(address) != 2 or not is_pair(low, address[1], n.ADD64) or not low.vector:
        return False
    return low.args[3].is_const(0) and not (low.args[0].vector or low.args[1].vector)


def add_term(g: Pairs, base: list[Node], term: list[Node]) -> list[Node]:
    """`base + term`, kept as a scalar pair plus one vector word where it can be."""
    if has_lane_offset(base):
        parts = base[0].args
        if not (term[0].vector or term[1].vector):
            return g.add64(g.add64(parts[:2], term), parts[2:])
        if term[1] is g.zero and (term[0].zeros ^ WORD) + (parts[2].zeros ^ WORD) <= WORD:
            return g.add64(parts[:2], [g.add(parts[2], term[0]), g.zero])
    return add_to(g, base, term)
