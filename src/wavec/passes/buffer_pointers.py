"""Turns accesses through buffer fat pointers (address space 7) into buffer intrinsics.

Such a pointer is a resource above a 32-bit offset. The two are followed apart through arithmetic, selects and
phis, so that the resource stays uniform; everywhere else the pointer remains one 160-bit value.
"""

from __future__ import annotations

from typing import Final

from wavec.analysis.addresses import gep_offset, is_aggregate, members
from wavec.ir import ops, types
from wavec.ir.builder import int_constant, poison
from wavec.ir.cfg import reverse_postorder, successor_lists
from wavec.ir.types import I32, VOID, Type, integer_type, pointer_type
from wavec.ir.values import Function, Instruction, Module, Value, find_metadata, resolve
from wavec.passes.atomic_rules import ATOMIC_NAMES
from wavec.passes.edges import add_entry
from wavec.passes.expansion import Expansion, operand, resize
from wavec.passes.reinterpret import reinterpret
from wavec.target.machine import Target

FAT_POINTER: Final = pointer_type(types.BUFFER_FAT_SPACE)
_RESOURCE: Final = pointer_type(types.BUFFER_RESOURCE_SPACE)
_VOLATILE: Final = 1 << 31


def lower_buffer_pointers(function: Function, module: Module, target: Target) -> None:
    """Needs `normalise_cfg` and `expand_atomics` before."""
    function.number()
    function.blocks = [function.blocks[node] for node in reverse_postorder(successor_lists(function))]
    lowering = _BufferPointers(function, module, target)
    lowering.run()
    lowering.fill_phis()


class _BufferPointers(Expansion):
    def __init__(self, function: Function, module: Module, target: Target) -> None:
        super().__init__(function, module)
        self.target = target
        self.parts: dict[Value, tuple[Value, Value]] = {}
        self.phis: list[tuple[Instruction, Instruction, Instruction]] = []  # the pointer, its resource, its offset

    def expand(self, instruction: Instruction) -> bool:
        op = instruction.op
        if ops.LOAD <= op <= ops.ATOMICRMW and op != ops.FENCE:
            pointer = operand(instruction, 1 if op == ops.STORE else 0)
            if pointer.type is not FAT_POINTER:
                return False
            self._access(instruction, pointer)
            return True
        if instruction.type is not FAT_POINTER:
            return False
        if op == ops.PHI:
            resource, offset = self.phi(_RESOURCE, [], []), self.phi(I32, [], [])
            self.parts[instruction] = (resource, offset)
            self.phis.append((instruction, resource, offset))
        elif op == ops.SELECT:
            first, second = self._split(operand(instruction, 1)), self._split(operand(instruction, 2))
            chosen = first[0] if first[0] is second[0] else self.select(operand(instruction, 0), first[0], second[0])
            self._define(instruction, chosen, self.select(operand(instruction, 0), first[1], second[1]))
        elif op == ops.GETELEMENTPTR:
            base, start = self._split(operand(instruction, 0))
            self._define(instruction, base, self._advanced(start, instruction))
        elif op == ops.ADDRSPACECAST and operand(instruction, 0).type is _RESOURCE:
            self._define(instruction, operand(instruction, 0), int_constant(I32, 0))
        elif instruction.intrinsic() == "amdgcn.make.buffer.rsrc":
            arguments = instruction.operands[:-1]
            made = self.call_intrinsic("amdgcn.make.buffer.rsrc", [_RESOURCE, arguments[0].type], _RESOURCE, arguments)
            self._define(instruction, made, int_constant(I32, 0))
        return instruction.replacement is not None

    def fill_phis(self) -> None:
        for phi, resource, offset in self.phis:
            for place, pred in enumerate(phi.targets):
                self.instructions = pred.instructions
                terminator = self.instructions.pop()
                parts = self._split(phi.operands[place])
                add_entry(resource, pred, resolve(parts[0]))
                add_entry(offset, pred, resolve(parts[1]))
                self.instructions.append(terminator)

    def _define(self, instruction: Instruction, resource: Value, offset: Value) -> None:
        wide = integer_type(FAT_POINTER.bits)
        high = self.with_constant(ops.SHL, self.cast(ops.PTRTOINT, resource, wide), 32)
        packed = self.cast(ops.INTTOPTR, self.binary(ops.OR, high, resize(self, offset, wide)), FAT_POINTER)
        self.parts[packed] = (resource, offset)
        instruction.replacement = packed

    def _split(self, pointer: Value) -> tuple[Value, Value]:
        if pointer in self.parts:
            return self.parts[pointer]
        bits = self.cast(ops.PTRTOINT, pointer, integer_type(FAT_POINTER.bits))
        return self.cast(ops.INTTOPTR, self.with_constant(ops.LSHR, bits, 32), _RESOURCE), resize(self, bits, I32)

    def _advanced(self, offset: Value, gep: Instruction) -> Value:
        scaled: list[tuple[Value, int]] = []
        constant = gep_offset(gep, scaled)
        for index, stride in scaled:
            term = self.with_constant(ops.MUL, resize(self, index, I32, ops.SEXT), stride)
            offset = self.binary(ops.ADD, offset, term)
        return self.with_constant(ops.ADD, offset, constant) if constant else offset

    def _access(self, access: Instruction, pointer: Value) -> None:
        """The intrinsics know no ordering, so fences supply it."""
        resource, offset = self._split(pointer)
        ordering = access.ordering
        if ordering >= ops.RELEASE:
            self.fence(ops.RELEASE, access.scope)
        where = [resource, offset, int_constant(I32, 0), int_constant(I32, self._cache_policy(access))]
        if access.op == ops.LOAD:
            access.replacement = self._load(access.type, where)
        elif access.op == ops.STORE:
            self._store(operand(access, 0), where)
        elif access.op == ops.ATOMICRMW:
            access.replacement = self._atomic(ATOMIC_NAMES[access.predicate], [operand(access, 1)], where)
        else:
            old = self._atomic("cmpswap", [operand(access, 2), operand(access, 1)], where)
            pair = self.insert_value(poison(access.type), old, [0])
            access.replacement = self.insert_value(pair, self.icmp(ops.EQ, old, operand(access, 1)), [1])
        if ordering == ops.ACQUIRE or ordering >= ops.ACQ_REL or access.failure_ordering >= ops.ACQUIRE:
            self.fence(ops.ACQUIRE, access.scope)

    def _cache_policy(self, access: Instruction) -> int:
        has_scope_field = self.target.has("gfx12-insts")
        if access.op == ops.ATOMICRMW or access.op == ops.CMPXCHG:
            is_system = access.scope in ("", "one-as")
            if has_scope_field:
                return 24 if is_system else 16
            return 16 if is_system and self.target.has("gfx940-insts") else 0
        if not access.is_plain():
            return _VOLATILE
        if find_metadata(access.metadata, "nontemporal") is not None:
            return 1 if has_scope_field else 2
        return 0

    def _further(self, where: list[Value], offset: int) -> list[Value]:
        return [where[0], self.with_constant(ops.ADD, where[1], offset), *where[2:]]

    def _load(self, type: Type, where: list[Value]) -> Value:
        if not is_aggregate(type):
            raw = _in_bytes(type)
            return reinterpret(self, self.call_intrinsic("amdgcn.raw.ptr.buffer.load", [raw], raw, where), type)
        result: Value = poison(type)
        for index, (offset, member) in enumerate(members(type)):
            result = self.insert_value(result, self._load(member, self._further(where, offset)), [index])
        return result

    def _store(self, value: Value, where: list[Value]) -> None:
        if is_aggregate(value.type):
            for index, (offset, _) in enumerate(members(value.type)):
                self._store(self.extract_value(value, [index]), self._further(where, offset))
        else:
            raw = reinterpret(self, value, _in_bytes(value.type))
            self.call_intrinsic("amdgcn.raw.ptr.buffer.store", [raw.type], VOID, [raw, *where])

    def _atomic(self, name: str, data: list[Value], where: list[Value]) -> Value:
        type = data[0].type
        raw = _in_bytes(type)
        arguments = [reinterpret(self, value, raw) for value in data] + where
        return reinterpret(
            self, self.call_intrinsic("amdgcn.raw.ptr.buffer.atomic." + name, [raw], raw, arguments), type
        )


def _in_bytes(type: Type) -> Type:
    """A type of the same store size that buffer intrinsics take."""
    if type.element.kind == types.POINTER or type.element.bits & 7:
        return integer_type(type.store_size * 8)
    return type
