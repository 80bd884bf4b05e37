"""Formats the message of a kernel's `printf`: a format string, then arguments, each padded to eight bytes."""

from __future__ import annotations

import re
import struct

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(hh|h|ll|l|j|z|t|L)?([diouxXfFeEgGaAcsp%])")
_WIDEST = 9999


class _Message:
    def __init__(self, data: bytes) -> None:
        self.data = data

    def take(self, size: int) -> bytes:
        taken, self.data = self.data[:size], self.data[size + -size % 8 :]
        return taken

    def string(self) -> str:
        return self.take(len(self.data.partition(b"\0")[0]) + 1).rstrip(b"\0").decode(errors="replace")

    def integer(self, length: str | None, signed: bool) -> int:
        return int.from_bytes(self.take({"hh": 1, "h": 2, None: 4}.get(length, 8)), "little", signed=signed)

    def amount(self, written: str) -> str:
        return str(max(-_WIDEST, min(self.integer(None, True), _WIDEST))) if written == "*" else written

    def convert(self, found: re.Match[str]) -> str:
        flags, width, precision, length, kind = found.groups()
        if kind == "%" or not self.data:
            return "%" if kind == "%" else found[0]
        style = f"%{flags}{self.amount(width)}"
        if precision is not None and not (precision := self.amount(precision)).startswith("-"):
            style += f".{precision}"
        if kind == "s":
            return f"{style}s" % self.string()
        if kind == "c":
            return f"{style}c" % self.integer("hh", False)
        if kind == "p":
            return f"{style}s" % hex(self.integer("l", False))
        if kind in "diouxX":
            return (f"{style}{kind}" % self.integer(length, kind in "di")).replace("0o", "0")
        (number,) = struct.unpack("<d", self.take(8).ljust(8, b"\0"))
        if kind in "aA":
            text = re.sub(r"\.?0*p", "p", number.hex())
            return text.upper() if kind == "A" else text
        return f"{style}{kind}" % float(number)


def formatted(data: bytes) -> str:
    message = _Message(data)
    return _CONVERSION.sub(message.convert, message.string())
