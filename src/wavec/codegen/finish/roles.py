"""What each instruction is and which registers it touches: `Inst.role`, `Inst.reads` and `Inst.writes`."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish.registers import SCALAR_CODES, covers, overlap, with_range
from wavec.codegen.indexing import IndexedMove
from wavec.codegen.machine import Inst, MachineFunction
from wavec.isa import instruction as ins
from wavec.isa.instruction import EXEC, M0, NONE, NULL, SCC, VCC, VGPR0, Instruction, Opcode
from wavec.isa.operands import DST, slot_size
from wavec.isa.table import InstructionSet

# The unit that runs it. Every real instruction has one of these.
VALU: Final = 1 << 0
SALU: Final = 1 << 1
CONTROL: Final = 1 << 2
SMEM: Final = 1 << 3
VMEM: Final = 1 << 4
LDS: Final = 1 << 5

# By opcode.
FLAT: Final = 1 << 6
TRANS: Final = 1 << 7
MFMA: Final = 1 << 8
PLAIN_VALU: Final = 1 << 9  # any other vector ALU instruction
WMMA: Final = 1 << 10
DOT: Final = 1 << 11
DOUBLE_MFMA: Final = 1 << 12
DOUBLE_FMA: Final = 1 << 13
READS_LANE: Final = 1 << 14
SELECTS_LANE: Final = 1 << 15
PERMLANE: Final = 1 << 16
SWAP: Final = 1 << 17
DIV_FMAS: Final = 1 << 18
READS_MASK: Final = 1 << 19
ACC_READ: Final = 1 << 20
ACC_WRITE: Final = 1 << 21
SETREG: Final = 1 << 22
GETREG: Final = 1 << 23
DENORM_MODE: Final = 1 << 24
MESSAGE: Final = 1 << 25
INDEXED: Final = 1 << 26  # M0 picks its registers, or those of the instructions that follow
WAIT: Final = 1 << 27
BARRIER: Final = 1 << 28
CALL: Final = 1 << 29
RETURN: Final = 1 << 30
JUMP: Final = 1 << 31
INVALIDATE: Final = 1 << 32
PC_RELATIVE: Final = 1 << 33
NOP: Final = 1 << 34
FLOAT_ATOMIC: Final = 1 << 35
BUFFER: Final = 1 << 36
DOUBLE: Final = 1 << 37
MULTIPLY: Final = 1 << 38  # of 32-bit integers
CONVERT: Final = 1 << 39
TIMED: Final = 1 << 40  # when it runs matters

# By opcode or by operands.
READS_M0_EARLY: Final = 1 << 41
LOADS_TO_LDS: Final = 1 << 42
PARTIAL_DST: Final = 1 << 43  # the result is moved to another place in its register
DPP: Final = 1 << 44
WIDE_STORE: Final = 1 << 45
VALU_WRITES_SCALAR: Final = 1 << 46
VALU_WRITES_VCC: Final = 1 << 47
VALU_WRITES_EXEC: Final = 1 << 48
SALU_WRITES_M0: Final = 1 << 49
WRITES_EXEC: Final = 1 << 50
READS_SCALAR: Final = 1 << 51
SCALAR_BUFFER: Final = 1 << 52
_CLASSIFIED: Final = 1 << 53

VECTOR_MEMORY: Final = VMEM | LDS
MEMORY: Final = VMEM | LDS | SMEM
LEAVES: Final = CALL | RETURN
PINNED: Final = CONTROL | WAIT | LEAVES | PC_RELATIVE | SETREG | GETREG | MESSAGE | TIMED

# Roles by the start of the opcode's name. Every row that matches applies.
_BY_PREFIX: Final[list[tuple[str, int]]] = [
    ("v_mfma v_smfmac", MFMA),
    ("v_wmma v_swmmac", WMMA),
    ("v_dot", DOT),
    ("v_mfma_f64", DOUBLE_MFMA),
    ("v_fma_f64 v_fmac_f64", DOUBLE_FMA),
    ("v_readlane v_readfirstlane", READS_LANE),
    ("v_readlane v_writelane", SELECTS_LANE),
    ("v_permlane", PERMLANE),
    ("v_swap v_permlane16_swap v_permlane32_swap", SWAP),
    ("v_div_fmas", DIV_FMAS),
    ("v_cndmask v_addc_ v_subb_ v_subbrev_ v_div_fmas", READS_MASK),
    ("v_accvgpr_read", ACC_READ),
    ("v_accvgpr_write", ACC_WRITE),
    ("v_fma_mixhi v_mad_mixhi v_cvt_scalef32", PARTIAL_DST),
    ("v_movrel v_swaprel s_movrel s_set_gpr_idx", INDEXED),
    ("s_setreg s_setvskip", SETREG),
    ("s_getreg", GETREG),
    ("s_denorm_mode", DENORM_MODE),
    ("s_sendmsg s_get_barrier_state s_barrier_signal_isfirst", MESSAGE),
    ("s_sendmsg s_ttracedata s_movrel ds_read_addtid ds_write_addtid ds_append ds_consume ds_gws", READS_M0_EARLY),
    ("s_swappc s_call", CALL),
    ("s_setpc", RETURN),
    ("s_getpc", PC_RELATIVE),
    ("s_nop", NOP),
    ("s_memtime s_memrealtime s_barrier_ s_get_ s_sleep s_rfe s_alloc", TIMED),
    ("v_mul_lo_u32 v_mul_hi_u32 v_mul_hi_i32 v_mad_u64 v_mad_i64", MULTIPLY),
    ("v_cvt_f v_cvt_u32 v_cvt_i32", CONVERT),
    ("buffer_inv buffer_wbinvl1 buffer_gl global_inv", INVALIDATE),
    ("global_load_lds scratch_load_lds", LOADS_TO_LDS | READS_M0_EARLY),
    ("buffer_atomic_f global_atomic_f flat_atomic_f", FLOAT_ATOMIC),
    ("buffer_ tbuffer_", BUFFER),
    ("s_buffer_", SCALAR_BUFFER),
    ("p_wait p_async", WAIT),
]
_BY_NAME: Final = {
    "s_barrier": BARRIER,
    "s_barrier_signal": BARRIER,
    "s_barrier_signal_isfirst": BARRIER,
    "s_waitcnt": WAIT,
    "s_waitcnt_vscnt": WAIT,
    "s_wait_loadcnt": WAIT,
    "s_wait_storecnt": WAIT,
    "s_wait_dscnt": WAIT,
    "s_wait_kmcnt": WAIT,
}
_PREFIXES: Final[list[tuple[tuple[str, ...], int]]] = [(tuple(words.split()), role) for words, role in _BY_PREFIX]


def _unit(format: int) -> int:
    if format == ins.PSEUDO:
        return 0
    if format <= ins.SOPC:
        return SALU
    if format == ins.SOPP:
        return CONTROL
    if format == ins.SMEM:
        return SMEM
    if format <= ins.VOP3P:
        return VALU
    if format == ins.DS:
        return LDS
    return VMEM | FLAT if format == ins.FLAT else VMEM


def _classify(op: Opcode) -> int:
    role = _CLASSIFIED | _unit(op.format) | _BY_NAME.get(op.name, 0)
    for prefixes, bits in _PREFIXES:
        if op.name.startswith(prefixes):
            role |= bits
    if role & (VALU | MFMA) == VALU:
        role |= PLAIN_VALU
    if op.flags & ins.TRANSCENDENTAL:
        role |= TRANS
    if op.dst_type == ins.F64 or ins.F64 in op.src_types:
        role |= DOUBLE
    if op.flags & ins.BRANCH and not role & CALL:
        role |= JUMP
    return role


def _add(ranges: i64, code: int, size: int) -> i64:
    """Constants and NULL are not registers."""
    if code >= VGPR0 or (0 <= code < SCALAR_CODES and code != NULL) or code == SCC:
        return with_range(ranges, code, size)
    return ranges


def _sources(inst: Instruction, mask_size: i64) -> i64:
    ranges: i64 = 0
    if inst.src0 != NONE:
        ranges = _add(ranges, inst.src0, slot_size(inst, 0))
    if inst.src1 != NONE:
        ranges = _add(ranges, inst.src1, slot_size(inst, 1))
    if inst.src2 != NONE:
        ranges = _add(ranges, inst.src2, slot_size(inst, 2))
    if inst.src3 != NONE:
        ranges = _add(ranges, inst.src3, 1)
    flags = inst.op.flags
    if flags & ins.READS_SCC:
        ranges = with_range(ranges, SCC, 1)
    if flags & ins.READS_VCC:
        ranges = with_range(ranges, VCC, mask_size)
    if flags & ins.READS_M0 or inst.addressing & ins.TO_LDS:
        ranges = with_range(ranges, M0, 1)
    return ranges


def _moves_result(inst: Inst) -> bool:
    if inst.form & ins.SDWA:
        return inst.control & 7 != ins.DWORD
    if inst.op.format == ins.VOP3P:
        return False
    return inst.op_sel & 8 != 0 or (inst.op_sel & 4 != 0 and inst.op.name.startswith("v_cvt_sr"))


def describe(inst: Inst, mask_size: i64) -> None:
    """Sets the role and the registers. The EXEC that masks a vector instruction is not among its `reads`."""
    op = inst.op
    if not op.role:
        op.role = _classify(op)
    role: i64 = op.role
    flags = op.flags
    reads = _sources(inst, mask_size)
    writes: i64 = 0
    more_reads: i64 = 0
    if inst.dst != NONE:
        writes = _add(0, inst.dst, slot_size(inst, DST))
        if flags & ins.READS_DST or role & SWAP:
            reads = _add(reads, inst.dst, slot_size(inst, DST))
    if inst.dst2 != NONE:
        writes = _add(writes, inst.dst2, op.dst2_size)
    if flags & ins.WRITES_SCC:
        writes = with_range(writes, SCC, 1)
    if flags & ins.WRITES_EXEC:
        writes = with_range(writes, EXEC, mask_size)
        if role & SALU:
            reads = with_range(reads, EXEC, mask_size)
    if role & VALU:
        if role & SWAP:
            writes = _add(writes, inst.src0, 1)
        if inst.form & (ins.DPP | ins.DPP8):
            role |= DPP
        if (inst.op_sel or inst.form & ins.SDWA) and _moves_result(inst):
            role |= PARTIAL_DST
        if covers(writes, 0, SCALAR_CODES):
            role |= VALU_WRITES_SCALAR
            if covers(writes, VCC, VCC + 2):
                role |= VALU_WRITES_VCC
            if covers(writes, EXEC, EXEC + 2):
                role |= VALU_WRITES_EXEC | WRITES_EXEC
        pair = inst.pair
        if pair is not None:
            more_reads = _sources(pair, mask_size)
            writes = _add(writes, pair.dst, 1)
            if pair.op.flags & ins.READS_DST:
                more_reads = _add(more_reads, pair.dst, 1)
    elif role & SALU:
        if inst.dst == M0:
            role |= SALU_WRITES_M0
        if covers(writes, EXEC, EXEC + 2):
            role |= WRITES_EXEC
        if inst.symbol:
            role |= PC_RELATIVE
    elif role & VECTOR_MEMORY:
        if inst.addressing & ins.TO_LDS:
            role |= LOADS_TO_LDS | READS_M0_EARLY
        elif inst.addressing & ins.GDS:
            role |= READS_M0_EARLY
        elif role & VMEM and inst.src1 != NONE and slot_size(inst, 1) > 2:
            role |= WIDE_STORE
    if covers(reads, 0, SCALAR_CODES) or covers(more_reads, 0, SCALAR_CODES):
        role |= READS_SCALAR
    inst.role = role
    inst.reads = reads
    inst.more_reads = more_reads
    inst.writes = writes


def describe_function(function: MachineFunction) -> None:
    mask_size = function.context.target.wave // 32
    roles: i64 = 0
    for block in function.blocks:
        for inst in block.insts:
            describe(inst, mask_size)
            roles |= inst.role
    function.roles = roles
    if roles & INDEXED:
        _widen_indexed_moves(function)


def _widen_indexed_moves(function: MachineFunction) -> None:
    """For the hazards, such a move touches its whole tuple."""
    for block in function.blocks:
        for inst in block.insts:
            if isinstance(inst, IndexedMove):
                inst.reads = with_range(inst.reads, inst.dst if inst.is_write else inst.src0, inst.count)
                if inst.is_write:
                    inst.writes = with_range(0, inst.dst, inst.count)


def reads_any(inst: Inst, ranges: i64) -> bool:
    return overlap(inst.reads, ranges) or overlap(inst.more_reads, ranges)


def conflict(one: Inst, other: Inst) -> bool:
    """Whether either writes a register that the other reads or writes."""
    return reads_any(other, one.writes) or overlap(other.writes, one.reads) or overlap(other.writes, one.writes)


def make(isa: InstructionSet, name: str, offset: int = 0, dst: int = NONE, src0: int = NONE) -> Inst:
    """A new instruction, described."""
    inst = Inst(isa.get(name))
    inst.offset = offset
    inst.dst = dst
    inst.src0 = src0
    describe(inst, 2)
    return inst
