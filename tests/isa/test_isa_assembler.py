"""Assembly as people write it."""

import random

import pytest
from random_instructions import isa_of, random_instruction

from wavec.errors import Error
from wavec.isa.assembler import assemble_lines, parse_instruction
from wavec.isa.text import instruction_text


@pytest.mark.parametrize(
    ("target", "written", "printed"),
    [
        ("gfx942", "V_MOV_B32\tv0,0x3f800000 ; one", "v_mov_b32_e32 v0, 1.0"),
        ("gfx942", "v_add_f32 v0, 1.5, v[1]", "v_add_f32_e32 v0, 0x3fc00000, v1"),
        ("gfx942", "v_add_f32 v0, abs(v1), -s2", "v_add_f32_e64 v0, |v1|, -s2"),
        ("gfx942", "v_mul_f32 v0, v1 -v2", "v_mul_f32_e64 v0, v1, -v2"),
        ("gfx942", "v_cndmask_b32 v0, 0, v1", "v_cndmask_b32_e32 v0, 0, v1, vcc"),
        ("gfx942", "v_rcp_f64 v[0:1], 1.5", "v_rcp_f64_e32 v[0:1], 0x3ff80000"),
        ("gfx942", "s_mov_b32 s[1 + 1], 1 + 2 | 4 << 1", "s_mov_b32 s2, 11"),
        ("gfx942", "s_waitcnt vmcnt(1) & lgkmcnt(0)", "s_waitcnt vmcnt(1) lgkmcnt(0)"),
        ("gfx942", "s_waitcnt 0", "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"),
        ("gfx942", "s_getreg_b32 s0, hwreg(1, 0, 32)", "s_getreg_b32 s0, hwreg(HW_REG_MODE)"),
        ("gfx942", "global_load_b32 v0, v1, s[0:1] offset:-4*2", "global_load_dword v0, v1, s[0:1] offset:-8"),
        ("gfx942", "v_accvgpr_write a1, 0", "v_accvgpr_write_b32 a1, 0"),
        (
            "gfx942",
            "v_mov_b32 v0, v1 quad_perm:[1, 0, 3, 2] bound_ctrl:0",
            "v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1",
        ),
        ("gfx803", "v_add_u32 v0, vcc, v1, v2", "v_add_u32_e32 v0, vcc, v1, v2"),
        ("gfx1100", "v_add_u32 v0, v1, s2", "v_add_nc_u32_e64 v0, v1, s2"),
        ("gfx1100", "v_add_f16 v0, v1, v200", "v_add_f16_e64 v0.l, v1.l, v200.l"),
        ("gfx1201", "s_getreg_b32 s0, hwreg(HW_REG_MODE)", "s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)"),
    ],
)
def test_other_spellings(target, written, printed):
    isa = isa_of(target)
    assert instruction_text(isa, parse_instruction(isa, written)) == printed


def test_labels_become_distances():
    text = """
    again: s_add_u32 s0, s0, 1000  // eight bytes
        s_cbranch_scc1 1f
        /* skipped
           sometimes */ v_nop_e64
    1:  s_cbranch_scc0 again\r
        s_branch 1b
    """
    assert [inst.offset for inst in assemble_lines(isa_of("gfx942"), text)] == [0, 2, 0, -6, -2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v_frobnicate v0", "gfx942 has no instruction v_frobnicate"),
        ("v_mov_b32 v0", "expected 2 operands"),
        ("v_mov_b32 v0, v256", "no register v256"),
        ("v_mov_b32 v0, v[0:1]", "expected 1 registers"),
        ("v_mov_b32 v0, ünknown", "expected a register or a number"),
        ("v_mov_b32 v0, 0x100000000", "is not from"),
        ("v_mov_b32 v0, v1 offset:4", "does not take offset"),
        ("v_add_f32_e32 v0, v1, s0", "long form"),
        ("s_add_u32 s0, 100, 200", "only one literal"),
        ("s_waitcnt vmcnt(64)", "not from 0 to 63"),
        ("s_branch nowhere", "label nowhere is not defined"),
        ("a:\na:", "defined twice"),
        (".long 0", "directive .long is not supported"),
        ("s_nop " + "(" * 100_000, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_errors_that_say_what_is_wrong(text, message):
    with pytest.raises(Error, match=message):
        assemble_lines(isa_of("gfx942"), text)


@pytest.mark.parametrize("target", ["gfx700", "gfx950", "gfx1100", "gfx1201"])
def test_mistyped_lines_give_an_instruction_or_an_error(target):
    isa, rng = isa_of(target), random.Random(target)
    refused = 0
    for name in isa.names():
        line = instruction_text(isa, random_instruction(rng, isa, isa.get(name))[0])
        at = rng.randrange(min(len(name), len(line) - 1), len(line))
        try:
            assemble_lines(isa, line[:at] + rng.choice(["", *"(),:[]|-.0 x"]) + line[at + rng.choice([0, 1, 5, 99]) :])
        except Error:
            refused += 1
    assert refused > 300
