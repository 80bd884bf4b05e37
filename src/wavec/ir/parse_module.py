"""The top layer of the text parser: globals, functions and the rest of a module."""

from __future__ import annotations

from wavec.errors import SourceError
from wavec.ir import builder, lexer, types
from wavec.ir.intrinsics import canonical_symbol
from wavec.ir.parse_instructions import InstructionParser
from wavec.ir.parse_values import Forward, Scope
from wavec.ir.spelling import quote
from wavec.ir.types import Type, same_type
from wavec.ir.values import (
    NO_METADATA,
    Argument,
    Function,
    GlobalAlias,
    GlobalValue,
    GlobalVariable,
    Module,
    resolve,
)


class _Qualifiers:
    """The keywords that precede a global's type."""

    def __init__(self) -> None:
        self.linkage = ""
        self.visibility = ""
        self.dso_local = False
        self.storage = ""
        self.unnamed_addr = ""


class ModuleParser(InstructionParser):
    def parse(self) -> Module:
        self.advance()
        while self.token != lexer.END:
            self._top_level()
        self._declare_intrinsics()
        self.globals.check_defined()
        for number, position in self.undefined_nodes.items():
            raise SourceError(f"!{number} is used but never defined", position)
        self.finish_attributes()
        self._patch_forward_uses()
        return self.module

    def _top_level(self) -> None:
        token = self.token
        module = self.module
        text = self.word.text
        if token == lexer.METADATA:
            if self.number >= 0:
                self.node_definition()
            else:
                self._named_metadata()
        elif text == "define" or text == "declare":
            self._function(text == "define")
        elif token == lexer.GLOBAL:
            self._variable_or_alias()
        elif token == lexer.LOCAL:
            self.type_definition()
        elif token == lexer.COMDAT and self.number < 0:
            name = self.name
            self.advance()
            self.expect(lexer.EQUALS)
            self.expect_word("comdat")
            module.comdats[name] = self.take_word()
        elif self.accept_word("attributes"):
            self.attribute_group()
        elif self.accept_word("target"):
            if self.accept_word("triple"):
                module.triple = self._assigned_string()
            else:
                self.expect_word("datalayout")
                module.datalayout = self._assigned_string()
        elif self.accept_word("source_filename"):
            self.expect(lexer.EQUALS)
            module.source_filename = self.take_string("replace")
        elif self.accept_word("module"):
            self.expect_word("asm")
            module.assembly.append(self.take_string())
        elif text == "uselistorder" or text == "uselistorder_bb":
            self.skip_use_list_order()
        elif self.accept(lexer.CARET):  # an entry of a link-time summary, which describes the module and adds nothing
            self.take_count()
            self.expect(lexer.EQUALS)
            self.advance()
            if not self.accept(lexer.INTEGER):
                self.take_parenthesized()
        else:
            raise self.expected("'define', 'declare', a global or metadata")

    def _assigned_string(self) -> str:
        self.expect(lexer.EQUALS)
        return self.take_string()

    def _named_metadata(self) -> None:
        nodes = self.module.named_metadata.setdefault(self.name, [])
        self.advance()
        self.expect(lexer.EQUALS)
        self.expect(lexer.BANG)
        self.expect(lexer.OPEN_BRACE)
        if self.token != lexer.CLOSE_BRACE:
            nodes.append(self.node())
            while self.accept(lexer.COMMA):
                nodes.append(self.node())
        self.expect(lexer.CLOSE_BRACE)

    def _qualifiers(self) -> _Qualifiers:
        made = _Qualifiers()
        if self.word.is_linkage:
            made.linkage = self.take_word()
        while self.token == lexer.WORD and self.word.type is None:
            text = self.word.text
            if text == "dso_local" or text == "dso_preemptable":
                made.dso_local = self.take_word() == "dso_local"
            elif text == "hidden" or text == "protected" or text == "default":
                made.visibility = "" if self.take_word() == "default" else text
            elif text == "unnamed_addr" or text == "local_unnamed_addr":
                made.unnamed_addr = self.take_word()
            elif text == "dllimport" or text == "dllexport" or text == "thread_local":
                made.storage = f"{made.storage} {self.take_word()}".lstrip()
                if self.token == lexer.OPEN_PAREN:
                    made.storage += f"({self.take_parenthesized()})"
            else:
                break
        return made

    def _define(self, made: GlobalValue, number: int, qualifiers: _Qualifiers, position: int) -> None:
        made.linkage = qualifiers.linkage or "external"
        made.visibility = qualifiers.visibility
        made.dso_local = qualifiers.dso_local
        made.storage = qualifiers.storage
        made.unnamed_addr = qualifiers.unnamed_addr
        made.position = position
        made.numbered = number >= 0
        self.globals.define(number, made.name, made, position)

    def _global_name(self) -> str:
        if self.token != lexer.GLOBAL:
            raise self.expected("a name such as @kernel")
        name = self.name if self.number < 0 else builder.unnamed_symbol(self.number)
        self.advance()
        return name

    def _variable_or_alias(self) -> None:
        position = self.start
        number = self.number
        name = self._global_name()
        self.expect(lexer.EQUALS)
        qualifiers = self._qualifiers()
        made: GlobalValue
        if self.word.text == "alias" or self.word.text == "ifunc":
            made = self._alias(name)
        else:
            made = self._variable(name, qualifiers.linkage != "external" and qualifiers.linkage != "extern_weak")
        self._define(made, number, qualifiers, position)
        while self.accept(lexer.COMMA):
            if self.token == lexer.METADATA:
                made.metadata = self.attachment(made.metadata)
            elif not self._property(made):
                raise self.expected("'align', 'section' or another property of a global")
        made.attributes = self.function_attributes()

    def _alias(self, name: str) -> GlobalAlias:
        ifunc = self.take_word() == "ifunc"
        type = self.type()
        self.expect(lexer.COMMA)
        made = GlobalAlias(name, type, self.expression() if self.word.opcode >= 0 else self.typed_constant())
        made.ifunc = ifunc
        self.module.aliases.append(made)
        return made

    def _variable(self, name: str, initialized: bool) -> GlobalVariable:
        addrspace = self.pointer_in_space().addrspace
        externally_initialized = self.accept_word("externally_initialized")
        constant = self.accept_word("constant")
        if not constant and not self.accept_word("global"):
            raise self.expected("'global' or 'constant'")
        made = GlobalVariable(name, self.value_type(), addrspace)
        made.constant = constant
        made.externally_initialized = externally_initialized
        if initialized:
            made.initializer = self.constant(made.value_type)
        self.module.variables.append(made)
        return made

    def _property(self, made: GlobalValue) -> bool:
        text = self.word.text
        if self.accept_word("align"):
            made.align = self.take_alignment()
        elif self.accept_word("section"):
            made.section = self.take_string()
        elif self.accept_word("comdat"):
            made.comdat = made.name
            if self.accept(lexer.OPEN_PAREN):
                if self.token != lexer.COMDAT or self.number >= 0:
                    raise self.expected("a comdat's name")
                made.comdat = self.name
                self.advance()
                self.expect(lexer.CLOSE_PAREN)
        elif text == "partition" or text == "code_model" or text == "gc":
            self.advance()
            made.properties.append(f"{text} {quote(self.take_string())}")
        elif text.startswith(("no_sanitize_", "sanitize_")):
            made.properties.append(self.take_word())
        else:
            return False
        return True

    def _function(self, is_definition: bool) -> None:
        position = self.start
        self.advance()
        metadata = NO_METADATA
        while self.token == lexer.METADATA:
            metadata = self.attachment(metadata)
        qualifiers = self._qualifiers()
        convention = self.convention()
        result_attributes = self.parameter_attributes()
        result = self.type()
        if result.kind == types.FUNCTION:
            raise self.error("a function cannot return a function")
        number = self.number
        name = self._global_name()
        self.locals = Scope("%")
        arguments: list[Argument] = []
        signature = self._parameters(result, arguments)
        earlier = self.globals.find(number, name)
        if isinstance(earlier, Forward) and same_type(earlier.signature, signature):
            signature = earlier.signature
        if self.word.text == "unnamed_addr" or self.word.text == "local_unnamed_addr":
            qualifiers.unnamed_addr = self.take_word()
        made = Function(name, signature, self.pointer_in_space().addrspace)
        made.convention = convention
        made.result_attributes = result_attributes
        made.arguments = arguments
        made.metadata = metadata
        self._define(made, number, qualifiers, position)
        self.module.functions.append(made)
        self._function_properties(made)
        if is_definition:
            while self.token == lexer.METADATA:
                made.metadata = self.attachment(made.metadata)
            self.body(made)

    def _function_properties(self, made: Function) -> None:
        made.attributes = self.function_attributes()
        while self.token == lexer.WORD:
            text = self.word.text
            if text == "prefix" or text == "prologue" or text == "personality":
                self.advance()
                made.header_constants[text] = self.typed_constant()
            elif not self._property(made):
                break
            elif text == "align":  # it may stand among the attributes
                made.attributes = self.function_attributes(made.attributes)

    def _parameters(self, result: Type, arguments: list[Argument]) -> Type:
        signature = types.function_type(result, [])
        self.expect(lexer.OPEN_PAREN)
        while self.token != lexer.CLOSE_PAREN:
            if arguments:
                self.expect(lexer.COMMA)
            if self.accept_word("..."):
                signature.vararg = True
                break
            type = self.value_type()
            argument = Argument(type, len(arguments), self.parameter_attributes())
            argument.id = argument.index
            named = self.token == lexer.LOCAL
            number = self.number if named else self.locals.next_number
            if number < 0:
                argument.name = self.name
            self.locals.define(number, argument.name, argument, self.start)
            if named:
                self.advance()
            arguments.append(argument)
            signature.fields.append(type)
        self.expect(lexer.CLOSE_PAREN)
        return signature

    def _declare_intrinsics(self) -> None:
        """An intrinsic needs no declaration: each call's types say which overload it means."""
        if not self.globals.undefined:
            return
        named = self.globals.named
        declared = {function.name: function for function in self.module.functions}
        for name in sorted(named):
            forward = named[name]
            if not isinstance(forward, Forward) or not name.startswith("llvm.") or not forward.calls:
                continue
            for call in reversed(forward.calls):
                symbol = canonical_symbol(name, call.source_type)
                callee = declared.get(symbol)
                if callee is None:
                    callee = declared[symbol] = builder.new_function(symbol, call.source_type)
                    callee.position = call.position
                    self.module.functions.append(callee)
                call.operands[-1] = forward.replacement = callee
            self.globals.undefined -= 1

    def _patch_forward_uses(self) -> None:
        for operands in self.lists_to_patch:
            for index, operand in enumerate(operands):
                replacement = operand.replacement
                if replacement is not None:
                    operands[index] = replacement
        for wrapper in self.metadata_to_patch:
            wrapper.value = resolve(wrapper.value)
        for variable in self.module.variables:
            if variable.initializer is not None:
                variable.initializer = resolve(variable.initializer)
        for alias in self.module.aliases:
            alias.aliasee = resolve(alias.aliasee)
        for function in self.module.functions:
            for key, value in function.header_constants.items():
                function.header_constants[key] = resolve(value)
