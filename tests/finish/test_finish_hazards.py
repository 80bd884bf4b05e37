import re

import pytest
from finishing import check, lines_of, parse_function, run_passes

import wavec
from wavec.codegen.emit import function_text
from wavec.codegen.finish.matrix_hazards import MatrixHazards
from wavec.codegen.machine import REL32_HI, REL32_LO, Inst
from wavec.isa.instruction import AGPR0, VGPR0
from wavec.isa.table import instruction_set
from wavec.isa.text import instruction_text
from wavec.target.processors import find_target

HAZARDS = "errata forwarding-hazards scalar-hazards wait-states"
MFMA = "v_mfma_f32_32x32x8_f16 v[0:15], v[40:41], v[42:43], v[16:31]"
WMMA = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]"
IDLE = "v_mov_b32 v9, 0"

CASES = [
    ("gfx600", "v_readfirstlane_b32 s0, v0; {s_nop 3}; s_load_dword s4, s[0:1], 0"),
    ("gfx803", "s_mov_b32 vcc_lo, 0; {s_mov_b64 vcc, vcc}; s_cbranch_vccz L1; L1: s_endpgm"),
    ("gfx803", "v_cmp_eq_u32 vcc, 0, v0; s_cbranch_vccz L1; L1: s_endpgm"),
    ("gfx900", "v_readfirstlane_b32 s0, v0; s_mov_b32 s9, 0; {s_nop 3}; global_load_dword v1, v0, s[0:1]"),
    ("gfx900", "v_readfirstlane_b32 s0, v0; {s_nop 3}; v_readlane_b32 s1, v0, s0"),
    ("gfx900", "v_mov_b32 v0, 0; {s_nop 1}; v_mov_b32_dpp v1, v0 row_shr:1"),
    ("gfx900", "v_mov_b32 v1, 0; {s_nop 1}; v_mov_b32_dpp v1, v0 row_shr:1"),
    ("gfx900", "v_mov_b32 v1, 0; v_mov_b32_dpp v1, v0 row_shr:1 bound_ctrl:1"),
    ("gfx900", "v_add_co_u32 v0, vcc, v0, v1; v_readfirstlane_b32 s4, v0; s_setpc_b64 s[30:31]"),
    ("gfx900", "v_readlane_b32 s34, v0, 0; {s_nop 2}; s_setpc_b64 s[30:31]"),
    ("gfx900", "v_readfirstlane_b32 s16, v0; {s_nop 2}; s_swappc_b64 s[30:31], s[4:5]"),
    ("gfx900", "v_cmpx_eq_u32 vcc, 0, v2; {s_nop 4}; v_mov_b32_dpp v1, v0 row_shr:1"),
    ("gfx900", "v_cmp_eq_u32 vcc, 0, v0; {s_nop 3}; v_div_fmas_f32 v0, v1, v2, v3"),
    ("gfx900", "s_mov_b32 m0, 0; {s_nop 0}; s_sendmsg sendmsg(MSG_INTERRUPT)"),
    ("gfx900", "global_store_dwordx4 v9, v[0:3], s[0:1]; {s_nop 0}; v_mov_b32 v3, 0"),
    ("gfx900", "global_load_dword v0, v9, s[0:1]; {s_nop 0}; global_load_dword v9, v8, s[0:1]"),
    (
        "gfx900",
        "global_store_dword v9, v0, s[0:1]; global_load_dword v0, v9, s[0:1]; {s_nop 0}; "
        "global_load_dword v1, v9, s[0:1]",
    ),
    ("gfx900:xnack-", "global_load_dword v0, v9, s[0:1]; global_load_dword v9, v8, s[0:1]"),
    ("gfx942", "global_store_dwordx4 v9, v[0:3], s[0:1]; {s_nop 1}; v_mov_b32 v3, 0"),
    ("gfx942", "buffer_store_dwordx4 v[0:3], off, s[0:3], s4; {s_nop 0}; v_mov_b32 v3, 0"),
    ("gfx942", "v_rcp_f32 v0, v0; v_exp_f32 v0, v0; {s_nop 0}; v_add_f32 v0, v0, v0"),
    ("gfx942", "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1; {s_nop 0}; v_add_f32 v2, v0, v0"),
    ("gfx942", "v_cmp_eq_u32 vcc, 0, v0; {s_nop 1}; v_cndmask_b32 v0, v1, v2, vcc"),
    ("gfx942", "v_mov_b32 v0, 0; {s_nop 0}; v_readfirstlane_b32 s0, v0"),
    ("gfx942", f"v_mov_b32 v40, 0; {{s_nop 1}}; {MFMA}; {{s_nop 10}}; v_mov_b32 v50, v15"),
    ("gfx942", f"{MFMA}; v_mfma_f32_32x32x8_f16 v[0:15], v[40:41], v[42:43], v[0:15]"),
    ("gfx942", f"{MFMA}; {{s_nop 6}}; v_mov_b32 v16, 0"),
    ("gfx942", f"{MFMA}; s_cbranch_scc0 L1; {IDLE.replace('9', '50')}; L1: {{s_nop 9}}; ds_write_b32 v50, v0"),
    ("gfx942", "L0: {s_nop 3}; global_load_dword v1, v0, s[0:1]; v_readfirstlane_b32 s0, v0; s_cbranch_scc0 L0"),
    ("gfx950", f"{MFMA}; {{s_nop 11}}; v_mov_b32 v50, v15"),
    ("gfx950", "v_mov_b32 v0, 0; {s_nop 1}; v_permlane32_swap_b32 v0, v1"),
    ("gfx90a", "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0; {s_nop 15}; {s_nop 2}; v_accvgpr_read_b32 v0, a3"),
    ("gfx90a", "v_dot2_f32_f16 v0, v1, v2, v0; v_dot2_f32_f16 v0, v1, v2, v0; {s_nop 2}; v_mov_b32 v1, v0"),
    ("gfx1010", "global_load_dword v1, v0, s[0:1]; {s_waitcnt_depctr depctr_vm_vsrc(0)}; s_mov_b32 s0, 0"),
    ("gfx1010", f"global_load_dword v1, v0, s[0:1]; {IDLE}; s_mov_b32 s0, 0"),
    ("gfx1010", "s_load_dword s4, s[0:1], 0; {s_mov_b32 null, 0}; v_readfirstlane_b32 s0, v0"),
    ("gfx1010", "s_mov_b32 s0, exec_lo; {s_waitcnt_depctr depctr_sa_sdst(0)}; v_cmpx_eq_u32 0, v0"),
    ("gfx1010", "ds_write_b32 v0, v0; s_branch L1; L1: {s_waitcnt_vscnt null, 0}; global_load_dword v1, v0, s[0:1]"),
    ("gfx1010", "ds_write_b32 v0, v0; s_branch L1; L1: s_waitcnt_vscnt null, 0; global_load_dword v1, v0, s[0:1]"),
    ("gfx1010", "global_load_dword v1, v0, s[0:1]; s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0); s_mov_b32 s0, 0"),
    ("gfx1010", "s_cbranch_scc0 L1; L1: v_cmpx_eq_u32 0, v0"),
    ("gfx1010", "s_cbranch_execz L1; L1: {s_waitcnt_depctr depctr_sa_sdst(0)}; v_cmpx_eq_u32 0, v0"),
    ("gfx1100", "s_swappc_b64 s[30:31], s[4:5]; {v_mov_b32 v2, v2}; v_permlanex16_b32 v1, v2, s0, s1"),
    ("gfx1100", "v_cmpx_eq_u32 0, v0; {v_mov_b32 v2, v2}; v_permlanex16_b32 v1, v2, s0, s1"),
    ("gfx1100", f"v_rcp_f32 v0, v0; {'; '.join([IDLE] * 5)}; {{s_waitcnt_depctr depctr_va_vdst(0)}}; v_mov_b32 v1, v0"),
    ("gfx1100", f"v_rcp_f32 v0, v0; {'; '.join([IDLE] * 6)}; v_mov_b32 v1, v0"),
    ("gfx1100", "v_rcp_f32 v0, v0; v_rcp_f32 v1, v1; v_rcp_f32 v2, v2; v_mov_b32 v3, v0"),
    ("gfx1100", f"{WMMA}; {WMMA}; {{v_nop}}; v_wmma_f32_16x16x16_f16 v[24:31], v[0:7], v[16:23], v[24:31]"),
    ("gfx1201", "s_mov_b32 s2, 0; v_mov_b32 v0, s2; s_mov_b32 s3, 0; {s_wait_alu depctr_sa_sdst(0)}; v_mov_b32 v0, s3"),
    ("gfx1201", "v_mov_b32 v0, vcc_lo; v_cmp_eq_u32 vcc_lo, 0, v0; s_mov_b32 s9, vcc_lo; v_mov_b32 v0, vcc_lo"),
    ("gfx1201", "v_mov_b32 v0, s2; v_readfirstlane_b32 s2, v0; s_mov_b32 s9, s8; v_mov_b32 v0, s2"),
    (
        "gfx1201",
        "v_mov_b32 v0, s2; v_readfirstlane_b32 s2, v0; s_mov_b32 s9, ttmp9; {s_wait_alu depctr_va_sdst(0)}; "
        "v_mov_b32 v0, s2",
    ),
    (
        "gfx1201",
        "v_mov_b32 v0, s2; v_readfirstlane_b32 s2, v0; s_mov_b32 s3, 0; "
        "{s_wait_alu depctr_sa_sdst(0)}; v_mov_b32 v0, s3",
    ),
    (
        "gfx1201",
        "v_mov_b32 v0, s2; v_readfirstlane_b32 s2, v0; s_mov_b32 s3, 0; "
        "{s_wait_alu depctr_sa_sdst(0) depctr_va_sdst(0)}; v_mov_b32 v0, s3; v_mov_b32 v0, s2",
    ),
    (
        "gfx1201",
        "L0: v_cmp_eq_u32 vcc_lo, 0, v0; {s_wait_alu depctr_va_vcc(0)}; v_cndmask_b32 v0, v1, v2, vcc_lo; "
        "s_cbranch_scc0 L0",
    ),
]


@pytest.mark.parametrize(("processor", "text"), CASES)
def test_hazard(processor, text):
    check(processor, HAZARDS, text)


@pytest.mark.parametrize(
    "text",
    [
        "v_cndmask_b32 v0, v1, v2, s[2:3]; s_mov_b32 s3, 0; {s_waitcnt_depctr depctr_sa_sdst(0)}; s_not_b32 s4, s3",
        "v_cndmask_b32 v0, v1, v2, vcc; v_cmp_eq_u32 vcc, 0, v0; {s_waitcnt_depctr depctr_va_vcc(0)}; "
        "s_not_b32 s0, vcc_lo",
        "v_cndmask_b32 v0, v1, v2, s[2:3]; s_mov_b32 s3, 0; s_mov_b32 s2, 0; {s_waitcnt_depctr depctr_sa_sdst(0)}; "
        "global_load_b32 v0, v1, s[2:3]",
        "v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0; v_mov_b32 v0, 1; v_add_f32 v2, v0, v1",
        f"v_mov_b32 v0, 0; {IDLE}; {IDLE}; s_mov_b64 exec, -1; {IDLE}; v_mov_b32 v1, 0; v_add_f32 v2, v0, v1",
        "v_mov_b32 v0, 0; s_mov_b64 exec, -1; {s_waitcnt_depctr depctr_va_vdst(0)}; s_setpc_b64 s[30:31]",
        "v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0; {s_waitcnt_depctr depctr_va_vdst(0)}; "
        "v_add_f32 v2, v0, v1",
    ],
)
def test_hazards_of_wave64(text):
    check("gfx1100", HAZARDS, text, wave=64)


def test_an_instruction_that_fills_a_slot_keeps_its_distance_from_the_top_of_the_loop():
    text = "L0: global_load_dword v1, v0, s[0:1]; s_mov_b32 s9, 0; v_readfirstlane_b32 s0, v0; v_mov_b32 v2, 0; "
    text += "s_mov_b32 s8, 0; v_mov_b32_dpp v3, v2 row_shr:1; s_cbranch_scc0 L0; s_endpgm"
    function = run_passes(parse_function("gfx900", text), "wait-states")
    listing = "\n".join(function_text(function, "L"))
    assert [finding for finding in wavec.check(listing, "gfx900") if finding.rule != "wait-for-load"] == []


def test_an_instruction_that_is_moved_down_takes_its_padding_along():
    text = "s_mov_b32 s0, 0; v_mov_b32 v0, 0; s_mov_b32 s1, 0; v_mov_b32_dpp v0, v2 row_shr:1; v_mov_b32 v1, 0; "
    lines = lines_of(run_passes(parse_function("gfx900", text + "v_mov_b32_dpp v1, v3 row_shr:1"), "wait-states"))
    assert [line for line in lines if "s_nop" in line] == ["s_nop 0"]


def test_a_remedy_inside_an_address_computation_moves_the_addends():
    text = "v_mov_b32 v0, s0; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 0x1234; s_addc_u32 s1, s1, 0x1234"
    function = parse_function("gfx1201", text)
    low, high = function.blocks[0].insts[2:]
    low.symbol, low.relocation, low.offset = "g", REL32_LO, 4
    high.symbol, high.relocation, high.offset = "g", REL32_HI, 12
    run_passes(function, HAZARDS)
    assert [inst.op.name for inst in function.blocks[0].insts[1:4]] == ["s_getpc_b64", "s_waitcnt_depctr", "s_add_u32"]
    assert (low.offset, high.offset) == (8, 16)


def test_a_shift_amount_leaves_the_last_vgpr_on_gfx90a():
    function = parse_function("gfx90a", "v_lshlrev_b64 v[0:1], v7, v[6:7]")
    function.vgprs = 8
    insts = run_passes(function, "errata").blocks[0].insts
    swaps = [("v_swap_b32", 2, 6), ("v_swap_b32", 3, 7)]
    assert [(i.op.name, i.dst - 256, i.src0 - 256) for i in insts] == [*swaps, ("v_lshlrev_b64", 0, 3), *swaps]
    assert insts[2].src1 == 256 + 2


@pytest.mark.parametrize("processor", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_passes_of_every_matrix_opcode_equal_llvms(llvm, processor):
    target = find_target(processor)
    isa = instruction_set(target)
    insts = [Inst(isa.get(name)) for name in isa.names() if re.match("v_s?mfmac?_[fi]32(?!.*f8f6f4)", name)]
    for inst in insts:
        inst.dst, inst.src0, inst.src1 = AGPR0, VGPR0, VGPR0 + 16
        inst.src2 = VGPR0 + 32 if "smfmac" in inst.op.name else AGPR0
    text = "".join(instruction_text(isa, inst) + "\n" for inst in insts)
    table = llvm("llvm-mca", "-mtriple=amdgcn", f"-mcpu={processor}", "-instruction-tables", stdin=text).decode()
    # LLVM adds four cycles for reading the operands.
    theirs = {name: int(latency) - 4 for latency, name in re.findall(r"(?m)^ 1 +(\d+) .* (v_\w+)", table)}
    assert {inst.op.mnemonic: MatrixHazards(target).timing(inst).passes for inst in insts} == theirs
