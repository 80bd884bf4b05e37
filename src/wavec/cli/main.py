"""The `wavec` command. It loads only the subcommand that is named."""

from __future__ import annotations

import sys
from importlib import import_module

from wavec.cli.command import run_command, version_text
from wavec.errors import Error, nearest

# Name, summary and example. Each is a module of this package with `add_arguments(parser)` and `run(options)`.
# `compile` reads its own flags instead: argparse takes longer to load than most kernels take to compile.
COMMANDS = {
    "compile": ("compile LLVM IR to a code object or to assembly", "saxpy.ll --target gfx942 -o saxpy.hsaco"),
    "run": (
        "run a kernel on the emulator",
        "saxpy.hsaco --grid 4 --block 256 arange:f32:1024 ones:f32:1024 f32:2 1024",
    ),
    "check": ("find missing waits and hazards in a code object or in assembly", "saxpy.hsaco"),
    "verify": ("run a kernel's IR and its machine code, and compare what they store", "saxpy.ll --target gfx942"),
    "explain": ("say why a kernel has its occupancy and spills, and what to change", "saxpy.ll --target gfx942"),
    "disasm": ("print the machine code of a code object", "saxpy.hsaco --kernel saxpy"),
    "targets": ("list the supported processors, or the features of one", "gfx1100"),
}


def main(arguments: list[str] | None = None) -> int:
    compiles = (sys.argv[1:] if arguments is None else arguments)[:1] == ["compile"]
    return run_command("wavec", _dispatch, arguments, collect=not compiles)


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help", "help"):
        print(_help_text())
        return 0
    if name in ("-V", "--version"):
        print(version_text())
        return 0
    if name not in COMMANDS:
        raise Error(f"unknown command '{name}'; {nearest(name, [*COMMANDS, '--help', '--version'])}")
    summary, example = COMMANDS[name]
    command = import_module(f"wavec.cli.{name}")
    if name == "compile":
        return int(command.run(arguments[1:]))

    import argparse

    parser = argparse.ArgumentParser(
        prog=f"wavec {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  wavec {name} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    return int(command.run(parser.parse_intermixed_args(arguments[1:])))


def _help_text() -> str:
    lines = [
        "usage: wavec COMMAND [flags]",
        "",
        "An AMD GPU compiler: LLVM IR in, HSA code objects out.",
        "",
        "commands:",
    ]
    lines += [f"  {name:<10}{summary}" for name, (summary, _) in COMMANDS.items()]
    lines += ["", "`wavec COMMAND --help` describes one, and `wavec --version` says which build is in use.", ""]
    return "\n".join([*lines, "example:", f"  wavec compile {COMMANDS['compile'][1]}"])
