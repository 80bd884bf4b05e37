"""`wavec-opt`: runs IR passes by name, with the flags of LLVM's `opt`."""

from __future__ import annotations

import os

from wavec.cli.command import report, run_command, version_text
from wavec.cli.files import input_name, read_input, write_atomically
from wavec.cli.flags import CommandLine, Flag, help_text
from wavec.cli.opt_targets import find_targets, retarget
from wavec.cli.pass_pipeline import VERIFY, Step, parse_pipeline
from wavec.errors import Error, SourceError, line_numbers
from wavec.ir.printer import print_module
from wavec.ir.reader import read_module
from wavec.ir.values import Module
from wavec.ir.verifier import verify_module
from wavec.passes.attributor.releases import NEWEST_RELEASE, OLDEST_RELEASE, write_names
from wavec.passes.options import PassOptions
from wavec.passes.registry import pass_names, run_pass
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
    Flag("version", "show the version"),
    Flag("help", "show this text"),
    Flag("h", "the same as -help"),
]


def main(arguments: list[str] | None = None) -> int:
    return run_command("wavec-opt", lambda words: _run(CommandLine(words, _FLAGS)), arguments, collect=False)


def _run(line: CommandLine) -> None:
    if line.is_set("help") or line.is_set("h"):
        print(help_text(_USAGE, _FLAGS), end="")
        return
    if line.is_set("version"):
        print(version_text())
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
        retarget(module, line)
        if steps:
            find_targets(module, line, options)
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


def _run_step(step: Step, module: Module, options: PassOptions, remarks: str, source: bytes, name: str) -> None:
    if step.name == VERIFY:
        verify_module(module)
        return
    options.parameters = step.parameters
    options.remarks = [] if remarks and _matches(remarks, step.name) else None
    run_pass(step.name, module, options)
    made = sorted(options.remarks or [], key=lambda remark: remark[0])
    for line, (position, message) in zip(line_numbers(source, [position for position, _ in made]), made):
        place = name
        if line:
            start = source.rfind(b"\n", 0, position) + 1
            place = f"{name}:{line}:{len(source[start:position].decode('utf-8-sig', 'replace')) + 1}"
        report(f"{place}: remark: {message}")


def _matches(pattern: str, name: str) -> bool:
    import re  # slow to import, and seldom needed

    try:
        return re.search(pattern, name) is not None
    except re.error as error:
        raise Error(f"-pass-remarks={pattern} is no regular expression: {error}") from None
