"""How a kernel receives its inputs: the layout of its arguments, and the registers that a wave starts with."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs
from wavec.analysis.implicit_inputs import denied_inputs
from wavec.codegen.context import FunctionContext, KernelEntry
from wavec.errors import SourceError
from wavec.ir.types import ARRAY, STRUCT, Type, align_up
from wavec.ir.values import Argument
from wavec.target.budget import integers_attribute

_USER_SGPRS: Final = 16
_GRID_FIELDS_SIZE: Final = 36  # outside HSA, group counts, global sizes and group sizes precede the arguments
_MAX_SEGMENT_SIZE: Final = 1 << 30


def argument_type(argument: Argument) -> Type:
    """The type that lies in the kernarg segment."""
    pointee = argument.attributes.pointee
    return pointee if pointee is not None and "byref" in argument.attributes.keywords else argument.type


def listed_inputs(context: FunctionContext) -> int:
    """The implicit inputs that the kernel asks the runtime for."""
    used = context.inputs[context.function]
    if context.options.lists_unused_inputs:
        return inputs.ALL_INPUTS & ~denied_inputs(context.function) | used & inputs.IMPLICITARG_PTR
    return used


def kernel_entry(context: FunctionContext) -> KernelEntry:
    entry = KernelEntry()
    if context.options.lists_unused_inputs and denied_inputs(context.function):
        # Attributes were inferred, so they fix the registers too. Flat scratch would cost SGPRs and a prologue.
        context.inputs[context.function] |= listed_inputs(context) & ~inputs.FLAT_SCRATCH_INIT
    _lay_out_arguments(entry, context)
    _assign_user_sgprs(entry, context)
    _assign_system_registers(entry, context)
    return entry


def _lay_out_arguments(entry: KernelEntry, context: FunctionContext) -> None:
    function = context.function
    is_hsa = context.options.is_hsa()
    start = 0 if is_hsa else _GRID_FIELDS_SIZE
    end = 0
    for argument in function.arguments:
        type = argument_type(argument)
        align = type.align
        if "byref" in argument.attributes.keywords:
            align = argument.attributes.alignment(align)
        end = align_up(end, align)
        entry.argument_offsets.append(start + end)
        entry.segment_align = max(entry.segment_align, align)
        end += type.size
    entry.explicit_size = start + end
    entry.implicit_offset = start + align_up(end, 8 if is_hsa else 4)
    entry.segment_size = align_up(entry.explicit_size, 4)
    if listed_inputs(context) & inputs.IMPLICITARG_PTR:
        stated = integers_attribute(function, "amdgpu-implicitarg-num-bytes", 1, 1)
        entry.implicit_size = stated[0] if stated else 256 if context.code_object_version >= 5 else 56
    if entry.implicit_size:
        entry.segment_size = align_up(entry.implicit_offset + entry.implicit_size, 4)
        entry.segment_align = max(entry.segment_align, 8)
    if entry.segment_size > _MAX_SEGMENT_SIZE:
        raise SourceError(f"the arguments of @{function.name} exceed 1 GiB; pass a pointer", function.position)


def _take_sgprs(entry: KernelEntry, wanted: bool, count: int) -> int:
    if not wanted:
        return -1
    entry.initial_sgprs += count
    return entry.initial_sgprs - count


def _assign_user_sgprs(entry: KernelEntry, context: FunctionContext) -> None:
    target = context.target
    used = context.inputs[context.function]
    scratch_instructions = target.has("enable-flat-scratch")
    flat_scratch = scratch_instructions or (used & inputs.FLAT_SCRATCH_INIT != 0 and target.has("flat-address-space"))
    has_arguments = len(entry.argument_offsets) > 0 or used & inputs.IMPLICITARG_PTR != 0
    entry.scratch_resource = _take_sgprs(entry, not scratch_instructions, 4)
    entry.dispatch_ptr = _take_sgprs(entry, used & inputs.DISPATCH_PTR != 0, 2)
    entry.queue_ptr = _take_sgprs(entry, used & inputs.QUEUE_PTR != 0, 2)
    entry.kernarg_ptr = _take_sgprs(entry, has_arguments or not context.options.is_hsa(), 2)
    entry.dispatch_id = _take_sgprs(entry, used & inputs.DISPATCH_ID != 0, 2)
    entry.flat_scratch_init = _take_sgprs(entry, flat_scratch and not target.has("architected-flat-scratch"), 2)
    if target.has("kernarg-preload") and context.options.is_hsa():
        for argument in context.function.arguments:
            keywords = argument.attributes.keywords
            dwords = (entry.argument_offsets[argument.index] + argument.type.store_size + 3) // 4
            in_memory = "byref" in keywords or argument.type.kind == STRUCT or argument.type.kind == ARRAY
            if "inreg" not in keywords or in_memory or entry.initial_sgprs + dwords > _USER_SGPRS:
                break
            entry.preload_dwords = dwords
        entry.preload = _take_sgprs(entry, entry.preload_dwords > 0, entry.preload_dwords)


def _assign_system_registers(entry: KernelEntry, context: FunctionContext) -> None:
    target = context.target
    used = context.inputs[context.function]
    has_y = used & inputs.WORKGROUP_ID_Y != 0
    has_z = used & inputs.WORKGROUP_ID_Z != 0
    if target.has("user-sgpr-init16-bug") and target.wave == 32:  # at least 16 SGPRs must be initialised
        entry.initial_sgprs = max(entry.initial_sgprs, 15 - int(has_y) - int(has_z))
    entry.user_sgprs = entry.initial_sgprs
    if not target.has("architected-sgprs"):
        entry.workgroup_ids = [_take_sgprs(entry, True, 1), _take_sgprs(entry, has_y, 1), _take_sgprs(entry, has_z, 1)]
    entry.scratch_wave_offset = _take_sgprs(entry, not target.has("architected-flat-scratch"), 1)
    entry.workitem_dimensions = 3 if used & inputs.WORKITEM_ID_Z else 2 if used & inputs.WORKITEM_ID_Y else 1
