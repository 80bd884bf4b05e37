"""The assembly text of a compiled module, in LLVM's syntax and with llc's comments."""

from __future__ import annotations

from wavec.codegen.emit import function_text, symbol_text
from wavec.codegen.module.data import Data
from wavec.codegen.module.driver import CompiledFunction, CompiledModule
from wavec.codegen.module.output import code_padding, function_align
from wavec.codegen.module.resources import KernelResources
from wavec.objfile import objects
from wavec.objfile.descriptor import ENTRY_OFFSET_FIELD, Descriptor
from wavec.objfile.metadata import metadata_yaml
from wavec.objfile.objects import Symbol
from wavec.target import budget
from wavec.target.machine import Target

_SECTIONS = {
    ".rodata": '\t.section\t.rodata,"a",@progbits',
    ".data": "\t.data",
    ".bss": '\t.section\t.bss,"aw",@nobits',
}
_BYTES_PER_LINE = 16


def assembly_text(module: CompiledModule) -> str:
    output = module.output
    is_hsa = module.options.is_hsa()
    lines = [f'\t.amdgcn_target "{module.target_name}"', f"\t.amdhsa_code_object_version {module.version}"] * is_hsa
    for number, function in enumerate(module.functions):
        lines += _function_lines(module, function, number)
    align, word, count = code_padding(module.target)
    if is_hsa and count and module.functions:
        lines += ["\t.text", f"\t.p2alignl {_log2(align)}, {word}", f"\t.fill {count}, 4, {word}"]
    for symbol, data in output.variables:
        lines += _variable_lines(symbol, data)
    for symbol, base, offset in output.aliases:
        lines += [*_binding_lines(symbol), f"\t.set\t{symbol_text(symbol.name)}, {_address(base.name, offset)}"]
    for symbol in output.file.symbols.values():
        if symbol.section is None:
            lines += _binding_lines(symbol)
    if is_hsa:
        lines += ["\t.amdgpu_metadata", "---", *metadata_yaml(module.metadata), "...", "", "\t.end_amdgpu_metadata"]
    return "\n".join(lines) + "\n"


def _log2(align: int) -> int:
    return align.bit_length() - 1


def _address(name: str, offset: int) -> str:
    return f"{symbol_text(name)}{offset:+d}" if offset else symbol_text(name)


def _binding_lines(symbol: Symbol) -> list[str]:
    visibility = {objects.HIDDEN: ".hidden", objects.PROTECTED: ".protected"}.get(symbol.visibility)
    binding = {objects.GLOBAL: ".globl", objects.WEAK: ".weak"}.get(symbol.binding)
    return [f"\t{directive}\t{symbol_text(symbol.name)}" for directive in (visibility, binding) if directive]


def _function_lines(module: CompiledModule, compiled: CompiledFunction, number: int) -> list[str]:
    function = compiled.machine.context.function
    resources, descriptor = compiled.resources, compiled.descriptor
    name = symbol_text(function.name)
    lines = []
    if resources and descriptor and not module.options.is_hsa():
        lines += ['\t.section\t.AMDGPU.config,"",@progbits', *(f"\t.long\t{w}" for w in resources.config(descriptor))]
    lines += ["\t.text", *_binding_lines(module.output.file.symbols[function.name])]
    lines += [f"\t.p2align\t{_log2(function_align(function))}", f"\t.type\t{name},@function", f"{name}:"]
    lines += function_text(compiled.machine, f".LBB{number}_")
    lines += [f".Lfunc_end{number}:", f"\t.size\t{name}, .Lfunc_end{number}-{name}"]
    if descriptor and module.options.is_hsa():
        lines += [_SECTIONS[".rodata"], "\t.p2align\t6, 0x0", *_descriptor_lines(module, function.name, descriptor)]
    facts = _usage_facts(compiled, module.target)
    if resources and descriptor:
        facts |= _kernel_facts(resources, descriptor, module.target)
    lines += ["; Kernel info:" if resources else "; Function info:", f"; codeLenInByte = {compiled.size}"]
    return lines + [f"; {key}: {value}" for key, value in facts.items()]


def _descriptor_lines(module: CompiledModule, kernel: str, descriptor: Descriptor) -> list[str]:
    if "\\" not in symbol_text(kernel):
        directives = [f"\t\t{line}" for line in descriptor.directives(module.target, module.version)]
        return [f"\t.amdhsa_kernel {symbol_text(kernel)}", *directives, "\t.end_amdhsa_kernel"]
    # That directive takes an escape in a name for part of the name, so the descriptor is spelled out as data.
    packed = bytearray(descriptor.pack(module.target))
    entry = f"\t.quad\t{symbol_text(kernel)}@rel64+{ENTRY_OFFSET_FIELD}"
    contents = [*_byte_lines(packed[:ENTRY_OFFSET_FIELD]), entry, *_byte_lines(packed[ENTRY_OFFSET_FIELD + 8 :])]
    return _object_lines(module.output.file.symbols[kernel + ".kd"], contents)


def _usage_facts(compiled: CompiledFunction, target: Target) -> dict[str, object]:
    totals, kernel = compiled.totals, compiled.resources
    sgprs = kernel.sgprs if kernel else totals.sgprs + budget.special_sgprs(target, totals.uses_vcc, False)
    facts: dict[str, object] = {"TotalNumSgprs": sgprs, "NumVgprs": totals.vgprs}
    if target.has("mai-insts"):
        facts |= {"NumAgprs": totals.agprs, "TotalNumVgprs": budget.total_vgprs(target, totals.vgprs, totals.agprs)}
    return facts | {"ScratchSize": kernel.scratch if kernel else totals.stack}


def _kernel_facts(resources: KernelResources, descriptor: Descriptor, target: Target) -> dict[str, object]:
    unified = budget.hardware(target).unified
    facts = {
        "FloatMode": descriptor.float_mode(),
        "IeeeMode": int(descriptor.ieee_mode),
        "LDSByteSize": f"{descriptor.lds_size} bytes/workgroup (compile time only)",
        "SGPRBlocks": budget.sgpr_blocks(target, descriptor.sgprs),
        "VGPRBlocks": budget.vgpr_blocks(target, descriptor.vgprs),
        "NumSGPRsForWavesPerEU": descriptor.sgprs,
        "NumVGPRsForWavesPerEU": descriptor.vgprs,
        "AccumOffset": descriptor.accum_offset if unified else None,
        "Occupancy": resources.allocation.occupancy,
        "COMPUTE_PGM_RSRC2:SCRATCH_EN": int(descriptor.private_segment),
        "COMPUTE_PGM_RSRC2:USER_SGPR": descriptor.user_sgprs,
        "COMPUTE_PGM_RSRC2:TRAP_HANDLER": 0,
        "COMPUTE_PGM_RSRC2:TGID_X_EN": int(descriptor.workgroup_id_x),
        "COMPUTE_PGM_RSRC2:TGID_Y_EN": int(descriptor.workgroup_id_y),
        "COMPUTE_PGM_RSRC2:TGID_Z_EN": int(descriptor.workgroup_id_z),
        "COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT": descriptor.workitem_dimensions - 1,
        "COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET": descriptor.accum_offset // 4 - 1 if unified else None,
        "COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT": int(descriptor.tg_split) if unified else None,
    }
    return {key: value for key, value in facts.items() if value is not None}


def _variable_lines(symbol: Symbol, data: Data) -> list[str]:
    assert symbol.section is not None
    contents = []
    done = 0
    for offset, value, addend in data.pointers:
        contents += [*_byte_lines(data.contents[done:offset]), f"\t.quad\t{_address(value.name, addend)}"]
        done = offset + 8
    contents += [f"\t.zero\t{data.size}"] if data.is_zero else _byte_lines(data.contents[done:])
    return [_SECTIONS[symbol.section.name], f"\t.p2align\t{_log2(data.align)}, 0x0", *_object_lines(symbol, contents)]


def _object_lines(symbol: Symbol, contents: list[str]) -> list[str]:
    name = symbol_text(symbol.name)
    return [
        *_binding_lines(symbol),
        f"\t.type\t{name},@object",
        f"{name}:",
        *contents,
        f"\t.size\t{name}, {symbol.size}",
    ]


def _byte_lines(data: bytearray) -> list[str]:
    body = data.rstrip(b"\0")
    rows = (body[at : at + _BYTES_PER_LINE] for at in range(0, len(body), _BYTES_PER_LINE))
    lines = ["\t.byte\t" + ", ".join(map(str, row)) for row in rows]
    return lines + [f"\t.zero\t{len(data) - len(body)}"] * (len(body) < len(data))
