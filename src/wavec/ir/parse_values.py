"""The second layer of the text parser: names, constants and metadata."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32, i64

from wavec.errors import SourceError
from wavec.ir import builder, floats, lexer, limits, ops, types
from wavec.ir.expressions import constant_expression
from wavec.ir.parse_types import TypeParser
from wavec.ir.spelling import name_text, type_text
from wavec.ir.types import Type, same_type
from wavec.ir.values import (
    Block,
    Constant,
    Instruction,
    Metadata,
    MetadataNode,
    MetadataOperand,
    MetadataString,
    MetadataValue,
    Value,
)

_FORWARD: Final = -1
_WIDTH_BITS: Final = limits.MAX_INTEGER_BITS.bit_length()


class Forward(Value):
    """Stands for a value that is used before its definition, which becomes its `replacement`."""

    def __init__(self, type: Type, position: int) -> None:
        super().__init__(_FORWARD, type)
        self.position = position
        self.signature = types.VOID  # the function type of the latest call
        self.calls: list[Instruction] = []


class Label(Value):
    """A block in the table of local names. `position` is that of its first use, until it is defined."""

    def __init__(self, position: int) -> None:
        super().__init__(_FORWARD, types.LABEL)
        self.block = Block()
        self.position = position


class Scope:
    """The values of a module or function, by name or number."""

    def __init__(self, sigil: str) -> None:
        self.sigil = sigil
        self.named: dict[str, Value] = {}
        self.numbered: list[Value] = []  # defined, from 0 up to the first gap
        self.sparse: dict[int, Value] = {}  # all other numbers
        self.next_number = 0
        self.undefined: i64 = 0

    def find(self, number: int, name: str) -> Value | None:
        if number < 0:
            return self.named.get(name)
        return self.numbered[number] if number < len(self.numbered) else self.sparse.get(number)

    def spell(self, number: int, name: str) -> str:
        return self.sigil + (name_text(name) if number < 0 else str(number))

    def promise(self, number: int, name: str, value: Value) -> None:
        self.undefined += 1
        if number < 0:
            self.named[name] = value
        else:
            self.sparse[number] = value

    def define(self, number: int, name: str, value: Value, position: int) -> None:
        earlier: Value | None = None
        if number < 0:
            earlier = self.named.get(name)
            self.named[name] = value
        else:
            if number < self.next_number:
                raise SourceError(f"numbers must rise: expected {self.sigil}{self.next_number} or more", position)
            self.next_number = number + 1
            if self.undefined:
                earlier = self.sparse.get(number)
            if number == len(self.numbered):
                self.numbered.append(value)
            else:
                self.sparse[number] = value
        if earlier is None:
            return
        if isinstance(earlier, Forward):
            if not same_type(earlier.type, value.type):
                raise self.mismatch(number, name, value.type, earlier.type, earlier.position)
            earlier.replacement = value
        elif not isinstance(earlier, Label) or earlier.position < 0:
            raise SourceError(f"{self.spell(number, name)} is defined twice", position)
        elif earlier is not value:
            raise self.mismatch(number, name, value.type, earlier.type, earlier.position)
        self.undefined -= 1

    def mismatch(self, number: int, name: str, has: Type, wanted: Type, position: int) -> SourceError:
        return SourceError(
            f"{self.spell(number, name)} has type {type_text(has)}, but is used as {type_text(wanted)}", position
        )

    def check_defined(self) -> None:
        if not self.undefined:
            return
        uses = [(_first_use(value), self.spell(-1, name)) for name, value in self.named.items()]
        uses += [(_first_use(value), self.spell(number, "")) for number, value in self.sparse.items()]
        position, spelling = min([use for use in uses if use[0] >= 0])
        raise SourceError(f"{spelling} is used but never defined", position)


def _first_use(value: Value) -> int:
    """Where an undefined value is first used; -1 for any other."""
    if isinstance(value, Forward):
        return value.position if value.replacement is None else -1
    return value.position if isinstance(value, Label) else -1


class ValueParser(TypeParser):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.globals = Scope("@")
        self.locals = Scope("%")
        self.forward_uses: i64 = 0  # whoever sees this rise notes its operands for patching
        self.lists_to_patch: list[list[Value]] = []
        self.metadata_to_patch: list[MetadataValue] = []
        self.integers: dict[int, Constant] = {}
        self.last_poison = builder.poison(types.VOID)
        self.elements = limits.element_allowance()
        self.nodes: dict[int, MetadataNode] = {}
        self.undefined_nodes: dict[int, int] = {}  # where each is first used
        self.attachment_lists: dict[int, list[tuple[str, MetadataNode]]] = {}  # the latest lone one of each node

    def value(self, type: Type) -> Value:
        if self.token == lexer.LOCAL:
            return self._named_value(self.locals, type)
        return self.constant(type)

    def typed_value(self) -> Value:
        return self.value(self.value_type())

    def typed_constant(self) -> Value:
        return self.constant(self.value_type())

    def _named_value(self, scope: Scope, type: Type) -> Value:
        found = scope.find(self.number, self.name)
        if found is None:
            found = Forward(type, self.start)
            scope.promise(self.number, self.name, found)
        elif found.type is not type and not same_type(found.type, type):
            raise scope.mismatch(self.number, self.name, found.type, type, self.start)
        if found.op == _FORWARD:
            if type is types.LABEL:
                raise self.error("a label can only be the target of a branch")
            self.forward_uses += 1
        self.advance()
        return found

    def constant(self, type: Type) -> Value:
        token = self.token
        if token == lexer.INTEGER and type.kind == types.INTEGER:
            return self._integer(type, self.take_integer())
        if token == lexer.GLOBAL and type.kind == types.POINTER:
            return self._named_value(self.globals, type)
        text = self.word.text
        if type.kind == types.FLOAT and (token == lexer.FLOAT or text.startswith("f0x")):
            return self._float(type)
        if type is types.I1 and (text == "true" or text == "false"):
            self.advance()
            return self._integer(type, 1 if text == "true" else 0)
        if type.sized or type.kind == types.STRUCT or type.name.startswith("target"):
            if self.accept_word("poison"):
                if self.last_poison.type is not type:
                    self.last_poison = builder.poison(type)
                return self.last_poison
            if self.accept_word("undef"):
                return builder.undef(type)
            if self.accept_word("zeroinitializer") or (type.kind == types.POINTER and self.accept_word("null")):
                return builder.zero(type)
        position = self.start
        self.descend()
        made = self._composite_constant(type)
        self.depth -= 1
        if not same_type(made.type, type):
            raise SourceError(f"this constant has type {type_text(made.type)}, not {type_text(type)}", position)
        return made

    def _integer(self, type: Type, number: int) -> Constant:
        key = number << _WIDTH_BITS | type.bits
        found = self.integers.get(key)
        if found is None:
            found = self.integers[key] = builder.int_constant(type, number)
        return found

    def _float(self, type: Type) -> Constant:
        try:
            bits = floats.parse_float(self.text[self.start : self.end], type)
        except (ValueError, OverflowError):
            raise self.expected(f"a value of type {type_text(type)}") from None
        self.advance()
        return Constant(ops.CONST_FLOAT, type, bits)

    def _composite_constant(self, type: Type) -> Value:
        kind = type.kind
        text = self.word.text
        if kind == types.VECTOR and self.token == lexer.LESS:
            return self._aggregate(type, lexer.GREATER)
        if kind == types.ARRAY and self.token == lexer.OPEN_BRACKET:
            return self._aggregate(type, lexer.CLOSE_BRACKET)
        if kind == types.STRUCT and not type.opaque and (not type.packed or self.accept(lexer.LESS)):
            if self.token != lexer.OPEN_BRACE:
                raise self.expected(f"a value of type {type_text(type)}")
            made = self._aggregate(type, lexer.CLOSE_BRACE)
            if type.packed:
                self.expect(lexer.GREATER)
            return made
        if kind == types.VECTOR and self.accept_word("splat"):
            self.elements.spend(type.count, self.start)
            self.expect(lexer.OPEN_PAREN)
            uses = self.forward_uses
            elements = [self._member(type.element)] * type.count
            self.expect(lexer.CLOSE_PAREN)
            self.note_forward_uses(elements, uses)
            return builder.aggregate(type, elements)
        if self.accept_word("c"):
            data = self.take_bytes()
            return builder.byte_string(data)
        if self.word.opcode >= 0:
            return self.expression()
        if kind == types.INTEGER and text.startswith(("u0x", "s0x")) and not text[3:].strip("0123456789abcdefABCDEF"):
            self.advance()
            number = int("0" + text[3:], 16)
            return self._integer(type, number - (1 << number.bit_length()) if text[0] == "s" and number else number)
        return self._other_constant(type)

    def _other_constant(self, type: Type) -> Constant:
        text = self.word.text
        if type.kind == types.POINTER and self.accept_word("blockaddress"):
            text += f"({self.take_parenthesized()})"
        elif type.kind == types.POINTER and (self.accept_word("dso_local_equivalent") or self.accept_word("no_cfi")):
            if self.token != lexer.GLOBAL:
                raise self.expected("a function's name")
            text += " " + self.globals.spell(self.number, self.name)
            self._named_value(self.globals, type)
        elif type is not types.TOKEN or not self.accept_word("none"):
            raise self.expected(f"a value of type {type_text(type)}")
        return builder.other_constant(type, text)

    def _member(self, type: Type) -> Value:
        position = self.start
        stated = self.type()
        if stated is not type and not same_type(stated, type):
            raise SourceError(f"expected an element of type {type_text(type)}, found {type_text(stated)}", position)
        return self.constant(type)

    def _aggregate(self, type: Type, closer: i64) -> Constant:
        is_struct = type.kind == types.STRUCT
        count = len(type.fields) if is_struct else type.count
        self.elements.spend(count, self.start)
        self.advance()
        uses = self.forward_uses
        elements: list[Value] = []
        for index in range(count):
            if index and not self.accept(lexer.COMMA):
                raise self.expected(f"{count} elements for {type_text(type)}")
            elements.append(self._member(type.fields[index] if is_struct else type.element))
        self.expect(closer)
        self.note_forward_uses(elements, uses)
        return builder.aggregate(type, elements)

    def note_forward_uses(self, operands: list[Value], uses_before: i64) -> None:
        if self.forward_uses != uses_before:
            self.lists_to_patch.append(operands)

    def flags(self, allowed: i32) -> i32:
        flags: i32 = 0
        while self.word.flag & allowed:
            flags |= self.word.flag
            self.advance()
        return flags

    def predicate(self, op: i32) -> i32:
        predicate = self.word.integer_predicate if op == ops.ICMP else self.word.float_predicate
        if predicate < 0:
            raise self.expected("a predicate such as 'eq'" if op == ops.ICMP else "a predicate such as 'oeq'")
        self.advance()
        return predicate

    def expression(self) -> Value:
        word = self.word
        op = word.opcode
        is_cast = ops.TRUNC <= op <= ops.ADDRSPACECAST
        if not (is_cast or ops.ADD <= op <= ops.XOR or ops.ICMP <= op <= ops.INSERTELEMENT):
            raise self.expected("a value")
        made = Instruction(op, types.VOID, [])
        made.position = i32(self.start)
        self.advance()
        made.flags = self.flags(word.allowed_flags)
        if op == ops.ICMP or op == ops.FCMP:
            made.predicate = self.predicate(op)
        if self.accept_word("inrange"):
            made.scope = self.take_parenthesized()
        self.expect(lexer.OPEN_PAREN)
        if op == ops.GETELEMENTPTR:
            made.source_type = self.type()
            self.expect(lexer.COMMA)
        uses = self.forward_uses
        made.operands.append(self.typed_constant())
        while self.accept(lexer.COMMA):
            made.operands.append(self.typed_constant())
        self.note_forward_uses(made.operands, uses)
        if is_cast:
            self.expect_word("to")
        made.type = self.value_type() if is_cast else builder.result_type(op, made.operands)
        self.expect(lexer.CLOSE_PAREN)
        return constant_expression(made)

    def metadata_operand(self) -> Value:
        return MetadataOperand(types.METADATA, self.metadata(True))

    def metadata(self, in_function: bool) -> Metadata:
        if self.token == lexer.BANG and self.source[self.end] == 34:
            self.advance()
            return MetadataString(self.take_string("surrogateescape"))
        if self.token == lexer.METADATA or self.token == lexer.BANG:
            return self.node(in_function)
        uses = self.forward_uses
        made = MetadataValue(self.typed_value() if in_function else self.typed_constant())
        if self.forward_uses != uses:
            self.metadata_to_patch.append(made)
        return made

    def node(self, in_function: bool = False) -> MetadataNode:
        if self.token == lexer.METADATA and self.number >= 0:
            found = self._numbered_node(self.number, self.start)
            self.advance()
            return found
        made = MetadataNode()
        self.descend()
        self._node_body(made, in_function)
        self.depth -= 1
        return made

    def _numbered_node(self, number: int, position: int) -> MetadataNode:
        found = self.nodes.get(number)
        if found is None:
            found = self.nodes[number] = MetadataNode()
            self.undefined_nodes[number] = position
        return found

    def _node_body(self, made: MetadataNode, in_function: bool) -> None:
        if self.accept(lexer.BANG):
            self.expect(lexer.OPEN_BRACE)
            self.metadata_list(made.operands, lexer.CLOSE_BRACE, False)
            return
        if self.token != lexer.METADATA or self.number >= 0 or not self.name.startswith(("DI", "GenericDI")):
            raise self.expected("a metadata node")
        made.kind = self.name
        self.advance()
        if made.kind == "DIArgList":
            self.expect(lexer.OPEN_PAREN)
            self.metadata_list(made.operands, lexer.CLOSE_PAREN, in_function)
            return
        references: list[int] = []
        made.text = self.take_parenthesized(references)
        for index in range(0, len(references), 2):
            made.operands.append(self._numbered_node(references[index + 1], references[index]))

    def metadata_list(self, into: list[Metadata | None], closer: i64, in_function: bool) -> None:
        while not self.accept(closer):
            if into:
                self.expect(lexer.COMMA)
            into.append(None if self.accept_word("null") else self.metadata(in_function))

    def node_definition(self) -> None:
        number = self.number
        made = self.nodes.get(number)
        if made is None:
            made = self.nodes[number] = MetadataNode()
        elif self.undefined_nodes.pop(number, -1) < 0:
            raise self.error(f"!{number} is defined twice")
        self.advance()
        self.expect(lexer.EQUALS)
        made.distinct = self.accept_word("distinct")
        self._node_body(made, False)

    def attachment(self, earlier: list[tuple[str, MetadataNode]]) -> list[tuple[str, MetadataNode]]:
        """Read `!kind !node` and give the longer list. Lists of one are shared: most hold just a location."""
        if self.token != lexer.METADATA or self.number >= 0:
            raise self.expected("metadata such as '!dbg !1'")
        kind = self.name
        self.advance()
        if earlier or self.token != lexer.METADATA or self.number < 0:
            limits.check_limit(len(earlier) + 1, limits.MAX_ATTACHMENTS, "the number of attachments", self.start)
            return [*earlier, (kind, self.node())]
        number = self.number
        shared = self.attachment_lists.get(number)
        if shared is not None and shared[0][0] == kind:
            self.advance()
            return shared
        made = [(kind, self.node())]
        self.attachment_lists[number] = made
        return made
