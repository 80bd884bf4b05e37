"""What the checker reports."""

from __future__ import annotations

from dataclasses import dataclass

from wavec.checks.steps import Step


@dataclass(frozen=True)
class Place:
    """An instruction, with its address in a code object or its line in assembly text."""

    text: str
    address: int | None = None
    line: int | None = None

    @staticmethod
    def of(step: Step) -> Place:
        return Place(str(step.facts), step.address, step.line)

    def __str__(self) -> str:
        return f"{f'line {self.line}' if self.address is None else f'{self.address:#08x}'}: {self.text}"


@dataclass(frozen=True)
class Finding:
    """`second` is the instruction that comes too early or is wrong, and `first` the one that it conflicts with."""

    rule: str
    function: str
    problem: str
    fix: str
    first: Place | None = None
    second: Place | None = None

    def __str__(self) -> str:
        places = [f"    {place}" for place in (self.first, self.second) if place]
        return "\n".join([f"{self.function}: {self.problem} [{self.rule}]", *places, f"    fix: {self.fix}"])
