"""How the text format spells opcodes, predicates, flags and the like. The reader and the printer share these."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops


def words(text: str) -> list[str]:
    return text.split()


def _numbered(first: int, names: str) -> dict[int, str]:
    return {first + index: name for index, name in enumerate(names.split())}


OPCODES: Final = {
    **_numbered(ops.RET, "ret br switch unreachable"),
    **_numbered(ops.ADD, "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem"),
    **_numbered(ops.TRUNC, "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp"),
    **_numbered(ops.PTRTOINT, "ptrtoint ptrtoaddr inttoptr bitcast addrspacecast"),
    **_numbered(ops.FNEG, "fneg freeze icmp fcmp select getelementptr"),
    **_numbered(ops.EXTRACTELEMENT, "extractelement insertelement shufflevector extractvalue insertvalue phi"),
    **_numbered(ops.ALLOCA, "alloca load store fence cmpxchg atomicrmw call va_arg"),
}
OTHER_OPCODES: Final = _numbered(ops.INVOKE, "invoke callbr indirectbr resume landingpad")
FLOAT_PREDICATES: Final = _numbered(
    ops.FCMP_FALSE, "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
)
INTEGER_PREDICATES: Final = _numbered(ops.EQ, "eq ne ugt uge ult ule sgt sge slt sle")
RMW_OPERATIONS: Final = _numbered(
    ops.RMW_XCHG,
    "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum "
    "uinc_wrap udec_wrap usub_cond usub_sat",
)
ORDERINGS: Final = _numbered(ops.UNORDERED, "unordered monotonic acquire release acq_rel seq_cst")
TAIL_MARKS: Final = {"tail": ops.TAIL, "musttail": ops.MUSTTAIL, "notail": ops.NOTAIL}

# In the order in which LLVM prints them. A name that covers several bits comes before those of its parts.
FLAGS: Final = {
    "fast": ops.FAST,
    "reassoc": ops.REASSOC,
    "nnan": ops.NNAN,
    "ninf": ops.NINF,
    "nsz": ops.NSZ,
    "arcp": ops.ARCP,
    "contract": ops.CONTRACT,
    "afn": ops.AFN,
    "inbounds": ops.INBOUNDS,
    "nusw": ops.NUSW,
    "nuw": ops.NUW,
    "nsw": ops.NSW,
    "exact": ops.EXACT,
    "disjoint": ops.DISJOINT,
    "nneg": ops.NNEG,
    "samesign": ops.SAMESIGN,
    "weak": ops.WEAK,
    "volatile": ops.VOLATILE,
}


def names_of_bits(mask: int, table: dict[str, int]) -> list[str]:
    """The names that cover the mask, taking them in the table's order."""
    found: list[str] = []
    for name, bits in table.items():
        if mask & bits == bits:
            found.append(name)
            mask &= ~bits
    return found


def allowed_flags(op: int) -> int:
    """The flags that may follow this opcode."""
    if op == ops.ADD or op == ops.SUB or op == ops.MUL or op == ops.SHL or op == ops.TRUNC:
        return ops.NUW | ops.NSW
    if op == ops.UDIV or op == ops.SDIV or op == ops.LSHR or op == ops.ASHR:
        return ops.EXACT
    if ops.FADD <= op <= ops.FREM or op in (ops.FNEG, ops.FCMP, ops.SELECT, ops.PHI, ops.CALL, ops.FPTRUNC, ops.FPEXT):
        return ops.FAST
    if op == ops.GETELEMENTPTR:
        return ops.INBOUNDS | ops.NUSW | ops.NUW
    if op == ops.LOAD or op == ops.STORE or op == ops.ATOMICRMW:
        return ops.VOLATILE
    if op == ops.CMPXCHG:
        return ops.VOLATILE | ops.WEAK
    if op == ops.ZEXT:
        return ops.NNEG
    if op == ops.UITOFP or op == ops.SITOFP:
        return ops.FAST | (ops.NNEG if op == ops.UITOFP else 0)
    return ops.DISJOINT if op == ops.OR else ops.SAMESIGN if op == ops.ICMP else 0


LINKAGES: Final = words(
    "private internal available_externally linkonce weak common appending extern_weak linkonce_odr weak_odr external"
)

# Calling conventions by their number, which `cc N` and bitcode use.
CONVENTIONS: Final = {
    0: "",
    **_numbered(8, "fastcc coldcc ghccc"),
    **_numbered(13, "anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc tailcc"),
    **_numbered(71, "ptx_kernel ptx_device"),
    **_numbered(75, "spir_func spir_kernel"),
    **_numbered(87, "amdgpu_vs amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_kernel"),
    93: "amdgpu_hs",
    **_numbered(95, "amdgpu_ls amdgpu_es"),
    100: "amdgpu_gfx",
    **_numbered(104, "amdgpu_cs_chain amdgpu_cs_chain_preserve"),
    124: "amdgpu_gfx_whole_wave",
}


def convention_name(number: int) -> str:
    return CONVENTIONS.get(number, f"cc{number}")


# Attributes, in the order in which LLVM prints them.
PLAIN_ATTRIBUTES: Final = words(
    "allocalign allocptr alwaysinline builtin cold convergent coro_only_destroy_when_complete coro_elide_safe "
    "dead_on_return dead_on_unwind disable_sanitizer_instrumentation fn_ret_thunk_extern hot hybrid_patchable "
    "immarg inreg inlinehint jumptable minsize mustprogress naked nest noalias nobuiltin nocallback nocf_check "
    "nocreateundeforpoison nodivergencesource noduplicate noext nofree noimplicitfloat noinline nomerge noprofile "
    "norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync noundef nounwind nonlazybind "
    "nonnull null_pointer_is_valid optforfuzzing optdebug optsize optnone presplitcoroutine readnone readonly "
    "returned returns_twice signext safestack sanitize_address sanitize_alloc_token sanitize_hwaddress "
    "sanitize_memtag sanitize_memory sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking "
    "sanitize_thread sanitize_type shadowcallstack skipprofile speculatable speculative_load_hardening ssp sspreq "
    "sspstrong strictfp swiftasync swifterror swiftself willreturn writable writeonly zeroext"
)
TYPE_ATTRIBUTES: Final = words("byref byval elementtype inalloca preallocated sret")
VALUE_ATTRIBUTES: Final = words(
    "align allockind allocsize captures dereferenceable dereferenceable_or_null memory nofpclass alignstack "
    "uwtable vscale_range range initializes"
)
# Older and newer than LLVM 22; `upgrade` respells them.
FOREIGN_ATTRIBUTES: Final = words(
    "nocapture argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly denormal_fpenv"
)

# The kinds of attachment that LLVM knows, in the order of their fixed numbers, which is the order of printing.
METADATA_KINDS: Final = words(
    "dbg tbaa prof fpmath range tbaa.struct invariant.load alias.scope noalias nontemporal "
    "llvm.mem.parallel_loop_access nonnull dereferenceable dereferenceable_or_null make.implicit unpredictable "
    "invariant.group align llvm.loop type section_prefix absolute_symbol associated callees irr_loop "
    "llvm.access.group callback llvm.preserve.access.index vcall_visibility noundef annotation nosanitize "
    "func_sanitize exclude memprof callsite kcfi_type pcsections DIAssignID coro.outside.frame mmra "
    "noalias.addrspace callee_type nofree captures alloc_token"
)
