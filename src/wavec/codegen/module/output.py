"""Builds the object file of a module: its code, descriptors, variables and symbols."""

from __future__ import annotations

from typing import Final

from wavec.codegen import machine
from wavec.codegen.emit import EmittedCode
from wavec.codegen.module.data import Data, evaluate
from wavec.errors import SourceError
from wavec.ir.types import LDS_SPACE, PRIVATE_SPACE, REGION_SPACE
from wavec.ir.values import Function, GlobalAlias, GlobalValue, GlobalVariable, Module, as_signed
from wavec.objfile import objects, relocations
from wavec.objfile.descriptor import DESCRIPTOR_SIZE, ENTRY_OFFSET_FIELD
from wavec.objfile.objects import ObjectFile, Relocation, Section, Symbol
from wavec.target.machine import Target

KERNEL_ALIGN: Final = 256
MAX_DATA_SIZE: Final = 1 << 30
MAX_ALIGN: Final = 1 << 21
_S_NOP: Final = 0xBF800000
_S_CODE_END: Final = 0xBF9F0000
_RELOCATIONS: Final = {
    machine.REL32_LO: relocations.R_REL32_LO,
    machine.REL32_HI: relocations.R_REL32_HI,
    machine.GOTPCREL32_LO: relocations.R_GOTPCREL32_LO,
    machine.GOTPCREL32_HI: relocations.R_GOTPCREL32_HI,
}
_WEAK_LINKAGES: Final = ["weak", "weak_odr", "linkonce", "linkonce_odr", "common", "extern_weak"]


def code_padding(target: Target) -> tuple[int, int, int]:
    """What follows the last function, for instruction prefetch to read: alignment, a word, and how many of it."""
    if target.has("gfx90a-insts"):
        return 64, _S_NOP, 256
    if target.generation >= 10:
        line = 128 if target.generation >= 11 else 64
        return line, _S_CODE_END, 3 * line // 4
    return 4, _S_NOP, 0


def function_align(function: Function) -> int:
    return max(function.align, KERNEL_ALIGN if function.is_kernel() else 4)


def name_globals(module: Module) -> dict[str, GlobalValue]:
    """Every global by its symbol's name; numbered ones are given names here."""
    named: dict[str, GlobalValue] = {}
    values: list[GlobalValue] = [*module.functions, *module.variables, *module.aliases]
    for value in values:
        named[value.name] = value
    number = 0
    for value in values:
        while not value.name:
            number += 1
            if f"__unnamed_{number}" not in named:
                value.name = f"__unnamed_{number}"
                named[value.name] = value
    return named


class ObjectBuilder:
    def __init__(self, module: Module, target: Target, version: int) -> None:
        self.module = module
        self.file = ObjectFile(target, version)
        self.globals = name_globals(module)
        self.variables: list[tuple[Symbol, Data]] = []
        self.aliases: list[tuple[Symbol, Symbol, int]] = []  # with what each stands for, and an offset
        self._pending: list[GlobalVariable] = []

    def symbol(self, value: GlobalValue) -> Symbol:
        """A variable is queued for output when it is first named."""
        found = self.file.symbols.get(value.name)
        if found is None:
            if not value.name.isascii() or not value.name.isprintable():
                _check_name(value)
            found = _new_symbol(value.name, value)
            self.file.symbols[value.name] = found
            if isinstance(value, GlobalVariable) and value.initializer is not None:
                self._pending.append(value)
        return found

    def add_function(self, function: Function, emitted: EmittedCode) -> None:
        text = self.file.text
        symbol = self.symbol(function)
        symbol.kind = objects.FUNCTION
        text.pad(_checked_align(function, function_align(function)), _S_NOP.to_bytes(4, "little"))
        text.define(symbol, emitted.code)
        for offset, kind, name, addend in emitted.relocations:
            named = self.symbol(self.globals[name])
            if kind == machine.REL32_LO:
                _bind_locally(named)
            text.relocations.append(Relocation(symbol.offset + offset, _RELOCATIONS[kind], named, addend))

    def add_descriptor(self, kernel: Function, packed: bytes) -> None:
        name = kernel.name + ".kd"
        if name in self.globals:
            raise SourceError(f"@{name} has the name of a kernel's descriptor; rename it", self.globals[name].position)
        symbol = _new_symbol(name, kernel)
        symbol.kind = objects.OBJECT
        self.file.symbols[name] = symbol
        code = self.symbol(kernel)
        _bind_locally(code)
        rodata = self.file.rodata
        rodata.pad(DESCRIPTOR_SIZE)
        rodata.define(symbol, packed)
        field = ENTRY_OFFSET_FIELD
        rodata.relocations.append(Relocation(symbol.offset + field, relocations.R_REL64, code, field))

    def finish(self) -> None:
        """Pad the code, and add the variables and aliases that are exported or named."""
        if self.file.version and self.file.text.size:
            align, word, count = code_padding(self.file.target)
            self.file.text.pad(align, word.to_bytes(4, "little"))
            self.file.text.append(word.to_bytes(4, "little") * count)
        for variable in self.module.variables:
            if _is_exported(variable):
                self.symbol(variable)
        for alias in self.module.aliases:
            if alias.type.bits == 64 and (not alias.is_local() or alias.name in self.file.symbols):
                self._add_alias(alias)
        done = 0
        while done < len(self._pending):
            self._add_variable(self._pending[done])
            done += 1
        for symbol, base, offset in self.aliases:
            symbol.kind = base.kind
            symbol.section = base.section
            symbol.offset = base.offset + offset

    def _add_alias(self, alias: GlobalAlias) -> None:
        base, offset = evaluate(alias, alias)
        if base is None:
            raise SourceError(f"the alias @{alias.name} must stand for a function or variable", alias.position)
        self.aliases.append((self.symbol(alias), self.symbol(base), as_signed(offset, 64)))

    def _add_variable(self, variable: GlobalVariable) -> None:
        file = self.file
        initializer = variable.initializer
        assert initializer is not None
        if file.rodata.size + file.data.size + file.bss.size + variable.value_type.size > MAX_DATA_SIZE:
            message = f"with @{variable.name} the module's variables exceed 1 GiB; pass a buffer to the kernel instead"
            raise SourceError(message, variable.position)
        data = Data(variable, initializer)
        symbol = self.symbol(variable)
        symbol.kind = objects.OBJECT
        section = self._section_for(data)
        section.pad(_checked_align(variable, data.align))
        section.define(symbol, bytes(data.contents))
        if section is file.bss:
            symbol.size = data.size
            section.size += data.size
        for offset, value, addend in data.pointers:
            pointer = Relocation(symbol.offset + offset, relocations.R_ABS64, self.symbol(value), addend)
            section.relocations.append(pointer)
        self.variables.append((symbol, data))

    def _section_for(self, data: Data) -> Section:
        if data.variable.constant:
            return self.file.data if data.pointers else self.file.rodata
        return self.file.bss if data.is_zero else self.file.data


def _is_exported(variable: GlobalVariable) -> bool:
    if variable.name in ("llvm.global_ctors", "llvm.global_dtors") and variable.value_type.size:
        message = f"@{variable.name} is not supported; call these functions from a kernel of your own"
        raise SourceError(message, variable.position)
    if variable.name.startswith("llvm.") or variable.section == "llvm.metadata" or variable.initializer is None:
        return False
    return not _is_local(variable) and variable.type.addrspace not in (LDS_SPACE, REGION_SPACE, PRIVATE_SPACE)


def _is_local(value: GlobalValue) -> bool:
    return value.is_local() or value.linkage == "available_externally"


def _new_symbol(name: str, value: GlobalValue) -> Symbol:
    binding = objects.LOCAL if _is_local(value) else objects.WEAK if value.linkage in _WEAK_LINKAGES else objects.GLOBAL
    visibility = objects.DEFAULT
    if value.visibility == "hidden" or value.visibility == "protected":
        visibility = objects.HIDDEN if value.visibility == "hidden" else objects.PROTECTED
    return Symbol(name, objects.NO_KIND, binding, visibility)


def _bind_locally(symbol: Symbol) -> None:
    """A linker allows a distance to a symbol only if no other code object can take the symbol's place."""
    if symbol.visibility == objects.DEFAULT and symbol.binding != objects.LOCAL:
        symbol.visibility = objects.PROTECTED


def _check_name(value: GlobalValue) -> None:
    if any(character < " " for character in value.name):
        raise SourceError(f"the name {value.name!r} holds a control character; rename it", value.position)


def _checked_align(value: GlobalValue, align: int) -> int:
    if align > MAX_ALIGN:
        raise SourceError(f"@{value.name} is aligned to {align} bytes; the limit is {MAX_ALIGN}", value.position)
    return align
