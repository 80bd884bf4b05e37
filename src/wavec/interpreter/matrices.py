"""Dense matrix intrinsics: MFMA and WMMA. The emulator's helpers say which lane holds which element."""

from __future__ import annotations

import re
from functools import partial

import numpy as np

from wavec.emu.arrays import Array
from wavec.emu.rules import matrix
from wavec.emu.rules.minifloat import find_format, power_of_two
from wavec.interpreter import floating
from wavec.interpreter.amdgcn import immediate
from wavec.interpreter.lanes import APPROXIMATE, Lanes, Unsupported, derived, regroup, wrap
from wavec.interpreter.state import Rule, State
from wavec.ir import types
from wavec.ir.values import Instruction

_NAME = re.compile(r"amdgcn\.(mfma|wmma)(\.scale)?\.\w+\.(\d+)x\d+x(\d+)\.?(.*)")
_IEEE = (types.HALF, types.F32, types.F64)  # older intrinsics pass bfloat as i16


def _items(state: State, inst: Instruction, slot: int, value: Lanes, name: str) -> Array:
    """The numbers in an operand, by wave, lane and item."""
    type = inst.operands[slot].type
    bits = type.element.bits
    dwords = regroup(Lanes(value.bits), bits, 32, type.bits // 32).bits
    if name == "xf32":  # only ten bits of the mantissa take part
        name, dwords = "f32", dwords & 0xFFFFE000
    if not name:  # a last part that looks like a type is no part of an intrinsic's name
        name = f"f{bits}" if type.element in _IEEE else "i8" if inst.type.element is types.I32 else "bf16"
    numbers = find_format(name, state.target)
    return numbers.decode(dwords).astype(np.float64).reshape(state.size // state.wave, state.wave, -1)


def _accumulate(
    state: State, inst: Instruction, product: Array, addend: Lanes, factors: list[Lanes], clamp: bool
) -> Lanes:
    """`product` is by item, wave and lane. A doubt in any lane's factor reaches the whole wave."""
    type, product = inst.type.element, product.reshape(-1, state.size).T
    if product.shape != addend.bits.shape:
        raise Unsupported("the interpreter has no rule for this form of matrix product")
    doubts = [f.doubt.reshape(state.size // state.wave, -1).max(axis=1) for f in factors if f.doubt is not None]
    causes = [addend, *(Lanes(doubt=doubt.repeat(state.wave)[:, None]) for doubt in doubts)]
    if type.kind == types.INTEGER and type.bits == 32:
        total = product.astype(np.int64) + addend.bits.view(np.int32)
        return derived(wrap(total.clip(-(2**31), 2**31 - 1) if clamp else total, 32), *causes)
    type = types.BFLOAT if type.kind == types.INTEGER else type
    return derived(floating.rounded(product + floating.numbers(addend.bits, type), type), *causes).doubting(APPROXIMATE)


def _mfma(size: int, names: list[str], state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    a, b, addend, *modifiers = operands
    if any(map(immediate, modifiers)):
        raise Unsupported("the interpreter has no rule for MFMA's broadcasts")
    blocks = inst.type.count * 64 // size**2
    left, right = (matrix.by_rows(_items(state, inst, i, x, names[i]), size, blocks) for i, x in enumerate((a, b)))
    product = matrix.to_registers(left @ right.swapaxes(2, 3), 1 if inst.type.element is types.F64 else 4)
    return _accumulate(state, inst, product, addend, [a, b], False)


def _scaled_mfma(size: int, state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    def factor(slot: int) -> Array:
        name = matrix.F8F6F4[immediate(operands[3 + slot])]
        items = _items(state, inst, slot, operands[slot], name)[..., :32]
        rows = matrix.by_rows(items, size, 1, 2 if name.endswith("8") else 1)
        if not any(operands[at].bits.any() for at in (6, 8)):  # two zeros ask for no scaling
            return rows
        byte, scale = operands[5 + 2 * slot : 7 + 2 * slot]
        powers = power_of_two(scale.bits >> 8 * immediate(byte) & 255).reshape(-1, state.wave, 1)
        scaled: Array = rows * matrix.by_rows(powers, size, 1).repeat(32, axis=-1)
        return scaled

    product = matrix.to_registers(factor(0) @ factor(1).swapaxes(2, 3), 4)
    return _accumulate(state, inst, product, operands[2], [*operands[:2], operands[6], operands[8]], False)


def _wmma(depth: int, names: list[str], state: State, inst: Instruction, *operands: Lanes) -> Lanes:
    slots, clamp = (0, 1, 2), False
    if names[0].startswith("iu"):
        slots, clamp = (1, 3, 4), bool(immediate(operands[5]))
        names = [("i" if immediate(operands[at]) else "u") + names[0][2:] for at in (0, 2)]
    a, b = (_items(state, inst, slot, operands[slot], name) for slot, name in zip(slots, names))
    product = matrix.wmma_product(a, b, depth, state.target)
    return _accumulate(state, inst, product, operands[slots[2]], [operands[slot] for slot in slots[:2]], clamp)


def find_rule(name: str) -> Rule | None:
    parts = _NAME.fullmatch(name)
    if parts is None:
        return None
    unit, scaled, size, depth, suffix = parts.groups()
    names = (suffix.removesuffix(".1k").split(".") * 2)[:2]
    if unit == "wmma":
        return partial(_wmma, int(depth), names)
    return partial(_scaled_mfma, int(size)) if scaled else partial(_mfma, int(size), names)
