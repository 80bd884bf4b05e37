"""Dot products within a lane."""

from __future__ import annotations

from functools import partial

import numpy as np

from wavec.emu.alu import KINDS, Rule
from wavec.emu.arrays import Array, fields
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules.minifloat import find_format
from wavec.emu.waves import Step
from wavec.isa.instruction import VOP3P


def _halves(operands: Operands, slot: int) -> list[int]:
    """Which half of a source each of its two items comes from."""
    inst = operands.inst
    return [inst.op_sel >> slot & 1, inst.op_sel_hi >> slot & 1] if inst.op.format == VOP3P else [0, 1]


def _integer(kind: str, width: int, accumulator: str, operands: Operands) -> Step:
    """`kind` is i, u, or iu where `neg` tells which sources are signed."""
    signed = [bool(operands.inst.neg >> slot & 1) if kind == "iu" else kind == "i" for slot in (0, 1)]
    order = [_halves(operands, slot) if width == 16 else range(32 // width) for slot in (0, 1)]

    def compute(a: Array, b: Array, total: Array) -> Array:
        left, right = (fields(value.astype(np.uint32), width, sign) for value, sign in zip((a, b), signed))
        for i, j in zip(*order):
            total = total + left[i].astype(total.dtype) * right[j].astype(total.dtype)
        return total

    t = "u32" if kind == "u" else "i32"
    return Rule(f"{t} = u32 u32 {t}{accumulator}", compute, saturates=True, modifiers=False)(operands)


def _float(result: str, types: tuple[str, str], accumulator: str, operands: Operands) -> Step:
    inst, is_packed = operands.inst, operands.inst.op.format == VOP3P
    forms = [find_format(name, operands.target) for name in types]

    def items(slot: int, value: Array) -> Array:
        numbers = forms[slot].decode(value[..., None]).astype(np.float64)
        if not is_packed or forms[slot].bits != 16:
            return numbers
        signs = np.array([1 - 2 * (bits >> slot & 1) for bits in (inst.neg, inst.abs)])
        result: Array = numbers[..., _halves(operands, slot)] * signs
        return result

    def compute(a: Array, b: Array, c: Array) -> Array:
        addend = c.astype(np.float64)
        if is_packed:
            addend = (np.abs(addend) if inst.abs & 4 else addend) * (-1 if inst.neg & 4 else 1)
        total: Array = (items(0, a) * items(1, b)).sum(axis=-1) + addend
        return total.astype(KINDS[result].dtype)

    source = f"2x{types[0]}" if forms[0].bits == 16 else "u32"
    signature = f"{result} = {source} {source} {result}{accumulator}"
    return Rule(signature, compute, denormals="kept", modifiers=not is_packed)(operands)


RULES: dict[str, Builder] = {
    **{
        f"v_dot{32 // width}{c}_{kind[0]}32_{kind}{width}": partial(_integer, kind, width, accumulator)
        for width in (4, 8, 16)
        for kind in ("i", "u", "iu")
        for c, accumulator in (("", ""), ("c", "@dst"))
    },
    **{
        f"v_dot2{c}_{result}_{t}": partial(_float, result, (t, t), accumulator)
        for t in ("f16", "bf16")
        for result in ("f32", t)
        for c, accumulator in (("", ""), ("c", "@dst"), ("acc", "@dst"))
    },
    **{f"v_dot4_f32_{a}_{b}": partial(_float, "f32", (a, b), "") for a in ("fp8", "bf8") for b in ("fp8", "bf8")},
}
