"""Folds and shares integer arithmetic, folds loads of constants, and removes dead code.

The code generator does the same more thoroughly. This much is needed earlier, to count trips and compare addresses.
"""

from __future__ import annotations

from mypy_extensions import i32

from wavec.ir import ops, types
from wavec.ir.builder import int_constant
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.predicates import holds, swapped_predicate
from wavec.ir.types import Type
from wavec.ir.values import Constant, Function, Instruction, Value, as_signed, constant_integer, resolve
from wavec.passes.constant_loads import loaded_constant
from wavec.passes.edges import only_value


def compare(predicate: int, a: int, b: int, width: int) -> bool:
    return (
        holds(predicate, as_signed(a, width), as_signed(b, width)) if predicate >= ops.SGT else holds(predicate, a, b)
    )


def evaluate(op: int, a: int, b: int, width: int) -> int:
    """An integer operator on unsigned bit patterns; -1 where it has no defined result."""
    if (ops.UDIV <= op <= ops.SREM and b == 0) or (ops.SHL <= op <= ops.ASHR and b >= width):
        return -1
    if op == ops.SDIV or op == ops.SREM or op == ops.ASHR:
        a, b = as_signed(a, width), as_signed(b, width)
    if op <= ops.MUL:
        result = a + b if op == ops.ADD else a - b if op == ops.SUB else a * b
    elif op <= ops.SREM:
        quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
        result = quotient if op <= ops.SDIV else a - quotient * b
    elif op <= ops.ASHR:
        result = a << b if op == ops.SHL else a >> b
    else:
        result = a & b if op == ops.AND else a | b if op == ops.OR else a ^ b
    return result & ((1 << width) - 1)


def fold_constants(function: Function) -> None:
    """All blocks must be reachable."""
    function.number()
    folder = _Folder(Dominators(successor_lists(function)))
    for node in folder.dominators.order:
        for instruction in function.blocks[node].instructions:
            operands = instruction.operands
            for place, value in enumerate(operands):
                if value.replacement is not None:
                    operands[place] = resolve(value)
            if instruction.op == ops.PHI:
                instruction.replacement = only_value(instruction)
            elif instruction.op == ops.SELECT and isinstance(operands[0], Constant):
                if operands[0].op == ops.CONST_INT:
                    instruction.replacement = operands[1 if operands[0].bits else 2]
            elif instruction.op == ops.LOAD:
                instruction.replacement = loaded_constant(instruction)
            elif instruction.type.kind == types.INTEGER:
                instruction.replacement = folder.simplified(instruction, node)
    function.apply_replacements()
    remove_dead_code(function)


class _Folder:
    def __init__(self, dominators: Dominators) -> None:
        self.dominators = dominators
        self.known: dict[tuple[int, Value, Value | Type | int], Instruction] = {}

    def simplified(self, instruction: Instruction, node: int) -> Value | None:
        op = instruction.op
        if op == ops.ICMP:
            return _fold_comparison(instruction)
        if ops.ADD <= op <= ops.XOR:
            simpler = _fold_binary(instruction)
            right = instruction.operands[1]
            detail: Value | Type | int = (
                right.bits if isinstance(right, Constant) and right.op == ops.CONST_INT else right
            )
        elif ops.TRUNC <= op <= ops.SEXT:
            simpler = _fold_cast(instruction)
            detail = instruction.type
        else:
            return None
        if simpler is not None:
            return simpler
        key = (instruction.op, instruction.operands[0], detail)
        earlier = self.known.get(key)
        if earlier is not None and earlier.block is not None and self.dominators.dominates(earlier.block.index, node):
            earlier.flags &= instruction.flags
            return earlier
        self.known[key] = instruction
        return None


def _fold_comparison(test: Instruction) -> Value | None:
    left, right = test.operands[0], test.operands[1]
    a, b = constant_integer(left), constant_integer(right)
    if a >= 0 and b >= 0:
        return int_constant(test.type, int(compare(test.predicate, a, b, left.type.bits)))
    if a >= 0:
        test.operands = [right, left]
        test.predicate = swapped_predicate(test.predicate)
    return None


def _fold_cast(cast: Instruction) -> Value | None:
    source = cast.operands[0]
    number = constant_integer(source)
    if number >= 0:
        return int_constant(cast.type, as_signed(number, source.type.bits) if cast.op == ops.SEXT else number)
    if cast.op == ops.TRUNC and isinstance(source, Instruction) and (source.op == ops.ZEXT or source.op == ops.SEXT):
        return source.operands[0] if source.operands[0].type is cast.type else None
    return None


def _fold_binary(instruction: Instruction) -> Value | None:
    """What cannot be folded gets its constant on the right, and adds it rather than subtracts it."""
    op = instruction.op
    type = instruction.type
    operands = instruction.operands
    first, number = constant_integer(operands[0]), constant_integer(operands[1])
    if first >= 0 and number >= 0:
        result = evaluate(op, first, number, type.bits)
        return None if result < 0 else int_constant(type, result)
    if first >= 0 and (op == ops.ADD or op == ops.MUL or op >= ops.AND):
        operands.reverse()
        number = first
    left = operands[0]
    if number == 0 and not ops.UDIV <= op <= ops.SREM:
        return operands[1] if op == ops.MUL or op == ops.AND else left
    if number == 1 and (op == ops.MUL or op == ops.UDIV or op == ops.SDIV):
        return left
    if number > 0 and op == ops.SUB:
        op = instruction.op = ops.ADD
        instruction.flags &= ops.NSW if number != 1 << (type.bits - 1) else 0
        operands[1] = int_constant(type, -number)
    if number > 0 and op == ops.ADD and isinstance(left, Instruction) and left.op == ops.ADD:
        _merge_addends(instruction, left)
    return None


def _merge_addends(outer: Instruction, inner: Instruction) -> None:
    addend = constant_integer(inner.operands[1])
    if addend >= 0:
        width = outer.type.bits
        total = as_signed(constant_integer(outer.operands[1]), width) + as_signed(addend, width)
        outer.operands = [inner.operands[0], int_constant(outer.type, total)]
        outer.flags &= inner.flags if abs(total) < 1 << (width - 1) else i32(0)


def remove_dead_code(function: Function) -> None:
    live = [False] * function.number()
    work: list[Instruction] = []
    for block in function.blocks:
        for instruction in block.instructions:
            op = instruction.op
            if op < ops.ADD or op > ops.LOAD or not instruction.is_plain():
                live[instruction.id] = True
                work.append(instruction)
    while work:
        for value in work.pop().operands:
            if isinstance(value, Instruction) and not live[value.id]:
                live[value.id] = True
                work.append(value)
    for block in function.blocks:
        block.instructions = [instruction for instruction in block.instructions if live[instruction.id]]
