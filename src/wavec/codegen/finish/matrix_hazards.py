"""The wait states after MFMA and dot instructions: "Dependency Resolution" in the CDNA manuals."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from wavec.codegen.finish.registers import covers, overlap
from wavec.codegen.finish.roles import DOUBLE_MFMA, INDEXED, LEAVES, MFMA, VECTOR_MEMORY, reads_any
from wavec.codegen.machine import Inst
from wavec.isa.instruction import READS_DST, Opcode
from wavec.isa.operands import DST, slot_size
from wavec.target.machine import Target

MOST_MATRIX_STATES: Final = 20


class _Timing:
    """Wait states from one MFMA to each kind of user of its registers."""

    def __init__(self, target: Target, op: Opcode, passes: int) -> None:
        gfx940 = target.has("gfx940-insts")
        gfx950 = int(target.has("gfx950-insts"))
        double = op.name.startswith("v_mfma_f64")
        self.passes = passes
        self.low_precision = not double and not (gfx940 and _takes_f32(op))  # the manuals' XDL
        self.same_accumulator = 2 if gfx940 and passes == 2 else 0
        self.overwrite_accumulator = passes - 1 if self.low_precision else 0
        if double:
            self.same_accumulator = 4 if passes == 2 else 0
            self.other_accumulator = 4 if passes == 2 else 17 if gfx950 else 9
            self.result = self.other_accumulator + 2
            self.memory_read = 9 if passes == 2 else 18
            return
        if not self.low_precision:
            self.other_accumulator = passes
            self.result = passes + 2
        else:
            self.other_accumulator = passes + 1 + gfx950
            self.result = passes + 3 + (gfx950 if passes > 2 else 0)
        self.memory_read = self.result


def _takes_f32(op: Opcode) -> bool:
    return op.name.endswith("f32") and not op.name.endswith("xf32")


def _passes(target: Target, op: Opcode) -> int:
    """Its issue time in units of four cycles, from the shape in its name."""
    rows = int(op.name.split("_")[3].split("x")[0])
    if rows == 4:
        return 2
    single_block = int(op.dst_size) * 64 == rows * rows
    return rows // 4 if target.has("gfx940-insts") and single_block and not _takes_f32(op) else rows // 2


def _accumulator(inst: Inst) -> int:
    return inst.dst if inst.op.flags & READS_DST else inst.src2


class MatrixHazards:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.timings: dict[Opcode, _Timing] = {}
        self.slow_timings: dict[Opcode, _Timing] = {}

    def timing(self, inst: Inst) -> _Timing:
        op = inst.op
        slow = op.src_sizes[0] == 8 and "f8f6f4" in op.name and max(slot_size(inst, 0), slot_size(inst, 1)) == 8
        known = self.slow_timings if slow else self.timings
        timing = known.get(op)
        if timing is None:
            timing = known[op] = _Timing(self.target, op, _passes(self.target, op) << int(slow))
        return timing

    def after_mfma(self, mfma: Inst, user: Inst) -> i64:
        if user.role & (LEAVES | INDEXED):
            timing = self.timing(mfma)
            return max(timing.result, timing.memory_read)
        result = mfma.writes
        if user.role & MFMA:
            return self._between_mfmas(mfma, user) if reads_any(user, result) else i64(0)
        if reads_any(user, result) or overlap(user.writes, result):
            timing = self.timing(mfma)
            return timing.memory_read if user.role & VECTOR_MEMORY else timing.result
        accumulator = _accumulator(mfma)
        if accumulator >= 256 and covers(user.writes, accumulator, accumulator + slot_size(mfma, DST)):
            return self.timing(mfma).overwrite_accumulator
        return 0

    def _between_mfmas(self, mfma: Inst, user: Inst) -> i64:
        timing = self.timing(mfma)
        result = mfma.writes
        if (
            covers(result, user.src0, user.src0 + slot_size(user, 0))
            or covers(result, user.src1, user.src1 + slot_size(user, 1))
            or (user.op.flags & READS_DST and covers(result, user.src2, user.src2 + 1))
            or overlap(result, user.more_reads)
        ):
            return timing.result
        if _accumulator(user) == mfma.dst and slot_size(user, DST) == slot_size(mfma, DST):
            follower = self.timing(user)
            alike = follower.low_precision == timing.low_precision and not (mfma.role ^ user.role) & DOUBLE_MFMA
            if alike and follower.passes == timing.passes:
                return timing.same_accumulator
        return timing.other_accumulator


def after_dot(dot: Inst, user: Inst) -> i64:
    """Only the accumulator of the same opcode is forwarded."""
    result = dot.writes
    if user.op is dot.op:
        return 3 if covers(result, user.src0, user.src0 + 1) or covers(result, user.src1, user.src1 + 1) else 0
    return 3 if user.role & LEAVES or reads_any(user, result) or overlap(user.writes, result) else 0
