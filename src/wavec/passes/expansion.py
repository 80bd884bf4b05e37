"""The base of passes that replace single instructions by longer code, with loops and branches if need be."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.builder import Builder, declare_intrinsic, int_constant, intrinsic_symbol, poison
from wavec.ir.types import I32, VECTOR, Type
from wavec.ir.values import Block, Function, Instruction, Module, Value, resolve
from wavec.passes.edges import move_outgoing_edges


class Expansion(Builder):
    """Rebuilds a function instruction by instruction. New code goes to the end of `block`."""

    def __init__(self, function: Function, module: Module) -> None:
        super().__init__([])
        self.function = function
        self.module = module
        self.block = function.blocks[0]

    def expand(self, instruction: Instruction) -> bool:
        """Emit code and return True, with `instruction.replacement` set if it has a value; or return False."""
        raise NotImplementedError

    def run(self) -> bool:
        """Say whether anything was expanded."""
        changed = False
        split: list[tuple[Block, Block]] = []
        blocks = self.function.blocks
        self.function.blocks = []
        for block in blocks:
            original = block.instructions
            block.instructions = []
            self.enter(block)
            for instruction in original:
                self.position = instruction.position
                if self.expand(instruction):
                    changed = True
                else:
                    self.instructions.append(instruction)
            if self.block is not block:
                split.append((block, self.block))
        for first, last in split:
            move_outgoing_edges(first, last)
        if changed:
            self.function.apply_replacements()
        return changed

    def enter(self, block: Block) -> None:
        self.function.blocks.append(block)
        self.block = block
        self.instructions = block.instructions

    def call_intrinsic(self, name: str, overloads: list[Type], result: Type, arguments: list[Value]) -> Instruction:
        parameters = [argument.type for argument in arguments]
        return self.call(
            declare_intrinsic(self.module, intrinsic_symbol(name, overloads), result, parameters), arguments
        )

    def with_constant(self, op: int, value: Value, number: int) -> Value:
        return self.binary(op, value, int_constant(value.type, number))

    def compare_with(self, predicate: int, value: Value, number: int) -> Value:
        return self.icmp(predicate, value, int_constant(value.type, number))


class ElementExpansion(Expansion):
    """For operations that have one expansion for scalars, which vectors repeat."""

    def scalar(self, instruction: Instruction, operands: list[Value]) -> Value:
        raise NotImplementedError

    def replace_by_elements(self, instruction: Instruction, operands: list[Value]) -> None:
        type = instruction.type
        if type.kind != VECTOR:
            instruction.replacement = self.scalar(instruction, operands)
            return
        result: Value = poison(type)
        for lane in range(type.count):
            element = self.scalar(instruction, [self.extract_element(vector, lane) for vector in operands])
            result = self.insert_element(result, element, lane)
        instruction.replacement = result


def operand(instruction: Instruction, place: int) -> Value:
    return resolve(instruction.operands[place])


def resize(builder: Builder, value: Value, type: Type, extension: int = ops.ZEXT) -> Value:
    """An integer, cut or extended to `type`."""
    if value.type is type:
        return value
    return builder.cast(ops.TRUNC if value.type.bits > type.bits else extension, value, type)


def displaced(builder: Builder, pointer: Value, offset: int) -> Value:
    return builder.byte_offset(pointer, int_constant(I32, offset), ops.INBOUNDS) if offset else pointer
