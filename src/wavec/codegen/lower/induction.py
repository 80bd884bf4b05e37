"""Addresses that move by the same amount each time round a loop become pointers that the loop carries.

One 64-bit addition then replaces a product, a sum, an extension and a shift.
"""

from __future__ import annotations

from typing import Final

from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.graph import any_vector
from wavec.codegen.graph.nodes import NO_NODES, Node, NodeBlock
from wavec.codegen.graph.pairs import constant_value, is_constant
from wavec.codegen.graph.sums import Sum, add_term, has_lane_offset
from wavec.codegen.lower import integers
from wavec.codegen.lower.state import CarriedPointer, Lowering
from wavec.ir import ops
from wavec.ir.values import Instruction, Value

_SEARCH_DEPTH: Final = 6
_MOST_POINTERS: Final = 4  # of each bank in one loop, as each holds two registers throughout
_MOST_DISTANCES: Final = 8  # from one pointer to the addresses that share it, which likewise hold two SGPRs


class _Line:
    """`scalar + vector + step * k` in trip k, each as a pair of words."""

    def __init__(self, scalar: list[Node], vector: list[Node], step: list[Node]) -> None:
        self.scalar = scalar
        self.vector = vector
        self.step = step


def carried_address(g: Lowering, base: list[Node], index: Value, size: int) -> Sum | None:
    """`base + index * size`, if the innermost loop moves it evenly and carrying it is cheaper than computing it."""
    header = g.blocks[g.uniformity.flow.loop_of[g.block.index]]
    if len(header.preds) != 2 or not _is_before(base, header):
        return None
    words = g.get(index)
    if _is_before(words, header) or (words[0].op == n.PHI and words[0].vector):
        return None
    line = _line(g, index, header, ops.NSW if index.type.bits < 64 else 0, 0)
    if line is None:
        return None
    line = _scaled(g, line, g.const_words(size, 2))
    if has_lane_offset(base):
        base, line.vector = base[0].args[:2], g.add64(line.vector, base[0].args[2:])
    constant = 0
    if is_constant(line.scalar):
        constant, line.scalar = constant_value(line.scalar), [g.zero, g.zero]
        constant -= (constant >> 63) << 64
    lane_offset = line.vector[1] is g.zero and not any_vector(base) and not any_vector(line.step)
    address = _pointer(g, header, base, [g.zero, g.zero] if lane_offset else line.vector, line)
    if not address:
        return None
    return Sum(g.add64(address, line.vector) if lane_offset else address, constant)


def _pointer(g: Lowering, header: NodeBlock, base: list[Node], lanes: list[Node], line: _Line) -> list[Node]:
    """Addresses that differ only by a scalar share one pointer."""
    key = base + lanes + line.step
    if not _is_before(key + line.scalar, header):
        return NO_NODES
    vector = any_vector(key)
    count = 0
    pointers = g.carried_pointers.setdefault(header.index, [])
    for known in pointers:
        if known.key == key:
            if known.origin == line.scalar:
                return known.words
            known.distances.add(line.scalar[0])
            if len(known.distances) > _MOST_DISTANCES:
                return NO_NODES
            return g.add64(known.words, g.sub64(line.scalar, known.origin))
        count += known.words[0].vector == vector
    if count >= _MOST_POINTERS:
        return NO_NODES
    start = add_term(g, g.add64(base, line.scalar), lanes)
    if not _is_before(start, header):
        return NO_NODES
    words = [g.phi(header, [word], vector) for word in start]
    words[0].zeros = (1 << min(n.trailing_zeros(start[0]), n.trailing_zeros(line.step[0]), 31)) - 1
    pointers.append(CarriedPointer(key, line.scalar, line.step, words))
    return words


def advance_pointers(g: Lowering, header: NodeBlock) -> list[Node]:
    """The next trip's words of the loop's pointers."""
    words: list[Node] = []
    for pointer in g.carried_pointers.get(header.index, []):
        words.extend(g.pure_pair(n.ADD64, pointer.words + pointer.step))
    return words


def _is_before(words: list[Node], header: NodeBlock) -> bool:
    return all(word.block.index < header.index for word in words)


def _scaled(g: Lowering, line: _Line, factor: list[Node]) -> _Line:
    return _Line(g.mul64(line.scalar, factor), g.mul64(line.vector, factor), g.mul64(line.step, factor))


def _line(g: Lowering, value: Value, header: NodeBlock, exact: int, depth: int) -> _Line | None:
    """`exact` is NSW under a sign extension and NUW under a zero extension: the flag that lets it distribute."""
    zero = [g.zero, g.zero]
    if not 1 < value.type.bits <= 64:
        return None
    if not isinstance(value, Instruction) or _is_outside(g, value, header) or _is_before(g.get(value), header):
        words = integers.resize(g, g.get(value), value.type.bits, 64, exact != ops.NUW)
        return _Line(zero, words, zero) if any_vector(words) else _Line(words, zero, zero)
    op = value.op
    if op == ops.PHI:
        return _counter(g, value, header, exact)
    if depth >= _SEARCH_DEPTH:
        return None
    if op == ops.SEXT or op == ops.ZEXT:
        if op == ops.SEXT and exact == ops.NUW:
            return None
        inner = ops.NSW if op == ops.SEXT or value.flags & ops.NNEG else ops.NUW
        return _line(g, value.operands[0], header, inner, depth + 1)
    if op == ops.OR and value.flags & ops.DISJOINT:
        op = ops.ADD
    elif (op != ops.ADD and op != ops.SUB and op != ops.MUL and op != ops.SHL) or int(value.flags) & exact != exact:
        return None
    a = _line(g, value.operands[0], header, exact, depth + 1)
    b = None if a is None else _line(g, value.operands[1], header, exact, depth + 1)
    if a is None or b is None:
        return None
    if op == ops.ADD:
        return _Line(g.add64(a.scalar, b.scalar), g.add64(a.vector, b.vector), g.add64(a.step, b.step))
    if op == ops.SUB:
        return _Line(g.sub64(a.scalar, b.scalar), g.sub64(a.vector, b.vector), g.sub64(a.step, b.step))
    if op == ops.MUL and b.step != zero:
        a, b = b, a
    if b.step != zero or b.vector != zero or (op == ops.SHL and not is_constant(b.scalar)):
        return None
    return _scaled(g, a, b.scalar if op == ops.MUL else g.const_words(1 << (b.scalar[0].value & 63), 2))


def _is_outside(g: Lowering, value: Instruction, header: NodeBlock) -> bool:
    return value.block is not None and g.uniformity.place[value.block.index] < header.index


def _counter(g: Lowering, phi: Instruction, header: NodeBlock, exact: int) -> _Line | None:
    if phi.block is not g.uniformity.blocks[header.index]:
        return None
    back = int(g.uniformity.place[phi.targets[0].index] < header.index)
    following = phi.operands[back]
    if not isinstance(following, Instruction) or following.op != ops.ADD or int(following.flags) & exact != exact:
        return None
    first, second = following.operands[0], following.operands[1]
    amount = second if first is phi else first
    if (first is not phi and second is not phi) or (
        isinstance(amount, Instruction) and not _is_outside(g, amount, header)
    ):
        return None
    start, step = _line(g, phi.operands[1 - back], header, exact, 0), _line(g, amount, header, exact, 0)
    if start is None or step is None:
        return None
    return _Line(start.scalar, start.vector, g.add64(step.scalar, step.vector))
