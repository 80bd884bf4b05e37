"""What llvm-mc cannot tell `derive_opcodes.py`: common names, operand types and side effects, as rules on names."""

import re

ATOMIC = r"^((?:buffer|flat|global)_atomic)"
VECTOR_MEMORY = r"^((?:buffer|flat|global|scratch)_(?:load|store))"
WIDTHS = {"u8": "ubyte", "i8": "sbyte", "u16": "ushort", "i16": "sshort", "b8": "byte", "b16": "short", "b32": "dword"}
WIDTHS |= {f"b{32 * count}": f"dwordx{count}" for count in (2, 3, 4, 8, 16)}

# On gfx12 llvm-mc takes these only when it is told to name register halves. Later releases of LLVM emit them.
ONLY_HALVES = re.compile("v_(mov|swap)_b16")

# Not compute instructions, or too rare to carry.
LEFT_OUT = re.compile(
    r"v_interp|ds_.*_src2_|ds_bvh|ds_.*gs_reg|s_atc_probe|s_(buffer_)?atomic|buffer_store_lds|.*_fork$"
)

# From a generation's mnemonic to the common name. Every rule that matches is applied, in order.
RENAMES = [
    (r"_num_", "_"),
    (r"_dx9_zero_", "_legacy_"),
    (r"^v_(add|sub|subrev)_nc_", r"v_\1_"),
    (r"^v_add_co_ci_", "v_addc_co_"),
    (r"^v_sub(rev)?_co_ci_", r"v_subb\1_co_"),
    (r"^v_(addc|subb|subbrev)_u32", r"v_\1_co_u32"),
    (r"^v_mad_co_", "v_mad_"),
    (r"^s_add_co_ci_", "s_addc_"),
    (r"^s_sub_co_ci_", "s_subb_"),
    (r"^s_(add|sub|addk)_co_", r"s_\1_"),
    (r"^s_(and|or)_not1_", r"s_\1n2_"),
    (r"^s_(and|or)_not0_", r"s_\1n1_"),
    (r"^s_ctz_", "s_ff1_"),
    (r"^s_clz_i32_u", "s_flbit_i32_b"),
    (r"^s_cls_", "s_flbit_"),
    (r"^s_set_inst_prefetch_distance", "s_inst_prefetch"),
    (r"^s_wait_alu", "s_waitcnt_depctr"),
    (r"^v_clz_i32_u32", "v_ffbh_u32"),
    (r"^v_ctz_i32_b32", "v_ffbl_b32"),
    (r"^v_cls_i32", "v_ffbh_i32"),
    (r"^v_cvt_nearest_", "v_cvt_rpi_"),
    (r"^v_cvt_floor_", "v_cvt_flr_"),
    (r"^v_cvt_pk_(rtz|norm)_", r"v_cvt_pk\1_"),
    (r"^v_dot2acc_", "v_dot2c_"),
    (r"^(v_cmpx?)_t_f", r"\1_tru_f"),
    (r"^ds_load", "ds_read"),
    (r"^ds_storexchg", "ds_wrxchg"),
    (r"^ds_store", "ds_write"),
    (r"_2addr_stride64", "2st64"),
    (r"_2addr", "2"),
    (r"^(s_(?:buffer_)?load)_(b\d+)$", lambda m: f"{m[1]}_{WIDTHS[m[2]]}"),
    (r"_d16(_hi)?_format_", r"_format_d16\1_"),
    (r"_addtid_b32$", lambda m: m[0] if m.string.startswith("ds_") else "_dword_addtid"),
    (VECTOR_MEMORY + r"(_lds)?(_d16(?:_hi)?)?_([uib]\d+)$", lambda m: f"{m[1]}{m[2] or ''}_{WIDTHS[m[4]]}{m[3] or ''}"),
    (ATOMIC + r"_sub_clamp_u32", r"\1_csub"),
    (ATOMIC + r"_(min|max)_i(32|64)", r"\1_s\2_b\3"),
    (ATOMIC + r"_(min|max)_u(32|64)", r"\1_u\2_b\3"),
    (ATOMIC + r"_(min|max|cmpswap)_f32", r"\1_f\2"),
    (ATOMIC + r"_f(min|max)_x2", r"\1_\2_f64"),
    (ATOMIC + r"_([a-z]+)_[bu]32$", r"\1_\2"),
    (ATOMIC + r"_([a-z]+)_[bu]64$", r"\1_\2_x2"),
]

# The mnemonics that only gfx6 and gfx7 have, each from a later one with the same operands.
EARLY_MNEMONICS = [
    (r"^v_(add|sub|subrev)_u32", r"v_\1_i32"),
    (r"^v_(lshl|lshr|ashr)rev_(.32)", r"v_\1_\2"),
    (r"^v_cmp(x?)_([a-z]+_f(32|64))", r"v_cmps\1_\2"),
    (r"^v_(min|max|rcp|rsq)_f32", r"v_\1_legacy_f32"),
    (r"^v_(log|rcp|rsq)_(f32|f64)", r"v_\1_clamp_\2"),
    (r"^v_ldexp_f64", "v_lshl_b64"),
    (r"^v_ldexp_f64", "v_lshr_b64"),
    (r"^v_ldexp_f64", "v_ashr_i64"),
    (r"^buffer_wbinvl1$", "buffer_wbinvl1_sc"),
]

# The types of `dst` and the sources, where the suffixes of the name do not give them. The last type repeats.
SIGNATURES = [
    (r"v_cmps?x?_class_(f\d+)", r"mask \1 b32"),
    (r"v_cmps?x?_[a-z]+_(\w+)", r"mask \1"),
    (r"v_cndmask_(\w+)", r"\1 \1 \1 mask"),
    (r"v_(addc|subb|subbrev)_co_u32", "b32 b32 b32 mask"),
    (r"v_ldexp_f16", "f16 f16 b16"),
    (r"v_(?:ldexp|trig_preop)_(\w+)", r"\1 \1 b32"),
    (r"v_mad_.32_.16", "b32 b16 b16 b32"),
    (r"v_sad_u16|s_pack_.*|s_sext_.*|v_cvt_pk_.16_.32(?<!f32)|v_ashr_pk.*", "b32"),
    (r"v_sat_pk_u8_i16", "b16 b32"),
    (r"v_cvt_(f32|off_f32)_(ubyte.|i4|[fb][fp]8)", "f32 b32"),
    (r"v_cvt_pk_f32_...", "pf32 b32"),
    (r"v_cvt_(pk_u8|pkaccum_u8|sr_\w+)_f32", "b32 f32 b32"),
    (r"[sv]_cvt_pk_?(?:rtz)?_(b?f16)_f32", r"p\1 f32"),
    (r"v_cvt_pk(?:norm)?_\w+_(f16|f32)", r"b32 \1"),
    (r"v_cvt_scalef32_sr_..8_(\w+)", r"b32 \1 b32 f32"),
    (r"v_cvt_scalef32_sr_\w+_(b?f16|f32)", r"b32 p\1 b32 f32"),
    (r"v_cvt_scalef32_\w+_f32", "b32 f32"),
    (r"v_cvt_scalef32_\w+_(b?f16)", r"b32 p\1 f32"),
    (r"v_cvt_scalef32_.*", "b32 b32 f32"),
    (r"v_(?:fma|mad)_mix_f32", "f32 f16"),
    (r"v_dot2c?_(\w+)_(\w+)", r"\1 p\2 p\2 \1"),
    (r"v_dot[48]c?_(.32)_.*", r"\1 b32 b32 \1"),
    (r"v_pk_\w+_(b?f16|[iub]16|f32)", r"p\1"),
    (r"v_pk_mov_b32", "pf32"),
    (r"v_(?:smfmac|swmmac)_(f32|i32).*", r"\1 b32"),
    (r"v_(?:mfma|wmma)_(.32|f64)_.*", r"\1 b32 b32 \1"),
    (r"v_wmma_(b?f16)_.*", r"p\1 b32 b32 p\1"),
    (r"v_swmmac_(b?f16)_.*", r"p\1 b32"),
]

HAS_CARRY_OUT = re.compile(r"v_(add|sub|subrev|addc|subb|subbrev)_co_u32|v_div_scale|v_mad_[iu]64_")

EFFECTS = {
    "reads_scc": r"s_(addc|subb|cselect|cmovk?|cbranch_scc.)(_.*)?",
    "writes_scc": r"s_(add|sub|addc|subb|addk|min|max|abs|absdiff|lshl._add)_[iu]32|s_(cmpk?|bitcmp.|bcnt.)_.*"
    r"|s_(n?and|n?or|xn?or|andn2|orn2|not|wqm|quadmask|lshl|lshr|ashr|bfe)_[biu]\d+|s_.*_(save|wr)exec_.*"
    r"|s_barrier_(signal_isfirst|leave)|s_alloc_vgpr",
    "reads_vcc": r"v_div_fmas_.*|s_cbranch_vccn?z",
    "writes_exec": r"v_cmps?x_.*|s_.*_(save|wr)exec_.*",
    "reads_m0": r"[sv]_(movrel|swaprel).*|s_sendmsg(halt)?|s_ttracedata|s_set_gpr_idx_(idx|mode|on)|.*_load_lds_.*"
    r"|ds_(gws_.*|append|consume|ordered_count|.*_addtid_b32)",
    "reads_dst": r"[sv]_(pk_)?(mac|fmac)_.*|v_dot.c_.*|v_writelane_b32|s_(addk|mulk|cmovk?|bitset.)_.*"
    r"|.*_(load|read)_(?!format).*_d16(_hi)?|.*_load_format_d16_hi_x|v_(fma|mad)_mix(lo|hi)_f16|v_(smfmac|swmmac)_.*"
    r"|v_permlanex?16_(var_)?b32|v_.*swap.*|v_cvt_pkaccum_.*|v_cvt_(pk|sr)_(fp8|bf8)_f32|v_cvt_sr_b?f16_f32"
    r"|v_cvt_scalef32_(sr_)?(pk_)?(fp8|bf8|fp4)_.*|v_cvt_scalef32_f16_.*",
    "loads": r".*_(load|atomic)_.*|ds_(?!write|nop|swizzle|b?permute|gws).*",
    "stores": r".*_(store|atomic)_.*|ds_(?!read|nop|swizzle|b?permute|gws).*",
    "branch": r"s_branch|s_cbranch_(?!join).*|s_call_b64|s_subvector_loop_.*",
    "transcendental": r"v_(s_)?(exp|log|rcp|rsq|sqrt|sin|cos)_.*",
    "matrix": r"v_(mfma(?!_ld)|smfmac|wmma|swmmac)_.*",
    "two_addresses": r"ds_(read|write|wrxchg)2.*",
}


def common_name(mnemonic: str, generation: int, dst_size: int) -> str:
    if generation <= 8 and (carry := re.fullmatch(r"v_(add|sub|subrev)_[iu]32", mnemonic)):
        return f"v_{carry[1]}_co_u32"
    # gfx942 spells out the number of blocks. It lacks the early bf16 and long i8 forms, which keep their names.
    early = re.fullmatch(r"(v_mfma_..._(\d+)x(\d+)x\d+)(f16|f32|f64|bf16_1k|(?<=x4)i8)", mnemonic)
    if early:
        blocks = dst_size * (32 if early[4] == "f64" else 64) // (int(early[2]) * int(early[3]))
        return early[1] + (f"_{blocks}b_" if blocks > 1 else "_") + early[4].removesuffix("_1k")
    for pattern, replacement in RENAMES:
        mnemonic = re.sub(pattern, replacement, mnemonic)
    return mnemonic


def operand_types(name: str) -> list[str]:
    """Of `dst` and three sources, before the operands' sizes are known."""
    for pattern, signature in SIGNATURES:
        if match := re.fullmatch(pattern, name):
            types = match.expand(signature).split()
            break
    else:
        types = re.findall(r"_((?:bf|[fiub])\d+)(?=_|$)", name) or ["b32"]
    types = [re.sub(r"^b(4|8|24)$", "b32", re.sub(r"[iu](?=\d)", "b", type)) for type in types]
    return (types + types[-1:] * 3)[:4]


def effects(name: str) -> list[str]:
    return [effect for effect, pattern in EFFECTS.items() if re.fullmatch(pattern, name)]
