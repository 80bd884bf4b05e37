"""Moves between lanes, and swaps of registers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.emu.alu import DST_HIGH, Rule
from wavec.emu.arrays import Array, join
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import transfer
from wavec.emu.waves import Step, Waves


def _pick(value: Array, lanes: Array) -> Array:
    """Each wave's value in the given lanes."""
    picked: Array = value[np.arange(len(value))[:, None], lanes]
    return picked


def _read_lane(operands: Operands) -> Step:
    value, lane = operands.dword(operands.inst.src0), operands.dword(operands.inst.src1)
    store = operands.set_dwords(operands.inst.dst)
    return lambda waves: store(waves, _pick(waves.spread(value(waves)), lane(waves) & waves.lanes - 1))


def _read_first_lane(operands: Operands) -> Step:
    value, store = operands.dword(operands.inst.src0), operands.set_dwords(operands.inst.dst)
    return lambda waves: store(waves, _pick(waves.spread(value(waves)), waves.active.argmax(axis=1)[:, None]))


def _write_lane(operands: Operands) -> Step:
    inst, lanes = operands.inst, np.arange(operands.target.wave)
    value, lane, old = operands.dword(inst.src0), operands.dword(inst.src1), operands.dword(inst.dst)
    store = operands.set_every_lane(inst.dst)
    return lambda waves: store(waves, np.where(lanes == lane(waves) & waves.lanes - 1, value(waves), old(waves)))


def _permute_rows(other_row: int, by_lane: bool, operands: Operands) -> Step:
    """v_permlane16 and its kin. The low bits of `op_sel` are DPP's fetch-inactive and bound-control."""
    inst, lanes = operands.inst, np.arange(operands.target.wave)
    value, old = operands.dword(inst.src0), operands.dword(inst.dst)
    low, high = operands.dword(inst.src1), operands.dword(inst.src2)
    store, shifts = operands.set_dwords(inst.dst), (4 * (lanes & 15)).astype(np.uint64)

    def step(waves: Waves) -> None:
        selectors = low(waves) if by_lane else join(*np.broadcast_arrays(low(waves), high(waves))) >> shifts
        source = lanes & ~15 ^ other_row | (selectors & 15).astype(np.int64)
        result = _pick(value(waves), source)
        if waves.live is not None and not inst.op_sel & 1:
            result = np.where(_pick(waves.live, source), result, 0 if inst.op_sel & 2 else old(waves))
        store(waves, result)

    return step


def _swap_rows(distance: int, operands: Operands) -> Step:
    """The destination's odd rows of `distance` lanes change places with the source's even ones."""
    inst, lanes = operands.inst, np.arange(operands.target.wave)
    first, second = operands.dword(inst.dst), operands.dword(inst.src0)
    set_first, set_second = operands.set_dwords(inst.dst), operands.set_dwords(inst.src0)
    odd = lanes & distance != 0

    def step(waves: Waves) -> None:
        a, b = first(waves), second(waves)
        new_a, new_b = np.where(odd, b[:, lanes ^ distance], a), np.where(odd, b, a[:, lanes ^ distance])
        set_first(waves, new_a)
        set_second(waves, new_b)

    return step


def _swap(width: int, operands: Operands) -> Step:
    inst = operands.inst
    places = [(inst.dst, 16 if inst.op_sel & DST_HIGH else 0), (inst.src0, 16 * (inst.op_sel & 1))]
    readers = [(operands.dword(code), shift) for code, shift in places]
    writers = [operands.set_field(code, shift, width) for code, shift in reversed(places)]

    def step(waves: Waves) -> None:
        for write, value in zip(writers, [read(waves) >> shift for read, shift in readers]):
            write(waves, value)

    return step


def _through_lds(operands: Operands, compute: Callable[[Waves], Array]) -> Step:
    """These use the LDS crossbar, and so its counter, but not its memory."""
    store = operands.set_dwords(operands.inst.dst)
    announce = transfer.announcer(operands)

    def step(waves: Waves) -> None:
        store(waves, compute(waves))
        announce(waves, [])

    return step


def swizzled_lanes(pattern: int, lane: Array) -> Array:
    mask, amount = pattern & 31, pattern >> 5 & 31
    if pattern >= 0xE000:
        mirrored = sum((lane >> bit & 1) << 4 - bit for bit in range(5))
        source: Array = mirrored >> mask.bit_count() | lane & mask
    elif pattern >= 0xC000:
        source = lane & mask | lane + (-amount if pattern & 0x400 else amount) & ~mask
    elif pattern >= 0x8000:
        source = lane & ~3 | pattern >> 2 * (lane & 3) & 3
    else:
        source = (lane & mask | amount) ^ pattern >> 10
    return source & 31 | lane & 32


def _swizzle(operands: Operands) -> Step:
    value = operands.dword(operands.inst.src0)
    source = swizzled_lanes(operands.inst.offset & 0xFFFF, np.arange(operands.target.wave))
    return _through_lds(operands, lambda waves: (value(waves) * waves.active).take(source, axis=1))


def _addressed_lanes(operands: Operands) -> Callable[[Waves], Array]:
    """On gfx10 and gfx11, each half of a wave64 permutes by itself."""
    target, address, offset = operands.target, operands.dword(operands.inst.src0), operands.inst.offset
    span = 32 if target.generation in (10, 11) else target.wave
    first = np.arange(target.wave) & -span
    return lambda waves: first + (address(waves) + offset >> 2 & span - 1)


def _pull(fetch_inactive: bool, operands: Operands) -> Step:
    source, value = _addressed_lanes(operands), operands.dword(operands.inst.src1)
    return _through_lds(operands, lambda waves: _pick(value(waves) * (waves.active | fetch_inactive), source(waves)))


def _push(operands: Operands) -> Step:
    destination, value = _addressed_lanes(operands), operands.dword(operands.inst.src1)

    def compute(waves: Waves) -> Array:
        result, active = np.zeros(waves.shape, np.uint32), waves.active
        result[np.nonzero(active)[0], destination(waves)[active]] = value(waves)[active]
        return result

    return _through_lds(operands, compute)


RULES: dict[str, Builder] = {
    "v_readlane_b32": _read_lane,
    "v_readfirstlane_b32": _read_first_lane,
    "v_writelane_b32": _write_lane,
    "v_permlane16_b32": partial(_permute_rows, 0, False),
    "v_permlanex16_b32": partial(_permute_rows, 16, False),
    "v_permlane16_var_b32": partial(_permute_rows, 0, True),
    "v_permlanex16_var_b32": partial(_permute_rows, 16, True),
    "v_permlane64_b32": Rule("u32 = u32 u32@dst", lambda a, old: np.roll(a, 32, axis=1) if a.shape[1] == 64 else old),
    "v_permlane16_swap_b32": partial(_swap_rows, 16),
    "v_permlane32_swap_b32": partial(_swap_rows, 32),
    "v_swap_b32": partial(_swap, 32),
    "v_swap_b16": partial(_swap, 16),
    "ds_swizzle_b32": _swizzle,
    "ds_bpermute_b32": partial(_pull, False),
    "ds_bpermute_fi_b32": partial(_pull, True),
    "ds_permute_b32": _push,
}
