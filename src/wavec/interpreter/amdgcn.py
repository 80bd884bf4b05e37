"""AMD's intrinsics that ask about the launch or compute within one lane."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.floats import limits
from wavec.emu.rules.minifloat import find_format
from wavec.interpreter import floating
from wavec.interpreter.lanes import APPROXIMATE, Lanes, Unsupported, choose, derived, filled, regroup, signed, wrap
from wavec.interpreter.memory import LDS_BASE, PRIVATE_BASE
from wavec.interpreter.state import Rule, State
from wavec.ir.types import F32
from wavec.ir.values import Instruction

POINTERS = ("dispatch.ptr", "implicitarg.ptr", "kernarg.segment.ptr")
_OVERFLOW_MODE = 1 | 23 << 6  # s_setreg's name for the bit of MODE that makes narrow floats saturate


def immediate(value: Lanes) -> int:
    return int(value.bits[0, 0])


def _id(kind: int, axis: int, state: State, inst: Instruction) -> Lanes:
    return Lanes(wrap(state.launch.ids(state.numbers)[kind][axis][:, None], 32))


def _wave_id(state: State, inst: Instruction) -> Lanes:
    return Lanes(wrap(state.numbers[:, None] % state.launch.group_lanes // state.wave, 32))


def _pointer(name: str, state: State, inst: Instruction) -> Lanes:
    return filled(inst.type, state.size, state.launch.pointers[name])


def _is_in(base: int, state: State, inst: Instruction, pointer: Lanes) -> Lanes:
    return derived((pointer.bits >> 32 == base >> 32).view(np.uint8), pointer)


def _permute_bytes(state: State, inst: Instruction, high: Lanes, low: Lanes, selectors: Lanes) -> Lanes:
    data = np.concatenate([regroup(part, 32, 8, 4).bits for part in (low, high)], axis=1)
    choices = np.concatenate([data, (data[:, 1::2] >> 7) * 255, data[:, :1] & 0, data[:, :1] | 255], axis=1)
    chosen = np.take_along_axis(choices, np.minimum(regroup(selectors, 32, 8, 4).bits, 13), axis=1)
    return derived(chosen.view(np.uint32), high, low, selectors)


def _bit_field(is_signed: bool, state: State, inst: Instruction, a: Lanes, offset: Lanes, count: Lanes) -> Lanes:
    width = inst.type.bits
    number = signed(a.bits, width) if is_signed else a.bits
    start, size = ((value.bits % width).astype(number.dtype) for value in (offset, count))
    return derived(
        wrap(np.where(size == 0, 0, number >> start << width - size >> width - size), width), a, offset, count
    )


def _multiply_24(is_signed: bool, shift: int, state: State, inst: Instruction, a: Lanes, b: Lanes) -> Lanes:
    x, y = ((signed(wrap(v.bits, 24), 24) if is_signed else wrap(v.bits, 24)).astype(np.int64) for v in (a, b))
    return derived(wrap(x * y >> shift, inst.type.bits), a, b)


def _set_register(state: State, inst: Instruction, register: Lanes, value: Lanes) -> None:
    if immediate(register) != _OVERFLOW_MODE:
        raise Unsupported("the interpreter cannot change this hardware register")
    state.saturates[state.active] = value.bits[state.active] & 1


def _widen_pair(name: str, state: State, inst: Instruction, packed: Lanes, word: Lanes) -> Lanes:
    numbers: Array = find_format(name, state.target).decode(packed.bits)[:, 2 * immediate(word) :][:, :2]
    return derived(floating.rounded(numbers, F32), packed).doubting(APPROXIMATE, np.isnan(numbers))


def _narrow_pair(name: str, state: State, old: Lanes, a: Lanes, b: Lanes, word: Lanes, scale: Lanes | None) -> Lanes:
    """`old` is a pair of 16-bit words, and so is the result."""
    form = find_format(name, state.target)
    numbers = floating.numbers(np.concatenate([a.bits, b.bits], axis=1), F32)
    if scale:
        numbers = np.ldexp(numbers, 127 - (scale.bits >> 23 & 255).astype(np.int32))
    largest = float(limits(form.dtype).max)
    numbers = np.where(state.saturates, numbers.clip(-largest, largest), numbers).astype(np.float32)
    pair = derived(wrap(form.encode(numbers), 16), a, b, scale or a)
    return choose(np.arange(2) == immediate(word), pair, old)


def _narrow(name: str, state: State, inst: Instruction, a: Lanes, b: Lanes, old: Lanes, word: Lanes) -> Lanes:
    return regroup(_narrow_pair(name, state, regroup(old, 32, 16, 2), a, b, word, None), 16, 32, 1)


def _narrow_scaled(
    name: str, state: State, inst: Instruction, old: Lanes, a: Lanes, b: Lanes, scale: Lanes, word: Lanes
) -> Lanes:
    return _narrow_pair(name, state, old, a, b, word, scale)


RULES: dict[str, Rule] = {
    **{
        f"{name}.id.{letter}": partial(_id, kind, axis)
        for kind, name in enumerate(("workgroup", "workitem"))
        for axis, letter in enumerate("xyz")
    },
    **{name: partial(_pointer, name) for name in POINTERS},
    **{f"cvt.pk.f32.{name}": partial(_widen_pair, name) for name in ("fp8", "bf8")},
    **{f"cvt.pk.{name}.f32": partial(_narrow, name) for name in ("fp8", "bf8")},
    **{f"cvt.scalef32.pk.{name}.f32": partial(_narrow_scaled, name) for name in ("fp8", "bf8")},
    **{
        f"mul{part}.{t}24": partial(_multiply_24, t == "i", shift)
        for t in "iu"
        for part, shift in (("", 0), ("hi", 32))
    },
    "wave.id": _wave_id,
    "wavefrontsize": lambda state, inst: filled(inst.type, state.size, state.wave),
    "is.shared": partial(_is_in, LDS_BASE),
    "is.private": partial(_is_in, PRIVATE_BASE),
    "perm": _permute_bytes,
    "ubfe": partial(_bit_field, False),
    "sbfe": partial(_bit_field, True),
    "s.setreg": _set_register,
}
