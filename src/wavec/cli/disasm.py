"""`wavec disasm`: the machine code of any compiler's code object, as text."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from wavec.cli.files import read_input, write_atomically
from wavec.codegen.emit import symbol_text
from wavec.errors import Error
from wavec.isa.decoder import decode
from wavec.isa.instruction import BRANCH, Instruction
from wavec.isa.table import InstructionSet, instruction_set
from wavec.isa.text import instruction_text
from wavec.objfile.loader import CodeObject, Symbol, load_code_object


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a linked code object")
    parser.add_argument("-k", "--kernel", help="print only this kernel or function")
    parser.add_argument("--descriptors", action="store_true", help="print the kernels' descriptors too")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where to write (default: standard output)")


def run(options: argparse.Namespace) -> int:
    code = load_code_object(read_input(options.file))
    functions = [symbol for symbol in code.functions() if options.kernel in (None, symbol.name)]
    if options.kernel and not functions:
        names = ", ".join(symbol.name for symbol in code.functions()) or "none"
        raise Error(f"{options.file} has no function '{options.kernel}'; its functions are: {names}")
    write_atomically(options.output, disassemble(code, functions, options.descriptors))
    return 0


def disassemble(code: CodeObject, functions: list[Symbol], with_descriptors: bool) -> bytes:
    lines = [f"; {code.target.id}, code object version {code.version}"]
    for symbol in functions:
        lines += ["", *_function_lines(code, symbol, with_descriptors)]
    return "\n".join([*lines, ""]).encode(errors="surrogateescape")


def _instructions(
    isa: InstructionSet, code: CodeObject, symbol: Symbol
) -> Iterator[tuple[int, int, Instruction | None]]:
    """Start, end and meaning. A word that is no instruction has none."""
    address = symbol.address
    while address + 4 <= symbol.address + symbol.size:
        inst: Instruction | None
        try:
            inst, size = decode(isa, code.image, address)
        except Error:
            inst, size = None, 4
        yield address, address + size, inst
        address += size


def _function_lines(code: CodeObject, symbol: Symbol, with_descriptor: bool) -> Iterator[str]:
    kernel = code.kernels.get(symbol.name)
    isa = instruction_set(kernel.target if kernel else code.target)
    decoded = list(_instructions(isa, code, symbol))
    branches = {start: end + 4 * inst.offset for start, end, inst in decoded if inst and inst.op.flags & BRANCH}
    labels = {address: f".L{address:x}" for address in {start for start, _, _ in decoded} & set(branches.values())}
    yield f"{symbol_text(symbol.name)}:"
    for start, end, inst in decoded:
        words = [code.image[at : at + 4][::-1].hex() for at in range(start, end, 4)]
        text = instruction_text(isa, inst, labels.get(branches.get(start, -1), "")) if inst else f".long 0x{words[0]}"
        if start in labels:
            yield f"{labels[start]}:"
        yield f"\t{text:<60} ; {start:06x}: {' '.join(words)}"
    if kernel and with_descriptor:
        yield f"\t.amdhsa_kernel {symbol_text(symbol.name)}"
        yield from (f"\t\t{line}" for line in kernel.descriptor.directives(kernel.target, code.version))
        yield "\t.end_amdhsa_kernel"
