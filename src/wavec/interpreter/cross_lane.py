"""Intrinsics that move values between the lanes of a wave."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.dpp import source_lanes
from wavec.emu.rules.lanes import swizzled_lanes
from wavec.interpreter import integers
from wavec.interpreter.amdgcn import immediate
from wavec.interpreter.lanes import ARBITRARY, POISON, Lanes, choose, derived, filled, regroup, settled, wrap
from wavec.interpreter.state import Rule, State
from wavec.ir.values import Instruction


def _own(state: State) -> Array:
    return np.arange(state.size) % state.wave


def _rows(state: State, source: Array) -> Array:
    """The rows that hold the given lane of each lane's own wave."""
    rows: Array = (np.arange(state.size) & -state.wave) + (source.astype(np.int64) & state.wave - 1)
    return rows


def _fetch(state: State, value: Lanes, source: Array, otherwise: Lanes | None = None) -> Lanes:
    """What an inactive lane holds is not known, so it gives `otherwise`, or an arbitrary value."""
    rows = _rows(state, source)
    is_live = (state.active[rows] | ~state.active)[:, None]
    found = settled(value[rows])
    return found.doubting(ARBITRARY, ~is_live) if otherwise is None else choose(is_live, found, otherwise)


def _zero(state: State, inst: Instruction) -> Lanes:
    return filled(inst.type, state.size)


def _ballot(state: State, inst: Instruction, condition: Lanes) -> Lanes:
    votes = choose(state.active[:, None], condition, Lanes(np.zeros_like(condition.bits)))
    by_wave = Lanes(votes.bits.reshape(-1, state.wave), votes.doubts().reshape(-1, state.wave))
    return settled(regroup(by_wave, 1, inst.type.bits, 1))[np.arange(state.size) // state.wave]


def _compare_lanes(state: State, inst: Instruction, a: Lanes, b: Lanes, predicate: Lanes) -> Lanes:
    return _ballot(state, inst, integers.compare(immediate(predicate), 0, a, b, inst.operands[0].type.bits))


def _inverse_ballot(state: State, inst: Instruction, mask: Lanes) -> Lanes:
    return derived(wrap(mask.bits >> _own(state)[:, None].astype(mask.bits.dtype), 1), mask)


def _count_below(first: int, state: State, inst: Instruction, mask: Lanes, base: Lanes) -> Lanes:
    below = wrap((1 << (_own(state)[:, None] - first).clip(0, 32)) - 1, 32)
    return derived(base.bits + np.bitwise_count(mask.bits & below), mask, base)


def _first_active(state: State) -> Array:
    first: Array = state.active.reshape(-1, state.wave).argmax(axis=1).repeat(state.wave)
    return first


def _lane_operand(state: State, inst: Instruction, lane: Lanes) -> Array:
    return state.certain(inst, lane, "the lane's number")[_rows(state, _first_active(state))]


def _write_lane(state: State, inst: Instruction, value: Lanes, lane: Lanes, old: Lanes) -> Lanes:
    return choose((_own(state) == _lane_operand(state, inst, lane) % state.wave)[:, None], value, old)


def _pull(state: State, inst: Instruction, address: Lanes, value: Lanes) -> Lanes:
    span = 32 if state.target.generation in (10, 11) else state.wave
    found = _fetch(state, value, (_own(state) & -span) + (address.bits[:, 0] >> 2) % span, _zero(state, inst))
    return derived(found.bits, found, address)


def _swizzle(state: State, inst: Instruction, value: Lanes, pattern: Lanes) -> Lanes:
    return _fetch(state, value, swizzled_lanes(immediate(pattern) & 0xFFFF, _own(state)), _zero(state, inst))


def _update_dpp(state: State, inst: Instruction, old: Lanes, value: Lanes, *controls: Lanes) -> Lanes:
    pattern, rows, banks, zero_fills = map(immediate, controls)
    own, missing = _own(state), _zero(state, inst) if zero_fills else old
    source = source_lanes(pattern, own)
    moved = choose(source[:, None] >= 0, _fetch(state, value, source, missing), missing)
    return choose((rows >> (own >> 4) & banks >> (own >> 2 & 3) & 1 != 0)[:, None], moved, old)


def _move_dpp(state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    return _update_dpp(state, inst, filled(inst.type, state.size, doubt=POISON), *operands)


def _permute_rows(other_row: int, state: State, inst: Instruction, old: Lanes, value: Lanes, *controls: Lanes) -> Lanes:
    low, high, fetches_inactive, zero_fills = controls
    own = _own(state)
    selector = np.where(own & 8, high.bits[:, 0], low.bits[:, 0]) >> 4 * (own & 7) & 15
    missing = None if immediate(fetches_inactive) else _zero(state, inst) if immediate(zero_fills) else old
    return _fetch(state, value, own & ~15 ^ other_row | selector, missing)


def _swap_rows(distance: int, state: State, inst: Instruction, a: Lanes, b: Lanes, *controls: Lanes) -> Lanes:
    own = _own(state)
    odd = (own & distance != 0)[:, None]
    other_a, other_b = (_fetch(state, value, own ^ distance) for value in (a, b))
    return Lanes(members=[choose(odd, other_b, a), choose(odd, b, other_a)])


def _read_transposed(bits: int, state: State, inst: Instruction, pointer: Lanes) -> Lanes:
    """Sixteen lanes read a matrix of sixteen columns row by row, and each gets one column."""
    count = inst.type.bits // bits
    data = state.locate(inst, pointer, inst.operands[0].type.addrspace, inst.type.store_size).read()
    order = np.arange(state.size * count).reshape(-1, count, 16).transpose(0, 2, 1).reshape(-1, count)
    columns = regroup(data, 8, bits, count)[np.divmod(order, count)]
    return regroup(columns, bits, inst.type.element.bits, inst.type.count)


RULES: dict[str, Rule] = {
    "ballot": _ballot,
    "icmp": _compare_lanes,
    "inverse.ballot": _inverse_ballot,
    "mbcnt.lo": partial(_count_below, 0),
    "mbcnt.hi": partial(_count_below, 32),
    "readfirstlane": lambda state, inst, value: _fetch(state, value, _first_active(state)),
    "readlane": lambda state, inst, value, lane: _fetch(state, value, _lane_operand(state, inst, lane)),
    "writelane": _write_lane,
    "ds.bpermute": _pull,
    "ds.swizzle": _swizzle,
    "update.dpp": _update_dpp,
    "mov.dpp": _move_dpp,
    "permlane16": partial(_permute_rows, 0),
    "permlanex16": partial(_permute_rows, 16),
    "permlane64": lambda state, inst, value: _fetch(state, value, _own(state) ^ 32),
    "permlane16.swap": partial(_swap_rows, 16),
    "permlane32.swap": partial(_swap_rows, 32),
    **{f"ds.read.tr{bits}.b{96 if bits == 6 else 64}": partial(_read_transposed, bits) for bits in (4, 6, 8, 16)},
}
