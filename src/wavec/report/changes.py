"""A change to a kernel, and what compiling with it gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from wavec.errors import Error, SourceError
from wavec.ir import ops
from wavec.ir.builder import int_constant
from wavec.ir.types import I1
from wavec.ir.values import Function, Instruction, MetadataNode, Module
from wavec.report.facts import Kernel, Usage
from wavec.report.subject import Build, Subject
from wavec.target.budget import Budget

WAVES = "amdgpu-waves-per-eu"


@dataclass(frozen=True)
class Change:
    """Instructions are named by their positions in the IR."""

    text: str
    attributes: dict[str, str | None] = field(default_factory=dict)  # None removes one
    promises: dict[int, list[str]] = field(default_factory=dict)  # metadata to attach
    conditions: dict[int, bool] = field(default_factory=dict)  # of branches
    moves: dict[int, int | None] = field(default_factory=dict)  # to before another; None removes one
    subject: Callable[[], Subject] | None = None  # to compile in the original's place

    def budget(self, original: Budget, lds: int) -> Budget:
        function = Function(original.function.name, original.function.value_type)
        function.attributes, function.metadata = original.function.attributes, original.function.metadata
        self.set_attributes(function)
        return Budget(original.target, function, lds)

    def set_attributes(self, function: Function) -> None:
        function.attributes = function.attributes.copy()
        merged = function.attributes.strings | self.attributes
        function.attributes.strings = {name: value for name, value in merged.items() if value is not None}

    @cached_property
    def _order(self) -> dict[int, int]:
        """Instructions that move to one place arrive in the order of `moves`."""
        return {position: number for number, position in enumerate(self.moves)}

    def edit(self, function: Function) -> None:
        arrivals: dict[int | None, list[Instruction]] = defaultdict(list)
        for block in function.blocks:
            for inst in block.instructions:
                if inst.position in self.promises:
                    inst.metadata = inst.metadata + [(kind, MetadataNode()) for kind in self.promises[inst.position]]
                elif inst.position in self.conditions and inst.op == ops.BR:
                    inst.operands[0] = int_constant(I1, self.conditions[inst.position])
                elif inst.position in self.moves:
                    arrivals[self.moves[inst.position]].append(inst)
        if not arrivals:
            return
        for block in function.blocks:
            staying = [inst for inst in block.instructions if inst.position not in self.moves]
            block.instructions = []
            for inst in staying:
                block.instructions += sorted(
                    arrivals.pop(inst.position, []), key=lambda moved: self._order[moved.position]
                )
                block.instructions.append(inst)


def combined(text: str, changes: Collection[Change]) -> Change:
    """Their edits of instructions."""
    return Change(
        text,
        promises=dict(item for change in changes for item in change.promises.items()),
        conditions=dict(item for change in changes for item in change.conditions.items()),
        moves=dict(item for change in changes for item in change.moves.items()),
    )


def apply_changes(module: Module, changes: dict[str, Change]) -> None:
    """By kernel. An instruction that one of them edits may stand in a callee."""
    edits = combined("", changes.values())
    for function in module.functions:
        if function.name in changes:
            changes[function.name].set_attributes(function)
        if edits.promises or edits.conditions or edits.moves:
            edits.edit(function)


def attempt(subject: Subject, changes: dict[str, Change]) -> Build | str:
    """The changed build, or why there is none."""
    try:
        other = next(iter(changes.values())).subject
        return (other() if other else subject).compile(lambda module, _: apply_changes(module, changes))
    except Error as error:
        return error.message if isinstance(error, SourceError) else str(error)


def outcome(build: Build | str, kernel: Kernel) -> tuple[Usage | None, str]:
    if isinstance(build, str):
        return None, build
    try:
        return build.usage(kernel.name, [callee.name for callee in kernel.callees]), ""
    except Error as error:
        return None, str(error)
