"""`wavec verify`: runs a kernel's IR and its machine code on the same arguments, and compares their buffers."""

from __future__ import annotations

import argparse
import math

from wavec.cli.command import report
from wavec.cli.files import input_name, read_input
from wavec.cli.kernel_arguments import parse_arguments
from wavec.cli.launches import add_launch_arguments, choose_kernel, code_object, default_block
from wavec.compiler import Source, compile
from wavec.emu.arguments import parameters
from wavec.emu.dispatch import Dispatch
from wavec.emu.launch import extent
from wavec.emu.program import Program
from wavec.errors import Error, SourceError
from wavec.interpreter.compare import Comparison, compare
from wavec.interpreter.inputs import generate_arguments
from wavec.interpreter.lanes import Undefined
from wavec.interpreter.launch import Outcome, find_kernel, interpret, parameter
from wavec.ir.values import Function, Module
from wavec.objfile.loader import Kernel, is_elf, load_code_object


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="LLVM IR. Without arguments after it, the kernel gets random ones")
    add_launch_arguments(parser)
    parser.add_argument("--code", metavar="FILE", help="any compiler's code object for this IR (default: wavec's)")
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="for the random arguments")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 up")
    return int(text)


def run(options: argparse.Namespace) -> int:
    source = Source(read_input(options.file), input_name(options.file))
    if is_elf(source.data):
        raise Error(f"{options.file} is a code object; name its IR first, and give it with --code")
    with source:
        module = source.read()
    if options.code:
        hsaco = code_object(options.code, options.target)
    else:
        hsaco = compile(source.data, options.target, filename=source.filename).hsaco
    kernel = choose_kernel(hsaco, options.kernel)
    try:
        outcome, found = _run_both(options, module, hsaco, kernel)
        for race in found.races:
            report(f"{source.filename}: warning: {race}")
        if found.difference:
            raise SourceError(found.difference + _caveat(source, outcome), found.position)
    except SourceError as error:
        raise error.locate(source.data, source.filename) from None
    if not found.exact + found.approximate:
        raise Error(f"{kernel.name} stores nothing that can be compared; give arguments with which it does")
    counts = {"are equal": found.exact, "are within tolerance": found.approximate, "are undefined": found.undefined}
    listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    print(f"{kernel.name} on emulated {kernel.target.name} agrees with its IR: of the bytes stored, {listed}")
    return 0


def _run_both(options: argparse.Namespace, module: Module, hsaco: bytes, kernel: Kernel) -> tuple[Outcome, Comparison]:
    function = find_kernel(module, kernel.name)
    _check_signature(function, kernel)
    grid, block = extent("grid", options.grid, 0), extent("block", options.block or default_block(kernel), 1)
    if options.arguments:
        args = parse_arguments(kernel, options.arguments)
    else:
        args = generate_arguments(function, math.prod(grid + block), options.seed)
    Dispatch(Program(load_code_object(hsaco), kernel), grid, block, args, options.lds)  # refuses a bad launch early
    try:
        outcome = interpret(module, kernel.name, kernel.target, grid, block, args, options.lds, options.max_steps)
    except Undefined as error:
        hint = (
            ""
            if options.arguments
            else "; the arguments were made up, so give real ones, and --grid, --block and --lds"
        )
        raise Undefined(f"in the IR, {error.message}{hint}", error.position) from None
    return outcome, compare(outcome, hsaco, kernel.name, args, options.lds, options.max_steps)


def _check_signature(function: Function, kernel: Kernel) -> None:
    stated, found = (
        [(entry[".size"], entry[".value_kind"] == "global_buffer") for entry in entries]
        for entries in (map(parameter, function.arguments), parameters(kernel))
    )
    if stated != found:
        raise Error(f"{kernel.name} takes other arguments in the code object than in the IR; compile it from this IR")


def _caveat(source: Source, outcome: Outcome) -> str:
    """Why correct code might differ too."""
    launch = outcome.launch
    for inst, reason in (
        (launch.ordered_atomic, "the result of the atomic at {} may depend on the order of waves"),
        (launch.approximate_choice, "what happens at {} depends on an approximate value"),
    ):
        if inst:
            place = SourceError("", inst.position).locate(source.data, source.filename).place
            return f". The code may yet be right: {reason.format(place)}"
    return ""
