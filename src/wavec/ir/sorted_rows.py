"""Tables that are sorted text. A row is found by bisection, since a command needs few and starts sooner so."""

from __future__ import annotations

from typing import Final

_MOST_REMEMBERED: Final = 4096  # input may ask for any number of names that no row has


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode().replace("\r", "")


class SortedRows:
    """The lines of `text` from `start` on. With a `mark`, only those whose second field holds it."""

    def __init__(self, text: str, start: int, separator: str, mark: str = "") -> None:
        self._text = text
        self._start = start
        self._separator = separator
        self._mark = mark
        self._found: dict[str, str] = {}

    def get(self, name: str) -> str:
        """The row whose first field is `name`, or ""."""
        row = self._found.get(name)
        if row is None:
            row = self._search(name + self._separator)
            if len(self._found) < _MOST_REMEMBERED:
                self._found[name] = row
        return row

    def names(self) -> list[str]:
        rows = self._text[self._start :].splitlines()
        return [row.partition(self._separator)[0] for row in rows if self._is_marked(row)]

    def _search(self, head: str) -> str:
        text = self._text
        low, high = self._start, len(text)
        while low < high:
            line = max(low, text.rfind("\n", low, (low + high) >> 1) + 1)
            if text[line : line + len(head)] < head:
                low = text.find("\n", line) + 1
            else:
                high = line
        while text[low : low + len(head)] == head and head.count(self._separator) == 1:
            end = text.find("\n", low)
            if self._is_marked(text[low:end]):
                return text[low:end]
            low = end + 1
        return ""

    def _is_marked(self, row: str) -> bool:
        return not self._mark or self._mark in row.split(self._separator, 2)[1]
