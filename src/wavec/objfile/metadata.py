"""The two forms of a code object's metadata: a MessagePack note, and YAML for the assembler.

Values are dicts, lists, strings, booleans and unsigned integers. They are packed here because importing msgpack
takes longer than compiling most kernels.
"""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter, write_u16_be, write_u32_be, write_u32_le

from wavec.objfile.objects import encode_name

_NT_AMDGPU_METADATA: Final = 32
_YAML_WORDS: Final = "y n yes no on off true false null inf infinity nan"  # they would not be read as strings


def metadata_note(metadata: dict[str, object]) -> bytes:
    packed = BytesWriter()
    _pack(packed, metadata)
    body = packed.getvalue()
    note = BytesWriter()
    write_u32_le(note, 7)
    write_u32_le(note, len(body))
    write_u32_le(note, _NT_AMDGPU_METADATA)
    return note.getvalue() + b"AMDGPU\0\0" + body + bytes(-len(body) % 4)


def _pack(out: BytesWriter, value: object) -> None:
    if isinstance(value, str):
        data = value.encode() if value.isascii() else encode_name(value)
        _pack_count(out, len(data), 32, 0xA0, 0xDA)
        out.write(data)
    elif isinstance(value, bool):
        out.append(0xC3 if value else 0xC2)
    elif isinstance(value, int):
        _pack_count(out, value, 128, 0, 0xCD)
    elif isinstance(value, dict):
        _pack_count(out, len(value), 16, 0x80, 0xDE)
        for key, item in value.items():
            _pack(out, key)
            _pack(out, item)
    else:
        assert isinstance(value, list)
        _pack_count(out, len(value), 16, 0x90, 0xDC)
        for item in value:
            _pack(out, item)


def _pack_count(out: BytesWriter, count: int, short_limit: int, short_tag: int, long_tag: int) -> None:
    """A small count shares its tag's byte. The tag after `long_tag` is for 32 bits."""
    if count < short_limit:
        out.append(short_tag | count)
    elif count < 1 << 16:
        out.append(long_tag)
        write_u16_be(out, count)
    else:
        out.append(long_tag + 1)
        write_u32_be(out, count)


def metadata_yaml(value: object) -> list[str]:
    """The lines of a dict or list, laid out as llc does."""
    lines: list[str] = []
    if isinstance(value, dict):
        for key in sorted(value):
            item = value[key]
            if item and isinstance(item, (dict, list)):
                lines.append(f"{key}:")
                lines += ["  " + line for line in metadata_yaml(item)]
            else:
                lines.append(f"{key}:".ljust(16) + " " + _yaml_scalar(item))
    else:
        assert isinstance(value, list)
        for item in value:
            inner = metadata_yaml(item) if isinstance(item, dict) else [_yaml_scalar(item)]
            lines.append("- " + inner[0])
            lines += ["  " + line for line in inner[1:]]
    return lines


def _yaml_scalar(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if value.isascii() and value.lower().partition("(")[0] not in _YAML_WORDS.split():
        marks = {character for character in value if not character.isalnum()}
        is_word = value[:1].isalpha() or value[:1] == "_"
        if is_word and marks.issubset("_.- ") and value[-1] != " ":
            return value
        if (is_word or ":" in marks) and marks.issubset("_.- :*+%<>,()"):
            return f"'{value}'"
    # The assembler's lexer sees this text first, so comment marks and quotes are escaped too.
    return '!str "' + "".join([_yaml_character(character) for character in value]) + '"'


def _yaml_character(character: str) -> str:
    is_safe = character.isascii() and (character.isalnum() or character in "_.-:%=,()")
    return character if is_safe else f"\\U{ord(character):08x}"
