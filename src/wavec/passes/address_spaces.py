"""Gives each flat pointer that provably lies in one address space that space's type."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops, types
from wavec.ir.builder import Builder, clone_instruction, int_constant
from wavec.ir.cfg import reverse_postorder, successor_lists
from wavec.ir.types import FLAT_SPACE, GLOBAL_SPACE, I1, PTR, Type, pointer_type
from wavec.ir.values import Argument, Block, Constant, ConstantExpression, Function, Instruction, Value, resolve

_ANY: Final = -1  # null, undef, or not yet known: fits every space
_TESTS: Final = {"amdgcn.is.shared": types.LDS_SPACE, "amdgcn.is.private": types.PRIVATE_SPACE}


def infer_address_spaces(function: Function) -> None:
    """All blocks must be reachable."""
    _Inference(function).run()


def _meet(a: int, b: int) -> int:
    if a == _ANY or a == b:
        return b
    return a if b == _ANY else FLAT_SPACE


def _source_space(type: Type) -> int:
    space = type.addrspace
    return space if space == GLOBAL_SPACE or types.LDS_SPACE <= space <= types.PRIVATE_SPACE else FLAT_SPACE


def _passes_pointers_on(op: int) -> bool:
    return op == ops.GETELEMENTPTR or op == ops.PHI or op == ops.SELECT or op == ops.BITCAST or op == ops.FREEZE


class _Inference(Builder):
    """Each pointer in a known space gets a twin of that type. Users that need a flat one cast the twin back."""

    def __init__(self, function: Function) -> None:
        super().__init__([])
        self.function = function
        count = function.number()
        self.order = [function.blocks[node] for node in reverse_postorder(successor_lists(function))]
        self.spaces = [_ANY] * count
        self.twins: list[Value | None] = [None] * count

    def run(self) -> None:
        self._solve()
        self._rebuild()

    def _space(self, value: Value) -> int:
        if value.id >= 0 and value.op >= ops.ARGUMENT:
            return self.spaces[value.id]
        while isinstance(value, ConstantExpression):
            expression = value.instruction
            if expression.op == ops.ADDRSPACECAST:
                return _source_space(expression.operands[0].type)
            if expression.op != ops.GETELEMENTPTR or isinstance(expression.operands[0], Constant):
                return FLAT_SPACE
            value = expression.operands[0]
        return _ANY if isinstance(value, Constant) and value.op <= ops.POISON else FLAT_SPACE

    def _solve(self) -> None:
        """Spaces only fall, from `_ANY` through one space to flat, so each value is revisited at most twice."""
        function = self.function
        for argument in function.arguments:
            is_global = function.is_kernel() and argument.type is PTR and argument.attributes.pointee is None
            self.spaces[argument.id] = GLOBAL_SPACE if is_global else FLAT_SPACE
        users: dict[int, list[Instruction]] = {}
        work: list[Instruction] = []
        for block in self.order:
            for instruction in block.instructions:
                if instruction.type is not PTR:
                    continue
                work.append(instruction)
                if _passes_pointers_on(instruction.op):
                    for value in instruction.operands:
                        if value.type is PTR and value.id >= 0:
                            users.setdefault(value.id, []).append(instruction)
        work.reverse()
        while work:
            instruction = work.pop()
            space = self._evaluate(instruction)
            if space != self.spaces[instruction.id]:
                self.spaces[instruction.id] = space
                work.extend(users.get(instruction.id, []))

    def _evaluate(self, instruction: Instruction) -> int:
        op = instruction.op
        if op == ops.ADDRSPACECAST:
            return _source_space(instruction.operands[0].type)
        if op == ops.LOAD or op == ops.EXTRACTVALUE:
            return GLOBAL_SPACE if self._comes_from_host(instruction) else FLAT_SPACE
        if not _passes_pointers_on(op) or (op != ops.PHI and op != ops.SELECT and _has_no_base(instruction)):
            return FLAT_SPACE
        space = _ANY
        for value in instruction.operands:
            if value.type is PTR:
                space = _meet(space, self._space(value))
        return space

    def _comes_from_host(self, pointer: Instruction) -> bool:
        """The host has no LDS or scratch addresses to put into kernel arguments or constant memory."""
        value: Value = pointer
        loaded = False
        while isinstance(value, Instruction):
            op = value.op
            if op == ops.LOAD and not loaded:
                loaded = True
            elif op != (ops.GETELEMENTPTR if loaded else ops.EXTRACTVALUE) and op != ops.ADDRSPACECAST:
                return False
            value = value.operands[0]
            if value.type.addrspace == types.CONSTANT_SPACE:
                return loaded
        return isinstance(value, Argument) and not loaded and self.function.is_kernel()

    def _rebuild(self) -> None:
        new_phis: list[Instruction] = []
        old_phis: list[Instruction] = []
        for block in self.order:
            original = block.instructions
            self.instructions = block.instructions = []
            if block.index == 0:
                self.position = original[0].position
                for argument in self.function.arguments:
                    if self.spaces[argument.id] == GLOBAL_SPACE:
                        self.twins[argument.id] = self.cast(ops.ADDRSPACECAST, argument, pointer_type(GLOBAL_SPACE))
            for instruction in original:
                self.position = instruction.position
                space = self.spaces[instruction.id]
                if space > 0 and _passes_pointers_on(instruction.op):
                    self.twins[instruction.id] = twin = self._retyped(instruction, space)
                    if twin.op == ops.PHI:
                        new_phis.append(twin)
                    continue
                if instruction.op == ops.PHI:
                    old_phis.append(instruction)
                else:
                    self._rewrite_user(instruction)
                self.instructions.append(instruction)
                if space > 0:
                    is_cast = instruction.op == ops.ADDRSPACECAST
                    self.twins[instruction.id] = (
                        instruction.operands[0]
                        if is_cast
                        else self.cast(ops.ADDRSPACECAST, instruction, pointer_type(space))
                    )
        for phi in new_phis + old_phis:
            if phi.type.kind == types.POINTER:
                for place, pred in enumerate(phi.targets):
                    self._rewrite_entry(phi, place, pred)
        self.function.apply_replacements()

    def _rewrite_entry(self, phi: Instruction, place: int, pred: Block) -> None:
        value = phi.operands[place]
        if value.type is PTR:
            self.instructions = pred.instructions
            terminator = self.instructions.pop()
            phi.operands[place] = self._flat(value) if phi.type is PTR else self._specific(value, phi.type.addrspace)
            self.instructions.append(terminator)

    def _retyped(self, instruction: Instruction, space: int) -> Instruction:
        twin = clone_instruction(instruction)
        twin.type = pointer_type(space)
        if twin.op != ops.PHI:
            for place, value in enumerate(twin.operands):
                if value.type is PTR:
                    twin.operands[place] = self._specific(value, space)
        self.instructions.append(twin)
        return twin

    def _specific(self, value: Value, space: int) -> Value:
        type = pointer_type(space)
        if value.id >= 0 and value.op >= ops.ARGUMENT:
            twin = self.twins[value.id]
            return self.cast(ops.ADDRSPACECAST, value, type) if twin is None else twin
        if isinstance(value, ConstantExpression):
            if value.instruction.op == ops.ADDRSPACECAST:
                return value.instruction.operands[0]
            gep = clone_instruction(value.instruction)
            gep.type = type
            gep.operands[0] = self._specific(gep.operands[0], space)
            return ConstantExpression(gep)
        if value.op != ops.CONST_ZERO or type.bits == 64:
            return Constant(value.op, type)
        return ConstantExpression(Instruction(ops.ADDRSPACECAST, type, [value]))  # null is not 0 in LDS and scratch

    def _flat(self, value: Value) -> Value:
        if isinstance(value, Instruction) and value.id >= 0 and _passes_pointers_on(value.op):
            twin = self.twins[value.id]
            if twin is not None:
                return self.cast(ops.ADDRSPACECAST, twin, PTR)
        return value

    def _rewrite_user(self, user: Instruction) -> None:
        operands = user.operands
        for place, value in enumerate(operands):
            if value.type is not PTR or value.op == ops.FUNCTION:
                continue
            space = self._space(value)
            if space <= 0:
                continue
            op = user.op
            if op == ops.LOAD or (_is_written_address(op, place) and space != types.CONSTANT_SPACE):
                operands[place] = self._specific(value, space)
            elif op == ops.ADDRSPACECAST and user.type.addrspace == space:
                user.replacement = resolve(self._specific(value, space))
            elif op == ops.ICMP and place == 0 and self._space(operands[1]) == space:
                operands[0] = self._specific(value, space)
                operands[1] = self._specific(operands[1], space)
            elif op == ops.CALL and user.intrinsic() in _TESTS:
                user.replacement = int_constant(I1, int(_TESTS[user.intrinsic()] == space))
            else:
                operands[place] = self._flat(value)


def _has_no_base(instruction: Instruction) -> bool:
    """An offset from null is an address in its own right, and a bitcast vector is no pointer."""
    base = instruction.operands[0]
    return isinstance(base, Constant) or base.type is not PTR


def _is_written_address(op: int, place: int) -> bool:
    return place == 1 if op == ops.STORE else place == 0 and (op == ops.ATOMICRMW or op == ops.CMPXCHG)
