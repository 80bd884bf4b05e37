"""Collects the attributes inferred for each function, with the reason for each."""

from __future__ import annotations

from wavec.ir.values import Function, Instruction


class Findings:
    def __init__(self, remarks: list[tuple[int, str]] | None) -> None:
        self.remarks = remarks
        self._owners: set[Function] = set()

    def strings(self, function: Function) -> dict[str, str]:
        """The function's string attributes, ready to be changed."""
        if function not in self._owners:
            self._owners.add(function)
            function.attributes = function.attributes.copy()
        return function.attributes.strings

    def remark(self, function: Function, message: str, cause: Instruction | None = None) -> None:
        if self.remarks is not None:
            self.remarks.append(
                (function.position if cause is None else cause.position, f"@{function.name}: {message}")
            )


def describe(instruction: Instruction) -> str:
    callee = instruction.callee()
    if callee is not None:
        return f"the call of @{callee.name}"
    if instruction.call is not None:
        return "this call"
    return f"%{instruction.name}" if instruction.name else "this instruction"
