"""The third layer of the text parser: function bodies. The verifier checks types that the syntax leaves open."""

from __future__ import annotations

from mypy_extensions import i32

from wavec.errors import SourceError
from wavec.ir import builder, keywords, lexer, ops, types
from wavec.ir.parse_values import Forward, Label, ValueParser
from wavec.ir.types import VOID, Type
from wavec.ir.values import (
    Attributes,
    Block,
    CallSite,
    DebugRecord,
    Function,
    InlineAsm,
    Instruction,
    Metadata,
    Value,
)


class InstructionParser(ValueParser):
    def body(self, function: Function) -> None:
        self.expect(lexer.OPEN_BRACE)
        count = len(function.arguments)
        while True:
            block = self._block_definition()
            block.index = len(function.blocks)
            function.blocks.append(block)
            while True:
                records = self._debug_records() if self.token == lexer.HASH else None
                made = self._statement()
                made.id = count
                made.block = block
                count += 1
                block.instructions.append(made)
                if records is not None:
                    function.debug_records[made] = records
                if made.op <= ops.OTHER_TERMINATOR:
                    break
            while self.word.text == "uselistorder":
                self.skip_use_list_order()
            if self.accept(lexer.CLOSE_BRACE):
                break
        self.locals.check_defined()

    def skip_use_list_order(self) -> None:
        """Values keep no list of users here, so there is nothing to order."""
        while self.token != lexer.END and not (self.accept(lexer.COMMA) and self.token == lexer.OPEN_BRACE):
            if self.token != lexer.COMMA:
                self.advance()
        self.expect(lexer.OPEN_BRACE)
        while self.accept(lexer.INTEGER):
            self.accept(lexer.COMMA)
        self.expect(lexer.CLOSE_BRACE)

    def _block_definition(self) -> Block:
        scope = self.locals
        labelled = self.token == lexer.LABEL
        number = self.number if labelled else scope.next_number
        found = scope.find(number, self.name)
        label = found if isinstance(found, Label) else Label(-1)
        scope.define(number, self.name, label, self.start)
        label.position = -1
        if number < 0:
            label.block.name = self.name
        if labelled:
            self.advance()
        return label.block

    def _block(self) -> Block:
        if self.token != lexer.LOCAL:
            raise self.expected("a block's name")
        found = self.locals.find(self.number, self.name)
        if found is None:
            found = Label(self.start)
            self.locals.promise(self.number, self.name, found)
        if not isinstance(found, Label):
            raise self.locals.mismatch(self.number, self.name, found.type, types.LABEL, self.start)
        self.advance()
        return found.block

    def _label(self) -> Block:
        self.expect_word("label")
        return self._block()

    def _label_list(self, into: list[Block]) -> None:
        self.expect(lexer.OPEN_BRACKET)
        if self.token != lexer.CLOSE_BRACKET:
            into.append(self._label())
            while self.accept(lexer.COMMA):
                into.append(self._label())
        self.expect(lexer.CLOSE_BRACKET)

    def _debug_records(self) -> list[DebugRecord]:
        records: list[DebugRecord] = []
        while self.token == lexer.HASH:
            if self.number >= 0 or not self.name.startswith("dbg_"):
                raise self.expected("an instruction")
            kind = self.name
            self.advance()
            self.expect(lexer.OPEN_PAREN)
            operands: list[Metadata | None] = []
            self.metadata_list(operands, lexer.CLOSE_PAREN, True)
            records.append(DebugRecord(kind, operands))
        return records

    def _statement(self) -> Instruction:
        position = self.start
        named = self.token == lexer.LOCAL
        number = self.number
        name = self.name
        if named:
            self.advance()
            self.expect(lexer.EQUALS)
        uses = self.forward_uses
        made = self._instruction()
        made.position = i32(position)
        self.note_forward_uses(made.operands, uses)
        while self.accept(lexer.COMMA) or self.token == lexer.METADATA:
            made.metadata = self.attachment(made.metadata)
        if made.type is not VOID:
            if not named:
                number = self.locals.next_number
            elif number < 0:
                made.name = name
            self.locals.define(number, name, made, position)
        elif named:
            raise SourceError("this instruction gives no value, so it cannot have a name", position)
        return made

    def _more(self) -> bool:
        """Take a comma, and say whether anything but metadata follows it."""
        if not self.accept(lexer.COMMA):
            return False
        return self.token != lexer.METADATA

    def _next_typed_value(self) -> Value:
        self.expect(lexer.COMMA)
        return self.typed_value()

    def _instruction(self) -> Instruction:
        flags: i32 = 0
        if self.word.opcode < 0:
            flags = keywords.TAIL_MARKS.get(self.word.text, 0)
            if not flags:
                ended = self.token == lexer.LABEL or self.token == lexer.CLOSE_BRACE
                raise self.expected("'br', 'ret' or another end of the block" if ended else "an instruction")
            self.advance()
            if self.word.opcode != ops.CALL:
                raise self.expected("'call'")
        word = self.word
        op = word.opcode
        self.advance()
        atomic = (op == ops.LOAD or op == ops.STORE) and self.accept_word("atomic")
        flags |= self.flags(word.allowed_flags)
        if op <= ops.UNREACHABLE:
            made = self._terminator(op)
        elif op == ops.OTHER_TERMINATOR or op == ops.OTHER_INSTRUCTION:
            made = self._other(op, word.text)
        elif op <= ops.FREM:
            made = self._pair(op)
        elif op <= ops.ADDRSPACECAST:
            operand = self.typed_value()
            self.expect_word("to")
            made = Instruction(op, self.value_type(), [operand])
        elif op <= ops.PHI:
            made = self._computation(op)
        elif op == ops.CALL:
            made = self._call(op)
        else:
            made = self._memory_access(op, atomic)
        made.flags |= flags
        return made

    def _pair(self, op: i32) -> Instruction:
        type = self.value_type()
        left = self.value(type)
        self.expect(lexer.COMMA)
        return Instruction(op, type, [left, self.value(type)])

    def _terminator(self, op: i32) -> Instruction:
        made = Instruction(op, VOID, [])
        if op == ops.RET:
            type = self.type()
            if type is not VOID:
                made.operands.append(self.value(type))
        elif op == ops.BR and self.word.type is types.LABEL:
            made.targets = [self._label()]
        elif op != ops.UNREACHABLE:
            made.operands.append(self.typed_value())
            self.expect(lexer.COMMA)
            made.targets = [self._label()]
            if op == ops.BR:
                self.expect(lexer.COMMA)
                made.targets.append(self._label())
                return made
            self.expect(lexer.OPEN_BRACKET)
            while not self.accept(lexer.CLOSE_BRACKET):
                made.operands.append(self.typed_constant())
                self.expect(lexer.COMMA)
                made.targets.append(self._label())
        return made

    def _computation(self, op: i32) -> Instruction:
        if op == ops.ICMP or op == ops.FCMP:
            predicate = self.predicate(op)
            made = self._pair(op)
            made.predicate = predicate
            made.type = builder.with_element(made.type, types.I1)
            return made
        if op == ops.PHI:
            return self._phi()
        if op == ops.EXTRACTVALUE or op == ops.INSERTVALUE:
            return self._member_access(op)
        source_type = VOID
        if op == ops.GETELEMENTPTR:
            source_type = self.type()
            self.expect(lexer.COMMA)
        operands = [self.typed_value()]
        if op == ops.GETELEMENTPTR:
            while self._more():
                operands.append(self.typed_value())
        elif op != ops.FNEG and op != ops.FREEZE:
            operands.append(self._next_typed_value())
            if op == ops.SHUFFLEVECTOR:
                self.expect(lexer.COMMA)
                position = self.start
                mask = self.typed_constant()
                if mask.op != ops.CONST_AGGREGATE:
                    self.elements.spend(mask.type.count, position)
                return builder.shuffle_by_constant(operands, mask, position)
            if op != ops.EXTRACTELEMENT:
                operands.append(self._next_typed_value())
        made = Instruction(op, builder.result_type(op, operands), operands)
        made.source_type = source_type
        return made

    def _phi(self) -> Instruction:
        made = Instruction(ops.PHI, self.value_type(), [])
        made.targets = []
        more = self.token == lexer.OPEN_BRACKET
        while more:
            self.expect(lexer.OPEN_BRACKET)
            made.operands.append(self.value(made.type))
            self.expect(lexer.COMMA)
            made.targets.append(self._block())
            self.expect(lexer.CLOSE_BRACKET)
            more = self._more()
        return made

    def _member_access(self, op: i32) -> Instruction:
        whole = self.typed_value()
        made = Instruction(op, whole.type, [whole])
        if op == ops.INSERTVALUE:
            made.operands.append(self._next_typed_value())
        position = self.start
        made.indices = []
        while self._more():
            made.indices.append(self.take_count())
        member = builder.member_type(whole.type, made.indices)
        if member is VOID or not made.indices:
            raise SourceError("these indices name no member of the aggregate", position)
        if op == ops.EXTRACTVALUE:
            made.type = member
        return made

    def _memory_access(self, op: i32, atomic: bool) -> Instruction:
        if op == ops.ALLOCA:
            return self._alloca()
        made = Instruction(op, VOID, [])
        operands = made.operands
        if op == ops.LOAD:
            made.type = self.value_type()
            operands.append(self._next_typed_value())
        elif op == ops.VA_ARG:
            operands.append(self.typed_value())
            self.expect(lexer.COMMA)
            made.type = self.value_type()
            return made
        elif op != ops.FENCE:
            if op == ops.ATOMICRMW:
                made.predicate = self.word.rmw_operation
                if made.predicate < 0:
                    raise self.expected("an atomic operation such as 'add'")
                self.advance()
            operands.append(self.typed_value())
            operands.append(self._next_typed_value())
            if op == ops.ATOMICRMW:
                made.type = operands[1].type
            elif op == ops.CMPXCHG:
                operands.append(self._next_typed_value())
                made.type = types.struct_type([operands[1].type, types.I1])
        if atomic or op >= ops.FENCE:
            if self.accept_word("syncscope"):
                self.expect(lexer.OPEN_PAREN)
                made.scope = self.take_string()
                self.expect(lexer.CLOSE_PAREN)
            made.ordering = self._ordering()
            if op == ops.CMPXCHG:
                made.failure_ordering = self._ordering()
        if op == ops.FENCE:
            return made
        if self._more():
            self.expect_word("align")
            made.align = self.take_alignment()
        elif op == ops.LOAD or op == ops.STORE:
            made.align = (made.type if op == ops.LOAD else operands[0].type).align
        else:
            made.align = max(1, operands[1].type.size)
        return made

    def _ordering(self) -> i32:
        ordering = self.word.ordering
        if ordering < 0:
            raise self.expected("an ordering such as 'monotonic'")
        self.advance()
        return ordering

    def _alloca(self) -> Instruction:
        made = Instruction(ops.ALLOCA, types.PTR, [])
        made.source_type = inner = self.value_type()
        while inner.kind == types.ARRAY:
            inner = inner.element
        made.align = max(inner.align, 8) if inner.kind == types.STRUCT else inner.align  # the preferred alignment
        while self._more():
            if self.accept_word("align"):
                made.align = self.take_alignment()
            elif self.word.text == "addrspace":
                made.type = self.pointer_in_space()
            elif made.operands:
                raise self.expected("'align' or 'addrspace'")
            else:
                made.operands.append(self.typed_value())
        if made.type is types.PTR:
            self.module.has_flat_allocas = True
        return made

    def convention(self) -> str:
        if self.word.is_convention:
            text = self.take_word()
            return "" if text == "ccc" else text
        text = self.word.text
        if self.word.type is not None or not text.startswith("cc"):
            return ""
        if text == "cc":
            self.advance()
            return keywords.convention_name(self.take_count())
        if not text[2:].isdigit() or len(text) > 8:
            return ""
        self.advance()
        return keywords.convention_name(int(text[2:]))

    def _call(self, op: i32) -> Instruction:
        site = CallSite()
        site.convention = self.convention()
        site.result_attributes = self.parameter_attributes()
        pointer = self.pointer_in_space()
        stated = self.type()
        callee = self._inline_asm() if self.word.text == "asm" else self.value(pointer)
        operands: list[Value] = []
        self._arguments(operands, site.argument_attributes)
        signature = stated if stated.kind == types.FUNCTION else _signature(stated, operands, callee)
        site.attributes = self.function_attributes()
        if self.token == lexer.OPEN_BRACKET:
            site.bundles = self._bundles(operands)
        operands.append(callee)
        made = Instruction(op, signature.element, operands)
        made.source_type = signature
        made.call = site
        if isinstance(callee, Forward):
            callee.signature = signature
            callee.calls.append(made)
        return made

    def _arguments(self, operands: list[Value], attributes: list[Attributes]) -> None:
        self.expect(lexer.OPEN_PAREN)
        first = len(operands)
        while not self.accept(lexer.CLOSE_PAREN):
            if len(operands) > first:
                self.expect(lexer.COMMA)
            if self.accept_word("..."):  # a musttail call passes on its caller's variable arguments
                self.expect(lexer.CLOSE_PAREN)
                return
            type = self.value_type()
            attributes.append(self.parameter_attributes())
            operands.append(self.metadata_operand() if type is types.METADATA else self.value(type))

    def _bundles(self, operands: list[Value]) -> list[tuple[str, int]]:
        bundles: list[tuple[str, int]] = []
        self.advance()
        while not self.accept(lexer.CLOSE_BRACKET):
            if bundles:
                self.expect(lexer.COMMA)
            tag = self.take_string()
            before = len(operands)
            self._arguments(operands, [])
            bundles.append((tag, len(operands) - before))
        return bundles

    def _inline_asm(self) -> Value:
        self.advance()
        words: list[str] = []
        while self.word.text in ("sideeffect", "alignstack", "inteldialect", "unwind"):
            words.append(self.take_word())
        text = self.take_string()
        self.expect(lexer.COMMA)
        return InlineAsm(text, self.take_string(), words)

    def _other(self, op: i32, keyword: str) -> Instruction:
        """Exceptions and indirect branches, which are carried but never compiled."""
        if keyword == "landingpad":
            made = Instruction(op, self.value_type(), [])
            made.predicate = ops.LANDINGPAD
            if self.accept_word("cleanup"):
                made.flags = ops.CLEANUP
            while self.accept_word("catch") or self.accept_word("filter"):
                made.operands.append(self.typed_constant())
        elif keyword == "resume" or keyword == "indirectbr":
            made = Instruction(op, VOID, [self.typed_value()])
            made.predicate = ops.RESUME
            if keyword == "indirectbr":
                made.predicate = ops.INDIRECTBR
                made.targets = []
                self.expect(lexer.COMMA)
                self._label_list(made.targets)
        else:
            made = self._call(op)
            self.expect_word("to")
            made.targets = [self._label()]
            made.predicate = ops.INVOKE if keyword == "invoke" else ops.CALLBR
            if keyword == "invoke":
                self.expect_word("unwind")
                made.targets.append(self._label())
            else:
                self._label_list(made.targets)
        return made


def _signature(result: Type, arguments: list[Value], callee: Value) -> Type:
    """The function type of a call. Calls of one function share one object, which is quicker to make and compare."""
    known = (
        callee.value_type if isinstance(callee, Function) else callee.signature if isinstance(callee, Forward) else VOID
    )
    if known.kind == types.FUNCTION and known.element is result and not known.vararg:
        parameters = known.fields
        count = len(arguments)
        if len(parameters) == count:
            same = 0
            while same < count and parameters[same] is arguments[same].type:
                same += 1
            if same == count:
                return known
    return types.function_type(result, [argument.type for argument in arguments])
