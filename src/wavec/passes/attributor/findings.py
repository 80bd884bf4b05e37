"""Collects the attributes inferred for each function, with the reason for each."""

from __future__ import annotations

from wavec.analysis.implicit_inputs import DENIALS
from wavec.ir.values import Attributes, Function, Instruction


class Findings:
    """Functions that get the same changes keep sharing one attribute set, which is then printed once."""

    def __init__(self, remarks: list[tuple[int, str]] | None) -> None:
        self.remarks = remarks
        self._changed: dict[tuple[Attributes, str, str | None], Attributes] = {}
        self._denying: dict[tuple[Attributes, int], Attributes] = {}

    def assign(self, function: Function, name: str, value: str | None) -> None:
        """Set a string attribute, or with None remove it."""
        key = (function.attributes, name, value)
        made = self._changed.get(key)
        if made is None:
            made = self._changed[key] = function.attributes.copy()
            if value is None:
                del made.strings[name]
            else:
                made.strings[name] = value
        function.attributes = made

    def deny(self, function: Function, unused_inputs: int) -> None:
        key = (function.attributes, unused_inputs)
        made = self._denying.get(key)
        if made is None:
            made = self._denying[key] = function.attributes.copy()
            for name, bit in DENIALS.items():
                if unused_inputs & bit:
                    made.strings[name] = ""
        function.attributes = made

    def remark(self, function: Function, message: str, cause: Instruction | None = None) -> None:
        if self.remarks is not None:
            self.remarks.append(
                (function.position if cause is None else int(cause.position), f"@{function.name}: {message}")
            )


def describe(instruction: Instruction) -> str:
    callee = instruction.callee()
    if callee is not None:
        return f"the call of @{callee.name}"
    if instruction.call is not None:
        return "this call"
    return f"%{instruction.name}" if instruction.name else "this instruction"
