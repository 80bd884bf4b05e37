"""The first layer of the text parser: types and attributes."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.errors import SourceError
from wavec.ir import keywords, lexer, limits, types
from wavec.ir.lexer import Lexer
from wavec.ir.spelling import type_text
from wavec.ir.types import Type
from wavec.ir.upgrade_attributes import upgrade_function_attributes, upgrade_parameter_attributes
from wavec.ir.values import NO_ATTRIBUTES, Attributes, Module

_ACCESSES: Final = ("none", "read", "write", "readwrite")


class TypeParser(Lexer):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.module = Module()
        self.named_types: dict[str, Type] = {}
        self.type_definitions: dict[str, int] | None = None  # where each starts; made when one is used early
        self.early_types: dict[str, int] = {}  # where the definitions end that were read ahead of their turn
        self.vectors: list[Type] = [types.VOID] * 64  # the latest vector types, by a hash
        self.pointers = [types.pointer_type(space) for space in range(10)]
        self.groups: dict[int, Attributes] = {}
        self.mixtures: list[list[Attributes]] = []  # sets to fill with the rest of their list, once groups are known

    def type(self) -> Type:
        found = self.word.type
        if found is None:
            self.descend()
            found = self._composite_type()
            self.depth -= 1
        else:
            self.advance()
            if found is types.PTR:
                found = self.pointer_in_space()
        if self.token == lexer.STAR or self.token == lexer.OPEN_PAREN or self.word.text == "addrspace":
            return self._type_suffixes(found)
        return found

    def pointer_in_space(self) -> Type:
        """The pointer type for an optional `addrspace(N)`."""
        if not self.accept_word("addrspace"):
            return types.PTR
        self.expect(lexer.OPEN_PAREN)
        position = self.start
        if self.token == lexer.STRING:
            space = {"A": types.PRIVATE_SPACE, "G": types.GLOBAL_SPACE, "P": 0}.get(self.take_string(), -1)
            if space < 0:
                raise SourceError('a named address space is "A", "G" or "P"', position)
        else:
            space = self.take_count()
        self.expect(lexer.CLOSE_PAREN)
        return self.pointers[space] if space < len(self.pointers) else limits.checked_pointer(space, position)

    def _type_suffixes(self, found: Type) -> Type:
        """Parameter lists, and the stars of typed pointers."""
        while True:
            if self.token == lexer.OPEN_PAREN:
                found = self._function_type(found)
            elif self.token == lexer.STAR or self.word.text == "addrspace":
                found = self.pointer_in_space()
                self.expect(lexer.STAR)
            else:
                return found

    def _function_type(self, result: Type) -> Type:
        if result.kind == types.FUNCTION:
            raise self.error("a function cannot return a function")
        self.descend()
        self.advance()
        made = types.function_type(result, [])
        while self.token != lexer.CLOSE_PAREN and not made.vararg:
            if made.fields:
                self.expect(lexer.COMMA)
            if self.accept_word("..."):
                made.vararg = True
            else:
                made.fields.append(self.value_type())
        self.expect(lexer.CLOSE_PAREN)
        self.depth -= 1
        return made

    def value_type(self) -> Type:
        position = self.start
        found = self.type()
        if found.kind == types.VOID_KIND or found.kind == types.FUNCTION:
            raise SourceError(f"no value can have type {type_text(found)}", position)
        return found

    def _composite_type(self) -> Type:
        position = self.start
        if self.accept(lexer.LESS):
            if self.token == lexer.OPEN_BRACE:
                return self._struct_body(types.Type(types.STRUCT), True)
            return self._vector_type(position)
        if self.accept(lexer.OPEN_BRACKET):
            count = self.take_count()
            self.expect_word("x")
            element = self.type()
            self.expect(lexer.CLOSE_BRACKET)
            return limits.checked_array(element, count, position)
        if self.token == lexer.OPEN_BRACE:
            return self._struct_body(types.Type(types.STRUCT), False)
        if self.token == lexer.LOCAL:
            return self._named_type()
        text = self.word.text
        if text.startswith("i") and text[1:].isdigit() and len(text) < 20:
            self.advance()
            return limits.checked_integer(int(text[1:]), position)
        if self.accept_word("target"):
            return types.target_type(f"target({self.take_parenthesized()})")
        raise self.expected("a type")

    def _vector_type(self, position: i64) -> Type:
        if self.word.text == "vscale":
            raise self.error("AMD GPUs have no scalable vectors")
        count = self.take_count()
        self.expect_word("x")
        element = self.type()
        self.expect(lexer.GREATER)
        slot = (count + element.bits + int(element.kind) * 19) & 63
        found = self.vectors[slot]
        if found.element is not element or found.count != count or found is types.VOID:
            found = self.vectors[slot] = limits.checked_vector(element, count, position)
        return found

    def _struct_body(self, made: Type, packed: bool) -> Type:
        position = self.start
        self.expect(lexer.OPEN_BRACE)
        fields: list[Type] = []
        while self.token != lexer.CLOSE_BRACE:
            if fields:
                self.expect(lexer.COMMA)
            fields.append(self.type())
        self.advance()
        if packed:
            self.expect(lexer.GREATER)
        if made.name and not all(field.sized for field in fields):
            raise SourceError("a struct cannot hold itself or a type of unknown size; use a pointer", position)
        made.set_fields(fields, packed)
        return limits.checked_aggregate(made, position)

    def _type_name(self) -> str:
        return self.name if self.number < 0 else str(self.number)

    def _named_type(self) -> Type:
        position = self.start
        name = self._type_name()
        self.advance()
        found = self.named_types.get(name)
        if found is not None:
            return found
        if self.token == lexer.STAR or self.word.text == "addrspace":
            return types.I8  # what a typed pointer points to does not matter
        # A layout needs the layouts of its members, so read the definition now.
        resume = self.start
        definition = self._find_type_definitions().get(name)
        if definition is None:
            raise SourceError(f"type %{name} is not defined", position)
        self.seek(definition)
        self.type_definition()
        self.early_types[name] = self.start
        self.seek(resume)
        return self.named_types[name]

    def _find_type_definitions(self) -> dict[str, int]:
        found = self.type_definitions
        if found is None:
            found = self.type_definitions = {}
            self.seek(3 if self.source.startswith(b"\xef\xbb\xbf") else 0)
            while self.token != lexer.END:
                position = self.start
                name = self._type_name() if self.token == lexer.LOCAL else ""
                self.advance()
                if name and self.accept(lexer.EQUALS) and self.word.text == "type":
                    found.setdefault(name, position)
        return found

    def type_definition(self) -> None:
        name = self._type_name()
        if name in self.early_types:
            self.seek(self.early_types.pop(name))
            return
        if name in self.named_types:
            raise self.error(f"type %{name} is defined twice")
        self.advance()
        self.expect(lexer.EQUALS)
        self.expect_word("type")
        made = self.named_types[name] = types.opaque_struct(name)
        body = self.start
        place = len(self.module.structs)  # ahead of the members that are read early
        packed = self.accept(lexer.LESS)
        if self.token == lexer.OPEN_BRACE:
            self._struct_body(made, packed)
        elif packed or not self.accept_word("opaque"):
            self.seek(body)
            self.named_types[name] = self.type()
            return
        self.module.structs.insert(place, made)

    def parameter_attributes(self) -> Attributes:
        if not self.word.is_attribute and self.token != lexer.STRING:
            return NO_ATTRIBUTES
        made = Attributes()
        while self.word.is_attribute or self.token == lexer.STRING:
            self._attribute(made)
        upgrade_parameter_attributes(made)
        return made

    def function_attributes(self, first: Attributes = NO_ATTRIBUTES) -> Attributes:
        """Groups and inline attributes, added to `first`. The set is complete only after `finish_attributes`."""
        parts: list[Attributes] | None = None
        while True:
            if self.token == lexer.HASH and self.number >= 0:
                part = self._group()
            elif self._at_function_attribute():
                part = Attributes()
                while self._at_function_attribute():
                    self._attribute(part)
                upgrade_function_attributes(part)
            else:
                return first
            if first is NO_ATTRIBUTES:
                first = part
            elif parts is None:
                parts = [Attributes(), first, part]
                first = parts[0]
                self.mixtures.append(parts)
            else:
                parts.append(part)

    def _at_function_attribute(self) -> bool:
        return self.token == lexer.STRING or (self.word.is_attribute and self.word.text != "align")

    def _group(self) -> Attributes:
        group = self.groups.get(self.number)
        if group is None:
            group = self.groups[self.number] = Attributes()
        self.advance()
        return group

    def attribute_group(self) -> None:
        """Any word may stand in a group, so that attributes of later LLVM releases are carried."""
        if self.token != lexer.HASH or self.number < 0:
            raise self.expected("a group's number, such as #0")
        group = self._group()
        self.expect(lexer.EQUALS)
        self.expect(lexer.OPEN_BRACE)
        while not self.accept(lexer.CLOSE_BRACE):
            if self.token != lexer.WORD and self.token != lexer.STRING:
                raise self.expected("an attribute or '}'")
            self._attribute(group)
        upgrade_function_attributes(group)

    def finish_attributes(self) -> None:
        for parts in self.mixtures:
            for part in parts[1:]:
                parts[0].keywords.update(part.keywords)
                parts[0].strings.update(part.strings)

    def _attribute(self, into: Attributes) -> None:
        if self.token == lexer.STRING:
            key = self.take_string()
            into.strings[key] = self.take_string() if self.accept(lexer.EQUALS) else ""
            return
        key = self.take_word()
        value = ""
        if key == "align" or key == "alignstack":
            parenthesized = self.accept(lexer.OPEN_PAREN)
            self.accept(lexer.EQUALS)
            value = str(self.take_alignment())
            if parenthesized:
                self.expect(lexer.CLOSE_PAREN)
        elif key == "memory" or key == "range" or key.startswith("dereferenceable"):
            self.expect(lexer.OPEN_PAREN)
            value = self._memory() if key == "memory" else self._range() if key == "range" else str(self.take_count())
            self.expect(lexer.CLOSE_PAREN)
        elif self.token != lexer.OPEN_PAREN:
            if key == "byval" or key == "byref" or key == "sret":
                raise self.expected(f"the type of '{key}' in parentheses")
        elif key in keywords.TYPE_ATTRIBUTES:
            self.advance()
            into.pointee = self.type()
            self.expect(lexer.CLOSE_PAREN)
        else:
            value = self.take_parenthesized()
        into.keywords[key] = value

    def _memory(self) -> str:
        text = ""
        while True:
            if self.token == lexer.LABEL and self.number < 0:
                text += self.name + ": "
                self.advance()
            if self.word.text not in _ACCESSES:
                raise self.expected("none, read, write or readwrite")
            text += self.take_word()
            if not self.accept(lexer.COMMA):
                return text
            text += ", "

    def _range(self) -> str:
        if self.word.text == "ptr" or not self.word.text.startswith("i"):
            raise self.expected("an integer type")
        type = self.type()
        low = self.take_integer()
        self.expect(lexer.COMMA)
        return f"{type_text(type)} {low}, {self.take_integer()}"
