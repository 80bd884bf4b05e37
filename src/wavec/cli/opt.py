"""`wavec-opt`: runs IR passes by name, with the flags of LLVM's `opt`."""

from __future__ import annotations

import os
import sys

from wavec.cli.command import run_command
from wavec.cli.files import input_name, read_input, write_atomically
from wavec.cli.flags import CommandLine, Flag, help_text
from wavec.cli.pass_pipeline import VERIFY, Step, parse_pipeline
from wavec.codegen.module.settings import usable_features
from wavec.errors import Error, SourceError
from wavec.ir.printer import print_module
from wavec.ir.reader import read_module
from wavec.ir.values import Attributes, Module
from wavec.ir.verifier import verify_module
from wavec.passes.attributor.releases import NEWEST_RELEASE, OLDEST_RELEASE, write_names
from wavec.passes.options import PassOptions
from wavec.passes.registry import pass_names, run_pass
from wavec.target.machine import Target
from wavec.target.processors import find_target

_USAGE = """usage: wavec-opt [flags] [file]

Reads LLVM IR from the file or standard input, and writes it as text.

example:
  wavec-opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-attributor saxpy.ll -o out.ll"""
_RELEASES = tuple(str(release) for release in range(OLDEST_RELEASE, NEWEST_RELEASE + 1))
_FLAGS = [
    Flag("o", "the output file (default: standard output)", "FILE"),
    Flag("S", "write text, which is done anyway"),
    Flag("passes", "the passes to run, such as 'amdgpu-attributor,function(codegenprepare)'", "PIPELINE"),
    Flag("p", "the same as -passes", "PIPELINE"),
    Flag("mtriple", "replaces the module's target triple", "TRIPLE"),
    Flag("mcpu", "the processor of functions that name none", "NAME"),
    Flag("mattr", "features to add to every function; may be repeated", "+A,-B"),
    Flag("codegenprepare", "run codegenprepare after -passes"),
    Flag("amdgpu-sink-vector-operands", "let codegenprepare sink extracts, inserts and shuffles"),
    Flag("amdgpu-atomic-optimizer-strategy", "default: iterative", choices=("iterative", "dpp", "auto", "none")),
    Flag("amdgpu-indirect-call-specialization-threshold", "the most direct calls for one indirect call (3)", "N"),
    Flag("pass-remarks", "say what the passes that match have inferred", "REGEX"),
    Flag("llvm-version", "write this release's attribute names; also WAVEC_LLVM_VERSION", choices=_RELEASES),
    Flag("verify-each", "verify the IR after every pass"),
    Flag("disable-output", "write nothing"),
    Flag("print-passes", "list the passes"),
    Flag("help", "show this text"),
    Flag("h", "the same as -help"),
]


def main(arguments: list[str] | None = None) -> int:
    return run_command("wavec-opt", lambda words: _run(CommandLine(words, _FLAGS)), arguments, collect=False)


def _run(line: CommandLine) -> None:
    if line.is_set("help") or line.is_set("h"):
        print(help_text(_USAGE, _FLAGS), end="")
        return
    if line.is_set("print-passes"):
        print("\n".join(pass_names()))
        return
    steps = parse_pipeline(",".join([*line.values("passes"), *line.values("p")]))
    if line.is_set("codegenprepare"):
        steps.append(Step("codegenprepare", []))
    options = _options(line)
    name = input_name(line.input_file())
    source = read_input(line.input_file())
    module = read_module(source, name)
    try:
        verify_module(module)
        _retarget(module, line)
        if steps:
            _find_targets(module, line, options)
        for step in steps:
            _run_step(step, module, options, line.value("pass-remarks"), source, name)
            if line.is_set("verify-each"):
                verify_module(module)
    except SourceError as error:
        raise error.locate(source, name) from None
    if options.llvm_version < NEWEST_RELEASE:
        write_names(module, options.llvm_version)
    if not line.is_set("disable-output"):
        write_atomically(line.value("o", "-"), print_module(module).encode(errors="surrogateescape"))


def _options(line: CommandLine) -> PassOptions:
    target = find_target(line.value("mcpu") or "generic", None, ",".join(line.values("mattr")))
    options = PassOptions(target, atomic_strategy=line.value("amdgpu-atomic-optimizer-strategy", "iterative"))
    options.specialization_threshold = line.number("amdgpu-indirect-call-specialization-threshold", 3)
    options.sink_vector_operands = line.is_set("amdgpu-sink-vector-operands")
    release = line.value("llvm-version") or os.environ.get("WAVEC_LLVM_VERSION") or _RELEASES[-1]
    if release not in _RELEASES:
        raise Error(f"WAVEC_LLVM_VERSION cannot be '{release}'; use one of {', '.join(_RELEASES)}")
    options.llvm_version = int(release)
    return options


def _retarget(module: Module, line: CommandLine) -> None:
    """Write the triple, processor and features into the module, so that later tools need no flags."""
    triple = line.value("mtriple")
    if triple and not triple.startswith("amdgcn"):
        raise Error(f"the triple '{triple}' is not for AMD GPUs; use amdgcn-amd-amdhsa")
    module.triple = triple or module.triple
    processor = line.value("mcpu")
    features = [word for word in ",".join(line.values("mattr")).split(",") if word]
    added = ",".join(word if word[0] in "+-" else f"+{word}" for word in features)
    changed: dict[Attributes, Attributes] = {}
    for function in module.functions if processor or added else []:
        if function.attributes not in changed:
            made = changed[function.attributes] = function.attributes.copy()
            if processor:
                made.strings.setdefault("target-cpu", processor)
            if added:
                made.strings["target-features"] = f"{made.strings.get('target-features', '')},{added}".lstrip(",")
        function.attributes = changed[function.attributes]


def _find_targets(module: Module, line: CommandLine, options: PassOptions) -> None:
    if module.triple and not module.triple.startswith("amdgcn"):
        raise SourceError(f"the module is for '{module.triple}'; wavec takes IR for amdgcn-amd-amdhsa")
    is_hsa = "amdhsa" in module.triple.split("-")
    default = line.value("mcpu") or module.processor or ("generic-hsa" if is_hsa else "generic")
    implied = "" if is_hsa else "-flat-for-global,"
    options.target = _target(default, implied + ",".join(line.values("mattr")))
    for function in module.functions:
        strings = function.attributes.strings
        try:
            target = _target(strings.get("target-cpu") or default, implied + strings.get("target-features", ""))
        except Error as error:
            raise SourceError(f"@{function.name}: {error}", function.position) from None
        options.function_targets[function] = target


def _target(processor: str, features: str) -> Target:
    """Front ends list many features that only restate the processor; those are passed over."""
    plain = find_target(processor)
    wave, modes = usable_features(plain, features)
    return find_target(processor, wave if plain.generation >= 10 else None, modes)


def _run_step(step: Step, module: Module, options: PassOptions, remarks: str, source: bytes, name: str) -> None:
    if step.name == VERIFY:
        verify_module(module)
        return
    options.parameters = step.parameters
    options.remarks = [] if remarks and _matches(remarks, step.name) else None
    run_pass(step.name, module, options)
    line = 1
    counted = 0
    for position, message in sorted(options.remarks or [], key=lambda remark: remark[0]):
        place = name
        if position >= 0:
            line += source.count(b"\n", counted, position)
            counted = position
            start = source.rfind(b"\n", 0, position) + 1
            place = f"{name}:{line}:{len(source[start:position].decode('utf-8-sig', 'replace')) + 1}"
        print(f"{place}: remark: {message}", file=sys.stderr)


def _matches(pattern: str, name: str) -> bool:
    import re  # slow to import, and seldom needed

    try:
        return re.search(pattern, name) is not None
    except re.error as error:
        raise Error(f"-pass-remarks={pattern} is no regular expression: {error}") from None
