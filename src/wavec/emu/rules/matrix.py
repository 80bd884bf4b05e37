"""Matrix instructions: MFMA and SMFMAC (CDNA), WMMA (RDNA). Their names give their shapes and types."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wavec.emu.arrays import Array, Index, as_bits, join, split
from wavec.emu.operands import Builder, Operands, is_vector
from wavec.emu.rules.minifloat import find_format, numbers, power_of_two
from wavec.emu.waves import Reader, Step, Waves
from wavec.isa.instruction import B32, F32, F64
from wavec.target.machine import Target

_NAME = re.compile(
    r"v_(?P<unit>mfma|smfmac|wmma)(?:_scale)?_(?P<result>\w+?)_(?P<size>\d+)x\d+x(?P<depth>\d+)(?:_\d+b)?_?"
    r"(?P<a>f8f6f4|[a-z]+\d+)(?:_(?P<b>fp8|bf8))?(?:_1k)?"
)
F8F6F4 = ("fp8", "bf8", "fp6", "bf6", "fp4")


@dataclass(frozen=True)
class Product:
    """D = A * B + C, where C is `size` by `size` and the sums run over `depth` terms."""

    result: str
    size: int
    depth: int
    a: str
    b: str


def _accumulate(product: Array, addend: Array, result: str, clamp: bool) -> Array:
    """`addend` and the return value are register bits."""
    if result == "i32":
        total = product.astype(np.int64) + addend.view(np.int32)
        return (total.clip(-(2**31), 2**31 - 1) if clamp else total).astype(np.uint32)
    if result == "f64":
        halves = split(product + join(addend[0::2], addend[1::2]).view(np.float64))
        return np.stack(halves, axis=1).reshape(-1, *product.shape[1:])
    return as_bits((product + addend.view(np.float32)).astype(np.float32, copy=False))


def by_rows(items: Array, size: int, blocks: int, runs: int = 1) -> Array:
    """From (wave, lane, item) to (wave, block, row, term). A lane holds `runs` stretches of one row."""
    count, lanes, length = items.shape
    grouped = items.reshape(count, lanes // (size * blocks), blocks, size, runs, length // runs)
    return grouped.transpose(0, 2, 3, 4, 1, 5).reshape(count, blocks, size, -1)


def to_registers(tiles: Array, height: int) -> Array:
    """From (wave, block, row, column) to (item, wave, lane). A lane holds `height` adjacent rows at a time."""
    count, blocks, size, _ = tiles.shape
    side_by_side = max(1, 64 * height // size**2)
    rows = 64 // side_by_side // size
    grouped = tiles.reshape(count, blocks // side_by_side, side_by_side, size // (height * rows), rows, height, size)
    return grouped.transpose(1, 3, 5, 0, 4, 2, 6).reshape(-1, count, 64)


def _mfma_step(shape: Product, operands: Operands, addend_code: int, tiles: Reader, negate_addend: int = 0) -> Step:
    inst, count = operands.inst, operands.inst.op.dst_size
    read = operands.dwords(addend_code, count, {"f64": F64, "f32": F32, "i32": B32}[shape.result])
    store, height = operands.set_every_lane(inst.dst, count), 1 if shape.result == "f64" else 4
    signs = np.resize(np.array([0, 1 << 31], np.uint32), (count, 1, 1))

    def step(waves: Waves) -> None:
        addend = read(waves) ^ signs if negate_addend else read(waves)
        store(waves, _accumulate(to_registers(tiles(waves), height), addend, shape.result, inst.clamp))

    return step


def _items(operands: Operands, slot: int, name: str) -> Reader:
    form = find_format(name.removeprefix("x"), operands.target)
    read = numbers(operands, operands.sources()[slot], operands.inst.op.src_sizes[slot], form)
    if name == "xf32":  # only ten bits of the mantissa take part
        return lambda waves: (as_bits(read(waves)) & 0xFFFFE000).view(np.float32)
    return (lambda waves: read(waves).astype(np.float64)) if name == "f32" else read


def _mfma(shape: Product, operands: Operands) -> Step:
    inst, lanes = operands.inst, np.arange(64)
    cbsz, abid, blgp = inst.control & 7, inst.control >> 3 & 15, inst.control >> 7 & 7
    blocks = inst.op.dst_size * 64 // shape.size**2 // (2 if shape.result == "f64" else 1)
    negated = 0
    if shape.result == "f64":
        negated, cbsz, blgp = blgp * operands.target.has("gfx940-insts"), 0, 0
    span = 64 >> cbsz
    a_lanes = (lanes % span + span * abid) % 64 if cbsz else slice(None)
    b_lanes: tuple[Index, ...] = (
        slice(None),
        lanes % 32,
        lanes % 32 + 32,
        (lanes + 16) % 64,
        *(lanes % 16 + at for at in range(0, 64, 16)),
    )
    a, b = _items(operands, 0, shape.a), _items(operands, 1, shape.b)

    def tiles(waves: Waves) -> Array:
        left, right = (by_rows(x, shape.size, blocks) for x in (a(waves)[:, a_lanes], b(waves)[:, b_lanes[blgp]]))
        product: Array = left @ right.swapaxes(2, 3)
        return -product if negated & 3 in (1, 2) else product

    return _mfma_step(shape, operands, inst.src2, tiles, negated & 4)


def _scaled_mfma(shape: Product, operands: Operands) -> Step:
    """Each of A and B has its own format, and may have a scale for every 32 terms."""
    inst = operands.inst

    def factor(slot: int, format_number: int) -> Reader:
        form = find_format(F8F6F4[min(format_number, 4)], operands.target)
        read, runs = numbers(operands, operands.sources()[slot], form.bits, form), 2 if form.bits == 8 else 1
        if inst.pair is None:
            return lambda waves: by_rows(read(waves), shape.size, 1, runs)
        code = (inst.pair.src0, inst.pair.src1)[slot]
        byte = inst.pair.op_sel >> slot & 1 | (inst.pair.op_sel_hi >> slot & 1) << 1
        scales, shift = operands.dword(code, F32), 8 * byte if is_vector(code) or code < 240 else 23

        def scaled(waves: Waves) -> Array:
            scale = power_of_two(waves.spread(scales(waves)) >> shift & 255)
            rows = by_rows(read(waves), shape.size, 1, runs)
            result: Array = rows * by_rows(scale[..., None], shape.size, 1).repeat(32, axis=-1)
            return result

        return scaled

    a, b = factor(0, inst.control & 7), factor(1, inst.control >> 7 & 7)
    return _mfma_step(shape, operands, inst.src2, lambda waves: a(waves) @ b(waves).swapaxes(2, 3))


def _sparse_mfma(shape: Product, operands: Operands) -> Step:
    """A holds two of every four terms; the third source tells which."""
    inst = operands.inst
    a, b, positions = _items(operands, 0, shape.a), _items(operands, 1, shape.b), operands.dword(inst.src2)
    stored = shape.size * shape.depth // 128
    chosen_set = 0 if inst.control & 3 else (inst.control >> 3 & 15) % (16 // stored)
    item = np.arange(stored)

    def tiles(waves: Waves) -> Array:
        places = (positions(waves)[..., None] >> 2 * (chosen_set * stored + item) & 3) + item // 2 * 4
        dense = np.zeros((*waves.shape, 2 * stored), np.float32)
        np.put_along_axis(dense, places, a(waves), axis=-1)
        right = by_rows(b(waves), shape.size, 1, inst.op.src_sizes[1] // 4)
        product: Array = by_rows(dense, shape.size, 1) @ right.swapaxes(2, 3)
        return product

    return _mfma_step(shape, operands, inst.dst, tiles)


def _wmma_factor(operands: Operands, slot: int, name: str) -> Reader:
    inst = operands.inst
    low, high = inst.neg >> slot & 1, inst.abs >> slot & 1
    if name.startswith("iu"):
        return _items(operands, slot, ("i" if low else "u") + name[2:])
    read, signs = _items(operands, slot, name), np.array([1 - 2 * low, 1 - 2 * high], np.float32)
    if low or high:
        return lambda waves: (read(waves).reshape(-1, 2) * signs).reshape(*waves.shape, -1)
    return read


def wmma_product(a: Array, b: Array, depth: int, target: Target) -> Array:
    """From the factors by (wave, lane, item) to A * B by (item, wave, lane)."""
    groups = target.wave // 16
    product: Array
    if target.generation == 11:  # each 16 lanes have their own copy of A and B, and work out every 2nd or 4th row
        left = np.einsum("wgrgk->wgrk", a.reshape(-1, groups, 16 // groups, groups, 16))
        product = (left @ b.reshape(-1, groups, 16, 16).swapaxes(2, 3)).transpose(2, 0, 1, 3)
    else:
        left, right = (by_rows(factor, 16, 1)[:, 0, :, :depth] for factor in (a, b))
        product = (left @ right.swapaxes(1, 2)).reshape(-1, 2, groups // 2, 16 // groups, 16).transpose(3, 0, 2, 1, 4)
    return product.reshape(16 // groups, -1, target.wave)


def _wmma_product(shape: Product, operands: Operands) -> Reader:
    a, b = _wmma_factor(operands, 0, shape.a), _wmma_factor(operands, 1, shape.b)
    return lambda waves: wmma_product(a(waves), b(waves), shape.depth, operands.target)


def _wmma(shape: Product, operands: Operands) -> Step:
    inst, count, product = operands.inst, operands.inst.op.dst_size, _wmma_product(shape, operands)
    read = operands.dwords(inst.src2, count, inst.op.src_types[2])
    store = operands.set_every_lane(inst.dst, count)
    signs = {"i32": 0, "f32": 1 << 31}.get(shape.result, 0x80008000)
    kept, flipped = 0xFFFFFFFF - signs * (inst.abs >> 2 & 1), signs * (inst.neg >> 2 & 1)
    addend: Reader = (lambda waves: read(waves) & kept ^ flipped) if (inst.abs | inst.neg) & 4 else read
    if shape.result in ("f32", "i32"):
        return lambda waves: store(waves, _accumulate(product(waves), addend(waves), shape.result, inst.clamp))
    dtype, old = find_format(shape.result, operands.target).dtype, operands.dwords(inst.dst, count)
    copies, high = (1 if is_vector(inst.src2) else 0), inst.op_sel >> 2 & 1

    def add(part: Array, bits: Array) -> Array:
        return as_bits((part + bits.view(dtype).astype(np.float32)).astype(dtype)).astype(np.uint32)

    def one_half(waves: Waves) -> None:
        total = add(product(waves), split(addend(waves))[high * copies])
        store(waves, old(waves) & 0xFFFF << 16 * (1 - high) | total << 16 * high)

    def both_halves(waves: Waves) -> None:
        items, halves = product(waves), split(addend(waves))
        store(waves, add(items[0::2], halves[0]) | add(items[1::2], halves[copies]) << 16)

    return one_half if operands.target.generation == 11 else both_halves


_UNITS: dict[str, Callable[[Product, Operands], Step]] = {"mfma": _mfma, "smfmac": _sparse_mfma, "wmma": _wmma}


def find_rule(name: str) -> Builder | None:
    parts = _NAME.fullmatch(name)
    if parts is None:
        return None
    shape = Product(parts["result"], int(parts["size"]), int(parts["depth"]), parts["a"], parts["b"] or parts["a"])
    return partial(_scaled_mfma if shape.a == "f8f6f4" else _UNITS[parts["unit"]], shape)
