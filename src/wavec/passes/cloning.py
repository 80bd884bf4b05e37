"""Copies blocks, for inlining and unrolling."""

from __future__ import annotations

from wavec.ir.builder import clone_instruction
from wavec.ir.values import Block, Instruction, Value


class Cloner:
    """Copies blocks of a numbered function. `values` and `blocks` map ids and indices to what stands for them."""

    def __init__(self) -> None:
        self.values: dict[int, Value] = {}
        self.blocks: dict[int, Block] = {}

    def value(self, original: Value) -> Value:
        return self.values.get(original.id, original) if original.id >= 0 else original

    def block(self, original: Block) -> Block:
        return self.blocks.get(original.index, original)

    def clone(self, originals: list[Block]) -> list[Block]:
        """An instruction that is already in `values` is left out."""
        copies: list[Block] = []
        for original in originals:
            copy = self.blocks[original.index] = Block()
            copies.append(copy)
            for instruction in original.instructions:
                if instruction.id not in self.values:
                    made = self.values[instruction.id] = _unnamed_copy(instruction)
                    copy.instructions.append(made)
        for copy in copies:
            for made in copy.instructions:
                for place, value in enumerate(made.operands):
                    made.operands[place] = self.value(value)
                for place, target in enumerate(made.targets):
                    made.targets[place] = self.block(target)
        return copies


def _unnamed_copy(instruction: Instruction) -> Instruction:
    """Alias scopes are dropped: they say nothing about accesses in different copies."""
    made = clone_instruction(instruction)
    made.name = ""
    if made.metadata:
        made.metadata = [(kind, node) for kind, node in made.metadata if kind not in ("alias.scope", "noalias", "dbg")]
    return made
