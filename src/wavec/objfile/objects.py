"""An object file in memory: sections, symbols and relocations, before any address is chosen."""

from __future__ import annotations

from typing import Final

from wavec.ir.types import align_up
from wavec.target.machine import Target

# Section types and flags.
PROGBITS: Final = 1
SYMTAB: Final = 2
STRTAB: Final = 3
RELA: Final = 4
HASH: Final = 5
DYNAMIC: Final = 6
NOTE: Final = 7
NOBITS: Final = 8
DYNSYM: Final = 11
GNU_HASH: Final = 0x6FFFFFF6
WRITABLE: Final = 1
LOADED: Final = 2
EXECUTABLE: Final = 4

# Symbol kinds, bindings and visibilities.
NO_KIND: Final = 0
OBJECT: Final = 1
FUNCTION: Final = 2
LOCAL: Final = 0
GLOBAL: Final = 1
WEAK: Final = 2
DEFAULT: Final = 0
HIDDEN: Final = 2
PROTECTED: Final = 3


class Symbol:
    def __init__(self, name: str, kind: int, binding: int, visibility: int) -> None:
        self.name = name
        self.kind = kind
        self.binding = binding
        self.visibility = visibility
        self.section: Section | None = None  # None while it is undefined
        self.offset = 0
        self.size = 0
        self.index = 0  # in the symbol table written last

    def address(self) -> int:
        section = self.section
        return 0 if section is None else section.address + self.offset


class Relocation:
    def __init__(self, offset: int, kind: int, symbol: Symbol, addend: int) -> None:
        self.offset = offset
        self.kind = kind
        self.symbol = symbol
        self.addend = addend


class Section:
    def __init__(self, name: str, type: int, flags: int, align: int, data: bytes = b"") -> None:
        self.name = name
        self.type = type
        self.flags = flags
        self.align = align
        self.parts = [data]
        self.size = len(data)
        self.relocations: list[Relocation] = []
        self.entry_size = 0
        self.link: Section | None = None
        self.info = 0
        self.index = 0  # these three are set when a file is laid out
        self.address = 0
        self.file_offset = 0

    def append(self, data: bytes) -> None:
        self.parts.append(data)
        self.size += len(data)

    def pad(self, align: int, filler: bytes = b"\0") -> None:
        self.align = max(self.align, align)
        gap = align_up(self.size, align) - self.size
        if self.type == NOBITS:
            self.size += gap
        elif gap:
            self.append(filler * (gap // len(filler)))

    def define(self, symbol: Symbol, data: bytes) -> None:
        symbol.section = self
        symbol.offset = self.size
        symbol.size = len(data)
        self.append(data)

    def contents(self) -> bytes:
        return b"".join(self.parts)


class ObjectFile:
    """`version` is that of the code object, or 0 for a file that is not for the HSA runtime."""

    def __init__(self, target: Target, version: int) -> None:
        self.target = target
        self.version = version
        self.note = Section(".note", NOTE, LOADED, 4)
        self.rodata = Section(".rodata", PROGBITS, LOADED, 1)
        self.text = Section(".text", PROGBITS, LOADED | EXECUTABLE, 4)
        self.data = Section(".data", PROGBITS, LOADED | WRITABLE, 1)
        self.bss = Section(".bss", NOBITS, LOADED | WRITABLE, 1)
        self.config = Section(".AMDGPU.config", PROGBITS, 0, 1)
        self.symbols: dict[str, Symbol] = {}

    def used(self, sections: list[Section]) -> list[Section]:
        """Those of the sections that hold bytes or a symbol."""
        homes = {symbol.section for symbol in self.symbols.values()}
        return [section for section in sections if section.size or section in homes]


def encode_name(name: str) -> bytes:
    """The bytes that a name had in the source."""
    return name.encode("utf-8", "surrogateescape")
