"""Each rule on a few lines. `|` separates instructions; the one in <> is the remedy, and without it the rule fires."""

# ruff: noqa: E501

import re

import pytest
from check_samples import rules

import wavec

LOAD0, LOAD1 = "global_load_dword v0, v[8:9], off", "global_load_dword v1, v[8:9], off"
STORE = "global_store_dword v[8:9], v7, off"
USE0 = "v_mov_b32 v5, v0"
MFMA = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]"
SMALL_MFMA = "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[8:11]"
DGEMM = "v_mfma_f64_16x16x4_f64 v[8:15], v[0:1], v[2:3], v[8:15]"
WMMA = "v_wmma_f32_16x16x16_f16 v[{0}:{1}], v[{2}:{3}], v[32:39], v[{0}:{1}]"
DPP = "v_mov_b32_dpp v1, v0 row_shr:1"
READ, WRITE, FILL = "ds_read_b32 v0, v9", "ds_write_b32 v9, v1", "global_load_lds_dword v[8:9], off"
ADDRESS = (
    "s_getpc_b64 s[4:5] | s_add_u32 s4, s4, f@rel32@lo+4 | s_addc_u32 s5, s5, f@rel32@hi+12 | s_mov_b64 s[6:7], s[4:5]"
)
JUMP, RETURN = "s_swappc_b64 s[30:31], s[6:7]", "s_setpc_b64 s[30:31]"
CALL, CALLEE = f"{ADDRESS} | {JUMP}", "s_endpgm | .type f,@function | f: s_waitcnt 0"

CASES = [
    ("gfx942", "wait-for-load", f"{LOAD0} | <s_waitcnt vmcnt(0)> | {USE0}"),
    ("gfx942", "wait-for-load", f"{LOAD0} | <s_waitcnt vmcnt(0)> | v_mov_b32 v0, 0"),
    ("gfx942:xnack-", "wait-for-load", f"{LOAD0} | {LOAD1} | {STORE} | s_waitcnt vmcnt(3) | <s_waitcnt vmcnt(2)> | {USE0}"),
    ("gfx1030", "wait-for-load", f"{LOAD0} | {STORE} | s_waitcnt vmcnt(1) | <s_waitcnt vmcnt(0)> | {USE0}"),
    ("gfx942", "wait-for-load", f"{LOAD0} | s_cbranch_scc0 1f | {LOAD1} | 1: <s_waitcnt vmcnt(0)> | {USE0}"),
    ("gfx942", "wait-for-load", f"1: <s_waitcnt vmcnt(0)> | {USE0} | {LOAD0} | s_cbranch_scc0 1b"),
    ("gfx942", "wait-for-load", f"flat_load_dword v0, v[8:9] | s_waitcnt vmcnt(0) | <s_waitcnt lgkmcnt(0)> | {USE0}"),
    ("gfx942:xnack-", "wait-for-load", f"{LOAD0} | flat_store_dword v[8:9], v7 | <s_waitcnt vmcnt(0)> | {USE0}"),
    ("gfx803", "wait-for-load", f"flat_load_dword v0, v[8:9] | <s_waitcnt vmcnt(0)> | {USE0}"),
    ("gfx942", "wait-for-load", f"ds_read_b32 v0, v9 | s_load_dword s2, s[0:1], 0 | <s_waitcnt lgkmcnt(0)> | {USE0}"),
    ("gfx942", "wait-for-load", f"ds_read_b32 v0, v9 | ds_read_b32 v1, v9 | <s_waitcnt lgkmcnt(1)> | {USE0}"),
    ("gfx942", "wait-for-load", f"ds_read_b32 v0, v9 | <s_waitcnt lgkmcnt(0)> | {LOAD0}"),
    ("gfx1201", "wait-for-load", "s_load_b32 s2, s[0:1], 0 | s_load_b32 s3, s[0:1], 4 | <s_wait_kmcnt 0> | s_not_b32 s2, s2"),
    ("gfx1201", "wait-for-load", f"{LOAD0} | <s_wait_loadcnt 0> | {LOAD0}"),
    ("gfx1201", "wait-for-load", f"{LOAD0} | <s_wait_loadcnt 0> | v_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v5, v0"),
    ("gfx600", "wait-for-store-data", "buffer_store_dword v0, off, s[0:3], 0 | <s_waitcnt expcnt(0)> | v_mov_b32 v0, 0"),
    ("gfx1201", "wait-at-return", f"s_wait_idle | {LOAD0} | <s_wait_loadcnt 0> | s_setpc_b64 s[30:31]"),
    ("gfx942", "wait-for-load", f"s_waitcnt lgkmcnt(0) | <s_waitcnt vmcnt(0)> | {USE0} | s_setpc_b64 s[30:31]"),
    ("gfx942", "wait-at-return", f"s_waitcnt 0 | {STORE} | <s_waitcnt vmcnt(0)> | s_setpc_b64 s[30:31]"),
    ("gfx900", "wait-at-barrier", f"{STORE} | <s_waitcnt vmcnt(0)> | s_barrier"),
    ("gfx900", "wait-for-load", "ds_read_u16 v0, v9 | <s_waitcnt lgkmcnt(0)> | ds_read_u16_d16_hi v0, v9"),
    ("gfx900", "wait-for-load", "ds_read_u16_d16 v0, v9 | <s_waitcnt lgkmcnt(0)> | ds_read_u16_d16_hi v0, v9"),
    ("gfx942", "wait-at-fence", f"{WRITE} | <s_waitcnt lgkmcnt(0)> | s_barrier | {READ}"),
    ("gfx942", "wait-at-fence", f"1: {WRITE} | s_waitcnt lgkmcnt(0) | s_barrier | {READ} | <s_waitcnt lgkmcnt(0)> | s_barrier | s_branch 1b"),
    ("gfx1201", "wait-at-fence", f"{WRITE} | <s_wait_dscnt 0> | s_barrier_signal -1 | s_barrier_wait -1 | {READ}"),
    ("gfx942", "wait-for-lds-load", f"{FILL} | <s_waitcnt vmcnt(0)> | s_barrier | {READ} | s_waitcnt vmcnt(0)"),
    ("gfx942", "wait-for-lds-load", f"{WRITE} | {FILL} | <s_waitcnt vmcnt(0)> | {READ}"),
    ("gfx942", "wait-for-lds-load", f"{WRITE} | 1: s_waitcnt lgkmcnt(0) | {FILL} | <s_waitcnt vmcnt(0)> | s_barrier | {READ} | s_branch 1b"),
    ("gfx900", "vmem-sgpr", f"{CALL} | global_load_dword v0, v1, s[34:35] | {CALLEE} | v_readlane_b32 s34, v0, 0 | <s_nop 2> | {RETURN}"),
    ("gfx942", "matrix-result", f"{ADDRESS} | {MFMA} | <s_nop 7> | {JUMP} | {CALLEE} | v_accvgpr_read_b32 v0, a3 | {RETURN}"),
    ("gfx1010", "vmem-sgpr-overwrite", f"{CALL} | <s_waitcnt_depctr depctr_vm_vsrc(0)> | s_mov_b32 s32, 0 | {CALLEE} | buffer_store_dword v0, off, s[0:3], s32 | {RETURN}"),
    ("gfx1010", "exec-overwrite", "s_cbranch_execz 1f | 1: <s_waitcnt_depctr depctr_sa_sdst(0)> | v_cmpx_eq_u32 0, v0"),
    ("gfx700", "vmem-sgpr", "v_readfirstlane_b32 s0, v0 | <s_nop 4> | buffer_load_dword v0, off, s[0:3], 0"),
    ("gfx942", "valu-sgpr", "v_add_co_u32 v0, vcc, v0, v2 | <s_nop 1> | v_addc_co_u32 v1, vcc, v1, v3, vcc"),
    ("gfx1100", "wait-at-fence", f"{STORE} | <s_waitcnt_vscnt null, 0> | s_barrier | buffer_gl0_inv"),
    ("gfx942", "wait-at-fence", f"buffer_wbl2 sc1 | <s_waitcnt vmcnt(0)> | {STORE}"),
    ("gfx1201", "wait-at-fence", "global_atomic_add_u32 v[8:9], v0, off | <s_wait_storecnt 0> | global_inv"),
    ("gfx900", "setreg", "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0 | <s_nop 1> | s_getreg_b32 s1, hwreg(HW_REG_MODE)"),
    ("gfx700", "lane-select", "v_readfirstlane_b32 s0, v0 | <s_nop 3> | v_readlane_b32 s1, v1, s0"),
    ("gfx803", "div-fmas", "v_cmp_eq_u32 vcc, 0, v0 | s_mov_b32 s0, 0 | <s_nop 2> | v_div_fmas_f32 v0, v1, v2, v3"),
    ("gfx900", "zero-flag", "v_cmp_eq_u32 vcc, 0, v0 | <s_nop 4> | v_mov_b32 v0, src_vccz"),
    ("gfx600", "smem-sgpr", "v_readfirstlane_b32 s0, v0 | <s_nop 3> | s_load_dword s2, s[0:1], 0"),
    ("gfx900", "store-data", "global_store_dwordx4 v[8:9], v[0:3], off | <s_nop 0> | v_mov_b32 v2, 0"),
    ("gfx942", "store-data", "global_store_dwordx4 v[8:9], v[0:3], off | <s_nop 1> | v_mov_b32 v2, 0"),
    ("gfx900", "vmem-sgpr", "v_readfirstlane_b32 s0, v0 | <s_nop 4> | global_load_dword v0, v1, s[0:1]"),
    ("gfx942", "m0", "s_mov_b32 m0, 0 | <s_nop 0> | global_load_lds_dword v[0:1], off"),
    ("gfx900", "dpp", f"v_mov_b32 v0, 0 | <s_nop 1> | {DPP}"),
    ("gfx900", "dpp", f"v_cmpx_eq_u32 vcc, 0, v3 | <s_nop 4> | {DPP}"),
    ("gfx900", "dpp", f"1: <s_nop 0> | {DPP} | v_mov_b32 v0, 0 | s_cbranch_scc0 1b"),
    ("gfx942", "valu-sgpr", "v_cmp_eq_u32 vcc, 0, v0 | <s_nop 1> | v_cndmask_b32 v0, v1, v2, vcc"),
    ("gfx942", "lane-access", "v_mov_b32 v0, 0 | <s_nop 0> | v_readfirstlane_b32 s0, v0"),
    ("gfx942", "transcendental", f"v_exp_f32 v0, v1 | <s_nop 0> | {USE0}"),
    ("gfx942", "shifted-result", f"v_add_u16_sdwa v0, v1, v2 dst_sel:WORD_1 | <s_nop 0> | {USE0}"),
    ("gfx950", "permlane", "v_mov_b32 v0, 0 | <s_nop 1> | v_permlane32_swap_b32 v0, v1"),
    ("gfx942", "matrix-input", f"v_mov_b32 v0, 0 | <s_nop 1> | {MFMA}"),
    ("gfx908", "matrix-result", f"{MFMA} | s_nop 15 | <s_nop 1> | v_accvgpr_read_b32 v0, a3"),
    ("gfx90a", "matrix-result", f"{MFMA} | s_nop 15 | <s_nop 2> | v_accvgpr_read_b32 v0, a3"),
    ("gfx942", "matrix-result", f"{MFMA} | {MFMA} | s_nop 7 | <s_nop 2> | v_accvgpr_read_b32 v0, a3"),
    ("gfx950", "matrix-result", f"{MFMA} | s_nop 7 | <s_nop 3> | ds_write_b32 v0, a3"),
    ("gfx942", "matrix-result", f"{MFMA} | s_nop 7 | <s_nop 0> | v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]"),
    ("gfx90a", "matrix-result", f"{DGEMM} | s_nop 15 | <s_nop 1> | ds_write_b32 v0, v8"),
    ("gfx942", "matrix-accumulator", f"{SMALL_MFMA} | <s_nop 2> | v_mov_b32 v8, 0"),
    ("gfx90a", "dot-result", f"v_dot2_f32_f16 v0, v1, v2, v0 | v_dot2_f32_f16 v0, v1, v2, v0 | <s_nop 2> | {USE0}"),
    ("gfx942", "replay", "s_load_dword s4, s[0:1], 0 | <s_nop 0> | s_load_dword s0, s[2:3], 0"),
    ("gfx942", "replay", "s_load_dword s4, s[0:1], 0 | <s_nop 0> | s_load_dword s2, s[2:3], 0"),
    ("gfx900", "vccz", "s_mov_b32 vcc_lo, 0 | <s_mov_b64 vcc, vcc> | s_cbranch_vccz 1f | 1:"),
    ("gfx1010", "vmem-sgpr-overwrite", "global_load_dword v0, v1, s[0:1] | <s_waitcnt_depctr depctr_vm_vsrc(0)> | s_mov_b32 s0, 0"),
    ("gfx1010", "smem-sgpr-overwrite", "s_load_dword s4, s[0:1], 0 | <s_mov_b32 null, 0> | v_readfirstlane_b32 s0, v0"),
    ("gfx1010", "exec-overwrite", "s_mov_b32 s0, exec_lo | <s_waitcnt_depctr depctr_sa_sdst(0)> | v_cmpx_eq_u32 0, v0"),
    ("gfx1010", "lds-branch", f"ds_write_b32 v0, v1 | s_branch 1f | 1: <s_waitcnt_vscnt null, 0> | {STORE}"),
    ("gfx1030", "denorm-mode", "global_atomic_fmax v[0:1], v2, off | <s_nop 2> | s_denorm_mode 0"),
    ("gfx1100", "permlane", "v_cmpx_eq_u32 0, v0 | v_nop | <v_mov_b32 v1, v1> | v_permlane16_b32 v0, v1, s0, s1"),
    ("gfx1100", "matrix-result", f"{WMMA.format(0, 7, 16, 23)} | s_nop 7 | <v_nop> | {WMMA.format(8, 15, 0, 7)}"),
    ("gfx1100", "transcendental", f"v_exp_f32 v0, v1 | {'v_nop | ' * 5}<s_waitcnt_depctr depctr_va_vdst(0)> | {USE0}"),
    ("gfx1100", "release-vgprs", f"{STORE} | <s_nop 0> | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
    ("gfx1100-w64", "partial-forwarding", "v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | v_mov_b32 v1, 0 | <s_waitcnt_depctr depctr_va_vdst(0)> | v_add_f32 v2, v0, v1"),
    ("gfx1100-w64", "sgpr-rewrite", "v_cndmask_b32 v0, 0, v1, s[2:3] | s_mov_b64 s[2:3], 0 | <s_waitcnt_depctr depctr_sa_sdst(0)> | s_not_b32 s0, s2"),
    ("gfx1201", "sgpr-rewrite", "v_mov_b32 v0, s1 | s_mov_b32 s0, 0 | <s_wait_alu depctr_sa_sdst(0)> | s_not_b32 s2, s0"),
    ("gfx1201", "sgpr-rewrite", "1: v_cmp_eq_u32 s0, 0, v0 | <s_wait_alu depctr_va_sdst(0)> | v_mov_b32 v0, s0 | s_branch 1b"),
]  # fmt: skip


def check(machine, text, fences=False):
    target, _, wave = machine.partition("-w")
    return wavec.check(text.replace("|", "\n") + "\ns_endpgm", target, wave=int(wave) if wave else None, fences=fences)


@pytest.mark.parametrize(("machine", "rule", "text"), CASES)
def test_the_remedy_is_enough_and_is_the_fix_that_is_named(machine, rule, text):
    before, remedy, after = re.split("[<>]", text)
    assert check(machine, before + remedy + after) == check(machine, before + remedy + after, fences=True) == []
    (finding,) = check(machine, before + after)
    assert finding.rule == rule
    assert remedy.split()[0] in finding.fix if rule == "permlane" else f"`{remedy}`" in finding.fix


@pytest.mark.parametrize(
    ("machine", "text"),
    [
        ("gfx942", f"{LOAD0} | {LOAD0} | s_waitcnt vmcnt(0) | {USE0}"),  # loads return in order
        ("gfx900", "ds_read_u16_d16 v0, v9 | global_load_short_d16_hi v0, v[8:9], off"),
        ("gfx942", f"{LOAD0} | s_swappc_b64 s[30:31], s[4:5] | {USE0}"),  # the callee waits
        ("gfx942", f"{LOAD0} | s_branch 1f | {USE0} | 1:"),
        ("gfx900", "global_load_ushort v0, v[8:9], off | global_load_short_d16_hi v0, v[8:9], off"),
        ("gfx900", "v_readfirstlane_b32 s0, v0 | s_swappc_b64 s[30:31], s[4:5] | global_load_dword v0, v1, s[0:1]"),
        (  # two buffers in turn
            "gfx942:xnack-",
            f"{FILL} | 1: {FILL} | s_waitcnt vmcnt(1) lgkmcnt(0) | s_barrier | {READ} | s_cbranch_scc0 1b | s_waitcnt 0",
        ),
        ("gfx942:xnack-", "s_load_dword s4, s[0:1], 0 | s_load_dword s0, s[2:3], 0"),
        ("gfx942", "buffer_store_dwordx4 v[0:3], off, s[0:3], s4 | v_mov_b32 v2, 0"),
        ("gfx1030", f"v_mov_b32 v0, 0 | {DPP}"),
        ("gfx1100", f"v_exp_f32 v0, v1 | {'v_nop | ' * 6}{USE0}"),
        ("gfx1100", "v_exp_f16 v0.l, v0.l | v_exp_f16 v0.h, v0.h"),
        (
            "gfx1100-w64",
            "v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | v_mov_b32 v1, 0 | v_mov_b32 v0, 1 | v_or_b32 v2, v0, v1",
        ),
        ("gfx1100-w64", "v_add_co_ci_u32 v0, vcc, 0, v0, vcc | v_add_co_ci_u32 v1, vcc, 0, v1, vcc"),
        ("gfx1201", "s_mov_b32 s0, 0 | v_mov_b32 v0, s0"),
    ],
)
def test_sound_code_has_no_finding(machine, text):
    assert check(machine, text) == []


@pytest.mark.parametrize(
    ("machine", "text"),
    [
        ("gfx942", f"{WRITE} | s_barrier"),
        ("gfx942", f"{READ} | s_barrier | ds_read_b32 v1, v9"),
        ("gfx942", f"{READ} | s_barrier | s_waitcnt lgkmcnt(0) | s_barrier | {WRITE}"),
        ("gfx1100", f"{STORE} | s_barrier | s_waitcnt_vscnt null, 0 | buffer_gl0_inv"),  # an acquire alone
        ("gfx1100", f"{STORE} | global_atomic_add_u32 v0, v[8:9], v7, off glc | s_waitcnt vmcnt(0) | buffer_gl0_inv"),
        ("gfx1100", f"global_atomic_add_u32 v[8:9], v7, off | {LOAD0} glc | s_waitcnt vmcnt(0) | buffer_gl0_inv"),
    ],
)
def test_what_may_be_meant_is_reported_only_on_request(machine, text):
    assert check(machine, text) == []
    assert rules(check(machine, text, fences=True)) == ["wait-at-fence"]


def test_a_wait_that_suits_only_one_path_is_too_weak():
    (finding,) = check("gfx942", f"{LOAD0} | s_cbranch_scc0 1f | {LOAD1} | 1: s_waitcnt vmcnt(1) | {USE0}")
    assert (finding.first.text, finding.first.line, finding.second.line) == (LOAD0, 1, 5)


def test_a_factor_of_a_wide_multiply_must_not_be_its_result():
    text = "v_mad_u64_u32 v[0:1], null, v0, v2, 0"
    assert (rules(check("gfx1100", text)), rules(check("gfx1150", text))) == (["mad-overlap"], [])
