"""The second layer of the printer: instructions and blocks."""

from __future__ import annotations

from wavec.ir import keywords, ops, types
from wavec.ir.builder import is_single
from wavec.ir.print_values import ValuePrinter, opcode_text
from wavec.ir.spelling import attributes_text, quote, type_text
from wavec.ir.values import Attributes, Block, CallSite, Function, Instruction


def spaced(words: list[str]) -> str:
    return " ".join([word for word in words if word])


class InstructionPrinter(ValuePrinter):
    def __init__(self) -> None:
        super().__init__()
        self.groups: dict[str, int] = {}  # the numbers of attribute groups, by their text
        self._group_names: dict[Attributes, str] = {}

    def group(self, attributes: Attributes) -> str:
        """`#N`, or nothing for an empty set."""
        name = self._group_names.get(attributes)
        if name is None:
            text = attributes_text(attributes, True)
            name = f"#{self.groups.setdefault(text, len(self.groups))}" if text else ""
            self._group_names[attributes] = name
        return name

    def blocks(self, function: Function, lines: list[str]) -> None:
        predecessors: dict[Block, list[str]] = {}
        for block in reversed(function.blocks):
            if block.instructions and block.instructions[-1].op <= ops.OTHER_TERMINATOR:
                for target in block.successors():
                    predecessors.setdefault(target, []).append(self._block(block))
        for index, block in enumerate(function.blocks):
            label = self._block(block)[1:] + ":"
            if index:
                found = predecessors.get(block)
                comment = f"preds = {', '.join(found)}" if found else "No predecessors!"
                lines.append(f"\n{label.ljust(49)} ; {comment}")
            elif block.name:
                lines.append(label)
            for instruction in block.instructions:
                if function.debug_records:
                    for record in function.debug_records.get(instruction, []):
                        lines.append(f"    #{record.kind}({', '.join([self.metadata(x) for x in record.operands])})")
                lines.append("  " + self.instruction(instruction))

    def _block(self, block: Block) -> str:
        return self.locals.blocks.get(block, "<badref>")

    def _labels(self, blocks: list[Block]) -> str:
        return ", ".join(["label " + self._block(block) for block in blocks])

    def instruction(self, instruction: Instruction) -> str:
        text = opcode_text(instruction) + self._after_opcode(instruction)
        for mark, flag in keywords.TAIL_MARKS.items():
            if int(instruction.flags) & flag:
                text = f"{mark} {text}"
        if instruction.metadata:
            text += self.attachments(instruction.metadata, ", ")
        return text if instruction.type is types.VOID else f"{self.operand(instruction)} = {text}"

    def _after_opcode(self, instruction: Instruction) -> str:
        op = instruction.op
        operands = instruction.operands
        site = instruction.call
        if site is not None:
            return self._call(instruction, site)
        if op <= ops.OTHER_TERMINATOR:
            return self._terminator(instruction)
        if op <= ops.FREM or op == ops.ICMP or op == ops.FCMP:
            return f" {self.typed(operands[0])}, {self.operand(operands[1])}"
        if op <= ops.ADDRSPACECAST:
            return f" {self.typed(operands[0])} to {type_text(instruction.type)}"
        if op == ops.PHI:
            entries = [f"[ {self.operand(v)}, {self._block(b)} ]" for v, b in zip(operands, instruction.targets)]
            return f" {type_text(instruction.type)} {', '.join(entries)}"
        if op == ops.ALLOCA:
            return self._alloca(instruction)
        if op == ops.OTHER_INSTRUCTION:
            clauses = ["cleanup"] if instruction.flags & ops.CLEANUP else []
            clauses += [("filter " if x.type.kind == types.ARRAY else "catch ") + self.typed(x) for x in operands]
            return f" {type_text(instruction.type)}" + "".join(["\n          " + clause for clause in clauses])
        text = " " + self.typed_list(operands) if operands else ""
        if op == ops.GETELEMENTPTR or op == ops.LOAD:
            text = f" {type_text(instruction.type if op == ops.LOAD else instruction.source_type)},{text}"
        elif op == ops.SHUFFLEVECTOR:
            text += ", " + _shuffle_mask(instruction.indices)
        elif op == ops.EXTRACTVALUE or op == ops.INSERTVALUE:
            text += "".join([f", {index}" for index in instruction.indices])
        elif op == ops.VA_ARG:
            text += ", " + type_text(instruction.type)
        return text + _memory_properties(instruction) if ops.LOAD <= op <= ops.ATOMICRMW else text

    def _terminator(self, instruction: Instruction) -> str:
        operands = instruction.operands
        targets = instruction.targets
        if not operands:
            return " void" if instruction.op == ops.RET else " " + self._labels(targets) if targets else ""
        text = " " + self.typed(operands[0])
        if instruction.op == ops.SWITCH:
            cases = [f"    {self.typed(v)}, label {self._block(b)}\n" for v, b in zip(operands[1:], targets[1:])]
            return f"{text}, label {self._block(targets[0])} [\n{''.join(cases)}  ]"
        if instruction.op == ops.OTHER_TERMINATOR and instruction.predicate == ops.INDIRECTBR:
            return f"{text}, [{self._labels(targets)}]"
        return f"{text}, {self._labels(targets)}" if targets else text

    def _alloca(self, instruction: Instruction) -> str:
        text = " " + type_text(instruction.source_type)
        for count in instruction.operands:
            if not is_single(count):
                text += ", " + self.typed(count)
        space = instruction.type.addrspace
        return f"{text}, align {instruction.align}" + (f", addrspace({space})" if space else "")

    def _call(self, instruction: Instruction, site: CallSite) -> str:
        operands = instruction.operands
        callee = operands[-1]
        end = len(operands) - 1 - sum([count for _, count in site.bundles])
        arguments: list[str] = []
        for index, value in enumerate(operands[:end]):
            stated = site.argument_attributes[index : index + 1]
            attributes = attributes_text(stated[0]) if stated else ""
            arguments.append(spaced([type_text(value.type), attributes, self.operand(value)]))
        bundles: list[str] = []
        for tag, count in site.bundles:
            bundles.append(f"{quote(tag)}({self.typed_list(operands[end : end + count])})")
            end += count
        words = [
            site.convention,
            attributes_text(site.result_attributes),
            f"addrspace({callee.type.addrspace})" if callee.type.addrspace else "",
            type_text(instruction.source_type if instruction.source_type.vararg else instruction.type),
            f"{self.operand(callee)}({', '.join(arguments)})",
            self.group(site.attributes),
            f"[ {', '.join(bundles)} ]" if bundles else "",
        ]
        text = " " + spaced(words)
        if instruction.op == ops.CALL:
            return text
        others = self._labels(instruction.targets[1:])
        text += f"\n          to label {self._block(instruction.targets[0])}"
        return f"{text} unwind {others}" if instruction.predicate == ops.INVOKE else f"{text} [{others}]"


def _shuffle_mask(indices: list[int]) -> str:
    if min(indices) == max(indices) <= 0:
        text = "poison" if indices[0] < 0 else "zeroinitializer"
    else:
        text = "<" + ", ".join(["i32 poison" if index < 0 else f"i32 {index}" for index in indices]) + ">"
    return f"<{len(indices)} x i32> {text}"


def _memory_properties(instruction: Instruction) -> str:
    text = f" syncscope({quote(instruction.scope)})" if instruction.scope and instruction.ordering else ""
    for ordering in [instruction.ordering, instruction.failure_ordering]:
        if ordering:
            text += " " + keywords.ORDERINGS[ordering]
    return f"{text}, align {instruction.align}" if instruction.align else text
