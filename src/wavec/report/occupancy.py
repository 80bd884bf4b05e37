"""What limits a kernel's waves, from what any code object holds."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from wavec.errors import Error
from wavec.isa.instruction import Instruction
from wavec.objfile.descriptor import Descriptor
from wavec.objfile.loader import damaged
from wavec.report.facts import Limit, Usage
from wavec.target import budget
from wavec.target.machine import Target

VGPRS, SGPRS, LDS, WORKGROUP, REQUEST = "VGPRs", "SGPRs", "LDS", "work-group size", "amdgpu-waves-per-eu"
SCRATCH = "scratch"  # it limits no waves


@dataclass(frozen=True)
class Footprint:
    target: Target
    metadata: dict[str, Any]
    descriptor: Descriptor
    least_workgroup_size: int
    dynamic_lds: int

    def count(self, key: str) -> int:
        found = self.metadata.get(key, 0)
        if not isinstance(found, int) or found < 0:
            raise damaged(f"{key} is no count")
        return found

    @property
    def lds(self) -> int:
        return self.descriptor.lds_size + self.dynamic_lds

    @property
    def workgroup_size(self) -> int:
        return max(1, self.count(".max_flat_workgroup_size"))

    def waves_for_vgprs(self, count: int) -> int:
        return budget.waves_for_vgprs(self.target, count)

    def waves_for_sgprs(self, count: int) -> int:
        return budget.waves_for_allocated_sgprs(self.target, count)

    def waves_for_lds(self, size: int) -> int:
        return budget.waves_for_workgroups(self.target, self.least_workgroup_size, self.workgroup_size, size)

    @property
    def allocated_waves(self) -> int:
        """A compiler keeps a bound on waves by allocating registers that the code does not use."""
        return min(self.waves_for_vgprs(self.descriptor.vgprs), self.waves_for_sgprs(self.descriptor.sgprs))

    @property
    def occupancy(self) -> int:
        return min(self.allocated_waves, self.waves_for_lds(self.lds))

    def usage(self, code: Sequence[Instruction], callee_spills: int) -> Usage:
        most = budget.hardware(self.target).lds
        if self.lds > most:
            raise Error(
                f"{self.metadata['.name']} would have {self.lds} bytes of LDS, but a work-group on "
                f"{self.target.name} has at most {most}; give less dynamic LDS"
            )
        return Usage(
            vgprs=self.count(".vgpr_count"),
            agprs=self.count(".agpr_count"),
            sgprs=self.count(".sgpr_count"),
            lds=self.descriptor.lds_size,
            scratch=self.count(".private_segment_fixed_size"),
            vgpr_spills=self.count(".vgpr_spill_count"),
            sgpr_spills=self.count(".sgpr_spill_count"),
            callee_spills=callee_spills,
            dynamic_lds=self.dynamic_lds,
            occupancy=self.occupancy,
            instructions=len(code),
            compare_and_swaps=sum("_cmpswap" in inst.op.name or "_cmpst" in inst.op.name for inst in code),
        )

    def limits(self) -> list[Limit]:
        registers = [
            self._limit(VGPRS, self.count(".vgpr_count"), self.waves_for_vgprs),
            self._limit(SGPRS, self.count(".sgpr_count"), self.waves_for_sgprs),
        ]
        lds = self._limit(LDS, self.lds, self.waves_for_lds, budget.hardware(self.target).lds_granule)
        limits = [*registers, lds] if self.lds else [*registers]
        limits.append(Limit(WORKGROUP, self.workgroup_size, self.waves_for_lds(0), self._binds(self.waves_for_lds(0))))
        otherwise = min(self.waves_for_lds(self.descriptor.lds_size), *(limit.waves for limit in registers))
        if self.allocated_waves < otherwise:
            limits.append(Limit(REQUEST, self.allocated_waves, self.allocated_waves, self._binds(self.allocated_waves)))
        return limits

    def _binds(self, waves: int) -> bool:
        return waves == self.occupancy < budget.hardware(self.target).max_waves

    def _limit(self, resource: str, used: int, waves_for: Callable[[int], int], granule: int = 1) -> Limit:
        waves = waves_for(used)
        if not self._binds(waves) or waves_for(0) == waves:
            return Limit(resource, used, waves, False)
        too_much = bisect_left(range(used), True, key=lambda amount: waves_for(amount) <= waves)
        return Limit(resource, used, waves, True, (too_much - 1) // granule * granule)


def steps(waves_for: Callable[[int], int], most: int) -> list[tuple[int, int]]:
    """For each number of waves, from the highest down: the most of a resource that allows it, and that number."""
    found: list[tuple[int, int]] = []
    start = 0
    while start <= most:
        waves = waves_for(start)
        start = bisect_left(range(most + 1), True, lo=start, key=lambda amount: waves_for(amount) < waves)
        found.append((start - 1, waves))
    return found
