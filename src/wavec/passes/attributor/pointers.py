"""Facts about flat pointers: the one address space that they lie in, or the ones that they cannot."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.builder import Builder, int_constant
from wavec.ir.types import BUFFER_STRIDED_SPACE, CONSTANT_SPACE, FLAT_SPACE, GLOBAL_SPACE, I32, pointer_type
from wavec.ir.values import (
    Argument,
    Function,
    Instruction,
    MetadataNode,
    MetadataValue,
    Value,
    computation,
    find_metadata,
    is_undefined,
    resolve,
)
from wavec.passes.attributor.conventions import is_left_alone
from wavec.passes.attributor.findings import Findings
from wavec.passes.attributor.origins import Origins, same_constant, without_casts
from wavec.passes.editing import address_place, remove_unused

_EXCLUSIONS: Final = "noalias.addrspace"


class PointerRewriter:
    def __init__(self, origins: Origins, findings: Findings) -> None:
        self.origins = origins
        self.findings = findings
        self.changed = False
        self._examined: set[Value] = set()
        self._nodes: dict[int, MetadataNode] = {}

    def run(self) -> bool:
        graph = self.origins.graph
        with_flat_accesses = [function for function in graph.functions if self._examine_function(function)]
        if self._examined:
            self._simplify([function for component in reversed(graph.components()) for function in component])
        for function in with_flat_accesses:
            self._annotate(function)
        return self.changed

    def _examine_function(self, function: Function) -> bool:
        """Note what flat addresses and indirect callees are computed from; say whether there are flat accesses."""
        if is_left_alone(function):
            return False
        for call in self.origins.graph.indirect_calls[function]:
            self._examine(call.operands[-1])
        found = False
        for block in function.blocks:
            for instruction in block.instructions:
                place = address_place(instruction)
                if place >= 0 and instruction.operands[place].type.addrspace == FLAT_SPACE:
                    self._examine(instruction.operands[place])
                    found = True
        return found

    def _simplify(self, callers_first: list[Function]) -> None:
        """Replace the examined values that can only be one other value."""
        for function in callers_first:
            if is_left_alone(function):
                continue
            replaced: list[Value] = []
            for argument in function.arguments:
                if argument in self._examined and self._replace(argument):
                    replaced.append(argument)
            for block in function.blocks:
                for instruction in block.instructions:
                    if instruction in self._examined and self._replace(instruction):
                        replaced.extend(instruction.operands)
            if replaced:
                self._apply(function, replaced)

    def _apply(self, function: Function, orphans: list[Value]) -> None:
        for block in function.blocks:
            for instruction in block.instructions:
                for operand in instruction.operands:
                    self.changed = self.changed or operand.replacement is not None
        function.apply_replacements()
        for argument in function.arguments:
            argument.replacement = None
        remove_unused(function, orphans)

    def _examine(self, root: Value) -> None:
        pending = [root]
        while pending:
            value = pending.pop()
            if value in self._examined:
                continue
            if isinstance(value, Argument):
                self._examined.add(value)
                pending.extend(self.origins.passed_values(value) or [])
            elif isinstance(value, Instruction) and value.op != ops.CALL:
                self._examined.add(value)
                choices = self.origins.choices(value)
                if choices is None:
                    pending.extend(value.operands if without_casts(value) is value else [without_casts(value)])
                else:
                    pending.extend([without_casts(choice) for choice in choices])

    def _replace(self, value: Value) -> bool:
        single = without_casts(value)
        if single is value:
            single = self._only_choice(value)
        if single is not value:
            value.replacement = single
        return single is not value

    def _only_choice(self, value: Value) -> Value:
        if isinstance(value, Argument):
            constants = self.origins.constants(value)
            return constants[0] if constants is not None and len(constants) == 1 else value
        single: Value | None = None
        skipped = False
        for choice in self.origins.choices(value) or []:
            choice = without_casts(resolve(choice))
            if is_undefined(choice):
                skipped = True
            elif choice is not value:
                if single is not None and not same_constant(single, choice):
                    return value
                single = choice
        if single is None or (skipped and value.op == ops.PHI and isinstance(single, Instruction)):
            return value  # the one value need not dominate the phi
        return single

    def _annotate(self, function: Function) -> None:
        orphans: list[Value] = []
        found: dict[Value, list[Value] | None] = {}
        for block in function.blocks:
            builder = Builder([])
            for instruction in block.instructions:
                place = address_place(instruction)
                if place >= 0 and instruction.operands[place].type.addrspace == FLAT_SPACE:
                    pointer = instruction.operands[place]
                    if pointer not in found:
                        found[pointer] = self.origins.objects(pointer)
                    objects = found[pointer]
                    if objects:
                        self._exclude_spaces(function, instruction, objects)
                        if self._narrow(function, instruction, objects, builder):
                            orphans.append(pointer)
                builder.instructions.append(instruction)
            block.instructions = builder.instructions
        if orphans:
            self.changed = True
            remove_unused(function, orphans)

    def _space(self, pointer: Value) -> int:
        """The host can only pass global addresses, in kernel arguments and in constant memory."""
        if pointer.type.addrspace != FLAT_SPACE:
            return pointer.type.addrspace
        if isinstance(pointer, Instruction) and pointer.op == ops.LOAD:
            return GLOBAL_SPACE if pointer.operands[0].type.addrspace == CONSTANT_SPACE else FLAT_SPACE
        return GLOBAL_SPACE if self.origins.is_kernel_argument(pointer) else FLAT_SPACE

    def _narrow(self, function: Function, access: Instruction, objects: list[Value], builder: Builder) -> bool:
        space = self._space(objects[0])
        if space == FLAT_SPACE or access.flags & ops.VOLATILE or any(self._space(other) != space for other in objects):
            return False
        place = address_place(access)
        pointer = access.operands[place]
        if pointer is objects[0]:  # LLVM takes the host's word only for addresses derived from its pointers
            return False
        cast = computation(pointer)
        if cast is not None and cast.op == ops.ADDRSPACECAST:
            pointer = cast.operands[0]
        if pointer.type.addrspace != space:
            builder.position = access.position
            pointer = builder.cast(ops.ADDRSPACECAST, pointer, pointer_type(space))
        access.operands[place] = pointer
        self.findings.remark(function, f"inferred address space {space} for this access", access)
        return True

    def _exclude_spaces(self, function: Function, access: Instruction, objects: list[Value]) -> None:
        possible = 0
        for pointer in objects:
            possible |= 1 << min(pointer.type.addrspace, BUFFER_STRIDED_SPACE + 1)
        if possible & 1 << FLAT_SPACE or find_metadata(access.metadata, _EXCLUSIONS) is not None:
            return
        if possible not in self._nodes:
            self._nodes[possible] = _excluded_ranges(possible)
        if self._nodes[possible].operands:
            access.metadata = [*access.metadata, (_EXCLUSIONS, self._nodes[possible])]
            self.findings.remark(function, f"inferred !{_EXCLUSIONS} for this access", access)


def _excluded_ranges(possible: int) -> MetadataNode:
    """The half-open ranges of the target's address spaces that are not in a bit set."""
    node = MetadataNode()
    inside = False
    for space in range(GLOBAL_SPACE, BUFFER_STRIDED_SPACE + 2):
        if inside != (space <= BUFFER_STRIDED_SPACE and not possible >> space & 1):
            inside = not inside
            node.operands.append(MetadataValue(int_constant(I32, space)))
    return node
