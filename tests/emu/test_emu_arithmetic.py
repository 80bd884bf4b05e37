"""Integer rules and operand modifiers, against values worked out from the ISA manuals."""

import numpy as np
import pytest
from emu_kernels import evaluate, u32

LANES = np.arange(64, dtype=np.uint32)


def bits(value, dtype=np.float32):
    return int(np.array(value, dtype).view(f"u{np.dtype(dtype).itemsize}"))


def halves(low, high):
    return bits(low, np.float16) | bits(high, np.float16) << 16


# fmt: off
VECTOR = [
    ("gfx942", "v_add_u32 v40, v10, v20 clamp", (-2, 5), -1),
    ("gfx942", "v_sub_i32 v40, v10, v20 clamp", (-(2**31), 1), -(2**31)),
    ("gfx942", "v_sub_co_u32 v40, vcc, v10, v20 clamp", (3, 5), 0),
    ("gfx942", "v_mad_i32_i24 v40, v10, v20, v30", (0x12FFFFFE, 3, 1), -5),
    ("gfx942", "v_mul_hi_i32 v40, v10, v20", (-2, 2**30), -1),
    ("gfx942", "v_bfe_i32 v40, v10, v20, v30", (0xF00, 8, 4), -1),
    ("gfx942", "v_bfe_u32 v40, v10, v20, v30", (-1, 28, 8), 15),
    ("gfx942", "v_bfe_i32 v40, v10, v20, v30", (-1, 4, 32), 0),
    ("gfx942", "v_alignbit_b32 v40, v10, v20, v30", (0x11, 0x22000000, 56), 0x1122),
    ("gfx942", "v_alignbit_b32 v40, v10, v20, v30", (1, 2, 32), 2),
    ("gfx942", "v_perm_b32 v40, v10, v20, v30", (0x80776655, 0x44332211, 0x0B0C0400), 0xFF005511),
    ("gfx942", "v_ffbh_u32 v40, v10", (0,), -1),
    ("gfx942", "v_ffbh_i32 v40, v10", (0xFFFF3333,), 16),
    ("gfx942", "v_ffbl_b32 v40, v10", (0x500,), 8),
    ("gfx942", "v_med3_i32 v40, v10, v20, v30", (5, -9, 2), 2),
    ("gfx942", "v_msad_u8 v40, v10, v20, v30", (0x01020304, 0x05000001, 10), 17),
    ("gfx942", "v_lerp_u8 v40, v10, v20, v30", (0xFF01, 0xFF02, 1), 0xFF02),
    ("gfx942", "v_dot4_i32_i8 v40, v10, v20, v30", (0x01FF0280, 0x02030401, 100), -21),
    ("gfx1100", "v_dot4_i32_iu8 v40, v10, v20, v30 neg_lo:[1,0,0]", (0xFF, 0xFF, 0), -255),
    ("gfx1100", "v_dot2_f32_f16 v40, v10, v20, v30", (halves(1, 2), halves(3, 4), bits(0.5)), bits(11.5)),
    ("gfx950", "v_bitop3_b32 v40, v10, v20, v30 bitop3:0xca", (0xF0, 0xCC, 0xAA), 0xCA),
    ("gfx942", "v_cvt_u32_f32 v40, v10", (bits(-3.5),), 0),
    ("gfx942", "v_cvt_i32_f32 v40, v10", (bits(3e9),), 2**31 - 1),
    ("gfx942", "v_cvt_i32_f32 v40, v10", (bits(np.nan),), 0),
    ("gfx942", "v_cvt_pkrtz_f16_f32 v40, v10, v20", (bits(1e9), bits(-1.0009)), halves(65504, -1)),
    ("gfx942", "v_cvt_pk_u8_f32 v40, v10, v20, v30", (bits(300), 1, 0x11223344), 0x1122FF44),
    ("gfx942", "v_mul_f32 v40, -|v10|, v20", (bits(-3), bits(2)), bits(-6)),
    ("gfx942", "v_add_f32 v40, v10, v20 clamp", (bits(np.nan), 0), 0),
    ("gfx1100", "v_add_f32 v40, v10, v20 div:2", (bits(1), bits(2)), bits(1.5)),
    ("gfx942", "v_min_f32 v40, v10, v20", (0, bits(-0.0)), bits(-0.0)),
    ("gfx942", "v_max_f32 v40, v10, v20", (0x7FC00000, bits(2)), bits(2)),
    ("gfx942", "v_max_f32 v40, v10, v20", (0x7F800001, bits(2)), 0x7FC00001),
    ("gfx1201", "v_max_num_f32 v40, v10, v20", (0x7F800001, bits(2)), bits(2)),
    ("gfx1201", "v_maximum_f32 v40, v10, v20", (bits(2), 0x7FC00000), 0x7FC00000),
    ("gfx942", "v_fract_f32 v40, v10", (bits(-1e-20),), 0x3F7FFFFF),
    ("gfx942", "v_sin_f32 v40, v10", (bits(0.75),), bits(-1)),
    ("gfx942", "v_cos_f32 v40, v10", (bits(0.25),), 0),
    ("gfx942", "v_rcp_f32 v40, v10", (0x00400000,), bits(np.inf)),
    ("gfx900", "v_mul_legacy_f32 v40, v10, v20", (0, bits(np.inf)), 0),
    # What happens to the other half of a 16-bit result depends on the generation and the encoding.
    ("gfx900", "v_mov_b32 v40, -1\nv_add_u16 v40, v10, v20", (0x10001, 2), 3),
    ("gfx900", "v_mov_b32 v40, -1\nv_mad_u16 v40, v10, v20, v20", (1, 2), 0xFFFF0004),
    ("gfx1030", "v_mov_b32 v40, -1\nv_add_nc_u16 v40, v10, v20", (1, 2), 0xFFFF0003),
    ("gfx1100", "v_mov_b32 v40, 7\nv_add_f16 v40.h, v10.h, v20.l", (halves(9, 1), halves(2, 9)), 7 | halves(0, 3)),
    ("gfx942", "v_pk_sub_i16 v40, v10, v20 op_sel:[1,0] op_sel_hi:[0,1] clamp", (0x00058000, 0x00010002), 0x80000003),
    ("gfx942", "v_pk_mul_f16 v40, v10, 2.0 op_sel_hi:[1,0] neg_hi:[1,0]", (halves(1, 3),), halves(2, -6)),
    ("gfx942", "v_fma_mix_f32 v40, v10, v20, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", (halves(9, 2), bits(3)), bits(7)),
    ("gfx942", "v_add_u32_sdwa v40, sext(v10), v20 src0_sel:BYTE_1 src1_sel:WORD_1", (0xFE00, 0x50000), 3),
    ("gfx942", "v_mov_b32 v40, -1\nv_mov_b32_sdwa v40, v10 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE", (5,), -251),
    ("gfx942", "v_mov_b32_sdwa v40, v10 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", (0x80,), 0xFFFF8000),
    ("gfx1100", "v_mov_b32 v41, v20\nv_dual_mov_b32 v41, v10 :: v_dual_mov_b32 v40, v41", (1, 2), 2),
    # gfx942's fp8 has another bias than the others'.
    ("gfx942", "v_cvt_f32_fp8_sdwa v40, v10 src0_sel:BYTE_1", (0x4000,), bits(1)),
    ("gfx950", "v_cvt_f32_fp8_sdwa v40, v10 src0_sel:BYTE_1", (0x4000,), bits(2)),
    ("gfx1201", "v_cvt_f32_fp8_e64 v40, v10 byte_sel:1", (0x4000,), bits(2)),
    ("gfx950", "v_mov_b32 v40, 5\nv_cvt_pk_fp8_f32 v40, v10, v20 op_sel:[0,0,1]", (bits(1), bits(-2)), 0xC0380005),
    ("gfx950", "v_mov_b32 v40, 0\nv_cvt_scalef32_pk_fp4_f32 v40, v10, v20, 2.0", (bits(3), bits(-99)), 0xF3),
    ("gfx950", "v_cvt_scalef32_pk_f16_fp4 v40, v10, 4.0 op_sel:[1,0,0]", (0xF300,), halves(6, -24)),
]
SCALAR = [
    ("s_add_i32 s22, s20, s21", 2**31 - 1, 1, 2**31, 1),
    ("s_add_u32 s22, s20, s21", 2**31 - 1, 1, 2**31, 0),
    ("s_sub_u32 s22, s20, s21\ns_subb_u32 s22, s21, s21", 1, 2, -1, 1),
    ("s_absdiff_i32 s22, s20, s21", 2**31, 1, 2**31 - 1, 1),
    ("s_bfe_i32 s22, s20, s21", 0x0F00, 4 << 16 | 8, -1, 1),
    ("s_bfe_u32 s22, s20, s21", -1, 40 << 16 | 4, 2**28 - 1, 1),
    ("s_lshl2_add_u32 s22, s20, s21", 2**30, 3, 3, 1),
    ("s_min_i32 s22, s20, s21", -1, 1, -1, 1),
    ("s_wqm_b32 s22, s20", 0x102, 0, 0xF0F, 1),
    ("s_quadmask_b32 s22, s20", 0x102, 0, 5, 1),
    ("s_mov_b32 s22, s20\ns_cmpk_eq_u32 s20, 0xffff", 0xFFFF, 0, 0xFFFF, 1),
    ("s_mov_b32 s22, s20\ns_cmpk_eq_i32 s20, 0xffff", 0xFFFF, 0, 0xFFFF, 0),
    ("s_mov_b64 s[24:25], 0x80000000\ns_or_b32 s22, s25, s25", 0, 0, 0, 0),
    ("s_mov_b32 m0, 1\ns_movrels_b32 s22, s20\ns_cmp_eq_u32 0, 0", 4, 5, 5, 1),
]
# fmt: on


@pytest.mark.parametrize(("target", "text", "inputs", "expected"), VECTOR)
def test_vector_instruction(target, text, inputs, expected):
    assert hex(evaluate(text, *map(u32, inputs), target=target)[0]) == hex(expected % 2**32)


@pytest.mark.parametrize(("text", "a", "b", "expected", "scc"), SCALAR)
def test_scalar_instruction(text, a, b, expected, scc):
    body = f"s_mov_b32 s20, {a}\ns_mov_b32 s21, {b}\n{text}\n"
    body += "s_cselect_b32 s23, 1, 0\nv_mov_b32 v40, s22\nv_mov_b32 v41, s23"
    assert evaluate(body, items=2)[0].tolist() == [expected % 2**32, scc]


def test_carries_make_a_wide_sum():
    a, b = np.random.default_rng(0).integers(2**64, size=(2, 256), dtype=np.uint64)
    body = "v_add_co_u32 v40, vcc, v10, v20\nv_addc_co_u32 v41, vcc, v11, v21, vcc"
    assert (evaluate(body, a, b, result=np.uint64) == a + b).all()


def test_a_compare_clears_the_bits_of_inactive_lanes():
    body = "s_mov_b64 exec, 0xf0\nv_cmp_lt_u32 vcc, 5, v0\ns_mov_b64 exec, -1\nv_mov_b32 v40, vcc_lo"
    assert evaluate(body)[0] == 0xC0


def test_float_classes():
    values = u32(0x7F800001, 0x7FC00000, 0xFF800000, 0xBF800000, 0x80000001, 2**31, 0, 1, 0x3F800000, 0x7F800000)
    body = "v_cmp_class_f32 vcc, v10, v20\nv_cndmask_b32 v40, 0, 1, vcc"
    found = evaluate(body, values.repeat(10), np.tile(1 << LANES[:10], 10))
    assert (found.reshape(10, 10) == np.eye(10)).all()


@pytest.mark.parametrize(
    ("target", "text", "expected"),
    [
        ("gfx942", "v_mov_b32_dpp v40, v0 row_shr:2", np.where(LANES % 16 < 2, 99, LANES - 2)),
        ("gfx942", "v_mov_b32_dpp v40, v0 row_shl:1 bound_ctrl:1", np.where(LANES % 16 == 15, 0, LANES + 1)),
        ("gfx942", "v_mov_b32_dpp v40, v0 row_bcast:15 row_mask:0xa", np.where(LANES & 16, LANES // 16 * 16 - 1, 99)),
        ("gfx942", "v_mov_b32_dpp v40, v0 quad_perm:[1,0,3,2] bank_mask:0x1", np.where(LANES % 16 < 4, LANES ^ 1, 99)),
        ("gfx942", "s_mov_b64 exec, 6\nv_mov_b32_dpp v40, v0 row_shr:1", np.where(LANES == 2, 1, 99)),
        ("gfx1100", "s_mov_b64 exec, 2\nv_mov_b32_dpp v40, v0 row_shr:1 fi:1", np.where(LANES == 1, 0, 99)),
        ("gfx1100", "v_mov_b32_dpp v40, v0 dpp8:[7,6,5,4,3,2,1,0]", LANES ^ 7),
        ("gfx1100", "v_permlanex16_b32 v40, v0, -1, -1", (LANES ^ 16) | 15),
        ("gfx1100", "v_permlane64_b32 v40, v0", LANES ^ 32),
        ("gfx950", "v_mov_b32 v4, v0\nv_permlane32_swap_b32 v40, v4", np.where(LANES < 32, 99, LANES - 32)),
        ("gfx942", "ds_swizzle_b32 v40, v0 offset:swizzle(SWAP,4)", LANES ^ 4),
        ("gfx942", "ds_bpermute_b32 v40, v1, v0 offset:8", (LANES + 2) % 64),
        ("gfx1100", "ds_bpermute_b32 v40, v1, v0 offset:8", (LANES + 2) % 32 | LANES & 32),
        ("gfx942", "ds_permute_b32 v40, v1, v0 offset:8", (LANES - 2) % 64),
        ("gfx942", "s_mov_b64 exec, 0\nv_writelane_b32 v40, 5, 33", np.where(LANES == 33, 5, 99)),
        ("gfx942", "v_mbcnt_lo_u32_b32 v40, -1, 0\nv_mbcnt_hi_u32_b32 v40, -1, v40", LANES),
    ],
)
def test_lanes(target, text, expected):
    found = evaluate(f"v_mov_b32 v40, 99\n{text}\ns_mov_b64 exec, -1", target=target, wave=64)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("target", "move"),
    [
        ("gfx1100", "s_mov_b32 m0, s20\nv_movrels_b32 v40, v10"),
        ("gfx942", "s_set_gpr_idx_on s20, gpr_idx(SRC0)\nv_mov_b32 v40, v10\ns_set_gpr_idx_off"),
    ],
)
def test_each_wave_indexes_registers_by_its_own_m0(target, move):
    table = np.arange(1024, dtype=np.uint32).reshape(256, 4)
    body = f"v_readfirstlane_b32 s20, v0\ns_lshr_b32 s20, s20, 6\n{move}"
    assert (evaluate(body, table, target=target) == table[np.arange(256), np.arange(256) // 64]).all()
