"""The text of names, strings, types and attribute sets."""

from __future__ import annotations

from typing import Final

from wavec.ir import keywords, types
from wavec.ir.types import Type
from wavec.ir.values import Attributes

_NAME_CHARACTERS: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"
_ATTRIBUTE_RANKS: Final = {
    name: rank
    for rank, name in enumerate(keywords.PLAIN_ATTRIBUTES + keywords.TYPE_ATTRIBUTES + keywords.VALUE_ATTRIBUTES)
}


def quote_bytes(data: bytes) -> str:
    pieces = [chr(c) if 32 <= c < 127 and c != 34 else f"\\{c:02X}" for c in data.replace(b"\\", b"\\\\")]
    return '"' + "".join(pieces) + '"'


def quote(text: str) -> str:
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return quote_bytes(text.encode("utf-8", "surrogateescape"))


def name_text(name: str) -> str:
    """A name without its sigil, quoted if need be."""
    return quote(name) if name.strip(_NAME_CHARACTERS) or name[:1].isdigit() else name


def metadata_name_text(name: str) -> str:
    """These are never quoted; what cannot stand in a name is escaped."""
    if not name.strip(_NAME_CHARACTERS) and not name[:1].isdigit():
        return "!" + name
    text = "!"
    for c in name.encode("utf-8", "surrogateescape"):
        is_plain = chr(c) in _NAME_CHARACTERS + "$" and not (text == "!" and chr(c).isdigit())
        text += chr(c) if is_plain else f"\\{c:02X}"
    return text


def type_text(type: Type) -> str:
    kind = type.kind
    if kind == types.INTEGER:
        return f"i{type.bits}"
    if kind == types.POINTER:
        return f"ptr addrspace({type.addrspace})" if type.addrspace else "ptr"
    if kind == types.VECTOR:
        return f"<{type.count} x {type_text(type.element)}>"
    if kind == types.ARRAY:
        return f"[{type.count} x {type_text(type.element)}]"
    if kind == types.STRUCT:
        if not type.name:
            return struct_body_text(type)
        return "%" + (type.name if type.name.isascii() and type.name.isdigit() else name_text(type.name))
    if kind == types.FUNCTION:
        parameters = [type_text(field) for field in type.fields] + (["..."] if type.vararg else [])
        return f"{type_text(type.element)} ({', '.join(parameters)})"
    return type.name


def struct_body_text(type: Type) -> str:
    return "opaque" if type.opaque else braced([type_text(field) for field in type.fields], type.packed)


def braced(members: list[str], packed: bool) -> str:
    text = "{ " + ", ".join(members) + " }" if members else "{}"
    return f"<{text}>" if packed else text


def keyword_attributes_text(attributes: Attributes, in_group: bool = False) -> str:
    pieces: list[str] = []
    for _, key in sorted([(_ATTRIBUTE_RANKS.get(key, len(_ATTRIBUTE_RANKS)), key) for key in attributes.keywords]):
        value = attributes.keywords[key]
        if attributes.pointee is not None and key in keywords.TYPE_ATTRIBUTES:
            value = type_text(attributes.pointee)
        if in_group and (key == "align" or key == "alignstack"):
            pieces.append(f"{key}={value}")
        elif key == "align":
            pieces.append(f"align {value}")
        else:
            pieces.append(f"{key}({value})" if value else key)
    return " ".join(pieces)


def attributes_text(attributes: Attributes, in_group: bool = False) -> str:
    """The set in LLVM's order: keywords, then strings."""
    pieces = [keyword_attributes_text(attributes, in_group)] if attributes.keywords else []
    for key in sorted(attributes.strings):
        value = attributes.strings[key]
        pieces.append(f"{quote(key)}={quote(value)}" if value else quote(key))
    return " ".join(pieces)
