"""Questions about metadata: integers, module flags, the fields of debug nodes, and source locations."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.lexer import unescape
from wavec.ir.types import I32
from wavec.ir.values import (
    Constant,
    GlobalValue,
    Metadata,
    MetadataNode,
    MetadataString,
    MetadataValue,
    Module,
    find_metadata,
)


def integer_node(numbers: list[int]) -> MetadataNode:
    """`!{i32 ..., i32 ...}`."""
    made = MetadataNode()
    made.operands = [MetadataValue(Constant(ops.CONST_INT, I32, number & 0xFFFFFFFF)) for number in numbers]
    return made


def metadata_integer(metadata: Metadata | None) -> int | None:
    """The unsigned value of an integer constant."""
    if isinstance(metadata, MetadataValue):
        value = metadata.value
        if value.op == ops.CONST_INT and isinstance(value, Constant):
            return value.bits
    return None


def node_integers(node: MetadataNode | None) -> list[int]:
    numbers: list[int] = []
    if node is not None:
        for operand in node.operands:
            if isinstance(operand, MetadataValue) and isinstance(operand.value, Constant):
                numbers.append(operand.value.bits)
    return numbers


def metadata_integers(value: GlobalValue, kind: str) -> list[int]:
    """The integers of an attachment such as !reqd_work_group_size."""
    return node_integers(find_metadata(value.metadata, kind))


def module_flag(module: Module, name: str) -> int | None:
    """The value of an integer entry in `!llvm.module.flags`."""
    for flag in module.named_metadata.get("llvm.module.flags", []):
        if len(flag.operands) == 3:
            key = flag.operands[1]
            if isinstance(key, MetadataString) and key.text == name:
                return metadata_integer(flag.operands[2])
    return None


def split_at_references(text: str) -> list[str]:
    """The pieces of a specialised node's text before, between and after its `!N`."""
    pieces = [""]
    for index, part in enumerate(text.split('"')):
        if index & 1:
            pieces[-1] += f'"{part}"'
            continue
        runs = part.split("!")
        pieces[-1] += runs[0]
        for run in runs[1:]:
            if run[:1].isdigit():
                pieces.append(run.lstrip("0123456789"))
            else:
                pieces[-1] += "!" + run
    return pieces


def _find_field(node: MetadataNode, name: str) -> int:
    """Where the field's value starts in the node's text, or -1. Strings and nodes written in place are passed over."""
    offset = 0
    depth = 0
    for index, part in enumerate(node.text.split('"')):
        if index & 1:
            offset += len(part) + 1
            continue
        for piece in part.split(","):
            if depth == 0 and piece.lstrip().startswith(name + ":"):
                return offset + piece.index(":") + 1
            depth += piece.count("(") - piece.count(")")
            offset += len(piece) + 1
    return -1


def integer_field(node: MetadataNode, name: str) -> int:
    """A field such as `line`; 0 if it is absent."""
    at = _find_field(node, name)
    digits = node.text[at:].partition(",")[0].strip()
    return int(digits) if at >= 0 and digits.isdecimal() and len(digits) < 30 else 0


def string_field(node: MetadataNode, name: str) -> str:
    at = _find_field(node, name)
    parts = node.text[at:].split('"', 2)
    if at < 0 or len(parts) < 3 or parts[0].strip():
        return ""
    return unescape(parts[1].encode()).decode(errors="replace")


def node_field(node: MetadataNode, name: str) -> MetadataNode | None:
    at = _find_field(node, name)
    value = node.text[at:].lstrip()
    if at < 0 or not value.startswith("!") or not value[1:2].isdigit():
        return None
    found = node.operands[len(split_at_references(node.text[:at])) - 1]
    return found if isinstance(found, MetadataNode) else None


def location_fields(location: MetadataNode) -> tuple[str, int, int]:
    """The file, line and column of a `!DILocation`."""
    scope = node_field(location, "scope")
    file = None if scope is None else node_field(scope, "file")
    name = "" if file is None else string_field(file, "filename")
    directory = "" if file is None else string_field(file, "directory")
    if directory and not name.startswith("/"):
        name = f"{directory.rstrip('/')}/{name}"
    return name, integer_field(location, "line"), integer_field(location, "column")
