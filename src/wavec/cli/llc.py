"""`wavec-llc`: compiles one module, with the flags and the output of LLVM's `llc`."""

from __future__ import annotations

import os
import sys

from wavec.cli.command import detach_numbers, report, run_command, version_text
from wavec.cli.files import input_name, read_input, write_atomically
from wavec.cli.flags import CommandLine, Flag, help_text
from wavec.cli.llc_tuning import is_tuning
from wavec.codegen.context import HSA_TRIPLE, Options
from wavec.codegen.module.driver import CompiledModule
from wavec.codegen.module.listing import assembly_text
from wavec.codegen.module.settings import settle_target, stated_processor
from wavec.compiler import ATOMIC_STRATEGIES, Source, compile_module
from wavec.errors import Error
from wavec.ir.values import Module
from wavec.objfile.elf import write_relocatable

_USAGE = """usage: wavec-llc [flags] [file]

Compiles LLVM IR from the file or standard input to assembly, or to an object file for ld.lld.
Flags that only tune LLVM's own passes are ignored, with a warning.

example:
  wavec-llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj saxpy.ll -o saxpy.o"""
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")
_FLAGS = [
    Flag("o", "the output file (default: beside the input, or standard output)", "FILE"),
    Flag("filetype", "default: asm", choices=("asm", "obj", "null")),
    Flag("mtriple", "amdgcn-amd-amdhsa, or plain amdgcn (default: the module's)", "TRIPLE"),
    Flag("march", "the same as -mtriple=amdgcn, if no triple is given", choices=("amdgcn",)),
    Flag("mcpu", "the processor (default: the one that the functions name)", "NAME"),
    Flag("mattr", "features to switch on or off; may be repeated", "+A,-B"),
    Flag("O", "the optimisation level, also written -O2 (default: 2)", choices=("0", "1", "2", "3")),
    Flag("amdgpu-atomic-optimizer-strategy", "default: iterative", choices=ATOMIC_STRATEGIES),
    Flag("amdhsa-code-object-version", "for a module that states none (default: 6)", choices=("4", "5", "6")),
    Flag("fp-contract", "fast allows any multiply and add to be fused", choices=("fast", "on", "off")),
    Flag("denormal-fp-math", "for functions that state no mode", choices=_DENORMAL_MODES),
    Flag("denormal-fp-math-f32", "the same, for float", choices=_DENORMAL_MODES),
    Flag("verify-machineinstrs", "check the machine code after every pass"),
    Flag("print-after-all", "print the machine code after every pass, on standard error"),
    Flag("version", "show the version"),
    Flag("help", "show this text"),
    Flag("h", "the same as -help"),
]

# What LLVM switches on only for HSA.
_PLAIN_FEATURES = "-unaligned-access-mode,-trap-handler,"


def main(arguments: list[str] | None = None) -> int:
    return run_command("wavec-llc", _run, arguments, collect=False)


def _run(arguments: list[str]) -> None:
    line = CommandLine(detach_numbers([word for word in arguments if not is_tuning(word)], "O"), _FLAGS)
    if line.is_set("help") or line.is_set("h"):
        print(help_text(_USAGE, _FLAGS), end="")
        return
    if line.is_set("version"):
        print(version_text())
        return
    path = line.input_file()
    filetype = line.value("filetype", "asm")
    output = line.value("o") or _default_output(path, filetype)
    if filetype == "obj" and output == "-" and sys.stdout.isatty():
        raise Error("an object file is binary; name a file with -o")
    if path != "-" and os.path.realpath(path) == os.path.realpath(output):
        raise Error(f"the output {output} is the input; choose another with -o")
    with Source(read_input(path), input_name(path)) as source:
        compiled = _compile(source.read(), line)
    for word in filter(is_tuning, arguments):
        report(f"wavec-llc: warning: {word} only tunes LLVM's own passes, and is ignored")
    for warning in source.warnings(compiled.warnings):
        report(warning)
    if filetype == "asm":
        write_atomically(output, assembly_text(compiled).encode(errors="surrogateescape"))
    elif filetype == "obj":
        write_atomically(output, write_relocatable(compiled.output.file))


def _default_output(path: str, filetype: str) -> str:
    stem = path[:-3] if path.endswith((".ll", ".bc")) else path
    return "-" if path == "-" else stem + (".o" if filetype == "obj" else ".s")


def _compile(module: Module, line: CommandLine) -> CompiledModule:
    options = Options()
    options.opt_level = line.number("O", 2)
    options.fp_contract = line.value("fp-contract") == "fast"
    options.verify = line.is_set("verify-machineinstrs")
    if line.is_set("print-after-all"):
        from wavec.codegen.printer import print_after

        options.observer = print_after
    options.atomic_strategy = line.value("amdgpu-atomic-optimizer-strategy", "iterative")
    options.code_object_version = line.number("amdhsa-code-object-version", 6)
    options.lists_unused_inputs = True
    options.triple = module.triple = _full_triple(line.value("mtriple") or module.triple or line.value("march"))
    for name in ("denormal-fp-math", "denormal-fp-math-f32"):
        for function in module.functions if line.value(name) else []:
            function.attributes = function.attributes.copy()
            function.attributes.strings.setdefault(name, line.value(name))
    processor = line.value("mcpu") or stated_processor(module) or ("generic-hsa" if options.is_hsa() else "generic")
    features = ("" if options.is_hsa() else _PLAIN_FEATURES) + ",".join(line.values("mattr"))
    return compile_module(module, settle_target(module, processor, None, features), options)


def _full_triple(triple: str) -> str:
    """With its vendor and system spelled out, as the assembler wants it."""
    architecture, vendor, system, *_ = [*(triple or HSA_TRIPLE).split("-"), "", ""]
    if vendor in ("amdhsa", "amdpal", "mesa3d"):
        vendor, system = "", vendor
    if architecture != "amdgcn" or system not in ("", "unknown", "amdhsa"):
        raise Error(f"the triple '{triple}' is not supported; use {HSA_TRIPLE} or amdgcn")
    return f"amdgcn-{vendor or 'unknown'}-{system or 'unknown'}"
