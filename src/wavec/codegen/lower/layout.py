"""How an IR value is spread over nodes, and how those are packed into the dwords that memory holds."""

from __future__ import annotations

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import Node
from wavec.codegen.graph.pairs import Pairs
from wavec.errors import SourceError
from wavec.ir import types
from wavec.ir.types import I1, Type

MAX_VALUE_WORDS = 1 << 14


def word_count(type: Type) -> int:
    """How many nodes hold a value of this type."""
    kind = type.kind
    if kind <= types.POINTER:
        return (type.bits + 31) >> 5
    if kind == types.VECTOR or kind == types.ARRAY:
        count = word_count(type.element) * type.count
    else:
        count = 0
        for field in type.fields:
            count += word_count(field)
    if count > MAX_VALUE_WORDS:
        raise SourceError(f"a value of more than {MAX_VALUE_WORDS} registers is not supported; keep it in memory")
    return count


def member_start(type: Type, indices: list[int]) -> int:
    start = 0
    for index in indices:
        if type.kind == types.STRUCT:
            for field in type.fields[:index]:
                start += word_count(field)
            type = type.fields[index]
        else:
            type = type.element
            start += index * word_count(type)
    return start


def leaves(type: Type) -> list[tuple[Type, int]]:
    """The scalars and vectors in a type, each with its offset in bytes."""
    if type.kind < types.ARRAY:
        return [] if type.kind == types.VOID_KIND else [(type, 0)]
    word_count(type)
    found: list[tuple[Type, int]] = []
    if type.kind == types.STRUCT:
        for index, field in enumerate(type.fields):
            found.extend([(leaf, type.offsets[index] + offset) for leaf, offset in leaves(field)])
    elif type.kind == types.ARRAY and type.element.size:
        inner = leaves(type.element)
        for index in range(type.count):
            found.extend([(leaf, index * type.element.size + offset) for leaf, offset in inner])
    return found


def elements(type: Type, words: list[Node]) -> list[list[Node]]:
    step = (type.element.bits + 31) >> 5
    return [words[start : start + step] for start in range(0, len(words), step)]


def pack(g: Pairs, type: Type, words: list[Node]) -> list[Node]:
    """The bits of a scalar or vector, as dwords. Bits past its end are undefined."""
    element = type.element
    width = element.bits
    if width & 31 == 0 or (type.count == 1 and width > 1):
        return words
    if width == 8 or width == 16:
        while width < 32:
            last = len(words) - 1
            words = [g.pack(words[k], words[k + 1], width) if k < last else words[k] for k in range(0, last + 1, 2)]
            width *= 2
        return words
    packed = [g.zero] * ((type.bits + 31) >> 5)
    start = 0
    for member in elements(type, words):
        for index, word in enumerate(member):
            size = min(32, width - 32 * index)
            word = g.as_word(word) if element is I1 else g.zero_extend(word, size)
            at, shift = start >> 5, start & 31
            packed[at] = g.or_(packed[at], g.shl_by(word, shift))
            if shift + size > 32:
                packed[at + 1] = g.lshr_by(word, 32 - shift)
            start += size
    return packed


def unpack(g: Pairs, type: Type, packed: list[Node]) -> list[Node]:
    element = type.element
    width = element.bits
    if width & 31 == 0 or (type.count == 1 and width > 1):
        return packed
    words: list[Node] = []
    for member in range(type.count):
        for offset in range(0, width, 32):
            word = bits_at(g, packed, member * width + offset, min(32, width - offset))
            words.append(g.is_set(g.mask(word, 1)) if element is I1 else word)
    return words


def bits_at(g: Pairs, packed: list[Node], start: int, size: int) -> Node:
    """A word whose low `size` bits are those from bit `start` on."""
    word = packed[start >> 5]
    shift = start & 31
    if shift + size > 32:
        return g.funnel_right(packed[(start >> 5) + 1], word, g.const(shift))
    while word.op == n.PACK and (shift >= word.value or shift + size <= word.value):
        width = word.value
        word = word.args[1] if shift >= width else word.args[0]
        shift &= width - 1
    return word if word.op == n.UNDEF else g.lshr_by(word, shift)


def to_registers(g: Pairs, type: Type, words: list[Node]) -> list[Node]:
    """The dwords that carry a value through a phi: small elements packed, conditions as 0 or 1."""
    if type.kind >= types.ARRAY:
        registers: list[Node] = []
        start = 0
        for leaf, _ in leaves(type):
            end = start + word_count(leaf)
            registers.extend(to_registers(g, leaf, words[start:end]))
            start = end
        return registers
    if type.element is I1:
        return [word if word.op == n.UNDEF else g.as_word(word) for word in words]
    return pack(g, type, words) if _packs_in_registers(type) else words


def from_registers(g: Pairs, type: Type, registers: list[Node]) -> list[Node]:
    if type.kind >= types.ARRAY:
        words: list[Node] = []
        start = 0
        for leaf, _ in leaves(type):
            end = start + register_count(leaf)
            words.extend(from_registers(g, leaf, registers[start:end]))
            start = end
        return words
    if type.element is I1:
        return [g.is_set(g.assume_below(register, 2)) for register in registers]
    return unpack(g, type, registers) if _packs_in_registers(type) else registers


def register_count(type: Type) -> int:
    if type.kind >= types.ARRAY:
        return sum([register_count(leaf) for leaf, _ in leaves(type)])
    return (type.bits + 31) >> 5 if _packs_in_registers(type) else word_count(type)


def _packs_in_registers(type: Type) -> bool:
    return type.element.bits == 16 or type.element.bits == 8


def piece_of(g: Pairs, words: list[Node], start: int, size: int) -> list[Node]:
    """What one access stores: `size` bytes of the words, from byte `start` on."""
    return words[start >> 2 : (start + size) >> 2] if size >= 4 else [bits_at(g, words, 8 * start, 8 * size)]


def add_piece(g: Pairs, words: list[Node], load: Node, start: int, size: int) -> None:
    """Extend the words by what one access loads: `size` bytes, from byte `start` on."""
    if size < 4:
        g.assume_below(load, 1 << 8 * size)
    if start & 3:
        words[-1] = g.or_(words[-1], g.shl_by(load, 8 * (start & 3)))
    else:
        words.extend(g.split(load, size >> 2))
