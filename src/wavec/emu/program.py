"""A kernel's code, decoded and made into steps as it is reached. Launches of the same kernel share it."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import cache

from wavec.emu import alu, indexing
from wavec.emu.faults import MemoryFault, UnknownInstruction
from wavec.emu.memory import IMAGE_START, GlobalMemory
from wavec.emu.operands import Builder, Operands, RegisterCounts
from wavec.emu.rules import find_rule
from wavec.emu.waits import State
from wavec.emu.waves import Step
from wavec.errors import Error
from wavec.isa.decoder import decode
from wavec.isa.instruction import GDS, MATRIX, NONE, TFE, TO_LDS, VCC, Instruction, Opcode
from wavec.isa.operands import short_form_kinds
from wavec.isa.table import InstructionSet, instruction_set
from wavec.isa.text import instruction_text
from wavec.objfile.loader import CodeObject, Kernel


class Operation:
    """An instruction that is ready to run."""

    __slots__ = ("follows", "next_address", "reads", "step", "touches", "variant")

    def __init__(self, step: Step, operands: Operands, variant: Callable[[int], Operation] | None = None) -> None:
        self.step = step
        self.next_address = operands.next_address
        self.reads = operands.reads
        self.touches = operands.reads | operands.writes
        self.follows = operands.follows
        self.variant = variant  # if M0 decides its registers: what to run instead, by the value of M0


class Operations(dict[int, Operation]):
    """By address."""

    def __init__(self, program: Program, indexing_is_on: bool) -> None:
        super().__init__()
        self._program = weakref.proxy(program)  # so that a program that is dropped need not wait for the collector
        self._indexing_is_on = indexing_is_on

    def __missing__(self, address: int) -> Operation:
        self[address] = self._program.build(address, self._indexing_is_on)
        return self[address]


def _register_counts(kernel: Kernel) -> RegisterCounts:
    descriptor, target = kernel.descriptor, kernel.target
    sgprs = min(descriptor.sgprs, VCC)
    if target.has("gfx90a-insts"):
        vgprs = min(descriptor.accum_offset, descriptor.vgprs)
        return RegisterCounts(sgprs, vgprs, descriptor.vgprs - vgprs)
    return RegisterCounts(sgprs, descriptor.vgprs, descriptor.vgprs if target.has("mai-insts") else 0)


def _rule(name: str) -> Builder:
    rule = find_rule(name)
    if rule is None:
        raise UnknownInstruction("the emulator does not support this instruction")
    return rule


@cache
def _operand_kinds(op: Opcode) -> list[int]:
    return [op.dst_kinds, *(short_form_kinds(op, slot) for slot in range(len(op.src_kinds)))]


def _check_encoding(isa: InstructionSet, inst: Instruction) -> None:
    """The fields can name operands that the opcode does not take."""
    if inst.addressing & (GDS | TFE) or (inst.addressing & TO_LDS and "format" in inst.op.name):
        raise UnknownInstruction("the emulator does not support this instruction's `gds`, `tfe` or `lds`")
    for code, kinds in zip((inst.dst, inst.src0, inst.src1, inst.src2), _operand_kinds(inst.op)):
        if kinds and code != NONE and not isa.kinds[code] & kinds:
            raise UnknownInstruction("this instruction cannot take these operands")


def _nothing(operands: Operands) -> Step:
    return lambda waves: None


class Program:
    def __init__(self, code: CodeObject, kernel: Kernel) -> None:
        self.code = code
        self.kernel = kernel
        self.base = GlobalMemory().next_address(IMAGE_START)
        self.counts = _register_counts(kernel)
        self.idle = State((), {})
        self.isa = instruction_set(kernel.target)
        starts = [(self.base + segment.address, segment.size) for segment in code.segments if segment.executable]
        self._stretches = [range(start, start + size) for start, size in starts]
        self.operations = Operations(self, False)
        self.indexed_operations = Operations(self, True)

    def has_code_at(self, address: int) -> bool:
        return any(address in stretch for stretch in self._stretches) and address % 4 == 0

    def _decode(self, address: int) -> tuple[Instruction, int]:
        if not self.has_code_at(address):
            raise MemoryFault(f"the wave went to address {address:#x}, where there is no code")
        try:
            return decode(self.isa, self.code.image, address - self.base)
        except Error as error:
            raise UnknownInstruction(f"this is not an instruction of {self.kernel.target.name}") from error

    def text(self, address: int) -> str:
        try:
            return instruction_text(self.isa, self._decode(address)[0])
        except UnknownInstruction:
            offset = address - self.base
            return f".long {int.from_bytes(self.code.image[offset : offset + 4], 'little'):#010x}"
        except MemoryFault:
            return "nothing"

    def describe(self, address: int) -> str:
        return f"{address - self.base:#x} `{self.text(address)}`"

    def build(self, address: int, indexing_is_on: bool) -> Operation:
        inst, size = self._decode(address)
        _check_encoding(self.isa, inst)

        def make(inst: Instruction, rule: Builder, variant: Callable[[int], Operation] | None = None) -> Operation:
            operands = Operands(inst, address, size, self.isa, self.counts)
            return Operation(rule(operands), operands, variant)

        if relative := indexing.relative_form(inst, indexing_is_on):
            name, offsets = relative

            @cache
            def variant(m0: int) -> Operation:
                resolved = indexing.resolve(inst, offsets(m0), self.counts)
                return make(resolved, _rule(name)) if resolved else make(inst, _nothing)

            return make(inst, _nothing, variant)
        if (pair := inst.pair) and not inst.op.flags & MATRIX:
            return make(inst, lambda operands: alu.dual(operands, _rule(inst.op.name), _rule(pair.op.name), pair))
        return make(inst, _rule(inst.op.name))
