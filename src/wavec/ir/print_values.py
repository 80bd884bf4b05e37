"""The first layer of the printer: the names of values, constants, and the numbering of metadata."""

from __future__ import annotations

from wavec.ir import keywords, ops, types
from wavec.ir.builder import is_zero
from wavec.ir.floats import float_text
from wavec.ir.metadata import split_at_references
from wavec.ir.spelling import braced, metadata_name_text, name_text, quote, quote_bytes, type_text
from wavec.ir.values import (
    Block,
    Constant,
    ConstantExpression,
    Function,
    GlobalValue,
    InlineAsm,
    Instruction,
    Metadata,
    MetadataNode,
    MetadataOperand,
    MetadataString,
    MetadataValue,
    Value,
    resolve,
)


def flags_text(instruction: Instruction) -> str:
    """The flags that follow the opcode, each with a space before it."""
    if not instruction.flags:
        return ""
    left = int(instruction.flags) & keywords.allowed_flags(instruction.op)
    if left & ops.INBOUNDS:
        left &= ~ops.NUSW
    too_new = instruction.op == ops.UITOFP or instruction.op == ops.SITOFP
    if too_new or not (instruction.op == ops.FCMP or types.takes_fast_math(instruction.type)):
        left &= ~ops.FAST
    return "".join([" " + name for name in keywords.names_of_bits(left, keywords.FLAGS)])


def opcode_text(instruction: Instruction) -> str:
    """The opcode with its flags and predicate."""
    op = instruction.op
    if op == ops.OTHER_TERMINATOR or op == ops.OTHER_INSTRUCTION:
        return keywords.OTHER_OPCODES[instruction.predicate]
    text = keywords.OPCODES[op]
    if instruction.ordering and (op == ops.LOAD or op == ops.STORE):
        text += " atomic"
    text += flags_text(instruction)
    if op == ops.ICMP:
        return f"{text} {keywords.INTEGER_PREDICATES[instruction.predicate]}"
    if op == ops.FCMP:
        return f"{text} {keywords.FLOAT_PREDICATES[instruction.predicate]}"
    return f"{text} {keywords.RMW_OPERATIONS[instruction.predicate]}" if op == ops.ATOMICRMW else text


class LocalNames:
    """Gives each value and block of a function its own name: a number if it has none, a suffix if it shares one."""

    def __init__(self, function: Function | None) -> None:
        self.values: dict[Value, str] = {}
        self.blocks: dict[Block, str] = {}
        self._stated: set[str] = set()
        self._taken: set[str] = set()
        self._next_number = 0
        self._last_suffix = 0
        if function is not None:
            self._name_all(function)

    def _name_all(self, function: Function) -> None:
        self._stated.update([argument.name for argument in function.arguments])
        for block in function.blocks:
            self._stated.add(block.name)
            self._stated.update([instruction.name for instruction in block.instructions])
        for argument in function.arguments:
            self.values[argument] = self._unique(argument.name)
        for block in function.blocks:
            self.blocks[block] = self._unique(block.name)
            for instruction in block.instructions:
                if instruction.type is not types.VOID:
                    self.values[instruction] = self._unique(instruction.name)

    def _unique(self, wanted: str) -> str:
        if not wanted:
            self._next_number += 1
            return f"%{self._next_number - 1}"
        name = wanted
        while name in self._taken or (name != wanted and name in self._stated):
            self._last_suffix += 1
            name = f"{wanted}{self._last_suffix}"
        self._taken.add(name)
        return "%" + name_text(name)


class ValuePrinter:
    def __init__(self) -> None:
        self.locals = LocalNames(None)
        self.global_numbers: dict[GlobalValue, int] = {}
        self.nodes: list[MetadataNode] = []  # by their printed number
        self._kind_ranks = {kind: rank for rank, kind in enumerate(keywords.METADATA_KINDS)}  # then by first use
        self._node_numbers: dict[MetadataNode, int] = {}
        self._representatives: dict[MetadataNode, MetadataNode] = {}
        self._nodes_by_content: dict[str, MetadataNode] = {}

    def global_name(self, value: GlobalValue) -> str:
        number = self.global_numbers.get(value)
        return "@" + (name_text(value.name) if number is None else str(number))

    def typed(self, value: Value) -> str:
        return f"{type_text(value.type)} {self.operand(value)}"

    def typed_list(self, values: list[Value]) -> str:
        return ", ".join([self.typed(value) for value in values])

    def operand(self, value: Value) -> str:
        name = self.locals.values.get(value)
        if name is not None:
            return name
        if isinstance(value, Constant):
            return self._constant(value)
        if isinstance(value, GlobalValue):
            return self.global_name(value)
        if isinstance(value, ConstantExpression):
            return self._expression(value.instruction)
        if isinstance(value, MetadataOperand):
            return self.metadata(value.metadata)
        if isinstance(value, InlineAsm):
            return " ".join(["asm", *value.keywords, f"{quote(value.text)}, {quote(value.constraints)}"])
        return "<badref>"

    def _constant(self, constant: Constant) -> str:
        op = constant.op
        type = constant.type
        if op == ops.CONST_INT:
            return str(constant.signed()) if type.bits > 1 else "true" if constant.bits else "false"
        if op == ops.CONST_FLOAT:
            return float_text(constant.bits, type)
        if op == ops.UNDEF or op == ops.POISON:
            return "undef" if op == ops.UNDEF else "poison"
        if op == ops.CONST_OTHER:
            return constant.data.decode()
        if op == ops.CONST_BYTES and constant.data.strip(b"\0"):
            return "c" + quote_bytes(constant.data)
        elements = constant.elements
        if not elements or all(is_zero(element) for element in elements):
            return "null" if type.kind == types.POINTER else "zeroinitializer"
        if type.kind == types.STRUCT:
            return braced([self.typed(element) for element in elements], type.packed)
        numbers = [each.bits for each in elements if isinstance(each, Constant) and each.op <= ops.CONST_FLOAT]
        if len(numbers) == len(elements):
            if type.kind == types.ARRAY and type.element is types.I8:
                return "c" + quote_bytes(bytes(numbers))
            if type.kind == types.VECTOR and min(numbers) == max(numbers):
                return f"splat ({self.typed(elements[0])})"
        return f"<{self.typed_list(elements)}>" if type.kind == types.VECTOR else f"[{self.typed_list(elements)}]"

    def _expression(self, instruction: Instruction) -> str:
        text = self.typed_list(instruction.operands)
        if instruction.op == ops.GETELEMENTPTR:
            text = f"{type_text(instruction.source_type)}, {text}"
        elif ops.TRUNC <= instruction.op <= ops.ADDRSPACECAST:
            text += f" to {type_text(instruction.type)}"
        in_range = f" inrange({instruction.scope})" if instruction.scope else ""
        return f"{opcode_text(instruction)}{in_range} ({text})"

    def metadata(self, metadata: Metadata | None) -> str:
        if isinstance(metadata, MetadataNode):
            if _is_written_in_place(metadata):
                return self.node_body(metadata)
            return f"!{self._node_number(metadata)}"
        if isinstance(metadata, MetadataString):
            return "!" + quote(metadata.text)
        if isinstance(metadata, MetadataValue):
            value = resolve(metadata.value)
            if (value.op == ops.ARGUMENT or value.op >= ops.RET) and value not in self.locals.values:
                return f"{type_text(value.type)} poison"  # a pass has deleted it
            return self.typed(value)
        return "null"

    def node_body(self, node: MetadataNode) -> str:
        operands = [self.metadata(operand) for operand in node.operands]
        if not node.kind:
            return "!{" + ", ".join(operands) + "}"
        if node.kind == "DIArgList":
            return f"!DIArgList({', '.join(operands)})"
        pieces = split_at_references(node.text)
        fields = "".join([piece + operand for piece, operand in zip(pieces, operands)])
        return f"!{node.kind}({fields}{pieces[-1]})"

    def attachments(self, attachments: list[tuple[str, MetadataNode]], separator: str) -> str:
        ranks = self._kind_ranks
        order = sorted([(ranks.setdefault(pair[0], len(ranks)), index) for index, pair in enumerate(attachments)])
        pairs = [attachments[index] for _, index in order]
        return "".join([f"{separator}{metadata_name_text(kind)} {self.metadata(node)}" for kind, node in pairs])

    def _node_number(self, root: MetadataNode) -> int:
        """Numbers the node and those that it reaches, in preorder."""
        root = self._representative(root)
        stack = [root]
        while stack:
            node = self._representative(stack.pop())
            if node not in self._node_numbers and not _is_written_in_place(node):
                self._node_numbers[node] = len(self.nodes)
                self.nodes.append(node)
                stack += [operand for operand in reversed(node.operands) if isinstance(operand, MetadataNode)]
        return self._node_numbers[root]

    def _representative(self, root: MetadataNode) -> MetadataNode:
        """The first node that is equal to this one. A distinct node equals only itself."""
        known = self._representatives
        if root in known:
            return known[root]
        stack = [root]
        entered: set[MetadataNode] = set()
        while stack:
            node = stack[-1]
            if node.distinct or node in known:
                known.setdefault(stack.pop(), node)
            elif node in entered:
                known[stack.pop()] = self._nodes_by_content.setdefault(self._content(node), node)
            else:
                entered.add(node)
                stack += [each for each in node.operands if isinstance(each, MetadataNode) and each not in entered]
        return known[root]

    def _content(self, node: MetadataNode) -> str:
        parts = [node.kind, node.text]
        for operand in node.operands:
            if isinstance(operand, MetadataNode):
                parts.append(f"#{id(self._representatives.get(operand, operand))}")
            else:
                parts.append(self.metadata(operand))
        return "\0".join(parts)


def _is_written_in_place(node: MetadataNode) -> bool:
    if node.kind != "DIExpression" and node.kind != "DIArgList":
        return False
    return not any(isinstance(operand, MetadataNode) for operand in node.operands)
