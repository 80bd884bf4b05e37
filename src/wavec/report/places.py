"""From the byte offsets that machine instructions carry to lines of the IR and of its source."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from pathlib import Path, PureWindowsPath

from wavec.errors import Error
from wavec.ir import ops
from wavec.ir.metadata import location_fields, node_field
from wavec.ir.spelling import name_text, type_text
from wavec.ir.types import VOID
from wavec.ir.values import Block, Instruction, MetadataNode, Module, find_metadata
from wavec.report.facts import Place

_HEAD = re.compile(rb'(?:(%(?:"[^"]*"|[^\s=]+))\s*=\s*)?(?:\w*tail\s+)?(atomicrmw\s+(?:volatile\s+)?\w+|\w+)')
_PHI_STEPS = 4
_LARGEST_SOURCE = 8 << 20


def printable(text: str) -> str:
    """Control characters would act on a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text.expandtabs(4))


def lines_of(data: bytes) -> list[str]:
    return [printable(line.rstrip()) for line in data.decode("utf-8-sig", "replace").split("\n")]


def symbol(name: str) -> str:
    return "@" + name_text(name)


class Places:
    def __init__(self, ir: bytes, module: Module) -> None:
        """`module` must be as it was read, since compiling changes it."""
        self._ir = ir
        self._line_starts = [0, *(match.end() for match in re.finditer(rb"\n", ir))]
        self.instructions: dict[int, tuple[Instruction, Block]] = {}
        self._locations: dict[int, MetadataNode] = {}
        self._lines: dict[MetadataNode, tuple[str, int]] = {}
        self._places = {-1: Place()}
        has_locations = b"!DILocation" in ir
        for function in module.functions:
            self._places[function.position] = Place(self.ir_line(function.position), operation="arguments")
            for block in function.blocks:
                for instruction in block.instructions:
                    self.instructions[instruction.position] = instruction, block
                    if has_locations and (location := _location(instruction)):
                        self._locations[instruction.position] = location

    def ir_line(self, position: int) -> int:
        return bisect_right(self._line_starts, position)

    def at(self, position: int) -> Place:
        if position not in self._places:
            self._places[position] = self._describe(position)
        return self._places[position]

    def origin(self, position: int) -> Hashable:
        """Equal for the values that a reader would see as one: a source line's, or a block's that are made alike."""
        place = self.at(position)
        if place.line or position not in self.instructions:
            return place.file, place.line, position >= 0
        return self.instructions[position][1], place.operation

    def source_lines(self) -> dict[int, tuple[str, int]]:
        """By line of the IR."""
        found = {self.ir_line(position): self._source_line(node) for position, node in self._locations.items()}
        return {ir_line: (file, line) for ir_line, (file, line) in found.items() if line}

    def _describe(self, position: int) -> Place:
        head = _HEAD.match(self._ir, position)
        if head is None or position not in self.instructions:
            return Place(self.ir_line(position))
        instruction = self.instructions[position][0]
        name, operation = (printable(part.decode(errors="replace")) for part in head.groups(b""))
        if callee := instruction.callee():
            operation = callee.intrinsic or f"call {symbol(callee.name)}"
        if instruction.type is not VOID:
            operation += " " + type_text(instruction.type)
        location = self._locations.get(position)
        return Place(self.ir_line(position), name, operation, *(self._source_line(location) if location else ("", 0)))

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


def _location(instruction: Instruction) -> MetadataNode | None:
    """A phi seldom has one, so it takes that of the value that flows into it."""
    for _ in range(_PHI_STEPS):
        location = find_metadata(instruction.metadata, "dbg")
        sources = [operand for operand in instruction.operands if isinstance(operand, Instruction)]
        if location is not None or instruction.op != ops.PHI or not sources:
            return location
        instruction = max(sources, key=lambda source: source.position)
    return None


def base_name(path: str) -> str:
    return PureWindowsPath(path).name  # it knows both separators


class Sources:
    """The source files that debug information names: as the user gives them, or at their paths, or beside the IR."""

    def __init__(self, ir_path: str, given: Sequence[str | os.PathLike[str]]) -> None:
        for path in given:
            if not os.path.isfile(path):
                raise Error(f"the source file {os.fspath(path)} does not exist")
        self._folder = Path(ir_path).parent
        self._given = {Path(path).name: Path(path) for path in given}
        self._texts: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        if file not in self._texts:
            name = base_name(file)
            paths = [self._given[name]] if name in self._given else [Path(file), self._folder / name]
            self._texts[file] = next(filter(None, map(_read, paths)), [])
        return self._texts[file]

    def text(self, place: Place) -> str:
        return "".join(self.lines(place.file)[place.line - 1 : place.line]).strip() if place.line else ""


def _read(path: Path) -> list[str]:
    try:
        return lines_of(path.read_bytes()) if path.is_file() and path.stat().st_size <= _LARGEST_SOURCE else []
    except OSError:
        return []
