"""The second layer of the bitcode reader: metadata. Debug nodes become the text that the text reader keeps."""

from __future__ import annotations

from typing import Final

from wavec.ir import limits, ops
from wavec.ir.bitcode.stream import Bits, Record, Section, damaged, entry, unsupported
from wavec.ir.bitcode.values import ValueReader
from wavec.ir.floats import float_text
from wavec.ir.spelling import name_text, quote, type_text
from wavec.ir.types import Type, same_type
from wavec.ir.values import (
    Constant,
    GlobalValue,
    Metadata,
    MetadataNode,
    MetadataString,
    MetadataValue,
    Value,
)

_VALUE: Final = 2
_TUPLE: Final = 3
_NAME: Final = 4
_DISTINCT_TUPLE: Final = 5
_KIND: Final = 6
_LOCATION: Final = 7
_NAMED_NODE: Final = 10
_ENUMERATOR: Final = 14
_EXPRESSION: Final = 29
_STRINGS: Final = 35
_GLOBAL_ATTACHMENT: Final = 36
_INDEX_OFFSET: Final = 38
_INDEX: Final = 39
_ARGUMENT_LIST: Final = 46

# The kind of each debug node, and its fields after the first, which holds `distinct` and version bits.
# A field is a number, or by its mark: & metadata, ? a truth value, ~ a number or (by a version bit) metadata,
# + signed, ^ one more than a number that may be absent, - skipped. With ! it is written even when it is zero.
_LAYOUTS: Final = {
    _LOCATION: "DILocation line! column &scope &inlinedAt ?isImplicitCode atomGroup atomRank",
    13: "DISubrange &count &lowerBound &upperBound &stride",
    15: "DIBasicType tag &name ~size align encoding flags num_extra_inhabitants dataSize",
    16: "DIFile &filename! &directory! checksumkind &checksum &source",
    17: "DIDerivedType tag &name &file line &scope &baseType! ~size align ~offset flags &extraData "
    "^dwarfAddressSpace &annotations",
    18: "DICompositeType tag &name &file line &scope &baseType ~size align ~offset flags &elements runtimeLang "
    "&vtableHolder &templateParams &identifier &discriminator &dataLocation &associated &allocated &rank "
    "&annotations num_extra_inhabitants &specification",
    19: "DISubroutineType flags &types! cc",
    20: "DICompileUnit language &file &producer ?isOptimized! &flags runtimeVersion! &splitDebugFilename "
    "emissionKind! &enums &retainedTypes - &globals &imports dwoId &macros ?splitDebugInlining! "
    "?debugInfoForProfiling nameTableKind ?rangesBaseAddress &sysroot &sdk",
    21: "DISubprogram &scope! &name &linkageName &file line &type scopeLine &containingType spFlags! virtualIndex "
    "flags &unit &templateParams &declaration &retainedNodes +thisAdjustment &thrownTypes &annotations "
    "&targetFuncName ?keyInstructions",
    22: "DILexicalBlock &scope &file line column",
    23: "DILexicalBlockFile &scope &file discriminator!",
    24: "DINamespace &scope! &name",
    25: "DITemplateTypeParameter &name &type! ?defaulted",
    26: "DITemplateValueParameter tag &name &type ?defaulted &value!",
    27: "DIGlobalVariable &scope! &name &linkageName &file line &type ?isLocal! ?isDefinition! &declaration "
    "&templateParams align &annotations",
    28: "DILocalVariable &scope &name &file line &type arg flags align &annotations",
    31: "DIImportedEntity tag &scope! &entity line &name &file &elements",
    33: "DIMacro type line &name! &value",
    34: "DIMacroFile type line &file! &nodes",
    37: "DIGlobalVariableExpression &var &expr",
    40: "DILabel &scope! &name! &file! line! column",
    47: "DIAssignID",
}
_SIZES_ARE_METADATA: Final = {15: 2, 17: 2, 18: 4}  # the version bit, by the record's code
_CHECKSUM_KINDS: Final = ["", "CSK_MD5", "CSK_SHA1", "CSK_SHA256"]
_STRING_FIELDS: Final = ("name", "filename", "directory")
_PLAIN_NUMBER_FIELDS: Final = ("count", "lowerBound", "upperBound", "stride", "size", "offset", "rank")


def _named(name: str) -> str:
    if not name:
        raise damaged("metadata has an empty name")
    return name


class MetadataReader(ValueReader):
    def __init__(self) -> None:
        super().__init__()
        self.metadata: list[Metadata] = []
        self.kinds: dict[int, str] = {}
        self.forward: dict[int, Value] = {}  # stand-ins for a function's values that are not yet defined

    def value(self, number: int, type: Type) -> Value:
        if number < 0:
            raise damaged("it names a value that does not exist")
        found = self.values[number] if number < len(self.values) else self.forward.get(number)
        if found is None:
            found = self.forward[number] = Value(-1, type)
        elif not same_type(found.type, type):
            raise damaged("a value is used with another type than its own")
        return found

    def node(self, number: int) -> MetadataNode:
        found = entry(self.metadata, number, "metadata")
        if not isinstance(found, MetadataNode):
            raise damaged("metadata is not a node where it must be")
        return found

    def optional_metadata(self, number: int) -> Metadata | None:
        return entry(self.metadata, number - 1, "metadata") if number else None

    def attachments(self, record: Record) -> list[tuple[str, MetadataNode]]:
        limits.check_limit(record.left() // 2, limits.MAX_ATTACHMENTS, "the number of attachments", -1)
        found: list[tuple[str, MetadataNode]] = []
        while record.left():
            kind = self.kinds.get(record.take())
            if kind is None:
                raise damaged("it names a kind of metadata that does not exist")
            found.append((kind, self.node(record.take())))
        return found

    def read_kinds(self, section: Section) -> None:
        for record in section.records():
            number = record.take()
            self.kinds[number] = _named(record.take_text())

    def read_metadata(self, section: Section) -> None:
        """Nodes may name later ones, so all are made before any is filled."""
        later: list[tuple[Record, MetadataNode]] = []
        for record in section.records():
            code = record.code
            if code == _STRINGS:
                self._read_strings(record)
            elif code == _VALUE:
                type = self.value_type(record)
                self.metadata.append(MetadataValue(self.value(record.take(), type)))
            elif code != _INDEX and code != _INDEX_OFFSET and code != _KIND:
                later.append((record, MetadataNode()))
                if code != _NAME and code != _NAMED_NODE and code != _GLOBAL_ATTACHMENT:
                    self.metadata.append(later[-1][1])
        name = ""
        for record, node in later:
            if record.code == _NAME:
                name = record.take_text()
            elif record.code == _NAMED_NODE:
                self.module.named_metadata[_named(name)] = [self.node(number) for number in record.fields]
            elif record.code == _GLOBAL_ATTACHMENT:
                holder = entry(self.values, record.take(), "a global")
                if isinstance(holder, GlobalValue):
                    holder.metadata = self.attachments(record)
            else:
                self._fill(node, record)

    def _read_strings(self, record: Record) -> None:
        count = record.take()
        at = record.take()
        lengths = Bits(record.blob[: min(at, len(record.blob))])
        for _ in range(min(count, len(record.blob) * 2)):
            end = at + lengths.variable(6)
            if end > len(record.blob):
                raise damaged("a string is cut short")
            self.metadata.append(MetadataString(record.blob[at:end].decode("utf-8", "surrogateescape")))
            at = end

    def _fill(self, node: MetadataNode, record: Record) -> None:
        code = record.code
        if code == _TUPLE or code == _DISTINCT_TUPLE:
            node.distinct = code == _DISTINCT_TUPLE
            node.operands = [self.optional_metadata(number) for number in record.fields]
            return
        if code == _ARGUMENT_LIST:
            node.kind = "DIArgList"
            node.operands = [self.optional_metadata(number + 1) for number in record.fields]
            return
        version = record.take()
        node.distinct = version & 1 == 1
        if code == _EXPRESSION:
            node.kind = "DIExpression"
            node.text = ", ".join([str(number) for number in record.take_list()])
        elif code == _ENUMERATOR:
            self._fill_enumerator(node, record, version & 2 != 0)
        elif code in _LAYOUTS:
            if code == _LOCATION and record.left() > 2:
                record.fields[3] += 1  # the scope is never absent, so it alone is not stored as one more
            self._fill_fields(node, record, version)
        else:
            raise unsupported(f"debug information of kind {code}")

    def location(self, record: Record) -> MetadataNode:
        """The node for an instruction's own record of its location."""
        made = MetadataNode()
        record.code = _LOCATION
        self._fill_fields(made, record, 0)
        return made

    def _fill_enumerator(self, node: MetadataNode, record: Record, unsigned: bool) -> None:
        width = limits.checked_integer(record.take(), -1).bits
        name = self._reference(node, "name", record.take())
        number = record.take_wide() & ((1 << width) - 1)
        if not unsigned and number >> (width - 1):
            number -= 1 << width
        node.kind = "DIEnumerator"
        node.text = f"name: {name}, value: {number}" + (", isUnsigned: true" if unsigned else "")

    def _fill_fields(self, node: MetadataNode, record: Record, version: int) -> None:
        layout = _LAYOUTS[record.code].split()
        node.kind = layout[0]
        fields = ["exportSymbols: true"] if node.kind == "DINamespace" and version & 2 else []
        for field in layout[1:]:
            number = record.optional()
            mark = field[0]
            name = field.strip("&?~^+!")
            if mark == "-" or not (number or field.endswith("!")):
                continue
            if mark == "&" or (mark == "~" and version & _SIZES_ARE_METADATA[record.code]):
                text = self._reference(node, name, number)
            elif mark == "?":
                text = "true" if number else "false"
            elif name == "checksumkind":
                text = entry(_CHECKSUM_KINDS, number, "a kind of checksum")
            else:
                text = str(number - 1 if mark == "^" else number - (number >> 63 << 64) if mark == "+" else number)
            fields.append(f"{name}: {text}")
        node.text = ", ".join(fields)

    def _reference(self, node: MetadataNode, field: str, number: int) -> str:
        found = self.optional_metadata(number)
        if isinstance(found, MetadataNode):
            node.operands.append(found)
            return f"!{number - 1}"
        if isinstance(found, MetadataString):
            self.text.spend(len(found.text))
            return ("!" if field == "value" and node.kind != "DIMacro" else "") + quote(found.text)
        if not isinstance(found, MetadataValue):
            return '""' if field in _STRING_FIELDS else "null"
        value = found.value
        text = "poison"
        if isinstance(value, GlobalValue):
            text = "@" + name_text(value.name)
        elif isinstance(value, Constant) and value.op <= ops.CONST_FLOAT:
            text = str(value.signed()) if value.op == ops.CONST_INT else float_text(value.bits, value.type)
        return text if field in _PLAIN_NUMBER_FIELDS else f"{type_text(value.type)} {text}"
