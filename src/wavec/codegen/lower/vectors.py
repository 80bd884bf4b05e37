"""Selects, and the instructions that only move elements around."""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import Node
from wavec.codegen.indexing import MOST_INDEXED, indexed_opcode
from wavec.codegen.lower import float_shortcuts, layout
from wavec.codegen.lower.state import Lowering
from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Instruction

_LEAST_READ_BY_INDEX: Final = 8  # dwords; among fewer, selects are as short
_LEAST_WRITTEN_BY_INDEX: Final = 5


def select(g: Lowering, instruction: Instruction) -> list[Node]:
    type = instruction.type
    conditions = g.get(instruction.operands[0])
    a, b = g.get(instruction.operands[1]), g.get(instruction.operands[2])
    if type is types.F32 and conditions[0].op == n.NATIVE and a[0] in conditions[0].args:
        extreme = float_shortcuts.extreme(g, instruction.flags, conditions[0], a[0], b[0])
        if extreme:
            return extreme
    if len(conditions) > 1:
        step = len(a) // len(conditions)
        return [_choose(g, type, conditions[index // step], word, b[index]) for index, word in enumerate(a)]
    if type.kind < types.VECTOR or type.element is types.I1:
        return [_choose(g, type, conditions[0], word, b[index]) for index, word in enumerate(a)]
    chosen = g.select_words(conditions[0], layout.to_registers(g, type, a), layout.to_registers(g, type, b))
    return layout.from_registers(g, type, chosen)


def _choose(g: Lowering, type: Type, condition: Node, a: Node, b: Node) -> Node:
    return g.choose(condition, a, b) if type.element is types.I1 else g.select(condition, a, b)


def extract_element(g: Lowering, instruction: Instruction) -> list[Node]:
    type = instruction.operands[0].type
    words = g.get(instruction.operands[0])
    index = g.unsigned_word(instruction.operands[1])
    step = len(words) // type.count
    if index.op == n.CONST:
        return words[step * index.value : step * (index.value + 1)] or [g.undef] * step
    width = type.element.bits
    if width == 8 or width == 16:
        per_word = 2 if width == 8 else 1
        dword = _pick(g, types.I32, [[word] for word in layout.pack(g, type, words)], g.lshr_by(index, per_word))
        return [g.shift(n.LSHR, dword[0], g.shl_by(index, 5 - per_word))]
    if width >= 32 and _suits_indexing(g, words, index, _LEAST_READ_BY_INDEX):
        return [_indexed(g, words, place, []) for place in _places(g, index, step, type.count)]
    return _pick(g, type, layout.elements(type, words), index)


def _suits_indexing(g: Lowering, words: list[Node], index: Node, least: int) -> bool:
    if index.vector or not least <= len(words) <= min(MOST_INDEXED, g.context.max_vgprs // 4):
        return False
    return 2 * sum([word.vector for word in words]) > len(words)


def _places(g: Lowering, index: Node, step: int, count: int) -> list[Node]:
    """Of an element's words. An index out of range gives poison, but must not reach other registers."""
    if index.zeros ^ n.WORD >= count:
        index = g.extreme(n.UMIN, index, g.const(count - 1))
    first = g.mul(index, g.const(step))
    return [g.add(first, g.const(word)) for word in range(step)]


def _indexed(g: Lowering, words: list[Node], place: Node, written: list[Node]) -> Node:
    return g.pure(n.NATIVE, words + [place] + written, 0, indexed_opcode(len(words), len(written) > 0))


def _pick(g: Lowering, type: Type, members: list[list[Node]], index: Node) -> list[Node]:
    """A tree of selects, one level for each bit of the index."""
    bit = 1
    while len(members) > 1:
        odd = g.is_set(g.mask(index, bit))
        members = [
            [_choose(g, type, odd, members[min(k + 1, len(members) - 1)][w], word) for w, word in enumerate(members[k])]
            for k in range(0, len(members), 2)
        ]
        bit *= 2
    return members[0]


def insert_element(g: Lowering, instruction: Instruction) -> list[Node]:
    type = instruction.type
    words, member = g.get(instruction.operands[0]), g.get(instruction.operands[1])
    index = g.unsigned_word(instruction.operands[2])
    step = len(member)
    if index.op == n.CONST:
        start = step * index.value
        return words[:start] + member + words[start + step :] if start < len(words) else words
    if type.element.bits >= 32 and _suits_indexing(g, words, index, _LEAST_WRITTEN_BY_INDEX):
        for at, place in enumerate(_places(g, index, step, type.count)):
            words = g.split(_indexed(g, words, place, [member[at]]), len(words))
        return words
    return [
        _choose(g, type, g.icmp(ops.EQ, index, g.const(at // step)), member[at % step], word)
        for at, word in enumerate(words)
    ]


def shuffle(g: Lowering, instruction: Instruction) -> list[Node]:
    both = g.get(instruction.operands[0]) + g.get(instruction.operands[1])
    step = layout.word_count(instruction.type.element)
    words: list[Node] = []
    for index in instruction.indices:
        for offset in range(step):
            words.append(both[index * step + offset] if index >= 0 else g.undef)
    return words


def extract_value(g: Lowering, instruction: Instruction) -> list[Node]:
    start = layout.member_start(instruction.operands[0].type, instruction.indices)
    return g.get(instruction.operands[0])[start : start + layout.word_count(instruction.type)]


def insert_value(g: Lowering, instruction: Instruction) -> list[Node]:
    words, member = g.get(instruction.operands[0]), g.get(instruction.operands[1])
    start = layout.member_start(instruction.type, instruction.indices)
    return words[:start] + member + words[start + len(member) :]
