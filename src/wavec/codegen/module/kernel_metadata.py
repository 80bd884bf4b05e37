"""The metadata from which the runtime learns a kernel's arguments and needs."""

from __future__ import annotations

from typing import Final

from wavec.analysis import inputs
from wavec.codegen.context import FunctionContext, KernelEntry
from wavec.codegen.module.interface import argument_type, listed_inputs
from wavec.codegen.module.resources import KernelResources
from wavec.ir.metadata import metadata_integers, node_integers
from wavec.ir.types import FLOAT, INTEGER, LDS_SPACE, POINTER, VECTOR, Type
from wavec.ir.values import Argument, Function, MetadataNode, MetadataString, MetadataValue, Module, find_metadata
from wavec.target.budget import integers_attribute

_ADDRESS_SPACES: Final = ["generic", "global", "region", "local", "constant", "private"]
_SCALAR_NAMES: Final = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}
_QUALIFIERS: Final = ["const", "restrict", "volatile", "pipe"]
_UNLIMITED: Final = 0xFFFFFFFF

# Conditions for a hidden argument, beside the bits of `inputs`.
_ALWAYS: Final = inputs.IMPLICITARG_PTR
_PRINTF: Final = 1 << 28
_DYNAMIC_LDS: Final = 1 << 29
_NO_APERTURES: Final = 1 << 30

# Offset, size, condition and kind. In version 4 a slot that no row fills is listed as `hidden_none`.
_HIDDEN_V4: Final = [
    (0, 8, _ALWAYS, "hidden_global_offset_x"),
    (8, 8, _ALWAYS, "hidden_global_offset_y"),
    (16, 8, _ALWAYS, "hidden_global_offset_z"),
    (24, 8, _PRINTF, "hidden_printf_buffer"),
    (24, 8, inputs.HOSTCALL_PTR, "hidden_hostcall_buffer"),
    (24, 8, _ALWAYS, "hidden_none"),
    (32, 8, inputs.DEFAULT_QUEUE, "hidden_default_queue"),
    (32, 8, _ALWAYS, "hidden_none"),
    (40, 8, inputs.COMPLETION_ACTION, "hidden_completion_action"),
    (40, 8, _ALWAYS, "hidden_none"),
    (48, 8, inputs.MULTIGRID_SYNC_ARG, "hidden_multigrid_sync_arg"),
    (48, 8, _ALWAYS, "hidden_none"),
]
_HIDDEN_V5: Final = [
    (0, 4, _ALWAYS, "hidden_block_count_x"),
    (4, 4, _ALWAYS, "hidden_block_count_y"),
    (8, 4, _ALWAYS, "hidden_block_count_z"),
    (12, 2, _ALWAYS, "hidden_group_size_x"),
    (14, 2, _ALWAYS, "hidden_group_size_y"),
    (16, 2, _ALWAYS, "hidden_group_size_z"),
    (18, 2, _ALWAYS, "hidden_remainder_x"),
    (20, 2, _ALWAYS, "hidden_remainder_y"),
    (22, 2, _ALWAYS, "hidden_remainder_z"),
    (40, 8, _ALWAYS, "hidden_global_offset_x"),
    (48, 8, _ALWAYS, "hidden_global_offset_y"),
    (56, 8, _ALWAYS, "hidden_global_offset_z"),
    (64, 2, _ALWAYS, "hidden_grid_dims"),
    (72, 8, _PRINTF, "hidden_printf_buffer"),
    (80, 8, inputs.HOSTCALL_PTR, "hidden_hostcall_buffer"),
    (88, 8, inputs.MULTIGRID_SYNC_ARG, "hidden_multigrid_sync_arg"),
    (96, 8, inputs.HEAP_PTR, "hidden_heap_v1"),
    (104, 8, inputs.DEFAULT_QUEUE, "hidden_default_queue"),
    (112, 8, inputs.COMPLETION_ACTION, "hidden_completion_action"),
    (120, 4, _DYNAMIC_LDS, "hidden_dynamic_lds_size"),
    (192, 4, _NO_APERTURES, "hidden_private_base"),
    (196, 4, _NO_APERTURES, "hidden_shared_base"),
    (200, 8, inputs.QUEUE_PTR, "hidden_queue_ptr"),
]


def module_metadata(module: Module, target_name: str, version: int, kernels: list[object]) -> dict[str, object]:
    metadata: dict[str, object] = {
        "amdhsa.kernels": kernels,
        "amdhsa.target": target_name,
        "amdhsa.version": [1, 2 if version >= 5 else 1],
    }
    formats = module.named_metadata.get("llvm.printf.fmts")
    if formats is not None:
        metadata["amdhsa.printf"] = [_string_at(node, 0) for node in formats if node.operands]
    return metadata


def kernel_metadata(module: Module, resources: KernelResources, dynamic_lds: bool) -> dict[str, object]:
    machine = resources.machine
    context = machine.context
    function = context.function
    target = context.target
    entry = resources.entry
    fields: dict[str, object] = {
        ".name": function.name,
        ".symbol": function.name + ".kd",
        ".kernarg_segment_size": entry.segment_size,
        ".kernarg_segment_align": entry.segment_align,
        ".group_segment_fixed_size": context.lds_size,
        ".private_segment_fixed_size": resources.scratch,
        ".max_flat_workgroup_size": resources.budget.workgroup_size,
        ".wavefront_size": target.wave,
        ".sgpr_count": resources.sgprs,
        ".vgpr_count": resources.vector_registers,
        ".sgpr_spill_count": machine.sgpr_spills,
        ".vgpr_spill_count": machine.vgpr_spills,
    }
    conditions = (_DYNAMIC_LDS if dynamic_lds else 0) | (_PRINTF if "llvm.printf.fmts" in module.named_metadata else 0)
    fields[".args"] = _explicit_arguments(function, entry) + _hidden_arguments(context, entry, conditions)
    if target.has("mai-insts"):
        fields[".agpr_count"] = resources.totals.agprs
    if context.code_object_version >= 5:
        fields[".uses_dynamic_stack"] = resources.totals.dynamic_stack
        if target.generation >= 10:
            fields[".workgroup_processor_mode"] = int(not target.has("cumode"))
        if function.attributes.strings.get("uniform-work-group-size", "false") != "false":
            fields[".uniform_work_group_size"] = 1
    _add_language(fields, module)
    _add_launch_facts(fields, function)
    return fields


def _add_language(fields: dict[str, object], module: Module) -> None:
    nodes = module.named_metadata.get("opencl.ocl.version")
    version = node_integers(nodes[0]) if nodes else []
    if len(version) >= 2:
        fields[".language"] = "OpenCL C"
        fields[".language_version"] = [version[0] & _UNLIMITED, version[1] & _UNLIMITED]


def _add_launch_facts(fields: dict[str, object], function: Function) -> None:
    for kind, key in [
        ("reqd_work_group_size", ".reqd_workgroup_size"),
        ("work_group_size_hint", ".workgroup_size_hint"),
    ]:
        shape = metadata_integers(function, kind)
        if len(shape) == 3:
            fields[key] = [min(size, _UNLIMITED) for size in shape]
    hint = find_metadata(function.metadata, "vec_type_hint")
    if hint is not None and len(hint.operands) == 2:
        sample = hint.operands[0]
        if isinstance(sample, MetadataValue):
            fields[".vec_type_hint"] = _opencl_name(sample.value.type, node_integers(hint)[-1:] != [0])
    for i, most in enumerate(integers_attribute(function, "amdgpu-max-num-workgroups", 3, 3)):
        if 0 < most < _UNLIMITED:
            fields[".max_num_workgroups_" + "xyz"[i]] = most
    if "device-init" in function.attributes.strings:
        fields[".kind"] = "init"
    elif "device-fini" in function.attributes.strings:
        fields[".kind"] = "fini"


def _opencl_name(type: Type, signed: bool) -> str:
    element = type.element
    if element.kind != INTEGER:
        name = element.name if element.kind == FLOAT else "unknown"
    else:
        name = ("" if signed else "u") + _SCALAR_NAMES.get(f"i{element.bits}", f"i{element.bits}")
    return f"{name}{type.count}" if type.kind == VECTOR else name


def _string_at(node: MetadataNode | None, index: int) -> str:
    operand = node.operands[index] if node is not None and index < len(node.operands) else None
    return operand.text if isinstance(operand, MetadataString) else ""


def _explicit_arguments(function: Function, entry: KernelEntry) -> list[dict[str, object]]:
    names = find_metadata(function.metadata, "kernel_arg_name")
    types = find_metadata(function.metadata, "kernel_arg_type")
    base_types = find_metadata(function.metadata, "kernel_arg_base_type")
    accesses = find_metadata(function.metadata, "kernel_arg_access_qual")
    qualifiers = find_metadata(function.metadata, "kernel_arg_type_qual")
    rows: list[dict[str, object]] = []
    for i, argument in enumerate(function.arguments):
        if "amdgpu-hidden-argument" in argument.attributes.strings:
            continue
        row = _argument_row(argument, entry.argument_offsets[i], _string_at(base_types, i), _string_at(qualifiers, i))
        name = _string_at(names, i) or argument.name
        if name:
            row[".name"] = name
        if _string_at(types, i):
            row[".type_name"] = _string_at(types, i)
        if _string_at(accesses, i) in ("read_only", "write_only", "read_write"):
            row[".access"] = _string_at(accesses, i)
        rows.append(row)
    return rows


def _argument_row(argument: Argument, offset: int, base_type: str, qualifiers: str) -> dict[str, object]:
    type = argument_type(argument)
    keywords = argument.attributes.keywords
    row: dict[str, object] = {".offset": offset, ".size": type.size}
    words = qualifiers.split()
    for word in words:
        if word in _QUALIFIERS:
            row[".is_" + word] = True
    if "pipe" in words:
        kind = "pipe"
    elif base_type == "sampler_t" or base_type == "queue_t":
        kind = base_type[:-2]
    elif base_type.startswith(("image1d", "image2d", "image3d")) and base_type.endswith("_t"):
        kind = "image"
    elif type.kind != POINTER:
        kind = "by_value"
    else:
        kind = "dynamic_shared_pointer" if type.addrspace == LDS_SPACE else "global_buffer"
        if type.addrspace < len(_ADDRESS_SPACES):
            row[".address_space"] = _ADDRESS_SPACES[type.addrspace]
        if type.addrspace == LDS_SPACE:
            row[".pointee_align"] = min(int(keywords.get("align", "1")), 1 << 31)
    row[".value_kind"] = kind
    if "noalias" in keywords and argument.type.kind == POINTER:
        if "readonly" in keywords or "readnone" in keywords:
            row[".actual_access"] = "read_only"
        elif "writeonly" in keywords:
            row[".actual_access"] = "write_only"
    return row


def _hidden_arguments(context: FunctionContext, entry: KernelEntry, conditions: int) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    if not entry.implicit_size:
        return rows
    conditions |= listed_inputs(context) | (0 if context.target.has("aperture-regs") else _NO_APERTURES)
    end = 0
    for offset, size, condition, kind in _HIDDEN_V5 if context.code_object_version >= 5 else _HIDDEN_V4:
        if conditions & condition and end <= offset and offset + size <= entry.implicit_size:
            rows.append({".offset": entry.implicit_offset + offset, ".size": size, ".value_kind": kind})
            end = offset + size
    return rows
