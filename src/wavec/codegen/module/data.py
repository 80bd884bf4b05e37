"""Turns the initialiser of a global variable into bytes, and the places in them that hold addresses."""

from __future__ import annotations

from wavec.analysis.addresses import gep_offset
from wavec.errors import SourceError
from wavec.ir import ops
from wavec.ir.types import ARRAY, LDS_SPACE, PRIVATE_SPACE, REGION_SPACE, STRUCT, VECTOR
from wavec.ir.values import (
    Constant,
    ConstantExpression,
    GlobalAlias,
    GlobalValue,
    GlobalVariable,
    Value,
    as_signed,
    is_undefined,
)


class Data:
    def __init__(self, variable: GlobalVariable, initializer: Value) -> None:
        self.variable = variable
        self.size = variable.value_type.size
        self.align = variable.align or max(variable.value_type.align, 16 if self.size > 16 else 1)
        self.pointers: list[tuple[int, GlobalValue, int]] = []  # offset, symbol and addend, by offset
        self.is_zero = _is_blank(initializer)
        self.contents = bytearray(0 if self.is_zero and not variable.constant else self.size)
        pending = [(initializer, 0)]
        while pending:
            value, offset = pending.pop()
            if _is_blank(value):
                continue
            type = value.type
            if isinstance(value, Constant) and value.op == ops.CONST_BYTES:
                self.contents[offset : offset + len(value.data)] = value.data
            elif isinstance(value, Constant) and value.elements is not None:
                elements = value.elements
                if type.kind == VECTOR and type.element.bits != 8 * type.element.size:
                    self._store_packed(elements, offset, type.element.bits, type.store_size)
                    continue
                for i in range(len(elements) - 1, -1, -1):
                    pending.append(
                        (elements[i], offset + (type.offsets[i] if type.kind == STRUCT else i * type.element.size))
                    )
            else:
                self._store_scalar(value, offset)

    def _store(self, offset: int, number: int, size: int) -> None:
        self.contents[offset : offset + size] = number.to_bytes(size, "little")

    def _store_scalar(self, value: Value, offset: int) -> None:
        symbol, number = evaluate(value, self.variable)
        if symbol is None:
            self._store(offset, number, value.type.store_size)
        else:
            self.pointers.append((offset, symbol, as_signed(number, 64)))

    def _store_packed(self, elements: list[Value], offset: int, bits: int, size: int) -> None:
        packed = 0
        for i, element in enumerate(elements):
            packed |= evaluate(element, self.variable)[1] << i * bits
        self._store(offset, packed, size)


def _is_blank(value: Value) -> bool:
    if value.op == ops.CONST_INT or value.op == ops.CONST_FLOAT:
        return isinstance(value, Constant) and value.bits == 0
    return value.op == ops.CONST_ZERO or is_undefined(value)


def _is_segment(addrspace: int) -> bool:
    return addrspace == LDS_SPACE or addrspace == PRIVATE_SPACE or addrspace == REGION_SPACE


def evaluate(value: Value, owner: GlobalValue) -> tuple[GlobalValue | None, int]:
    """A scalar constant as an unsigned number, added to the 64-bit address of a symbol if there is one."""
    while isinstance(value, GlobalAlias):
        value = value.aliasee
    if _is_blank(value):
        return None, 0
    if isinstance(value, Constant) and (value.op == ops.CONST_INT or value.op == ops.CONST_FLOAT):
        return None, value.bits
    if isinstance(value, GlobalValue) and value.type.bits == 64:
        return value, 0
    if isinstance(value, ConstantExpression) and value.type.kind not in (VECTOR, ARRAY, STRUCT):
        instruction = value.instruction
        op = instruction.op
        source = instruction.operands[0]
        symbol, number = evaluate(source, owner)
        step: int | None = None
        if op == ops.GETELEMENTPTR:
            scaled: list[tuple[Value, int]] = []
            step = gep_offset(instruction, scaled)
            step = None if scaled else step
        elif op == ops.ADD or op == ops.SUB:
            other, step = evaluate(instruction.operands[1], owner)
            step = None if other is not None else step if op == ops.ADD else -step
        elif op == ops.ADDRSPACECAST and (_is_segment(source.type.addrspace) or _is_segment(value.type.addrspace)):
            if symbol is None and number == 0 and not _is_segment(source.type.addrspace):
                step = -1  # a segment's null pointer
        elif op in (ops.ADDRSPACECAST, ops.BITCAST, ops.PTRTOINT, ops.PTRTOADDR, ops.INTTOPTR, ops.TRUNC):
            step = 0
        if step is not None and (symbol is None or value.type.bits == 64):
            return symbol, (number + step) % (1 << value.type.bits)
    message = f"the value of @{owner.name} holds an address or expression that a loader cannot fill in; "
    raise SourceError(message + "store it from a kernel instead", owner.position)
