"""Branches, calls, waits, barriers, hardware registers, and what only matters to timing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NoReturn

import numpy as np

from wavec.emu.arrays import Array, signed16
from wavec.emu.faults import Trap
from wavec.emu.memory import ADDRESS_MASK, PRIVATE_APERTURE, SHARED_APERTURE
from wavec.emu.operands import Builder, Operands, constant
from wavec.emu.waits import waits_of
from wavec.emu.waves import FLAT_SCRATCH_ROW, GPR_INDEXING, Reader, Signal, Step, Waves
from wavec.isa.instruction import EXEC, M0, NONE, VCC

# Hardware registers.
MODE, MEMORY_BASES, FLAT_SCRATCH_LOW, FLAT_SCRATCH_HIGH, CYCLES = 1, 15, 20, 21, 29
DEBUG_TRAP = 3


def _target(operands: Operands) -> int:
    return operands.next_address + 4 * signed16(operands.inst.offset)


def _branch(operands: Operands) -> Step:
    target = _target(operands)
    return lambda waves: target


def _branch_if(code: int, is_set: bool, operands: Operands) -> Step:
    """Tests a lane mask, or SCC if `code` is NONE."""
    target, following = _target(operands), operands.next_address
    read: Reader = operands.mask_bits(code) if code != NONE else lambda waves: waves.scc[waves.rows]
    if_set, if_clear = (target, following) if is_set else (following, target)

    def step(waves: Waves) -> int | Array:
        value = read(waves)
        count = np.count_nonzero(value)
        return if_set if count == len(value) else np.where(value[:, 0], if_set, if_clear) if count else if_clear

    return step


def _link(operands: Operands) -> Callable[[Waves], None]:
    store, address = operands.set_qword(operands.inst.dst), constant(operands.next_address, np.uint64)
    return lambda waves: store(waves, address(waves))


def _call(operands: Operands) -> Step:
    link, target = _link(operands), _target(operands)

    def step(waves: Waves) -> int:
        link(waves)
        return target

    return step


def _jump(operands: Operands) -> Step:
    link, read = _link(operands), operands.qword(operands.inst.src0)

    def step(waves: Waves) -> int | Array:
        targets = (read(waves)[:, 0] & ADDRESS_MASK).view(np.int64)
        link(waves)
        return int(targets[0]) if (targets == targets[0]).all() else targets

    return step


def _wait(operands: Operands) -> Step:
    waits = waits_of(operands.inst, operands.target)

    def step(waves: Waves) -> None:
        for wait in waits:
            waves.in_flight.record(wait)

    return step


def _signal(signal: Signal | None, operands: Operands) -> Step:
    return lambda waves: signal


def _sleep(operands: Operands) -> Step:
    def step(waves: Waves) -> None:
        waves.polled = True
        if waves.memory.host:
            waves.changes += waves.memory.host.serve()

    return step


def _trap(operands: Operands) -> Step:
    def step(waves: Waves) -> NoReturn:
        said = waves.memory.host and waves.memory.host.last_error
        raise Trap(f"the kernel trapped after it printed: {said}" if said else "the kernel trapped")

    return _signal(None, operands) if operands.inst.offset == DEBUG_TRAP else step


def _field(immediate: int) -> tuple[int, int, int]:
    """The hardware register, and the shift and mask of the bits meant."""
    shift, width = immediate >> 6 & 31, (immediate >> 11 & 31) + 1
    return immediate & 63, shift, (1 << width) - 1 << shift & 0xFFFFFFFF


def _hardware_register(operands: Operands, number: int) -> Callable[[Waves], Array] | None:
    """The array that holds it for all waves, if it is kept."""
    if number == MODE:
        return lambda waves: waves.modes
    if number in (FLAT_SCRATCH_LOW, FLAT_SCRATCH_HIGH) and operands.target.generation >= 10:
        return lambda waves: waves.scalars[FLAT_SCRATCH_ROW + number - FLAT_SCRATCH_LOW]
    return None


def _get_register(operands: Operands) -> Step:
    number, shift, mask = _field(operands.inst.offset)
    register, store = _hardware_register(operands, number), operands.set_dwords(operands.inst.dst)
    fixed = constant(SHARED_APERTURE | PRIVATE_APERTURE >> 16 if number == MEMORY_BASES else 0)

    def step(waves: Waves) -> None:
        value = register(waves)[waves.rows] if register else waves.read_clock() if number == CYCLES else fixed(waves)
        store(waves, (value & mask) >> shift)

    return step


def _set_bits(operands: Operands, number: int, shift: int, mask: int, value: Reader) -> Step:
    register = _hardware_register(operands, number)

    def step(waves: Waves) -> Signal | None:
        if register:
            register(waves)[waves.rows] = register(waves)[waves.rows] & 0xFFFFFFFF - mask | value(waves) << shift & mask
        return Signal.MODE_CHANGED if number == MODE else None

    return step


def _set_register(operands: Operands) -> Step:
    return _set_bits(operands, *_field(operands.inst.offset), operands.dword(operands.inst.src0))


def _set_mode(shift: int, operands: Operands) -> Step:
    return _set_bits(operands, MODE, shift, 15 << shift, constant(operands.inst.offset & 15))


def _indexing(on: bool, operands: Operands) -> Step:
    return _set_bits(operands, MODE, 0, GPR_INDEXING, constant(GPR_INDEXING * on))


def _set_index(operands: Operands) -> Step:
    index, store = operands.dword(operands.inst.src0), operands.set_field(M0, 0, 8)
    return lambda waves: store(waves, index(waves))


def _set_indexed_operands(operands: Operands) -> Step:
    which, store = constant(operands.inst.offset & 15), operands.set_field(M0, 12, 4)
    return lambda waves: store(waves, which(waves))


def _start_indexing(operands: Operands) -> Step:
    set_index, set_operands, switch_on = (
        _set_index(operands),
        _set_indexed_operands(operands),
        _indexing(True, operands),
    )
    return lambda waves: set_index(waves) or set_operands(waves) or switch_on(waves)


_NO_EFFECT = """
    s_nop v_nop ds_nop v_pipeflush v_clrexcp s_clause s_delay_alu s_version s_setprio s_wakeup s_sendmsg
    s_waitcnt_depctr s_wait_alu s_wait_event s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm
    s_inst_prefetch s_set_inst_prefetch_distance s_icache_inv s_gl1_inv s_atc_probe s_atc_probe_buffer
    s_dcache_inv s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol s_dcache_discard s_dcache_discard_x2
    s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data s_prefetch_data_pc_rel s_buffer_prefetch_data
    s_cbranch_cdbgsys s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user
"""
_WAITS = """
    s_waitcnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_waitcnt_vscnt s_waitcnt_expcnt s_wait_idle s_wait_loadcnt
    s_wait_storecnt s_wait_dscnt s_wait_kmcnt s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt s_wait_loadcnt_dscnt
    s_wait_storecnt_dscnt
"""

RULES: dict[str, Builder] = {
    **dict.fromkeys(_NO_EFFECT.split(), partial(_signal, None)),
    **dict.fromkeys(_WAITS.split(), _wait),
    "s_branch": _branch,
    "s_cbranch_scc0": partial(_branch_if, NONE, False),
    "s_cbranch_scc1": partial(_branch_if, NONE, True),
    "s_cbranch_vccz": partial(_branch_if, VCC, False),
    "s_cbranch_vccnz": partial(_branch_if, VCC, True),
    "s_cbranch_execz": partial(_branch_if, EXEC, False),
    "s_cbranch_execnz": partial(_branch_if, EXEC, True),
    "s_getpc_b64": _link,
    "s_call_b64": _call,
    "s_setpc_b64": _jump,
    "s_swappc_b64": _jump,
    "s_endpgm": partial(_signal, Signal.END),
    "s_barrier": partial(_signal, Signal.BARRIER),
    "s_barrier_signal": partial(_signal, Signal.BARRIER_SIGNAL),
    "s_barrier_signal_isfirst": partial(_signal, Signal.BARRIER_SIGNAL_IS_FIRST),
    "s_barrier_wait": partial(_signal, Signal.BARRIER_WAIT),
    "s_sleep": _sleep,
    "s_sleep_var": _sleep,
    "s_trap": _trap,
    "s_getreg_b32": _get_register,
    "s_setreg_b32": _set_register,
    "s_setreg_imm32_b32": _set_register,
    "s_round_mode": partial(_set_mode, 0),
    "s_denorm_mode": partial(_set_mode, 4),
    "s_set_gpr_idx_on": _start_indexing,
    "s_set_gpr_idx_off": partial(_indexing, False),
    "s_set_gpr_idx_idx": _set_index,
    "s_set_gpr_idx_mode": _set_indexed_operands,
}
