"""getelementptr, with the constant parts of its indices split off; and the objects that pointers point into."""

from __future__ import annotations

from typing import Final

from wavec.analysis.addresses import gep_offset
from wavec.codegen.graph import nodes as n
from wavec.codegen.graph.nodes import SIGN, WORD, Node
from wavec.codegen.graph.pairs import Pairs, constant_value, is_constant
from wavec.codegen.graph.sums import Sum, add_term, added_constant, offset_address, split_address
from wavec.codegen.lower import integers
from wavec.codegen.lower.induction import carried_address
from wavec.codegen.lower.layout import elements
from wavec.codegen.lower.state import Lowering
from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.values import Argument, Constant, ConstantExpression, GlobalVariable, Instruction, Value

_SEARCH_DEPTH: Final = 5


def element_address(g: Lowering, gep: Instruction) -> list[Node]:
    space = gep.type.element.addrspace
    if space >= types.BUFFER_FAT_SPACE and space <= types.BUFFER_STRIDED_SPACE:
        raise SourceError(f"pointer arithmetic in address space {space} is not supported")
    if gep.type.kind != types.VECTOR:
        return _one_address(g, gep, -1)
    words: list[Node] = []
    for lane in range(gep.type.count):
        words.extend(_one_address(g, gep, lane))
    return words


def _member(g: Lowering, value: Value, lane: int) -> list[Node]:
    return elements(value.type, g.get(value))[lane] if value.type.kind == types.VECTOR else g.get(value)


def _one_address(g: Lowering, gep: Instruction, lane: int) -> list[Node]:
    operands = gep.operands
    start = split_address(g, _member(g, operands[0], lane))
    address, constant = start.words, start.constant
    count = len(address)
    type = gep.source_type
    for position in range(1, len(operands)):
        index = operands[position]
        if position > 1:
            if type.kind == types.STRUCT:
                field = _member(g, index, lane)[0].value
                constant += type.offsets[field]
                type = type.fields[field]
                continue
            type = type.element
        if isinstance(index, Constant) and index.op == ops.CONST_INT:
            constant += index.signed() * type.size
            continue
        if count == 2 and lane < 0 and g.block.preheader is not None and g.hoists:
            carried = carried_address(g, address, index, type.size)
            if carried is not None:
                address = carried.words
                constant += carried.constant
                continue
        if count == 2 and index.id >= 0 and lane < 0 and not address[0].vector and g.isa.has("v_lshl_add_u64"):
            stepped = _step_from_earlier(g, address, index, type.size)
            if stepped:
                address = stepped
                continue
        if index.type.kind == types.VECTOR:
            term = Sum(_extended(g, _member(g, index, lane), index.type.element.bits, count, True), 0)
        else:
            term = _index(g, index, count, ops.NSW if index.type.bits < 32 * count else 0, 0)
        if is_constant(term.words):
            constant += (constant_value(term.words) + term.constant) * type.size
        else:
            constant += term.constant * type.size
            address = add_term(g, address, integers.mul(g, term.words, g.const_words(type.size, count), 32 * count))
    return offset_address(g, address, constant)


def _step_from_earlier(g: Lowering, base: list[Node], index: Value, size: int) -> list[Node]:
    """base[lane + uniform] as &base[lane] + uniform, from the second time that `base` is indexed by `lane`.

    Only a shift-and-add gains by it: a multiply-add takes the index as it is.
    """
    if isinstance(index, Instruction) and (index.op == ops.SEXT or (index.op == ops.ZEXT and index.flags & ops.NNEG)):
        index = index.operands[0]
    if index.type is not types.I32:
        return n.NO_NODES
    word = g.word(index)
    if not word.vector or word.zeros & SIGN:  # else an addressing mode may take it
        return n.NO_NODES
    key = (size << 32 | int(base[0].id)) << 64 | int(base[1].id) << 32
    g.element_addresses.setdefault(key | int(word.id), n.NO_NODES)
    if not isinstance(index, Instruction) or index.op != ops.ADD or not index.flags & ops.NSW:
        return n.NO_NODES
    lane, step = g.word(index.operands[0]), g.word(index.operands[1])
    if step.vector:
        lane, step = step, lane
    if step.vector or step.op == n.CONST or lane.zeros & SIGN:
        return n.NO_NODES
    start = g.element_addresses.get(key | int(lane.id))
    if start is None:
        g.element_addresses[key | int(lane.id)] = n.NO_NODES
        return n.NO_NODES
    factor = g.const_words(size, 2)
    if not start or not g.reaches(start[0], g.block):
        start = g.add64(base, g.mul64(_extended(g, [lane], 32, 2, True), factor))
    address = g.add64(start, g.mul64(_extended(g, [step], 32, 2, True), factor))
    g.element_addresses[key | int(word.id)] = address
    return address


def _extended(g: Pairs, words: list[Node], width: int, count: int, is_signed: bool) -> list[Node]:
    return integers.resize(g, [g.as_word(words[0])] if width == 1 else words, width, 32 * count, is_signed)


def _index(g: Lowering, value: Value, count: int, extension: int, depth: int) -> Sum:
    """An index at the pointer's width, with its constant part split off.

    `extension` is NSW under a sign extension and NUW under a zero extension: the flag that lets it distribute.
    """
    if isinstance(value, Instruction) and depth < _SEARCH_DEPTH:
        op = value.op
        first = value.operands[0] if value.operands else value
        if op == ops.SEXT or op == ops.ZEXT:
            inner = ops.NSW if op == ops.SEXT else ops.NUW
            if first.type.bits >= 32 * count:
                return _index(g, first, count, 0, depth + 1)
            if op == ops.ZEXT and value.flags & ops.NNEG and isinstance(first, Instruction):
                if first.op == ops.ADD and first.flags & (ops.NSW | ops.NUW) == ops.NSW:
                    inner = ops.NSW
            if op == ops.ZEXT or extension != ops.NUW:
                found = _index(g, first, count, inner, depth + 1)
                if found.constant:
                    return found
        elif (op == ops.OR and value.flags & ops.DISJOINT) or (
            (op == ops.ADD or op == ops.SHL or op == ops.MUL) and int(value.flags) & extension == extension
        ):
            found = _split_operation(g, value, count, extension, depth + 1)
            if found.constant:
                return found
    words = g.get(value)
    width = value.type.bits
    constant = added_constant(words[0]) if width >= 32 else 0
    if constant and (count == 1 or (constant > 0 and (words[0].args[0].zeros ^ WORD) + constant < SIGN)):
        return Sum(_extended(g, words[0].args[:1] + words[1:], width, count, extension != ops.NUW), constant)
    return Sum(_extended(g, words, width, count, extension != ops.NUW), 0)


def _split_operation(g: Lowering, value: Instruction, count: int, extension: int, depth: int) -> Sum:
    op = value.op
    second = value.operands[1]
    if isinstance(second, Constant) and second.op == ops.CONST_INT:
        left = _index(g, value.operands[0], count, extension, depth)
        number = second.bits if extension == ops.NUW else second.signed()
        if op == ops.ADD or op == ops.OR:
            return Sum(left.words, left.constant + number)
        if left.constant:
            factor = 1 << min(second.bits, 64) if op == ops.SHL else number
            return Sum(integers.mul(g, left.words, g.const_words(factor, count), 32 * count), left.constant * factor)
    elif extension == 0 and (op == ops.ADD or op == ops.OR):
        left = _index(g, value.operands[0], count, 0, depth + 1)
        right = _index(g, second, count, 0, depth + 1)
        if left.constant or right.constant:
            return Sum(integers.add(g, left.words, right.words), left.constant + right.constant)
    return Sum(n.NO_NODES, 0)


def inbounds_constant(pointer: Value) -> int:
    """How many bytes the last steps to this pointer add without leaving the object."""
    total = 0
    for _ in range(_SEARCH_DEPTH):
        if not (isinstance(pointer, Instruction) and pointer.op == ops.GETELEMENTPTR and pointer.flags & ops.INBOUNDS):
            break
        scaled: list[tuple[Value, int]] = []
        constant = gep_offset(pointer, scaled)
        if scaled:
            break
        total += constant
        pointer = pointer.operands[0]
    return total


def root_of(g: Lowering, pointer: Value) -> Value | None:
    """The object that a pointer points into; different roots never overlap. None if it may be any.

    The function itself stands for all memory that its plain arguments and other code can reach.
    """
    while isinstance(pointer, ConstantExpression) and pointer.instruction.op != ops.INTTOPTR:
        pointer = pointer.instruction.operands[0]
    if isinstance(pointer, GlobalVariable):
        is_own = pointer.type.addrspace == types.LDS_SPACE and pointer.value_type.size > 0
        return pointer if is_own or pointer.constant else g.context.function
    if isinstance(pointer, Argument):
        if "noalias" in pointer.attributes.keywords:
            return pointer
        space = pointer.type.element.addrspace
        return None if space == types.LDS_SPACE or space == types.FLAT_SPACE else g.context.function
    return g.roots[pointer.id] if pointer.id >= 0 else None


def find_roots(g: Lowering) -> None:
    """Fill `g.roots`. A loop's phi is assumed to keep its first root; if one does not, no phi is trusted."""
    for trusting in (True, False):
        phis: list[Instruction] = []
        for block in g.uniformity.blocks:
            for instruction in block.instructions:
                if instruction.type.kind != types.POINTER:
                    continue
                op = instruction.op
                root: Value | None = None
                if op == ops.GETELEMENTPTR or op == ops.ADDRSPACECAST or op == ops.BITCAST:
                    root = root_of(g, instruction.operands[0])
                elif op == ops.ALLOCA:
                    root = instruction
                elif op == ops.CALL and instruction.intrinsic() == "amdgcn.make.buffer.rsrc":
                    root = root_of(g, instruction.operands[0])
                elif op == ops.PHI and trusting:
                    root = _first_root(g, instruction, g.uniformity.place[block.index])
                    phis.append(instruction)
                g.roots[instruction.id] = root
        if all(_keeps_root(g, phi) for phi in phis):
            return


def _first_root(g: Lowering, phi: Instruction, place: int) -> Value | None:
    roots = [
        root_of(g, operand)
        for index, operand in enumerate(phi.operands)
        if g.uniformity.place[phi.targets[index].index] < place
    ]
    return roots[0] if all(root is roots[0] for root in roots) else None


def _keeps_root(g: Lowering, phi: Instruction) -> bool:
    root = g.roots[phi.id]
    return root is None or all(root_of(g, operand) is root for operand in phi.operands)
