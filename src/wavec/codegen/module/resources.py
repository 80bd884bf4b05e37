"""Adds up registers and stack over the call graph, and makes each kernel's descriptor from the totals."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs
from wavec.codegen.context import KernelEntry
from wavec.codegen.machine import MachineFunction
from wavec.codegen.module.usage import ModuleUsage, Usage
from wavec.errors import SourceError
from wavec.ir.types import align_up
from wavec.objfile.descriptor import FLUSH_DENORMALS, KEEP_DENORMALS, Descriptor, max_prefetch_size
from wavec.target.budget import INIT_BUG_SGPRS, Allocation, Budget, hardware, special_sgprs, total_vgprs

_ASSUMED_STACK: Final = 16384  # for a stack of unknown depth, where version 4 cannot ask the runtime for one
_INSTRUCTION_LINE: Final = 128


class Totals:
    """What a function needs together with all that it may call."""

    def __init__(self) -> None:
        self.vgprs = 0
        self.agprs = 0
        self.sgprs = 0
        self.uses_vcc = False
        self.stack = 0
        self.dynamic_stack = False
        self.calls_unknown = False
        self.calls_outside = False

    def include(self, other: Totals) -> None:
        self.vgprs = max(self.vgprs, other.vgprs)
        self.agprs = max(self.agprs, other.agprs)
        self.sgprs = max(self.sgprs, other.sgprs)
        self.uses_vcc = self.uses_vcc or other.uses_vcc
        self.stack = max(self.stack, other.stack)
        self.dynamic_stack = self.dynamic_stack or other.dynamic_stack
        self.calls_unknown = self.calls_unknown or other.calls_unknown
        self.calls_outside = self.calls_outside or other.calls_outside


def _own_totals(usage: Usage, machine: MachineFunction) -> Totals:
    own = Totals()
    own.vgprs = machine.vgprs
    own.agprs = machine.agprs
    own.sgprs = machine.sgprs
    own.uses_vcc = machine.uses_vcc or usage.calls_outside
    own.stack = machine.frame_size
    own.dynamic_stack = machine.dynamic_stack or usage.is_recursive or usage.calls_unknown or usage.calls_outside
    own.calls_unknown = usage.calls_unknown
    own.calls_outside = usage.calls_outside
    return own


def add_up(module: ModuleUsage, machines: dict[Usage, MachineFunction]) -> dict[Usage, Totals]:
    totals: dict[Usage, Totals] = {}
    for component in module.components:
        total = Totals()
        below = 0  # the deepest stack of a callee outside the cycle
        for usage in component:
            total.include(_own_totals(usage, machines[usage]))
        frame = total.stack
        for usage in component:
            for callee in usage.callees:
                if callee in totals:
                    total.include(totals[callee])
                    below = max(below, totals[callee].stack)
        total.stack = frame + below
        for usage in component:
            totals[usage] = total
    pointed_at = Totals()
    for usage in module.address_taken:
        pointed_at.include(totals[usage])
    for usage in module.kernels:
        total = totals[usage]
        if total.calls_unknown or total.calls_outside:
            stack = total.stack + pointed_at.stack
            total.include(pointed_at)
            total.stack = stack
        if total.calls_outside:  # nothing is known of code that is linked in later, but that it keeps the budget
            context = machines[usage].context
            total.vgprs = max(total.vgprs, context.max_vgprs)
            total.sgprs = max(total.sgprs, context.max_sgprs)
    return totals


class KernelResources:
    def __init__(self, machine: MachineFunction, entry: KernelEntry, totals: Totals, budget: Budget) -> None:
        context = machine.context
        target = context.target
        self.machine = machine
        self.entry = entry
        self.totals = totals
        self.budget = budget
        self.vector_registers = total_vgprs(target, totals.vgprs, totals.agprs)
        self.scratch = totals.stack
        if totals.dynamic_stack and (context.code_object_version < 5 or not context.options.is_hsa()):
            self.scratch += _ASSUMED_STACK
        if self.scratch > hardware(target).scratch:
            message = f"@{context.function.name} needs {self.scratch} bytes of stack per work-item, "
            raise SourceError(
                f"{message}but the limit is {hardware(target).scratch}; use less", context.function.position
            )
        numbered = max(totals.sgprs, entry.user_sgprs if entry.preload_dwords else 0)
        self.sgprs = numbered + special_sgprs(target, totals.uses_vcc, entry.flat_scratch_init >= 0)
        if hardware(target).fixed_sgprs:
            self.sgprs = INIT_BUG_SGPRS
        self.allocation = Allocation(budget, self.vector_registers, self.sgprs)

    def warnings(self) -> list[str]:
        found: list[str] = []
        machine = self.machine
        budget = self.budget
        if machine.vgpr_spills and machine.frame_size:
            limit = f"{budget.cause} allows {budget.vector_registers} registers"
            found.append(f"spills {machine.vgpr_spills} VGPRs to scratch, since {limit}")
        if self.allocation.occupancy < budget.least_waves:
            use = f"needs {self.vector_registers} VGPRs and {self.sgprs} SGPRs"
            waves = f"{self.allocation.occupancy} waves fit on a SIMD"
            found.append(f"{use}, so {waves}, but {budget.cause} asks for {budget.least_waves}")
        return found

    def descriptor(self, code_size: int) -> Descriptor:
        context = self.machine.context
        target = context.target
        entry = self.entry
        used = context.inputs[context.function]
        made = Descriptor()
        made.lds_size = context.lds_size
        made.scratch_size = self.scratch
        made.kernarg_size = entry.segment_size
        made.vgprs = self.allocation.vgprs
        made.sgprs = self.allocation.sgprs
        made.accum_offset = align_up(max(1, self.totals.vgprs), 4)
        made.reserve_vcc = self.totals.uses_vcc
        made.reserve_flat_scratch = entry.flat_scratch_init >= 0
        made.private_segment_buffer = entry.scratch_resource >= 0
        made.dispatch_ptr = entry.dispatch_ptr >= 0
        made.queue_ptr = entry.queue_ptr >= 0
        made.kernarg_ptr = entry.kernarg_ptr >= 0
        made.dispatch_id = entry.dispatch_id >= 0
        made.flat_scratch_init = entry.flat_scratch_init >= 0
        made.preload_length = entry.preload_dwords
        made.user_sgprs = entry.user_sgprs
        made.workgroup_id_x = True
        made.workgroup_id_y = used & inputs.WORKGROUP_ID_Y != 0
        made.workgroup_id_z = used & inputs.WORKGROUP_ID_Z != 0
        made.private_segment = self.scratch > 0 or self.totals.dynamic_stack
        made.workitem_dimensions = entry.workitem_dimensions
        made.wave32 = target.wave == 32
        made.dynamic_stack = self.totals.dynamic_stack and context.code_object_version >= 5
        made.denorm_mode_32 = FLUSH_DENORMALS if context.flush_f32_denormals else KEEP_DENORMALS
        made.denorm_mode_16_64 = FLUSH_DENORMALS if context.flush_f64_f16_denormals else KEEP_DENORMALS
        made.dx10_clamp = context.function.attributes.strings.get("amdgpu-dx10-clamp", "") != "false"
        made.ieee_mode = context.ieee_mode
        made.tg_split = target.has("tgsplit")
        made.wgp_mode = not target.has("cumode")
        made.prefetch_size = min(max_prefetch_size(target), (code_size + _INSTRUCTION_LINE - 1) // _INSTRUCTION_LINE)
        return made

    def config(self, descriptor: Descriptor) -> list[int]:
        """What stands for the descriptor outside HSA: pairs of a hardware register's address and its value."""
        target = self.budget.target
        sizes = hardware(target)
        lds_blocks = align_up(descriptor.lds_size, sizes.lds_granule) // sizes.lds_granule
        scratch_blocks = align_up(self.scratch * target.wave, sizes.scratch_granule) // sizes.scratch_granule
        registers = [0xB848, descriptor.rsrc1(target), 0xB84C, descriptor.rsrc2() | lds_blocks << 15]
        return registers + [0xB860, scratch_blocks << 12, 4, self.machine.sgpr_spills, 8, self.machine.vgpr_spills]
