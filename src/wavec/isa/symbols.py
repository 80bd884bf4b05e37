"""The symbolic spellings of immediates and control fields in LLVM's assembly syntax."""

from __future__ import annotations

from typing import Final

from wavec.isa.instruction import BRANCH, DLC, GLC, LOADS, SC1, SLC, SMEM, STORES, Instruction, Opcode
from wavec.isa.table import InstructionSet
from wavec.isa.waits import EXP_MAXIMUM, lgkm_maximum, pack_waitcnt, unpack_waitcnt, vm_maximum

SDWA_SELECTORS: Final = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]
SDWA_UNUSED: Final = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]
SCOPES: Final = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]
INDEX_MODES: Final = ["SRC0", "SRC1", "SRC2", "DST"]
DELAYS: Final = (
    "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 "
    "SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3"
).split()
DELAY_SKIPS: Final = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]

# `number:NAME:first generation:last generation`
_HARDWARE_REGISTERS: Final = (
    "1:MODE:6:11 2:STATUS:6:11 3:TRAPSTS:6:11 4:HW_ID:6:9 5:GPR_ALLOC:6:11 6:LDS_ALLOC:6:11 7:IB_STS:6:12 "
    "15:SH_MEM_BASES:9:11 16:TBA_LO:9:10 17:TBA_HI:9:10 18:TMA_LO:9:10 19:TMA_HI:9:10 20:FLAT_SCR_LO:10:11 "
    "21:FLAT_SCR_HI:10:11 23:HW_ID1:10:11 24:HW_ID2:10:11 29:SHADER_CYCLES:11:11 1:WAVE_MODE:12:12 "
    "2:WAVE_STATUS:12:12 4:WAVE_STATE_PRIV:12:12 5:WAVE_GPR_ALLOC:12:12 6:WAVE_LDS_ALLOC:12:12 "
    "17:WAVE_EXCP_FLAG_PRIV:12:12 18:WAVE_EXCP_FLAG_USER:12:12 19:WAVE_TRAP_CTRL:12:12 "
    "20:WAVE_SCRATCH_BASE_LO:12:12 21:WAVE_SCRATCH_BASE_HI:12:12 23:WAVE_HW_ID1:12:12 24:WAVE_HW_ID2:12:12 "
    "26:WAVE_SCHED_MODE:12:12 29:SHADER_CYCLES_LO:12:12 30:SHADER_CYCLES_HI:12:12"
)
_MESSAGES: Final = (
    "1:INTERRUPT:6:12 3:DEALLOC_VGPRS:11:12 4:SAVEWAVE:8:10 5:STALL_WAVE_GEN:9:11 6:HALT_WAVES:9:11 "
    "10:GET_DOORBELL:9:10 11:GET_DDID:10:10 128:RTN_GET_DOORBELL:11:12 129:RTN_GET_DDID:11:12 "
    "130:RTN_GET_TMA:11:12 131:RTN_GET_REALTIME:11:12 132:RTN_SAVE_WAVE:11:12 133:RTN_GET_TBA:11:12 "
    "134:RTN_GET_TBA_TO_PC:11:12 135:RTN_GET_SE_AID_ID:12:12"
)

# The fields of s_waitcnt_depctr: name, lowest bit, maximum.
_DEPENDENCY_COUNTERS: Final = [
    ("hold_cnt", 7, 1),
    ("sa_sdst", 0, 1),
    ("va_vdst", 12, 15),
    ("va_sdst", 9, 7),
    ("va_ssrc", 8, 1),
    ("va_vcc", 1, 1),
    ("vm_vsrc", 2, 7),
]

_DATA_FORMATS: Final = (
    "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 16_16_16_16 32_32_32 "
    "32_32_32_32 RESERVED_15"
).split()
_NUMBER_FORMATS: Final = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"]
# From gfx10 on, formats are numbered through. By data format from "8" on, a bit for each number format that it has.
_GFX10_FORMATS: Final = [0x3F, 0xBF, 0x3F, 0xB0, 0xBF, 0xBF, 0xBF, 0x3F, 0x3F, 0x3F, 0xB0, 0xBF, 0xB0, 0xB0]
_GFX11_FORMATS: Final = _GFX10_FORMATS[:5] + [0x80, 0x80, 0x33] + _GFX10_FORMATS[8:]
DEFAULT_BUFFER_FORMAT: Final = 1


def _names(table: str, prefix: str, generation: int) -> dict[int, str]:
    rows = [entry.split(":") for entry in table.split()]
    return {int(row[0]): prefix + row[1] for row in rows if int(row[2]) <= generation <= int(row[3])}


def hardware_registers(isa: InstructionSet) -> dict[int, str]:
    names = _names(_HARDWARE_REGISTERS, "HW_REG_", isa.generation)
    if isa.scoped_cache:
        names[20] = "HW_REG_XCC_ID"
    if isa.generation == 10 and isa.second_rdna:
        names[29] = "HW_REG_SHADER_CYCLES"
    return names


def messages(isa: InstructionSet) -> dict[int, str]:
    return _names(_MESSAGES, "MSG_", isa.generation)


def dependency_counters(isa: InstructionSet) -> list[tuple[str, int, int]]:
    return _DEPENDENCY_COUNTERS if isa.second_rdna else _DEPENDENCY_COUNTERS[1:]


def _counters_text(counters: list[tuple[str, int, int]]) -> str:
    """Of the names with their counts and maxima, those that wait; or else all."""
    waiting = [counter for counter in counters if counter[1] != counter[2]]
    return " ".join([f"{name}({count})" for name, count, _ in waiting or counters])


def _waitcnt_text(isa: InstructionSet, value: int) -> str:
    generation = isa.generation
    vm, exp, lgkm = unpack_waitcnt(generation, value)
    if value != pack_waitcnt(generation, vm, exp, lgkm):
        return hex(value)
    counters = [("vmcnt", vm, vm_maximum(generation)), ("expcnt", exp, EXP_MAXIMUM)]
    return _counters_text(counters + [("lgkmcnt", lgkm, lgkm_maximum(generation))])


def _dependency_text(isa: InstructionSet, value: int) -> str:
    fields = dependency_counters(isa)
    if value & ~sum([maximum << shift for _, shift, maximum in fields]):
        return hex(value)
    return _counters_text([(f"depctr_{name}", value >> shift & maximum, maximum) for name, shift, maximum in fields])


def _delay_text(value: int) -> str:
    first, skip, second = value & 15, value >> 4 & 7, value >> 7
    if max(first, second) >= len(DELAYS) or skip >= len(DELAY_SKIPS) or value == 0:
        return str(value)
    parts = [f"instid0({DELAYS[first]})"] if first else []
    if skip:
        parts.append(f"instskip({DELAY_SKIPS[skip]})")
    if second:
        parts.append(f"instid1({DELAYS[second]})")
    return " | ".join(parts)


def immediate_text(isa: InstructionSet, inst: Instruction) -> str:
    """Of a scalar instruction whose opcode has an `immediate`."""
    value = inst.offset & 0xFFFF
    spelling = inst.op.immediate
    if spelling == "vmcnt":
        return _waitcnt_text(isa, value)
    if spelling == "delay":
        return _delay_text(value)
    if spelling == "depctr":
        return _dependency_text(isa, value)
    if spelling == "hwreg":
        name = hardware_registers(isa).get(value & 63, str(value & 63))
        return f"hwreg({name})" if value >> 6 == 31 << 5 else f"hwreg({name}, {value >> 6 & 31}, {(value >> 11) + 1})"
    if spelling == "sendmsg":
        name = messages(isa).get(value, "")
        if name:
            return f"sendmsg({name})"
        if isa.generation >= 11:
            return f"sendmsg({value}, 0, 0)" if value < 256 else str(value)
        return str(value) if value & ~0x37F else f"sendmsg({value & 15}, {value >> 4 & 7}, {value >> 8})"
    if value == 0xFFFF and inst.op.name == "s_barrier_wait":
        return "-1"
    if spelling == "gpr_idx" and value < 16:
        return f"gpr_idx({','.join([mode for at, mode in enumerate(INDEX_MODES) if value >> at & 1])})"
    return str(value) if inst.op.flags & BRANCH or (spelling == "decimal" and value <= 64) else hex(value)


def dpp_pattern_text(isa: InstructionSet, pattern: int) -> str:
    """Empty for a pattern that the target lacks."""
    if pattern < 0x100:
        return f"quad_perm:[{pattern & 3},{pattern >> 2 & 3},{pattern >> 4 & 3},{pattern >> 6}]"
    group, amount = (pattern >> 4) - 0x10, pattern & 15
    if group < 3:
        return f"row_{['shl', 'shr', 'ror'][group]}:{amount}" if amount else ""
    if group == 4 and amount < 2:
        return "row_half_mirror" if amount else "row_mirror"
    if isa.generation >= 10:
        return f"row_share:{amount}" if group == 5 else f"row_xmask:{amount}" if group == 6 else ""
    if group == 3 and amount & 3 == 0:
        return f"wave_{['shl', 'rol', 'shr', 'ror'][amount >> 2]}:1"
    if group == 4 and amount < 4:
        return "row_bcast:15" if amount == 2 else "row_bcast:31"
    return f"row_newbcast:{amount}" if group == 5 and isa.unified_registers else ""


def swizzle_text(isa: InstructionSet, value: int) -> str:
    if value >> 8 == 0x80:
        return f"swizzle(QUAD_PERM,{value & 3},{value >> 2 & 3},{value >> 4 & 3},{value >> 6 & 3})"
    if isa.generation >= 9 and value & ~31 == 0xE000:
        return f"swizzle(FFT,{value & 31})"
    if isa.generation >= 9 and value & ~0x7E0 == 0xC000:
        return f"swizzle(ROTATE,{value >> 10 & 1},{value >> 5 & 31})"
    keep, force, flip = value & 31, value >> 5 & 31, value >> 10
    if value >= 0x8000 or keep & force or flip & ~keep:
        return str(value)  # the symbolic forms would give other bits
    if keep == 31 and flip and flip & flip - 1 == 0:
        return f"swizzle(SWAP,{flip})"
    if keep == 31 and flip and flip & flip + 1 == 0:
        return f"swizzle(REVERSE,{flip + 1})"
    group = 32 - keep
    if group > 1 and group & group - 1 == 0 and flip == 0:
        return f"swizzle(BROADCAST,{group},{force})"
    letters = ["01pi"[(keep >> bit & 1) * 2 + ((force | flip) >> bit & 1)] for bit in range(4, -1, -1)]
    return f'swizzle(BITMASK_PERM,"{"".join(letters)}")'


def buffer_format_text(isa: InstructionSet, value: int) -> str:
    if isa.generation < 10:
        parts = [f"BUF_DATA_FORMAT_{_DATA_FORMATS[value & 15]}"] if value & 15 != 1 or value == 1 else []
        if value >> 4 == 6 and isa.generation <= 7:
            parts.append("BUF_NUM_FORMAT_SNORM_OGL")
        elif value >> 4:
            parts.append(f"BUF_NUM_FORMAT_{_NUMBER_FORMATS[value >> 4]}")
        return f"[{','.join(parts)}]"
    names = ["INVALID"]
    for at, present in enumerate(_GFX10_FORMATS if isa.generation == 10 else _GFX11_FORMATS):
        names += [f"{_DATA_FORMATS[at + 1]}_{name}" for bit, name in enumerate(_NUMBER_FORMATS) if present >> bit & 1]
    return f"[BUF_FMT_{names[value]}]" if value < len(names) else str(value)


def temporal_hint_text(op: Opcode, cache: int) -> str:
    hint = cache & 7
    if op.flags & LOADS and op.flags & STORES:
        return "TH_ATOMIC_" + ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "0x5", "CASCADE_NT", "0x7"][hint]
    stores = op.flags & STORES != 0
    name = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", "NT_WB"][hint]
    if hint == 3:
        name = "BYPASS" if cache >> 3 == 3 else "WB" if stores else name
    return f"TH_STORE_{name}" if stores else f"TH_LOAD_{name}"


def cache_bit_names(isa: InstructionSet, op: Opcode) -> list[tuple[int, str]]:
    """Before gfx12."""
    if isa.scoped_cache and op.format != SMEM:
        return [(GLC, "sc0"), (SLC, "nt"), (SC1, "sc1")]
    return [(GLC, "glc"), (SLC, "slc"), (DLC, "dlc"), (SC1, "scc")]
