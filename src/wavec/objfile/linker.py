"""Links one object into the shared object that the HSA runtime loads.

Its three segments are read-only data, code and writable data. Each starts on a new page in memory, while the file
has no gaps between them.
"""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter, write_i64_le, write_u32_le

from wavec.errors import Error
from wavec.ir.types import align_up
from wavec.objfile import elf, objects, relocations
from wavec.objfile.objects import ObjectFile, Relocation, Section, Symbol, encode_name

_PAGE: Final = 4096
_SEGMENT_COUNT: Final = 7
_WORD: Final = 0xFFFFFFFF

# Segment types and flags.
_LOAD: Final = 1
_DYNAMIC: Final = 2
_NOTE: Final = 4
_PROGRAM_HEADERS: Final = 6
_STACK: Final = 0x6474E551
_READ: Final = 4
_READ_EXECUTE: Final = 5
_READ_WRITE: Final = 6

# Tags of the dynamic section.
_DT_HASH: Final = 4
_DT_STRTAB: Final = 5
_DT_SYMTAB: Final = 6
_DT_RELA: Final = 7
_DT_RELASZ: Final = 8
_DT_RELAENT: Final = 9
_DT_STRSZ: Final = 10
_DT_SYMENT: Final = 11
_DT_GNU_HASH: Final = 0x6FFFFEF5


def link(source: ObjectFile) -> bytes:
    return _Linker(source).write()


class _Linker:
    def __init__(self, source: ObjectFile) -> None:
        self.source = source
        self.local: list[Symbol] = []
        self.undefined: list[Symbol] = []
        self.exported: list[Symbol] = []
        for symbol in source.symbols.values():
            if symbol.section is None:
                self.undefined.append(symbol)
            elif symbol.binding == objects.LOCAL or symbol.visibility == objects.HIDDEN:
                self.local.append(symbol)
            else:
                self.exported.append(symbol)
        self.got = Section(".got", objects.PROGBITS, objects.LOADED | objects.WRITABLE, 8)
        self.got_slots: dict[Symbol, int] = {}
        for entry in source.text.relocations:
            if _is_through_got(entry) and entry.symbol not in self.got_slots:
                self.got_slots[entry.symbol] = self.got.size
                self.got.relocations.append(Relocation(self.got.size, relocations.R_ABS64, entry.symbol, 0))
                self.got.append(bytes(8))

    def write(self) -> bytes:
        source = self.source
        strings = elf.string_table(".dynstr", objects.LOADED)
        table = elf.table_section(".dynsym", objects.DYNSYM, objects.LOADED, strings)
        gnu_hash = _gnu_hash_table(self.exported, len(self.undefined) + 1, table)
        symbols = self.undefined + self.exported
        names = [elf.add_string(strings, symbol.name) for symbol in symbols]
        hash_table = _hash_table(symbols, table)
        fixups = elf.table_section(".rela.dyn", objects.RELA, objects.LOADED, table)
        dynamic = Section(".dynamic", objects.DYNAMIC, objects.LOADED | objects.WRITABLE, 8)
        dynamic.entry_size = 16
        dynamic.link = strings

        # These three need the addresses for their contents, and the addresses need their sizes.
        table.size = elf.ENTRY_SIZE * (len(symbols) + 1)
        fixups.size = elf.ENTRY_SIZE * (len(self.got.relocations) + len(source.data.relocations))
        dynamic.size = 8 * len(_dynamic_entries(table, strings, gnu_hash, hash_table, fixups))
        readable = source.used([source.note, table, gnu_hash, hash_table, strings, fixups, source.rodata])
        writable = source.used([dynamic, self.got, source.data, source.bss])
        segments = _lay_out([readable, [source.text], writable], dynamic, source.note)
        sections = readable + [source.text] + writable
        elf.number_sections(sections)

        table.parts = [elf.symbol_entries(table, symbols, names, 0)]
        fixups.parts = [self._dynamic_relocations()]
        entries = BytesWriter()
        for word in _dynamic_entries(table, strings, gnu_hash, hash_table, fixups):
            write_i64_le(entries, word)
        dynamic.parts = [entries.getvalue()]
        self._relocate(source.text)
        self._relocate(source.rodata)
        elf.add_symbol_table(sections, self.local, symbols)
        return elf.write_file(source, elf.SHARED, segments, sections)

    def _dynamic_relocations(self) -> bytes:
        out = BytesWriter()
        for section in [self.got, self.source.data]:
            for entry in section.relocations:
                address = section.address + entry.offset
                symbol = entry.symbol
                if symbol.section is None:
                    elf.write_relocation(out, address, entry.kind, symbol.index, entry.addend)
                else:
                    elf.write_relocation(out, address, relocations.R_RELATIVE64, 0, symbol.address() + entry.addend)
        return out.getvalue()

    def _relocate(self, section: Section) -> None:
        """Fill the fields that hold a distance."""
        if not section.relocations:
            return
        data = bytearray(section.contents())
        for entry in section.relocations:
            symbol = entry.symbol
            if _is_through_got(entry):
                value = self.got.address + self.got_slots[symbol]
            elif symbol.section is None:
                raise Error(f"@{symbol.name} is used but not defined; link its definition into the module")
            else:
                value = symbol.address()
            value += entry.addend - section.address - entry.offset
            if entry.kind == relocations.R_REL32_HI or entry.kind == relocations.R_GOTPCREL32_HI:
                value >>= 32
            for i in range(8 if entry.kind == relocations.R_REL64 else 4):
                data[entry.offset + i] = value >> 8 * i & 0xFF
        section.parts = [bytes(data)]


def _is_through_got(entry: Relocation) -> bool:
    return entry.kind == relocations.R_GOTPCREL32_LO or entry.kind == relocations.R_GOTPCREL32_HI


def _dynamic_entries(
    table: Section, strings: Section, gnu_hash: Section, hashes: Section, fixups: Section
) -> list[int]:
    words = [_DT_RELA, fixups.address, _DT_RELASZ, fixups.size, _DT_RELAENT, elf.ENTRY_SIZE] if fixups.size else []
    words += [_DT_SYMTAB, table.address, _DT_SYMENT, elf.ENTRY_SIZE, _DT_STRTAB, strings.address]
    return words + [_DT_STRSZ, strings.size, _DT_GNU_HASH, gnu_hash.address, _DT_HASH, hashes.address, 0, 0]


def _lay_out(groups: list[list[Section]], dynamic: Section, note: Section) -> bytes:
    """Give each section its address, and return the program headers."""
    out = BytesWriter()
    size = _SEGMENT_COUNT * elf.SEGMENT_SIZE
    _write_segment(out, _PROGRAM_HEADERS, _READ, elf.HEADER_SIZE, elf.HEADER_SIZE, size, size, 8)
    end = elf.HEADER_SIZE + size  # in the file
    shift = 0  # from a file offset to its address
    for i, flags in enumerate([_READ, _READ_EXECUTE, _READ_WRITE]):
        group = groups[i]
        align = _PAGE
        for section in group:
            align = max(align, section.align)
        start = 0
        if i:
            shift = align_up(shift + _PAGE, align)
            start = align_up(end, group[0].align)
        memory_end = end
        for section in group:
            section.file_offset = align_up(end, section.align)
            section.address = section.file_offset + shift
            memory_end = section.file_offset + section.size
            if section.type != objects.NOBITS:
                end = memory_end
        _write_segment(out, _LOAD, flags, start, start + shift, end - start, memory_end - start, align)
    _write_segment(out, _DYNAMIC, _READ_WRITE, dynamic.file_offset, dynamic.address, dynamic.size, dynamic.size, 8)
    _write_segment(out, _STACK, _READ_WRITE, 0, 0, 0, 0, 0)
    _write_segment(out, _NOTE, _READ, note.file_offset, note.address, note.size, note.size, 4)
    return out.getvalue()


def _write_segment(
    out: BytesWriter, type: int, flags: int, offset: int, address: int, file_size: int, size: int, align: int
) -> None:
    write_u32_le(out, type)
    write_u32_le(out, flags)
    for field in [offset, address, address, file_size, size, align]:
        write_i64_le(out, field)


def _words_section(name: str, type: int, table: Section, words: list[int]) -> Section:
    out = BytesWriter()
    for word in words:
        write_u32_le(out, word)
    section = Section(name, type, objects.LOADED, 8, out.getvalue())
    section.link = table
    return section


def _hash_table(symbols: list[Symbol], table: Section) -> Section:
    """The System V hash table, with a bucket per symbol."""
    count = len(symbols) + 1
    buckets = [0] * count
    chains = [0] * count
    for i, symbol in enumerate(symbols):
        value = 0
        for byte in encode_name(symbol.name):
            value = (value << 4) + byte
            value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
        chains[i + 1] = buckets[value % count]
        buckets[value % count] = i + 1
    section = _words_section(".hash", objects.HASH, table, [count, count] + buckets + chains)
    section.entry_size = 4
    return section


def _gnu_hash_table(symbols: list[Symbol], first: int, table: Section) -> Section:
    """Sorts `symbols` by bucket, as this table demands. `first` is the index that the first of them will have."""
    count = len(symbols) // 4 + 1
    by_bucket: list[list[tuple[Symbol, int]]] = [[] for _ in range(count)]
    for symbol in symbols:
        value = 5381
        for byte in encode_name(symbol.name):
            value = (value * 33 + byte) & _WORD
        by_bucket[value % count].append((symbol, value))
    symbols.clear()
    buckets: list[int] = []
    chains: list[int] = []
    for members in by_bucket:
        buckets.append(first + len(symbols) if members else 0)
        for symbol, value in members:
            symbols.append(symbol)
            chains.append(value & ~1)
        if members:
            chains[-1] |= 1
    header = [count, first, 1, 26, _WORD, _WORD]  # its Bloom filter is one word that lets every name through
    return _words_section(".gnu.hash", objects.GNU_HASH, table, header + buckets + chains)
