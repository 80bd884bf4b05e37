"""Makes a step from an arithmetic rule: operand types, modifiers, halves, SDWA, packed forms and MODE."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from wavec.emu import floats
from wavec.emu.arrays import Array, as_bits, signed16, split
from wavec.emu.dpp import Shuffle
from wavec.emu.faults import UnknownInstruction
from wavec.emu.operands import HIGH_HALF, LOW_HALF, Builder, Operands, constant, is_vector
from wavec.emu.waves import DENORMAL_SHIFT, DX10_CLAMP, FP16_OVERFLOW, IEEE, Reader, Step, Waves, Writer
from wavec.isa import instruction as isa

DST_HIGH = 8  # in `op_sel`


@dataclass(frozen=True)
class Kind:
    """How a rule sees an operand."""

    type_name: str
    operand_type: int
    mode_shift: int | None = None  # of its rounding bits in MODE, if MODE applies to it

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return floats.number_type(self.type_name)

    @cached_property
    def bits(self) -> int:
        return self.dtype.itemsize * 8


KINDS = {
    "u16": Kind("uint16", isa.B16),
    "i16": Kind("int16", isa.B16),
    "u32": Kind("uint32", isa.B32),
    "i32": Kind("int32", isa.B32),
    "u64": Kind("uint64", isa.B64),
    "i64": Kind("int64", isa.B64),
    "f16": Kind("float16", isa.F16, 2),
    "f32": Kind("float32", isa.F32, 0),
    "f64": Kind("float64", isa.F64, 2),
    "bf16": Kind("bfloat16", isa.BF16),
    "2xf16": Kind("uint32", isa.PACKED_F16),
    "2xbf16": Kind("uint32", isa.PACKED_BF16),
}
_NAMED_REGISTERS = {"exec": isa.EXEC, "vcc": isa.VCC, "m0": isa.M0}


@dataclass(frozen=True)
class Rule:
    """An operation as a function of arrays.

    The signature is "results = sources". Each word is a key of `KINDS`, or `mask` (a boolean for each lane), and
    takes the next operand slot, unless it names its register: `f32@dst`, `u64@exec`. `x4` is four dwords, stacked.
    Words that take no slot: `scc`; `imm`, the signed immediate; `lane`, each lane's number; `mode`, MODE as an int.
    """

    signature: str
    compute: Callable[..., Any]
    saturates: bool = False  # `clamp` gives the exact integer result, limited to the type's range
    denormals: str = "by mode"  # or "flushed", or "kept"
    exact: Callable[..., Fraction] | None = None  # the unrounded result, where the rounding mode matters
    sums: bool = False  # it adds a term in its first source to its last source
    modifiers: bool = True  # `neg`, `abs`, `op_sel` and `omod` have their usual meaning

    @cached_property
    def results(self) -> list[str]:
        return self.signature.split("=")[0].split()

    @cached_property
    def sources(self) -> list[str]:
        return self.signature.split("=")[1].split()

    def __call__(self, operands: Operands) -> Step:
        inst = operands.inst
        shuffle = Shuffle(inst, operands.target.wave) if inst.form & (isa.DPP | isa.DPP8) else None
        evaluate = self.evaluator(operands, self.readers(operands, shuffle))
        writers = self.writers(operands)
        write = writers[0]

        def one_result(waves: Waves) -> None:
            write(waves, evaluate(waves))

        def many_results(waves: Waves) -> None:
            for writer, value in zip(writers, evaluate(waves)):
                writer(waves, value)

        step = one_result if len(writers) == 1 else many_results
        return shuffle.around(step) if shuffle else step

    def readers(self, operands: Operands, shuffle: Shuffle | None = None) -> list[Reader]:
        readers, slot = [], 0
        for word in self.sources:
            name, _, place = word.partition("@")
            if name in ("scc", "imm", "lane", "mode"):
                readers.append(_implicit(operands, name))
            elif place == "dst":
                high = self.modifiers and bool(operands.inst.op_sel & DST_HIGH)
                readers.append(_viewed(_raw(operands, name, operands.inst.dst, high), name))
            elif place:
                readers.append(_viewed(_raw(operands, name, _NAMED_REGISTERS[place], False), name))
            else:
                readers.append(source_reader(operands, name, slot, self.modifiers, None if slot else shuffle))
                slot += 1
        return readers

    def writers(self, operands: Operands) -> list[Writer]:
        slots = iter((operands.inst.dst, operands.inst.dst2))
        writers = []
        for word in self.results:
            name, _, place = word.partition("@")
            code = isa.SCC if name == "scc" else _NAMED_REGISTERS[place] if place else next(slots)
            writers.append(_destination(operands, name, code))
        return writers

    def evaluator(self, operands: Operands, readers: list[Reader]) -> Callable[[Waves], Any]:
        """Reads the sources and computes, with MODE and the output modifiers applied."""
        readers = [_flushed(read, KINDS.get(w.split("@")[0]), self.denormals) for read, w in zip(readers, self.sources)]
        kind, compute = KINDS.get(self.results[0]), self.compute
        if kind and kind.mode_shift is not None and len(self.results) == 1:
            return self._float_evaluator(operands, readers, kind, kind.mode_shift)
        if kind and self.saturates and operands.inst.clamp:
            return _saturating(compute, readers, kind)
        if len(readers) == 1:
            (first,) = readers
            return lambda waves: compute(first(waves))
        if len(readers) == 2:
            first, second = readers
            return lambda waves: compute(first(waves), second(waves))
        return lambda waves: compute(*[read(waves) for read in readers])

    def _float_evaluator(self, operands: Operands, readers: list[Reader], kind: Kind, shift: int) -> Reader:
        compute, exact, clamp = self.compute, self.exact, operands.inst.clamp
        factor = (1, 2, 4, 0.5)[operands.inst.omod if self.modifiers else 0]
        keeps_denormals = 2 << DENORMAL_SHIFT + shift
        always, never = self.denormals == "flushed", self.denormals == "kept"
        generation = operands.target.generation
        ignores_factor = IEEE | keeps_denormals if generation < 11 else 0
        saturates = FP16_OVERFLOW if kind.bits == 16 and exact else 0

        def evaluate(waves: Waves) -> Array:
            values = [read(waves) for read in readers]
            result: Array = compute(*values)
            mode = waves.mode
            if exact and mode >> shift & 3:
                result = self._rounded(result, values, mode >> shift & 3, exact)
            if mode & saturates:
                finite = np.logical_and.reduce(np.broadcast_arrays(*map(np.isfinite, values)))
                result = np.where(finite, result.clip(-65504, 65504), result)
            if factor != 1 and not mode & ignores_factor:
                result = result * factor
            if always or not (never or mode & keeps_denormals):
                result = floats.flush(result)
            if clamp:
                to_zero = result <= 0 if generation < 12 and not mode & DX10_CLAMP else ~(result > 0)
                result = np.where(to_zero, 0, np.minimum(result, 1))
            return result

        return evaluate

    def _rounded(self, nearest: Array, values: list[Array], mode: int, exact: Callable[..., Fraction]) -> Array:
        if self.sums and mode == floats.DOWNWARD:  # terms that cancel give -0 in this mode alone
            nearest = -self.compute(-values[0], *values[1:-1], -values[-1])
        return floats.round_directed(nearest, mode, exact, values)

    def accumulating(self) -> Rule:
        """The form whose last source is the destination."""
        return replace(self, signature=f"{self.signature}@dst")


def _implicit(operands: Operands, name: str) -> Callable[[Waves], Any]:
    if name == "scc":
        return lambda waves: waves.scc[waves.rows]
    if name == "imm":
        return constant(signed16(operands.inst.offset), np.int32)
    if name == "mode":
        return lambda waves: waves.mode
    lanes = np.arange(operands.target.wave, dtype=np.uint32)[None]
    return lambda waves: lanes


def _raw(operands: Operands, name: str, code: int, high: bool) -> Reader:
    """An operand's bits, as an unsigned integer of its width."""
    if name == "mask":
        return operands.lane_mask(code)
    if name[0] == "x":
        return operands.dwords(code, int(name[1:]))
    kind = KINDS[name]
    if kind.bits == 64:
        return operands.qword(code, kind.operand_type, signed=name == "i64")
    if kind.bits == 32:
        return operands.dword(code, kind.operand_type)
    whole = operands.dword(code, kind.operand_type, HIGH_HALF if high else LOW_HALF)
    if high:
        return lambda waves: (whole(waves) >> 16).astype(np.uint16)
    return lambda waves: whole(waves).astype(np.uint16)


def _viewed(read: Reader, name: str) -> Reader:
    if name not in KINDS or KINDS[name].dtype.kind == "u":
        return read
    dtype = KINDS[name].dtype
    return lambda waves: read(waves).view(dtype)


def with_sign(read: Reader, bits: int, absolute: int, negate: int) -> Reader:
    sign = 1 << bits - 1
    if absolute and negate:
        return lambda waves: read(waves) | sign
    if absolute:
        return lambda waves: read(waves) & sign - 1
    return (lambda waves: read(waves) ^ sign) if negate else read


def source_reader(
    operands: Operands, name: str, slot: int, modifiers: bool = True, shuffle: Shuffle | None = None
) -> Reader:
    inst, code = operands.inst, operands.sources()[slot]
    if name not in KINDS:
        return _raw(operands, name, code, False)
    if inst.form & isa.SDWA and slot < 2:
        read = _sdwa_source(operands, KINDS[name], code, slot)
    else:
        read = _raw(operands, name, code, modifiers and bool(inst.op_sel >> slot & 1))
    if shuffle:
        read = shuffle.reader(read)
    if modifiers:
        read = with_sign(read, KINDS[name].bits, inst.abs >> slot & 1, inst.neg >> slot & 1)
    return _viewed(read, name)


def _sdwa_field(selector: int) -> tuple[int, int]:
    """Its shift and width."""
    if selector > isa.DWORD:
        raise UnknownInstruction(f"{selector} is not an SDWA selector")
    if selector < isa.WORD_0:
        return 8 * selector, 8
    return (0, 32) if selector == isa.DWORD else (16 * (selector - isa.WORD_0), 16)


def _sdwa_source(operands: Operands, kind: Kind, code: int, slot: int) -> Reader:
    control = operands.inst.control
    shift, width = _sdwa_field(control >> 5 + 3 * slot & 7)
    whole = operands.dword(code, kind.operand_type)
    extension = np.int32 if control >> 11 + slot & 1 else np.uint32
    bits = f"u{kind.dtype.itemsize}"
    return lambda waves: (whole(waves).view(extension) << 32 - shift - width >> 32 - width).astype(bits)


def _sdwa_destination(operands: Operands, code: int) -> Writer:
    control = operands.inst.control
    shift, width = _sdwa_field(control & 7)
    unused = control >> 3 & 3
    if unused == 2 and width < 32:
        return operands.set_field(code, shift, width)
    store, extension = operands.set_dwords(code), np.int32 if unused == 1 else np.uint32

    def write(waves: Waves, value: Array) -> None:
        field = value.astype(np.uint32).view(extension) << 32 - width >> 32 - width
        store(waves, (field << shift).view(np.uint32))

    return write


def _clears_high_half(operands: Operands) -> bool:
    """Whether a 16-bit result is zero-extended. gfx9 does so only for the encodings that it inherited."""
    op, generation = operands.inst.op, operands.target.generation
    inherited = op.format in (isa.VOP1, isa.VOP2) and not op.name.startswith(("v_mac", "v_mad"))
    return (
        not is_vector(operands.inst.dst) or generation < 9 or (generation == 9 and (inherited or "legacy" in op.name))
    )


def _destination(operands: Operands, name: str, code: int) -> Writer:
    if name == "scc":

        def set_scc(waves: Waves, value: Array) -> None:
            waves.scc[waves.rows] = value

        return set_scc
    if name == "mask":
        return operands.set_lane_mask(code)
    if name[0] == "x":
        return operands.set_dwords(code, int(name[1:]))
    kind = KINDS[name]
    if kind.bits == 64:
        store = operands.set_qword(code)
    elif operands.inst.form & isa.SDWA:
        store = _sdwa_destination(operands, code)
    elif kind.bits == 16 and (operands.inst.op_sel & DST_HIGH or not _clears_high_half(operands)):
        store = operands.set_field(code, 16 if operands.inst.op_sel & DST_HIGH else 0, 16)
    else:
        store = operands.set_dwords(code)
    if kind.dtype.kind == "u":
        return store
    bits = np.dtype(f"u{kind.dtype.itemsize}")
    return lambda waves, value: store(waves, value.view(bits))


def _flushed(read: Reader, kind: Kind | None, denormals: str) -> Reader:
    if kind is None or kind.mode_shift is None or denormals == "kept":
        return read
    keeps = 0 if denormals == "flushed" else 1 << DENORMAL_SHIFT + kind.mode_shift
    return lambda waves: read(waves) if waves.mode & keeps else floats.flush(read(waves))


def _saturating(compute: Callable[..., Any], readers: list[Reader], kind: Kind) -> Callable[[Waves], Any]:
    info = np.iinfo(kind.dtype)
    wide = object if kind.bits == 64 else np.int64

    def evaluate(waves: Waves) -> Any:
        values = [read(waves) for read in readers]
        exact = compute(*[value.astype(wide) for value in values])
        if isinstance(exact, tuple):
            return exact[0].clip(info.min, info.max).astype(kind.dtype), compute(*values)[1]
        return exact.clip(info.min, info.max).astype(kind.dtype)

    return evaluate


def packed(rule: Rule) -> Builder:
    """The rule, applied to both halves of 32-bit or 64-bit operands."""
    kind = KINDS[rule.results[0]]

    def half(operands: Operands, word: str, slot: int, upper: bool) -> Reader:
        inst, (name, _, place) = operands.inst, word.partition("@")
        code = inst.dst if place else operands.sources()[slot]
        selectors = inst.op_sel_hi if upper else inst.op_sel
        high = bool(selectors >> slot & 1) if inst.op.format == isa.VOP3P else upper
        if kind.bits == 16:
            whole = operands.dword(code, isa.PACKED_F16 if name == "f16" else isa.PACKED_B16)
            read: Reader = lambda waves: split(whole(waves))[high]  # noqa: E731
        elif isa.INLINE_ZERO <= code < isa.VGPR0:
            read = constant(0) if high else operands.dword(code, isa.F32)
        else:
            read = operands.dword(code + high)
        return _viewed(with_sign(read, kind.bits, 0, (inst.abs if upper else inst.neg) >> slot & 1), name)

    def build(operands: Operands) -> Step:
        low, high = (
            rule.evaluator(
                operands,
                [
                    _implicit(operands, word) if word == "mode" else half(operands, word, slot, upper)
                    for slot, word in enumerate(rule.sources)
                ],
            )
            for upper in (False, True)
        )
        dst = operands.inst.dst
        if kind.bits == 16:
            store = operands.set_dwords(dst)
            return lambda waves: store(waves, as_bits(low(waves)) | as_bits(high(waves)).astype(np.uint32) << 16)
        set_low, set_high = operands.set_dwords(dst), operands.set_dwords(dst + 1)

        def step(waves: Waves) -> None:
            first, second = low(waves), high(waves)
            set_low(waves, as_bits(first))
            set_high(waves, as_bits(second))

        return step

    return build


def dual(operands: Operands, first: Builder, second: Builder, pair: isa.Instruction) -> Step:
    """Both halves of a dual-issue instruction read their sources before either writes."""
    run_first, held = first(operands), operands.dword(operands.inst.dst, halves=0)
    restore = operands.set_dwords(operands.inst.dst)
    conflicts = operands.inst.dst in (pair.src0, pair.src1, pair.src2)
    operands.inst = pair
    run_second = second(operands)

    def step(waves: Waves) -> None:
        old = held(waves).copy()
        run_first(waves)
        new = held(waves).copy()
        restore(waves, old)
        run_second(waves)
        restore(waves, new)

    return step if conflicts else lambda waves: run_first(waves) or run_second(waves)
