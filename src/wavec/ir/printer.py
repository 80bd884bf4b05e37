"""Writes a module in LLVM 22's text format, laid out and numbered as `opt -S` does."""

from __future__ import annotations

from wavec.ir import ops, types
from wavec.ir.print_instructions import InstructionPrinter, spaced
from wavec.ir.print_values import LocalNames
from wavec.ir.spelling import (
    attributes_text,
    keyword_attributes_text,
    metadata_name_text,
    name_text,
    quote,
    struct_body_text,
)
from wavec.ir.spelling import type_text as type_text
from wavec.ir.values import Function, GlobalAlias, GlobalValue, GlobalVariable, Module


def print_module(module: Module) -> str:
    return _ModulePrinter().module(module)


class _ModulePrinter(InstructionPrinter):
    def module(self, module: Module) -> str:
        values: list[GlobalValue] = [*module.variables, *module.aliases, *module.functions]
        for value in values:
            if value.numbered:
                self.global_numbers[value] = len(self.global_numbers)
        comdats = dict.fromkeys([value.comdat for value in values if value.comdat])
        sections = [
            _header(module),
            [f"module asm {quote(line)}" for line in module.assembly],
            [f"{type_text(type)} = type {struct_body_text(type)}" for type in _ordered_structs(module)],
            *[[f"${name_text(name)} = comdat {module.comdats.get(name, 'any')}"] for name in comdats],
            [self._variable(variable) for variable in module.variables],
            [self._alias(alias) for alias in module.aliases],
        ]
        named_metadata = [
            f"{metadata_name_text(name)} = !{{{', '.join([self.metadata(node) for node in nodes])}}}"
            for name, nodes in module.named_metadata.items()
        ]
        for function in module.functions:
            self.group(function.attributes)  # these are numbered before those of calls
        sections += [[self.function(function)] for function in module.functions]
        self.locals = LocalNames(None)
        sections.append([f"attributes #{number} = {{ {text} }}" for text, number in self.groups.items()])
        sections.append(named_metadata)
        sections.append(
            [
                f"!{n} = {'distinct ' if node.distinct else ''}{self.node_body(node)}"
                for n, node in enumerate(self.nodes)
            ]
        )
        return "\n\n".join(["\n".join(section) for section in sections if section]) + "\n"

    def _variable(self, variable: GlobalVariable) -> str:
        initializer = variable.initializer
        words = [
            f"{self.global_name(variable)} =",
            "external" if initializer is None and variable.linkage == "external" else "",
            _qualifiers(variable),
            variable.unnamed_addr,
            _address_space(variable),
            "externally_initialized" if variable.externally_initialized else "",
            "constant" if variable.constant else "global",
            type_text(variable.value_type),
            "" if initializer is None else self.operand(initializer),
        ]
        text = ", ".join([spaced(words), *_properties(variable)]) + self.attachments(variable.metadata, ", ")
        return spaced([text, self.group(variable.attributes)])

    def _alias(self, alias: GlobalAlias) -> str:
        keyword = "ifunc" if alias.ifunc else "alias"
        words = [f"{self.global_name(alias)} =", _qualifiers(alias), alias.unnamed_addr, keyword]
        words.append(type_text(alias.value_type))
        is_expression = alias.aliasee.op == ops.CONST_EXPRESSION
        aliasee = self.operand(alias.aliasee) if is_expression else self.typed(alias.aliasee)
        return ", ".join([spaced(words), aliasee, *alias.properties])

    def function(self, function: Function) -> str:
        self.locals = LocalNames(function if function.blocks else None)
        parameters = [
            spaced([type_text(each.type), attributes_text(each.attributes), self.locals.values.get(each, "")])
            for each in function.arguments
        ]
        if function.value_type.vararg:
            parameters.append("...")
        attachments = self.attachments(function.metadata, " ")
        words = [
            "define" if function.blocks else "declare" + attachments,
            _qualifiers(function),
            function.convention,
            attributes_text(function.result_attributes),
            type_text(function.value_type.element),
            f"{self.global_name(function)}({', '.join(parameters)})",
            function.unnamed_addr,
            _address_space(function),
            self.group(function.attributes),
            *_properties(function),
            *[f"{key} {self.typed(value)}" for key, value in function.header_constants.items()],
        ]
        lines: list[str] = []
        if function.attributes.keywords:
            lines.append("; Function Attrs: " + keyword_attributes_text(function.attributes))
        if function.blocks:
            lines.append(f"{spaced(words)}{attachments} {{")
            self.blocks(function, lines)
            lines.append("}")
        else:
            lines.append(spaced(words))
        return "\n".join(lines)


def _header(module: Module) -> list[str]:
    fields = [
        ("source_filename", module.source_filename),
        ("target datalayout", module.datalayout),
        ("target triple", module.triple),
    ]
    return [f"{key} = {quote(value)}" for key, value in fields if value]


def _ordered_structs(module: Module) -> list[types.Type]:
    """Numbered ones come first, and in their order."""
    numbered = [type for type in module.structs if type.name.isdigit()]
    numbered.sort(key=lambda type: (len(type.name), type.name))
    return numbered + [type for type in module.structs if not type.name.isdigit()]


def _qualifiers(value: GlobalValue) -> str:
    implied = value.is_local() or (value.visibility != "" and value.linkage != "extern_weak")
    linkage = "" if value.linkage == "external" else value.linkage
    return spaced([linkage, "dso_local" if value.dso_local and not implied else "", value.visibility, value.storage])


def _address_space(value: GlobalValue) -> str:
    return f"addrspace({value.type.addrspace})" if value.type.addrspace else ""


def _properties(value: GlobalValue) -> list[str]:
    found = [f"section {quote(value.section)}"] if value.section else []
    found += [text for text in value.properties if not text.startswith("gc ")]
    if value.comdat:
        found.append("comdat" if value.comdat == value.name else f"comdat(${name_text(value.comdat)})")
    if value.align:
        found.append(f"align {value.align}")
    return found + [text for text in value.properties if text.startswith("gc ")]
