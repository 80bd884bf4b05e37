"""What the module as a whole decides for one function before its code is made."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from wavec.ir.values import Function, GlobalVariable
from wavec.isa.table import InstructionSet
from wavec.target.machine import Target

HSA_TRIPLE: Final = "amdgcn-amd-amdhsa"


class Options:
    def __init__(self) -> None:
        self.opt_level = 3
        self.fp_contract = False
        self.verify = False
        self.atomic_strategy = "auto"
        self.observer: Callable[..., None] | None = None  # given a pass's name and the MachineFunction after it
        self.remarks: list[tuple[int, str]] | None = None  # as in `PassOptions`
        self.triple = HSA_TRIPLE
        self.code_object_version = 5  # where neither the module nor the processor asks for another
        self.lists_unused_inputs = False  # as llc does: each implicit input that no attribute denies

    def is_hsa(self) -> bool:
        return self.triple.endswith("-amdhsa")


class KernelEntry:
    """Where a kernel finds its inputs when a wave starts. A register is -1 if the input is not enabled."""

    def __init__(self) -> None:
        self.argument_offsets: list[int] = []  # in the kernarg segment
        self.explicit_size = 0  # where the last argument ends
        self.implicit_offset = 0
        self.implicit_size = 0
        self.segment_align = 4
        self.segment_size = 0  # bytes that may be read
        self.scratch_resource = -1
        self.dispatch_ptr = -1
        self.queue_ptr = -1
        self.kernarg_ptr = -1
        self.dispatch_id = -1
        self.flat_scratch_init = -1
        self.preload = -1  # the first of `preload_dwords` SGPRs that hold the start of the kernarg segment
        self.preload_dwords = 0
        self.user_sgprs = 0
        self.workgroup_ids = [-1, -1, -1]  # all -1 with `architected-sgprs`, where trap registers hold them
        self.scratch_wave_offset = -1  # where it arrives if the kernel turns out to use scratch
        self.workitem_dimensions = 1
        self.initial_sgprs = 0


class FunctionContext:
    def __init__(self, function: Function, target: Target, isa: InstructionSet, options: Options) -> None:
        self.function = function
        self.target = target
        self.isa = isa
        self.options = options
        self.code_object_version = 5
        self.max_vgprs = 0  # the hard limit on VGPRs proper
        self.max_agprs = 0
        self.max_sgprs = 0  # numbered SGPRs, without VCC and the other reserved ones
        self.max_waves = 0  # the occupancy that LDS, work-group size and attributes leave possible
        self.workgroup_size = 1024  # the most work-items
        self.workgroup_shape = [1024, 1024, 1024]  # the most in each dimension
        self.lds_addresses: dict[GlobalVariable, int] = {}
        self.lds_size = 0
        self.inputs: dict[Function, int] = {}  # `analysis.inputs` bits of every function, its callees' included
        self.entry: KernelEntry | None = None  # None for a function that is called
        self.flush_f32_denormals = False
        self.flush_f64_f16_denormals = False
        self.ieee_mode = True
