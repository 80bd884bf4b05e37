"""How an instruction's first bits tell its format and opcode number, on each generation."""

from __future__ import annotations

from typing import Final

from wavec.isa.instruction import (
    DS,
    FLAT,
    GLOBAL,
    MTBUF,
    MUBUF,
    PSEUDO,
    SCRATCH,
    SMEM,
    SOP1,
    SOP2,
    SOPC,
    SOPK,
    SOPP,
    VOP1,
    VOP2,
    VOP3,
    VOP3P,
    VOPC,
)

FORMAT_NAMES: Final = (
    "PSEUDO SOP1 SOP2 SOPK SOPC SOPP SMEM VOP1 VOP2 VOPC VOP3 VOP3P DS MUBUF MTBUF FLAT GLOBAL SCRATCH"
).split()
VOPD_PREFIX: Final = 0xC8000000

# Values of a short `src0` that announce a second word.
DPP8_MARK: Final = 233  # one more to fetch inactive lanes
SDWA_MARK: Final = 249
DPP_MARK: Final = 250


class Layout:
    """A format's fixed bits and its opcode field, all in the first word."""

    def __init__(self, prefix: int, mask: int, shift: int, width: int) -> None:
        self.prefix = prefix
        self.mask = mask
        self.shift = shift
        self.width = width


def layouts(generation: int) -> list[Layout]:
    """By format. One that the generation lacks matches no word."""
    found = [Layout(1, 0, 0, 0)] * len(FORMAT_NAMES)
    six_bits = 0xFC000000
    gcn3 = generation == 8 or generation == 9
    found[SOP1] = Layout(0xBE800000, 0xFF800000, 8, 8)
    found[SOP2] = Layout(0x80000000, 0xC0000000, 23, 7)
    found[SOPK] = Layout(0xB0000000, 0xF0000000, 23, 5)
    found[SOPC] = Layout(0xBF000000, 0xFF800000, 16, 7)
    found[SOPP] = Layout(0xBF800000, 0xFF800000, 16, 7)
    found[VOP1] = Layout(0x7E000000, 0xFE000000, 9, 8)
    found[VOP2] = Layout(0, 0x80000000, 25, 6)
    found[VOPC] = Layout(0x7C000000, 0xFE000000, 17, 8)
    found[DS] = Layout(0xD8000000, six_bits, 17 if gcn3 else 18, 8)
    if generation <= 7:
        found[SMEM] = Layout(0xC0000000, 0xF8000000, 22, 5)
        found[VOP3] = Layout(0xD0000000, six_bits, 17, 9)
    elif gcn3:
        found[SMEM] = Layout(0xC0000000, six_bits, 18, 8)
        found[VOP3] = Layout(0xD0000000, six_bits, 16, 10)
        found[VOP3P] = Layout(0xD3800000, 0xFF800000, 16, 7)
    else:
        found[SMEM] = Layout(0xF4000000, six_bits, 13, 6) if generation == 12 else Layout(0xF4000000, six_bits, 18, 8)
        found[VOP3] = Layout(0xD4000000, six_bits, 16, 10)
        found[VOP3P] = Layout(0xCC000000, 0xFF000000, 16, 7)
    if generation == 12:
        found[MUBUF] = Layout(0xC4000000, 0xFC200000, 14, 7)
        found[MTBUF] = Layout(0xC4200000, 0xFC200000, 14, 4)
        for segment, format in enumerate([FLAT, SCRATCH, GLOBAL]):
            found[format] = Layout(0xEC000000 | segment << 24, 0xFF000000, 14, 8)
        return found
    found[MUBUF] = Layout(0xE0000000, six_bits, 18, 8)
    # gfx10 keeps a fourth bit in the second word.
    narrow = generation <= 7 or generation == 10
    found[MTBUF] = Layout(0xE8000000, six_bits, 16, 3) if narrow else Layout(0xE8000000, six_bits, 15, 4)
    shift = 16 if generation == 11 else 14
    for segment, format in enumerate([FLAT, SCRATCH, GLOBAL]):
        found[format] = Layout(0xDC000000 | segment << shift, six_bits | 3 << shift, 18, 7)
    return found


# A format whose prefix extends another's comes first.
_MATCH_ORDER: Final = [VOP1, VOPC, VOP2, SOP1, SOPC, SOPP, SOPK, SOP2, VOP3P, VOP3, SMEM, DS, GLOBAL, MUBUF, FLAT, SCRATCH, MTBUF]  # fmt: skip  # noqa: E501


def identify(generation: int, by_format: list[Layout], first: int, second: int) -> tuple[int, int]:
    """The format and opcode number of the instruction that starts with these words; PSEUDO if there is none."""
    for format in _MATCH_ORDER:
        layout = by_format[format]
        if first & layout.mask == layout.prefix:
            number = first >> layout.shift & (1 << layout.width) - 1
            if format == MTBUF and generation == 10:
                number |= second >> 18 & 8
            return format, number
    return PSEUDO, 0


def flag_positions(generation: int, format: int, has_sc1: bool, sc1_is_scope: bool) -> list[int]:
    """Where each bit of `cache | addressing << 5` lies in the first two words of a memory instruction, or -1."""
    glc = slc = dlc = sc1 = offen = idxen = addr64 = lds = gds = tfe = -1
    gcn3 = generation == 8 or generation == 9
    buffer = format == MUBUF or format == MTBUF
    if format == DS:
        gds = 16 if gcn3 else 17
        return [-1] * 9 + [-1 if generation == 12 or has_sc1 else gds, -1]
    if generation == 12:
        if format == SMEM:
            return [23, 24, -1, 21, 22] + [-1] * 6
        return [52, 53, 54, 50, 51] + ([62, 63, -1, -1, -1, 22] if buffer else [-1] * 6)
    if generation == 11:
        glc, dlc = 14, 13
        if buffer:
            slc, tfe, offen, idxen = 12, 53, 54, 55
        elif format != SMEM:
            slc = 15
    elif format == SMEM:
        glc = 16 if generation >= 8 else -1
        dlc = 14 if generation == 10 else -1
    elif buffer:
        offen, idxen, glc = 12, 13, 14
        slc = 17 if gcn3 and format == MUBUF else 54
        dlc = 15 if generation == 10 else -1
        addr64 = 15 if generation <= 7 else -1
        lds = 16 if format == MUBUF else -1
        tfe = -1 if has_sc1 else 55
        if has_sc1:
            sc1 = 15 if format == MUBUF else 53
    else:
        glc, slc = 16, 17
        dlc = 12 if generation == 10 else -1
        sc1 = 25 if has_sc1 else -1
        lds = 13 if format != FLAT and not sc1_is_scope else -1
    return [glc, slc, dlc, -1, sc1, offen, idxen, addr64, lds, gds, tfe]
