"""What a pass is told beside its module."""

from __future__ import annotations

from wavec.ir.values import Function
from wavec.target.machine import Target


class PassOptions:
    def __init__(self, target: Target, opt_level: int = 3, atomic_strategy: str = "auto") -> None:
        self.target = target
        self.opt_level = opt_level
        self.atomic_strategy = atomic_strategy
        self.parameters: list[str] = []  # of `name<first;second>`
        self.function_targets: dict[Function, Target] = {}  # of functions whose attributes name another target
        self.llvm_version = 22  # the release whose attribute names are written
        self.specialization_threshold = 3  # the most direct calls that replace one indirect call
        self.sink_vector_operands = False
        self.remarks: list[tuple[int, str]] | None = None  # source positions and messages, if they are wanted

    def target_of(self, function: Function) -> Target:
        return self.function_targets.get(function, self.target)
