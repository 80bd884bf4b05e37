"""The source files that debug information names."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from wavec.errors import Error
from wavec.report.facts import Place
from wavec.report.places import base_name, printable

_LARGEST_SOURCE = 8 << 20


def lines_of(data: bytes) -> list[str]:
    return [printable(line.rstrip()) for line in data.decode("utf-8-sig", "replace").split("\n")]


class Sources:
    """A file is looked for among those that the user gives, else at its path, else beside the IR."""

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
