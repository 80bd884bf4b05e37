"""Short forms, reordering, dual issue, clauses and delays."""

import random

import pytest
from finishing import check, lines_of, parse_function, run_passes

from wavec.isa.instruction import EXEC, READS_DST, READS_SCC, SCC, WRITES_SCC


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("v_add_f32_e64 v0, v1, s2", "v_add_f32_e32 v0, s2, v1"),
        ("v_sub_f32_e64 v0, v1, s2", "v_subrev_f32_e32 v0, s2, v1"),
        ("v_subrev_nc_u32_e64 v0, v1, 5", "v_sub_nc_u32_e32 v0, 5, v1"),
        ("v_cmp_nle_f32_e64 vcc_lo, v1, 1.0", "v_cmp_nge_f32_e32 vcc_lo, 1.0, v1"),
        ("v_cmp_lt_u32_e64 s0, v1, 1", None),
        ("v_cmp_class_f32_e64 vcc_lo, v1, 3", None),
        ("v_lshlrev_b32_e64 v0, v1, 1", None),
        ("v_ldexp_f16_e64 v0.l, v1.l, 1", None),
        ("v_cndmask_b32_e64 v0, v1, 0, vcc_lo", None),
        ("v_add_f32_e64 v0, -v1, v2", None),
        ("v_fma_f32 v0, v1, s2, v0", "v_fmac_f32_e32 v0, s2, v1"),
        ("v_fma_f32 v0, v1, v2, 0x40490fdb", "v_fmaak_f32 v0, v1, v2, 0x40490fdb"),
        ("v_fma_f32 v0, 0x40490fdb, v1, v2", "v_fmamk_f32 v0, v1, 0x40490fdb, v2"),
        ("v_fma_f32 v0, v1, v2, v0 clamp", None),
        ("v_fma_f32 v0, v1, v2, v3", None),
        ("s_mov_b32 s0, 0xffff8000", "s_movk_i32 s0, 0x8000"),
        ("s_mov_b32 s0, 0x8000", None),
        ("s_add_i32 s0, 0x100, s0", "s_addk_i32 s0, 0x100"),
        ("s_add_i32 s0, s1, 0x100", None),
        ("s_add_u32 s0, s0, 0x100", None),
        ("s_cmp_lt_u32 0xffff, s0", "s_cmpk_gt_u32 s0, 0xffff"),
        ("s_cmp_lt_u32 s0, 0xffffff00", None),
        ("s_cmp_eq_u32 s0, 0xffffff00", "s_cmpk_eq_i32 s0, 0xff00"),
    ],
)
def test_shrink(long, short):
    assert lines_of(run_passes(parse_function("gfx1100", long), "shrink")) == [short or long]


@pytest.mark.parametrize(
    ("processor", "given", "folded"),
    [
        ("gfx1100", "v_cmp_lt_i32_e64 s2, v0, 4; s_and_b32 exec_lo, exec_lo, s2", "v_cmpx_gt_i32_e32 4, v0"),
        ("gfx1100", "v_cmp_lt_f32 vcc_lo, 0, v0; s_and_not1_b32 exec_lo, exec_lo, vcc_lo", "v_cmpx_nlt_f32_e32 0, v0"),
        (
            "gfx1100",
            "v_cmp_le_u32 vcc_lo, 0, v0; s_and_not0_saveexec_b32 s0, vcc_lo",
            "s_mov_b32 s0, exec_lo; v_cmpx_gt_u32_e32 0, v0",
        ),
        ("gfx942", "v_cmp_lt_i32 vcc, 0, v0; s_and_b64 exec, exec, vcc", "v_cmpx_lt_i32_e32 vcc, 0, v0"),
        ("gfx942", "v_cmp_lt_i32 vcc, 0, v0; s_and_b64 exec, exec, vcc; L1: flat_load_dword v0, v[0:1]", None),
        ("gfx1100", "v_cmp_lt_i32 vcc_lo, s0, v0; s_and_saveexec_b32 s0, vcc_lo", None),
        ("gfx1100", "v_cmp_lt_i32 vcc_lo, 0, v0; v_mov_b32 v0, 0; s_and_b32 exec_lo, exec_lo, vcc_lo", None),
        ("gfx1100", "v_cmp_class_f32 vcc_lo, 0, v0; s_and_not1_b32 exec_lo, exec_lo, vcc_lo", None),
        ("gfx1100", "v_cmp_lt_i32 vcc_lo, 0, v0; s_and_b32 exec_lo, exec_lo, vcc_lo; s_cbranch_scc0 L2; L2:", None),
        (
            "gfx1100",
            "L0: s_mov_b32 s0, s2; L1: v_cmp_lt_i32 s2, 0, v0; s_and_b32 exec_lo, exec_lo, s2; s_cbranch_execnz L0",
            None,
        ),
    ],
)
def test_a_compare_writes_exec_only_if_nothing_else_needs_its_mask(processor, given, folded):
    found = lines_of(run_passes(parse_function(processor, given), "exec-compares"))
    assert found == lines_of(parse_function(processor, folded or given))


def reordered(processor, text):
    return lines_of(run_passes(parse_function(processor, text), "reorder wait-states"))


def test_independent_instructions_fill_hazard_slots():
    lines = ["v_cmp_eq_u32_e32 vcc, 0, v0", "v_cndmask_b32_e32 v0, v1, v2, vcc", "s_mov_b32 s0, 0", "s_mov_b32 s1, 0"]
    assert reordered("gfx942", ";".join(lines)) == [lines[0], lines[2], lines[3], lines[1]]


def test_an_earlier_instruction_sinks_into_a_hazard_slot():
    lines = ["s_nop 0", "v_mov_b32_e32 v1, 0", "s_mov_b32 m0, s4", "buffer_load_dword v1, s[0:3], 0 offen lds"]
    assert reordered("gfx950", ";".join(lines)) == [lines[0], lines[2], lines[1], lines[3]]


def test_scalar_temporaries_leave_registers_that_the_vector_alu_reads():
    text = "v_mov_b32 v0, s1; s_abs_i32 s0, s2; s_min_u32 s0, s0, s3; s_xor_b32 s0, s0, s3; v_mov_b32 v1, s0"
    function = parse_function("gfx1201", text)
    function.sgprs, function.context.max_sgprs = 4, 106
    assert lines_of(run_passes(function, "scalar-temporaries scalar-hazards"))[1:] == [
        "s_abs_i32 s4, s2",
        "s_min_u32 s4, s4, s3",
        "s_xor_b32 s0, s4, s3",
        "s_wait_alu depctr_sa_sdst(0)",
        "v_mov_b32_e32 v1, s0",
    ]
    assert function.sgprs == 5


def test_pairs_form_across_other_instructions_and_bank_conflicts():
    assert reordered("gfx1100", "v_add_f32 v0, v4, v5; v_xor_b32 v2, v6, v7; v_sub_f32 v1, v8, v9") == [
        "v_dual_add_f32 v0, v4, v5 :: v_dual_subrev_f32 v1, v9, v8",
        "v_xor_b32_e32 v2, v6, v7",
    ]


def final_values(function):
    """Runs straight code on hashes in place of values."""
    values = {}

    def result(inst):
        name, sources = inst.op.name, [values.get(code, code) for code in (inst.src0, inst.src1, inst.src2)]
        if "subrev" in name:
            name, sources[:2] = name.replace("rev", ""), sources[1::-1]
        elif name.startswith(("v_add", "v_fmac")):
            sources[:2] = sorted(sources[:2])
        implied = {inst.dst: inst.op.flags & READS_DST, SCC: inst.op.flags & READS_SCC, "lds": name[0] == "d"}
        sources += [values.get(code, 0) for code, read in implied.items() if read]
        return hash((name, values.get(EXEC, 0) if name[0] != "s" else 0, *sources))

    for inst in [inst for inst in function.blocks[0].insts if inst.op.name != "s_nop"]:
        for half, value in [(half, result(half)) for half in (inst, inst.pair) if half]:
            values["lds" if half.dst < 0 else half.dst] = value
            if half.op.flags & WRITES_SCC:
                values[SCC] = value
            values["all"] = values.get("all", 0) + value
    return values


TEMPLATES = [
    *("v_add_f32 V, V, V", "v_sub_f32 V, V, V", "v_fmac_f32 V, V, V", "v_mov_b32 V, S", "v_and_b32 V, S, V") * 3,
    *(
        "v_rcp_f32 V, V",
        "v_readfirstlane_b32 S, V",
        "s_add_u32 S, S, S",
        "s_cselect_b32 S, S, S",
        "s_mov_b32 exec_lo, S",
    ),
    *("ds_read_b32 V, V", "ds_write_b32 V, V"),
]


@pytest.mark.parametrize("processor", ["gfx942", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("seed", range(6))
def test_reordering_keeps_every_value(processor, seed):
    rng = random.Random(seed)
    text = ";".join(rng.choices(TEMPLATES, k=300))
    if processor != "gfx942":
        text = text.replace("ds_read", "ds_load").replace("ds_write", "ds_store")
    text = "".join(f"{letter.lower()}{rng.randrange(8 + 8 * seed)}" if letter in "VS" else letter for letter in text)
    before = parse_function(processor, text)
    after = run_passes(parse_function(processor, text), "reorder wait-states")
    assert lines_of(after) != lines_of(before)
    assert final_values(after) == final_values(before)


def test_a_long_run_of_loads_gets_a_clause():
    loads = [f"global_load_b32 v{n}, v9, s[0:1] offset:{4 * n}" for n in range(5)]
    check("gfx1100", "clauses", ";".join([*loads[:2], "s_nop 0", "{s_clause 4}", *loads]))


def test_one_delay_holds_two_dependences():
    check(
        "gfx1100",
        "delays",
        "v_add_f32 v0, v0, v0; {s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(TRANS32_DEP_1)}; "
        "v_rcp_f32 v0, v0; s_mov_b32 s0, 0; v_add_f32 v0, v0, v0; v_add_f32 v1, v1, v1",
    )


@pytest.mark.parametrize(("vgprs", "frame", "released"), [(200, 0, True), (40, 0, False), (200, 16, False)])
def test_vgprs_are_released_where_they_limit_occupancy(vgprs, frame, released):
    function = parse_function("gfx1100", "global_store_b32 v0, v0, s[0:1]; s_endpgm")
    function.context.max_waves, function.vgprs, function.frame_size = 16, vgprs, frame
    assert ("s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)" in lines_of(run_passes(function))) == released
