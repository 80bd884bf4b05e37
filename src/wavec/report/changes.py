"""A change to a kernel, and what compiling with it gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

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
        self._set_attributes(function)
        return Budget(original.target, function, lds)

    def apply(self, module: Module, kernel: Kernel) -> None:
        callees = {callee.name for callee in kernel.callees}
        for function in module.functions:
            if function.name == kernel.name:
                self._set_attributes(function)
            # An atomic may stand in a function that is inlined.
            if self.promises or ((self.conditions or self.moves) and function.name in (kernel.name, *callees)):
                self._edit(function)

    def _set_attributes(self, function: Function) -> None:
        function.attributes = function.attributes.copy()
        merged = function.attributes.strings | self.attributes
        function.attributes.strings = {name: value for name, value in merged.items() if value is not None}

    def _edit(self, function: Function) -> None:
        arrivals: dict[int | None, list[Instruction]] = defaultdict(list)
        for block in function.blocks:
            for inst in block.instructions:
                if inst.position in self.promises:
                    inst.metadata = inst.metadata + [(kind, MetadataNode()) for kind in self.promises[inst.position]]
                elif inst.position in self.conditions and inst.op == ops.BR:
                    inst.operands[0] = int_constant(I1, self.conditions[inst.position])
                elif inst.position in self.moves:
                    arrivals[self.moves[inst.position]].append(inst)
        order = {position: number for number, position in enumerate(self.moves)}
        for block in function.blocks if arrivals else []:
            staying = [inst for inst in block.instructions if inst.position not in self.moves]
            block.instructions = []
            for inst in staying:
                block.instructions += sorted(arrivals.pop(inst.position, []), key=lambda moved: order[moved.position])
                block.instructions.append(inst)


def attempt(subject: Subject, changes: list[tuple[Kernel, Change]]) -> Build | str:
    """The changed build, or why there is none."""

    def apply(module: Module, _: object) -> None:
        for kernel, change in changes:
            change.apply(module, kernel)

    try:
        other = changes[0][1].subject
        return (other() if other else subject).compile(apply)
    except Error as error:
        return error.message if isinstance(error, SourceError) else str(error)


def outcome(build: Build | str, kernel: Kernel) -> tuple[Usage | None, str]:
    if isinstance(build, str):
        return None, build
    try:
        return build.usage(kernel.name, [callee.name for callee in kernel.callees]), ""
    except Error as error:
        return None, str(error)
