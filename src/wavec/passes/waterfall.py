"""Loops over the different values of an operand that the hardware takes only from a scalar register.

Each round serves the lanes that agree with the first one left: buffer resources, scalar offsets and call targets.
"""

from __future__ import annotations

from wavec.analysis.uniformity import Uniformity
from wavec.ir import ops, types
from wavec.ir.builder import clone_instruction, int_constant, poison
from wavec.ir.types import I1, VOID, integer_type
from wavec.ir.values import NO_INDICES, Block, Function, InlineAsm, Instruction, Module, Value
from wavec.passes.expansion import Expansion


def _scalar_operands(call: Instruction) -> list[int]:
    callee = call.operands[-1]
    if not isinstance(callee, Function):
        return [] if isinstance(callee, InlineAsm) else [len(call.operands) - 1]
    name = callee.intrinsic
    if not name:
        return [argument.index for argument in callee.arguments if "inreg" in argument.attributes.keywords]
    if name.startswith("amdgcn.s.buffer.load"):
        return [0]
    if not name.startswith(("amdgcn.raw.", "amdgcn.struct.")):
        return NO_INDICES
    last = len(call.operands) - (3 if ".tbuffer." in name else 2)
    if name.endswith(".lds"):
        return [0, last - 2]
    return [last - (4 if name.startswith("amdgcn.struct.") else 3), last - 1]


def make_operands_uniform(function: Function, uniformity: Uniformity) -> bool:
    divergent: dict[Instruction, list[int]] = {}
    for block in uniformity.blocks:
        for call in block.instructions:
            if call.op == ops.CALL:
                for place in _scalar_operands(call):
                    if 0 <= place < len(call.operands) and uniformity.is_divergent_at(call.operands[place], block):
                        divergent.setdefault(call, []).append(place)
    return len(divergent) > 0 and _Waterfall(function, divergent).run()


class _Waterfall(Expansion):
    def __init__(self, function: Function, divergent: dict[Instruction, list[int]]) -> None:
        super().__init__(function, Module())
        self.divergent = divergent

    def expand(self, instruction: Instruction) -> bool:
        if instruction not in self.divergent:
            return False
        header, body, latch, done = Block(), Block(), Block(), Block()
        self.br(header)
        self.enter(header)
        served = clone_instruction(instruction)
        agrees: Value = int_constant(I1, 1)
        for place in self.divergent[instruction]:
            value = instruction.operands[place]
            first = self.call_intrinsic("amdgcn.readfirstlane", [value.type], value.type, [value])
            served.operands[place] = first
            agrees = self.binary(ops.AND, agrees, self.icmp(ops.EQ, self._bits(value), self._bits(first)))
        self.cond_br(agrees, body, latch)
        self.enter(body)
        self.instructions.append(served)
        self.br(latch)
        self.enter(latch)
        if instruction.type is not VOID:
            instruction.replacement = self.phi(instruction.type, [poison(instruction.type), served], [header, body])
        self.cond_br(agrees, done, header)
        self.enter(done)
        return True

    def _bits(self, value: Value) -> Value:
        if value.type.kind == types.INTEGER or value.type.kind == types.POINTER:
            return value
        return self.cast(ops.BITCAST, value, integer_type(value.type.bits))
