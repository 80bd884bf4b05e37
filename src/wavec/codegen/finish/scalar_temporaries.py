"""Moves values that only the scalar ALU sees into spare SGPRs.

On gfx12 a new value needs a wait in any SGPR pair that the vector ALU has ever read, whoever reads it next.
Every wave has all SGPRs there, so spare ones cost nothing.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish import roles as r
from wavec.codegen.finish.registers import end, first, rest
from wavec.codegen.finish.roles import describe
from wavec.codegen.machine import Inst, MachineBlock, MachineFunction
from wavec.isa.instruction import READS_DST, VCC

_SPARE: Final = 12


class _Temporary:
    def __init__(self, maker: Inst, start: int) -> None:
        self.code = maker.dst
        self.size = maker.op.dst_size
        self.maker = maker
        self.users: list[Inst] = []
        self.start = start
        self.last_use = start
        self.remaining = self.size  # dwords that have not been overwritten
        self.movable = True


class _Renamer:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.mask_size = function.context.target.wave // 32
        self.first_spare = function.sgprs + 1 & ~1
        self.busy_until = [0] * max(0, min(_SPARE, function.context.max_sgprs - self.first_spare) & ~1)
        self.position = 0
        self.exposed: i64 = 0  # a bit for each pair that the vector ALU reads
        for block in function.blocks:
            for inst in block.insts:
                if inst.role & r.VALU and inst.role & r.READS_SCALAR:
                    ranges = inst.reads
                    while ranges:
                        if first(ranges) < VCC:
                            self.exposed |= 1 << (first(ranges) >> 1)
                        ranges = rest(ranges)

    def run(self, block: MachineBlock) -> None:
        """Only a value that the block itself overwrites is known to be dead."""
        held: dict[int, _Temporary] = {}
        for inst in block.insts:
            self.position += 1
            if inst.role & r.LEAVES or inst.pair is not None:
                held.clear()
            if held and inst.role & r.READS_SCALAR:
                self._read(inst, held)
            if inst.role & (r.SALU | r.SMEM | r.VALU_WRITES_SCALAR):
                self._write(inst, held)

    def _read(self, inst: Inst, held: dict[int, _Temporary]) -> None:
        ranges = inst.reads
        while ranges:
            for code in range(first(ranges), end(ranges)):
                value = held.get(code)
                if value is not None:
                    whole = first(ranges) == value.code and end(ranges) == value.code + value.size
                    if not whole or value.remaining < value.size or not _is_plain_scalar(inst):
                        value.movable = False
                    value.users.append(inst)
                    value.last_use = self.position
            ranges = rest(ranges)

    def _write(self, inst: Inst, held: dict[int, _Temporary]) -> None:
        made = None
        if 0 <= inst.dst < VCC and self.exposed >> (int(inst.dst) >> 1) & 1 and _is_plain_scalar(inst):
            made = _Temporary(inst, self.position)
        ranges = inst.writes
        while ranges:
            for code in range(first(ranges), end(ranges)):
                old = held.pop(code, None)
                if old is not None:
                    old.remaining -= 1
                    if old.movable and not old.remaining:
                        self._move(old)
            ranges = rest(ranges)
        if made is not None:
            for own in range(made.code, made.code + made.size):
                held[own] = made

    def _move(self, value: _Temporary) -> None:
        for at in range(0, len(self.busy_until), value.size):
            if max(self.busy_until[at], self.busy_until[at + value.size - 1]) <= value.start:
                self.busy_until[at] = self.busy_until[at + value.size - 1] = value.last_use
                code = value.maker.dst = self.first_spare + at
                describe(value.maker, self.mask_size)
                for user in value.users:
                    user.src0 = code if user.src0 == value.code else user.src0
                    user.src1 = code if user.src1 == value.code else user.src1
                    user.src2 = code if user.src2 == value.code else user.src2
                    describe(user, self.mask_size)
                self.function.sgprs = max(self.function.sgprs, code + value.size)
                return


def _is_plain_scalar(inst: Inst) -> bool:
    return inst.role & (r.SALU | r.PC_RELATIVE | r.LEAVES | r.MESSAGE) == r.SALU and not inst.op.flags & READS_DST


def move_scalar_temporaries(function: MachineFunction) -> None:
    """Only in kernels: a function that is called would have to save the spare registers."""
    context = function.context
    if context.target.generation < 12 or context.entry is None or context.options.opt_level == 0:
        return
    renamer = _Renamer(function)
    if renamer.busy_until and not function.roles & r.INDEXED:
        for block in function.blocks:
            renamer.run(block)
