"""Turns an instruction's operand codes into functions that read and write them.

Every register that a step touches passes through here once, when the step is built. That is where it is checked
against the descriptor's counts and noted for the check of waits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wavec.emu.arrays import Array, join, split
from wavec.emu.faults import RegisterFault, UnknownInstruction
from wavec.emu.memory import PRIVATE_APERTURE, SHARED_APERTURE
from wavec.emu.waves import FLAT_SCRATCH_ROW, SCALAR_ROWS, Reader, Step, Waves, Writer, mask_of
from wavec.isa.constants import inline_bits
from wavec.isa.instruction import (
    AGPR0,
    B32,
    B64,
    EXEC,
    EXEC_HI,
    F64,
    FLAT_SCRATCH,
    INLINE_HALF,
    INLINE_ZERO,
    LITERAL,
    NONE,
    NULL,
    PRIVATE_BASE,
    SCC,
    SHARED_BASE,
    VCC,
    VGPR0,
    XNACK_MASK,
    Instruction,
)
from wavec.isa.table import InstructionSet

VCC_ZERO, EXEC_ZERO = 251, 252
LOW_HALF, HIGH_HALF, BOTH_HALVES = 1, 2, 3
_APERTURES = {
    SHARED_BASE: SHARED_APERTURE << 32,
    SHARED_BASE + 1: SHARED_APERTURE << 32 | 0xFFFFFFFF,
    PRIVATE_BASE: PRIVATE_APERTURE << 32,
    PRIVATE_BASE + 1: PRIVATE_APERTURE << 32 | 0xFFFFFFFF,
}


@dataclass(frozen=True)
class RegisterCounts:
    sgprs: int
    vgprs: int
    agprs: int


def is_vector(code: int) -> bool:
    return VGPR0 <= code < FLAT_SCRATCH


@lru_cache(maxsize=1024)
def constant(value: int, dtype: type[np.integer] = np.uint32) -> Reader:
    array = np.array([[value]], dtype)
    return lambda waves: array


class Operands:
    """One instruction, at its place in the address space, while its step is being built."""

    def __init__(self, inst: Instruction, address: int, size: int, isa: InstructionSet, counts: RegisterCounts) -> None:
        self.inst = inst
        self.address = address
        self.next_address = address + size
        self.isa = isa
        self.target = isa.target
        self.counts = counts
        self.reads = 0  # a bit for each 16-bit half of a register
        self.writes = 0
        self.follows = ""  # a counter whose earlier requests are sure to write their results before this one does

    def sources(self) -> list[int]:
        return [self.inst.src0, self.inst.src1, self.inst.src2, self.inst.src3]

    def _row(self, code: int, count: int, halves: int, writes: bool) -> int:
        """Where the registers start, in `Waves.vectors` or `Waves.scalars`."""
        if code >= FLAT_SCRATCH and code + count > XNACK_MASK:
            raise UnknownInstruction("the emulator has no XNACK_MASK register")
        if code >= FLAT_SCRATCH:
            row = FLAT_SCRATCH_ROW + code - FLAT_SCRATCH
        elif code >= AGPR0:
            row = self.counts.vgprs + self._checked("a", code - AGPR0, count, self.counts.agprs)
        elif code >= VGPR0:
            row = self._checked("v", code - VGPR0, count, self.counts.vgprs)
        elif 0 <= code < VCC:
            row = self._checked("s", code, count, self.counts.sgprs)
        elif VCC <= code <= INLINE_ZERO - count:
            row = code
        else:
            raise UnknownInstruction(f"operand {code} is not a register that the emulator has")
        bits = (4**count - 1) // 3 * halves << 2 * (row + SCALAR_ROWS * is_vector(code))
        if writes:
            self.writes |= bits
        else:
            self.reads |= bits
        return row

    @staticmethod
    def _checked(bank: str, first: int, count: int, limit: int) -> int:
        if first + count > limit:
            raise RegisterFault(
                f"{bank}{first + count - 1} is beyond the {limit} {bank.upper()}GPRs of the kernel descriptor"
            )
        return first

    def _constant(self, code: int, operand_type: int) -> int | None:
        if code == LITERAL:
            return self.inst.literal << 32 if operand_type == F64 else self.inst.literal
        if code in (NONE, NULL):
            return 0
        if INLINE_ZERO <= code <= INLINE_ZERO + 80 or INLINE_HALF <= code <= INLINE_HALF + 8:
            return inline_bits(self.isa, code, operand_type)
        return _APERTURES.get(code)

    def dword(self, code: int, operand_type: int = B32, halves: int = BOTH_HALVES) -> Reader:
        value = self._constant(code, operand_type)
        if value is not None:
            return constant(value & 0xFFFFFFFF)
        if code == SCC:
            return lambda waves: waves.scc[waves.rows].astype(np.uint32)
        if code in (VCC_ZERO, EXEC_ZERO):
            mask = self.mask_bits(VCC if code == VCC_ZERO else EXEC)
            return lambda waves: (mask(waves) == 0).astype(np.uint32)
        row = self._row(code, 1, halves, False)
        if is_vector(code):
            return lambda waves: waves.vectors[row, waves.rows]
        return lambda waves: waves.scalars[row, waves.rows]

    def qword(self, code: int, operand_type: int = B64, signed: bool = False) -> Reader:
        value = self._constant(code, operand_type)
        if value is not None:
            if signed and code == LITERAL and value >> 31:
                value -= 1 << 32
            return constant(value % 2**64, np.uint64)
        if code in (SCC, VCC_ZERO, EXEC_ZERO):
            flag = self.dword(code)
            return lambda waves: flag(waves).astype(np.uint64)
        low, high = self.dword(code), self.dword(code + 1)
        return lambda waves: join(low(waves), high(waves))

    def dwords(self, code: int, count: int, operand_type: int = B32) -> Reader:
        """Consecutive registers, stacked along a first axis. A constant is repeated."""
        value = self._constant(code, operand_type)
        if value is not None:
            parts = [value & 0xFFFFFFFF, value >> 32 & 0xFFFFFFFF if operand_type == F64 else value & 0xFFFFFFFF]
            stack = np.resize(np.array(parts, np.uint32), (count, 1, 1))
            return lambda waves: stack
        row = self._row(code, count, BOTH_HALVES, False)
        rows = slice(row, row + count)
        if is_vector(code):
            return lambda waves: waves.vectors[rows, waves.rows]
        return lambda waves: waves.scalars[rows, waves.rows]

    def mask_bits(self, code: int) -> Reader:
        """A lane mask, as one integer for each wave."""
        return self.dword(code) if self.target.wave == 32 else self.qword(code)

    def lane_mask(self, code: int) -> Reader:
        """A lane mask, as a boolean for each lane."""
        value = self._constant(code, B64)
        if value is not None:
            lanes = np.array([[value >> lane & 1 for lane in range(self.target.wave)]], bool)
            return lambda waves: lanes
        row = self._row(code, self.target.wave // 32, BOTH_HALVES, False)
        return lambda waves: waves.lane_mask(row)

    def set_dwords(self, code: int, count: int = 1, halves: int = BOTH_HALVES) -> Writer:
        """Writes one dword, or a stack of them. Vector registers change in the active lanes only."""
        if code in (NONE, NULL):
            return lambda waves, value: None
        row = self._row(code, count, halves, True)
        rows = row if count == 1 else slice(row, row + count)
        if is_vector(code):
            return lambda waves, value: waves.write_vector(rows, value)
        changes_exec = code <= EXEC_HI and code + count > EXEC

        def write(waves: Waves, value: Array) -> None:
            waves.scalars[rows, waves.rows] = value
            if changes_exec:
                waves.exec_changed()

        return write

    def set_every_lane(self, code: int, count: int = 1) -> Writer:
        """Writes vector registers, whatever EXEC is."""
        row = self._row(code, count, BOTH_HALVES, True)

        def write(waves: Waves, value: Array) -> None:
            waves.vectors[row : row + count, waves.rows] = value

        return write

    def set_qword(self, code: int) -> Writer:
        if code in (NONE, NULL):
            return self.set_dwords(code)
        set_low, set_high = self.set_dwords(code), self.set_dwords(code + 1)

        def write(waves: Waves, value: Array) -> None:
            low, high = split(value)
            set_low(waves, low)
            set_high(waves, high)

        return write

    def set_field(self, code: int, shift: int, width: int) -> Writer:
        """Writes some bits of a register and keeps the others."""
        field = (1 << width) - 1 << shift
        kept = np.uint32(0xFFFFFFFF ^ field)
        old = self.dword(code, halves=0)
        store = self.set_dwords(code, halves=HIGH_HALF if shift >= 16 else LOW_HALF)
        return lambda waves, value: store(waves, old(waves) & kept | value.astype(np.uint32) << shift & field)

    def set_lane_mask(self, code: int) -> Writer:
        """Inactive lanes get 0."""
        store = self.set_dwords(code, self.target.wave // 32)
        if self.target.wave == 32:
            return lambda waves, value: store(waves, mask_of(value & waves.active))
        return lambda waves, value: store(waves, mask_of(value & waves.active).T[..., None])


Builder = Callable[[Operands], Step]


def register_name(bits: int, counts: RegisterCounts) -> str:
    """The first register in a set of halves."""
    row = (bits & -bits).bit_length() - 1 >> 1
    if row < SCALAR_ROWS:
        return f"s{row}" if row < VCC else "vcc" if row <= VCC + 1 else "a special register"
    row -= SCALAR_ROWS
    return f"v{row}" if row < counts.vgprs else f"a{row - counts.vgprs}"
