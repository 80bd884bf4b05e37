"""From the byte offsets that machine instructions carry to lines of the IR and of its source."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PureWindowsPath

from wavec.ir import ops
from wavec.ir.metadata import location_fields, node_field
from wavec.ir.spelling import name_text, type_text
from wavec.ir.types import VOID
from wavec.ir.values import Block, Function, GlobalVariable, Instruction, MetadataNode, Module, find_metadata
from wavec.report.facts import Place

_HEAD = re.compile(rb'(?:(%(?:"[^"]*"|[^\s=]+))\s*=\s*)?(?:\w*tail\s+)?(atomicrmw\s+(?:volatile\s+)?\w+|\w+)')
_MOST_PLACES = 6
_NEAR = 32  # IR lines between places that are named as one range


def printable(text: str) -> str:
    """Control characters would act on a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text.expandtabs(4))


def symbol(name: str) -> str:
    return "@" + name_text(name)


class Places:
    def __init__(self, ir: bytes, module: Module) -> None:
        """`module` must be as it was read, since compiling changes it."""
        self._ir = ir
        self._line_starts = [0, *(match.end() for match in re.finditer(rb"\n", ir))]
        self.instructions: dict[int, tuple[Instruction, Block]] = {}
        self._source_of: dict[int, tuple[str, int]] = {}
        self._lines: dict[MetadataNode, tuple[str, int]] = {}
        self._places = {-1: Place()}
        self._positions: dict[Place, int] = {}
        for function in module.functions:
            self._places[function.position] = Place(self.ir_line(function.position), operation="arguments")
            for block in function.blocks:
                for instruction in block.instructions:
                    self.instructions[instruction.position] = instruction, block
        for function in module.functions if b"!DILocation" in ir else []:
            self._locate(function)

    def _locate(self, function: Function) -> None:
        """Optimisers leave phis and hoisted code with no line. A phi takes its value's, the rest their first user's."""
        instructions = [instruction for block in function.blocks for instruction in block.instructions]
        found = self._source_of
        for instruction in instructions:
            if (location := find_metadata(instruction.metadata, "dbg")) and (source := self._source_line(location))[1]:
                found[instruction.position] = source
        phis = [instruction for instruction in instructions if instruction.op == ops.PHI]
        for phi in (*reversed(phis), *phis):  # round loops, then on from them
            if located := [position for position in _operand_positions(phi) if position in found]:
                found.setdefault(phi.position, found[max(located)])
        lacking = {instruction.position for instruction in instructions} - found.keys()
        for user in reversed(instructions):
            if user.position in found:
                found.update(dict.fromkeys(lacking.intersection(_operand_positions(user)), found[user.position]))

    def ir_line(self, position: int) -> int:
        return bisect_right(self._line_starts, position)

    def at(self, position: int) -> Place:
        if position not in self._places:
            place = self._places[position] = self._describe(position)
            self._positions[place] = position
        return self._places[position]

    def positions(self, places: Iterable[Place]) -> set[int]:
        """Of places that `at` has given."""
        return {self._positions[place] for place in places if place in self._positions}

    def of_variable(self, variable: GlobalVariable) -> Place:
        expression = find_metadata(variable.metadata, "dbg")
        described = node_field(expression, "var") if expression else None
        file, line, _ = location_fields(described) if described else ("", 0, 0)
        name, operation = printable(symbol(variable.name)), type_text(variable.value_type)
        return Place(self.ir_line(variable.position), name, operation, printable(file), line)

    def origin(self, position: int) -> Hashable:
        """Equal for the values that a reader would see as one: a source line's, or a block's that are made alike."""
        place = self.at(position)
        if place.line or position not in self.instructions:
            return place.file, place.line, position >= 0
        return self.instructions[position][1], place.operation

    def source_lines(self) -> dict[int, tuple[str, int]]:
        """By line of the IR."""
        return {self.ir_line(position): source for position, source in sorted(self._source_of.items())}

    def _describe(self, position: int) -> Place:
        head = _HEAD.match(self._ir, position)
        if head is None or position not in self.instructions:
            return Place(self.ir_line(position))
        instruction = self.instructions[position][0]
        name, operation = (printable(part.decode(errors="replace")) for part in head.groups(b""))
        if callee := instruction.callee():
            operation = callee.intrinsic or f"call {symbol(callee.name)}"
        if instruction.op == ops.ALLOCA:
            operation += " " + type_text(instruction.source_type)
        elif instruction.type is not VOID:
            operation += " " + type_text(instruction.type)
        return Place(self.ir_line(position), name, operation, *self._source_of.get(position, ("", 0)))

    def _source_line(self, location: MetadataNode) -> tuple[str, int]:
        """Of inlined code, the innermost line that is still in the caller's own file, and so not in a library."""
        if location not in self._lines:
            frames: dict[MetadataNode, tuple[str, int]] = {}
            node: MetadataNode | None = location
            while node is not None and node not in frames:
                file, line, _ = location_fields(node)
                frames[node] = printable(file), line
                node = node_field(node, "inlinedAt")
            own_file = list(frames.values())[-1][0]
            self._lines[location] = next((f for f in frames.values() if f[0] == own_file and f[1]), ("", 0))
        return self._lines[location]


def _operand_positions(instruction: Instruction) -> list[int]:
    return [value.position for value in instruction.operands if isinstance(value, Instruction)]


def where(*places: Place) -> str:
    """For places of one origin."""
    first = places[0]
    if first.line:
        return f"{base_name(first.file)}:{first.line}"
    low, high = min(place.ir_line for place in places), max(place.ir_line for place in places)
    return "compiler" if not high else f"IR line {low}" if low == high else f"IR lines {low}-{high}"


def where_all(places: Sequence[Place]) -> str:
    runs: list[list[Place]] = []
    for place in sorted(places, key=lambda place: place.ir_line):
        if runs and not place.line and not runs[-1][-1].line and place.ir_line - runs[-1][-1].ir_line <= _NEAR:
            runs[-1].append(place)
        else:
            runs.append([place])
    names = list(dict.fromkeys(where(*run) for run in runs))
    return ", ".join(names[:_MOST_PLACES]) + f" and {len(names) - _MOST_PLACES} more" * (len(names) > _MOST_PLACES)


def base_name(path: str) -> str:
    return PureWindowsPath(path).name  # it knows both separators
