"""The instruction set of one target, read from a table in `tables/`.

A table has four parts with blank lines between them: a title; a letter for each group of processors; the shapes;
and the opcodes. A shape is `dst dst2 src0 ... | traits`, where an operand is `-` or `type:dwords:kinds` and its
dwords may be given as `wave64/wave32`. An opcode is `name letters shape FORMAT number[,long][+dual] [mnemonic]`;
they are sorted.
"""

from __future__ import annotations

import os
from typing import Final

from wavec.errors import Error
from wavec.ir.sorted_rows import SortedRows, read_text
from wavec.isa.formats import FORMAT_NAMES, flag_positions, layouts
from wavec.isa.instruction import (
    AGPR0,
    DS,
    EXEC,
    FLAT,
    FLAT_SCRATCH,
    INLINE_HALF,
    INLINE_ZERO,
    LITERAL,
    M0,
    MTBUF,
    MUBUF,
    NONE,
    NULL,
    SCC,
    SCRATCH,
    SHARED_BASE,
    SMEM,
    TAKES_AGPR,
    TAKES_INLINE,
    TAKES_LITERAL,
    TAKES_SGPR,
    TAKES_VGPR,
    TTMP0,
    VCC,
    VGPR0,
    VOP3,
    XNACK_MASK,
    Opcode,
)
from wavec.target.machine import Target

CODES: Final = XNACK_MASK + 2
FAMILIES: Final = {6: "gfx6", 7: "gfx6", 8: "gfx8", 9: "gfx8", 10: "gfx10", 11: "gfx11", 12: "gfx12"}

# In the order of the constants in `instruction.py`.
_TYPES: Final = ["b32", "b16", "b64", "f16", "f32", "f64", "bf16", "pb16", "pf16", "pbf16", "pf32", "mask"]
_KINDS: Final = "vaskl"
_FLAGS: Final = (
    "reads_scc writes_scc reads_vcc writes_exec reads_m0 reads_dst loads stores branch transcendental matrix "
    "has_long has_dpp has_sdwa scalar_dst has_clamp has_omod shows_e32 shows_e64 two_addresses"
).split()


def read_table(family: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), "tables", f"{family}.txt"))


class InstructionSet:
    def __init__(self, target: Target) -> None:
        self.target = target
        generation = self.generation = target.generation
        text = read_table(FAMILIES[generation])
        last_part = text.rfind("\n\n")
        _, groups, shapes = [part.split("\n") for part in text[:last_part].split("\n\n")]
        letters = [group[0] for group in groups if target.name in group.split()]
        if not letters:
            raise Error(f"there is no instruction table for {target.name}; `wavec targets` lists the processors")
        self._shapes = shapes
        self._rows = SortedRows(text, last_part + 2, " ", letters[0])
        self._opcodes: dict[str, Opcode] = {}
        self._by_number: dict[int, str] = {}

        # Traits of the encoding go with the opcodes that were brought in at the same time.
        self.unified_registers = self.has("v_pk_add_f32")  # even-aligned tuples, and memory data in AGPRs
        self.scoped_cache = self.has("buffer_inv")  # sc0, sc1 and nt
        self.scalar_dpp_source = self.has("s_add_f32")  # as `src1` of the long form
        self.second_rdna = self.has("global_atomic_csub")  # gfx10.3 and later
        self.constant_bus = 2 if generation >= 10 else 1  # scalar values that one vector instruction can read
        self.sgprs = 106 if generation >= 10 else 102 if generation >= 8 else 104
        self.layouts = layouts(generation)
        self.flag_positions = [
            flag_positions(generation, format, self.unified_registers, self.scoped_cache)
            for format in range(len(FORMAT_NAMES))
        ]

        # By operand code; the last entry is that of NONE.
        self.kinds = [0] * (CODES + 1)
        self.hardware_codes = list(range(AGPR0)) + list(range(VGPR0, AGPR0)) + [0] * (CODES + 1 - FLAT_SCRATCH)
        self._describe_operands()

    def _describe_operands(self) -> None:
        generation = self.generation
        self._place(0, self.sgprs, TAKES_SGPR, 0)
        self._place(VCC, 2, TAKES_SGPR, VCC)
        self._place(TTMP0, 16 if generation >= 9 else 12, TAKES_SGPR, TTMP0 if generation >= 9 else TTMP0 + 4)
        self._place(M0, 1, TAKES_SGPR, NULL if generation >= 11 else M0)
        self._place(EXEC, 2, TAKES_SGPR, EXEC)
        self._place(INLINE_ZERO, 81, TAKES_INLINE, INLINE_ZERO)
        self._place(INLINE_HALF, 9 if generation >= 8 else 8, TAKES_INLINE, INLINE_HALF)
        self._place(SCC - 2, 3, TAKES_SGPR, SCC - 2)
        self._place(LITERAL, 1, TAKES_LITERAL, LITERAL)
        self._place(VGPR0, 256, TAKES_VGPR, VGPR0)
        if self.has("v_accvgpr_read_b32"):
            self._place(AGPR0, 256, TAKES_AGPR, VGPR0)
        if generation >= 9:
            self._place(SHARED_BASE, 4, TAKES_SGPR, SHARED_BASE)
        if generation >= 10:
            self._place(NULL, 1, TAKES_SGPR, M0 if generation >= 11 else NULL)
        elif generation >= 7:
            self._place(FLAT_SCRATCH, 2, TAKES_SGPR, self.sgprs)
        if generation == 8 or generation == 9:
            self._place(XNACK_MASK, 2, TAKES_SGPR, self.sgprs + 2)
        # The inverse, for scalar codes.
        self.operand_codes = [NONE] * VGPR0
        for code in list(range(VGPR0)) + list(range(FLAT_SCRATCH, CODES)):
            if self.kinds[code]:
                self.operand_codes[self.hardware_codes[code]] = code

    def _place(self, code: int, count: int, kind: int, hardware_code: int) -> None:
        for at in range(count):
            self.kinds[code + at] = kind
            self.hardware_codes[code + at] = hardware_code + at

    def has(self, name: str) -> bool:
        return self._rows.get(name) != ""

    def get(self, name: str) -> Opcode:
        op = self.find(name)
        if op is None:
            raise Error(f"{self.target.name} has no {name} instruction; choose a processor that has it")
        return op

    def find(self, name: str) -> Opcode | None:
        op = self._opcodes.get(name)
        if op is None and self.has(name):
            # Opcodes are compared by identity, so two threads must agree on one.
            return self._opcodes.setdefault(name, self._make(name))
        return op

    def names(self) -> list[str]:
        return self._rows.names()

    def numbered(self, format: int, number: int) -> Opcode | None:
        """VOP3 numbers find long forms too, and the format PSEUDO stands for VOPD."""
        if not self._by_number:
            found: dict[int, str] = {}
            for op in map(self.get, self.names()):
                found[op.number << 5 | int(op.format)] = op.name
                found[op.long_number << 5 | VOP3] = op.name
                found[op.dual_number << 5] = op.name
            self._by_number = found
        return self.find(self._by_number.get(number << 5 | format, ""))

    def _make(self, name: str) -> Opcode:
        fields = self._rows.get(name).split()[2:]
        op = Opcode(name, FORMAT_NAMES.index(fields[1]))
        numbers, _, dual = fields[2].partition("+")
        number, _, long_number = numbers.partition(",")
        op.number = int(number)
        op.long_number = op.number if op.format == VOP3 else int(long_number or "-1")
        op.dual_number = int(dual or "-1")
        if len(fields) > 3:
            op.mnemonic = fields[3]
        operands, _, traits = self._shapes[int(fields[0])].partition("|")
        words = operands.split()
        if op.format == SMEM or op.format >= DS:
            words += ["-"] * (6 - len(words))
        for slot, word in enumerate(words):
            self._add_operand(op, slot, word)
        for trait in traits.split():
            key, _, value = trait.partition("=")
            if key == "immediate":
                op.immediate = value
            elif key == "neg":
                op.neg_mask = int(value)
            elif key == "op_sel":
                op.op_sel_mask = int(value)
            elif key == "halves":
                op.halves = int(value)
            else:
                op.flags |= 1 << _FLAGS.index(key)
        return op

    def _add_operand(self, op: Opcode, slot: int, word: str) -> None:
        type_name, sizes, letters = ("b32:0:" if word == "-" else word).split(":")
        size = int(sizes.split("/")[-1 if self.target.wave == 32 else 0])
        kinds = sum([1 << _KINDS.index(letter) for letter in letters])
        if slot == 0:
            op.dst_size, op.dst_type, op.dst_kinds = size, _TYPES.index(type_name), kinds
        elif slot == 1:
            op.dst2_size = size
        else:
            op.src_sizes.append(size)
            op.src_types.append(_TYPES.index(type_name))
            op.src_kinds.append(kinds)


_loaded: Final[dict[tuple[str, int, frozenset[str]], InstructionSet]] = {}


def instruction_set(target: Target) -> InstructionSet:
    key = (target.name, target.wave, target.features)
    return _loaded.get(key) or _loaded.setdefault(key, InstructionSet(target))


def offset_field(isa: InstructionSet, format: int) -> tuple[int, int]:
    """The least and greatest offset that a memory format can encode, in bytes."""
    generation = isa.generation
    if format == SMEM:
        if generation <= 7:
            return 0, 1020 if generation == 6 else 0x7FFFFFFC
        if generation < 12:
            return 0 if generation == 8 else -0x100000, 0xFFFFF
    elif format == MUBUF or format == MTBUF:
        return 0, 0x7FFFFF if generation == 12 else 4095
    elif format < FLAT:
        return 0, 0xFFFF
    if generation == 12:
        return -0x800000, 0x7FFFFF
    if generation <= 8:
        return 0, 0
    limit = 2048 if generation == 10 else 4096
    return 0 if format == FLAT else -limit, limit - 1


def offset_range(isa: InstructionSet, format: int) -> tuple[int, int]:
    """The least and greatest offset that is safe to use, in bytes. Before gfx8 an SMEM offset is whole dwords."""
    least, greatest = offset_field(isa, format)
    if format == FLAT and isa.generation == 10 and not isa.second_rdna:
        return 0, 0  # gfx10.1 ignores the offset when the address is a global one
    # A scalar load's offsets must not add up to less than zero, and gfx9 and gfx10 fault on negative scratch offsets.
    return 0 if format == SMEM or format == SCRATCH else least, greatest
