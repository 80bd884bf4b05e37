"""The number formats that are packed several to a dword, and conversions to and from the 8, 6 and 4-bit floats."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from wavec.emu import floats
from wavec.emu.alu import KINDS, source_reader
from wavec.emu.arrays import Array, as_bits
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules.bits import next_random
from wavec.emu.rules.convert import stochastic
from wavec.emu.waves import FP16_OVERFLOW, Reader, Step, Waves, Writer
from wavec.isa.instruction import F32, SDWA, WORD_1
from wavec.target.machine import Target


def unpack_codes(dwords: Array, bits: int) -> Array:
    """Splits the dwords along the last axis into items of this many bits."""
    dwords = np.ascontiguousarray(dwords)
    if bits >= 8:
        return dwords.view(f"u{bits // 8}")
    spread = np.unpackbits(dwords.view(np.uint8), axis=-1, bitorder="little").reshape(*dwords.shape[:-1], -1, bits)
    return np.packbits(spread, axis=-1, bitorder="little")[..., 0]


def pack_codes(codes: Array, bits: int) -> Array:
    """The inverse of `unpack_codes`. Less than a dword is filled up with zeros."""
    if bits < 8:
        spread = np.unpackbits(codes[..., None], axis=-1, count=bits, bitorder="little")
        codes = np.packbits(spread.reshape(*codes.shape[:-1], -1), axis=-1, bitorder="little")
    size = codes.itemsize * codes.shape[-1]
    return np.ascontiguousarray(codes).view(f"u{min(size, 4)}").astype(np.uint32, copy=False)


@dataclass(frozen=True)
class Format:
    type_name: str
    bits: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return floats.number_type(self.type_name)

    @cached_property
    def _values(self) -> Array:
        return np.arange(1 << self.bits, dtype=f"u{self.dtype.itemsize}").view(self.dtype).astype(np.float32)

    def decode(self, dwords: Array) -> Array:
        """The numbers in the dwords along the last axis, as floats or doubles."""
        codes = unpack_codes(dwords, self.bits)
        values: Array = codes.view(self.dtype) if self.bits >= 32 else self._values.take(codes)
        return values

    def encode(self, values: Array) -> Array:
        return pack_codes(as_bits(values.astype(self.dtype)), self.bits)


_FORMATS = {
    "f64": Format("float64", 64),
    "f32": Format("float32", 32),
    "f16": Format("float16", 16),
    "bf16": Format("bfloat16", 16),
    "fp8": Format("float8_e4m3fn", 8),
    "bf8": Format("float8_e5m2", 8),
    "fp6": Format("float6_e2m3fn", 6),
    "bf6": Format("float6_e3m2fn", 6),
    "fp4": Format("float4_e2m1fn", 4),
    "i8": Format("int8", 8),
    "u8": Format("uint8", 8),
    "i4": Format("int4", 4),
    "u4": Format("uint4", 4),
}
# gfx942's bytes have no infinity and no -0, and a bias that is one larger.
_FNUZ = {"fp8": Format("float8_e4m3fnuz", 8), "bf8": Format("float8_e5m2fnuz", 8)}


def find_format(name: str, target: Target) -> Format:
    uses_fnuz = target.has("gfx940-insts") and not target.has("gfx950-insts")
    return _FNUZ[name] if uses_fnuz and name in _FNUZ else _FORMATS[name]


def numbers(operands: Operands, code: int, count: int, form: Format, operand_type: int = F32) -> Reader:
    """The numbers in `count` registers, along a last axis."""
    stack = operands.dwords(code, count, operand_type)
    return lambda waves: form.decode(stack(waves).transpose(1, 2, 0))


def power_of_two(exponent: Array) -> Array:
    """An E8M0 scale."""
    return np.where(exponent == 255, np.nan, np.ldexp(1.0, exponent.astype(np.int32) - 127))


def _scale(operands: Operands, code: int) -> Reader:
    read = operands.dword(code, F32)
    return lambda waves: power_of_two(floats.exponent_field(read(waves).view(np.float32)))[..., None]


def _selected(operands: Operands, count: int, scaled: bool) -> int:
    """Which of the source's groups of `count` items is meant."""
    inst = operands.inst
    if inst.form & SDWA:
        selector = inst.control >> 5 & 7
        return int(selector == WORD_1) if count == 2 else selector if selector < 4 else 0
    if count == 1 and not scaled and operands.target.generation >= 12:
        return inst.op_sel >> 1 & 1 | inst.op_sel << 1 & 2
    return inst.op_sel & 3


def _store(operands: Operands, form: Format, count: int, position: int) -> Writer:
    """Writes numbers, along a last axis, to whole registers, or to the field of one at `position`."""
    size = form.bits * count
    if size < 32:
        set_field = operands.set_field(operands.inst.dst, position * size, size)
        return lambda waves, values: set_field(waves, form.encode(values)[..., 0])
    store = operands.set_dwords(operands.inst.dst, size // 32)
    return lambda waves, values: store(waves, form.encode(values).transpose(2, 0, 1)[0 if size == 32 else slice(None)])


def _widen(result: str, source: str, count: int, scaled: bool, operands: Operands) -> Step:
    inst, form = operands.inst, find_format(source, operands.target)
    read = numbers(operands, inst.src0, -(-form.bits * count // 32), form)
    first = _selected(operands, count, scaled) * count * form.bits % 32 // form.bits
    scale = _scale(operands, inst.src1) if scaled else lambda waves: 1
    store = _store(operands, _FORMATS[result], count, inst.op_sel >> 3 & 1)
    return lambda waves: store(waves, read(waves)[..., first : first + count] * scale(waves))


def _narrow(result: str, source: str, count: int, sources: int, random: bool, scaled: bool, operands: Operands) -> Step:
    """The first `sources` operands hold the numbers, interleaved; then come the seed and the scale."""
    inst, form, wide, codes = operands.inst, find_format(result, operands.target), _FORMATS[source], operands.sources()
    each = count // sources
    size, operand_type = each * wide.bits // 32, KINDS[source].operand_type
    readers = [
        source_reader(operands, source, slot) if each == 1 else numbers(operands, codes[slot], size, wide, operand_type)
        for slot in range(sources)
    ]
    seed = operands.dword(codes[sources]) if random else None
    scale = _scale(operands, codes[sources + random]) if scaled else None
    store = _store(operands, form, count, inst.op_sel >> (2 if form.bits * count == 8 else 3) & 3)
    largest = float(floats.limits(form.dtype).max)

    def step(waves: Waves) -> None:
        values = np.stack(np.broadcast_arrays(*[read(waves) for read in readers]), axis=-1)
        values = values.reshape(*values.shape[:2], count).astype(np.float32)
        if scale:
            values = (values / scale(waves)).astype(np.float32)
        if seed:
            seeds = [seed(waves)]
            while len(seeds) < count:
                seeds.append(next_random(seeds[-1]))
            values = stochastic(form.dtype, values, np.stack(seeds, axis=-1))
        store(waves, values.clip(-largest, largest) if form.bits < 8 or waves.mode & FP16_OVERFLOW else values)

    return step


def _rules() -> Iterator[tuple[str, Builder]]:
    for small in ("fp8", "bf8"):
        yield f"v_cvt_f32_{small}", partial(_widen, "f32", small, 1, False)
        yield f"v_cvt_pk_f32_{small}", partial(_widen, "f32", small, 2, False)
        yield f"v_cvt_pk_{small}_f32", partial(_narrow, small, "f32", 2, 2, False, False)
        yield f"v_cvt_sr_{small}_f32", partial(_narrow, small, "f32", 1, 1, True, False)
    for small in ("fp8", "bf8", "fp6", "bf6", "fp4"):
        yield f"v_cvt_scalef32_2xpk16_{small}_f32", partial(_narrow, small, "f32", 32, 2, False, True)
        for wide in ("f32", "f16", "bf16"):
            for packing, count in (("", 1), ("pk_", 2), ("pk32_", 32)):
                sources = 2 if (wide, count) == ("f32", 2) else 1
                narrow = partial(_narrow, small, wide, count)
                yield f"v_cvt_scalef32_{packing}{wide}_{small}", partial(_widen, wide, small, count, True)
                yield f"v_cvt_scalef32_{packing}{small}_{wide}", partial(narrow, sources, False, True)
                yield f"v_cvt_scalef32_sr_{packing}{small}_{wide}", partial(narrow, 1, True, True)


RULES = dict(_rules())
