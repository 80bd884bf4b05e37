"""Moves stack memory whose address does not escape into SSA values.

An alloca accessed at constant offsets is cut wherever an access starts or ends, and each piece becomes a
variable. A small one with run-time indices becomes one vector variable.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from wavec.analysis.addresses import gep_offset, is_aggregate, members
from wavec.ir import ops, types
from wavec.ir.builder import int_constant, undef
from wavec.ir.cfg import Dominators, successor_lists
from wavec.ir.types import I8, I32, Type, integer_type, vector_type
from wavec.ir.values import Constant, Function, Instruction, Value
from wavec.passes.expansion import operand, resize
from wavec.passes.reinterpret import extract_bytes, insert_bytes, reinterpret
from wavec.passes.ssa import Renamer, Variable

# Indexing a vector at run time costs instructions for each element.
MAX_INDEXED_BYTES: Final = 64
MAX_INDEXED_ELEMENTS: Final = 16
_MAX_AGGREGATE_BYTES: Final = 1024  # of one load or store


def static_size(alloca: Instruction) -> int:
    """In bytes; -1 if it is only known at run time."""
    if not alloca.operands:
        return alloca.source_type.size
    count = alloca.operands[0]
    return alloca.source_type.size * count.bits if isinstance(count, Constant) else -1


class _Access:
    """A load or store of a scalar or vector; one of an aggregate makes an access for each member."""

    def __init__(self, offset: int, type: Type, block: int, writes: bool) -> None:
        self.offset = offset
        self.type = type
        self.block = block
        self.writes = writes


class _Slot:
    def __init__(self, size: int) -> None:
        self.size = size
        self.stays = False
        self.holds_address = False  # of another alloca, which may be free once this one is gone
        self.indexed = False
        self.unit = size  # divides every stride, and every offset of an address
        self.accesses: list[_Access] = []
        self.pieces: dict[int, Variable] = {}  # by offset


class _Address:
    def __init__(self, slot: _Slot, offset: int, scaled: list[tuple[Value, int]]) -> None:
        self.slot = slot
        self.offset = offset
        self.scaled = scaled


def promote_allocas(function: Function) -> bool:
    """Say whether any was promoted. All blocks must be reachable."""
    function.number()
    succs = successor_lists(function)
    dominators = Dominators(succs)
    promoted = False
    while True:
        promotion = _Promotion(function, succs, dominators)
        promoted = promotion.promote() or promoted
        if not promotion.may_free_more():
            return promoted


class _Promotion(Renamer):
    def __init__(self, function: Function, succs: list[list[int]], dominators: Dominators) -> None:
        super().__init__(function, succs, dominators)
        self.addresses: list[_Address | None] = [None] * function.number()
        self.slots: list[_Slot] = []

    def promote(self) -> bool:
        blocks = self.function.blocks
        for node in self.dominators.order:
            for instruction in blocks[node].instructions:
                self._trace(instruction)
        for block in blocks:
            for instruction in block.instructions:
                self._note_uses(instruction, block.index)
        variables: list[Variable] = []
        promoted = False
        for slot in self.slots:
            if not slot.stays:
                _make_vector(slot) if slot.indexed else _cut(slot)
            if not slot.stays:
                variables.extend(slot.pieces.values())
                promoted = True
        if promoted:
            self.run(variables)
        return promoted

    def may_free_more(self) -> bool:
        return any(slot.holds_address and not slot.stays for slot in self.slots)

    def _address(self, value: Value) -> _Address | None:
        return self.addresses[value.id] if value.id >= 0 and value.op >= ops.BITCAST else None

    def _trace(self, instruction: Instruction) -> None:
        op = instruction.op
        if op == ops.ALLOCA:
            size = static_size(instruction)
            if size >= 0:
                self.slots.append(_Slot(size))
                self.addresses[instruction.id] = _Address(self.slots[-1], 0, [])
        elif op == ops.ADDRSPACECAST or op == ops.BITCAST or op == ops.GETELEMENTPTR:
            base = self._address(instruction.operands[0])
            if base is not None and instruction.type.kind == types.POINTER:
                if op == ops.GETELEMENTPTR:
                    scaled = base.scaled.copy()
                    base = _Address(base.slot, base.offset + gep_offset(instruction, scaled), scaled)
                    base.slot.stays = base.slot.stays or len(scaled) > MAX_INDEXED_ELEMENTS
                self.addresses[instruction.id] = None if base.slot.stays else base

    def _note_uses(self, instruction: Instruction, block: int) -> None:
        op = instruction.op
        for place, value in enumerate(instruction.operands):
            address = self._address(value)
            if address is None or self.addresses[instruction.id] is not None:
                continue
            if instruction.flags & ops.VOLATILE or not (op == ops.LOAD or (op == ops.STORE and place == 1)):
                address.slot.stays = True
                holder = self._address(instruction.operands[1]) if op == ops.STORE else None
                if holder is not None:
                    holder.slot.holds_address = True
                continue
            slot = address.slot
            for _, stride in address.scaled:
                slot.indexed = True
                slot.unit = gcd(slot.unit, stride)
            type = instruction.type if op == ops.LOAD else instruction.operands[0].type
            outside = address.offset < 0 or address.offset + type.store_size > slot.size
            if type.store_size > _MAX_AGGREGATE_BYTES or (outside and not address.scaled):
                slot.stays = True
            else:
                _add_accesses(slot, address.offset, type, block, op == ops.STORE)

    def rewrite(self, instruction: Instruction) -> bool:
        op = instruction.op
        pointer = instruction.operands[-1] if op == ops.LOAD or op == ops.STORE else instruction
        address = self._address(pointer)
        if address is None or address.slot.stays:
            return False
        if op == ops.LOAD:
            instruction.replacement = self._load(address, address.offset, instruction.type)
        elif op == ops.STORE:
            self._store(address, address.offset, operand(instruction, 0))
        return True

    def _load(self, address: _Address, offset: int, type: Type) -> Value:
        slot = address.slot
        result: Value = undef(type)
        if is_aggregate(type):
            for index, (start, member) in enumerate(members(type)):
                result = self.insert_value(result, self._load(address, offset + start, member), [index])
            return result
        done = 0
        while done < type.store_size:
            if slot.indexed:
                vector = self.read(slot.pieces[0])
                index_value = self._index(address, offset + done)
                part: Value = self.emit(ops.EXTRACTELEMENT, vector.type.element, [vector, index_value])
            else:
                part = self.read(slot.pieces[offset + done])
            result = insert_bytes(self, result, done, part)
            done += part.type.store_size
        return reinterpret(self, result, type)

    def _store(self, address: _Address, offset: int, value: Value) -> None:
        slot = address.slot
        type = value.type
        if is_aggregate(type):
            for index, (start, _) in enumerate(members(type)):
                self._store(address, offset + start, self.extract_value(value, [index]))
            return
        done = 0
        while done < type.store_size:
            piece = slot.pieces[0 if slot.indexed else offset + done]
            part = extract_bytes(self, value, done, piece.type.element if slot.indexed else piece.type)
            if slot.indexed:
                operands = [self.read(piece), part, self._index(address, offset + done)]
                self.write(piece, self.emit(ops.INSERTELEMENT, piece.type, operands))
            else:
                self.write(piece, part)
            done += part.type.store_size

    def _index(self, address: _Address, offset: int) -> Value:
        unit = address.slot.unit
        total: Value = int_constant(I32, offset // unit)
        for place, (index, stride) in enumerate(address.scaled):
            term = resize(self, index, I32, ops.SEXT)
            if stride != unit:
                term = self.binary(ops.MUL, term, int_constant(I32, stride // unit))
            total = self.binary(ops.ADD, term, total) if place or offset else term
        return total


def _add_accesses(slot: _Slot, offset: int, type: Type, block: int, writes: bool) -> None:
    if is_aggregate(type):
        for start, member in members(type):
            _add_accesses(slot, offset + start, member, block, writes)
    elif type.store_size:
        slot.accesses.append(_Access(offset, type, block, writes))
    else:
        slot.stays = True


def _cut(slot: _Slot) -> None:
    """A piece takes the type of an access that fits it exactly, a pointer's before any other."""
    bounds: set[int] = set()
    for access in slot.accesses:
        bounds.add(access.offset)
        bounds.add(access.offset + access.type.store_size)
    cuts = sorted(bounds)
    sizes = {cuts[i]: cuts[i + 1] - cuts[i] for i in range(len(cuts) - 1)}
    chosen: dict[int, Type] = {}
    for access in slot.accesses:
        type = access.type
        if sizes[access.offset] == type.store_size and (type.bits & 7 == 0 or type.store_size == slot.size):
            known = chosen.get(access.offset)
            if known is None or type.bits > known.bits or type.kind == types.POINTER:
                chosen[access.offset] = type
    for access in slot.accesses:
        offset = access.offset
        while offset < access.offset + access.type.store_size:
            size = sizes[offset]
            piece = slot.pieces.get(offset)
            if piece is None:
                fitting = chosen.get(offset)
                piece = slot.pieces[offset] = Variable(_plain_bytes(size) if fitting is None else fitting)
            piece.note_write(access.block) if access.writes else piece.note_read(access.block)
            offset += size


def _plain_bytes(size: int) -> Type:
    if size <= 4:
        return integer_type(size * 8)
    return vector_type(I8, size) if size & 3 else vector_type(I32, size >> 2)


def _make_vector(slot: _Slot) -> None:
    unit = slot.unit
    for access in slot.accesses:
        unit = gcd(unit, access.offset, access.type.store_size)
    unit = slot.unit = min(unit & -unit, 8)
    if not 0 < slot.size <= min(MAX_INDEXED_BYTES, MAX_INDEXED_ELEMENTS * unit):
        slot.stays = True
        return
    element = integer_type(unit * 8)
    for access in slot.accesses:
        if access.type.element.bits == unit * 8:
            element = access.type.element
    piece = slot.pieces[0] = Variable(vector_type(element, slot.size // unit))
    piece.crosses_blocks = True
    for access in slot.accesses:
        if access.writes:
            piece.note_write(access.block)
