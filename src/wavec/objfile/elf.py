"""Writes ELF files: the parts that all have, and relocatable objects."""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter, write_i64_le, write_u16_le, write_u32_le

from wavec.ir.types import align_up
from wavec.objfile import objects
from wavec.objfile.objects import ObjectFile, Section, Symbol, encode_name

HEADER_SIZE: Final = 64
SEGMENT_SIZE: Final = 56
ENTRY_SIZE: Final = 24  # of a symbol and of a relocation
RELOCATABLE: Final = 1
SHARED: Final = 3
HSA_ABI: Final = 64
_SECTION_SIZE: Final = 64
_AMDGPU: Final = 224
_INFO_IS_SECTION: Final = 0x40


def string_table(name: str, flags: int) -> Section:
    return Section(name, objects.STRTAB, flags, 1, b"\0")


def add_string(table: Section, text: str) -> int:
    offset = table.size
    table.append(encode_name(text) + b"\0")
    return offset


def table_section(name: str, type: int, flags: int, link: Section) -> Section:
    """An empty table of symbols or relocations."""
    section = Section(name, type, flags, 8)
    section.entry_size = ENTRY_SIZE
    section.link = link
    return section


def symbol_entries(table: Section, symbols: list[Symbol], names: list[int], local_count: int) -> bytes:
    """The first `local_count` symbols are written as local ones. `names` are offsets in the string table."""
    out = BytesWriter()
    out.write(bytes(ENTRY_SIZE))
    for i, symbol in enumerate(symbols):
        symbol.index = i + 1
        section = symbol.section
        write_u32_le(out, names[i])
        out.append((objects.LOCAL if i < local_count else symbol.binding) << 4 | symbol.kind)
        out.append(symbol.visibility)
        write_u16_le(out, 0 if section is None else section.index)
        write_i64_le(out, symbol.address())
        write_i64_le(out, symbol.size)
    table.info = local_count + 1
    return out.getvalue()


def write_relocation(out: BytesWriter, address: int, kind: int, symbol_index: int, addend: int) -> None:
    write_i64_le(out, address)
    write_u32_le(out, kind)
    write_u32_le(out, symbol_index)
    write_i64_le(out, addend)


def add_symbol_table(sections: list[Section], local: list[Symbol], exported: list[Symbol]) -> Section:
    """Append .symtab and its strings. The other sections must have their indices and addresses."""
    strings = string_table(".strtab", 0)
    table = table_section(".symtab", objects.SYMTAB, 0, strings)
    symbols = local + exported
    table.append(symbol_entries(table, symbols, [add_string(strings, symbol.name) for symbol in symbols], len(local)))
    sections += [table, strings]
    return table


def number_sections(sections: list[Section]) -> None:
    for i, section in enumerate(sections):
        section.index = i + 1


def write_file(source: ObjectFile, kind: int, segments: bytes, sections: list[Section]) -> bytes:
    """Each section goes to the next offset that has its alignment."""
    names = string_table(".shstrtab", 0)
    sections = sections + [names]
    number_sections(sections)
    name_offsets = [add_string(names, section.name) for section in sections]
    parts = [b"", segments]
    end = HEADER_SIZE + len(segments)
    headers = BytesWriter()
    headers.write(bytes(_SECTION_SIZE))
    for i, section in enumerate(sections):
        offset = align_up(end, section.align)
        if section.type != objects.NOBITS:
            parts.append(bytes(offset - end))
            parts += section.parts
            end = offset + section.size
        link = section.link
        write_u32_le(headers, name_offsets[i])
        write_u32_le(headers, section.type)
        write_i64_le(headers, section.flags)
        write_i64_le(headers, section.address)
        write_i64_le(headers, offset)
        write_i64_le(headers, section.size)
        write_u32_le(headers, 0 if link is None else link.index)
        write_u32_le(headers, section.info)
        write_i64_le(headers, section.align)
        write_i64_le(headers, section.entry_size)
    parts += [bytes(-end % 8), headers.getvalue()]
    parts[0] = _header(source, kind, len(segments) // SEGMENT_SIZE, align_up(end, 8), len(sections) + 1)
    return b"".join(parts)


def _header(source: ObjectFile, kind: int, segments: int, sections_offset: int, sections: int) -> bytes:
    flags = source.target.elf_flags
    if not source.version:  # outside HSA a setting is one bit, set unless it is off
        flags = flags & 0xFF | int(source.target.has("xnack")) << 8 | int(source.target.has("sramecc")) << 9
    out = BytesWriter()
    out.write(b"\x7fELF\x02\x01\x01")  # 64 bits, little-endian, version 1
    out.append(HSA_ABI if source.version else 0)
    out.append(max(0, source.version - 2))
    out.write(bytes(7))
    write_u16_le(out, kind)
    write_u16_le(out, _AMDGPU)
    write_u32_le(out, 1)
    write_i64_le(out, 0)  # no entry point
    write_i64_le(out, HEADER_SIZE if segments else 0)
    write_i64_le(out, sections_offset)
    write_u32_le(out, flags)
    for field in [HEADER_SIZE, SEGMENT_SIZE if segments else 0, segments, _SECTION_SIZE, sections, sections - 1]:
        write_u16_le(out, field)
    return out.getvalue()


def write_relocatable(source: ObjectFile) -> bytes:
    contents = source.used([source.text, source.rodata, source.data, source.bss, source.config, source.note])
    number_sections(contents)
    for section in contents:
        section.address = 0
    symbols = source.symbols.values()
    local = [symbol for symbol in symbols if symbol.binding == objects.LOCAL]
    sections = contents.copy()
    table = add_symbol_table(sections, local, [symbol for symbol in symbols if symbol.binding != objects.LOCAL])
    for section in contents:
        if section.relocations:
            out = BytesWriter()
            for entry in section.relocations:
                write_relocation(out, entry.offset, entry.kind, entry.symbol.index, entry.addend)
            relocations = table_section(".rela" + section.name, objects.RELA, _INFO_IS_SECTION, table)
            relocations.info = section.index
            relocations.append(out.getvalue())
            sections.append(relocations)
    return write_file(source, RELOCATABLE, b"", sections)
