"""`wavec explain`: why this occupancy, why these spills, and what to change."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator

from rich.console import Console

from wavec.cli.command import report
from wavec.cli.files import input_name, read_input, write_atomically
from wavec.compiler import ATOMIC_STRATEGIES
from wavec.errors import Error
from wavec.report.facts import Kernel
from wavec.report.run import explain
from wavec.report.sections import counted, title


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="LLVM IR, as text or bitcode, or any compiler's linked code object")
    add("-t", "--target", action="append", help='a processor; repeat it to compare (default: the IR\'s "target-cpu")')
    add("-k", "--kernel", help="explain only this kernel; a C++ name need not be mangled")
    add("--lds", type=int, default=0, metavar="BYTES", help="the dynamic LDS of a launch")
    add("--source", action="append", default=[], metavar="FILE", help="a source file that has moved since compiling")
    add("--sweep", action="store_true", help='compile at each value of "amdgpu-waves-per-eu"')
    add("--no-advice", action="store_true", help="compile once, and try no changes")
    add = parser.add_argument_group("output").add_argument
    add("--all", action="store_true", help="cut no table short, and list each spilled value")
    add("--json", action="store_true", help="print the facts as JSON")
    add("--follow", type=int, metavar="N", help="print the IR as advice N would change it, in place of the report")
    add("--html", metavar="FILE", help="also write a page with the source, the IR, the assembly and charts")
    add = parser.add_argument_group("gates, which set exit status 1").add_argument
    add("--fail-on-spill", action="store_true", help="no kernel or callee may spill")
    add("--min-occupancy", type=int, default=0, metavar="N", help="every kernel must reach so many waves per SIMD")
    add = parser.add_argument_group("as in `wavec compile`").add_argument
    add("-O", type=int, choices=range(4), default=3, dest="opt_level", help="the optimisation level (default: 3)")
    add("--wave", type=int, choices=(32, 64), help="the wave size")
    add("--features", action="append", default=[], metavar="+A,-B", help="features to switch on or off")
    add("--fp-contract", action="store_true", help="allow any multiply and add to be fused")
    add("--atomic-strategy", choices=ATOMIC_STRATEGIES, default="auto", help="how a wave combines its atomics")


def run(options: argparse.Namespace) -> int:
    if (options.html == "-") + options.json + (options.follow is not None) > 1:
        raise Error("only one of --json, --follow and `--html -` can go to standard output")
    if options.html and options.html != "-":
        if os.path.realpath(options.html) in map(os.path.realpath, [options.file, *options.source]):
            raise Error(f"{options.html} is an input; choose another name for the page")
    found = explain(
        read_input(options.file),
        options.target,
        kernel=options.kernel,
        lds=options.lds,
        advise=not options.no_advice,
        sweep=options.sweep,
        sources=options.source,
        wave=options.wave,
        features=",".join(options.features),
        opt_level=options.opt_level,
        fp_contract=options.fp_contract,
        atomic_strategy=options.atomic_strategy,
        filename=input_name(options.file),
    )
    changed = None if options.follow is None else found.follow(options.follow)
    if options.html:
        write_atomically(options.html, found.html().encode())
    if changed is not None:
        write_atomically("-", changed.encode(errors="surrogateescape"))
    elif options.json:
        print(found.json())
    elif options.html != "-" and sys.stdout.isatty():
        found.show(Console(), options.all)
    elif options.html != "-":
        write_atomically("-", (found.text(options.all) + "\n").encode())
    failures = [f"{title(kernel)}: {failure}" for kernel in found.kernels for failure in _failures(kernel, options)]
    for failure in failures:
        report(f"{found.filename}: error: {failure}")
    return 1 if failures else 0


def _failures(kernel: Kernel, options: argparse.Namespace) -> Iterator[str]:
    usage = kernel.usage
    if options.fail_on_spill and usage.spills:
        yield f"{counted(usage.spills, 'spill')}, and --fail-on-spill allows none"
    if usage.occupancy < options.min_occupancy:
        yield f"occupancy {usage.occupancy} is below --min-occupancy {options.min_occupancy}"
