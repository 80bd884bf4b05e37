"""Expands masked loads, stores, gathers and scatters to one guarded access for each element."""

from __future__ import annotations

from typing import Final

from wavec.errors import SourceError
from wavec.ir import types
from wavec.ir.builder import with_element
from wavec.ir.types import I1, alignment_at, same_type
from wavec.ir.values import Block, Constant, Function, Instruction, Module, Value
from wavec.passes.expansion import Expansion, displaced, operand

MASKED_INTRINSICS: Final = ("masked.load", "masked.store", "masked.gather", "masked.scatter")


def expand_masked_memory(function: Function, module: Module) -> None:
    _MaskedAccesses(function, module).run()


def _alignment(call: Instruction, pointer_place: int) -> int:
    """Before LLVM 22 it was an operand."""
    stated = call.operands[pointer_place + 1]
    if isinstance(stated, Constant) and stated.type is types.I32:
        return max(1, stated.bits & -stated.bits)
    return 1 if call.call is None else call.call.argument_attributes[pointer_place].alignment()


class _MaskedAccesses(Expansion):
    def expand(self, instruction: Instruction) -> bool:
        name = instruction.intrinsic()
        if name not in MASKED_INTRINSICS:
            return False
        stores = name == "masked.store" or name == "masked.scatter"
        if len(instruction.operands) < 4:
            raise SourceError(f"llvm.{name} needs an address, a mask and a vector", instruction.position)
        pointer = operand(instruction, int(stores))
        mask, vector = operand(instruction, -2 if stores else -3), operand(instruction, 0 if stores else -2)
        type = vector.type
        fits = pointer.type.element.kind == types.POINTER and pointer.type.count in (1, type.count)
        fits = fits and type.kind == types.VECTOR and mask.type is with_element(type, I1)
        if not fits or type.element.bits & 7 or not same_type(instruction.type, types.VOID if stores else type):
            raise SourceError(f"llvm.{name} needs vectors of one length, and whole bytes", instruction.position)
        align = _alignment(instruction, int(stores))
        for lane in range(type.count):
            before, body, after = self.block, Block(), Block()
            self.cond_br(self.extract_element(mask, lane), body, after)
            self.enter(body)
            is_own = pointer.type.kind == types.VECTOR
            offset = 0 if is_own else lane * type.element.store_size
            address: Value = self.extract_element(pointer, lane) if is_own else displaced(self, pointer, offset)
            if stores:
                self.store(self.extract_element(vector, lane), address, alignment_at(align, offset))
                changed = vector
            else:
                element = self.load(type.element, address, alignment_at(align, offset))
                changed = self.insert_element(vector, element, lane)
            self.br(after)
            self.enter(after)
            vector = vector if stores else self.phi(type, [vector, changed], [before, body])
        instruction.replacement = None if stores else vector
        return True
