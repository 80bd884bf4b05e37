"""Rewrites the atomic operations that the hardware lacks, mostly as compare-and-swap loops."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

from wavec.errors import SourceError
from wavec.ir import ops, types
from wavec.ir.builder import clone_instruction, int_constant, poison
from wavec.ir.types import I1, I32, Type, integer_type, pointer_type
from wavec.ir.values import Block, Function, Instruction, Module, Value
from wavec.passes.atomic_rules import is_native, may_be_dropped_in_scratch, why_not_native
from wavec.passes.edges import add_entry
from wavec.passes.expansion import Expansion, operand, resize
from wavec.passes.options import PassOptions
from wavec.passes.reinterpret import reinterpret

_BINARY: Final = {
    ops.RMW_ADD: ops.ADD,
    ops.RMW_SUB: ops.SUB,
    ops.RMW_AND: ops.AND,
    ops.RMW_OR: ops.OR,
    ops.RMW_XOR: ops.XOR,
    ops.RMW_FADD: ops.FADD,
    ops.RMW_FSUB: ops.FSUB,
}
_INTRINSICS: Final = {
    ops.RMW_MAX: "smax",
    ops.RMW_MIN: "smin",
    ops.RMW_UMAX: "umax",
    ops.RMW_UMIN: "umin",
    ops.RMW_FMAX: "maxnum",
    ops.RMW_FMIN: "minnum",
    ops.RMW_FMAXIMUM: "maximum",
    ops.RMW_FMINIMUM: "minimum",
    ops.RMW_USUB_SAT: "usub.sat",
}


def expand_atomics(function: Function, module: Module, options: PassOptions) -> None:
    _AtomicExpansion(function, module, options).run()


class _Field:
    """Where an atomic's value lies in the dword or qword that the hardware can swap."""

    def __init__(self, out: Expansion, atomic: Instruction) -> None:
        self.out = out
        self.type = atomic.operands[1].type
        self.integer = integer_type(self.type.store_size * 8)
        self.word = self.integer if self.integer.bits >= 32 else I32
        self.pointer = operand(atomic, 0)
        self.shift: Value = int_constant(I32, 0)
        if self.word is not self.integer and atomic.align < 4:
            byte = out.with_constant(ops.AND, out.cast(ops.PTRTOINT, self.pointer, I32), 3)
            self.pointer = out.byte_offset(self.pointer, out.binary(ops.SUB, int_constant(I32, 0), byte))
            self.shift = out.with_constant(ops.SHL, byte, 3)

    def placed(self, value: Value) -> Value:
        """The value at its place in a word that is otherwise zero."""
        bits = reinterpret(self.out, value, self.integer)
        return bits if self.word is self.integer else self.out.binary(ops.SHL, resize(self.out, bits, I32), self.shift)

    def others(self) -> Value:
        """A mask of the bits around the field."""
        return self.out.with_constant(ops.XOR, self.placed(int_constant(self.integer, -1)), -1)

    def read(self, word: Value) -> Value:
        if self.word is not self.integer:
            word = resize(self.out, self.out.binary(ops.LSHR, word, self.shift), self.integer)
        return reinterpret(self.out, word, self.type)

    def written(self, word: Value, value: Value) -> Value:
        if self.word is self.integer:
            return self.placed(value)
        return self.out.binary(ops.OR, self.out.binary(ops.AND, word, self.others()), self.placed(value))


class _AtomicExpansion(Expansion):
    def __init__(self, function: Function, module: Module, options: PassOptions) -> None:
        super().__init__(function, module)
        self.target = options.target
        self.remarks = options.remarks
        self.used: set[Value] = set()
        for block in function.blocks:
            for instruction in block.instructions:
                for value in instruction.operands:
                    if value.op == ops.ATOMICRMW:
                        self.used.add(value)

    def expand(self, instruction: Instruction) -> bool:
        op = instruction.op
        if instruction.ordering == ops.NOT_ATOMIC or op == ops.FENCE:
            return False
        if operand(instruction, 1 if op == ops.STORE else 0).type.addrspace == types.PRIVATE_SPACE:
            if op == ops.LOAD or op == ops.STORE:
                instruction.ordering = ops.NOT_ATOMIC
                instruction.scope = ""
                return False
            instruction.replacement = self._plain(instruction, operand(instruction, 0))
            return True
        if op == ops.LOAD or op == ops.STORE:
            return False
        _check_size(instruction)
        if may_be_dropped_in_scratch(instruction):
            instruction.replacement = self._test_for_scratch(instruction)
        elif not self._is_fine(instruction):
            instruction.replacement = self._rewritten(instruction)
        return instruction.replacement is not None

    def _is_fine(self, atomic: Instruction) -> bool:
        type = atomic.operands[1].type
        if atomic.op == ops.CMPXCHG:
            return type.bits >= 32
        if atomic.predicate == ops.RMW_XCHG and type.kind != types.INTEGER:
            return False
        return is_native(atomic, self.function, self.target, atomic in self.used)

    def _copy(self, atomic: Instruction) -> Instruction:
        made = clone_instruction(atomic)
        made.name = ""
        self.instructions.append(made)
        return made

    def _test_for_scratch(self, atomic: Instruction) -> Value:
        pointer = operand(atomic, 0)
        private, shared, done = Block(), Block(), Block()
        self.cond_br(self.call_intrinsic("amdgcn.is.private", [], I1, [pointer]), private, shared)
        self.enter(private)
        plain = self._plain(atomic, self.cast(ops.ADDRSPACECAST, pointer, pointer_type(types.PRIVATE_SPACE)))
        self.br(done)
        self.enter(shared)
        result = self._copy(atomic) if self._is_fine(atomic) else self._rewritten(atomic)
        self.br(done)
        last = self.block
        self.enter(done)
        if atomic.op == ops.ATOMICRMW and atomic not in self.used:
            return poison(atomic.type)
        return self.phi(atomic.type, [plain, result], [private, last])

    def _plain(self, atomic: Instruction, pointer: Value) -> Value:
        """No other thread sees private memory."""
        value = operand(atomic, 1)
        old = self.load(value.type, pointer, atomic.align)
        result: Value = old
        if atomic.op == ops.ATOMICRMW:
            new = self._apply(atomic.predicate, old, value)
        else:
            equal = self.icmp(ops.EQ, old, value)
            new = self.select(equal, operand(atomic, 2), old)
            result = self._pair(atomic.type, old, equal)
        old.flags = self.store(new, pointer, atomic.align).flags = atomic.flags & ops.VOLATILE
        return result

    def _pair(self, type: Type, old: Value, success: Value) -> Value:
        return self.insert_value(self.insert_value(poison(type), old, [0]), success, [1])

    def _rewritten(self, atomic: Instruction) -> Value:
        field = _Field(self, atomic)
        if atomic.op == ops.CMPXCHG:
            return self._narrow_cmpxchg(atomic, field)
        operation = atomic.predicate
        is_narrow = field.word is not field.integer
        if operation == ops.RMW_SUB and not is_narrow:  # PCIe can add, which spares the loop
            negated = self.binary(ops.SUB, int_constant(atomic.type, 0), operand(atomic, 1))
            addition = self._copy(atomic)
            addition.predicate = ops.RMW_ADD
            addition.operands[1] = negated
            return addition
        is_bitwise = operation == ops.RMW_AND or operation == ops.RMW_OR or operation == ops.RMW_XOR
        if is_bitwise if is_narrow else operation == ops.RMW_XCHG:
            value = field.placed(operand(atomic, 1))
            if operation == ops.RMW_AND:
                value = self.binary(ops.OR, value, field.others())
            whole = self._copy(atomic)
            whole.operands = [field.pointer, value]
            whole.type = field.word
            whole.align = max(atomic.align, 4)
            if self._is_fine(whole):
                return field.read(whole)
            self.instructions.pop()
        if self.remarks is not None:
            reason = why_not_native(atomic, self.function, self.target, atomic in self.used)
            self.remarks.append((atomic.position, f"@{self.function.name}: a compare-and-swap loop, since {reason}"))
        word = self._begin_loop(field)
        old = field.read(word)
        swap = self._swap(atomic, field, word, field.written(word, self._apply(operation, old, operand(atomic, 1))))
        self._end_loop(word, self.extract_value(swap, [0]), self.extract_value(swap, [1]))
        return old

    def _narrow_cmpxchg(self, atomic: Instruction, field: _Field) -> Value:
        """Try again for as long as only the bytes around the field make the swap fail."""
        word = self._begin_loop(field)
        expected = field.written(word, operand(atomic, 1))
        swap = self._swap(atomic, field, expected, field.written(word, operand(atomic, 2)))
        found = self.extract_value(swap, [0])
        success = self.extract_value(swap, [1])
        old = field.read(found)
        self._end_loop(word, found, self.binary(ops.OR, success, self.icmp(ops.NE, old, operand(atomic, 1))))
        return self._pair(atomic.type, old, success)

    def _begin_loop(self, field: _Field) -> Instruction:
        guess = self.load(field.word, field.pointer)
        before, body = self.block, Block()
        self.br(body)
        self.enter(body)
        return self.phi(field.word, [guess], [before])

    def _end_loop(self, word: Instruction, found: Value, finished: Value) -> None:
        done = Block()
        add_entry(word, self.block, found)
        self.cond_br(finished, done, self.block)
        self.enter(done)

    def _swap(self, atomic: Instruction, field: _Field, expected: Value, new: Value) -> Instruction:
        ordering = atomic.ordering
        failure = atomic.failure_ordering
        if atomic.op == ops.ATOMICRMW:
            failure = (
                i32(ops.MONOTONIC)
                if ordering == ops.RELEASE
                else i32(ops.ACQUIRE)
                if ordering == ops.ACQ_REL
                else ordering
            )
        swap = self.cmpxchg(field.pointer, expected, new, ordering, failure, atomic.scope)
        swap.flags = atomic.flags & ops.VOLATILE
        swap.metadata = atomic.metadata
        return swap

    def _apply(self, operation: int, old: Value, value: Value) -> Value:
        type = old.type
        if operation in _BINARY:
            return self.binary(_BINARY[operation], old, value)
        if operation in _INTRINSICS:
            return self.call_intrinsic(_INTRINSICS[operation], [type], type, [old, value])
        if operation == ops.RMW_NAND:
            return self.with_constant(ops.XOR, self.binary(ops.AND, old, value), -1)
        if operation == ops.RMW_UINC_WRAP:
            return self.select(
                self.icmp(ops.UGE, old, value), int_constant(type, 0), self.with_constant(ops.ADD, old, 1)
            )
        if operation == ops.RMW_UDEC_WRAP:
            less = self.with_constant(ops.SUB, old, 1)
            return self.select(self.icmp(ops.UGE, less, value), value, less)
        if operation == ops.RMW_USUB_COND:
            return self.select(self.icmp(ops.UGE, old, value), self.binary(ops.SUB, old, value), old)
        return value


def _check_size(atomic: Instruction) -> None:
    size = atomic.operands[1].type.store_size
    if size > 8 or size & (size - 1):
        raise SourceError(f"the GPU has no atomic operation on {size} bytes; use 1, 2, 4 or 8", atomic.position)
    if atomic.align < size:
        raise SourceError(f"an atomic operation on {size} bytes needs 'align {size}' or more", atomic.position)
