"""Turns memcpy, memmove and memset into wide loads and stores."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops, types
from wavec.ir.builder import int_constant, is_zero
from wavec.ir.types import I8, I16, I32, PTR, Type, alignment_at, vector_type
from wavec.ir.values import Block, Constant, Function, Instruction, Module, Value
from wavec.passes.edges import add_entry
from wavec.passes.expansion import Expansion, displaced, operand, resize

MEMORY_INTRINSICS: Final = frozenset(["memcpy", "memcpy.inline", "memmove", "memset", "memset.inline"])

_WIDEST: Final = 16
_BATCH: Final = 128  # bytes that are loaded before any is stored
_STRAIGHT_COPY: Final = 256  # more bytes than this take a loop
_STRAIGHT_FILL: Final = 512
_LOOP_STEP: Final = 64  # bytes per trip, where the size is known


def lower_memory_intrinsics(function: Function, module: Module) -> None:
    _MemoryExpansion(function, module).run()


class _MemoryExpansion(Expansion):
    def expand(self, instruction: Instruction) -> bool:
        if instruction.op != ops.CALL or instruction.intrinsic() not in MEMORY_INTRINSICS:
            return False
        _Transfer(self, instruction).emit()
        return True


def _stated_alignment(call: Instruction, place: int) -> int:
    site = call.call
    return 1 if site is None else site.argument_attributes[place].alignment()


def _chunk_type(remaining: int) -> Type:
    if remaining >= 8:
        return vector_type(I32, min(remaining, _WIDEST) >> 2)
    return I32 if remaining >= 4 else I16 if remaining >= 2 else I8


class _Transfer:
    def __init__(self, out: Expansion, call: Instruction) -> None:
        self.out = out
        self.destination = operand(call, 0)
        self.source = operand(call, 1)  # or the byte to fill with
        self.size = operand(call, 2)
        self.fills = call.intrinsic().startswith("memset")
        self.destination_align = _stated_alignment(call, 0)
        self.source_align = _stated_alignment(call, 1)
        self.flags = 0 if is_zero(operand(call, 3)) else ops.VOLATILE
        self.metadata = [(kind, node) for kind, node in call.metadata if kind in ("alias.scope", "noalias", "dbg")]
        self.may_overlap = call.intrinsic() == "memmove" and _may_share_memory(self.destination, self.source)

    def emit(self) -> None:
        out = self.out
        size = self.size
        straight = _STRAIGHT_FILL if self.fills else _BATCH if self.may_overlap else _STRAIGHT_COPY
        if isinstance(size, Constant) and size.bits <= straight:
            self._move(None, 0, size.bits)
        elif not self.may_overlap:
            self._sweep(False)
        else:
            upwards, downwards, done = Block(), Block(), Block()
            source, destination = self.source, self.destination
            if source.type is not destination.type:
                source, destination = self._flat(source), self._flat(destination)
            out.cond_br(out.icmp(ops.ULT, source, destination), downwards, upwards)
            for side in (upwards, downwards):
                out.enter(side)
                self._sweep(side is downwards)
                out.br(done)
            out.enter(done)

    def _flat(self, pointer: Value) -> Value:
        return pointer if pointer.type is PTR else self.out.cast(ops.ADDRSPACECAST, pointer, PTR)

    def _sweep(self, downwards: bool) -> None:
        """A loop of wide steps over most bytes, and narrow ones over the rest."""
        size = self.size
        if isinstance(size, Constant):
            step = _LOOP_STEP
            bulk: Value = int_constant(I32 if size.bits < 1 << 31 else size.type, size.bits & -step)
        else:
            step = _WIDEST
            narrow = self.destination.type.bits == 32 or size.type.bits < 32
            size = resize(self.out, size, I32 if narrow else size.type)
            bulk = self.out.with_constant(ops.AND, size, -step)
        if downwards:
            self._tail(bulk, size, True)
        self._loop(int_constant(bulk.type, 0), bulk, step, downwards)
        if not downwards:
            self._tail(bulk, size, False)

    def _tail(self, start: Value, end: Value, downwards: bool) -> None:
        if isinstance(start, Constant) and isinstance(end, Constant):
            self._move(start, _LOOP_STEP, end.bits - start.bits)
        else:
            self._loop(start, end, 1, downwards)

    def _loop(self, start: Value, end: Value, step: int, downwards: bool) -> None:
        out = self.out
        before, body, done = out.block, Block(), Block()
        if isinstance(end, Constant):
            out.br(body)
        else:
            out.cond_br(out.icmp(ops.NE, start, end), body, done)
        out.enter(body)
        offset = out.phi(start.type, [end if downwards else start], [before])
        following = out.binary(ops.SUB if downwards else ops.ADD, offset, int_constant(start.type, step), ops.NUW)
        add_entry(offset, body, following)
        self._move(following if downwards else offset, step, step)
        out.cond_br(out.icmp(ops.NE, following, start if downwards else end), body, done)
        out.enter(done)

    def _move(self, base: Value | None, base_align: int, size: int) -> None:
        """Straight code for `size` bytes, from the offset `base` on."""
        out = self.out
        source, destination = self.source, self.destination
        if base is not None and size:
            destination = out.byte_offset(destination, base, ops.INBOUNDS)
            source = source if self.fills else out.byte_offset(source, base, ops.INBOUNDS)
        for start in range(0, size, _BATCH):
            end = min(size, start + _BATCH)
            values: list[Value] = []
            offset = start
            while offset < end:
                type = _chunk_type(end - offset)
                if self.fills:
                    values.append(self._pattern(type))
                else:
                    align = alignment_at(self.source_align, offset | base_align)
                    values.append(self._marked(out.load(type, displaced(out, source, offset), align)))
                offset += type.store_size
            offset = start
            for value in values:
                align = alignment_at(self.destination_align, offset | base_align)
                self._marked(out.store(value, displaced(out, destination, offset), align))
                offset += value.type.store_size

    def _marked(self, access: Instruction) -> Instruction:
        access.flags = self.flags
        access.metadata = self.metadata
        return access

    def _pattern(self, type: Type) -> Value:
        out = self.out
        byte = self.source
        if isinstance(byte, Constant):
            return int_constant(type, byte.bits * 0x01010101)
        word = out.with_constant(ops.MUL, resize(out, byte, type.element), 0x01010101)
        if type.kind != types.VECTOR:
            return word
        first = out.insert_element(Constant(ops.POISON, type), word, 0)
        return out.shuffle(first, first, [0] * type.count)


def _may_share_memory(a: Value, b: Value) -> bool:
    return a.type is b.type or a.type is PTR or b.type is PTR or (a.type.bits == 64 and b.type.bits == 64)
