"""The top layer of the bitcode reader: globals and the rest of a module."""

from __future__ import annotations

from typing import Final

from wavec.errors import SourceError
from wavec.ir import builder, keywords, limits, types
from wavec.ir.bitcode.attributes import FUNCTION_SLOT, read_attribute_lists
from wavec.ir.bitcode.instructions import CONSTANTS_SECTION, METADATA_SECTION, InstructionReader, decode_alignment
from wavec.ir.bitcode.stream import Record, Section, damaged, decode, entry, parse_stream, unsupported
from wavec.ir.spelling import quote
from wavec.ir.values import NO_ATTRIBUTES, Function, GlobalAlias, GlobalValue, GlobalVariable, Module

_MODULE_SECTION: Final = 8
_ATTRIBUTE_LISTS_SECTION: Final = 9
_ATTRIBUTE_GROUPS_SECTION: Final = 10
_FUNCTION_SECTION: Final = 12
_TYPES_SECTION: Final = 17
_BUNDLE_TAGS_SECTION: Final = 21
_METADATA_KINDS_SECTION: Final = 22
_STRINGS_SECTION: Final = 23
_SCOPES_SECTION: Final = 26

_VERSION: Final = 1
_TRIPLE: Final = 2
_DATA_LAYOUT: Final = 3
_ASSEMBLY: Final = 4
_SECTION_NAME: Final = 5
_VARIABLE: Final = 7
_FUNCTION: Final = 8
_COLLECTOR_NAME: Final = 11
_COMDAT: Final = 12
_ALIAS: Final = 14
_SOURCE_FILENAME: Final = 16
_IFUNC: Final = 18

_LINKAGES: Final = {
    0: "external",
    2: "appending",
    3: "internal",
    7: "extern_weak",
    8: "common",
    9: "private",
    12: "available_externally",
    16: "weak",
    17: "weak_odr",
    18: "linkonce",
    19: "linkonce_odr",
}
_VISIBILITIES: Final = ["", "hidden", "protected"]
_UNNAMED_ADDRESSES: Final = ["", "unnamed_addr", "local_unnamed_addr"]
_DLL_STORAGES: Final = ["", "dllimport", "dllexport"]
_THREAD_MODELS: Final = ["", "(localdynamic)", "(initialexec)", "(localexec)"]
_COMDAT_KINDS: Final = keywords.words("any exactmatch largest nodeduplicate samesize")
_SANITIZER_MARKS: Final = keywords.words(
    "no_sanitize_address no_sanitize_hwaddress sanitize_memtag sanitize_address_dyninit"
)
_CODE_MODELS: Final = keywords.words("tiny small kernel medium large")


def read_bitcode(data: bytes) -> Module:
    """The module as the file has it, not yet upgraded."""
    top = parse_stream(data)
    modules = top.sections(_MODULE_SECTION)
    tables = [record.blob for section in top.sections(_STRINGS_SECTION) for record in section.records()]
    if len(modules) > 1:
        raise SourceError("this bitcode holds several modules; join them with llvm-link first")
    if not modules or not tables:
        raise damaged("it has no module or no string table")
    return _ModuleReader(tables[0]).read(modules[0])


class _ModuleReader(InstructionReader):
    def __init__(self, strings: bytes) -> None:
        super().__init__()
        self.strings = strings
        self.section_names = [""]
        self.collectors = [""]
        self.comdats = [""]
        self.unnamed = 0
        self.definitions: list[Function] = []
        self.references: list[tuple[GlobalValue, str, int]] = []  # to constants, which come after the globals

    def read(self, root: Section) -> Module:
        for section in root.sections(_TYPES_SECTION):
            self.read_types(section)
        groups = root.sections(_ATTRIBUTE_GROUPS_SECTION)
        self.attribute_lists = read_attribute_lists(groups, root.sections(_ATTRIBUTE_LISTS_SECTION), self.types)
        self.scopes = _texts(root, _SCOPES_SECTION)
        self.bundle_tags = _texts(root, _BUNDLE_TAGS_SECTION)
        for record in root.records():
            self._module_record(record)
        for section in root.sections(CONSTANTS_SECTION):
            self.read_constants(section)
        for holder, role, number in self.references:
            if isinstance(holder, GlobalVariable):
                holder.initializer = self.constant(number)
            elif isinstance(holder, GlobalAlias):
                holder.aliasee = self.constant(number)
            elif isinstance(holder, Function):
                holder.header_constants[role] = self.constant(number)
        for section in root.sections(_METADATA_KINDS_SECTION):
            self.read_kinds(section)
        for section in root.sections(METADATA_SECTION):
            self.read_metadata(section)
        bodies = root.sections(_FUNCTION_SECTION)
        if len(bodies) != len(self.definitions) or self.forward:
            raise damaged("a function's body or a value is missing")
        for function, body in zip(self.definitions, bodies):
            self.read_body(function, body)
        return self.module

    def _module_record(self, record: Record) -> None:
        code = record.code
        module = self.module
        if code == _VERSION and record.take() != 2:
            raise unsupported("another version of the format")
        if code == _TRIPLE:
            module.triple = record.take_text()
        elif code == _DATA_LAYOUT:
            module.datalayout = record.take_text()
            self.stack_space = types.PRIVATE_SPACE if "A5" in module.datalayout.split("-") else 0
        elif code == _SOURCE_FILENAME:
            module.source_filename = record.take_bytes().decode(errors="replace")
        elif code == _ASSEMBLY:
            module.assembly = record.take_text().removesuffix("\n").split("\n")
        elif code == _SECTION_NAME or code == _COLLECTOR_NAME:
            (self.section_names if code == _SECTION_NAME else self.collectors).append(record.take_text())
        elif code == _COMDAT:
            self.comdats.append(self._string(record))
            module.comdats[self.comdats[-1]] = entry(_COMDAT_KINDS, record.take() - 1, "a kind of comdat")
        elif code == _VARIABLE or code == _FUNCTION or code == _ALIAS or code == _IFUNC:
            self._global(record)

    def _string(self, record: Record) -> str:
        start = record.optional()
        end = start + record.optional()
        self.text.spend(end - start)
        if end > len(self.strings) or b"\0" in self.strings[start:end]:
            raise damaged("a name is not in the string table")
        return decode(self.strings[start:end])

    def _global(self, record: Record) -> None:
        stated = self._string(record)
        name = stated or builder.unnamed_symbol(self.unnamed)
        made: GlobalValue
        if record.code == _VARIABLE:
            made = self._variable(name, record)
        elif record.code == _FUNCTION:
            made = self._function(name, record)
        else:
            made = self._alias(name, record)
        if not stated:
            made.numbered = True
            self.unnamed += 1
        self.values.append(made)

    def _refer(self, holder: GlobalValue, role: str, number: int) -> None:
        if number:
            self.references.append((holder, role, number - 1))

    def _placement(self, made: GlobalValue, record: Record) -> None:
        made.align = decode_alignment(record.take())
        made.section = entry(self.section_names, record.take(), "a section")
        made.visibility = entry(_VISIBILITIES, record.optional(), "a visibility")

    def _partition(self, made: GlobalValue, record: Record) -> None:
        if partition := self._string(record):
            made.properties.append(f"partition {quote(partition)}")

    def _variable(self, name: str, record: Record) -> GlobalVariable:
        type = self.value_type(record)
        bits = record.take()
        made = GlobalVariable(name, type, limits.checked_pointer(bits >> 2, -1).addrspace)
        made.constant = bits & 1 == 1
        self._refer(made, "", record.take())
        made.linkage = _linkage(record)
        self._placement(made, record)
        thread_model = record.optional()
        made.unnamed_addr = _unnamed_address(record)
        made.externally_initialized = record.optional() != 0
        made.storage = _storage(record.optional(), thread_model)
        made.comdat = entry(self.comdats, record.optional(), "a comdat")
        if record.left():
            made.attributes = self.attribute_list(record).get(FUNCTION_SLOT, NO_ATTRIBUTES)
        made.dso_local = record.optional() != 0
        self._partition(made, record)
        marks = record.optional()
        if model := record.optional():
            made.properties.append(f"code_model {quote(entry(_CODE_MODELS, model - 1, 'a code model'))}")
        made.properties += [mark for index, mark in enumerate(_SANITIZER_MARKS) if marks >> index & 1]
        self.module.variables.append(made)
        return made

    def _function(self, name: str, record: Record) -> Function:
        signature = self.type(record)
        if signature.kind != types.FUNCTION:
            raise damaged("a function has no function type")
        self.text.spend(len(signature.fields) * len("i32 %0, "))
        made = builder.new_function(name, signature)
        made.convention = keywords.convention_name(record.take())
        if not record.take():
            self.definitions.append(made)
        made.linkage = _linkage(record)
        attributes = self.attribute_list(record)
        made.attributes = attributes.get(FUNCTION_SLOT, NO_ATTRIBUTES)
        made.result_attributes = attributes.get(0, NO_ATTRIBUTES)
        for argument in made.arguments:
            argument.attributes = attributes.get(argument.index + 1, NO_ATTRIBUTES)
            argument.id = argument.index
        self._placement(made, record)
        if collector := entry(self.collectors, record.optional(), "a garbage collector"):
            made.properties.append(f"gc {quote(collector)}")
        made.unnamed_addr = _unnamed_address(record)
        prologue = record.optional()
        made.storage = _storage(record.optional(), 0)
        made.comdat = entry(self.comdats, record.optional(), "a comdat")
        self._refer(made, "prefix", record.optional())
        self._refer(made, "prologue", prologue)
        self._refer(made, "personality", record.optional())
        made.dso_local = record.optional() != 0
        made.type = limits.checked_pointer(record.optional(), -1)
        self._partition(made, record)
        self.module.functions.append(made)
        return made

    def _alias(self, name: str, record: Record) -> GlobalAlias:
        type = self.type(record)
        made = GlobalAlias(name, type, builder.poison(limits.checked_pointer(record.take(), -1)))
        made.ifunc = record.code == _IFUNC
        self._refer(made, "", record.take() + 1)
        made.linkage = _linkage(record)
        made.visibility = entry(_VISIBILITIES, record.optional(), "a visibility")
        if not made.ifunc:
            made.storage = _storage(record.optional(), record.optional())
            made.unnamed_addr = _unnamed_address(record)
        made.dso_local = record.optional() != 0
        self._partition(made, record)
        self.module.aliases.append(made)
        return made


def _texts(root: Section, kind: int) -> list[str]:
    return [record.take_text() for section in root.sections(kind) for record in section.records()]


def _linkage(record: Record) -> str:
    found = _LINKAGES.get(record.take())
    if found is None:
        raise damaged("it names a linkage that does not exist")
    return found


def _unnamed_address(record: Record) -> str:
    return entry(_UNNAMED_ADDRESSES, record.optional(), "a kind of address")


def _storage(dll: int, thread_model: int) -> str:
    local = "thread_local" + entry(_THREAD_MODELS, thread_model - 1, "a thread model") if thread_model else ""
    return f"{entry(_DLL_STORAGES, dll, 'a storage class')} {local}".strip()
