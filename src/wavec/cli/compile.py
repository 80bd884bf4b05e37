"""`wavec compile`: IR files to code objects or assembly."""

from __future__ import annotations

import gc
import os
import sys

from wavec import TYPE_CHECKING
from wavec.cli.command import detach_numbers, error_text, report
from wavec.cli.files import input_name, make_directory, read_input, write_atomically
from wavec.cli.flags import CommandLine, Flag, help_text
from wavec.compiler import ATOMIC_STRATEGIES, compile
from wavec.errors import Error
from wavec.target.processors import find_target

if TYPE_CHECKING:
    from collections.abc import Iterator

_USAGE = """usage: wavec compile FILE... [flags]

Compile LLVM IR, as text or bitcode, to a linked HSA code object. The file "-" is standard input.

examples:
  wavec compile saxpy.ll --target gfx942 -o saxpy.hsaco
  wavec compile saxpy.ll --target gfx1100 -S -o -
  wavec compile kernels/*.ll --target gfx90a:xnack- -j 4 -o build"""
_FLAGS = [
    Flag("target", 'a processor or target id (default: the IR\'s "target-cpu")', "NAME"),
    Flag("t", "the same as --target", "NAME"),
    Flag("o", "the output file, or a directory for many (default: beside the input)", "PATH"),
    Flag("S", "write assembly text"),
    Flag("O", "the optimisation level (default: 3)", choices=("0", "1", "2", "3")),
    Flag("j", "compile so many files at once; 0 means one per core (default: 1)", "N"),
    Flag("wave", "the wave size (default: the IR's, else the processor's)", choices=("32", "64")),
    Flag("features", "features to switch on or off, such as +cumode", "+A,-B"),
    Flag("fp-contract", "allow any multiply and add to be fused"),
    Flag("atomic-strategy", "how a wave combines its atomics (default: auto)", choices=ATOMIC_STRATEGIES),
    Flag("verify", "check the code after every pass"),
    Flag("quiet", "print no progress and no warnings"),
    Flag("help", "show this text"),
    Flag("h", "the same as --help"),
]


class Settings:
    def __init__(self, line: CommandLine) -> None:
        self.target = line.value("target") or line.value("t") or None
        self.wave = line.number("wave", 0) or None
        self.features = ",".join(line.values("features"))
        self.opt_level = line.number("O", 3)
        self.fp_contract = line.is_set("fp-contract")
        self.verify = line.is_set("verify")
        self.atomic_strategy = line.value("atomic-strategy", "auto")
        self.assembly = line.is_set("S")
        self.quiet = line.is_set("quiet")
        self.is_batch = len(line.files) > 1
        if self.target:
            find_target(self.target, self.wave, self.features)  # so that a bad one is reported once, not per file


class Outcome:
    def __init__(self, path: str, succeeded: bool, messages: list[str]) -> None:
        self.path = path
        self.succeeded = succeeded
        self.messages = messages


def run(arguments: list[str]) -> int:
    line = CommandLine(detach_numbers(arguments, "Oj"), _FLAGS)
    if line.is_set("help") or line.is_set("h"):
        print(help_text(_USAGE, _FLAGS, "--"), end="")
        return 0
    if not line.files:
        raise Error("no input file; try `wavec compile kernel.ll --target gfx942`")
    settings = Settings(line)
    workers = line.number("j", 1) or os.cpu_count() or 1
    jobs = _name_outputs(line.files, line.value("o"), ".s" if settings.assembly else ".hsaco")
    if jobs[0][1] == "-" and not settings.assembly and sys.stdout.isatty():
        raise Error("a code object is binary; name a file with -o, or ask for assembly with -S")
    failures = 0
    for done, outcome in enumerate(_compile_all(jobs, settings, workers), 1):
        failures += not outcome.succeeded
        if settings.is_batch and not settings.quiet:
            report(f"[{done}/{len(jobs)}] {outcome.path}{'' if outcome.succeeded else ' failed'}")
        for message in outcome.messages:
            report(message)
    if failures and settings.is_batch:
        report(f"wavec: {failures} of {len(jobs)} files failed")
    return 1 if failures else 0


def _name_outputs(files: list[str], output: str, suffix: str) -> list[tuple[str, str]]:
    """Each input with its output. No output may replace an input or another output."""
    if len(files) > 1 and ("-" in files or output == "-"):
        raise Error('"-" cannot be used with several files; name them all, and a directory with -o')
    is_directory = bool(output) and (len(files) > 1 or output.endswith(("/", os.sep)) or os.path.isdir(output))
    if output and not is_directory:
        outputs = [output]
    elif files == ["-"]:
        outputs = [os.path.join(output, "stdin" + suffix) if output else "-"]
    else:
        outputs = [os.path.splitext(path)[0] + suffix for path in files]
        outputs = [os.path.join(output, os.path.basename(path)) for path in outputs] if output else outputs
    taken = {os.path.realpath(path): "is an input" for path in files if path != "-"}
    for path, destination in zip(files, outputs):
        real = os.path.realpath(destination)
        if real in taken:
            raise Error(f"{destination}, the output for {path}, {taken[real]}; choose another with -o")
        taken[real] = f"is also the output for {path}"
    if is_directory:
        make_directory(output)
    return list(zip(files, outputs))


def _compile_all(jobs: list[tuple[str, str]], settings: Settings, workers: int) -> Iterator[Outcome]:
    if workers == 1 or len(jobs) == 1:
        yield from (_compile_file(path, output, settings) for path, output in jobs)
        return
    from concurrent.futures import ProcessPoolExecutor, as_completed

    pool = ProcessPoolExecutor(min(workers, len(jobs)))
    try:
        futures = [pool.submit(_compile_file, path, output, settings) for path, output in jobs]
        yield from (future.result() for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def _compile_file(path: str, output: str, settings: Settings) -> Outcome:
    if settings.is_batch:  # the collector is off, so that a lone file's objects need not be freed at all
        gc.collect(0)
    try:
        code = compile(
            read_input(path),
            settings.target,
            wave=settings.wave,
            features=settings.features,
            opt_level=settings.opt_level,
            fp_contract=settings.fp_contract,
            verify=settings.verify,
            atomic_strategy=settings.atomic_strategy,
            filename=input_name(path),
        )
        write_atomically(output, code.asm.encode(errors="surrogateescape") if settings.assembly else code.hsaco)
    except Error as error:
        return Outcome(path, False, [error_text("wavec", error)])
    return Outcome(path, True, [] if settings.quiet else code.warnings)
