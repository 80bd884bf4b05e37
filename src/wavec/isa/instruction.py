"""Opcodes and machine instructions, in one form for every generation.

The compiler fills an `Instruction` and the encoder packs it; the decoder and the assembler give the same form back.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32

# Operand codes. 0 to 105 are SGPRs. Tuples are named by their first register.
NONE: Final = -1  # an absent operand, or `off`
VCC: Final = 106
VCC_HI: Final = 107
TTMP0: Final = 108
M0: Final = 124  # on every generation: the encoder swaps it with NULL where the hardware does
NULL: Final = 125
EXEC: Final = 126
EXEC_HI: Final = 127
INLINE_ZERO: Final = 128  # 128 to 192 are 0 to 64; 193 to 208 are -1 to -16
SHARED_BASE: Final = 235
PRIVATE_BASE: Final = 237
INLINE_HALF: Final = 240  # 240 to 248 are 0.5, -0.5, 1, -1, 2, -2, 4, -4, 1/(2 pi)
SCC: Final = 253
LITERAL: Final = 255
VGPR0: Final = 256
AGPR0: Final = 512
FLAT_SCRATCH: Final = 768  # and 769, where the generation names it as an operand
XNACK_MASK: Final = 770  # and 771, likewise

# Kinds of operand, as bits.
TAKES_VGPR: Final = 1
TAKES_AGPR: Final = 2
TAKES_SGPR: Final = 4  # VCC, EXEC, M0 and the other named registers too
TAKES_INLINE: Final = 8
TAKES_LITERAL: Final = 16

# Formats: the family that an opcode belongs to.
PSEUDO: Final = 0  # the code generator's own; never encoded
SOP1: Final = 1
SOP2: Final = 2
SOPK: Final = 3
SOPC: Final = 4
SOPP: Final = 5
SMEM: Final = 6
VOP1: Final = 7
VOP2: Final = 8
VOPC: Final = 9
VOP3: Final = 10
VOP3P: Final = 11
DS: Final = 12
MUBUF: Final = 13
MTBUF: Final = 14
FLAT: Final = 15
GLOBAL: Final = 16
SCRATCH: Final = 17

# Forms of a vector ALU instruction, as bits.
LONG: Final = 1  # the VOP3 encoding of a VOP1, VOP2 or VOPC opcode
DPP: Final = 2
DPP8: Final = 4
SDWA: Final = 8

# Operand types: they decide how constants read and which modifiers apply.
B32: Final = 0  # 32-bit integers, and tuples that are only data
B16: Final = 1
B64: Final = 2
F16: Final = 3
F32: Final = 4
F64: Final = 5
BF16: Final = 6
PACKED_B16: Final = 7
PACKED_F16: Final = 8
PACKED_BF16: Final = 9
PACKED_F32: Final = 10
LANE_MASK: Final = 11  # one SGPR in wave32, two in wave64

# Opcode flags.
READS_SCC: Final = 1 << 0
WRITES_SCC: Final = 1 << 1
READS_VCC: Final = 1 << 2  # with no operand that says so: v_div_fmas, s_cbranch_vccz
WRITES_EXEC: Final = 1 << 3  # likewise: v_cmpx, s_and_saveexec
READS_M0: Final = 1 << 4
READS_DST: Final = 1 << 5  # v_fmac, v_writelane, s_addk, d16 loads
LOADS: Final = 1 << 6
STORES: Final = 1 << 7  # an atomic has both
BRANCH: Final = 1 << 8  # `offset` is a distance in dwords from the next instruction
TRANSCENDENTAL: Final = 1 << 9
MATRIX: Final = 1 << 10
HAS_LONG: Final = 1 << 11
HAS_DPP: Final = 1 << 12
HAS_SDWA: Final = 1 << 13
SCALAR_DST: Final = 1 << 14  # a vector instruction whose `dst` is an SGPR: compares, v_readlane
HAS_CLAMP: Final = 1 << 15
HAS_OMOD: Final = 1 << 16
SHOWS_E32: Final = 1 << 17  # the mnemonic of the short form ends in _e32
SHOWS_E64: Final = 1 << 18
TWO_ADDRESSES: Final = 1 << 19  # a DS instruction that uses `offset1`

# Cache policy bits before gfx12. From gfx12 on, `cache` is TH | SCOPE << 3.
GLC: Final = 1  # sc0 on gfx942
SLC: Final = 2  # nt
DLC: Final = 4
SC1: Final = 16

# Addressing bits.
OFFEN: Final = 1
IDXEN: Final = 2
ADDR64: Final = 4
TO_LDS: Final = 8  # a buffer load, or before gfx942 a global or scratch load, with no `dst`
GDS: Final = 16
TFE: Final = 32  # a buffer load that returns a status dword after its data

# Bits of `control` that make DPP read inactive lanes.
DPP_FETCH_INACTIVE: Final = 1 << 10
DPP8_FETCH_INACTIVE: Final = 1 << 24  # above the eight 3-bit lane numbers

# SDWA selectors.
BYTE_0: Final = 0
WORD_0: Final = 4
WORD_1: Final = 5
DWORD: Final = 6


class Opcode:
    """One operation of one instruction set, at one wave size."""

    def __init__(self, name: str, format: int) -> None:
        self.name = name  # the same on every generation for the same operation: gfx9's, where gfx9 has it
        self.mnemonic = name  # this generation's spelling
        self.format: i32 = format
        self.number = -1  # in its own format
        self.long_number = -1  # in VOP3
        self.flags: i32 = 0
        self.dst_size: i32 = 0  # in dwords; 0 if there is none
        self.dst2_size: i32 = 0
        self.dst_type: i32 = B32
        self.src_sizes: list[int] = []  # by slot, in dwords; 0 for a slot that is not used
        self.src_types: list[int] = []
        self.dst_kinds = 0  # TAKES_ bits
        self.src_kinds: list[int] = []  # of the long form, if any; a short `src0` that takes constants takes a literal
        self.neg_mask = 0  # the sources that take `neg` and, unless there is a `dst2`, `abs`
        self.op_sel_mask = 0  # the `op_sel` bits that may be set
        self.halves = 0  # as in `op_sel`: operands that are register halves, so v0 to v127 in the short form
        self.dual_number = -1  # in VOPD; from 16 up only as the second half
        self.immediate = ""  # of a scalar instruction, how `offset` is spelled: "hex", "decimal", "hwreg" ...
        self.role = 0  # the code generator's classification, kept here once it is worked out


class Instruction:
    """Operand slots by format:

    ALU: `dst`, then `dst2` for a carry out; sources in the assembly's order. VCC is spelled out in the short
        forms too: a compare's `dst`, a carry's `dst2` and `src2`, v_cndmask's `src2`. The constant of v_fmaak and
        v_fmamk is a LITERAL source, so both compute src0 * src1 + src2.
    SOPK, SOPP: the immediate is `offset`. A SOPK register that is only read is `src0`.
    SMEM: `src0` base, `src1` SGPR offset. DS: `src0` address, `src1` and `src2` data.
    FLAT, GLOBAL, SCRATCH: `src0` vector address, `src1` data, `src2` scalar address.
    MUBUF, MTBUF: `src0` vector address, `src1` data, `src2` resource, `src3` scalar offset.
    An atomic that returns nothing has no `dst`. Memory offsets are in bytes, but those of two-address DS
    instructions count elements.

    An ALU opcode lists only the sources that it has; a memory opcode lists all four slots. From gfx10 on v_cmpx
    has no `dst`. `src3` of a buffer instruction may be NONE for zero. A returning buffer atomic has `dst` equal to
    `src1`. A scalar store's data is `src2`. s_setreg_imm32_b32 has a LITERAL `src0`. The message of s_sendmsg_rtn
    and the mode of s_set_gpr_idx_on are `offset`. The literal of an F64 operand is its high half.
    A packed instruction reads its high halves only if `op_sel_hi` says so: 7 is the plain case. The sources of
    v_fma_mix are typed F16 but are F32 where `op_sel_hi` is clear; `neg` and `abs` keep their plain meaning there.
    `op_sel` holds the hardware's bits where they mean something else: FI and BOUND_CTRL of v_permlane16, the
    byte selectors of fp8 conversions. An opcode's own fields in `control`: `matrix_control` for MFMA, the truth
    table of v_bitop3, the format of MTBUF, the length of s_prefetch. The `pair` of a scaled MFMA is its
    v_mfma_ld_scale_b32. The swap instructions write `src0` too.
    """

    def __init__(self, op: Opcode) -> None:
        self.op = op
        self.form: i32 = 0
        self.dst: i32 = NONE
        self.dst2: i32 = NONE
        self.src0: i32 = NONE
        self.src1: i32 = NONE
        self.src2: i32 = NONE
        self.src3: i32 = NONE
        self.literal = 0  # unsigned, 32 bits
        self.offset = 0
        self.offset1 = 0
        self.neg = 0  # a bit per source; neg_lo of a packed instruction
        self.abs = 0  # a bit per source; neg_hi of a packed instruction
        self.op_sel = 0  # a bit per source, and bit 3 for `dst`: the high half, written v0.h from gfx11 on
        self.op_sel_hi = 0
        self.clamp = False
        self.omod = 0
        self.cache = 0
        self.addressing: i32 = 0
        self.control = 0  # by form: `dpp_control`, `sdwa_control`, DPP8 lanes, or an opcode's own fields
        self.pair: Instruction | None = None  # the second half of a dual-issue instruction

    def copy(self) -> Instruction:
        """`copy.copy` cannot make objects of a compiled class."""
        new = Instruction(self.op)
        new.form, new.dst, new.dst2 = self.form, self.dst, self.dst2
        new.src0, new.src1, new.src2, new.src3 = self.src0, self.src1, self.src2, self.src3
        new.literal, new.offset, new.offset1 = self.literal, self.offset, self.offset1
        new.neg, new.abs, new.op_sel, new.op_sel_hi = self.neg, self.abs, self.op_sel, self.op_sel_hi
        new.clamp, new.omod, new.cache, new.addressing = self.clamp, self.omod, self.cache, self.addressing
        new.control, new.pair = self.control, self.pair
        return new


def dpp_control(pattern: int, row_mask: int, bank_mask: int, bound_control: bool) -> int:
    """Bits 8 to 31 of the DPP word, without the source modifiers."""
    return pattern | (1 << 11 if bound_control else 0) | bank_mask << 16 | row_mask << 20


def sdwa_control(dst_sel: int, dst_unused: int, src0_sel: int, src1_sel: int, sign_extend: int) -> int:
    """`sign_extend` has a bit per source."""
    return dst_sel | dst_unused << 3 | src0_sel << 5 | src1_sel << 8 | sign_extend << 11


def matrix_control(cbsz: int, abid: int, blgp: int) -> int:
    """For the f8f6f4 opcodes `cbsz` and `blgp` are the formats of A and B; for f64 on gfx942 `blgp` negates."""
    return cbsz | abid << 3 | blgp << 7
