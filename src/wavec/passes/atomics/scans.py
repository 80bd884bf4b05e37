"""Reductions and prefix scans over the active lanes of a wave: by DPP steps, or by a loop over the lanes."""

from __future__ import annotations

from typing import Final

from wavec.ir import ops
from wavec.ir.builder import int_constant, poison
from wavec.ir.types import I1, I32, integer_type
from wavec.ir.values import Block, Function, Instruction, Module, Value
from wavec.passes.atomics.arithmetic import Arithmetic, identity
from wavec.passes.expansion import resize
from wavec.target.machine import Target

# DPP controls. A row is 16 lanes.
_SAME_LANE: Final = 0xE4
_ROW_SHIFT_RIGHT: Final = 0x110
_WAVE_SHIFT_RIGHT: Final = 0x138
_BROADCAST_15: Final = 0x142
_BROADCAST_31: Final = 0x143
_ROW_XOR: Final = 0x160
_ALL_ROWS: Final = 0b1111
_ODD_ROWS: Final = 0b1010
_UPPER_ROWS: Final = 0b1100


class Scan:
    def __init__(self, total: Value, prefix: Value | None) -> None:
        self.total = total
        self.prefix = prefix  # in each lane, the combination of the active lanes below it


def _word(number: int) -> Value:
    return int_constant(I32, number)


class Scanner(Arithmetic):
    def __init__(self, function: Function, module: Module, target: Target, tuned: bool) -> None:
        super().__init__(function, module, tuned)
        self.target = target
        self.crosses_rows = target.generation < 10  # later DPP stays within a row, and permlane crosses them
        self.loop_blocks: list[Block] = []
        self._names: set[str] = set()
        self._repeats = 0

    def ballot(self) -> Value:
        mask = integer_type(self.target.wave)
        return self.intrinsic("amdgcn.ballot", [mask], mask, [int_constant(I1, 1)])

    def whole_wave(self, value: Value) -> Value:
        return self.same_typed("amdgcn.strict.wwm", [value])

    def _read_lane(self, value: Value, lane: int) -> Value:
        return self.same_typed("amdgcn.readlane", [value, _word(lane)])

    def _moved(self, operation: int, value: Value, control: int, rows: int = _ALL_ROWS) -> Value:
        """Lanes that have no source, or lie outside `rows`, get the identity."""
        filler = identity(operation, value.type)
        controls = [_word(control), _word(rows), _word(0b1111), int_constant(I1, 0)]
        return self.same_typed("amdgcn.update.dpp", [filler, value, *controls])

    def _from_other_row(self, value: Value, lanes: int) -> Value:
        controls = [_word(lanes), _word(lanes), int_constant(I1, 0), int_constant(I1, 0)]
        return self.same_typed("amdgcn.permlanex16", [poison(value.type), value, *controls])

    def by_dpp(self, operation: int, value: Value, with_prefix: bool) -> Scan:
        """Untuned, the prefix is still to be passed through `whole_wave`."""
        filled = self.same_typed("amdgcn.set.inactive", [value, identity(operation, value.type)])
        if not with_prefix and not self.crosses_rows:
            return Scan(self.whole_wave(self._reduction(operation, filled)), None)
        inclusive = self._inclusive_scan(operation, filled)
        has_inverse = self.tuned and (operation == ops.RMW_ADD or operation == ops.RMW_XOR)
        prefix = self._shifted(operation, inclusive) if with_prefix and not has_inverse else None
        total = self.whole_wave(self._read_lane(inclusive, self.target.wave - 1))
        if with_prefix and self.tuned:
            prefix = self.whole_wave(inclusive if prefix is None else prefix)
            if has_inverse:
                prefix = self.binary(ops.SUB if operation == ops.RMW_ADD else ops.XOR, prefix, value)
        return Scan(total, prefix)

    def _reduction(self, operation: int, value: Value) -> Value:
        for distance in (1, 2, 4, 8):
            value = self.apply(operation, value, self._moved(operation, value, _ROW_XOR | distance))
        value = self.apply(operation, value, self._from_other_row(value, 0))
        if self.target.wave == 32:
            return value
        if self.target.has("gfx11-insts"):
            return self.apply(operation, value, self.same_typed("amdgcn.permlane64", [value]))
        return self.apply(operation, self._read_lane(value, 0), self._read_lane(value, 32))

    def _inclusive_scan(self, operation: int, value: Value) -> Value:
        """Hillis and Steele's scan within each row; then each row's total goes to the rows above it."""
        for distance in (1, 2, 4, 8):
            value = self.apply(operation, value, self._moved(operation, value, _ROW_SHIFT_RIGHT | distance))
        if self.crosses_rows:
            value = self.apply(operation, value, self._moved(operation, value, _BROADCAST_15, _ODD_ROWS))
            return self.apply(operation, value, self._moved(operation, value, _BROADCAST_31, _UPPER_ROWS))
        below = self._moved(operation, self._from_other_row(value, -1), _SAME_LANE, _ODD_ROWS)
        value = self.apply(operation, value, below)
        if self.target.wave == 32:
            return value
        return self.apply(operation, value, self._moved(operation, self._read_lane(value, 31), _SAME_LANE, _UPPER_ROWS))

    def _shifted(self, operation: int, value: Value) -> Value:
        """Each lane gets the value of the lane below it."""
        if self.crosses_rows:
            return self._moved(operation, value, _WAVE_SHIFT_RIGHT)
        shifted = self._moved(operation, value, _ROW_SHIFT_RIGHT | 1)
        for lane in range(16, self.target.wave, 16):
            shifted = self.same_typed("amdgcn.writelane", [self._read_lane(value, lane - 1), _word(lane), shifted])
        return shifted

    def by_loop(self, operation: int, value: Value, with_prefix: bool) -> Scan:
        lanes = self.ballot()
        before = self.block
        loop = Block(self._fresh("ComputeLoop"))
        after = Block(self._fresh("ComputeEnd"))
        self.loop_blocks += [loop, after]
        self.br(loop)
        self.enter(loop)
        running = self._loop_phi("Accumulator", identity(operation, value.type), before)
        written = self._loop_phi("OldValuePhi", poison(value.type), before) if with_prefix else None
        waiting = self._loop_phi("ActiveBits", lanes, before)
        lane = self.same_typed("cttz", [waiting, int_constant(I1, 1)])
        lane_word = resize(self, lane, I32)
        own = self.same_typed("amdgcn.readlane", [value, lane_word])
        prefix: Value | None = None
        if written is not None:
            prefix = self.same_typed("amdgcn.writelane", [running, lane_word, written])
            written.operands.append(prefix)
        total = self.apply(operation, running, own)
        running.operands.append(total)
        others = self.with_constant(ops.XOR, self.binary(ops.SHL, int_constant(lane.type, 1), lane), -1)
        left = self.binary(ops.AND, waiting, others)
        waiting.operands.append(left)
        self.cond_br(self.compare_with(ops.EQ, left, 0), after, loop)
        self.enter(after)
        return Scan(total, prefix)

    def _fresh(self, name: str) -> str:
        """Repeated names are numbered in the order of their making, as LLVM's are."""
        if name not in self._names:
            self._names.add(name)
            return name
        self._repeats += 1
        return f"{name}{self._repeats}"

    def _loop_phi(self, name: str, first: Value, before: Block) -> Instruction:
        """A phi that still lacks its value from the back edge."""
        phi = self.phi(first.type, [first], [before, self.block])
        phi.name = self._fresh(name)
        return phi
