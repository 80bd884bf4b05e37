"""The errors that a user can cause."""

from __future__ import annotations


class Error(Exception):
    """Base of every error that a user can cause."""


class SourceError(Error):
    """A fault at a place in the input. `locate` turns the byte offset into file, line and caret."""

    def __init__(self, message: str, position: int = -1, place: str = "", excerpt: str = "") -> None:
        super().__init__(message, position, place, excerpt)
        self.message = message
        self.position = position
        self.place = place
        self.excerpt = excerpt

    def locate(self, source: bytes, filename: str) -> SourceError:
        """The same error with its place spelled out."""
        if self.place:
            return self
        if self.position < 0:
            return SourceError(self.message, self.position, filename)
        start = source.rfind(b"\n", 0, self.position) + 1
        end = source.find(b"\n", self.position)
        before = source[start : self.position].decode(errors="replace")
        after = source[self.position : end if end >= 0 else len(source)].decode(errors="replace").rstrip()
        line = source.count(b"\n", 0, start) + 1
        shown = before[-100:].replace("\t", " ")
        excerpt = f"{shown}{after[:100]}\n{' ' * len(shown)}^"
        return SourceError(self.message, self.position, f"{filename}:{line}:{len(before) + 1}", excerpt)

    def __str__(self) -> str:
        head = f"{self.place}: error: {self.message}" if self.place else f"error: {self.message}"
        return f"{head}\n{self.excerpt}" if self.excerpt else head


class InternalError(Exception):
    """A broken invariant: a fault in wavec, never in its input."""


def line_numbers(source: bytes, positions: list[int]) -> list[int]:
    """The line of each of these rising offsets, in one pass; 0 for one that is negative."""
    numbers = []
    line, counted = 1, 0
    for position in positions:
        if position >= 0:
            line += source.count(b"\n", counted, position)
            counted = position
        numbers.append(line if position >= 0 else 0)
    return numbers


def nearest(word: str, known: list[str]) -> str:
    """The second half of an error about an unknown name."""
    import difflib  # only errors pay for it

    close = difflib.get_close_matches(word, known, cutoff=0.5) or difflib.get_close_matches(word, known, cutoff=0)
    return f"the nearest known are {', '.join(close)}"
