"""Command lines in the style of LLVM's tools: one dash or two, `-name=value` or `-name value`."""

from __future__ import annotations

from wavec import TYPE_CHECKING
from wavec.errors import Error, nearest

if TYPE_CHECKING:
    from collections.abc import Iterable

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Flag:
    """A switch, or with `value` (its placeholder in the help) or `choices` a flag that takes a value."""

    def __init__(self, name: str, help: str, value: str = "", choices: tuple[str, ...] = ()) -> None:
        self.name = name
        self.help = help
        self.value = value or "|".join(choices)
        self.choices = choices  # in lower case; the user may write any case

    def checked(self, text: str) -> str:
        allowed = self.choices if self.value else tuple(_TRUTH)
        if not allowed:
            return text
        if text.lower() not in allowed:
            raise Error(f"-{self.name} cannot be '{text}'; use one of {', '.join(allowed)}")
        return text.lower()


class CommandLine:
    """The flags and file names of one command. An unknown flag is an error that lists the nearest known ones."""

    def __init__(self, arguments: list[str], flags: Iterable[Flag]) -> None:
        known = {flag.name: flag for flag in flags}
        self.given: list[tuple[str, str]] = []  # every flag with its value, in order
        self.files: list[str] = []
        words = iter(arguments)
        for word in words:
            if word == "--":
                self.files.extend(words)
            elif word == "-" or not word.startswith("-"):
                self.files.append(word)
            else:
                name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
                if name not in known:
                    hint = nearest(f"-{name}", [f"-{other}" for other in known])
                    raise Error(f"unknown flag '{word}'; {hint}")
                value = text if equals else next(words, None) if known[name].value else "true"
                if value is None:
                    raise Error(f"-{name} needs a value: -{name}={known[name].value}")
                self.given.append((name, known[name].checked(value)))

    def values(self, name: str) -> list[str]:
        return [value for given, value in self.given if given == name]

    def value(self, name: str, default: str = "") -> str:
        """The last value given."""
        return [default, *self.values(name)][-1]

    def is_set(self, name: str) -> bool:
        return _TRUTH[self.value(name, "false")]

    def number(self, name: str, default: int) -> int:
        text = self.value(name, str(default))
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise Error(f"-{name} cannot be '{text}'; give a whole number")
        return int(text)

    def input_file(self) -> str:
        """The one file named, or "-" for standard input."""
        if len(self.files) > 1:
            raise Error(f"more than one input file ({', '.join(self.files)}); give one, and name the output with -o")
        return self.files[0] if self.files else "-"


def help_text(usage: str, flags: Iterable[Flag], long_dashes: str = "-") -> str:
    lines = [usage, "", "Flags take one dash or two."]
    for flag in flags:
        spelling = (long_dashes if len(flag.name) > 1 else "-") + flag.name + (f"={flag.value}" if flag.value else "")
        lines.append(f"  {spelling:<30}  {flag.help}" if len(spelling) <= 30 else f"  {spelling}\n{'':34}{flag.help}")
    return "\n".join(lines) + "\n"
