"""With XNACK, a run of memory instructions is replayed as a whole, so it must not overwrite its own sources."""

from __future__ import annotations

from librt.vecs import vec
from mypy_extensions import i64

from wavec.codegen.finish.registers import REGISTER_CODES, end, first, overlap, rest
from wavec.codegen.finish.roles import SMEM, VMEM
from wavec.codegen.machine import Inst
from wavec.isa.instruction import STORES
from wavec.target.machine import Target


class ReplayedRun:
    """Follows the instructions as they are laid out. Any other kind of instruction ends a run."""

    def __init__(self, target: Target) -> None:
        # From gfx10 on, vector memory instructions form a run only under s_clause.
        self.units: i64 = 0 if not target.has("xnack") else SMEM if target.generation >= 10 else SMEM | VMEM
        self.unit: i64 = 0
        self.number: i64 = 0
        self.has_results = False
        self.clashes = False
        size = REGISTER_CODES if self.units else 0
        self.read_in = vec[i64]([0] * size)
        self.written_in = vec[i64]([0] * size)

    def must_end_before(self, inst: Inst) -> bool:
        if not inst.role & self.unit or not self.has_results:
            return False
        # A store or an atomic might overwrite what was loaded.
        return self.clashes or inst.writes == 0 or inst.op.flags & STORES != 0 or self._clashes_with(inst)

    def close(self) -> None:
        self.unit = 0

    def add(self, inst: Inst) -> None:
        unit = inst.role & self.units
        if unit != self.unit:
            self.unit = unit
            self.number += 1
            self.has_results = self.clashes = False
        if unit:
            self.clashes = self.clashes or self._clashes_with(inst)
            self.has_results = self.has_results or inst.writes != 0
            self._mark(self.read_in, inst.reads)
            self._mark(self.written_in, inst.writes)

    def _clashes_with(self, inst: Inst) -> bool:
        return (
            overlap(inst.writes, inst.reads)
            or self._marked(self.read_in, inst.writes)
            or self._marked(self.written_in, inst.reads)
        )

    def _mark(self, marks: vec[i64], ranges: i64) -> None:
        while ranges:
            for code in range(first(ranges), end(ranges)):
                marks[code] = self.number
            ranges = rest(ranges)

    def _marked(self, marks: vec[i64], ranges: i64) -> bool:
        while ranges:
            for code in range(first(ranges), end(ranges)):
                if marks[code] == self.number:
                    return True
            ranges = rest(ranges)
        return False
