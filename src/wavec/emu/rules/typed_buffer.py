"""Buffer loads and stores that convert: the format is in the resource (MUBUF) or in the instruction (MTBUF)."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from wavec.emu import floats, memory
from wavec.emu.arrays import Array, as_bits, split
from wavec.emu.faults import UnknownInstruction
from wavec.emu.operands import Builder, Operands
from wavec.emu.rules import transfer
from wavec.emu.rules.buffer import buffer_locator
from wavec.emu.waves import Step, Waves
from wavec.isa.instruction import MTBUF
from wavec.isa.symbols import buffer_format_text

_INTEGERS = ("UINT", "SINT")


@dataclass(frozen=True)
class Element:
    widths: list[int]  # of its components in bits, lowest first
    number: str
    selectors: list[int]  # what each register gets: 0, 1, or from 4 on a component

    @property
    def width(self) -> transfer.Width:
        return transfer.Width(sum(self.widths) // 8)

    @property
    def signed(self) -> bool:
        return self.number[0] == "S"

    def fields(self) -> list[tuple[int, int, int]]:
        """The dword, shift and width of each component."""
        return [(at // 32, at % 32, bits) for at, bits in zip(accumulate(self.widths, initial=0), self.widths)]

    def decode(self, dword: Array, shift: int, bits: int) -> Array:
        """A component as a float or a 32-bit integer."""
        code: Array = dword.view(np.int32 if self.signed else np.uint32) << 32 - shift - bits >> 32 - bits
        if self.number == "FLOAT":
            return (
                code.view(np.float32)
                if bits == 32
                else (code << max(15 - bits, 0)).astype("u2").view("f2").astype("f4")
            )
        if self.number.endswith("NORM"):
            return np.maximum(code / ((1 << bits - self.signed) - 1), -1).astype(np.float32)
        return code if self.number in _INTEGERS else code.astype(np.float32)

    def encode(self, value: Array, bits: int) -> Array:
        largest = 2 ** (bits - self.signed) - 1
        if self.number == "FLOAT" and bits >= 16:
            code = as_bits(value.astype(f"f{bits // 8}"))
        elif self.number == "FLOAT":  # a half without its sign and last bits
            code = as_bits(np.where(value <= 0, 0, value).astype(np.float16)) >> 15 - bits
        else:
            number = np.rint(value.clip(-1, 1) * largest) if self.number.endswith("NORM") else value
            code = floats.to_integer(number, np.int64).clip(-largest - 1 if self.signed else 0, largest)
        return code.astype(np.uint32) & (1 << bits) - 1


def _element(operands: Operands, flags: Array) -> Element:
    word, inst = int(flags.flat[0]), operands.inst
    if inst.op.format == MTBUF:
        value, word = inst.control, 0o7654
    elif (flags != word).any():
        raise UnknownInstruction("the emulator needs all waves to use the same buffer format here")
    elif operands.target.generation < 10:
        value = word >> 15 & 15 | (word >> 12 & 7) << 4
    else:
        value = word >> 12 & (127 if operands.target.generation == 10 else 63)
    name = buffer_format_text(operands.isa, value)
    if "INVALID" in name or "RESERVED" in name or name.isdigit():
        raise UnknownInstruction(f"{name} is not a buffer format")
    widths = [int(bits) for bits in reversed(re.findall(r"\d+", name))] or [8]
    number = re.search(r"[US](NORM|SCALED|INT)|FLOAT", name)
    return Element(widths, number[0] if number else "UNORM", [word >> 3 * at & 7 for at in range(4)])


def _places(operands: Operands, code: int, count: int, form: str) -> list[tuple[int, int]]:
    """The register and shift of each component."""
    if form == "d16_hi_":
        return [(code, 16)]
    is_packed = form and not operands.target.has("unpacked-d16-vmem")
    return [(code + at // 2, at % 2 * 16) if is_packed else (code + at, 0) for at in range(count)]


def _load(count: int, form: str, operands: Operands) -> Step:
    locate, flags = buffer_locator(operands), operands.dword(operands.inst.src2 + 3)
    places = _places(operands, operands.inst.dst, count, form)
    writers = [operands.set_field(code, shift, 16) if form else operands.set_dwords(code) for code, shift in places]
    announce = transfer.announcer(operands)

    def step(waves: Waves) -> None:
        element = _element(operands, flags(waves))
        data = transfer.fetch(waves, locate(waves, element.width.size, False), element.width)
        parts = {4 + at: element.decode(data[..., d], shift, n) for at, (d, shift, n) in enumerate(element.fields())}
        for write, selector in zip(writers, element.selectors):
            value = parts.get(selector, np.full((1, 1), selector == 1, parts[4].dtype))
            write(waves, as_bits(value.astype(f"{value.dtype.kind}2") if form else value))
        announce(waves, [])

    return step


def _store(count: int, form: str, operands: Operands) -> Step:
    locate, flags = buffer_locator(operands), operands.dword(operands.inst.src2 + 3)
    sources = [(operands.dword(code), shift) for code, shift in _places(operands, operands.inst.src1, count, form)]
    announce = transfer.announcer(operands)

    def step(waves: Waves) -> None:
        element = _element(operands, flags(waves))
        kind, size = {"UINT": "u", "SINT": "i"}.get(element.number, "f"), element.width.size
        data = np.zeros((waves.active.size, element.width.dwords), np.uint32)
        for (read, half), (dword, shift, bits) in zip(sources, element.fields()):
            value = split(read(waves))[half // 16].view(f"{kind}2") if form else read(waves).view(f"{kind}4")
            data[:, dword] |= element.encode(value.astype(f"{kind}4"), bits).reshape(-1) << shift
        memory.write(locate(waves, size, True), data.astype(f"u{min(size, 4)}"))
        announce(waves, [])
        waves.changes += 1

    return step


RULES: dict[str, Builder] = {
    f"{unit}_{action}_format_{form}{'xyzw'[:count]}": partial(build, count, form)
    for unit in ("buffer", "tbuffer")
    for action, build in (("load", _load), ("store", _store))
    for form in ("", "d16_", "d16_hi_")
    for count in (1, 2, 3, 4)
}
