"""DS instructions that access LDS. Those that only move data between lanes are in `lanes`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from wavec.emu import memory
from wavec.emu.arrays import Array
from wavec.emu.memory import Piece
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import transfer
from wavec.emu.rules.atomics import ATOMICS, Atomic
from wavec.emu.rules.minifloat import pack_codes, unpack_codes
from wavec.emu.rules.transfer import Locator, Width
from wavec.emu.waves import Reader, Step, Waves
from wavec.isa.instruction import M0


def _locator(operands: Operands, base: Reader, offset: int) -> Locator:
    if operands.target.generation >= 9:
        return lambda waves, size, writes: waves.locate_lds(base(waves) + offset, waves.live, size, writes)
    limit = operands.dword(M0)

    def locate(waves: Waves, size: int, writes: bool) -> list[Piece]:
        """Before gfx9, M0 limits the address, and its low bits are ignored."""
        addresses = base(waves) + offset & 2**32 - (1 << (size - 1).bit_length())
        return waves.locate_lds(addresses, waves.active & (addresses < limit(waves)), size, writes)

    return locate


def _single(operands: Operands) -> Locator:
    return _locator(operands, operands.dword(operands.inst.src0), operands.inst.offset)


def _from_m0(stride: int, operands: Operands) -> Locator:
    base, lanes = operands.dword(M0), np.arange(operands.target.wave, dtype=np.uint32) * stride
    offset = operands.inst.offset
    return lambda waves, size, writes: waves.locate_lds(
        (base(waves) & 0xFFFF) + lanes + offset, waves.live, size, writes
    )


def _two_addresses(size: int, stride: int, operands: Operands) -> Step:
    """Reads, writes or exchanges an item at each of two offsets."""
    inst, width = operands.inst, Width(size)
    base = operands.dword(inst.src0)
    locators = [_locator(operands, base, offset * size * stride) for offset in (inst.offset, inst.offset1)]
    reads, writes = "write" not in inst.op.name, "read" not in inst.op.name
    loaders = [transfer.loader(operands, width, inst.dst + at * width.dwords) for at in (0, 1) if reads]
    sources = [transfer.data_reader(operands, width, code) for code in (inst.src1, inst.src2) if writes]
    announce = transfer.announcer(operands)

    def step(waves: Waves) -> None:
        places = [locate(waves, size, writes) for locate in locators]
        found = [transfer.fetch(waves, pieces, width) for pieces in places if reads]
        for pieces, data in zip(places, sources):
            memory.write(pieces, data(waves))
        for finish, value in zip(loaders, found):
            finish(waves, value)
        announce(waves, [])
        waves.changes += writes

    return step


def _transposed(size: int, bits: int, operands: Operands) -> Step:
    """Sixteen lanes read a matrix of sixteen columns row by row, and each gets one column."""
    width, locate = Width(size), _single(operands)
    finish = transfer.loader(operands, width, operands.inst.dst)
    announce = transfer.announcer(operands)

    def step(waves: Waves) -> None:
        items = unpack_codes(transfer.fetch(waves, locate(waves, size, False), width), bits)
        columns = items.reshape(-1, items.shape[-1], 16).transpose(0, 2, 1)
        finish(waves, pack_codes(columns.reshape(items.shape), bits))
        announce(waves, [])

    return step


def _atomic(operation: Atomic, size: int, operands: Operands) -> Step:
    inst = operands.inst
    # Before gfx11 the value to compare with comes first.
    codes = [inst.src2, inst.src1] if inst.op.mnemonic.startswith("ds_cmpst_") else [inst.src1, inst.src2]
    return transfer.atomic(_single, operation, size, codes[: operation.operands], operands)


def _count_lanes(operation: Atomic, operands: Operands) -> Step:
    """ds_append and ds_consume: one atomic for the wave, by the number of its active lanes."""
    locate, store = _from_m0(0, operands), operands.set_dwords(operands.inst.dst)
    announce = transfer.announcer(operands)

    def step(waves: Waves) -> None:
        ones = np.ones(waves.active.size, np.uint32)
        found = transfer.perform(waves, operation, locate(waves, 4, True), [ones]).reshape(waves.shape)
        store(waves, np.take_along_axis(found, waves.active.argmax(axis=1)[:, None], axis=1))
        announce(waves, [])

    return step


def _exchange_if_flagged(old: Array, data: Array) -> Array:
    chosen = (data >> 31 & 0x100000001) * 0xFFFFFFFF
    result: Array = old & ~chosen | data & chosen & 0x7FFFFFFF7FFFFFFF
    return result


# By name and the first letter of the type.
_ATOMICS = {
    **{(name, "u"): ATOMICS[name] for name in ("add", "sub", "rsub", "inc", "dec")},
    **{(name, "b"): ATOMICS[name] for name in ("and", "or", "xor")},
    **{(name, t): ATOMICS[prefix + name] for name in ("min", "max") for t, prefix in ("is", "uu", "ff")},
    **{(name, t): ATOMICS[f"{f}cmpswap"] for name in ("cmpst", "cmpstore") for t, f in (("b", ""), ("f", "f"))},
    ("add", "f"): ATOMICS["add_f32"],
    ("wrxchg", "b"): ATOMICS["swap"],
    ("cond_sub", "u"): ATOMICS["cond_sub_u32"],
    ("sub_clamp", "u"): ATOMICS["csub"],
    ("mskor", "b"): Atomic(lambda old, mask, bits: old & ~mask | bits, operands=2),
    ("wrap", "b"): Atomic(lambda old, less, more: np.where(old >= less, old - less, old + more), operands=2),
    ("condxchg32", "b"): Atomic(_exchange_if_flagged),
}


def _rules() -> Iterator[tuple[str, Builder]]:
    for size in (1, 2, 4, 8, 12, 16):
        yield f"ds_write_b{8 * size}", partial(transfer.store, _single, Width(size))
        yield f"ds_read_b{8 * size}", partial(transfer.load, _single, Width(size))
    for size in (1, 2):
        yield f"ds_write_b{8 * size}_d16_hi", partial(transfer.store, _single, Width(size, half=16))
        for t in "ui":
            for suffix, half in (("", None), *transfer.HALVES):
                yield f"ds_read_{t}{8 * size}{suffix}", partial(transfer.load, _single, Width(size, t == "i", half))
    for size in (4, 8):
        for form, stride in (("2", 1), ("2st64", 64)):
            for name in (f"read{form}", f"write{form}", f"wrxchg{form}_rtn"):
                yield f"ds_{name}_b{8 * size}", partial(_two_addresses, size, stride)
    for returns in ("", "_rtn"):
        for (name, t), operation in _ATOMICS.items():
            for size in (4, 8):
                yield f"ds_{name}{returns}_{t}{8 * size}", partial(_atomic, operation, size)
        for t in ("f16", "bf16"):
            yield f"ds_pk_add{returns}_{t}", partial(_atomic, ATOMICS[f"pk_add_{t}"], 4)
    for size, bits in ((8, 4), (12, 6), (8, 8), (8, 16)):
        yield f"ds_read_b{8 * size}_tr_b{bits}", partial(_transposed, size, bits)


RULES: dict[str, Builder] = {
    **dict(_rules()),
    "ds_read_addtid_b32": partial(transfer.load, partial(_from_m0, 4), Width(4)),
    "ds_write_addtid_b32": partial(transfer.store, partial(_from_m0, 4), Width(4)),
    "ds_append": partial(_count_lanes, ATOMICS["add"]),
    "ds_consume": partial(_count_lanes, ATOMICS["sub"]),
}
