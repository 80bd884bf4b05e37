"""What a pass is told beside its module."""

from __future__ import annotations

from wavec.target.machine import Target


class PassOptions:
    def __init__(self, target: Target, opt_level: int = 3, atomic_strategy: str = "auto") -> None:
        self.target = target
        self.opt_level = opt_level
        self.atomic_strategy = atomic_strategy
        self.parameters: list[str] = []  # of `name<first;second>`
